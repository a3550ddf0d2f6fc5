//! Runs the config's `notify`. Whatever becomes of it changes nothing else.

use std::io::{Seek, Write};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::process::{Kept, Stopwatch, TICK};
use crate::run::Run;
use crate::workspace::{Config, Workspace};

const LONGEST: Duration = Duration::from_secs(10);

/// For a run whose execution has ended.
pub fn of_run(workspace: &Workspace, config: &Config, run: &Run) {
    let Ok(state) = run.state() else { return };
    let (event, message) = (state.status.to_string(), state.summary().unwrap_or_default());
    if let Err(why) = send(workspace, config, &event, Some(run.id.as_str()), &message) {
        let _ = run.note(format!("notify failed, which changes nothing: {why}"));
    }
}

pub fn send(
    workspace: &Workspace,
    config: &Config,
    event: &str,
    run_id: Option<&str>,
    message: &str,
) -> Result<(), Box<dyn std::error::Error>> {
    let Some(argv) = config.notify() else { return Ok(()) };
    // A file, which no command can block by not reading it.
    let mut input = tempfile::tempfile()?;
    writeln!(input, "{}", json!({ "event": event, "run_id": run_id, "message": message }))?;
    input.rewind()?;
    let mut kept = Kept::spawn(&argv.0, workspace.shared(), |command| {
        command.stdin(input).stdout(Stdio::null()).stderr(Stdio::null())
    })?;
    let began = Stopwatch::start();
    while !kept.has_ended() {
        if began.elapsed() > LONGEST {
            return Err(
                format!("it did not end within {}", humantime::format_duration(LONGEST)).into()
            );
        }
        std::thread::sleep(TICK);
    }
    match kept.wait() {
        0 => Ok(()),
        status => Err(format!("it exited with {status}").into()),
    }
}
