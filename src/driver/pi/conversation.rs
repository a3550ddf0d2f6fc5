//! One prompt, from Pi's start until its tree is gone: it serves the extension's questions, counts
//! turns and time, and judges how the agent ended. The first reason to stop is the one returned.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::Duration;

use serde_json::{Value, json};

use super::connection::{Connection, failure};
use super::launch::Launch;
use super::wire::{self, Answer, Dialog, MARKER, Message, Question, Record, Response, Spent};
use crate::driver::{Action, Event, Host, Permit, Stop, Task, ToolReply};
use crate::model::{Code, Error, Result};
use crate::process::{Cancel, Stopwatch};

/// How long Pi gets to obey `abort` before its keeper ends it.
const ABORT_GRACE: Duration = Duration::from_secs(2);

pub fn run(command: &str, task: &Task, host: &Host) -> Result<String, Stop> {
    let began = Stopwatch::start();
    in_time(task, began).map_err(Stop::Halted)?;
    let launch = Launch::agent(command, task).map_err(Stop::Halted)?;
    let mut pi = Connection::open(&launch).map_err(Stop::Halted)?;
    if let Some(id) = pi.id() {
        (host.observe)(Event::Spawned(id)).map_err(Stop::Halted)?;
    }
    let catalogue = pi.handshake(|| in_time(task, began))?;
    let model = catalogue.selected_for(&task.profile).map_err(Stop::Halted)?;
    (host.observe)(Event::Model(model)).map_err(Stop::Halted)?;

    // Pi would run a prompt that opens with a slash as a command.
    let guard = if task.prompt.trim_start().starts_with('/') { "Task:\n" } else { "" };
    pi.send(
        json!({ "id": "prompt", "type": "prompt", "message": format!("{guard}{}", task.prompt) }),
    );
    thread::scope(|scope| {
        let conversation = Conversation {
            task,
            host,
            scope,
            pi,
            began,
            busy: Stopwatch::start(),
            calls: Calls { cancel: task.cancel.child(), open: 0, served: mpsc::channel() },
            turns: 0,
            last: None,
            stopping: None,
        };
        conversation.follow()
    })
}

fn in_time(task: &Task, began: Stopwatch) -> Result<()> {
    if task.cancel.is_cancelled() {
        return Err(Error::cancelled());
    }
    let timeout = task.profile.timeout;
    if began.elapsed() >= timeout {
        let what = format!("ran for {}", humantime::format_duration(timeout));
        return Err(limit(task, "timeout", &what));
    }
    Ok(())
}

fn limit(task: &Task, key: &str, what: &str) -> Error {
    let name = &task.profile.name;
    let message = format!("the {name} {what}, the limit set by `profiles.{name}.{key}`");
    let hint = format!("Run `banyan resume`; to allow more, raise `profiles.{name}.{key}` first.");
    Error::new(Code::LimitReached, message).hint(hint)
}

/// A dialog's id and its answer.
type Served = (Value, Answer);

/// The calls of Banyan's own tools that the host is serving.
struct Calls {
    cancel: Cancel,
    open: usize,
    served: (Sender<Served>, Receiver<Served>),
}

impl Drop for Calls {
    /// The scope waits for every call, so they must be told to give up on every way out of it.
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

struct Stopping {
    since: Stopwatch,
    /// `Ok` when one of Banyan's tools finished the agent.
    reason: Result<()>,
}

struct Conversation<'scope, 'env> {
    task: &'env Task,
    host: &'env Host<'env>,
    scope: &'scope Scope<'scope, 'env>,
    pi: Connection,
    began: Stopwatch,
    /// When Banyan last kept the agent waiting, which is no idleness of the agent's.
    busy: Stopwatch,
    calls: Calls,
    turns: u32,
    /// The latest response before the agent was told to stop.
    last: Option<Message>,
    stopping: Option<Stopping>,
}

impl Conversation<'_, '_> {
    fn follow(mut self) -> Result<String, Stop> {
        let ending = self.until_settled();
        let text = self.last.as_ref().map(Message::text).unwrap_or_default();
        match self.stopping {
            Some(Stopping { reason, .. }) => reason.map_err(Stop::Halted)?,
            None => ending.and_then(|()| judge(self.last))?,
        }
        Ok(text)
    }

    fn until_settled(&mut self) -> Result<(), Stop> {
        while self.stopping.as_ref().is_none_or(|stop| stop.since.elapsed() < ABORT_GRACE) {
            let record = self.pi.next();
            // Before the record is acted on, so that nothing is permitted after a stop is due.
            self.review();
            let Some(record) = record? else { continue };
            match record {
                Record::AgentSettled { aborted: false } => return Ok(()),
                Record::AgentSettled { aborted: true } => {
                    return Err(failure("something inside Pi aborted the agent"));
                }
                Record::Response(response) => accept(&response)?,
                Record::ExtensionUiRequest(dialog) => self.serve(dialog),
                Record::MessageEnd { message } => self.note(message),
                Record::CompactionEnd { result } => self.spend(result.and_then(|done| done.usage)),
                Record::ToolExecutionStart { tool_name, args } if self.stopping.is_none() => {
                    let detail =
                        ["command", "path", "pattern"].iter().find_map(|key| args[key].as_str());
                    self.report(Event::Tool {
                        name: tool_name,
                        detail: detail.unwrap_or("").into(),
                    });
                }
                Record::ToolExecutionStart { .. } => {}
            }
            self.busy = Stopwatch::start();
        }
        Ok(())
    }

