//! Linked worktrees that hold a snapshot.

use std::path::Path;

use super::{Git, Tree, line};
use crate::model::{Result, failed};

impl Git {
    /// Checks out `tree` at `path`, on the current commit and on no branch.
    pub fn add_worktree(&self, path: &Path, tree: &Tree) -> Result<()> {
        line(
            self.command(["worktree", "add", "--force", "--force", "--detach", "--no-checkout"])
                .arg(path)
                .arg("HEAD"),
        )?;
        line(self.command(["read-tree", "-u", "--reset", tree.id()]).current_dir(path)).map(drop)
    }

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
