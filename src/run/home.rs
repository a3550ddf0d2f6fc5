//! Which worktree a run belongs to. Every worktree sees every run, and a command means its own first.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::Run;
use super::state::State;
use crate::fs;
use crate::model::Result;
use crate::workspace::Workspace;

/// A run with no workflow may have no state to say where it was opened. Absent for the main checkout.
const OPENED_IN: &str = ".opened-in";

/// Notes, in the folder of a run that is being made, where that happened.
pub(super) fn record(workspace: &Workspace, state: &State, dir: &Path) -> Result<()> {
    match workspace.place().filter(|_| state.flow.is_none()) {
        Some(place) => fs::replace(&dir.join(OPENED_IN), place.as_os_str().as_bytes()),
        None => Ok(()),
    }
}

/// A run with no workflow also belongs wherever one of its units is under way.
pub(super) fn is_at_home(workspace: &Workspace, run: &Run, state: &State) -> bool {
    let here = workspace.place();
    if let Some(flow) = &state.flow {
        return flow.worktree == here && flow.isolation.as_ref().is_none_or(|it| it.is_open);
    }
    let opened_in = fs::read_bytes(&run.dir.join(OPENED_IN), fs::MIB).ok();
    opened_in.map(|bytes| PathBuf::from(OsString::from_vec(bytes))) == here
        || state.units.under_way().any(|unit| unit.is_in(&here))
}
