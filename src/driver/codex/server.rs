//! One running `codex app-server`, up to the point where it has a thread for the task.

use std::path::Path;

use serde_json::{Value, json};

use super::{CODEX, shell};
use crate::driver::pipe::{self, Pipe};
use crate::driver::program::{self, LONGEST_START};
use crate::driver::{Stop, Task, Tool};
use crate::model::Result;
use crate::process::Stopwatch;

/// What could act without Banyan's word.
const SWITCHED_OFF: [&str; 9] = [
    "shell_tool",
    "apps",
    "plugins",
    "hooks",
    "goals",
    "memories",
    "browser_use",
    "computer_use",
    "image_generation",
];

/// An error ends a wait.
type GoOn<'a> = &'a dyn Fn() -> Result<()>;

pub struct Server {
    pub pipe: Pipe<Value>,
}

impl Server {
    /// It is started in `cwd` and never told of it, or it would write its trust in that to the user's config.
    pub fn start(command: &str, cwd: &Path, env: &[(String, String)]) -> Result<Self> {
        let kept = program::start(command, &["app-server".into()], cwd, env, &[])?;
        Ok(Self { pipe: Pipe::open(&CODEX, kept, pipe::read_value) })
    }

    /// A request's id is its method.
    pub fn send(&self, method: &str, params: Value) {
        self.pipe.send(json!({ "id": method, "method": method, "params": params }));
    }

    pub fn request(&mut self, method: &str, params: Value, go_on: GoOn) -> Result<Value, Stop> {
        self.send(method, params);
        let began = Stopwatch::start();
        while began.elapsed() < LONGEST_START {
            go_on().map_err(Stop::Halted)?;
            if let Some(mut record) =
                self.pipe.next()?.filter(|it| it["id"] == method && it["method"].is_null())
            {
                return refusal(&record).map(|()| record["result"].take());
            }
        }
        Err(CODEX.failure("Codex started but did not answer"))
    }

    pub fn greet(&mut self, go_on: GoOn) -> Result<(), Stop> {
        let client = json!({ "name": "banyan", "version": env!("CARGO_PKG_VERSION") });
        self.request(
            "initialize",
            json!({ "clientInfo": client, "capabilities": { "experimentalApi": true } }),
            go_on,
        )?;
        self.pipe.send(json!({ "method": "initialized" }));
        Ok(())
    }

    /// Starts or resumes the task's thread, and returns what Codex says of it.
    pub fn open_thread(&mut self, task: &Task, go_on: GoOn) -> Result<Value, Stop> {
        let profile = &task.profile;
        let mut features =
            serde_json::Map::from_iter(SWITCHED_OFF.map(|name| (name.into(), false.into())));
        // A script that calls a tool would otherwise be cut loose after 30 s, and the turn could end without it.
        let longest = profile.timeout.as_millis().min(i32::MAX as u128) as u64;
        features.insert("code_mode".into(), json!({ "default_exec_yield_time_ms": longest }));
        // The user's MCP servers can only be switched off by name.
        let known = self.request("config/read", json!({ "cwd": task.cwd }), go_on)?["config"]["mcp_servers"].take();
        let servers = known
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys())
            .map(|name| (name.clone(), json!({ "enabled": false })));
        let mut params = json!({
            "model": profile.model,
            "modelProvider": profile.provider,
            "approvalPolicy": "untrusted",
            "approvalsReviewer": "user",
            "sandbox": "read-only",
            "developerInstructions": task.system,
            "config": {
                "features": features,
                "agents": { "enabled": false },
                "mcp_servers": serde_json::Map::from_iter(servers),
                "web_search": "disabled",
                "include_permissions_instructions": false,
            },
        });
        if let Some(id) = task.known_session() {
            (params["threadId"], params["excludeTurns"]) = (id.into(), true.into());
            return self.request("thread/resume", params, go_on);
        }
        let shell = profile.tools.iter().any(|name| name == shell::NAME).then(shell::tool);
        let describe = |tool: &Tool| json!({ "type": "function", "name": tool.name, "description": tool.description, "inputSchema": tool.parameters });
        params["dynamicTools"] = task.tools.iter().chain(&shell).map(describe).collect();
        self.request("thread/start", params, go_on)
    }
}

/// For the answer to a request.
pub fn refusal(record: &Value) -> Result<(), Stop> {
    match record["error"]["message"].as_str() {
        Some(why) => Err(CODEX.failure(format!("Codex refused {}: {why}", record["id"]))),
        None => Ok(()),
    }
}
