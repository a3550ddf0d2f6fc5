//! Starting a run, resuming it, or replying to it, for whoever has a person's word: the command
//! line, or a worker. All that can refuse does so before a run is made or changed.

use super::{Engine, doctor, notify, preflight};
use crate::flow::decide::{self, Ruling};
use crate::flow::hosted::{self, Refusal};
use crate::flow::{config_watch, lifecycle};
use crate::fs::Lock;
use crate::model::{Code, Error, Result, RunStatus, StepKind};
use crate::process::Cancel;
use crate::proof::isolation;
use crate::run::{self, CheckoutLock, Context, Intent, Phase, Run, State, WaitKind};
use crate::team::consults;
use crate::team::person::Person;
use crate::workspace::{Config, Workspace};

/// A run that this process holds. `begin` comes first, and then `go_on` as often as it is decided.
pub struct Execution {
    pub context: Context,
    person: Person,
    opening: Opening,
    held: Option<Lock>,
    is_driven: bool,
    /// Only a driven run takes its checkout, and an isolated one only once it has entered its own.
    checkout: Option<CheckoutLock>,
}

/// What the person asked for.
enum Opening {
    Start,
    Resume,
    Decide { ruling: Ruling, shown: Option<String> },
}

impl Execution {
    pub fn start(
        workspace: &Workspace,
        config: &Config,
        person: Person,
        request: &lifecycle::Request,
        cancel: Cancel,
    ) -> Result<Self> {
        let flow = request.flow(workspace, config, person.name())?;
        let mut checkout = None;
        if !request.options.hosted {
            preflight(&doctor::driver(workspace, config), config, &flow, request.plan.is_some())?;
            checkout =
                flow.isolation.is_none().then(|| CheckoutLock::claim(workspace)).transpose()?;
        }
        let run = lifecycle::open(workspace, config, person.name(), flow)?;
        checkout.iter().for_each(|checkout| checkout.sign(&run));
        let hold = || Ok((context_for(workspace, run.clone(), cancel)?, run.claim()?));
        let (context, held) = hold().map_err(|error| take_back(workspace, &run, error))?;
        let is_driven = !request.options.hosted;
        Ok(Self { context, person, opening: Opening::Start, held: Some(held), is_driven, checkout })
    }

    /// `named` is as for `run::select`. A deleted run that is named in full is put back first.
    pub fn resume(
        workspace: &Workspace,
        person: Person,
        named: Option<&str>,
        cancel: Cancel,
    ) -> Result<Self> {
        if let Some(run) = run::lost(workspace).iter().find(|run| named == Some(run.id.as_str())) {
            run.restore()?;
            run.note("the run's files were deleted, so Banyan put back its copy")?;
        }
        // A kill inside a run's last write leaves nothing to resume, and a ledger that is a line short.
        for run in run::all(workspace)? {
            let _ = run.mend();
        }
        let (run, _) = run::select(workspace, named, Intent::Write(|state| state.flow.is_some()))?;
        Self::take_up(workspace, person, run, Opening::Resume, cancel)
    }

    /// With `shown`, a seal, the ruling holds for that alone.
    pub fn reply(
        workspace: &Workspace,
        person: Person,
        named: Option<&str>,
        ruling: Ruling,
        shown: Option<String>,
        cancel: Cancel,
    ) -> Result<Self> {
        let applies: fn(&State) -> bool = match ruling {
            Ruling::Answer(_) => |state| asks(state) == Some(true) || consults::is_stuck(state),
            Ruling::Approve | Ruling::Reject(_) => |state| asks(state) == Some(false),
        };
        let (run, _) = run::select(workspace, named, Intent::Write(applies))?;
        Self::take_up(workspace, person, run, Opening::Decide { ruling, shown }, cancel)
    }

    /// For a worker. `None` when the task is no longer there to be taken.
    pub fn take(
        workspace: &Workspace,
        person: Person,
        run: Run,
        cancel: Cancel,
    ) -> Result<Option<Self>> {
        let held = match run.claim() {
            Err(error) if error.code == Code::RunBusy => return Ok(None),
            held => held?,
        };
        let state = run.state()?;
        if !state.is_queued() {
            return Ok(None);
        }
        let config = match &state.flow()?.config {
            Some(source) => Config::read(source, &workspace.config_path())?,
            None => {
                config_watch::require_kept(workspace, &run).and_then(|()| workspace.config())?
            }
        };
        let context = Context::within(workspace.clone(), config, run, cancel)?;
        // Its process is that of other tasks too, so `kill` must not find it to interrupt.
        held.sign(b"");
        Self::held(context, person, Opening::Resume, held).map(Some)
    }

    fn take_up(
        workspace: &Workspace,
        person: Person,
        run: Run,
        opening: Opening,
        cancel: Cancel,
    ) -> Result<Self> {
        let held = run.claim()?;
        let state = run.state()?;
        run::require_open(&run, &state)?;
        let context = context_for(workspace, run, cancel)?;
        config_watch::require_kept(&context.workspace, &context.run)?;
        Self::held(context, person, opening, held)
    }

