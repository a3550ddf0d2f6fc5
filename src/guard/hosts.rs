//! The thin adapters: a host's hook JSON in, and its own form of an answer out.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

/// A program that runs the user's own agent and calls the guard from its hooks.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookHost {
    #[serde(alias = "claude-code")]
    Claude,
    Codex,
    Pi,
}

/// One call of the guard, in the same form for every host.
#[derive(Default)]
pub struct Hook {
    pub cwd: Option<PathBuf>,
    pub session: String,
    /// The call comes from one of the host's subagents.
    pub from_subagent: bool,
    /// Whether a host that can put a question to the person would do so now.
    pub may_ask: bool,
    pub event: HookEvent,
}

/// What the agent is about to do, or what has happened to its conversation.
#[derive(Default)]
pub enum HookEvent {
    /// Paths as the tool was given them.
    Write(Vec<String>),
    Shell {
        command: String,
        workdir: Option<String>,
    },
    Spawn {
        id: String,
        prompt: String,
        /// What the host is to call the child, for a host that hides the prompt.
        name: String,
    },
    /// A call that would take work out of Banyan's sight, with what to do instead.
    Escape(&'static str),
    SessionStart,
    Stop {
        /// It has been challenged already, or only waits for work in the background.
        again: bool,
    },
    /// A tool that only reads, or an event that the guard has no part in.
    #[default]
    Other,
    /// Why the input made no sense.
    Unreadable(String),
}

/// What the guard tells the host.
pub enum HookReply {
    /// Never "allow", which would skip the user's own permission prompt.
    Silence,
    Deny(String),
    /// The person must say yes.
    Ask(String),
    Context(String),
    KeepGoing(String),
}

impl Hook {
    pub fn parse(host: HookHost, input: &[u8]) -> Self {
        let payload: Value = match serde_json::from_str(&encoding_rs::UTF_8.decode(input).0) {
            Ok(payload @ Value::Object(_)) => payload,
            _ => {
                return Self {
                    event: HookEvent::Unreadable("the hook's input is not a JSON object".into()),
                    ..Self::default()
                };
            }
        };
        let event = match word(&payload, &["hook_event_name"]).unwrap_or("PreToolUse") {
            "PreToolUse" => tool_call(&payload).unwrap_or_else(|| {
                HookEvent::Unreadable("the tool call lacks its name, path or command".into())
            }),
            "SessionStart" => HookEvent::SessionStart,
            "Stop" => HookEvent::Stop {
                again: payload["stop_hook_active"] == true
                    || !payload["background_tasks"][0].is_null(),
            },
            _ => HookEvent::Other,
        };
        Self {
            cwd: word(&payload, &["cwd"]).map(Into::into),
            session: word(&payload, &["session_id"]).unwrap_or_default().into(),
            from_subagent: word(&payload, &["agent_id"]).is_some(),
            // Codex takes a question for a yes.
            may_ask: host == HookHost::Claude
                && matches!(
                    word(&payload, &["permission_mode"]),
                    Some("default" | "acceptEdits" | "plan")
                ),
            event,
        }
    }
}

fn word<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| object[key].as_str()).filter(|word| !word.is_empty())
}

fn tool_call(payload: &Value) -> Option<HookEvent> {
    let input = payload.get("tool_input").or(payload.get("input")).unwrap_or(&Value::Null);
    let name = word(payload, &["tool_name", "toolName"])?.to_lowercase();
    Some(match name.as_str() {
        "write" | "edit" | "multiedit" | "notebookedit" => {
            HookEvent::Write(vec![word(input, &["file_path", "notebook_path", "path"])?.into()])
        }
        "apply_patch" => HookEvent::Write(
            Some(patched_paths(word(input, &["command", "input", "patch"]).or(input.as_str())?))
                .filter(|paths| !paths.is_empty())?,
        ),
        "monitor" if input["command"].is_null() && !input["ws"].is_null() => HookEvent::Other,
        "workflow" => HookEvent::Escape(
            "the agents that a Workflow starts cannot be counted; start each with the Agent tool",
        ),
        _ if name == "enterworktree"
            || matches!(&*name, "agent" | "task") && input["isolation"].is_string() =>
        {
            HookEvent::Escape(
                "this run proves the work in this checkout, and would not see another worktree's; work here",
            )
        }
        "bash" | "shell" | "exec_command" | "shell_command" | "powershell" | "monitor" => {
            let argv = input["command"]
                .as_array()
                .and_then(|argv| shlex::try_join(argv.iter().filter_map(Value::as_str)).ok());
            let command = argv.or(word(input, &["command", "cmd"]).map(Into::into))?;
            HookEvent::Shell { command, workdir: word(input, &["workdir"]).map(Into::into) }
        }
        _ if matches!(&*name, "agent" | "task") || name.ends_with("spawn_agent") => {
            HookEvent::Spawn {
                name: word(input, &["task_name"]).unwrap_or_default().into(),
                id: word(payload, &["tool_use_id"]).unwrap_or_default().into(),
                prompt: word(input, &["prompt", "message", "description"])
                    .unwrap_or_default()
                    .into(),
            }
        }
        _ => HookEvent::Other,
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

impl HookReply {
    pub fn to_json(&self, host: HookHost) -> Option<Value> {
        Some(match (self, host) {
            (Self::Silence, _) => return None,
            (Self::Ask(reason), HookHost::Claude) => json!({ "hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": reason,
            }}),
            (Self::Deny(reason) | Self::Ask(reason) | Self::KeepGoing(reason), HookHost::Pi) => {
                json!({ "block": true, "reason": reason })
            }
            (Self::Context(brief), HookHost::Pi) => json!({ "context": brief }),
            (Self::Deny(reason) | Self::Ask(reason), _) => json!({ "hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason,
            }}),
            (Self::Context(brief), _) => {
                json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": brief } })
            }
            (Self::KeepGoing(reason), _) => json!({ "decision": "block", "reason": reason }),
        })
    }
}
