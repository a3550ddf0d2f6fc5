//! The shell that Banyan gives Codex in place of its own.

use serde_json::json;
use tempfile::NamedTempFile;

use crate::driver::{Task, Tool, ToolReply};
use crate::fs;
use crate::model::{Result, failed, text};
use crate::process::{Cancel, Check, Exit};

pub const NAME: &str = "bash";
const MOST_OUTPUT: usize = 30_000;

pub fn tool() -> Tool {
    Tool {
        name: NAME,
        description: "Run a bash command at the repository's top, and get its output once it has ended, however long that takes. \
                      Use it to read and search files and to run tests.",
        parameters: json!({ "type": "object", "properties": { "command": { "type": "string" } }, "required": ["command"] }),
        parallel: false,
    }
}

pub fn run(task: &Task, argv: &[String], cancel: &Cancel) -> ToolReply {
    let attempt = || -> Result<ToolReply> {
        let file = NamedTempFile::new().map_err(failed("write", &tempfile::env::temp_dir()))?;
        let (cwd, variables, timeout) = (&task.cwd, &task.env, task.profile.timeout);
        let exit = Check { argv, cwd, variables, output: file.path(), timeout, cancel }.run()?.exit;
        let output = text::tail(
            &String::from_utf8_lossy(&fs::read_bytes(file.path(), u64::MAX - 1)?),
            MOST_OUTPUT,
        );
        // A refusal would be thrown in the model's script, and a failing command is an ordinary answer.
        Ok(ToolReply::Continue(match exit {
            Exit::Code(0) => output,
            Exit::Code(status) => format!("{output}\nThe command exited with {status}."),
            Exit::TimedOut => format!("{output}\nThe command ran out of time."),
        }))
    };
    attempt().unwrap_or_else(|error| ToolReply::Refuse(error.message))
}
