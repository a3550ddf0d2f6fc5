//! Everything asked of `git` itself. Paths are bytes, git 2.39 is enough, and only `commit` and
//! `merge` touch the user's index or branch.

mod branch;
mod change;
mod checkout;
mod command;
mod commit;
mod content;
mod history;
mod ignored;
mod layout;
mod memory;
mod merge;
mod reflog;
mod refs;
mod restore;
mod scan;
mod snapshot;
mod status;
mod trees;
mod worktree;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use globset::GlobSet;

pub use change::{Change, Side, new_sides, old_sides, paths};
pub use ignored::{Ignored, stamp};
pub use layout::{Layout, is_repository};
pub use merge::SCRATCH;
pub use reflog::Stash;
pub use restore::{Content, Contents, Exact};
pub use snapshot::Tree;
pub use status::Scope;

use self::command::{fields, line, nul_joined, run};
use crate::model::{Code, Error, RepoPath, Result};
use crate::process::Cancel;

/// Overrides the settings by which a user hides a submodule's changes from a diff or a status.
const EVERY_SUBMODULE: &str = "--ignore-submodules=none";

/// One worktree of a repository, and the way to ask git about it.
#[derive(Clone)]
pub struct Git {
    top: PathBuf,
    git_dir: PathBuf,
    /// What does not make a submodule count as edited.
    generated: GlobSet,
    /// Whether a snapshot may do without a file, if it is large.
    is_spare: Arc<dyn Fn(&RepoPath) -> bool + Send + Sync>,
    memory: Arc<memory::Memory>,
    /// How long a commit may take, with its hooks and its signing.
    patience: Duration,
    /// Whether a hook or a signing key has nobody to ask.
    is_alone: bool,
    cancel: Cancel,
}

impl Git {
    pub fn new(top: &Path, git_dir: &Path) -> Self {
        Self {
            top: top.into(),
            git_dir: git_dir.into(),
            generated: GlobSet::empty(),
            is_spare: Arc::new(|_| false),
            memory: Arc::default(),
            patience: Duration::MAX,
            is_alone: false,
            cancel: Cancel::default(),
        }
    }

    pub fn with_generated(self, generated: GlobSet) -> Self {
        Self { generated, ..self }
    }

    pub fn with_spare(self, is_spare: impl Fn(&RepoPath) -> bool + Send + Sync + 'static) -> Self {
        Self { is_spare: Arc::new(is_spare), ..self }
    }

    pub fn with_patience(self, patience: Duration, cancel: Cancel) -> Self {
        Self { patience, cancel, ..self }
    }

    pub fn alone(self, is_alone: bool) -> Self {
        Self { is_alone, ..self }
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The repository at `path`. Every by-product in it is spare, since none enters its snapshot.
    fn submodule(&self, path: &RepoPath) -> Result<Self> {
        let (generated, prefix) = (self.generated.clone(), path.as_path().to_owned());
        let mut inner = Self { top: self.top.join(path.as_path()), ..self.clone() }
            .with_spare(move |path| generated.is_match(prefix.join(path.as_path())));
        inner.git_dir = line(&mut inner.command(["rev-parse", "--absolute-git-dir"]))?.into();
        Ok(inner)
    }

    pub fn version(&self) -> Result<String> {
        line(&mut self.command(["--version"]))
    }

    /// Where git looks for hooks, which `core.hooksPath` may move.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        let args = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        line(&mut self.with_hooks(&args)).map(PathBuf::from)
    }

    /// The commit that `revision` names.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        self.find(revision)?.ok_or_else(|| {
            Error::new(Code::Git, format!("{revision:?} is not a commit in this repository"))
                .hint("Check the name, or fetch it with `git fetch`.")
        })
    }

    pub fn head(&self) -> Result<String> {
        self.find("HEAD")?.ok_or_else(|| {
            Error::new(Code::NoCommit, "this repository has no commit yet")
                .hint("Make one with `git add -A && git commit -m \"First commit\"`, then run this again.")
        })
    }

    pub fn find(&self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        let mut command = self.command(["rev-parse", "--verify", "--end-of-options", &commit]);
        match line(command.env("LC_ALL", "C")) {
            Err(error) if error.message.contains("Needed a single revision") => Ok(None),
            found => found.map(Some),
        }
    }
}

fn missing_snapshot(which: &str) -> Error {
    Error::new(Code::Git, format!("git no longer has a snapshot of this run ({})", which.trim()))
        .hint(
            "Its `refs/banyan-*` were deleted. End the run with `banyan kill`, and start another.",
        )
}
