//! The moves of a hosted run. Each is one agent's act, followed by whatever Banyan can do by itself.

use super::intake;
use super::review::{self, Target};
use super::steps::{self, Need};
use crate::gate::review::Review;
use crate::model::{Actor, Code, Error, Result, StepKind};
use crate::proof::holds;
use crate::run::{Context, require_open};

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
    let Err(error) = work().and_then(|()| steps::advance(context)) else { return Ok(None) };
    match error.code {
        Code::GateFailed | Code::PlanInvalid | Code::Regression => {
            context.run.update(|tx| Ok(Some(tx.state.failure.insert(error).clone())))
        }
        Code::ReviewNeeded => Ok(Some(error)),
        _ => Err(error),
    }
}

pub fn go_on(context: &Context) -> Result<Refusal> {
    step(context, || Ok(()))
}

/// Takes the current step's file, unless the run has only now come to that step.
pub fn next(context: &Context, actor: &Actor) -> Result<Refusal> {
    let state = context.run.state()?;
    if !state.is_hosted() || state.status.is_final() {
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
            _ => Ok(()),
        }
    })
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
    step(context, || {
        context.run.update(|tx| intake::reopen_changed(context, tx))?;
        context.run.update(|tx| {
            let target = Target::named(&tx.state, target)?;
            if let Target::Step(at) = target
                && tx.state.flow()?.steps[at].output.is_none()
            {
                intake::take_file(context, tx, at, &Actor::trunk())?;
            }
            review::submit(context, tx, reviewer, &target, verdict)
        })
    })
}
