//! Takes a new worktree from nothing to ready.

use std::path::Path;

use super::installs::Runner;
use super::place;
use super::redirect::Redirect;
use super::worktree::{Record, Worktree};
use crate::git::{Git, Tree};
use crate::model::Result;
use crate::process::Cancel;
use crate::workspace::{Config, Workspace};

/// What a new worktree holds.
#[derive(Clone, Copy)]
pub struct Contents<'a> {
    pub commit: &'a str,
    /// It is made at `commit` if it does not exist. With none, the worktree is on no branch.
    pub branch: Option<&'a str>,
    /// A snapshot of the checkout, to check out in place of the commit's files.
    pub tree: Option<&'a Tree>,
    /// The tree for whose manifests the checkout's dependencies were installed.
    pub installed_for: &'a Tree,
}

impl Worktree {
    /// Makes a worktree at `path`, which must not exist: checked out, furnished, set up, and with
    /// its dependencies installed. False when a command that `run` was given has failed. Whatever
    /// becomes of it, the worktree is the caller's to remove.
    pub fn open(
        checkout: &Git,
        config: &Config,
        path: &Path,
        contents: Contents,
        run: Runner,
        cancel: &Cancel,
    ) -> Result<bool> {
        let mut worktree = Self::create(checkout, config, path, contents)?;
        loop {
            worktree.furnish(checkout)?;
            worktree.catch_up(checkout, run)?;
            if !worktree.install(&worktree.uninstalled()?, run)? {
                break;
            }
            if worktree.can_rebuild(cancel)? {
                return Ok(true);
            }
            place::remove(checkout, path)?;
            worktree = Self::create(checkout, config, path, contents)?;
            worktree.record.setup_runs_once = true;
        }
        let Some(setup) = worktree.setup() else { return Ok(false) };
        // A command that brings these things itself, as `ln -s` or `git clone` would, fails when
        // they are there already.
        place::remove(checkout, path)?;
        worktree = Self::create(checkout, config, path, contents)?;
        worktree.furnish_python(checkout)?;
        worktree.record.setup_needs_bare = true;
        if !worktree.set_up(&setup, run)? {
            return Ok(false);
        }
        worktree.furnish(checkout)?;
        worktree.refresh(run)
    }

    /// Brings in what `.worktreeinclude` names by now, and runs the set-up as it is by now.
    pub fn furnish_again(&mut self, run: Runner) -> Result<bool> {
        self.furnish(&Workspace::discover(&self.record.checkout)?.git()?)?;
        self.install(&self.uninstalled()?, run)
    }

    /// Only git's files, with no submodule or dependency.
    fn create(checkout: &Git, config: &Config, path: &Path, contents: Contents) -> Result<Self> {
        place::register(checkout, path, contents.commit, contents.branch)?;
        let git = Workspace::discover(path)?.git_under(config)?;
        git.fill(contents.tree, checkout)?;
        if contents.tree.is_some() {
            checkout.copy_unstored(path)?;
        }
        let outer = Self::at(checkout, config)?.map(|outer| outer.record.redirect);
        let record = Record {
            checkout: checkout.top().into(),
            redirect: Redirect::new(checkout.top(), git.top(), outer.as_ref()),
            folders: Vec::new(),
            included: Vec::new(),
            copied_for: contents.installed_for.clone(),
            installed_for: contents.installed_for.clone(),
            has_python: false,
            setup_needs_bare: false,
            setup_runs_once: false,
        };
        Ok(Self { git, config: config.clone(), record })
    }
}
