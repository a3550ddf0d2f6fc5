//! Finds what changed while no unit's builder was at work: in a step with an output, during a
//! review, between a hosted run's units, or while a run was stopped.

use crate::boundary::Boundary;
use crate::git::{Change, Tree};
use crate::model::{RepoPath, Result};
use crate::proof::attribution::{Attribution, listed, paths};
use crate::proof::weakening;
use crate::run::{Context, Flow, State, Tx};

/// Remembers the tree, unless a watch is on already.
pub fn begin(context: &Context) -> Result<()> {
    if context.run.state()?.flow.as_ref().is_none_or(|flow| flow.watched_since.is_some()) {
        return Ok(());
    }
    let tree = context.kept_snapshot()?;
    context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.watched_since = Some(tree)))
}

/// A hosted agent is never away, so its run is watched whenever no unit is under way.
fn is_always_watched(state: &State) -> bool {
    state.is_hosted() && !state.status.is_final() && !state.units.any_under_way()
}

pub fn keep_up(context: &Context) -> Result<()> {
    if is_always_watched(&*context.run.state()?) { begin(context) } else { Ok(()) }
}

/// Like `keep_up`, from a kept `tree` that was just judged, so that no edit falls between the two.
pub fn keep_up_from(tx: &mut Tx, tree: Tree) {
    let is_watched = is_always_watched(&tx.state);
    if let Some(flow) = tx.state.flow.as_mut().filter(|_| is_watched) {
        flow.watched_since.get_or_insert(tree);
    }
}

/// Records and returns what changed since `begin`, beyond what the current step may write.
pub fn end(context: &Context) -> Result<Vec<RepoPath>> {
    let state = context.run.state()?;
    let Some((flow, before)) =
        state.flow.as_ref().and_then(|flow| Some((flow, flow.watched_since.as_ref()?)))
    else {
        return Ok(Vec::new());
    };
    crate::proof::branch::require_same(context)?;
    let allowed = Boundary::new(flow.current_step().iter().flat_map(|step| &step.files))?;
    let goes_on = is_always_watched(&state);
    let now = if goes_on { context.kept_snapshot()? } else { context.git.snapshot()? };
    let sorted =
        Attribution::within(context, &state, allowed).sort(context.git.diff(before, &now)?);
    let (inside, strays) = (paths(&sorted.inside), paths(&sorted.strays));
    let authored = flow.current().filter(|&at| flow.workflow.steps[at].kind.has_output());
    context.run.update(|tx| {
        if !inside.is_empty() {
            tx.note(format!("the step changed {}", listed(&inside)));
        }
        let outside: Vec<&Change> = sorted.strays.iter().chain(&sorted.others).collect();
        if !outside.is_empty() {
            let when = match authored.is_some() || state.units.any_under_way() {
                true => "during a read-only step",
                false => "outside any unit, so with no receipt",
            };
            tx.note(format!("changed {when}: {}", listed(&paths(outside.iter().copied()))));
        }
        let flow = tx.state.flow_mut()?;
        flow.note_unreceipted(outside);
        if let Some(step) = authored.map(|at| &mut flow.steps[at]) {
            if flow.options.hosted {
                step.strays.extend(strays.clone());
            }
            step.concerns.extend(context.config.sensitive().among(&inside));
        }
        flow.watched_since = goes_on.then_some(now);
        Ok(())
    })?;
    Ok(strays)
}

/// The paths that changed outside every unit, and have not been put back.
pub fn unreceipted(context: &Context, flow: &Flow) -> Result<Vec<RepoPath>> {
    if flow.unreceipted.is_empty() {
        return Ok(Vec::new());
    }
    let now = context.git.snapshot()?;
    Ok(paths(&context.git.diff(&context.git.with_sides(&now, &flow.unreceipted)?, &now)?))
}

/// What a unit would have been held for, had it made the `unreceipted` changes.
pub fn concerns(context: &Context, flow: &Flow, unreceipted: &[RepoPath]) -> Result<Vec<String>> {
    if unreceipted.is_empty() {
        return Ok(Vec::new());
    }
    let now = context.git.snapshot()?;
    let before = context.git.with_sides(&now, &flow.unreceipted)?;
    let suite = Vec::from_iter(crate::run::test_command(&context.config, flow).cloned());
    let mut lines = weakening::find(&context.git, &before, &now, &suite)?;
    if flow.options.auto {
        lines.extend(context.config.sensitive().among(unreceipted));
    }
    Ok(lines)
}

/// Remembers the tree as a driven execution leaves it part-way through a unit.
pub fn pause(context: &Context) -> Result<()> {
    let state = context.run.state()?;
    if state.status.is_final() || !state.units.any_under_way() {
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
