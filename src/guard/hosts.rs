//! The thin adapters: a host's hook JSON in, and its own form of an answer out.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Host {
    #[serde(alias = "claude-code")]
    Claude,
    Codex,
    Pi,
}

#[derive(Default)]
pub struct Hook {
    pub cwd: Option<PathBuf>,
    pub session: String,
    /// The call comes from one of the host's subagents.
    pub from_subagent: bool,
    pub event: Event,
}

#[derive(Default)]
pub enum Event {
    /// Paths as the tool was given them.
    Write(Vec<String>),
    Shell {
        command: String,
        workdir: Option<String>,
    },
    Spawn {
        id: String,
        prompt: String,
    },
    SessionStart,
    Stop {
        again: bool,
    },
    /// A tool that only reads, or an event that the guard has no part in.
    #[default]
    Other,
    /// Why the input made no sense.
    Unreadable(String),
}

pub enum Answer {
    /// Never "allow", which would skip the user's own permission prompt.
    Silence,
    Deny(String),
    Context(String),
    KeepGoing(String),
}

impl Hook {
    pub fn parse(host: Host, input: &[u8]) -> Self {
        let payload: Value = match serde_json::from_str(&encoding_rs::UTF_8.decode(input).0) {
            Ok(payload @ Value::Object(_)) => payload,
            _ => {
                return Self {
                    event: Event::Unreadable("the hook's input is not a JSON object".into()),
                    ..Self::default()
                };
            }
        };
        let event = match word(&payload, &["hook_event_name"]).unwrap_or("PreToolUse") {
            "PreToolUse" => tool_call(host, &payload).unwrap_or_else(|| {
                Event::Unreadable("the tool call lacks its name, path or command".into())
            }),
            "SessionStart" => Event::SessionStart,
            "Stop" => Event::Stop { again: payload["stop_hook_active"] == true },
            _ => Event::Other,
        };
        Self {
            cwd: word(&payload, &["cwd"]).map(Into::into),
            session: word(&payload, &["session_id"]).unwrap_or_default().into(),
            from_subagent: word(&payload, &["agent_id"]).is_some(),
            event,
        }
    }
}

fn word<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| object[key].as_str()).filter(|word| !word.is_empty())
}

fn tool_call(host: Host, payload: &Value) -> Option<Event> {
    let input = payload.get("tool_input").or(payload.get("input")).unwrap_or(&Value::Null);
    let name = word(payload, &["tool_name", "toolName"])?.to_lowercase();
    Some(match name.as_str() {
        "write" | "edit" | "multiedit" | "notebookedit" => {
            let path = word(input, &["file_path", "notebook_path", "path"])?;
            Event::Write(vec![
                if host == Host::Pi { path.strip_prefix('@').unwrap_or(path) } else { path }.into(),
            ])
        }
        "apply_patch" => Event::Write(
            Some(patched_paths(word(input, &["command", "input", "patch"]).or(input.as_str())?))
                .filter(|paths| !paths.is_empty())?,
        ),
        "bash" | "shell" | "exec_command" | "shell_command" | "powershell" | "monitor" => {
            let argv = input["command"]
                .as_array()
                .and_then(|argv| shlex::try_join(argv.iter().filter_map(Value::as_str)).ok());
            let command = argv.or(word(input, &["command", "cmd"]).map(Into::into))?;
            Event::Shell { command, workdir: word(input, &["workdir"]).map(Into::into) }
        }
        "agent" | "task" | "spawn_agent" => Event::Spawn {
            id: word(payload, &["tool_use_id"]).unwrap_or_default().into(),
            prompt: word(input, &["prompt", "message", "description"]).unwrap_or_default().into(),
        },
        _ => Event::Other,
    })
}

/// Every file that a Codex patch adds, changes, deletes or moves to.
pub fn patched_paths(patch: &str) -> Vec<String> {
    const MARKS: [&str; 4] =
        ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    let path = |line: &str| {
        MARKS
            .iter()
            .find_map(|mark| line.trim().strip_prefix(mark))
            .map(|path| path.trim().to_owned())
    };
    patch.lines().filter_map(path).collect()
}

impl Answer {
    pub fn to_json(&self, host: Host) -> Option<Value> {
        Some(match (self, host) {
            (Self::Silence, _) => return None,
            (Self::Deny(reason) | Self::KeepGoing(reason), Host::Pi) => {
                json!({ "block": true, "reason": reason })
            }
            (Self::Context(brief), Host::Pi) => json!({ "context": brief }),
            (Self::Deny(reason), _) => json!({ "hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason,
            }}),
            (Self::Context(brief), _) => {
                json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": brief } })
            }
            (Self::KeepGoing(reason), _) => json!({ "decision": "block", "reason": reason }),
        })
    }
}
