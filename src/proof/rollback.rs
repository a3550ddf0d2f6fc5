//! Undoes a unit: its files go back to what they were when it started, and nothing else is touched.

use super::attribution::{self, Attribution, listed, paths};
use super::holds;
use crate::boundary::Boundary;
use crate::flow::drift;
use crate::git::Change;
use crate::markdown::code;
use crate::model::{Actor, Code, Error, RepoPath, Result, RunStatus, UnitId};
use crate::run::{Context, Phase};

/// Returns the files restored, and the strays and submodules left as they are.
pub fn rollback(
    context: &Context,
    actor: &Actor,
    id: &UnitId,
) -> Result<(Vec<RepoPath>, Vec<RepoPath>)> {
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    let refuse =
        |why: String| Error::new(Code::WrongState, format!("{id} cannot be rolled back: {why}"));
    let start = unit
        .start
        .as_ref()
        .ok_or_else(|| refuse("it has not started".into()).hint("There is nothing to undo."))?;
    if state.status == RunStatus::Completed
        || unit.phase == Phase::Complete && !state.is_building() && !state.status.is_final()
    {
        return Err(refuse("the run has gone past it".into()).hint("Undo the change with git."));
    }
    if let Some(later) =
        state.units.iter().find(|other| other.start.is_some() && other.card.depends_on.contains(id))
    {
        return Err(
            refuse(format!("{} builds on it", later.card.id)).hint("Roll that one back first.")
        );
    }
    if start.worktree.as_ref().is_some_and(|place| !place.exists()) {
        return context.run.update(|tx| {
            tx.state.unit_mut(id)?.unstart();
            tx.log(actor, format!("rolled back {id}, whose worktree is gone"));
            holds::raise(tx, &context.config);
            Ok(Default::default())
        });
    }
    let (home, context) = (context, &context.for_unit(unit)?);
    let undone = context.kept_snapshot()?;
    let mut work = attribution::so_far(context, &state, unit)?;
    work.strays.extend(work.inside.extract_if(.., |change| change.is_submodule()));
    if let Some(receipt) = unit.receipts.iter().skip(start.earlier_receipts).next_back() {
        let since = Attribution::for_unit(context, &state, unit)?
            .sort(context.git.diff(&receipt.tree_after, &undone)?);
        let mut edited = paths(&since.inside);
        edited.retain(|path| work.inside.iter().any(|change| change.path == *path));
        if !edited.is_empty() {
            return Err(Error::new(Code::Stale, format!("{} changed after the work on {id} was recorded, and a rollback would overwrite that", listed(&edited)))
                .hint("Move those edits elsewhere. If they are the unit's own, record them with `banyan unit verify` first."));
        }
    }
    let strays = paths(&work.strays);
    let is_in_the_way = |stray: &&RepoPath| {
        work.inside.iter().any(|it| it.path.as_path().starts_with(stray.as_path()))
    };
    if let Some(stray) = strays.iter().find(is_in_the_way) {
        return Err(refuse(format!("{} is no longer a directory", code(stray)))
            .hint("Move it out of the way first."));
    }
    drift::end(home)?;
    let described = Boundary::new(&start.files)?;
    let restore = |changes: &[Change]| {
        context.git.restore(&start.tree, &start.exact, |path| described.contains(path), changes)
    };
    // A file that git ignored until the unit edited `.gitignore` only looks new, and must stay.
    let (rules, mut rest): (Vec<Change>, Vec<Change>) =
        work.inside.iter().cloned().partition(|it| it.path.as_path().ends_with(".gitignore"));
    if !rules.is_empty() {
        restore(&rules)?;
        let visible = attribution::so_far(context, &state, unit)?.inside;
        rest.retain(|change| !change.is_added() || visible.contains(change));
    }
    restore(&rest)?;
    let restored = paths(rules.iter().chain(&rest));
    context.run.update(|tx| {
        // To a unit that started later in this tree, the undoing is a change that it did not make.
        for other in tx.state.units.iter_mut().filter(|other| other.is_under_way()) {
            other.excused.extend(work.inside.iter().map(|it| (it.path.clone(), it.old.clone())));
        }
        if let Some(flow) = &mut tx.state.flow {
            flow.note_unreceipted(&work.strays);
            flow.watched_since = None;
        }
        let unit = tx.state.unit_mut(id)?;
        for stray in &work.strays {
            unit.left_behind.entry(stray.path.clone()).or_insert(stray.old.clone());
        }
        unit.unstart();
        let left = if strays.is_empty() {
            String::new()
        } else {
            format!("; left as they are: {}", listed(&strays))
        };
        tx.log(
            actor,
            format!(
                "rolled back {id}: {} (the work is kept as tree {}){left}",
                listed(&restored),
                undone.short()
            ),
        );
        holds::raise(tx, &context.config);
        Ok(())
    })?;
    drift::keep_up(home)?;
    Ok((restored, strays))
}
