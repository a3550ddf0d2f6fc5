//! Proves that Pi is installed, new enough and able to run each profile, without calling a model.

use std::collections::{BTreeMap, BTreeSet};
use std::panic;
use std::thread::{self, ScopedJoinHandle};

use super::connection::Connection;
use super::launch::Launch;
use super::models::Catalogue;
use super::{PI, Pi};
use crate::driver::{Readiness, Stop};
use crate::model::{Code, Error, Profile, Result};
use crate::process::Cancel;

pub fn check(pi: &Pi, profiles: &[Profile]) -> Result<Readiness> {
    let lists = BTreeSet::from_iter(profiles.iter().map(|profile| &profile.extensions));
    let cancel = &Cancel::default();
    thread::scope(|scope| {
        let start = |list| (list, scope.spawn(move || catalogue(pi, Vec::as_slice(list), cancel)));
        let probes = Vec::from_iter(lists.into_iter().map(start));
        // A missing or old Pi explains whatever its probes would say.
        let version = PI.version(&pi.command, &pi.cwd).inspect_err(|_| cancel.cancel())?;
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
        stop => stop.into_error(),
    })
}
