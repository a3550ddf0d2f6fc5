//! A driver with no program and no model behind it, so that the engine's rules are tested in
//! milliseconds. A closure plays the agent, and asks Banyan before each act as a real one does.

use std::process::Command;

use super::{Action, AgentDriver, Event, Host, Permit, Readiness, Stop, Task};
use crate::model::{Profile, Result};

pub struct Fake<F>(pub F);

impl<F: Fn(&Hands) -> Result<(), Stop> + Sync> AgentDriver for Fake<F> {
    fn check(&self, _: &[Profile]) -> Result<Readiness> {
        Ok(Readiness { version: "fake".into(), models: Vec::new() })
    }

    fn run(&self, task: &Task, host: &Host) -> Result<String, Stop> {
        self.0(&Hands { task, host }).map(|()| "Done.".into())
    }
}

/// What the agent can do. Each act is a turn of its own, and returns whether it was allowed.
pub struct Hands<'a> {
    pub task: &'a Task,
    host: &'a Host<'a>,
}

impl Hands<'_> {
    pub fn write(&self, path: &str, content: &str) -> bool {
        let path = self.task.cwd.join(path);
        let write = || crate::fs::replace(&path, content.as_bytes()).unwrap();
        self.act(&Action::Write(path.clone()), write)
    }

    pub fn shell(&self, command: &str) -> bool {
        self.shell_while(command, || ())
    }

    /// `meanwhile` happens before the command has ended.
    pub fn shell_while(&self, command: &str, meanwhile: impl FnOnce()) -> bool {
        self.act(&Action::Shell(command.into()), || {
            Command::new("sh").args(["-c", command]).current_dir(&self.task.cwd).output().unwrap();
            meanwhile();
        })
    }

    fn act(&self, action: &Action, act: impl FnOnce()) -> bool {
        let is_allowed = matches!((self.host.permit)(action), Permit::Allow);
        if is_allowed {
            act();
        }
        (self.host.observe)(Event::Turn).unwrap();
        is_allowed
    }
}
