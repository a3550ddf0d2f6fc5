//! Moves a run through its workflow as far as it can go without an agent or a person, and says
//! what it needs next.

use super::review::{self, MOST_ROUNDS, Target};
use super::{drift, outputs};
use crate::gate::contract;
use crate::lessons::solutions;
use crate::model::{
    self, Actor, Code, Error, Result, RunStatus, StepKind, StepStatus, UnitId, sha256, text,
};
use crate::proof::{attribution, branch, checks, combined, holds};
use crate::run::{self, Context, Phase, State, Tx, Unit, WaitKind, Waiting, require_open};
use crate::team::{consults, delegation, residuals, rows};
use crate::workspace::Config;

#[derive(Debug, PartialEq)]
pub enum Need {
    /// The run is over.
    Nothing,
    Person,
    /// Someone must produce the output of the step at this index.
    Output(usize),
    Review(Target),
    Start(UnitId),
    Build(UnitId),
    Finish(UnitId),
}

impl Need {
    pub fn unit(&self) -> Option<&UnitId> {
        match self {
            Self::Start(id)
            | Self::Build(id)
            | Self::Finish(id)
            | Self::Review(Target::Unit(id)) => Some(id),
            _ => None,
        }
    }
}

/// What the run needs from someone. `None` when Banyan itself can take the next step.
pub fn need(state: &State, config: &Config) -> Option<Need> {
    match state.status {
        status if status.is_final() => return Some(Need::Nothing),
        RunStatus::Waiting => return Some(Need::Person),
        _ => {}
    }
    let flow = state.flow.as_ref()?;
    let at = flow.current()?;
    let (kind, progress) = (flow.workflow.steps[at].kind, &flow.steps[at]);
    if kind.has_output() && progress.output.is_none() {
        return Some(Need::Output(at));
    }
    if kind.is_document() && config.review() && progress.review.is_none() {
        return Some(Need::Review(Target::Step(at)));
    }
    if kind == StepKind::Units && state.jobs() > 1 {
        let unit = state.units.iter().find(|unit| can_move(state, config, unit));
        return unit.and_then(|unit| unit_need(state, config, unit));
    }
    let under_way = state.units.under_way().next();
    let unit = under_way.or_else(|| state.units.in_phase(Phase::Pending).next());
    unit.filter(|_| kind == StepKind::Units).and_then(|unit| unit_need(state, config, unit))
}

pub fn can_move(state: &State, config: &Config, unit: &Unit) -> bool {
    let id = &unit.card.id;
    let is_ready =
        || unit.phase != Phase::Pending || rows::unmet(state, &[], id.as_str()).is_empty();
    unit_need(state, config, unit).is_some() && is_ready() && !consults::is_asking(state, id)
}

pub fn unit_need(state: &State, config: &Config, unit: &Unit) -> Option<Need> {
    let id = unit.card.id.clone();
    match unit.phase {
        _ if holds::of(state, config, unit).is_some() => None,
        Phase::Pending => Some(Need::Start(id)),
        Phase::Validated | Phase::Applied => Some(Need::Build(id)),
        Phase::Verified if review::is_owed(state, config, unit) => {
            Some(Need::Review(Target::Unit(id)))
        }
        Phase::Verified => Some(Need::Finish(id)),
        Phase::Blocked | Phase::Complete | Phase::Abandoned => None,
    }
}

pub fn advance(context: &Context) -> Result<Need> {
    // A kill may have come between making a hosted run and binding it.
    if run::bound(&context.workspace).is_none() && context.run.state()?.is_hosted() {
        run::bind(&context.workspace, &context.run)?;
    }
    branch::require_same(context)?;
    loop {
        if context.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let state = context.run.update(|tx| {
            outputs::reopen_changed(context, tx)?;
            if let Some((author, plan)) = tx.state.flow_mut()?.given_plan.take() {
                outputs::submit(context, tx, 0, &author, &plan)?;
            }
            consults::raise(tx);
            holds::raise(tx, &context.config);
            residuals::resolve_passed(tx)?;
            Ok(tx.state.clone())
        })?;
        if let Some(need) = need(&state, &context.config) {
            return drift::keep_up(context).map(|()| need);
        }
        let flow = state.flow()?;
        match flow.current().map(|at| (at, flow.workflow.steps[at].kind)) {
            None => complete_run(context)?,
            Some((at, StepKind::Units)) => pass_units(context, &state, at)?,
            Some((at, StepKind::Demonstration)) => {
                last_check(context, || demonstrate(context, &state, at))?
            }
            Some((at, _)) => pass_output(context, at)?,
        }
    }
}

