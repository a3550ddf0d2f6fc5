//! With `--jobs`, each unit is built in a worktree of its own and then applied to the user's tree.
//! A worktree goes only once its work is there, or a person has sent the work back.

use std::path::PathBuf;

use super::{checks, units};
use crate::fs::{self, Lock};
use crate::git::{Content, is_repository};
use crate::history;
use crate::model::{Argv, Code, Error, Result, UnitId};
use crate::run::{Context, Phase, Run, Unit};

pub fn folder(run: &Run) -> PathBuf {
    run.dir.with_file_name(".worktrees").join(run.id.as_str())
}

pub fn path(run: &Run, id: &UnitId) -> PathBuf {
    fs::resolve(&folder(run).join(id.as_str()))
}

fn is_isolated(run: &Run, unit: &Unit) -> bool {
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
        let tree = history::take_over(home)?;
        home.git.add_worktree(&place, &tree)?;
        home.git.copy_unstored(&place)?;
        // A filter or a mode hides part of a file from git, and the unit's version will replace it whole.
        let (files, own) = (unit.files()?, home.at(&place)?);
        let mut listed = home.git.entries(tree.id())?;
        listed.retain(|path, side| files.contains(path) && !side.is_submodule());
        let (mut raw, there) =
            (home.git.read_files(listed.keys())?, own.git.read_files(listed.keys())?);
        raw.retain(|path, content| *content != there[path] && *content != Content::Nothing);
        own.git.write_files(&raw)?;
        home.run.update(|tx| {
            history::forget(tx, &own.workspace.place());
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
