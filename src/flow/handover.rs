//! Hands a hosted child a unit, a whole plan or a review, in an envelope that Banyan fills in.

use super::caller;
use super::unit_moves::{self, UnitMove};
use crate::boundary::Boundary;
use crate::envelope::SpawnRequest;
use crate::gate::review::Review;
use crate::markdown::block;
use crate::model::{Actor, Code, Error, Result, UnitId, text};
use crate::run::{Context, Phase, State, Tx, Unit};
use crate::team::{delegation, rows};

/// What a child is handed.
pub enum Task {
    Unit(UnitId),
    Plan,
    Review(UnitId),
}

/// Returns false when the child had its envelope already.
pub fn issue(context: &Context, parent: &Actor, child: &Actor, task: &Task) -> Result<bool> {
    let state = context.run.state()?;
    if !state.is_hosted() || !state.is_building() {
        return Err(Error::new(
            Code::WrongState,
            "only a hosted run with an approved plan has units to hand over",
        )
        .hint("Give the envelope --objective and --artifact."));
    }
    let open =
        state.units.iter().filter(|unit| !matches!(unit.phase, Phase::Complete | Phase::Abandoned));
    let units: Vec<&Unit> = match task {
        Task::Unit(id) | Task::Review(id) => vec![state.unit(id)?],
        Task::Plan => open.collect(),
    };
    if units.is_empty() {
        return Err(
            Error::new(Code::WrongState, "no unit is left to hand over").hint("Run `banyan next`.")
        );
    }
    let (ids, reviews) = (
        Vec::from_iter(units.iter().map(|unit| unit.card.id.clone())),
        matches!(task, Task::Review(_)),
    );
    if let Some(known) = state.agent(child) {
        let is_same =
            known.envelope.as_ref().is_some_and(|it| it.reviews == reviews && it.units == ids);
        return (is_same && known.is_live()).then_some(false).ok_or_else(|| {
            Error::new(Code::NotOwner, format!("the name {child} is taken"))
                .hint("Choose another name.")
        });
    }
    delegation::check_room(&state, &context.config.budget(), parent)?;
    let (named, next) =
        (text::list(&ids, 20), format!("`banyan next --as {child} --run {}`", context.run.id));
    let objective = match task {
        Task::Unit(id) => {
            unit_moves::make(context, parent, id, &UnitMove::Start)?.outcome?;
            format!("Build the unit {id}. {next} gives its card. Stop once it is verified.")
        }
        Task::Plan => format!("Lead the units {named} to their end. {next} says what to do."),
        Task::Review(id) => format!("Review the unit {id}. {next} gives the rules and the diff."),
    };
    let request = SpawnRequest {
        objective,
        artifact: format!("briefs/{child}.md").parse()?,
        files: Boundary::new(units.iter().filter(|_| !reviews).flat_map(|unit| unit.entries()))?,
        // A builder and a reviewer for each unit, and one more of each.
        max_children: matches!(task, Task::Plan).then(|| 2 * ids.len() as u32 + 2),
        depth: None,
        effort: None,
        inputs: None,
        output_format: Some("None: Banyan writes it".into()),
        tool_guidance: None,
    };
    context.run.update(|tx| {
        for id in ids.iter().filter(|_| !reviews) {
            rows::require_owner(&rows::row(tx.run, id.as_str())?, parent)?;
        }
        let start = tx.state.unit(&ids[0])?.start.as_ref().filter(|_| !matches!(task, Task::Plan));
        let worktree = start.and_then(|start| start.worktree.clone());
        caller::delegate(&context.workspace, tx, parent, child, request, |it| {
            (it.units, it.reviews, it.worktree) = (ids.clone(), reviews, worktree)
        })?;
        for id in ids.iter().filter(|_| !reviews) {
            tx.state.unit_mut(id)?.owner = child.clone();
        }
        Ok(true)
    })
}

/// Whether `actor` is there for one unit alone, and so does not move the run.
pub fn has_one_task(state: &State, actor: &Actor) -> bool {
    let envelope = state.agent(actor).and_then(|agent| agent.envelope.as_ref());
    envelope.is_some_and(|it| !it.units.is_empty() && it.max_children == 0)
}

/// The verdict is all that a child who was handed a review owes.
pub fn deliver_verdict(tx: &mut Tx, reviewer: &Actor, review: &Review) -> Result<()> {
    match tx.state.agent(reviewer).and_then(|agent| agent.envelope.as_ref()) {
        Some(envelope) if envelope.reviews => {
            let report = format!(
                "Verdict: {}\n\n{}\n",
                text::word(&review.verdict),
                block(&review.reasons().join("\n- "))
            );
            delegation::close_with(tx, reviewer, report)
        }
        _ => Ok(()),
    }
}
