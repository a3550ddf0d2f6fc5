//! Claude Code's command line, and its first request. The user's own settings are read, for their
//! login and their model, but no hook, server or skill of theirs or of the repository's is started.

use serde_json::{Value, json};

use crate::driver::Task;
use crate::fs;
use crate::model::{Code, Error, Profile, Result};
use crate::process::{Environment, Kept};

/// The server under which Banyan's own tools are offered.
pub const SERVER: &str = "banyan";
const SEALED: &str = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages \
    --permission-mode manual --permission-prompt-tool stdio --setting-sources user --strict-mcp-config --disable-slash-commands";
const HOOKS: [&str; 3] = ["PreToolUse", "PostToolBatch", "SessionStart"];

/// A profile names tools as Pi does. A name with a capital is Claude Code's own.
pub fn tools(profile: &Profile) -> Result<Vec<&str>> {
    let mut tools = Vec::new();
    for name in &profile.tools {
        tools.push(match name.as_str() {
            "read" => "Read",
            "bash" => "Bash",
            "edit" => "Edit",
            "write" => "Write",
            "grep" => "Grep",
            "find" | "ls" => "Glob",
            own @ ("WebFetch" | "WebSearch" | "NotebookEdit") => own,
            _ => {
                let message = format!("`profiles.{}.tools` names `{name}`, which Banyan cannot hold in Claude Code", profile.name);
                return Err(Error::new(Code::ConfigInvalid, message)
                    .hint("Choose from: read, bash, edit, write, grep, find, ls, WebFetch, WebSearch, NotebookEdit."));
            }
        });
    }
    Ok(tools)
}

/// `session` is the conversation to go on with.
pub fn spawn(command: &str, task: &Task, session: Option<&str>) -> Result<Kept> {
    let profile = &task.profile;
    let mut argv = Vec::from_iter(SEALED.split_whitespace().map(String::from));
    // Its own sandbox leaves files in the tree, and cannot start Banyan's inside it.
    let settings = json!({ "disableAllHooks": true, "autoMemoryEnabled": false, "sandbox": { "enabled": false } });
    argv.extend([
        format!("--settings={settings}"),
        format!("--tools={}", tools(profile)?.join(",")),
    ]);
    argv.extend(profile.model.iter().map(|model| format!("--model={model}")));
    argv.extend(profile.thinking.iter().map(|level| match level.as_str() {
        "off" | "minimal" => "--effort=low".into(),
        level => format!("--effort={level}"),
    }));
    argv.extend(session.map(|id| format!("--resume={id}")));
    let longest = profile.timeout.as_millis().min(i32::MAX as u128).to_string();
    let mut variables = vec![
        // Each command starts at the top, where Banyan judges its paths from, and ends within its turn.
        ("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1"),
        ("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"),
        ("ENABLE_TOOL_SEARCH", "false"),
        ("BASH_DEFAULT_TIMEOUT_MS", &longest),
        ("BASH_MAX_TIMEOUT_MS", &longest),
        ("MCP_TOOL_TIMEOUT", &longest),
    ];
    // It would try bad credentials ten times, and the waiting is Banyan's.
    if Environment::inherited().get("CLAUDE_CODE_MAX_RETRIES").is_none() {
        variables.push(("CLAUDE_CODE_MAX_RETRIES", "2"));
    }
    crate::driver::program::start(command, &argv, &task.cwd, &task.env, &variables)
}

pub fn initialize(task: &Task) -> Value {
    // Without the repository's settings, it does not read these by itself.
    let mut texts = vec![task.system.clone()];
    for name in ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"] {
        let text = fs::read_text(&task.cwd.join(name), fs::MIB).ok();
        let text = text.filter(|text| texts.iter().all(|known| !known.ends_with(text)));
        texts.extend(text.map(|text| format!("The repository's {name}:\n\n{text}")));
    }
    let hooks = HOOKS.map(|name| (name.to_owned(), json!([{ "hookCallbackIds": [name] }])));
    json!({
        "subtype": "initialize",
        "hooks": serde_json::Map::from_iter(hooks),
        "sdkMcpServers": [SERVER],
        "appendSystemPrompt": texts.join("\n"),
    })
}
