//! With `--jobs`, each unit is built in a worktree of its own and then applied to the user's tree.
//! A worktree goes only once its work is there, or a person has sent the work back.

use super::{branch, places, units};
use crate::fs::Lock;
use crate::git::{Content, is_repository};
use crate::model::Result;
use crate::run::{Context, Phase, Run, State, Unit};
use crate::{history, scratch};

/// Held while the user's tree is read or written, so that no unit sees half of another.
pub fn lock_tree(run: &Run) -> Result<Lock> {
    Lock::acquire(&run.dir.join(".tree.lock"))
}

/// Why a hosted unit that has not started cannot start beside those that are under way.
pub fn obstacle(state: &State, unit: &Unit) -> Option<String> {
    let own = unit.boundary().ok().filter(|_| unit.phase == Phase::Pending)?;
    if state.units.under_way().count() >= state.jobs() {
        return Some(format!("{} units are under way, which is what --jobs allows", state.jobs()));
    }
    state.units.under_way().find_map(|other| {
        Some(format!("{} is changing {} now", other.card.id, own.overlap(&other.files().ok()?)?))
    })
}

/// Starts the unit in a new worktree that holds the user's tree as it is, uncommitted work included.
pub fn start(home: &Context, unit: &Unit) -> Result<()> {
    let id = &unit.card.id;
    let (files, lock) = (unit.files()?, lock_tree(&home.run)?);
    branch::require_same(home)?;
    let tree = history::take_over(home)?;
    // A filter or a mode hides part of a file from git, and the unit's version will replace it whole.
    let mut listed = home.git.entries(tree.id())?;
    listed.retain(|path, side| files.contains(path) && !side.is_submodule());
    let mut raw = home.git.read_files(listed.keys())?;
    home.run.update(|tx| {
        for place in places::of_unit(tx.run, &tx.state, id) {
            history::forget(tx, &Some(place));
        }
        tx.state.flow_mut()?.before_worktrees.get_or_insert(tree.clone());
        Ok(())
    })?;
    drop(lock);

    let own = places::open(home, id.as_str(), &format!("the worktree of {id}"), &tree)?;
    let (there, set_up) =
        (own.git.read_files(raw.keys())?, own.git.diff(&tree, &own.git.snapshot()?)?);
    raw.retain(|path, content| *content != there[path] && *content != Content::Nothing);
    raw.retain(|path, _| set_up.iter().all(|change| change.path != *path));
    own.git.write_files(&raw)?;
    units::start(&own, &unit.owner, id)
}

/// Removes the worktrees that hold no work, and starts afresh a unit whose worktree is gone.
pub fn sweep(home: &Context) -> Result<()> {
    let _lock = lock_tree(&home.run)?;
    let state = home.run.state()?;
    for unit in state.units.iter() {
        let (id, found) = (&unit.card.id, places::of_unit(&home.run, &state, &unit.card.id));
        let is_gone =
            |place: &std::path::PathBuf| unit.is_in(&Some(place.clone())) && !is_repository(place);
        if unit.is_under_way() && found.iter().any(is_gone) {
            home.run.update(|tx| {
                tx.note(format!("the worktree of {id} is gone, so the unit starts again"));
                tx.state.unit_mut(id).map(Unit::unstart)
            })?;
        } else if unit.phase == Phase::Complete || unit.start.is_none() {
            let mut left = found.iter().filter(|place| place.exists());
            left.try_for_each(|place| scratch::remove(&home.git, place))?;
        }
    }
    places::remove_spares(home)
}
