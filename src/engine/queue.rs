//! The queue's worker. A task is a run with a mark, and taking one is taking that run's execution
//! lock, so any number of workers can share a queue.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use super::execution::Execution;
use super::night::Night;
use super::notify;
use crate::flow::lifecycle;
use crate::model::{self, Code, Error, Result, RunId, RunStatus, Time};
use crate::process::Cancel;
use crate::run::{self, Event, Run};
use crate::team::person::Person;
use crate::workspace::Workspace;

const POLL: Duration = Duration::from_millis(500);

/// What a person asks of a worker.
pub struct Orders {
    pub workers: usize,
    pub deadline: Option<Time>,
    pub cap: Option<f64>,
}

/// Hears what happens in each run.
pub type Listener = Arc<dyn Fn(&RunId, &Event) + Send + Sync>;

/// One `queue work`.
pub struct Worker {
    pub(super) workspace: Workspace,
    pub(super) person: Person,
    /// The person's.
    pub(super) cancel: Cancel,
    orders: Orders,
    shared: Arc<Shared>,
}

struct Shared {
    night: Night,
    listener: Listener,
    /// Stops every task, and leaves it queued.
    tasks: Cancel,
    why: OnceLock<Halt>,
}

/// Why a worker took no more tasks, although there may be some.
#[derive(Clone)]
pub enum Halt {
    Deadline,
    Cap,
    Fault(Error),
}

impl Shared {
    fn halt(&self, why: Halt) {
        let _ = self.why.set(why);
        self.tasks.cancel();
    }
}

/// How a worker's shift ended.
pub struct Shift {
    pub halt: Option<Halt>,
    pub cost_usd: f64,
}

impl Worker {
    pub fn new(
        workspace: &Workspace,
        person: Person,
        orders: Orders,
        cancel: Cancel,
        listener: Listener,
    ) -> Result<Self> {
        let night = Night::join(workspace, orders.cap)?;
        let shared =
            Arc::new(Shared { night, listener, tasks: cancel.child(), why: OnceLock::new() });
        Ok(Self { workspace: workspace.clone(), person, cancel, orders, shared })
    }

    /// Works through the queue, and then has `merge` line up what is finished. `summary` words the
    /// notification.
    pub fn work(
        &self,
        merge: fn(&Self) -> Result<()>,
        summary: impl Fn(&Shift) -> String,
    ) -> Result<Shift> {
        self.drain(None)?;
        if !self.cancel.is_cancelled() && !matches!(self.shared.why.get(), Some(Halt::Fault(_))) {
            merge(self).unwrap_or_else(|error| self.shared.halt(Halt::Fault(error)));
        }
        let cancelled = self
            .cancel
            .is_cancelled()
            .then(|| Halt::Fault(Error::new(Code::Cancelled, "the worker was stopped")));
        let shift = Shift {
            halt: cancelled.or(self.shared.why.get().cloned()),
            cost_usd: self.shared.night.spent(),
        };
        if !matches!(shift.halt, Some(Halt::Fault(_))) {
            self.shared.night.leave()?;
        }
        if let Ok(config) = self.workspace.config() {
            let _ = notify::send(&self.workspace, &config, "queue-ended", None, &summary(&shift));
        }
        Ok(shift)
    }

    /// Whether there is time and money left for another task.
    pub(super) fn may_go_on(&self) -> bool {
        if self.orders.deadline.is_some_and(|deadline| model::now() >= deadline) {
            self.shared.halt(Halt::Deadline);
        } else if self.shared.night.is_spent() {
            self.shared.halt(Halt::Cap);
        }
        !self.shared.tasks.is_cancelled()
    }

