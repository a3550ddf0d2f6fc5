//! The moves of a hosted run. Each is one agent's act, followed by whatever Banyan can do by itself.

use super::review::{self, Target};
use super::steps::{self, Need};
use super::{diagnosis, handover, intake, panel, unit_moves};
use crate::gate::review::Review;
use crate::history;
use crate::model::{Actor, Code, Error, Result, StepKind, UnitId};
use crate::proof::{finish, holds, places, units, worktrees};
use crate::run::{Context, Diagnosis, require_open};

/// What a gate said against a move. The run stands, and its agent has something to mend.
pub type Refusal = Option<Error>;

/// A refusal is remembered, so that `status` says what to mend.
fn step(context: &Context, work: impl FnOnce() -> Result<()>) -> Result<Refusal> {
    let _held = context.run.claim()?;
    let state = context.run.state()?;
    require_open(&context.run, &state)?;
    if !state.is_hosted() || state.status.is_stopped() {
        return Err(Error::new(
            Code::WrongState,
            "this command is for a hosted run that is going on",
        )
        .hint("`banyan status` says what this run needs."));
    }
    // A child may be applying its unit to the tree meanwhile.
    let _tree = (state.jobs() > 1).then(|| worktrees::lock_tree(&context.run)).transpose()?;
    let Err(error) = work().and_then(|()| advance(context)) else { return Ok(None) };
    match error.code {
        Code::GateFailed | Code::PlanInvalid | Code::Regression => {
            context.run.update(|tx| Ok(Some(tx.state.failure.insert(error).clone())))
        }
        Code::ReviewNeeded => Ok(Some(error)),
        Code::UnitFailed | Code::Stale if state.is_single() => Ok(Some(error)),
        _ => Err(error),
    }
}

/// A lone unit is started and finished without being asked.
fn advance(context: &Context) -> Result<Need> {
    loop {
        let (need, state) = (steps::advance(context)?, context.run.state()?);
        match need {
            Need::Start(id) if state.is_single() => {
                units::start(context, &state.unit(&id)?.owner, &id)?
            }
            Need::Finish(id) if state.is_single() => finish::finish(context, &id)?,
            Need::Nothing => return places::remove_spares(context).map(|()| need),
            need => return Ok(need),
        }
    }
}

pub fn go_on(context: &Context) -> Result<Refusal> {
    step(context, || Ok(()))
}

/// Takes the current step's file, unless the run has only now come to that step.
pub fn next(context: &Context, actor: &Actor) -> Result<Refusal> {
    let state = context.run.state()?;
    if !state.is_hosted() || state.status.is_final() || handover::has_one_task(&state, actor) {
        return Ok(None);
    }
    let stood_at = state.flow()?.current();
    step(context, || {
        let mut need = steps::advance(context)?;
        if let Need::Output(at) = need
            && stood_at.is_some_and(|was| at <= was)
        {
            context.run.update(|tx| intake::take_file(context, tx, at, actor))?;
            need = steps::advance(context)?;
        }
        match need {
            Need::Review(target) => Err(holds::review_needed(&target.name(&state))),
            // Asking what to do costs no correction.
            Need::Build(id)
                if state.is_single() && !state.owes_diagnosis() && has_changed(context, &id)? =>
            {
                unit_moves::claim(context, actor, &id)
            }
            _ => Ok(()),
        }
    })
}

fn has_changed(context: &Context, id: &UnitId) -> Result<bool> {
    history::take_over(context)?;
    let judge = history::judge(context)?;
    let work = judge.work(judge.state.unit(id)?);
    Ok(work.is_made || !work.strays.is_empty())
}

pub fn diagnose(context: &Context, author: &Actor, found: Diagnosis) -> Result<Refusal> {
    step(context, || diagnosis::submit(context, author, found))
}

pub fn submit_plan(context: &Context, author: &Actor, json: &str) -> Result<Refusal> {
    step(context, || {
        context.run.update(|tx| {
            let flow = tx.state.flow()?;
            let mut reached =
                flow.workflow.steps.iter().take(flow.current().map_or(0, |at| at + 1));
            let at = reached.position(|step| step.kind == StepKind::Plan).ok_or_else(|| {
                Error::new(Code::WrongState, "the run has not reached its plan yet")
                    .hint("`banyan next` says what it needs first.")
            })?;
            intake::submit(context, tx, at, author, json)
        })
    })
}

pub fn submit_review(
    context: &Context,
    reviewer: &Actor,
    target: &str,
    verdict: &Review,
) -> Result<Refusal> {
    let state = context.run.state()?;
    let delivered = || context.run.update(|tx| handover::deliver_verdict(tx, reviewer, verdict));
    // These reviewers work side by side, so none of them holds the run or moves it on.
    if let Some(seat) = panel::open_seats(state.flow()?).iter().find(|seat| seat.is(target)) {
        return panel::submit(context, reviewer, seat, verdict).map(|()| None);
    }
    if state.jobs() > 1
        && let Ok(unit @ Target::Unit(_)) = Target::named(&state, target)
    {
        review::examine(context, &unit, verdict)?;
        context.run.update(|tx| review::submit(context, tx, reviewer, &unit, verdict))?;
        return delivered().map(|()| None);
    }
    step(context, || {
        context.run.update(|tx| intake::reopen_changed(context, tx))?;
        review::examine(context, &Target::named(&*context.run.state()?, target)?, verdict)?;
        context.run.update(|tx| {
            let target = Target::named(&tx.state, target)?;
            if let Target::Step(at) = target
                && tx.state.flow()?.steps[at].output.is_none()
            {
                intake::take_file(context, tx, at, &Actor::trunk())?;
            }
            review::submit(context, tx, reviewer, &target, verdict)
        })?;
        delivered()
    })
}