    /// Takes in the calls that have been served, and stops an agent that is past a time limit.
    fn review(&mut self) {
        if self.calls.open > 0 {
            self.busy = Stopwatch::start();
        }
        if let Err(error) = in_time(self.task, self.began) {
            self.stop(Err(error));
        }
        while let Ok((id, answer)) = self.calls.served.1.try_recv() {
            self.calls.open -= 1;
            self.pi.answer(&id, &answer);
            if answer.last {
                self.stop(Ok(()));
            }
        }
        let allowed = self.task.profile.idle_timeout;
        if self.busy.max(self.pi.heard).elapsed() >= allowed {
            let what = format!("was idle for {}", humantime::format_duration(allowed));
            self.stop(Err(limit(self.task, "idle_timeout", &what)));
        }
    }

    /// Records are still read after this, since a response that is on its way has been paid for.
    fn stop(&mut self, reason: Result<()>) {
        if self.stopping.is_none() {
            self.stopping = Some(Stopping { since: Stopwatch::start(), reason });
            self.calls.cancel.cancel();
            self.pi.send(json!({ "type": "abort" }));
        }
    }

    fn report(&mut self, event: Event) {
        if let Err(error) = (self.host.observe)(event) {
            self.stop(Err(error));
        }
    }

    fn spend(&mut self, spent: Option<Spent>) {
        if let Some(spent) = spent {
            self.report(Event::Used(spent.into()));
        }
    }

    fn note(&mut self, message: Message) {
        if message.role != "assistant" {
            return;
        }
        // Pi retries a failed request by itself, a bounded number of times.
        self.turns += u32::from(message.stop_reason != "error");
        let spent = message.usage;
        if self.stopping.is_none() {
            self.last = Some(message);
        }
        self.spend(spent);
    }

    fn serve(&mut self, dialog: Dialog) {
        if dialog.title != MARKER || self.stopping.is_some() {
            return self.pi.dismiss(&dialog);
        }
        let answer = match wire::parse(dialog.placeholder.as_deref().unwrap_or("").as_bytes()) {
            Some(Question::Turn) if self.turns < self.task.profile.max_turns => {
                self.report(Event::Turn);
                Answer::YES
            }
            Some(Question::Turn) => {
                let what = format!("did not finish in {} turns", self.turns);
                self.stop(Err(limit(self.task, "max_turns", &what)));
                return self.pi.dismiss(&dialog);
            }
            Some(Question::Write { path }) => self.permit(&Action::Write(path.into())),
            Some(Question::Shell { command }) => self.permit(&Action::Shell(command)),
            Some(Question::Other) => self.permit(&Action::Other),
            Some(Question::Call { name, arguments }) => {
                return self.call(dialog.id, name, arguments);
            }
            None => Answer::no("Banyan cannot read these arguments.".into()),
        };
        self.pi.answer(&dialog.id, &answer);
    }

    fn permit(&self, action: &Action) -> Answer {
        match ((self.host.permit)(action), action) {
            (Permit::Allow, _) => Answer::YES,
            (Permit::Deny(reason), _) => Answer::no(reason),
            (Permit::Instead(argv), Action::Shell(_)) => {
                shlex::try_join(argv.iter().map(String::as_str))
                    .map_or_else(|cause| Answer::no(cause.to_string()), Answer::yes)
            }
            (Permit::Instead(_), Action::Write(_) | Action::Other) => {
                Answer::no("Banyan does not allow this write.".into())
            }
        }
    }

    fn call(&mut self, id: Value, name: String, arguments: Value) {
        self.calls.open += 1;
        let (call, cancel) = (self.host.call, self.calls.cancel.clone());
        let (served, wake) = (self.calls.served.0.clone(), self.pi.waker());
        self.scope.spawn(move || {
            let answer = match call(&name, arguments, &cancel) {
                ToolReply::Continue(text) => Answer::yes(text),
                ToolReply::Refuse(reason) => Answer::no(reason),
                ToolReply::Finish(text) => Answer { last: true, ..Answer::yes(text) },
            };
            // The conversation sends the answer, so it knows of a finish before Pi does.
            let _ = served.send((id, answer));
            wake();
        });
    }
}

/// A prompt that Pi refused, or took for a command, will never settle.
fn accept(response: &Response) -> Result<(), Stop> {
    match response {
        Response { command, .. } if command != "prompt" => Ok(()),
        Response { success: false, error, .. } => {
            Err(failure(format!("Pi refused the prompt: {error}")))
        }
        Response { data, .. } if data["disposition"] == "handled" => {
            Err(failure("an extension took the prompt, so no agent ran"))
        }
        _ => Ok(()),
    }
}

/// Pi settles after a provider's error too; only the last response tells.
fn judge(last: Option<Message>) -> Result<(), Stop> {
    let last = last.ok_or_else(|| failure("Pi settled without a response from the model"))?;
    match last.stop_reason.as_str() {
        "stop" | "toolUse" => Ok(()),
        "length" => Err(failure("the model's response was cut off at its output length limit")),
        other => {
            let words = last.error_message.as_deref().unwrap_or(other);
            Err(failure(format!("the provider failed: {words}")))
        }
    }
}
