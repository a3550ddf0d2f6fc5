//! One change to a run: files first, then `state.json` (the commit point), then the ledger. A
//! refusal, by the caller, an ambiguous ledger or a full disk, writes nothing.

use super::{
    ACTIVITY, Artifact, Echo, Event, LEDGER, LOCK, Run, STATE, State, Unit, WaitKind, Waiting,
    activity_line,
};
use crate::fs::{self, Lock};
use crate::ledger::{self, Edit, Section};
use crate::markdown;
use crate::model::{self, Actor, Result, RunPath, RunStatus, failed, sha256, text};
use crate::process::ProcessId;

/// Starts the open question that mirrors `State::waiting`.
pub const WAITING: &str = "Waiting for a person:";

pub struct Tx<'a> {
    pub run: &'a Run,
    pub state: State,
    files: Vec<(RunPath, Vec<u8>)>,
    lines: Vec<(RunPath, String)>,
    edits: Vec<Edit>,
    activity: String,
    log: Vec<(Actor, String)>,
    repair: bool,
    /// Asked to stop once the change is made.
    pub interrupts: Vec<ProcessId>,
}

type Change<'a> = Box<dyn FnOnce(&mut Tx) -> Result<()> + 'a>;

impl Run {
    pub fn update<T>(&self, change: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let mut value = None;
        self.transact(Box::new(|tx| change(tx).map(|made| value = Some(made))))?;
        Ok(value.expect("a transaction that succeeds has made its change"))
    }

    /// Not generic, or it would be compiled for each of its many callers.
    fn transact(&self, change: Change) -> Result<()> {
        let lock = Lock::acquire(&self.dir.join(LOCK))?;
        let old = self.state_to_change(&lock)?;
        // An edit would otherwise begin a new one, with nothing of the run in it.
        self.ledger_path().metadata().map_err(failed("read", &self.ledger_path()))?;
        let leftovers = fs::leftovers(&self.dir);
        let mut tx = Tx {
            run: self,
            state: State::clone(&old),
            files: Vec::new(),
            lines: Vec::new(),
            edits: Vec::new(),
            activity: String::new(),
            log: Vec::new(),
            repair: false,
            interrupts: Vec::new(),
        };
        if !leftovers.is_empty() {
            tx.catch_up()?;
        }
        change(&mut tx)?;
        let events = tx.commit(&lock, &old)?;
        for leftover in leftovers {
            let _ = fs::remove(&leftover);
        }
        drop(lock);
        events.iter().for_each(|event| self.emit(event));
        Ok(())
    }

    /// Completes the write of a process that was killed inside it, if there is one.
    pub fn mend(&self) -> Result<()> {
        if fs::leftovers(&self.dir).is_empty() { Ok(()) } else { self.update(|_| Ok(())) }
    }

    pub fn note_once(&self, message: String) -> Result<()> {
        self.update(|tx| {
            tx.note_once(message);
            Ok(())
        })
    }

    /// Has `status`, and the run's last words, tell the person to do something. False if they do already.
    pub fn leave_to_do(&self, words: String) -> Result<bool> {
        self.update(|tx| {
            let is_new = !tx.state.left_to_do.contains(&words);
            tx.state.left_to_do.extend(is_new.then_some(words));
            Ok(is_new)
        })
    }

    /// Logs one of Banyan's own observations.
    pub fn note(&self, message: impl Into<String>) -> Result<()> {
        self.update(|tx| {
            tx.note(message);
            Ok(())
        })
    }
}

