//! A run's whole change, as two trees.

use std::collections::BTreeMap;

use crate::git::{Change, Tree, new_sides, old_sides};
use crate::history;
use crate::model::{RepoPath, Result};
use crate::proof::commit;
use crate::run::{Context, Run, branch_of};
use crate::workspace::Workspace;

/// The trees before and after. They differ in the run's work alone, unfinished work included.
pub fn trees(workspace: &Workspace, run: &Run) -> Result<(Tree, Tree)> {
    let (git, state) = (workspace.git()?, run.state()?);
    let Some(isolation) = state.isolation() else { return in_checkout(workspace, run) };
    let base = isolation.base.clone().map_or_else(|| git.head(), Ok)?;
    let tip =
        git.tip_of(&branch_of(&run.id))?.or(isolation.landed.clone().map(|landed| landed.tip));
    let tip = tip.unwrap_or(base.clone());
    let (old, committed) = (git.tree_of(&base)?, git.tree_of(&tip)?);
    let new = match Context::new(workspace, run.clone(), Default::default()) {
        Ok(own) => commit::whole_tree(&own)?,
        Err(_) if isolation.landed.is_none() => {
            let history = state.history(&state.flow()?.worktree);
            history
                .filter(|_| commit::is_owed(&state) || !state.status.is_final())
                .map_or(committed, |it| it.last().clone())
        }
        Err(_) => committed,
    };
    Ok((old, new))
}

/// Each file from before the first unit or step that changed it, to what the last one left.
fn in_checkout(workspace: &Workspace, run: &Run) -> Result<(Tree, Tree)> {
    let context = Context::new(workspace, run.clone(), Default::default())?;
    let (git, judge) = (&context.git, history::look(&context)?);
    let steps = judge.state.flow.iter().flat_map(|flow| &flow.workflow.steps);
    let written = steps.flat_map(|step| judge.of_step(&step.id).0);
    let mut all = Vec::from_iter(written.map(|loose| (loose.from, loose.change)));
    for unit in judge.state.units.iter() {
        let Some(start) = &unit.start else { continue };
        let changes = match unit.receipts.last() {
            _ if unit.is_under_way() => {
                let own = history::look(&context.for_unit(unit)?)?;
                own.work(own.state.unit(&unit.card.id)?).own().cloned().collect()
            }
            Some(receipt) => {
                let changes = git.diff(&receipt.tree_before, &receipt.tree_after)?.into_iter();
                changes.filter(|change| receipt.changed.contains(&change.path)).collect()
            }
            None => Vec::new(),
        };
        let at = if unit.is_under_way() { usize::MAX } else { start.at };
        all.extend(changes.into_iter().map(|change| (at, change)));
    }
    all.sort_by_key(|(at, _)| *at);
    let mut net = BTreeMap::<RepoPath, Change>::new();
    for (_, change) in all {
        net.entry(change.path.clone()).or_insert(change.clone()).new = change.new.clone();
    }
    Ok((
        git.with_sides(&judge.now, &old_sides(net.values()))?,
        git.with_sides(&judge.now, &new_sides(net.values()))?,
    ))
}
