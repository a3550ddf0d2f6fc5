//! Finds what changed while no unit's builder was at work: in a step with an output, during a
//! review, between a hosted run's units, or while a run was stopped.

use super::Context;
use super::changes::{Sorter, listed, paths};
use crate::boundary::Boundary;
use crate::model::{RepoPath, Result};
use crate::run::Unit;

/// Remembers the tree, unless a watch is on already.
pub fn begin(context: &Context) -> Result<()> {
    if context.run.state()?.flow.is_none_or(|flow| flow.watched_since.is_some()) {
        return Ok(());
    }
    let tree = context.kept_snapshot()?;
    context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.watched_since = Some(tree)))
}

/// Logs and returns what changed since `begin`, beyond what the current step may write.
pub fn end(context: &Context) -> Result<Vec<RepoPath>> {
    let state = context.run.state()?;
    let Some((flow, before)) =
        state.flow.as_ref().and_then(|flow| Some((flow, flow.watched_since.as_ref()?)))
    else {
        return Ok(Vec::new());
    };
    let allowed = Boundary::new(flow.current_step().iter().flat_map(|step| &step.files))?;
    let changes = context.git.diff(before, &context.git.snapshot()?)?;
    let sorted = Sorter::within(context, &state, allowed).sort(changes);
    let (inside, strays) = (paths(&sorted.inside), paths(&sorted.strays));
    context.run.update(|tx| {
        if !inside.is_empty() {
            tx.note(format!("the step changed {}", listed(&inside)));
        }
        if !strays.is_empty() {
            let is_authored = flow.current_step().is_some_and(|step| step.kind.has_output());
            let when = match is_authored || state.units.iter().any(Unit::is_under_way) {
                true => "during a read-only step",
                false => "outside any unit, so with no receipt",
            };
            tx.note(format!("changed {when}: {}", listed(&strays)));
        }
        tx.state.flow_mut().map(|flow| flow.watched_since = None)
    })?;
    Ok(strays)
}

/// Remembers the tree as a driven execution leaves it part-way through a unit.
pub fn pause(context: &Context) -> Result<()> {
    let state = context.run.state()?;
    if state.status.is_final() || !state.units.iter().any(Unit::is_under_way) {
        return Ok(());
    }
    let tree = context.kept_snapshot()?;
    context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.paused_at = Some(tree)))
}

/// Between a pause and now only a person was at work, so those changes are not the builder's.
pub fn unpause(context: &Context) -> Result<()> {
    let Some(paused) = context.run.state()?.flow()?.paused_at.clone() else { return Ok(()) };
    let edits = context.git.diff(&paused, &context.git.snapshot()?)?;
    context.run.update(|tx| {
        for unit in tx.state.units.iter_mut().filter(|unit| unit.is_under_way()) {
            unit.excused.extend(edits.iter().map(|edit| (edit.path.clone(), edit.new.clone())));
        }
        if !edits.is_empty() {
            tx.note(format!(
                "changed while the run was stopped, and not held against a builder: {}",
                listed(&paths(&edits))
            ));
        }
        tx.state.flow_mut().map(|flow| flow.paused_at = None)
    })
}
