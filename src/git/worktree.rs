//! Removes linked worktrees.

use std::path::Path;

use super::{Git, line};
use crate::model::{Result, failed};

impl Git {
    /// Also removes one that was only half made or half removed. No other worktree is pruned.
    pub fn remove_worktree(&self, path: &Path) -> Result<()> {
        // Git refuses a path that it never registered, or one that is half there.
        let unregister =
            || line(self.command(["worktree", "remove", "--force", "--force"]).arg(path));
        if unregister().is_err() && path.exists() {
            std::fs::remove_dir_all(path).map_err(failed("remove", path))?;
            let _ = unregister();
        }
        Ok(())
    }
}