fn pass_output(context: &Context, at: usize) -> Result<()> {
    drift::end(context)?;
    let flow = context.run.state()?.flow()?.clone();
    let mut strays = drift::unreceipted(context, &flow)?;
    strays.retain(|path| flow.steps[at].strays.contains(path));
    let waits = context.run.update(|tx| {
        let flow = tx.state.flow()?;
        let (step, progress, auto) =
            (flow.workflow.steps[at].clone(), flow.steps[at].clone(), flow.options.auto);
        let path = step.output_path()?;
        if progress.approved == progress.output {
            return Ok(false);
        }
        let mut concerns = Vec::new();
        if !strays.is_empty() {
            concerns.push(format!(
                "These changed outside what the step may write: {}.",
                attribution::listed(&strays)
            ));
        }
        if let Some(flagged) = progress.review.filter(|verdict| !verdict.passed) {
            concerns.push(format!(
                "The reviewer still flags it after {MOST_ROUNDS} rounds: {}",
                flagged.reasons.join(" ")
            ));
        }
        concerns.extend(progress.concerns);
        if step.kind == StepKind::Plan {
            concerns.extend(
                context
                    .config
                    .sensitive()
                    .among(tx.state.units.iter().flat_map(|unit| &unit.card.files)),
            );
        }
        let waits = !concerns.is_empty() || progress.edited || step.approve && !auto;
        if waits {
            wait(
                tx,
                WaitKind::Approval,
                &format!("{path} needs approval"),
                concerns,
                progress.output,
            );
        } else if step.approve {
            tx.note(format!("{path} accepted without a person (--auto)"));
        }
        Ok(waits)
    })?;
    if waits {
        return Ok(());
    }
    let flow = context.run.state()?.flow()?.clone();
    if !flow.workflow.steps[at].files.is_empty() {
        check_again(context)?;
    }
    super::archive::store(context, &flow, at)?;
    if flow.workflow.steps[at].curate {
        solutions::promote_all(&context.workspace, &context.run, &Actor::trunk())?;
    }
    context.run.update(|tx| finish_step(tx, at, StepStatus::Completed))
}

fn pass_units(context: &Context, state: &State, at: usize) -> Result<()> {
    if let Some(unit) = state.units.in_phase(Phase::Blocked).next() {
        let message = format!(
            "{} is not done after its correction: {}",
            unit.card.id,
            unit.faults().join("; ")
        );
        let place = unit
            .start
            .as_ref()
            .and_then(|start| start.worktree.as_ref())
            .map_or("the working tree".into(), |place| place.display().to_string());
        return Err(Error::new(Code::UnitFailed, message)
            .hint(format!("Its changes are in {place}. Mend them or leave them, then run `banyan resume` for another attempt.")));
    }
    let is_over = |unit: &&Unit| matches!(unit.phase, Phase::Complete | Phase::Abandoned);
    if let Some(unit) = state.units.iter().find(|unit| !is_over(unit)) {
        return Err(Error::new(Code::UnitFailed, format!("{} is not done, and cannot move", unit.card.id))
            .hint("`banyan status` shows what it depends on. Mend the plan's file, then run `banyan resume`."));
    }
    last_check(context, || {
        combined::check(context)?;
        checks::close(context)
    })?;
    context.run.update(|tx| finish_step(tx, at, StepStatus::Completed))
}

/// A check of the finished work. Whatever is changed to get past it has no receipt, so it is logged.
fn last_check(context: &Context, check: impl FnOnce() -> Result<()>) -> Result<()> {
    drift::end(context)?;
    check().or_else(|error| drift::begin(context).and(Err(error)))
}

/// What a later step or a person has changed since the units must not have undone their work.
fn check_again(context: &Context) -> Result<()> {
    combined::check(context)?;
    if context.run.state()?.flow()?.closing.is_some() { checks::close(context) } else { Ok(()) }
}

