//! The Claude Code driver: one `claude -p` for each prompt, speaking JSON lines both ways. Its hooks
//! and Banyan's own tools are served over the same pipes, and a call that gets no answer does not run.

mod conversation;
mod launch;

use std::path::PathBuf;

use super::{AgentDriver, Host, Model, Program, Readiness, Stop, Task};
use crate::model::{Code, Error, Profile, Result};

static CLAUDE: Program = Program {
    name: "Claude Code",
    needs: "",
    install: "npm install -g @anthropic-ai/claude-code@latest",
    oldest: [2, 1, 358],
};

/// The `AgentDriver` for Claude Code: the command that starts it, and where `check` does so.
pub struct Claude {
    pub command: String,
    pub cwd: PathBuf,
}

impl AgentDriver for Claude {
    fn check(&self, profiles: &[Profile]) -> Result<Readiness> {
        let version = CLAUDE.version(&self.command, &self.cwd)?;
        if !super::program::ask(&[&self.command, "auth", "status"], &self.cwd)?.0 {
            return Err(Error::new(Code::NoModel, "Claude Code is not logged in")
                .hint("Run `claude` and log in."));
        }
        let model = |profile: &Profile| {
            launch::tools(profile)?;
            Ok(model(profile.model.as_deref().unwrap_or("default")))
        };
        Ok(Readiness { version, models: profiles.iter().map(model).collect::<Result<_>>()? })
    }

    fn run(&self, task: &Task, host: &Host) -> Result<String, Stop> {
        conversation::run(&self.command, task, host)
    }
}

fn model(id: &str) -> Model {
    Model { name: format!("claude/{id}"), priced: true }
}
