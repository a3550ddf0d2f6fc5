//! Proves that Pi is installed, new enough and able to run each profile, without calling a model.

use std::collections::{BTreeMap, BTreeSet};
use std::thread::{self, ScopedJoinHandle};
use std::{fs, panic};

use tempfile::NamedTempFile;

use super::Pi;
use super::connection::{Connection, INSTALL, LONGEST_START, missing};
use super::launch::Launch;
use super::models::Catalogue;
use crate::driver::{Readiness, Stop};
use crate::model::{Code, Error, Profile, Result, failed};
use crate::process::{Cancel, Check, Exit};

/// Earlier versions never say that an agent has settled.
const OLDEST: [u64; 3] = [1, 1, 0];

pub fn check(pi: &Pi, profiles: &[Profile]) -> Result<Readiness> {
    let lists = BTreeSet::from_iter(profiles.iter().map(|profile| &profile.extensions));
    let cancel = &Cancel::default();
    thread::scope(|scope| {
        let start = |list| (list, scope.spawn(move || catalogue(pi, Vec::as_slice(list), cancel)));
        let probes = Vec::from_iter(lists.into_iter().map(start));
        // A missing or old Pi explains whatever its probes would say.
        let version = version(pi).inspect_err(|_| cancel.cancel())?;
        let catalogues = probes.into_iter().map(|(list, probe)| Ok((list, join(probe)?)));
        let catalogues: BTreeMap<_, _> = catalogues.collect::<Result<_>>()?;
        let models =
            profiles.iter().map(|profile| catalogues[&profile.extensions].resolve(profile));
        Ok(Readiness { version, models: models.collect::<Result<_>>()? })
    })
}

fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
}

fn catalogue(pi: &Pi, extensions: &[String], cancel: &Cancel) -> Result<Catalogue> {
    let launch = Launch::probe(&pi.command, &pi.cwd, extensions)?;
    let go_on = || if cancel.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) };
    Connection::open(&launch)?.handshake(go_on).map_err(|stop| match stop {
        Stop::Failed(error) if !extensions.is_empty() => {
            let message = format!("Pi cannot start with {}: {error}", extensions.join(", "));
            Error::new(Code::ConfigInvalid, message).hint("Correct the profile's `extensions`.")
        }
        Stop::Failed(error) | Stop::Halted(error) => error,
    })
}

fn version(pi: &Pi) -> Result<String> {
    let file = NamedTempFile::new().map_err(failed("write", &tempfile::env::temp_dir()))?;
    let check = Check {
        argv: &[pi.command.clone(), "--version".into()],
        cwd: &pi.cwd,
        variables: &[],
        output: file.path(),
        timeout: LONGEST_START,
        cancel: &Cancel::default(),
    };
    let exit = check.run()?.exit;
    let output = fs::read(file.path()).map_err(failed("read", file.path()))?;
    let output = String::from_utf8_lossy(&output);
    // Node's own warnings can come before it.
    let found = output.lines().find_map(|line| Some((line.trim(), numbers(line.trim())?)));
    match found.filter(|_| exit == Exit::Code(0)) {
        Some((version, numbers)) if numbers >= OLDEST => Ok(version.into()),
        Some((version, _)) => {
            let oldest = OLDEST.map(|number| number.to_string()).join(".");
            let message = format!("Pi {version} is too old: Banyan needs {oldest} or later");
            let hint = format!(
                "Upgrade with `{INSTALL}`, on Node 22 or later: on an older Node, npm picks an old Pi."
            );
            Err(Error::new(Code::DriverTooOld, message).hint(hint))
        }
        None => {
            let said: String = output.trim().chars().take(500).collect();
            let colon = if said.is_empty() { "" } else { ": " };
            Err(missing(&format!("`{} --version` gave no version{colon}{said}", pi.command)))
        }
    }
}

fn numbers(version: &str) -> Option<[u64; 3]> {
    let mut parts = version.split(['.', '-', '+']).map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}
