//! One running Pi: its handshake, and the dialogs through which the extension speaks.

use serde_json::{Value, json};

use super::PI;
use super::launch::Launch;
use super::models::Catalogue;
use super::wire::{self, Answer, Dialog, MARKER, Record, Response};
use crate::driver::Stop;
use crate::driver::pipe::{self, Pipe};
use crate::driver::program::LONGEST_START;
use crate::model::{Code, Error, Result};
use crate::process::Stopwatch;

/// One Pi process.
pub struct Connection {
    pub pipe: Pipe<Record>,
}

impl Connection {
    pub fn open(launch: &Launch) -> Result<Self> {
        Ok(Self { pipe: Pipe::open(&PI, launch.spawn()?, wire::read) })
    }

    pub fn answer(&self, id: &Value, answer: &Answer) {
        let value = json!(answer).to_string();
        self.pipe.send(json!({ "type": "extension_ui_response", "id": id, "value": value }));
    }

    /// An open dialog would block the agent, and `abort` too.
    pub fn dismiss(&self, dialog: &Dialog) {
        if matches!(dialog.method.as_str(), "select" | "confirm" | "input" | "editor") {
            self.pipe.send(
                json!({ "type": "extension_ui_response", "id": dialog.id, "cancelled": true }),
            );
        }
    }

    /// Learns what Pi offers, and proves that the extension is in place. `go_on` can end the wait.
    pub fn handshake(&mut self, go_on: impl Fn() -> Result<()>) -> Result<Catalogue, Stop> {
        const QUERIES: [&str; 3] = ["get_commands", "get_state", "get_available_models"];
        for query in QUERIES {
            self.pipe.send(json!({ "id": query, "type": query }));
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
                return Err(PI.failure("Pi started but did not answer"));
            }
            match self.pipe.next()? {
                Some(Record::Response(Response { success: false, command, error, .. })) => {
                    return Err(PI.failure(format!("Pi refused `{command}`: {error}")));
                }
                Some(Record::Response(Response { command, data, .. })) => {
                    if let Some(index) = QUERIES.iter().position(|query| *query == command) {
                        answers[index] = Some(data);
                    }
                }
                Some(Record::ExtensionUiRequest(dialog)) if dialog.status_key == MARKER => {
                    let names = dialog.status_text.unwrap_or_default();
                    tools = pipe::parse(names.as_bytes()).unwrap_or_default();
                }
                Some(Record::ExtensionUiRequest(dialog)) => self.dismiss(&dialog),
                _ => {}
            }
        };
        let mut commands = commands["commands"].as_array().into_iter().flatten();
        if !commands.any(|command| command["name"] == MARKER) {
            let error = Error::new(Code::AgentFailed, "Pi did not load Banyan's extension");
            return Err(Stop::Halted(error.hint(format!("Reinstall Pi with `{}`.", PI.install))));
        }
        Ok(Catalogue::new(&state["model"], &models["models"], tools))
    }
}
