//! Keeps snapshots from git's garbage collection, and lets them go.
//!
//! A snapshot holds uncommitted files, so it must never be pushed. Its ref is
//! `refs/banyan-<owner>-<tree>`: `git push --mirror` skips a name of one level, as it skips the stash.

use super::{Git, Tree, line, run};
use crate::model::Result;

/// Release 0.1.0 named them `refs/banyan/<owner>/<tree>`, which a mirror uploads.
const RELEASED: &str = "refs/banyan/";

fn name(owner: &str, tree: &str) -> String {
    format!("refs/banyan-{owner}-{tree}")
}

impl Git {
    /// Keeps `tree`, and the snapshots of edited submodules that were taken with it.
    pub fn keep(&self, owner: &str, tree: &Tree) -> Result<()> {
        self.memory.renamed_refs.call_once(|| {
            // The old names still keep their trees, so this can wait for the next command.
            if let Err(error) = self.rename_released_refs() {
                tracing::debug!(%error, "the refs of an earlier release keep their names");
            }
        });
        self.keep_with_submodules(owner, tree)
    }

    fn keep_with_submodules(&self, owner: &str, tree: &Tree) -> Result<()> {
        for (path, inner) in self.memory.submodules_of(tree) {
            self.submodule(&path)?.keep_with_submodules(owner, &inner)?;
        }
        line(&mut self.command(["update-ref", &name(owner, tree.id()), tree.id()])).map(drop)
    }

    /// For every run at once, all or none.
    fn rename_released_refs(&self) -> Result<()> {
        let rename = |old: &str| {
            let (owner, tree) = old.strip_prefix(RELEASED)?.split_once('/')?;
            Some(format!("update {} {tree}\ndelete {old}\n", name(owner, tree)))
        };
        self.change_refs(self.refs(&[RELEASED])?.lines().filter_map(rename))
    }

    /// Lets go of all that was kept for `owner`.
    pub fn release(&self, owner: &str) -> Result<()> {
        for path in self.submodules()? {
            self.submodule(&path)?.release(owner)?;
        }
        let (released, prefix) = (format!("{RELEASED}{owner}/"), name(owner, ""));
        // One owner's name may be the start of another's.
        let is_own = |name: &&str| !name.strip_prefix(&prefix).is_some_and(|it| it.contains('-'));
        let names = self.refs(&[&released, &format!("{prefix}*")])?;
        self.change_refs(names.lines().filter(is_own).map(|name| format!("delete {name}\n")))
    }

    fn refs(&self, patterns: &[&str]) -> Result<String> {
        line(self.command(["for-each-ref", "--format=%(refname)"]).args(patterns))
    }

    fn change_refs(&self, orders: impl Iterator<Item = String>) -> Result<()> {
        let orders: String = orders.collect();
        if orders.is_empty() {
            return Ok(());
        }
        run(&mut self.command(["update-ref", "--no-deref", "--stdin"]), orders.as_bytes()).map(drop)
    }
}