    fn held(context: Context, person: Person, opening: Opening, held: Lock) -> Result<Self> {
        let (state, mut checkout) = (context.run.state()?, None);
        if let Some(flow) = state.flow.as_ref().filter(|_| state.is_driven()) {
            if flow.isolation.is_none() {
                checkout.insert(CheckoutLock::claim(&context.workspace)?).sign(&context.run);
            }
            let rejects = matches!(opening, Opening::Decide { ruling: Ruling::Reject(_), .. });
            let has_plan = flow.current().is_some_and(|at| {
                flow.workflow.steps[at].kind == StepKind::Plan
                    && (flow.steps[at].output.is_some() || flow.given_plan.is_some())
            });
            let driver = doctor::driver(&context.workspace, &context.config);
            preflight(&driver, &context.config, flow, has_plan && !rejects)?;
        }
        Ok(Self {
            context,
            person,
            opening,
            held: Some(held),
            is_driven: state.is_driven(),
            checkout,
        })
    }

    pub fn is_driven(&self) -> bool {
        self.is_driven
    }

    /// Moves into an isolated run's worktree, which may first have to be made.
    fn enter(&mut self) -> Result<()> {
        if self.is_driven && self.checkout.is_none() {
            let entered = isolation::enter(&self.context);
            self.context =
                entered.inspect_err(|error| drop(lifecycle::stop(&self.context, error)))?;
            self.checkout
                .insert(CheckoutLock::claim(&self.context.workspace)?)
                .sign(&self.context.run);
        }
        Ok(())
    }

    /// Makes the change that was asked for. It stands apart so that a caller can listen to it.
    pub fn begin(&mut self) -> Result<()> {
        if !matches!(self.opening, Opening::Start) {
            let (run, source) = (&self.context.run, &self.context.config.source);
            if run.state()?.flow.as_ref().is_some_and(|flow| flow.options.queued) {
                run.update(|tx| {
                    tx.state.flow_mut().map(|flow| flow.config = Some(source.clone()))
                })?;
            }
            self.enter()?;
        }
        match &self.opening {
            Opening::Start => return Ok(()),
            Opening::Resume => self.recheck()?,
            Opening::Decide { ruling, shown } => {
                decide::decide(&self.context, self.person.name(), ruling, shown.as_deref())?
            }
        }
        config_watch::remember(&self.context.workspace, &self.context.run)
    }

    /// Records that `begin` failed, for a caller with nobody to tell.
    pub fn give_up(&self, error: Error) -> Result<()> {
        let Context { workspace, config, run, .. } = &self.context;
        if !run.state()?.failure.as_ref().is_some_and(|it| *it == error) {
            lifecycle::stop(&self.context, &error)?;
        }
        notify::of_run(workspace, config, run);
        Err(error)
    }

    /// Rules on the wait at which `go_on` stopped.
    pub fn decide(&self, ruling: &Ruling) -> Result<()> {
        decide::decide(&self.context, self.person.name(), ruling, None)
    }

    /// Takes in what has been edited meanwhile, as `resume` does.
    pub fn recheck(&self) -> Result<()> {
        lifecycle::resume(&self.context, self.person.name())
    }

    /// Takes the run as far as it goes without a person, or a hosted one without its agent. A new
    /// run that fails before any work is taken back, so the run may be gone after an error.
    pub fn go_on(&mut self) -> Result<Refusal> {
        let is_new =
            matches!(std::mem::replace(&mut self.opening, Opening::Resume), Opening::Start);
        let outcome = if self.is_driven() { self.drive().map(|()| None) } else { self.host() };
        let Context { workspace, config, run, .. } = &self.context;
        let outcome = outcome.map_err(|error| match run.state() {
            Ok(state) if state.status == RunStatus::Killed => {
                Error::new(Code::Cancelled, "the run was killed")
            }
            Ok(state) if is_new && is_false_start(&state, &error) => {
                self.held = None;
                take_back(workspace, run, error)
            }
            _ => error,
        });
        if self.is_driven && run.dir.exists() {
            notify::of_run(workspace, config, run);
        }
        outcome
    }

    fn drive(&mut self) -> Result<()> {
        self.enter()?;
        let driver = doctor::driver(&self.context.workspace, &self.context.config);
        Engine::new(&self.context, &driver).execute()
    }

    fn host(&mut self) -> Result<Refusal> {
        // Each hosted move holds the run for itself.
        self.held = None;
        if self.context.run.state()?.is_hosted() { hosted::go_on(&self.context) } else { Ok(None) }
    }
}

/// An isolated run's begins where the command was given, until `enter`.
fn context_for(workspace: &Workspace, run: Run, cancel: Cancel) -> Result<Context> {
    match run.state()?.isolation() {
        Some(_) => Context::within(workspace.clone(), workspace.config()?, run, cancel),
        None => Context::new(workspace, run, cancel),
    }
}

/// Whether what the run waits for is a question. `None` when it does not wait.
fn asks(state: &State) -> Option<bool> {
    state.awaited().map(|on| on.kind == WaitKind::Question)
}

/// Whether nothing would be lost with the run. A driven run keeps a verdict, and Ctrl-C, for `resume`.
fn is_false_start(state: &State, error: &Error) -> bool {
    let could_not_ask = error.code.exit_status() == 2;
    (state.is_hosted() || could_not_ask)
        && state.agents.iter().all(|agent| agent.profile.is_none())
        && state.units.iter().all(|unit| unit.phase == Phase::Pending && unit.start.is_none())
        && state
            .flow
            .as_ref()
            .is_some_and(|flow| flow.baseline.is_none() && flow.worktrees.is_none())
}

fn take_back(workspace: &Workspace, run: &Run, mut error: Error) -> Error {
    let _ = run::discard(workspace, run);
    if !run.dir.exists() {
        let hint = error.hint.map(|hint| hint + " ").unwrap_or_default();
        error.hint = Some(hint + "No run was kept, so start again with `banyan run`.");
    }
    error
}
