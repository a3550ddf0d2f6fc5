//! The Pi driver: one `pi --mode rpc` process for each prompt, held by an embedded extension.
//! Pi's wire format goes no further than this module.

mod connection;
mod conversation;
mod launch;
mod models;
mod probe;
mod wire;

use std::path::PathBuf;

use super::{AgentDriver, Host, Program, Readiness, Stop, Task};
use crate::model::{Profile, Result};

static PI: Program = Program {
    name: "Pi",
    needs: "Node 22 or later, then ",
    install: "npm install -g @earendil-works/pi-coding-agent@latest",
    // Earlier versions never say that an agent has settled.
    oldest: [1, 1, 0],
};

/// The `AgentDriver` for Pi: the command that starts it, and where.
pub struct Pi {
    command: String,
    /// Where `check` starts Pi; a task names its own directory.
    cwd: PathBuf,
}

impl Pi {
    pub fn new(command: String, cwd: PathBuf) -> Self {
        Self { command, cwd }
    }
}

impl AgentDriver for Pi {
    fn check(&self, profiles: &[Profile]) -> Result<Readiness> {
        probe::check(self, profiles)
    }

    fn run(&self, task: &Task, host: &Host) -> Result<String, Stop> {
        conversation::run(&self.command, task, host)
    }
}