fn demonstrate(context: &Context, state: &State, at: usize) -> Result<()> {
    let flow = state.flow()?;
    let step = &flow.workflow.steps[at];
    check_again(context)?;
    let inputs = step.inputs.iter().filter_map(|input| flow.workflow.position(input.as_str()));
    let mut contracts =
        inputs.filter(|&input| flow.workflow.steps[input].kind == StepKind::Contract);
    let source =
        contracts.next().map(|input| outputs::text(context, flow, input)).transpose()?.flatten();
    let argv = contract::command(&source.unwrap_or_default(), None)
        .map_err(|fault| Error::new(Code::GateFailed, fault.message))?;
    let shown = checks::observe(context, &argv, step.id.as_str(), "the contract's demonstration")?;
    let ran = shown.ran.clone();
    context.run.update(|tx| {
        tx.state.flow_mut()?.steps[at].demonstration = Some(shown);
        if ran.passed() { finish_step(tx, at, StepStatus::Completed) } else { Ok(()) }
    })?;
    if ran.passed() {
        return Ok(());
    }
    Err(Error::new(
        Code::GateFailed,
        format!("the thing was not shown working: {}", ran.describe()),
    )
    .hint(format!(
        "{} If the command itself is wrong, correct the contract.",
        checks::remedy(flow, &ran)
    )))
}

fn finish_step(tx: &mut Tx, at: usize, status: StepStatus) -> Result<()> {
    let step = &mut tx.state.flow_mut()?.steps[at];
    (step.status, step.ended, step.edited) = (status, Some(model::now()), false);
    tx.state.failure = None;
    tx.state.set_status(RunStatus::Running);
    Ok(())
}

pub fn skip(tx: &mut Tx, actor: &Actor, id: &str, reason: &str) -> Result<()> {
    require_open(tx.run, &tx.state)?;
    let flow = tx.state.flow()?;
    let skippable =
        |at: &usize| flow.workflow.steps[*at].skippable && !flow.steps[*at].status.is_finished();
    let at = flow.workflow.position(id).filter(skippable).ok_or_else(|| {
        Error::new(
            Code::WrongState,
            format!("{id} is not a step ahead that the workflow lets you skip"),
        )
        .hint("`banyan workflows` marks those that it does.")
    })?;
    let (is_current, status) = (flow.current() == Some(at), tx.state.status);
    tx.overrule(actor, format!("skipped step {id}"), reason);
    let step = &mut tx.state.flow_mut()?.steps[at];
    (step.status, step.output) = (StepStatus::Skipped, None);
    if is_current && !status.is_stopped() {
        finish_step(tx, at, StepStatus::Skipped)?;
    }
    Ok(())
}

fn complete_run(context: &Context) -> Result<()> {
    branch::require_same(context)?;
    last_check(context, || combined::check(context))?;
    let flow = context.run.state()?.flow()?.clone();
    let unreceipted = drift::unreceipted(context, &flow)?;
    let concerns = drift::concerns(context, &flow, &unreceipted)?;
    let hash = Some(sha256(concerns.join("\n")));
    context.run.update(|tx| {
        if !concerns.is_empty() && flow.approved_unreceipted != hash {
            let reason = "changes outside every unit weaken the tests or are security-class";
            wait(tx, WaitKind::Unreceipted, reason, concerns, hash);
            return Ok(());
        }
        tx.state.set_status(RunStatus::Completed);
        tx.state.flow_mut()?.unreceipted.retain(|path, _| unreceipted.contains(path));
        let undone: Vec<_> =
            flow.unreceipted.keys().filter(|path| !unreceipted.contains(path)).cloned().collect();
        if !undone.is_empty() {
            tx.note(format!(
                "changed outside every unit, and put back since: {}",
                attribution::listed(&undone)
            ));
        }
        let proven = tx.state.units.in_phase(Phase::Complete).count();
        let usage = tx.state.usage();
        let spent = if usage.tokens > 0 { format!("; {usage}") } else { String::new() };
        tx.note(format!("run completed: {} proven{spent}", text::count(proven, "unit")));
        if !unreceipted.is_empty() {
            tx.note(format!(
                "no receipt covers the changes to {}",
                attribution::listed(&unreceipted)
            ));
        }
        if let Some(unclosed) = delegation::unclosed(&tx.state) {
            tx.note(unclosed);
        }
        let staged = solutions::candidates(tx.run);
        if !staged.is_empty() {
            tx.note(format!(
                "waiting for promotion with `banyan solutions promote`: {}",
                text::list(staged, 10)
            ));
        }
        Ok(())
    })
}

/// Stops the run for a person, at its current step.
pub fn wait<'a>(
    tx: &'a mut Tx,
    kind: WaitKind,
    reason: &str,
    details: Vec<String>,
    hash: Option<String>,
) -> &'a mut Waiting {
    let step =
        tx.state.flow.as_ref().and_then(|flow| flow.current_step()).map(|step| step.id.clone());
    tx.note(format!("waiting for a person: {reason}"));
    tx.state.set_status(RunStatus::Waiting);
    tx.state.waiting.insert(Waiting {
        kind,
        step,
        unit: None,
        reason: reason.into(),
        details,
        hash,
    })
}
