//! What Banyan says of an agent program, and whether one is installed and new enough.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::Stop;
use crate::model::{Code, Error, Result, failed};
use crate::process::{Cancel, Check, Environment, Exit, Kept};

/// How long a program may take to start on a busy machine.
pub const LONGEST_START: Duration = Duration::from_secs(60);

/// The facts about one agent program.
pub struct Program {
    pub name: &'static str,
    /// What else it needs, as the start of a sentence.
    pub needs: &'static str,
    pub install: &'static str,
    pub oldest: [u64; 3],
}

impl Program {
    pub fn failure(&self, message: impl Into<String>) -> Stop {
        Stop::Failed(self.error(message))
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(Code::AgentFailed, message).hint(format!(
            "Fix the cause; `banyan doctor` checks {}'s set-up, and `banyan resume` continues a run.",
            self.name
        ))
    }

    pub fn missing(&self, reason: &str) -> Error {
        let Self { name, needs, install, .. } = self;
        Error::new(Code::DriverMissing, format!("{name} cannot be run: {reason}"))
            .hint(format!("Install {needs}{name} with `{install}`."))
    }

    /// What `command --version` says, if that is new enough.
    pub fn version(&self, command: &str, cwd: &Path) -> Result<String> {
        let (passed, output) = ask(&[command, "--version"], cwd)?;
        // Node's own warnings can come before it, and the program's name beside it.
        let mut words = output.lines().flat_map(|line| line.split_whitespace().take(2));
        let found = words.find_map(|word| Some((word, numbers(word)?)));
        let Self { name, needs, install, oldest } = self;
        match found.filter(|_| passed) {
            Some((version, numbers)) if numbers >= *oldest => Ok(version.into()),
            Some((version, _)) => {
                let oldest = oldest.map(|number| number.to_string()).join(".");
                let message =
                    format!("{name} {version} is too old: Banyan needs {oldest} or later");
                Err(Error::new(Code::DriverTooOld, message)
                    .hint(format!("Install {needs}a newer {name} with `{install}`.")))
            }
            None => {
                let said: String = output.trim().chars().take(500).collect();
                let colon = if said.is_empty() { "" } else { ": " };
                Err(self.missing(&format!("`{command} --version` gave no version{colon}{said}")))
            }
        }
    }
}

/// Whether the command passes, and what it prints.
pub fn ask(argv: &[&str], cwd: &Path) -> Result<(bool, String)> {
    let file = NamedTempFile::new().map_err(failed("write", &tempfile::env::temp_dir()))?;
    let check = Check {
        argv: &Vec::from_iter(argv.iter().copied().map(String::from)),
        cwd,
        variables: &[],
        output: file.path(),
        timeout: LONGEST_START,
        cancel: &Cancel::default(),
    };
    let passed = check.run()?.exit == Exit::Code(0);
    let output = std::fs::read(file.path()).map_err(failed("read", file.path()))?;
    Ok((passed, String::from_utf8_lossy(&output).into_owned()))
}

/// Starts a program with its three streams piped. `env` is a task's, and `own` the driver's.
pub fn start(
    command: &str,
    arguments: &[String],
    cwd: &Path,
    env: &[(String, String)],
    own: &[(&str, &str)],
) -> Result<Kept> {
    // The task's `PATH` is for the agent's commands, and may not lead to the program.
    let found = Environment::inherited().find(command, cwd).unwrap_or(command.into());
    let argv = Vec::from_iter([found].into_iter().chain(arguments.iter().map(Into::into)));
    Kept::spawn(&argv, cwd, |command| {
        command.envs(env.iter().cloned()).envs(own.iter().copied());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())
    })
}

fn numbers(version: &str) -> Option<[u64; 3]> {
    let mut parts = version.split(['.', '-', '+']).map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}
