//! Which line of history the worktree is on.

use super::{Git, line};
use crate::model::Result;

impl Git {
    /// The current branch, or the commit when there is none.
    pub fn branch(&self) -> Result<String> {
        match line(&mut self.command(["branch", "--show-current"]))? {
            name if name.is_empty() => self.head(),
            name => Ok(name),
        }
    }

    pub fn is_in_history(&self, commit: &str) -> Result<bool> {
        let lacking = ["rev-list", "--max-count=1", commit, "^HEAD", "--"];
        Ok(line(&mut self.command(lacking))?.is_empty())
    }
}
