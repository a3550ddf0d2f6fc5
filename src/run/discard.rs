//! Takes back a run whose start failed, as if it had never been made.

use super::remove::Bin;
use super::{Run, binding};
use crate::model::Result;
use crate::workspace::Workspace;

/// The caller does not hold the run.
pub fn discard(workspace: &Workspace, run: &Run) -> Result<()> {
    Bin::open(workspace)?.take(run, || {
        // With its spare left behind, the run would read as deleted by accident.
        run.drop_spare();
        // Git may be the very thing that failed, and a snapshot that stays harms nobody.
        let _ = workspace.git().and_then(|git| git.release(run.id.as_str()));
        Ok(())
    })?;
    // Its id is free again, so a pointer that stayed could bind the next run to have it.
    binding::forget_gone(workspace)
}
