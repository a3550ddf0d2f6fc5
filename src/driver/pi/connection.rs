//! One running Pi and its pipes. Nothing here waits longer than a tick, whatever Pi does, and what
//! is held of its output is bounded. Dropping it ends Pi's whole tree.

use std::io::{BufReader, Read, Write};
use std::process::{ChildStderr, ChildStdout};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::launch::Launch;
use super::models::Catalogue;
use super::wire::{self, Answer, Dialog, Incoming, LARGEST_RECORD_MB, MARKER, Record, Response};
use crate::driver::Stop;
use crate::model::{Code, Error, Result};
use crate::process::{CANNOT_START, Kept, ProcessId, Stopwatch, TICK};

pub const INSTALL: &str = "npm install -g @earendil-works/pi-coding-agent@latest";
/// How long Pi may take to start on a busy machine.
pub const LONGEST_START: Duration = Duration::from_secs(60);
const STDERR_TAIL: usize = 2000;

/// The pipes to one Pi process.
pub struct Connection {
    kept: Kept,
    commands: Sender<Value>,
    waker: SyncSender<Incoming>,
    lines: Receiver<Incoming>,
    stderr: Receiver<String>,
    /// When Pi last wrote a line.
    pub heard: Stopwatch,
}

impl Connection {
    pub fn open(launch: &Launch) -> Result<Self> {
        let mut kept = launch.spawn()?;
        let (mut stdin, stdout, stderr) = kept.pipes().expect("a launch pipes all three");
        let (commands, queued) = mpsc::channel::<Value>();
        let (line_sender, lines) = mpsc::sync_channel(2);
        let waker = line_sender.clone();
        let (tail_sender, tail) = mpsc::channel();
        thread::spawn(move || {
            queued.iter().try_for_each(|command| stdin.write_all(format!("{command}\n").as_bytes()))
        });
        thread::spawn(move || forward(stdout, &line_sender));
        thread::spawn(move || tail_sender.send(tail_of(stderr)));
        Ok(Self { kept, commands, waker, lines, stderr: tail, heard: Stopwatch::start() })
    }

    pub fn id(&self) -> Option<ProcessId> {
        self.kept.id()
    }

    pub fn send(&self, command: Value) {
        // A Pi that has gone is noticed by its reader.
        let _ = self.commands.send(command);
    }

    pub fn answer(&self, id: &Value, answer: &Answer) {
        let value = json!(answer).to_string();
        self.send(json!({ "type": "extension_ui_response", "id": id, "value": value }));
    }

    /// An open dialog would block the agent, and `abort` too.
    pub fn dismiss(&self, dialog: &Dialog) {
        if matches!(dialog.method.as_str(), "select" | "confirm" | "input" | "editor") {
            self.send(
                json!({ "type": "extension_ui_response", "id": dialog.id, "cancelled": true }),
            );
        }
    }

    /// Makes `next` return at once, from any thread.
    pub fn waker(&self) -> impl Fn() + Send + use<> {
        let lines = self.waker.clone();
        // A full queue wakes it just as well.
        move || drop(lines.try_send(Incoming::Skipped))
    }

    /// The next record, or `None` after a tick or a line of no interest. An error is final.
    pub fn next(&mut self) -> Result<Option<Record>, Stop> {
        match self.lines.recv_timeout(TICK) {
            Ok(Incoming::Record(record)) => {
                self.heard = Stopwatch::start();
                Ok(Some(*record))
            }
            Ok(Incoming::Skipped) => {
                self.heard = Stopwatch::start();
                Ok(None)
            }
            Ok(Incoming::TooLarge) => Err(failure(format!(
                "the agent sent a message of more than {LARGEST_RECORD_MB} MB"
            ))),
            Ok(Incoming::End) | Err(RecvTimeoutError::Disconnected) => Err(self.exited()),
            Err(RecvTimeoutError::Timeout) => {
                // Noticing a killed keeper ends its group, which closes the pipe.
                self.kept.has_ended();
                Ok(None)
            }
        }
    }

    /// Learns what Pi offers, and proves that the extension is in place. `go_on` can end the wait.
    pub fn handshake(&mut self, go_on: impl Fn() -> Result<()>) -> Result<Catalogue, Stop> {
        const QUERIES: [&str; 3] = ["get_commands", "get_state", "get_available_models"];
        for query in QUERIES {
            self.send(json!({ "id": query, "type": query }));
        }
        let began = Stopwatch::start();
        let mut answers = [const { None }; QUERIES.len()];
        let mut tools = Vec::new();
        let (commands, state, models) = loop {
            if let [Some(commands), Some(state), Some(models)] = answers {
                break (commands, state, models);
            }
            go_on().map_err(Stop::Halted)?;
            if began.elapsed() > LONGEST_START {
                return Err(failure("Pi started but did not answer"));
            }
            match self.next()? {
                Some(Record::Response(Response { success: false, command, error, .. })) => {
                    return Err(failure(format!("Pi refused `{command}`: {error}")));
                }
                Some(Record::Response(Response { command, data, .. })) => {
                    if let Some(index) = QUERIES.iter().position(|query| *query == command) {
                        answers[index] = Some(data);
                    }
                }
                Some(Record::ExtensionUiRequest(dialog)) if dialog.status_key == MARKER => {
                    let names = dialog.status_text.unwrap_or_default();
                    tools = wire::parse(names.as_bytes()).unwrap_or_default();
                }
                Some(Record::ExtensionUiRequest(dialog)) => self.dismiss(&dialog),
                _ => {}
            }
        };
        let mut commands = commands["commands"].as_array().into_iter().flatten();
        if !commands.any(|command| command["name"] == MARKER) {
            let error = Error::new(Code::AgentFailed, "Pi did not load Banyan's extension");
            return Err(Stop::Halted(error.hint(format!("Reinstall Pi with `{INSTALL}`."))));
        }
        Ok(Catalogue::new(&state["model"], &models["models"], tools))
    }

    fn exited(&mut self) -> Stop {
        self.kept.interrupt();
        let status = self.kept.wait();
        let said = self.stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        if status == i32::from(CANNOT_START) {
            return Stop::Halted(missing(&said));
        }
        let colon = if said.is_empty() { "" } else { ": " };
        failure(format!("Pi exited with status {status} before the agent settled{colon}{said}"))
    }
}

pub fn failure(message: impl Into<String>) -> Stop {
    let hint =
        "Mend the cause; `banyan doctor` checks Pi's set-up, and `banyan resume` continues a run.";
    Stop::Failed(Error::new(Code::AgentFailed, message).hint(hint))
}

pub fn missing(reason: &str) -> Error {
    Error::new(Code::DriverMissing, format!("Pi cannot be run: {reason}"))
        .hint(format!("Install Node 22 or later, then Pi with `{INSTALL}`."))
}

fn forward(stdout: ChildStdout, lines: &SyncSender<Incoming>) {
    let mut source = BufReader::with_capacity(64 * 1024, stdout);
    loop {
        let line = wire::read(&mut source).unwrap_or(Incoming::End);
        let is_last = matches!(line, Incoming::End | Incoming::TooLarge);
        if lines.send(line).is_err() || is_last {
            return;
        }
    }
}

fn tail_of(mut stderr: ChildStderr) -> String {
    let mut tail = Vec::new();
    while stderr.by_ref().take(64 * 1024).read_to_end(&mut tail).is_ok_and(|count| count > 0) {
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL));
    }
    String::from_utf8_lossy(&tail).trim().to_owned()
}
