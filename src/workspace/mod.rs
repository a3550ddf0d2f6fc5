//! Where Banyan is: the current worktree for diffs, and the main checkout for runs and config.

mod config;
mod test_command;
mod values;

use std::path::{Path, PathBuf};

pub use config::{CONFIG_TEMPLATE, Config};
pub use test_command::TestCommand;
pub use values::{amount, duration};

use crate::fs::{self, Lock};
use crate::git::{Git, Layout, is_repository};
use crate::model::{Code, Error, Result, failed};

/// The worktree that Banyan was started in, and the checkout that holds its runs.
#[derive(Clone)]
pub struct Workspace {
    /// The top of the current worktree; outside git, the directory that Banyan was pointed at.
    pub worktree: PathBuf,
    /// Where `.banyan/runs` is, shared by every worktree.
    pub main: PathBuf,
    repository: Option<Layout>,
}

impl Workspace {
    pub fn discover(start: &Path) -> Result<Self> {
        let start = start.canonicalize().map_err(failed("open", start))?;
        let Some(top) = start.ancestors().find(|dir| is_repository(dir)) else {
            let has_runs = |dir: &&Path| dir.join(".banyan/runs").is_dir();
            let top = start.ancestors().find(has_runs).unwrap_or(&start);
            return Ok(Self { worktree: top.into(), main: top.into(), repository: None });
        };
        let layout = Layout::of(top)?;
        Ok(Self { worktree: top.into(), main: layout.main.clone(), repository: Some(layout) })
    }

    pub fn git(&self) -> Result<Git> {
        let repository = self.repository.as_ref().ok_or_else(|| {
            Error::new(
                Code::NoRepository,
                format!("{} is not in a git repository", self.worktree.display()),
            )
            .hint("Run this inside one, name one with --root, or make one with `git init`.")
        })?;
        Ok(Git::new(&self.worktree, &repository.git_dir))
    }

    /// The same, with snapshots that do without large by-products other than lock files.
    pub fn git_under(&self, config: &Config) -> Result<Git> {
        let (generated, locks) = (config.generated(), config.lock_files());
        let git = self.git()?.with_generated(generated.clone());
        Ok(git.with_spare(move |path| {
            generated.is_match(path.as_path()) && !locks.is_match(path.as_path())
        }))
    }

    /// The worktree as a run stores it: `None` for the main checkout, so that a repository can move.
    pub fn place(&self) -> Option<PathBuf> {
        Some(self.worktree.clone()).filter(|worktree| *worktree != self.main)
    }

    pub fn runs_dir(&self) -> PathBuf {
        self.main.join(".banyan/runs")
    }

    /// The git directory of this worktree alone.
    pub fn git_dir(&self) -> Option<&Path> {
        Some(&self.repository.as_ref()?.git_dir)
    }

    pub fn spares_dir(&self) -> Option<PathBuf> {
        Some(self.repository.as_ref()?.common_dir.join("banyan"))
    }

    /// The checkout that holds committed files such as the config. A bare repository has none of
    /// its own, so there it is the current worktree.
    pub fn shared(&self) -> &Path {
        match &self.repository {
            Some(repository) if repository.common_dir == self.main => &self.worktree,
            _ => &self.main,
        }
    }

    pub fn config_path(&self) -> PathBuf {
        self.shared().join(".banyan/config.yaml")
    }

    pub fn config(&self) -> Result<Config> {
        Config::load(&self.config_path())
    }

    /// Makes `.banyan/runs/`, keeps it out of git, and returns the lock that numbers runs.
    pub fn lock_runs(&self) -> Result<Lock> {
        const PATTERN: &str = "/.banyan/runs/";
        fs::create_dir(&self.runs_dir())?;
        if let Some(repository) = &self.repository {
            let lock = Lock::acquire(&self.runs_dir().join(".lock"))?;
            // A project's `.gitignore` outranks `info/exclude`, and an allow-list would let runs in.
            let ignore = self.runs_dir().join(".gitignore");
            if !ignore.exists() {
                fs::replace(&ignore, b"*\n")?;
            }
            let exclude = repository.common_dir.join("info/exclude");
            let old = fs::read_if_present(&exclude, 16 * fs::MIB)?.unwrap_or_default();
            let listed = |line: &str| line.trim_matches('/') == PATTERN.trim_matches('/');
            if !String::from_utf8_lossy(&old).lines().any(listed) {
                let start = if old.is_empty() || old.ends_with(b"\n") { "" } else { "\n" };
                fs::create_dir(&repository.common_dir.join("info"))?;
                fs::append(&exclude, &format!("{start}{PATTERN}\n"))?;
            }
            return Ok(lock);
        }
        Lock::acquire(&self.runs_dir().join(".lock"))
    }
}
