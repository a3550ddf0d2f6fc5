//! The tree once every unit is done. Each receipt proved a tree of its own time, so this looks at
//! what has become of that work since.

use std::collections::{BTreeMap, BTreeSet};

use super::attribution::{Attribution, listed, paths};
use super::checks;
use crate::git::{Change, Side, Tree};
use crate::model::{Argv, Code, Error, RepoPath, Result};
use crate::run::{Context, Phase, Receipt, State, Unit};

/// In the order in which they finished.
type Proofs<'a> = [(&'a Unit, &'a Receipt)];

/// Passes at once on a tree on which it has passed.
pub fn check(context: &Context) -> Result<()> {
    let (state, now) = (context.run.state()?, context.git.snapshot()?);
    let finished = state.units.in_phase(Phase::Complete);
    let mut proofs: Vec<_> =
        finished.filter_map(|unit| Some((unit, unit.receipts.last()?))).collect();
    let flow = state.flow()?;
    if proofs.is_empty() || flow.combined_on.as_ref() == Some(&now) {
        return Ok(());
    }
    proofs.sort_by_key(|(unit, _)| unit.ended);
    let (proven, mut touched) = proven(context, &proofs)?;
    let edited = context.git.diff(&context.git.with_changes(&now, proven.values())?, &now)?;
    let edited: BTreeMap<RepoPath, Side> = edited.into_iter().map(|it| (it.path, it.new)).collect();
    for (unit, receipt) in &proofs {
        let mut own = receipt.changed.iter().filter_map(|path| proven.get(path)).peekable();
        if own.peek().is_some() && own.all(|it| edited.get(&it.path) == Some(&it.old)) {
            return Err(taken_back(unit, receipt));
        }
    }
    if let Some(before) = flow.before_worktrees.as_ref().filter(|_| state.is_building()) {
        note_unproven(context, &context.git.with_changes(before, proven.values())?, &now)?;
    }
    touched.extend(edited.into_keys());
    verify_again(context, &state, &proofs, &touched)?;
    let tree = context.kept_snapshot()?;
    context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.combined_on = Some(tree)))
}

/// Each path's change from before its first unit to after its last, and the paths that something
/// else changed between two of its units.
fn proven(
    context: &Context,
    proofs: &Proofs,
) -> Result<(BTreeMap<RepoPath, Change>, BTreeSet<RepoPath>)> {
    let (mut all, mut touched) = (BTreeMap::<RepoPath, Change>::new(), BTreeSet::new());
    for (_, receipt) in proofs {
        let mut own = context.git.diff(&receipt.tree_before, &receipt.tree_after)?;
        own.retain(|change| receipt.changed.binary_search(&change.path).is_ok());
        for change in own {
            let Some(so_far) = all.get_mut(&change.path) else {
                all.insert(change.path.clone(), change);
                continue;
            };
            touched.extend((so_far.new != change.old).then_some(change.path));
            so_far.new = change.new;
        }
    }
    all.retain(|_, change| change.old != change.new);
    Ok((all, touched))
}

/// As by a stash or a reset.
fn taken_back(unit: &Unit, receipt: &Receipt) -> Error {
    let (id, tree) = (&unit.card.id, receipt.tree_after.short());
    let message =
        format!("the work of {id} is no longer in the tree: {}", listed(&receipt.changed));
    Error::new(Code::Regression, message).hint(format!(
        "Bring it back (git keeps it as tree {tree}), or have it built again with `banyan unit rollback {id}`. Then go on."
    ))
}

/// No unit's check looks at the user's tree while the units are in their worktrees.
fn note_unproven(context: &Context, expected: &Tree, now: &Tree) -> Result<()> {
    let changes = context.git.diff(expected, now)?;
    context.run.update(|tx| {
        let sorted = Attribution::within(context, &tx.state, Default::default()).sort(changes);
        let flow = tx.state.flow_mut()?;
        let news: Vec<&Change> =
            sorted.counted().filter(|it| !flow.unreceipted.contains_key(&it.path)).collect();
        flow.note_unreceipted(news.iter().copied());
        if !news.is_empty() {
            tx.note(format!("changed in your tree, and by no unit: {}", listed(&paths(news))));
        }
        Ok(())
    })
}

/// A unit must pass its commands again if it was built apart, its card was corrected, or its files
/// were edited outside every unit. If only a later unit changed them, the plan may mean that, so a
/// failure is just reported.
fn verify_again(
    context: &Context,
    state: &State,
    proofs: &Proofs,
    touched: &BTreeSet<RepoPath>,
) -> Result<()> {
    let flow = state.flow()?;
    let must_pass = |unit: &Unit, receipt: &Receipt| {
        state.jobs() > 1
            || receipt.card_sha256 != unit.card_hash()
            || receipt.changed.iter().any(|path| touched.contains(path))
    };
    let last_writer: BTreeMap<&RepoPath, &Receipt> = proofs
        .iter()
        .flat_map(|&(_, receipt)| receipt.changed.iter().map(move |path| (path, receipt)))
        .collect();
    // The repository's tests run next in any case.
    let suite = flow.baseline.iter().map(|before| &before.ran).filter(|ran| ran.passed());
    let mut known: Vec<&Argv> = suite.map(|ran| &ran.argv).collect();
    let (binding, others): (Vec<_>, Vec<_>) =
        proofs.iter().partition(|(unit, receipt)| must_pass(unit, receipt));
    if let Some((last, _)) = proofs.last().filter(|_| binding.is_empty()) {
        known.extend(&last.card.verify);
    }
    let built_on = others.into_iter().filter(|(_, receipt): &&(_, &Receipt)| {
        receipt.changed.iter().any(|path| last_writer[path].id != receipt.id)
    });
    let (mut together, mut failure) = (Vec::new(), None);
    for (unit, receipt) in binding.into_iter().chain(built_on) {
        let id = &unit.card.id;
        for argv in &unit.card.verify {
            if known.contains(&argv) {
                continue;
            }
            known.push(argv);
            let (name, label) =
                (format!("together-{}", together.len() + 1), format!("{id} on the combined tree"));
            let ran = checks::observe(context, argv, &name, &label)?.ran;
            if must_pass(unit, receipt) && !ran.passed() {
                let message =
                    format!("{id} passed alone, but on the combined tree {}", ran.describe());
                failure.get_or_insert(
                    Error::new(Code::Regression, message).hint(checks::remedy(flow, &ran)),
                );
            }
            together.push((id.clone(), ran));
        }
    }
    context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.together = together))?;
    failure.map_or(Ok(()), Err)
}
