//! Opening a run with a workflow, stopping it, and taking it up again.

use super::new_run::Facts;
use crate::land::source::awaits_landing;
use crate::ledger::Ledger;
use crate::model::{
    Actor, Code, Error, Result, RowStatus, RunStatus, Slug, Step, StepKind, UnitId, Workflow, text,
};
use crate::proof::{branch, finish, isolation};
use crate::run::{
    self, AgentStatus, Context, Draft, Flow, Isolation, Options, Phase, Run, State, StepState, Tx,
    Waiting, require_open,
};
use crate::team::{delegation, residuals, rows};
use crate::workspace::{Config, Workspace};

pub struct Request {
    pub objective: String,
    pub workflow: Workflow,
    pub options: Options,
    /// A plan's JSON, in place of the planner's.
    pub plan: Option<String>,
    /// `None` to work in the checkout.
    pub isolation: Option<Isolation>,
    /// The change that `review start` was asked about.
    pub panel: Option<run::Panel>,
}

impl Request {
    /// Refuses what could not be carried out, before anything is made.
    pub fn flow(&self, workspace: &Workspace, config: &Config, actor: &Actor) -> Result<Flow> {
        let git = workspace.git()?;
        git.head()?;
        let mut isolation = self.isolation.clone();
        if let Some(it) = &mut isolation {
            it.after = it
                .after
                .as_ref()
                .map(|name| isolation::followed(workspace, name))
                .transpose()?
                .map(|run| run.id.to_string());
            it.origin = workspace.place();
            match (self.options.queued, &it.from) {
                (false, _) => drop(isolation::settle(workspace, it)?),
                (true, Some(revision)) => drop(git.resolve(revision)?),
                (true, None) => {}
            }
        }
        let mut workflow = self.workflow.clone();
        let has = |kind| workflow.steps.iter().any(|step| step.kind == kind);
        let is_reviewed = config.review() && !workflow.unreviewed;
        if self.options.unattended
            && is_reviewed
            && has(StepKind::Units)
            && !has(StepKind::Review)
            && workflow.position("review").is_none()
        {
            workflow.steps.push(Step { skippable: true, ..super::panel::step()? });
        }
        if is_reviewed {
            super::reviewers::seat(workspace, config, &[])?;
        }
        let flow = Flow {
            objective: self.objective.clone(),
            options: Options {
                commit: self.options.commit || isolation.is_some(),
                // Nobody approves a card that Banyan writes.
                auto: self.options.auto || workflow.is_single() || self.panel.is_some(),
                ..self.options.clone()
            },
            isolation,
            given_plan_sha256: None,
            vouched: Vec::new(),
            worktree: workspace.place(),
            branch: Some(git.branch()?),
            given_plan: self.plan.clone().map(|plan| (actor.clone(), plan)),
            test_command: workspace.test_command(config),
            config_seen: Some(super::config_watch::observe(workspace)?),
            steps: vec![StepState::default(); workflow.steps.len()],
            workflow,
            diagnosis: None,
            panel: self.panel.clone(),
            baseline: None,
            closing: None,
            approved_unreceipted: None,
            together: Vec::new(),
            combined_on: None,
            before_worktrees: None,
            worktrees: None,
            rehearsed: false,
            config: None,
            replan: None,
            repaired: Vec::new(),
            plan_in_ledger: format!("Plan ref: {NO_PLAN_YET}"),
        };
        if let Some(plan) = &self.plan {
            if self.workflow.steps[0].kind != StepKind::Plan {
                return Err(Error::usage(format!(
                    "{} does not start with a plan",
                    self.workflow.name
                ))
                .hint("Leave out --plan, or use the plan-build workflow."));
            }
            super::plan::check_new(git.top(), &flow, config, plan)?;
        }
        Ok(flow)
    }
}

const NO_PLAN_YET: &str = "none yet";

