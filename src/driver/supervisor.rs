//! One prompt, until the agent has settled, whichever program runs it: this counts turns and time,
//! and serves Banyan's own tools. The first reason to stop is the one returned.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::Duration;

use serde_json::Value;

use super::pipe::Pipe;
use super::{Action, Event, Host, Permit, Stop, Task, ToolReply};
use crate::model::{Code, Error, Result};
use crate::process::{Cancel, Stopwatch};

/// How long a program gets to obey `abort` before its keeper ends it.
const ABORT_GRACE: Duration = Duration::from_secs(2);

/// One program's way of speaking.
pub trait Wire {
    type Record: Send + 'static;

    fn pipe(&mut self) -> &mut Pipe<Self::Record>;

    /// Returns whether the agent has settled.
    fn act(&mut self, record: Self::Record, supervisor: &mut Supervisor) -> Result<bool, Stop>;

    /// Answers the call that `Supervisor::call` was given with `id`.
    fn reply(&mut self, id: Value, reply: ToolReply);

    fn abort(&mut self);

    /// Why an agent that settled by itself has no answer, if so.
    fn judge(&mut self) -> Result<(), Stop>;
}

/// The limits on one agent, and what it has done so far.
pub struct Supervisor<'scope, 'env> {
    task: &'env Task,
    host: &'env Host<'env>,
    scope: &'scope Scope<'scope, 'env>,
    wake: Arc<dyn Fn() + Send + Sync>,
    began: Stopwatch,
    /// When the model was last waiting for Banyan or a tool, which is no idleness of its own.
    busy: Stopwatch,
    is_in_tool: bool,
    calls: Calls,
    turns: u32,
    /// Its latest words before it was told to stop.
    said: String,
    stopping: Option<Stopping>,
}

type Served = (Value, ToolReply);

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
    is_told: bool,
    /// `Ok` when one of Banyan's tools finished the agent.
    reason: Result<()>,
}

/// Follows an agent that has been given its prompt, and returns its last message.
pub fn follow(
    mut wire: impl Wire,
    task: &Task,
    host: &Host,
    began: Stopwatch,
) -> Result<String, Stop> {
    thread::scope(|scope| {
        let mut supervisor = Supervisor {
            task,
            host,
            scope,
            wake: Arc::new(wire.pipe().waker()),
            began,
            busy: Stopwatch::start(),
            is_in_tool: false,
            calls: Calls { cancel: task.cancel.child(), open: 0, served: mpsc::channel() },
            turns: 0,
            said: String::new(),
            stopping: None,
        };
        let ending = supervisor.until_settled(&mut wire);
        match supervisor.stopping.take() {
            Some(Stopping { reason, .. }) => reason.map_err(Stop::Halted)?,
            None => ending.and_then(|()| wire.judge())?,
        }
        drop(wire);
        Ok(std::mem::take(&mut supervisor.said))
    })
}

pub fn in_time(task: &Task, began: Stopwatch) -> Result<()> {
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

impl<'env> Supervisor<'_, 'env> {
    fn until_settled(&mut self, wire: &mut impl Wire) -> Result<(), Stop> {
        while self.stopping.as_ref().is_none_or(|stop| stop.since.elapsed() < ABORT_GRACE) {
            let record = wire.pipe().next();
            // Before the record is acted on, so that nothing is permitted after a stop is due.
            self.review(wire);
            let Some(record) = record? else { continue };
            if wire.act(record, self)? {
                break;
            }
            self.pass_on_stop(wire);
            self.busy = Stopwatch::start();
        }
        Ok(())
    }

    /// Takes in the calls that have been served, and stops an agent that is past a time limit.
    fn review(&mut self, wire: &mut impl Wire) {
        if self.calls.open > 0 || self.is_in_tool {
            self.busy = Stopwatch::start();
        }
        if let Err(error) = in_time(self.task, self.began) {
            self.stop(Err(error));
        }
        while let Ok((id, reply)) = self.calls.served.1.try_recv() {
            self.calls.open -= 1;
            if matches!(reply, ToolReply::Finish(_)) {
                self.stop(Ok(()));
            }
            wire.reply(id, reply);
        }
        let allowed = self.task.profile.idle_timeout;
        if self.busy.max(wire.pipe().heard).elapsed() >= allowed {
            let what = format!("was idle for {}", humantime::format_duration(allowed));
            self.stop(Err(limit(self.task, "idle_timeout", &what)));
        }
        self.pass_on_stop(wire);
    }

    pub fn pass_on_stop(&mut self, wire: &mut impl Wire) {
        if let Some(stopping) = self.stopping.as_mut().filter(|it| !it.is_told) {
            stopping.is_told = true;
            wire.abort();
        }
    }

    /// Records are still read after this, since a response that is on its way has been paid for.
    fn stop(&mut self, reason: Result<()>) {
        if self.stopping.is_none() {
            self.stopping = Some(Stopping { since: Stopwatch::start(), is_told: false, reason });
            self.calls.cancel.cancel();
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_some()
    }

    pub fn report(&mut self, event: Event) {
        match &event {
            Event::Said(_) | Event::Tool { .. } if self.is_stopping() => return,
            Event::Said(words) => (self.said, self.turns) = (words.clone(), self.turns + 1),
            Event::Tool { .. } => self.is_in_tool = true,
            Event::Turn => self.is_in_tool = false,
            _ => {}
        }
        if let Err(error) = (self.host.observe)(event) {
            self.stop(Err(error));
        }
    }

    /// Whether the model may be asked again.
    pub fn next_turn(&mut self) -> bool {
        if self.turns >= self.task.profile.max_turns {
            let what = format!("did not finish in {} turns", self.turns);
            self.stop(Err(limit(self.task, "max_turns", &what)));
        }
        if !self.is_stopping() {
            self.report(Event::Turn);
        }
        !self.is_stopping()
    }

    pub fn permit(&self, action: &Action) -> Permit {
        match ((!self.is_stopping()).then(|| (self.host.permit)(action)), action) {
            (None, _) => Permit::Deny("Banyan has stopped this agent.".into()),
            (Some(Permit::Instead(_)), Action::Write(_) | Action::Other) => {
                Permit::Deny("Banyan does not allow this write.".into())
            }
            (Some(permit), _) => permit,
        }
    }

    /// Has the host serve one of Banyan's own tools, while the agent's records are still read.
    pub fn call(&mut self, id: Value, name: String, arguments: Value) {
        let call = self.host.call;
        self.work(id, move |_, cancel| call(&name, arguments, cancel));
    }

    /// The same, for a tool that the driver itself serves.
    pub fn work(
        &mut self,
        id: Value,
        work: impl FnOnce(&Task, &Cancel) -> ToolReply + Send + 'env,
    ) {
        self.calls.open += 1;
        let (task, cancel) = (self.task, self.calls.cancel.clone());
        let (served, wake) = (self.calls.served.0.clone(), self.wake.clone());
        self.scope.spawn(move || {
            // The supervisor sends the reply, so it knows of a finish before the program does.
            let _ = served.send((id, work(task, &cancel)));
            wake();
        });
    }
}
