//! Lets go of the snapshots that `Git::keep` holds.

use super::{Git, run};
use crate::model::Result;

impl Git {
    /// Deletes every ref under `refs/banyan/<owner>/`, all or none.
    pub fn release(&self, owner: &str) -> Result<()> {
        let folder = format!("refs/banyan/{owner}/");
        let list = ["for-each-ref", "--format=delete %(refname)", &folder];
        let deletions = run(&mut self.command(list), &[])?;
        run(&mut self.command(["update-ref", "--no-deref", "--stdin"]), &deletions).map(drop)
    }
}
