//! One scratch worktree, and the record by which a later process knows it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::copy::{is_build_tree, name};
use super::redirect::Redirect;
use crate::fs;
use crate::git::{Git, Tree};
use crate::model::{Code, Error, Result};
use crate::workspace::Config;

/// In the worktree's git directory, where `git clean` does not reach.
const RECORD: &str = "banyan-scratch.json";

/// One scratch worktree. It stays on disk until it is removed.
pub struct Worktree {
    pub(super) git: Git,
    pub(super) config: Config,
    pub(super) record: Record,
}

/// What cannot be read off the worktree's files.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    /// What it was made from, which may be another scratch worktree.
    pub checkout: PathBuf,
    pub redirect: Redirect,
    /// The dependency folders, each as its original and its copy.
    pub folders: Vec<(PathBuf, PathBuf)>,
    /// The ignored files that were copied, which a worktree that is made from this one needs too.
    pub included: Vec<PathBuf>,
    /// The trees for whose manifests the originals, and the copies, were installed.
    pub copied_for: Tree,
    pub installed_for: Tree,
    pub has_python: bool,
    /// `worktree_setup` works only where nothing is furnished yet, so it cannot run again.
    pub setup_needs_bare: bool,
    /// It fails when it runs a second time, or in the sandbox.
    #[serde(default)]
    pub setup_runs_once: bool,
}

impl Worktree {
    /// The scratch worktree that `git` works in. `None` in any other checkout.
    pub fn at(git: &Git, config: &Config) -> Result<Option<Self>> {
        let path = git.own_dir().join(RECORD);
        let Some(bytes) = fs::read_if_present(&path, 16 * fs::MIB)? else { return Ok(None) };
        let record = serde_json::from_slice(&bytes).map_err(|cause| {
            Error::new(Code::Io, format!("{} is damaged: {cause}", path.display())).hint(format!(
                "Copy what you need out of {}, and remove it with `git worktree remove --force`.",
                git.top().display()
            ))
        })?;
        Ok(Some(Self { git: git.clone(), config: config.clone(), record }))
    }

    pub fn path(&self) -> &Path {
        self.git.top()
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    /// Gives it the files of `tree`. Submodules that differ there come anew from `checkout`.
    pub fn show(&mut self, tree: &Tree, checkout: &Git) -> Result<()> {
        let changes = self.git.diff(&self.git.staged_tree()?, tree)?;
        for module in changes.iter().filter(|change| change.old.is_submodule()) {
            let _ = std::fs::remove_dir_all(self.path().join(module.path.as_path()));
        }
        // A build tree keeps the options that it was first given, such as which tests there are.
        let sets_options =
            |path: &Path| name(path) == "CMakeLists.txt" || name(path).ends_with(".cmake");
        if changes.iter().any(|change| sets_options(change.path.as_path())) {
            let ignored = self.git.ignored_paths()?.into_iter().map(|path| self.path().join(path));
            ignored.filter(|it| is_build_tree(it)).for_each(|it| drop(std::fs::remove_dir_all(it)));
        }
        self.git.fill(Some(tree), checkout)?;
        self.git.fill_submodules(checkout).map(drop)
    }

    /// For what Banyan adds to the worktree. The folder ignores itself.
    pub(super) fn own_folder(&self) -> PathBuf {
        self.path().join(".banyan/scratch")
    }

    pub(super) fn save(&self) -> Result<()> {
        let json = serde_json::to_vec(&self.record).map_err(|cause| {
            Error::new(Code::Io, format!("cannot describe {}: {cause}", self.path().display()))
                .hint("Keep the checkout and `worktree_dir` under names that are UTF-8.")
        })?;
        fs::replace(&self.git.own_dir().join(RECORD), &json)
    }
}