impl Tx<'_> {
    pub fn log(&mut self, actor: &Actor, message: impl Into<String>) {
        let message = message.into();
        self.activity(actor, &message);
        self.log.push((actor.clone(), message));
    }

    /// A sign of life for `activity.log` alone.
    pub fn activity(&mut self, actor: &Actor, message: impl AsRef<str>) {
        self.activity += &activity_line(actor.as_str(), message.as_ref());
    }

    pub fn append_line(&mut self, path: &RunPath, line: String) {
        self.lines.push((path.clone(), line));
    }

    pub fn note(&mut self, message: impl Into<String>) {
        self.log(&Actor::banyan(), message);
    }

    /// Logs it unless the run has logged these very words in this way before.
    pub fn note_once(&mut self, message: String) {
        if self.state.recalled.insert(message.clone()) {
            self.note(message);
        }
    }

    /// Logs an override, and keeps it for `status` and the report.
    pub fn overrule(&mut self, by: &Actor, what: String, reason: &str) {
        self.log(by, format!("{what}: {reason}"));
        self.state.overrides.push(super::Override {
            time: model::now(),
            by: by.clone(),
            what,
            reason: reason.into(),
        });
    }

    /// Stops the run for a person, at its current step.
    pub fn wait(
        &mut self,
        kind: WaitKind,
        reason: &str,
        details: Vec<String>,
        hash: Option<String>,
    ) -> &mut Waiting {
        let step = self.state.current_step();
        let step = step.map(|step| step.id.clone());
        if !self.state.is_unattended() {
            self.note(format!("waiting for a person: {reason}"));
        }
        self.state.set_status(RunStatus::Waiting);
        let reason = reason.into();
        self.state.waiting.insert(Waiting { kind, step, unit: None, reason, details, hash })
    }

    /// Leaves something for `land` to ask.
    pub fn defer(&mut self, deferred: super::Deferred) {
        if !self.state.deferred.contains(&deferred) {
            self.note(format!("deferred to `land`: {}", text::clip(&deferred.message, 400)));
            self.state.deferred.push(deferred);
        }
    }

    pub fn edit(&mut self, edit: Edit) {
        self.edits.push(edit);
    }

    pub fn write(&mut self, path: &RunPath, bytes: impl Into<Vec<u8>>) {
        self.files.push((path.clone(), bytes.into()));
    }

    /// Writes a file, records whose it is, and returns its hash.
    pub fn put_artifact(&mut self, path: &RunPath, owner: &Actor, bytes: Vec<u8>) -> String {
        let hash = sha256(&bytes);
        self.state
            .artifacts
            .insert(path.clone(), Artifact { owner: owner.clone(), sha256: hash.clone() });
        self.write(path, bytes);
        hash
    }

    /// Rewrites all that the ledger mirrors from the state, and not only what changed.
    pub fn repair_ledger(&mut self) {
        self.repair = true;
    }

    /// Gives the ledger what a killed writer had committed to the state alone.
    fn catch_up(&mut self) -> Result<()> {
        self.repair_ledger();
        let (ledger, Echo { log, plan }) = (self.run.ledger()?, self.state.echo.clone());
        if log.last().is_some_and(|line| !ledger.contains(&markdown::block(&text::fold(line)))) {
            let new = self.state.flow.as_ref().map(|flow| flow.plan_in_ledger.clone());
            self.edits.extend(plan.zip(new).map(|(old, new)| Edit::Plan { old, new }));
            self.edits.push(Edit::Append(Section::Log, log));
        }
        Ok(())
    }

    fn commit(mut self, lock: &Lock, old: &State) -> Result<Vec<Event>> {
        if let Ok(findings) = self.run.findings_with(&self.state, &self.files) {
            self.state.findings = findings.in_short();
        }
        let replaced_plan = self.mirror(old);
        let time = model::now();
        let log: Vec<String> =
            self.log.iter().map(|(actor, text)| ledger::log_line(time, actor, text)).collect();
        if !log.is_empty() {
            self.edits.push(Edit::Append(Section::Log, log.clone()));
        }
        let has_moved = self.state != *old;
        if has_moved {
            self.state.echo = Echo { log, plan: replaced_plan };
        }
        let json = has_moved.then(|| self.state.to_json()).transpose()?;
        let store = || {
            let mut files = Vec::new();
            for (path, bytes) in &self.files {
                files.push((self.run.path(path)?, bytes.as_slice()));
            }
            files.extend(json.as_deref().map(|json| (self.run.dir.join(STATE), json)));
            fs::replace_all(&files)
        };
        if self.edits.is_empty() {
            store()?;
        } else {
            let change = |text: &str| ledger::apply(text, &self.edits);
            fs::edit_after(lock, &self.run.ledger_path(), store, change)?;
        }
        let mut written: Vec<&str> = self.files.iter().map(|(path, _)| path.as_str()).collect();
        written.extend(has_moved.then_some(STATE));
        written.extend((!self.edits.is_empty()).then_some(LEDGER));
        self.run.keep_spare(lock, &self.state, &written);
        for (path, line) in &self.lines {
            fs::edit(lock, &self.run.path(path)?, |text| {
                let newline = markdown::newline(text);
                let start = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
                Ok(format!("{text}{start}{line}{newline}"))
            })?;
        }
        if !self.activity.is_empty() {
            // The write itself is done; failing now would invite a second one.
            let _ = fs::append(&self.run.dir.join(ACTIVITY), &self.activity);
        }
        self.interrupts.iter().for_each(ProcessId::interrupt);
        let steps = self.step_events(old);
        if let Some(json) = json {
            self.state.remember(json);
        }
        let log = self.log.into_iter().map(|(actor, message)| Event::Log { actor, message });
        Ok(log.chain(steps).collect())
    }

    /// The plan, the rows of units with a card, and what the run waits for follow the state. Returns
    /// the plan that was replaced.
    fn mirror(&mut self, old: &State) -> Option<String> {
        let plans = old.flow.as_ref().zip(self.state.flow.as_ref());
        let plans = plans.map(|(was, now)| (&was.plan_in_ledger, &now.plan_in_ledger));
        let plans =
            plans.filter(|(old, new)| old != new).map(|(old, new)| (old.clone(), new.clone()));
        self.edits.extend(plans.clone().map(|(old, new)| Edit::Plan { old, new }));
        let has_moved = |(at, unit): &(usize, &Unit)| {
            let was = old.units.get(*at).filter(|_| !self.repair);
            was.is_none_or(|was| was != *unit && was.cells() != unit.cells())
        };
        let moved = self.state.units.iter().enumerate().filter(has_moved);
        let rows = Vec::from_iter(moved.map(|(_, unit)| unit.cells()));
        if !rows.is_empty() {
            self.edits.push(Edit::PutRows { rows, expected: None });
        }
        if self.repair || self.state.awaited() != old.awaited() {
            self.edits.push(Edit::DropQuestion { text: WAITING.into(), whole: false });
            if let Some(waiting) = self.state.awaited() {
                let verb = waiting.kind.offers()[0].usage();
                let details: String =
                    waiting.details.iter().take(10).map(|line| format!(" {line}")).collect();
                let line = format!(
                    "{WAITING} {}.{details} (`banyan {verb} --run {}`)",
                    waiting.reason, self.run.id
                );
                self.edits.push(Edit::Append(Section::Questions, vec![line]));
            }
        }
        let summary = self.state.summary().or(old.summary().map(|_| "No finding is open.".into()));
        self.edits.extend(
            summary
                .filter(|it| self.repair || Some(it) != old.summary().as_ref())
                .map(Edit::Summary),
        );
        plans.map(|(old, _)| old)
    }

    fn step_events(&self, old: &State) -> Vec<Event> {
        let (Some(flow), Some(was)) = (&self.state.flow, &old.flow) else { return Vec::new() };
        let steps = flow.workflow.steps.iter().zip(flow.steps.iter().zip(&was.steps));
        let moved = steps.filter(|(_, (now, was))| now.status != was.status);
        moved
            .map(|(step, (now, _))| Event::Step { step: step.id.clone(), status: now.status })
            .collect()
    }
}
