//! How an unattended run gets past what would stop it: a new plan, a repair unit, or a word to the
//! builder. Each is bounded, and each is proven like any other work.

use std::collections::BTreeSet;

use super::{outputs, plan};
use crate::boundary::ANYWHERE;
use crate::evidence::Standing;
use crate::git::paths;
use crate::history;
use crate::markdown::{code, fenced};
use crate::model::{
    Actor, Argv, Card, Code, Decision, Error, Result, RowStatus, StepKind, UnitId, text,
};
use crate::proof::{checks, commit, rollback, verify};
use crate::run::{AgentStatus, Context, Phase, Ran, Replan, State, Unit};

const MOST_REPAIRS: usize = 2;
const REPAIR: &str = "repair";

/// Sets the run up to go on after `error`, or gives the error back.
pub fn after(context: &Context, error: Error) -> Result<()> {
    let state = context.run.state()?;
    let can_go_on = match error.code {
        _ if !state.is_unattended() || state.status.is_final() => false,
        Code::UnitFailed | Code::Blocked if state.is_building() => {
            plan_again(context, &state, &error)?
        }
        Code::Regression if state.is_building() => add_repair(context, &state, &error)?,
        _ => false,
    };
    match state.flow()?.replan.as_ref().filter(|it| !it.units.is_empty()) {
        _ if can_go_on => Ok(()),
        // No new plan came of it, so the first cause stands.
        Some(Replan { cause, .. }) if error.code.exit_status() == 1 => {
            Err(Error { message: format!("{cause}; then, in planning again, {error}"), ..error })
        }
        _ => Err(error),
    }
}

fn plan_again(context: &Context, state: &State, error: &Error) -> Result<bool> {
    let flow = state.flow()?;
    let blocked =
        Vec::from_iter(state.units.open().filter(|it| it.row_status() == RowStatus::Blocked));
    let before = &flow.workflow.steps[..flow.current().unwrap_or_default()];
    let at = before.iter().rposition(|step| step.kind == StepKind::Plan);
    let is_banyans =
        flow.workflow.is_single() || !flow.repaired.is_empty() || state.mending().is_some();
    let Some(at) = at.filter(|_| flow.replan.is_none() && !blocked.is_empty() && !is_banyans)
    else {
        return Ok(false);
    };
    let mut evidence = error.message.clone();
    for unit in &blocked {
        evidence += &format!("\n\n{}", verify::evidence(&context.run, unit)?);
        if !unit.said.is_empty() {
            evidence += &format!("\n\nIts builder said:\n{}", fenced("", &unit.said));
        }
    }
    let unproven =
        state.units.iter().filter(|it| !matches!(it.phase, Phase::Complete | Phase::Abandoned));
    let verify = Vec::from_iter(unproven.flat_map(|unit| unit.card.verify.clone()));
    let units = Vec::from_iter(blocked.iter().map(|unit| unit.card.id.clone()));
    let (names, commands) =
        (text::list(&units, 20), text::list(verify.iter().map(code), usize::MAX));
    let advice = format!(
        "The work on {names} is still in the tree, and is rolled back once you have a new plan. Finished units stay. Plan the rest in a way that can succeed, and keep each of these verify commands: {commands}."
    );
    context.run.update(|tx| {
        outputs::reopen(tx, at)?;
        let flow = tx.state.flow_mut()?;
        flow.steps[at].feedback.push(format!("{advice}\n\n{evidence}"));
        (flow.steps[at].rounds, flow.steps[at].edited) = (0, false);
        flow.replan = Some(Replan { cause: error.message.clone(), units, verify });
        tx.note(format!("planning again, once: {}", text::clip(&error.message, 400)));
        Ok(true)
    })
}

/// Rolls the blocked units back if `json` is a plan that can take their place. Until there is one,
/// their work stays where a person would look for it.
pub fn make_room(context: &Context, json: &str) -> Result<()> {
    let state = context.run.state()?;
    let flow = state.flow()?;
    let Some(replan) = flow.replan.as_ref().filter(|_| flow.plans_next()) else { return Ok(()) };
    if plan::check_new(context.git.top(), flow, &context.config, json)?.decision != Decision::Build
    {
        return Ok(());
    }
    for id in &replan.units {
        if state.unit(id)?.start.is_some() {
            roll_back(context, state.unit(id)?)?;
        }
        context.run.update(|tx| {
            tx.state.deferred.retain(|it| it.unit.as_ref() != Some(id));
            let unit = tx.state.unit_mut(id)?;
            unit.enter(Phase::Pending);
            unit.give_corrections(context.config.corrections(true));
            (unit.accepted, unit.granted, unit.approved, unit.sent_back) = Default::default();
            unit.notices =
                vec![format!("An earlier attempt is rolled back, since {}", replan.cause)];
            // In its old conversation, the builder would take its work to be there still.
            let owner = unit.owner.clone();
            tx.state.agent_mut(&owner).into_iter().for_each(|it| it.end(AgentStatus::Stopped));
            tx.state
                .flow_mut()?
                .replan
                .iter_mut()
                .for_each(|it| it.units.retain(|other| other != id));
            Ok(())
        })?;
    }
    Ok(())
}