    /// Until no task is left that could start, or with `only`, until that one has ended.
    pub(super) fn drain(&self, only: Option<&Run>) -> Result<()> {
        let (sender, ended) = mpsc::channel();
        let (mut running, mut tried) = (BTreeMap::<RunId, (Run, Cancel)>::new(), BTreeSet::new());
        std::thread::scope(|scope| {
            loop {
                let mut is_awaited = false;
                if self.may_go_on() && running.len() < self.orders.workers {
                    let runs =
                        only.map_or_else(|| run::all(&self.workspace), |run| Ok(vec![run.clone()]));
                    let runs = runs.inspect_err(|_| self.shared.tasks.cancel())?;
                    for run in runs
                        .into_iter()
                        .rev()
                        .filter(|run| !tried.contains(&run.id))
                        .collect::<Vec<_>>()
                    {
                        match self.turn_of(&run, &running) {
                            Turn::Now if running.len() < self.orders.workers => {
                                let (sender, cancel) = (sender.clone(), self.shared.tasks.child());
                                tried.insert(run.id.clone());
                                running.insert(run.id.clone(), (run.clone(), cancel.clone()));
                                scope.spawn(move || {
                                    // A crash in one task leaves it queued, and the others going.
                                    let execute = std::panic::AssertUnwindSafe(|| {
                                        self.execute(run.clone(), cancel)
                                    });
                                    let _ = std::panic::catch_unwind(execute);
                                    sender.send(run.id)
                                });
                            }
                            Turn::Later => is_awaited = true,
                            Turn::Now | Turn::Never => {}
                        }
                    }
                }
                if running.is_empty() && !is_awaited {
                    return Ok(());
                }
                if let Ok(id) = ended.recv_timeout(POLL) {
                    running.remove(&id);
                }
                for (run, cancel) in running.values() {
                    if run.state().is_ok_and(|state| state.status == RunStatus::Killed) {
                        cancel.cancel();
                    }
                }
            }
        })
    }

    fn turn_of<T>(&self, run: &Run, running: &BTreeMap<RunId, T>) -> Turn {
        let Some(state) = run.state().ok().filter(|it| it.is_queued() && !run.is_executing())
        else {
            return Turn::Never;
        };
        let after =
            state.isolation().filter(|it| it.base.is_none()).and_then(|it| it.after.as_ref());
        match after.and_then(|id| Run::open(&self.workspace, id)) {
            None => Turn::Now,
            Some(earlier) if earlier.is_executing() || running.contains_key(&earlier.id) => {
                Turn::Later
            }
            Some(earlier) if earlier.state().is_ok_and(|it| it.status == RunStatus::Completed) => {
                Turn::Now
            }
            Some(_) => Turn::Never,
        }
    }

    fn execute(&self, mut run: Run, cancel: Cancel) {
        let (shared, id) = (self.shared.clone(), run.id.clone());
        run.listen(move |event| {
            (shared.listener)(&id, event);
            if matches!(event, Event::Usage(_)) && shared.night.is_spent() {
                shared.halt(Halt::Cap);
            }
        });
        let taken =
            require_held(&self.workspace, std::slice::from_ref(&run), self.shared.night.cap);
        let taken = taken.and_then(|()| self.shared.night.enlist(&run));
        let mut execution = match taken
            .and_then(|()| Execution::take(&self.workspace, self.person.clone(), run, cancel))
        {
            Ok(Some(execution)) => execution,
            Ok(None) => return,
            Err(error) => return self.shared.halt(Halt::Fault(error)),
        };
        let outcome = match execution.begin() {
            Ok(()) => execution.go_on().map(drop),
            Err(error) => execution.give_up(error),
        };
        if let Some(error) = outcome.err().filter(lifecycle::stops_every_task) {
            self.shared.halt(Halt::Fault(error));
        }
    }
}

/// Refuses a cap on money that could not hold one of the queued among `runs`.
pub fn require_held(workspace: &Workspace, runs: &[Run], cap: Option<f64>) -> Result<()> {
    let states = runs.iter().filter(|_| cap.is_some()).filter_map(|run| run.state().ok());
    states
        .filter(|it| it.is_queued())
        .try_for_each(|it| super::require_costs(&workspace.config()?, it.flow()?, "--max-cost-usd"))
}

/// When a worker can take a run.
enum Turn {
    Now,
    /// Once the run that it follows has ended.
    Later,
    Never,
}