pub fn open(workspace: &Workspace, config: &Config, actor: &Actor, flow: Flow) -> Result<Run> {
    let mut state = State { flow: Some(flow.clone()), ..State::default() };
    if !flow.options.queued {
        state.set_status(RunStatus::Running);
    }
    let mut facts = Facts::gather(workspace, flow.test_command.as_ref(), None).lines();
    facts.push(match flow.options.hosted {
        true => "Read-only steps are held by the host's hooks, where installed, and the tree is compared afterwards".into(),
        false => format!("Read-only steps are held by {}", config.read_only_enforcement()),
    });
    if flow.isolation.is_some() {
        facts.push(match config.sandboxed() {
            true => "Builders and checks are held by the Landlock sandbox".into(),
            false => {
                "Builders and checks run with no sandbox, since Landlock is missing or switched off"
                    .into()
            }
        });
    }
    let draft = Draft {
        date: chrono::Local::now().date_naive(),
        slug: &Slug::of(&flow.objective),
        force: false,
        actor,
        objective: &flow.objective,
        plan_ref: NO_PLAN_YET,
        facts: &facts,
        rows: &[],
        first_log: &format!("run opened with the workflow {}", flow.workflow.name),
        state,
    };
    let run = run::create(workspace, &draft)?;
    if flow.options.hosted {
        run::bind(workspace, &run).inspect_err(|_| drop(run::discard(workspace, &run)))?;
    }
    Ok(run)
}

/// Whether the fault is in the set-up, so that no other task would get further.
pub fn stops_every_task(error: &Error) -> bool {
    use Code::*;
    matches!(error.code, Credentials | DriverMissing | DriverTooOld | NoModel | ConfigInvalid)
}

/// Records why an execution ended early. The caller holds the run.
pub fn stop(context: &Context, error: &Error) -> Result<()> {
    context.run.update(|tx| {
        if !tx.state.status.is_final() {
            let is_kept_queued = tx.state.is_queued() && stops_every_task(error);
            let status = if error.code == Code::Cancelled || is_kept_queued {
                RunStatus::Cancelled
            } else {
                RunStatus::Failed
            };
            tx.state.set_status(status);
            tx.state.failure = Some(error.clone());
            // The remedy may be in the config.
            tx.state.flow_mut()?.config.take_if(|_| is_kept_queued);
            tx.note(if is_kept_queued {
                format!("run put back in the queue: {error}")
            } else if status == RunStatus::Cancelled {
                "run cancelled".into()
            } else {
                format!("run failed: {error}")
            });
            if let Some(blocker) = residuals::from_error(&tx.state, error) {
                residuals::record(tx, blocker)?;
            }
        }
        Ok(())
    })
}

/// Why an execution really ended, when `error` came of someone's damage to the run's own files.
/// They are put back first.
pub fn recover(context: &Context, error: Error) -> Error {
    match context.run.restore() {
        Ok(restored) if !restored.is_empty() => {
            let message = format!(
                "the run's own files were edited or deleted while it ran, so Banyan put back its copy of {}",
                text::list(restored.iter().map(crate::markdown::code), 10)
            );
            Error::new(Code::OutOfBounds, message)
                .hint("Look at what else the agent changed, then run `banyan resume`.")
        }
        _ => error,
    }
}

/// Ends a run for good, and stops the process that is executing it.
pub fn kill(tx: &mut Tx, person: &Actor, reason: &str) -> Result<()> {
    // Work that is complete but not landed can still be given up.
    if !awaits_landing(&tx.state) {
        require_open(tx.run, &tx.state)?;
    }
    crate::team::person::require_undelegated(&tx.state, person)?;
    tx.state.set_status(RunStatus::Killed);
    tx.state.status = RunStatus::Killed;
    tx.log(person, format!("run killed: {reason}"));
    for agent in tx.state.agents.iter_mut().filter(|agent| agent.is_live()) {
        tx.interrupts.extend(agent.process.clone());
        agent.end(AgentStatus::Stopped);
    }
    tx.interrupts.extend(tx.run.executor());
    Ok(())
}

/// Clears up after whatever ended the last execution. The caller holds the run.
pub fn resume(context: &Context, person: &Actor) -> Result<()> {
    let state = context.run.state()?;
    require_open(&context.run, &state)?;
    branch::require_same(context)?;
    for process in state.agents.iter().filter_map(|agent| agent.process.as_ref()) {
        process.end();
    }
    context.run.update(|tx| reopen(tx, &context.config, person))?;
    let Some(id) = state.waiting.as_ref().and_then(Waiting::shown_unit) else { return Ok(()) };
    // What was shown may have been edited since; it is then verified and shown again.
    finish::require_fresh(context, id)
        .or_else(|error| if error.code == Code::Stale { Ok(()) } else { Err(error) })
}

