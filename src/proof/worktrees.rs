//! With `--jobs`, each unit is built in a worktree of its own and then applied to the user's tree.
//! A worktree goes only once its work is there, or a person has sent the work back.

use std::path::PathBuf;

use super::attribution::{listed, paths};
use super::{checks, holds, units};
use crate::fs::{self, Lock};
use crate::git::{Change, is_repository};
use crate::model::{Argv, Code, Error, RepoPath, Result, UnitId};
use crate::run::{Context, Phase, Receipt, Run, Unit};

pub fn folder(run: &Run) -> PathBuf {
    run.dir.with_file_name(".worktrees").join(run.id.as_str())
}

pub fn path(run: &Run, id: &UnitId) -> PathBuf {
    fs::resolve(&folder(run).join(id.as_str()))
}

pub fn is_isolated(run: &Run, unit: &Unit) -> bool {
    unit.start.as_ref().is_some_and(|start| start.worktree == Some(path(run, &unit.card.id)))
}

/// Held while the user's tree is read or written, so that no unit sees half of another.
pub fn lock_tree(run: &Run) -> Result<Lock> {
    Lock::acquire(&run.dir.join(".tree.lock"))
}

/// Starts the unit in a new worktree that holds the user's tree as it is, uncommitted work included.
pub fn start(home: &Context, unit: &Unit) -> Result<()> {
    let (id, place) = (&unit.card.id, path(&home.run, &unit.card.id));
    {
        let _lock = lock_tree(&home.run)?;
        home.git.remove_worktree(&place)?;
        fs::create_dir(&folder(&home.run))?;
        let tree = home.kept_snapshot()?;
        home.git.add_worktree(&place, &tree)?;
        home.git.copy_unstored(&place)?;
        home.run.update(|tx| {
            tx.state.flow_mut()?.before_worktrees.get_or_insert(tree);
            Ok(())
        })?;
    }
    let own = home.at(&place)?;
    if let Some(setup) = home.config.worktree_setup() {
        let checkout =
            ["env".into(), format!("BANYAN_CHECKOUT={}", home.workspace.worktree.display())];
        let ran =
            checks::check(&own, &Argv([&checkout, &setup.0[..]].concat()), &format!("{id}-setup"))?;
        if !ran.passed() {
            let failed = crate::run::Ran { argv: setup.clone(), ..ran };
            return Err(Error::new(
                Code::UnitFailed,
                format!("the worktree of {id} could not be set up: {}", failed.describe()),
            )
            .hint(format!(
                "Read `banyan artifact get {}`, mend worktree_setup, then run `banyan resume`.",
                failed.output
            )));
        }
    }
    units::start(&own, &unit.owner, id)
}

/// Copies the unit's verified change into the user's tree, unless that would overwrite an edit.
/// Applying it twice is harmless.
pub fn apply(home: &Context, own: &Context, id: &UnitId, receipt: &Receipt) -> Result<()> {
    let now = home.git.snapshot()?;
    let is_units = |path: &RepoPath| receipt.changed.binary_search(path).is_ok();
    let mut missing = home.git.diff(&receipt.tree_after, &now)?;
    missing.retain(|change| is_units(&change.path));
    let edited = paths(&home.git.diff(&receipt.tree_before, &now)?);
    // A file that git ignores is in no snapshot, but it is the user's all the same.
    let is_hidden = |change: &Change| {
        change.new.is_absent() && home.git.top().join(change.path.as_path()).is_file()
    };
    let is_users =
        |change: &Change| edited.binary_search(&change.path).is_ok() || is_hidden(change);
    let conflicts = paths(missing.iter().filter(|it| it.is_submodule() || is_users(it)));
    if conflicts.is_empty() {
        let exact = own.git.exact(&receipt.tree_after, is_units)?;
        home.git.restore(&receipt.tree_after, &exact, is_units, &missing)?;
        return apply_lock_files(home, own, id, receipt, &is_users);
    }
    let message = format!("{id} cannot be applied to {}", listed(&conflicts));
    home.run.update(|tx| {
        tx.state.unit_mut(id)?.conflicts = conflicts;
        holds::raise(tx, &home.config);
        Ok(())
    })?;
    Err(Error::new(Code::Held, message))
}

/// They are by-products, but one that is left behind no longer matches its manifest.
fn apply_lock_files(
    home: &Context,
    own: &Context,
    id: &UnitId,
    receipt: &Receipt,
    is_users: &dyn Fn(&Change) -> bool,
) -> Result<()> {
    let (patterns, mut locks) = (home.config.lock_files(), receipt.by_products.clone());
    locks.retain(|path| patterns.is_match(path.as_path()));
    if locks.is_empty() {
        return Ok(());
    }
    let built = own.git.snapshot()?;
    let mut missing = home.git.diff(&built, &home.git.snapshot()?)?;
    missing.retain(|change| locks.contains(&change.path));
    let (clashing, free): (Vec<Change>, Vec<Change>) = missing.into_iter().partition(is_users);
    home.git.restore(&built, &Default::default(), |_| false, &free)?;
    if clashing.is_empty() {
        return Ok(());
    }
    let files = listed(&paths(&clashing));
    home.run.note(format!(
        "{files} changed both in your tree and in {id}; yours stays, so generate it again"
    ))
}

/// Removes the worktrees that hold no work, and starts afresh a unit whose worktree is gone.
pub fn sweep(home: &Context) -> Result<()> {
    let _lock = lock_tree(&home.run)?;
    for unit in home.run.state()?.units.iter() {
        let (id, place) = (&unit.card.id, path(&home.run, &unit.card.id));
        if unit.is_under_way() && is_isolated(&home.run, unit) && !is_repository(&place) {
            home.run.update(|tx| {
                tx.note(format!("the worktree of {id} is gone, so the unit starts again"));
                tx.state.unit_mut(id).map(Unit::unstart)
            })?;
        } else if (unit.phase == Phase::Complete || unit.start.is_none()) && place.exists() {
            home.git.remove_worktree(&place)?;
        }
    }
    for emptied in folder(&home.run).ancestors().take(2) {
        let _ = std::fs::remove_dir(emptied);
    }
    Ok(())
}
