//! Which run holds a worktree. The file on disk only points at runs; whether one still binds is read
//! from that run's state, so no second record of the phase exists.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Run, State};
use crate::fs;
use crate::model::{Result, sha256};
use crate::workspace::Workspace;

fn pointer(workspace: &Workspace) -> PathBuf {
    let name =
        workspace.place().map_or("main".into(), |place| sha256(place.as_os_str().as_bytes()));
    workspace.runs_dir().join(format!(".bound-{name}"))
}

fn binds(workspace: &Workspace, state: &State) -> bool {
    let works_here = |unit: &super::Unit| unit.is_in(&workspace.place());
    !state.status.is_final()
        && (state.is_hosted() || state.flow.is_none() && state.units.under_way().any(works_here))
}

/// Newest first. A run whose state cannot be read may still bind, so it counts.
fn holders(workspace: &Workspace) -> impl Iterator<Item = (Run, Result<Arc<State>>)> {
    let ids = fs::read_text(&pointer(workspace), fs::MIB).unwrap_or_default();
    let runs: Vec<Run> = ids.lines().filter_map(|id| Run::open(workspace, id)).collect();
    let with_state = runs.into_iter().map(|run| {
        let state = run.state();
        (run, state)
    });
    with_state.filter(|(_, state)| state.as_ref().map_or(true, |state| binds(workspace, state)))
}

pub fn bound(workspace: &Workspace) -> Option<Run> {
    bound_with_state(workspace).map(|(run, _)| run)
}

/// A workflow comes before a loose unit, or its agent could open any file by starting one.
pub fn bound_with_state(workspace: &Workspace) -> Option<(Run, Result<Arc<State>>)> {
    holders(workspace).min_by_key(|(_, state)| state.as_ref().is_ok_and(|state| !state.is_hosted()))
}

/// The open hosted runs of every worktree.
pub fn hosted_anywhere(workspace: &Workspace) -> Vec<(Run, Arc<State>)> {
    let files = workspace.runs_dir().read_dir().into_iter().flatten().flatten();
    let pointers = files.filter(|file| file.file_name().as_bytes().starts_with(b".bound-"));
    let ids =
        String::from_iter(pointers.filter_map(|file| fs::read_text(&file.path(), fs::MIB).ok()));
    let runs = ids.lines().filter_map(|id| Run::open(workspace, id));
    let with_state = runs.filter_map(|run| Some((run.clone(), run.state().ok()?)));
    with_state.filter(|(_, state)| state.is_hosted() && !state.status.is_final()).collect()
}

/// An earlier binding that still holds comes back when this one ends.
pub fn bind(workspace: &Workspace, run: &Run) -> Result<()> {
    point_at(workspace, Some(run))
}

/// Drops the runs that no longer bind from the pointer.
pub(super) fn forget_gone(workspace: &Workspace) -> Result<()> {
    if pointer(workspace).exists() { point_at(workspace, None) } else { Ok(()) }
}

fn point_at(workspace: &Workspace, first: Option<&Run>) -> Result<()> {
    let _lock = workspace.lock_runs()?;
    let first = first.map(|run| run.id.clone());
    let earlier = holders(workspace).map(|(run, _)| run.id).filter(|id| Some(id) != first.as_ref());
    let ids: String =
        first.clone().into_iter().chain(earlier).map(|id| format!("{id}\n")).collect();
    fs::replace(&pointer(workspace), ids.as_bytes())
}