/// Only the resume of a failed run gives its blocked units their corrections back.
fn reopen(tx: &mut Tx, config: &Config, person: &Actor) -> Result<()> {
    tx.repair_ledger();
    tx.state.units.iter_mut().for_each(|unit| unit.conflicts.clear());
    let was = match tx.state.status {
        RunStatus::Pending if tx.state.is_queued() => RunStatus::Pending,
        RunStatus::Waiting if tx.state.is_unattended() => RunStatus::Interrupted,
        RunStatus::Pending | RunStatus::Running if tx.state.is_driven() => RunStatus::Interrupted,
        status if status.is_stopped() => status,
        _ => return Ok(()),
    };
    tx.log(
        person,
        match was {
            RunStatus::Pending => "took the run from the queue".into(),
            _ => format!("resumed the {was} run"),
        },
    );
    let driven = tx.state.agents.iter_mut().filter(|agent| agent.profile.is_some());
    driven.filter(|agent| agent.is_live()).for_each(|agent| agent.end(AgentStatus::Interrupted));
    tx.state.units.iter_mut().for_each(|unit| unit.marked = None);
    if was == RunStatus::Failed {
        let blocked = tx.state.units.in_phase(Phase::Blocked);
        for id in Vec::from_iter(blocked.map(|unit| unit.card.id.clone())) {
            refill(tx, config, person, &id)?;
        }
    }
    tx.state.failure = None;
    tx.state.set_status(RunStatus::Running);
    Ok(())
}

/// Only a person gives a blocked unit its correction back.
pub fn refill(tx: &mut Tx, config: &Config, person: &Actor, id: &UnitId) -> Result<()> {
    let corrections = config.corrections(tx.state.is_unattended());
    let unit = tx.state.unit_mut(id)?;
    let faults = unit.faults().join("; ");
    unit.enter(if unit.start.is_some() { Phase::Applied } else { Phase::Pending });
    unit.give_corrections(corrections);
    tx.overrule(
        person,
        format!("gave {id} its correction again"),
        &format!("it was blocked by: {faults}"),
    );
    Ok(())
}

/// Completes a run that has no workflow.
pub fn close(tx: &mut Tx, actor: &Actor) -> Result<()> {
    require_open(tx.run, &tx.state)?;
    if tx.state.flow.is_some() {
        return Err(Error::new(
            Code::WrongState,
            "this run follows a workflow, which completes it",
        )
        .hint("`banyan status` says what it needs; `banyan kill --reason TEXT` ends it early."));
    }
    if let Some(parent) = tx.state.agent(actor).and_then(|agent| agent.parent.as_ref()) {
        return Err(Error::new(
            Code::NotOwner,
            format!("the run belongs to the trunk, and {actor} is a child of {parent}"),
        )
        .hint("Close your own envelope with `banyan envelope close`."));
    }
    let is_over = |status| matches!(status, Some(RowStatus::Done | RowStatus::Abandoned));
    let table = Ledger::parse(&tx.run.ledger()?).rows();
    let rows = table
        .iter()
        .filter(|row| row.cells != rows::placeholder_row(&row.cells.owner))
        .filter(|row| !is_over(rows::true_status(&tx.state, row)))
        .map(|row| row.cells.unit.clone());
    let unlisted = tx
        .state
        .units
        .iter()
        .filter(|unit| !table.iter().any(|row| unit.card.id.is(&row.cells.unit)));
    let open: Vec<String> = rows
        .chain(
            unlisted
                .filter(|unit| !is_over(Some(unit.row_status())))
                .map(|unit| unit.card.id.to_string()),
        )
        .collect();
    if !open.is_empty() {
        return Err(Error::new(
            Code::WrongState,
            format!("these units are neither done nor abandoned: {}", text::list(open, 20)),
        )
        .hint("Finish them, or give them up with `banyan unit set ID --status abandoned`."));
    }
    tx.state.set_status(RunStatus::Completed);
    tx.log(actor, "run closed");
    if let Some(unclosed) = delegation::unclosed(&tx.state) {
        tx.note(unclosed);
    }
    Ok(())
}
