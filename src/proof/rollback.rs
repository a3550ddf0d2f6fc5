//! Undoes a unit: what it changed in its own files goes back, and nothing else is touched.

use super::holds;
use crate::history::{self, undo};
use crate::markdown::listed;
use crate::model::{Actor, Code, Error, RepoPath, Result, RunStatus, UnitId};
use crate::run::{Context, Owner, Phase};

/// Returns the files restored, and those left as they are: strays, submodules and a person's.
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
    let context = &context.for_unit(unit)?;
    history::take_over(context)?;
    let judge = history::judge(context)?;
    let mut undoing = judge.undoing(judge.state.unit(id)?);
    if !undoing.contested.is_empty() {
        let edited = listed(&undoing.contested);
        return Err(Error::new(Code::Stale, format!("{edited} changed after the work on {id} was recorded, and a rollback would overwrite that"))
            .hint("Move those edits elsewhere. If they are the unit's own, record them with `banyan unit verify` first."));
    }
    // Git no longer sees a file that the unit stopped tracking, so nobody knows what is in it now.
    let is_hidden = |it: &mut history::Version| {
        judge.is_gone(&it.path) && context.git.on_disk(&it.path).is_some_and(|meta| !meta.is_dir())
    };
    let mut spared = undoing.spared;
    spared.extend(undoing.back_to.extract_if(.., is_hidden).map(|version| version.path));
    undo::put_back(context, Owner::Rollback(id.clone()), &judge.now, &undoing.back_to)?;
    history::copies::drop_unchanged(context, Some(id))?;
    let restored = Vec::from_iter(undoing.back_to.into_iter().map(|version| version.path));
    context.run.update(|tx| {
        tx.state.unit_mut(id)?.unstart();
        let (files, kept) = (listed(&restored), judge.now.short());
        let left = match spared.is_empty() {
            true => String::new(),
            false => format!("; left as they are: {}", listed(&spared)),
        };
        tx.log(actor, format!("rolled back {id}: {files} (the work is kept as tree {kept}){left}"));
        holds::raise(tx, &context.config);
        history::hand_on(context, tx);
        Ok(())
    })?;
    Ok((restored, spared))
}
