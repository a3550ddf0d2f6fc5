//! The Codex driver: one `codex app-server` for each prompt, speaking JSON-RPC lines. Codex's own
//! shell is switched off, since a user's allow rules would run it unasked; the agent gets one of
//! Banyan's. Its sandbox is read-only, so each patch needs Banyan's word.

mod conversation;
mod server;
mod shell;

use std::path::PathBuf;

use serde_json::json;

use self::server::Server;
use super::{AgentDriver, Host, Model, Program, Readiness, Stop, Task};
use crate::model::{Code, Error, Profile, Result};

static CODEX: Program = Program {
    name: "Codex",
    needs: "",
    install: "npm install -g @openai/codex@latest",
    oldest: [0, 177, 0],
};

/// The `AgentDriver` for Codex: the command that starts it, and where `check` does so.
pub struct Codex {
    pub command: String,
    pub cwd: PathBuf,
}

impl AgentDriver for Codex {
    fn check(&self, profiles: &[Profile]) -> Result<Readiness> {
        let version = CODEX.version(&self.command, &self.cwd)?;
        let mut server = Server::start(&self.command, &self.cwd, &[])?;
        let login = server
            .greet(&|| Ok(()))
            .and_then(|()| server.request("account/read", json!({}), &|| Ok(())));
        let login = login.map_err(Stop::into_error)?;
        let needs_login = login["requiresOpenaiAuth"] == true && login["account"].is_null();
        if needs_login && profiles.iter().any(|profile| profile.provider.is_none()) {
            return Err(
                Error::new(Code::NoModel, "Codex is not logged in").hint("Run `codex login`.")
            );
        }
        let models =
            profiles.iter().map(|profile| model(profile.model.as_deref().unwrap_or("default")));
        Ok(Readiness { version, models: models.collect() })
    }

    fn run(&self, task: &Task, host: &Host) -> Result<String, Stop> {
        conversation::run(&self.command, task, host)
    }
}

fn model(id: &str) -> Model {
    Model { name: format!("codex/{id}"), priced: false }
}
