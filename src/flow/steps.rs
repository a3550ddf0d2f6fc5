//! Moves a run through its workflow as far as it can go without an agent or a person, and says
//! what it needs next.

use super::review::Target;
use super::{approval, archive, completion, diagnosis, intake, kinds, panel};
use crate::history;
use crate::lessons::solutions;
use crate::model::{
    self, Actor, Code, Error, Result, RunStatus, Step, StepKind, StepStatus, UnitId,
};
use crate::proof::{branch, checks, holds, worktrees};
use crate::run::{self, Context, Flow, Phase, State, Tx, Unit, require_open};
use crate::team::{consults, residuals, rows};
use crate::workspace::Config;

/// What a run needs next, from an agent or a person.
#[derive(Debug, PartialEq)]
pub enum Need {
    /// The run is over.
    Nothing,
    Person,
    /// Someone must produce the output of the step at this index.
    Output(usize),
    Review(Target),
    /// The reviewers of the whole change have yet to answer.
    Panel,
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
    // Nobody else will read a planner's plan.
    let is_unread = kind == StepKind::Plan
        && state.is_unattended()
        && flow.given_plan_sha256 != progress.output;
    if (kind.is_document() || is_unread) && flow.is_reviewed(config) && progress.review.is_none() {
        return Some(Need::Review(Target::Step(at)));
    }
    if kind == StepKind::Review {
        return panel::open_seats(flow).first().map(|_| Need::Panel);
    }
    if kind == StepKind::Units && state.jobs() > 1 && state.is_hosted() {
        // A lead first does what frees others, and then keeps every place filled.
        let movable = state.units.iter().filter(|unit| {
            can_move(state, config, unit) && worktrees::obstacle(state, unit).is_none()
        });
        return movable.filter_map(|unit| unit_need(state, config, unit)).min_by_key(|need| {
            match need {
                Need::Finish(_) => 0,
                Need::Review(_) => 1,
                Need::Start(_) => 2,
                _ => 3,
            }
        });
    }
    if kind == StepKind::Units && state.jobs() > 1 {
        let unit = state.units.iter().find(|unit| can_move(state, config, unit));
        return unit.and_then(|unit| unit_need(state, config, unit));
    }
    let under_way = state.units.under_way().next();
    let unit = under_way.or_else(|| state.units.in_phase(Phase::Pending).next());
    unit.filter(|_| kind == StepKind::Units).and_then(|unit| unit_need(state, config, unit))
}

/// What is wanted of a child that was handed one unit or one review, whatever the others are doing.
pub fn need_of(state: &State, config: &Config, child: &Actor) -> Option<Need> {
    let envelope = state.agent(child).filter(|agent| agent.is_live())?.envelope.as_ref()?;
    let [id] = &envelope.units[..] else { return None };
    let need = unit_need(state, config, state.units.find(id.as_str())?)
        .filter(|_| !state.status.is_final())?;
    (envelope.reviews == matches!(need, Need::Review(_))).then_some(need)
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
        Phase::Verified if holds::owes_review(state, config, unit) => {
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
            intake::reopen_changed(context, tx)?;
            if let Some((author, plan)) = tx.state.flow_mut()?.given_plan.take() {
                intake::submit(context, tx, 0, &author, &plan)?;
                let flow = tx.state.flow_mut()?;
                flow.given_plan_sha256 = flow.steps[0].output.clone();
            }
            consults::raise(tx);
            holds::raise(tx, &context.config);
            residuals::resolve_passed(tx)?;
            Ok(tx.state.clone())
        })?;
        if let Some(need) = need(&state, &context.config) {
            if matches!(need, Need::Output(_)) && state.flow()?.plans_next() {
                checks::baseline(context)?;
            }
            return history::keep_up(context).map(|()| need);
        }
        match state.flow()?.current() {
            Some(at) => pass(context, state.flow()?, at)?,
            None => completion::complete(context)?,
        }
    }
}

fn pass(context: &Context, flow: &Flow, at: usize) -> Result<()> {
    let step = &flow.workflow.steps[at];
    let kind = kinds::of(step.kind);
    if kind.output.is_some() && approval::ask(context, at)? {
        return Ok(());
    }
    if step.kind == StepKind::Review {
        return review(context, step, at);
    }
    (kind.pass)(context, at)?;
    if step.kind == StepKind::Units {
        diagnosis::conclude(context)?;
    }
    if kind.output.is_some() {
        archive::store(context, flow, at)?;
        // The store is in the checkout, which an isolated run leaves alone.
        if step.curate && flow.isolation.is_none() {
            solutions::promote_all(&context.workspace, &context.run, &Actor::trunk())?;
        }
    }
    context.run.update(|tx| finish_step(tx, at, StepStatus::Completed))
}

fn review(context: &Context, step: &Step, at: usize) -> Result<()> {
    if panel::is_needless(&*context.run.state()?, step) {
        return context.run.update(|tx| finish_step(tx, at, StepStatus::Skipped));
    }
    panel::go_on(context)?;
    context.run.update(|tx| match tx.state.flow()? {
        flow if flow.current() != Some(at) || !panel::open_seats(flow).is_empty() => Ok(()),
        _ => finish_step(tx, at, StepStatus::Completed),
    })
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
