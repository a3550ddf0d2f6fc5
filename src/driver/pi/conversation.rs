//! One prompt to Pi: its records as events, and the extension's questions with their answers.

use serde_json::{Value, json};

use super::PI;
use super::connection::Connection;
use super::launch::Launch;
use super::wire::{Answer, Dialog, MARKER, Message, Question, Record, Response, Spent};
use crate::driver::pipe::{self, Pipe};
use crate::driver::supervisor::{self, Supervisor, Wire, in_time};
use crate::driver::{Action, Event, Host, Stop, Task, ToolReply, faults};
use crate::model::Result;
use crate::process::Stopwatch;

pub fn run(command: &str, task: &Task, host: &Host) -> Result<String, Stop> {
    let began = Stopwatch::start();
    in_time(task, began).map_err(Stop::Halted)?;
    let launch = Launch::agent(command, task).map_err(Stop::Halted)?;
    let mut pi = Connection::open(&launch).map_err(Stop::Halted)?;
    if let Some(id) = pi.pipe.id() {
        (host.observe)(Event::Spawned(id)).map_err(Stop::Halted)?;
    }
    let catalogue = pi.handshake(|| in_time(task, began))?;
    let model = catalogue.selected_for(&task.profile).map_err(Stop::Halted)?;
    (host.observe)(Event::Model(model)).map_err(Stop::Halted)?;
    pi.pipe.send(json!({ "id": "prompt", "type": "prompt", "message": task.prompt_as_text() }));
    supervisor::follow(Conversation { pi, last: None }, task, host, began)
}

struct Conversation {
    pi: Connection,
    /// The model's latest response.
    last: Option<Message>,
}

impl Wire for Conversation {
    type Record = Record;

    fn pipe(&mut self) -> &mut Pipe<Record> {
        &mut self.pi.pipe
    }

    fn act(&mut self, record: Record, supervisor: &mut Supervisor) -> Result<bool, Stop> {
        match record {
            Record::AgentSettled { aborted: false } => return Ok(true),
            Record::AgentSettled { aborted: true } => {
                return Err(PI.failure("something inside Pi aborted the agent"));
            }
            Record::Response(response) => accept(&response)?,
            Record::ExtensionUiRequest(dialog) => self.serve(dialog, supervisor),
            Record::MessageEnd { message } => self.note(message, supervisor),
            Record::CompactionEnd { result } => spend(result.and_then(|it| it.usage), supervisor),
            // Other entries repeat what a message or a compaction has reported.
            Record::EntryAppended { entry } if entry.kind == "usage" => {
                spend(entry.usage, supervisor)
            }
            Record::EntryAppended { .. } => {}
            Record::ToolExecutionStart { tool_name, args } => {
                supervisor.report(Event::Tool { name: tool_name, arguments: args })
            }
        }
        Ok(false)
    }

    fn reply(&mut self, id: Value, reply: ToolReply) {
        let answer = match reply {
            ToolReply::Continue(text) => Answer::yes(text),
            ToolReply::Refuse(reason) => Answer::no(reason),
            ToolReply::Finish(text) => Answer { last: true, ..Answer::yes(text) },
        };
        self.pi.answer(&id, &answer);
    }

    fn abort(&mut self) {
        self.pi.pipe.send(json!({ "type": "abort" }));
    }

    /// Pi settles after a provider's error too; only the last response tells.
    fn judge(&mut self) -> Result<(), Stop> {
        let silent = || PI.failure("Pi settled without a response from the model");
        let last = self.last.as_ref().ok_or_else(silent)?;
        match last.stop_reason.as_str() {
            "stop" | "toolUse" => Ok(()),
            "length" => {
                Err(PI.failure("the model's response was cut off at its output length limit"))
            }
            other => {
                let words = last.error_message.as_deref().unwrap_or(other);
                Err(faults::classify(PI.error(format!("the provider failed: {words}")), words))
            }
        }
    }
}

impl Conversation {
    fn note(&mut self, message: Message, supervisor: &mut Supervisor) {
        let spent = message.usage;
        match message.role.as_str() {
            "toolResult" => supervisor.report(Event::Result(message.text())),
            "assistant" => {
                // Pi retries a failed request by itself, a bounded number of times.
                if message.stop_reason != "error" {
                    supervisor.report(Event::Said(message.text()));
                }
                self.last = Some(message);
            }
            _ => return,
        }
        spend(spent, supervisor);
    }

    fn serve(&mut self, dialog: Dialog, supervisor: &mut Supervisor) {
        if dialog.title != MARKER || supervisor.is_stopping() {
            return self.pi.dismiss(&dialog);
        }
        let answer = match pipe::parse(dialog.placeholder.as_deref().unwrap_or("").as_bytes()) {
            Some(Question::Turn) if supervisor.next_turn() => Answer::YES,
            Some(Question::Turn) => {
                supervisor.pass_on_stop(self);
                return self.pi.dismiss(&dialog);
            }
            Some(Question::Write { path }) => permit(&Action::Write(path.into()), supervisor),
            Some(Question::Shell { command }) => permit(&Action::Shell(command), supervisor),
            Some(Question::Other) => permit(&Action::Other, supervisor),
            Some(Question::Call { name, arguments }) => {
                return supervisor.call(dialog.id, name, arguments);
            }
            None => Answer::no("Banyan cannot read these arguments.".into()),
        };
        self.pi.answer(&dialog.id, &answer);
    }
}

fn spend(spent: Option<Spent>, supervisor: &mut Supervisor) {
    if let Some(spent) = spent {
        supervisor.report(Event::Used(spent.into()));
    }
}

fn permit(action: &Action, supervisor: &Supervisor) -> Answer {
    supervisor
        .permit(action)
        .command_line()
        .map_or_else(Answer::no, |text| Answer { text, ..Answer::YES })
}

/// A prompt that Pi refused, or took for a command, will never settle.
fn accept(response: &Response) -> Result<(), Stop> {
    match response {
        Response { command, .. } if command != "prompt" => Ok(()),
        Response { success: false, error, .. } => {
            Err(faults::classify(PI.error(format!("Pi refused the prompt: {error}")), error))
        }
        Response { data, .. } if data["disposition"] == "handled" => {
            Err(PI.failure("an extension took the prompt, so no agent ran"))
        }
        _ => Ok(()),
    }
}