/// In a worktree of the run's own, the strays are the unit's too.
fn roll_back(context: &Context, unit: &Unit) -> Result<()> {
    let (id, own) = (&unit.card.id, context.for_unit(unit)?);
    history::take_over(&own)?;
    let strays = paths(&history::judge(&own)?.work(unit).strays);
    context.run.update(|tx| tx.state.unit_mut(id).map(|unit| unit.accepted.extend(strays)))?;
    rollback::rollback(context, &Actor::banyan(), id).map(drop)
}

/// For checks that fail once every unit is done.
fn add_repair(context: &Context, state: &State, error: &Error) -> Result<bool> {
    let (flow, tree) = (state.flow()?, history::take_over(context)?);
    let is_broken = matches!(checks::standing(&context.run, flow)?, Some(Standing::Broken(_)));
    let suite = flow.closing.iter().filter(|it| is_broken && it.tree == tree).map(|it| &it.ran);
    let together =
        Vec::from_iter(flow.together.iter().map(|(_, ran)| ran).filter(|ran| !ran.passed()));
    let failed: Vec<&Ran> =
        if flow.combined_on.as_ref() == Some(&tree) { suite.collect() } else { together.clone() };
    if failed.is_empty() || flow.repaired.len() >= MOST_REPAIRS || flow.repaired.contains(&tree) {
        return Ok(false);
    }
    let mut notice = format!(
        "Every unit passed its own checks, but {error}. Fix the code, and keep what the units did."
    );
    for ran in &failed {
        let output = text::tail(&checks::output(&context.run, ran)?, 6000);
        notice += &format!("\n\nOutput of {}:\n{}", code(&ran.argv), fenced("", &output));
    }
    // The units' own commands are there so that undoing a unit is no repair.
    let proofs = state.units.in_phase(Phase::Complete).flat_map(|unit| &unit.card.verify);
    let proofs = proofs.filter(|argv| together.iter().all(|ran| ran.argv != **argv));
    let verify = failed.iter().map(|ran| &ran.argv).chain(proofs).cloned();
    let mut ids = (1..).map(|number| format!("{REPAIR}-{number}"));
    let id = ids.find(|id| state.units.find(id).is_none()).unwrap_or_default();
    let card = open_card(id.parse()?, "Make the repository's tests pass again", verify);
    let mut unit = Unit::new(card, format!("builder-{id}").parse()?);
    unit.notices.push(notice);
    context.run.update(|tx| {
        tx.note(format!("added the unit {id}, since {}", text::clip(&error.message, 400)));
        tx.state.units.push(unit);
        tx.state.flow_mut().map(|flow| flow.repaired.push(tree))?;
        Ok(true)
    })
}

/// For work whose place nobody knows beforehand. Security-class files are still held.
pub fn open_card(id: UnitId, title: &str, verify: impl Iterator<Item = Argv>) -> Card {
    let mut seen = BTreeSet::new();
    let verify = verify.filter(|argv| seen.insert(argv.0.clone())).collect();
    Card {
        title: title.into(),
        files: vec![ANYWHERE.into()],
        verify,
        ..Card::blank(id, Vec::new())
    }
}

/// A hook's words go to the builder, for as long as that changes the work. Then `land` commits it.
pub fn refused_commit(context: &Context, id: &UnitId, refusal: &Error) -> Result<()> {
    // Git's words for a signature that it could not get, which no builder can mend.
    let is_unsigned = refusal.message.contains("failed to write commit object");
    context.run.update(|tx| {
        let unit = tx.state.unit_mut(id)?;
        let change = unit.receipts.last().map(|receipt| receipt.change_sha256.clone());
        if is_unsigned || unit.corrections_left == 0 || unit.refused_change == change {
            commit::owe(tx, &refusal.message);
            return Ok(());
        }
        let words = fenced("", &refusal.message);
        unit.notices.push(format!(
            "The work passes, but it cannot be committed. Fix what this names:\n{words}"
        ));
        (unit.refused_change, unit.sent_back) = (change, true);
        let outcome = unit.fall_short();
        tx.note(format!("{id} goes back to its builder with git's words{outcome}"));
        Ok(())
    })
}
