//! A scratch worktree that holds nobody's work. It shows one tree after another, and goes when it is
//! dropped. One that a kill left behind goes when the next is opened.

use std::path::{Path, PathBuf};

use super::check::Site;
use super::results::Outcome;
use crate::fs::{self, Lock};
use crate::git::{Git, Tree};
use crate::model::{Argv, Code, Error, Result, text};
use crate::process::Cancel;
use crate::process::sandbox::Sandbox;
use crate::scratch::{self, Contents, Worktree};
use crate::workspace::{Config, Workspace};

const LOCK: &str = "lock";

/// A worktree for running checks on any tree.
pub struct Trial {
    worktree: Worktree,
    /// The commit that it was on, while making it anew has failed.
    unmade: Option<String>,
    sandbox: Option<Sandbox>,
    /// Whether its checks take turns with those of other worktrees after a failure.
    has_siblings: bool,
    config: Config,
    cancel: Cancel,
    folder: Folder,
}

/// Holds the worktree and the output of its commands, and is in use while its lock is held.
struct Folder {
    path: PathBuf,
    checkout: Git,
    _lock: Lock,
}

impl Folder {
    /// The worktree, or else the command that failed to set it up.
    fn open(
        &self,
        config: &Config,
        (commit, tree): (&str, Option<&Tree>),
        cancel: &Cancel,
    ) -> Result<std::result::Result<Worktree, Option<Outcome>>> {
        let (top, mut last) = (self.path.join("tree"), None);
        let installed_for = &self.checkout.snapshot()?;
        let contents = Contents { commit, branch: None, tree, installed_for };
        let at = || Worktree::at(&Workspace::discover(&top)?.git_under(config)?, config);
        let mut run = |argv: &Argv| {
            let variables = at()?.map(|worktree| worktree.variables()).unwrap_or_default();
            let site = Site::for_installs(&top, variables, config, cancel);
            Ok(last.insert(site.once(argv, &self.path.join("setup.log"))?).exit_code == Some(0))
        };
        let is_ready = Worktree::open(&self.checkout, config, &top, contents, &mut run, cancel)?;
        Ok(at()?.filter(|_| is_ready).ok_or(last))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        clear(&self.checkout, &self.path);
    }
}

fn clear(checkout: &Git, folder: &Path) {
    let _ = scratch::remove(checkout, &folder.join("tree"));
    let _ = std::fs::remove_dir_all(folder);
    scratch::remove_empty_parents(folder);
}

impl Trial {
    /// Opens one on `commit`, furnished from `model`. With `tree`, it holds that in place of the
    /// commit's files.
    pub fn open(
        model: &Workspace,
        config: &Config,
        (commit, tree): (&str, Option<&Tree>),
        cancel: &Cancel,
    ) -> Result<Self> {
        let checkout = model.git_under(config)?;
        let path = scratch::new_folder(model, config, &format!("trial-{}", unique()))?;
        let folder = Folder { _lock: Lock::acquire(&path.join(LOCK))?, path, checkout };
        let others = folder.path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        for other in others.filter(|it| it.file_name().to_string_lossy().starts_with("trial-")) {
            // One with no worktree yet may not have been locked yet.
            if other.path().join("tree").exists() && !Lock::is_held(&other.path().join(LOCK)) {
                clear(&folder.checkout, &other.path());
            }
        }

        let worktree = folder.open(config, (commit, tree), cancel)?.map_err(not_set_up)?;
        let (config, cancel) = (config.clone(), cancel.clone());
        Ok(Self {
            worktree,
            unmade: None,
            sandbox: None,
            has_siblings: false,
            config,
            cancel,
            folder,
        })
    }

    /// For the checks of a run: beside those of its other worktrees, and in a sandbox if it has one.
    pub fn for_run(self, workspace: &Workspace, is_sandboxed: bool) -> Result<Self> {
        let sandbox =
            is_sandboxed.then(|| self.worktree.sandbox(workspace.shared())).transpose()?;
        Ok(Self { sandbox, has_siblings: true, ..self })
    }

    pub fn worktree(&self) -> &Worktree {
        &self.worktree
    }

    /// It commits with the user's hooks, in bounded time.
    pub fn git(&self) -> Git {
        self.worktree.git().clone().with_patience(self.config.verify_timeout(), self.cancel.clone())
    }

    /// Gives it the files of `tree`, and the dependencies that they call for.
    pub fn show(&mut self, tree: &Tree) -> Result<()> {
        self.worktree.show(tree, &self.folder.checkout)?;
        self.install()
    }

    /// Runs a check on `tree`. Where the user's set-up cannot build a second time, the worktree is made anew.
    pub(super) fn check_on(&mut self, tree: &Tree, argv: &Argv) -> Result<Outcome> {
        if self.unmade.is_some() || self.worktree.is_stuck_with_other_build(tree)? {
            let commit = self.unmade.take().map_or_else(|| self.worktree.git().head(), Ok)?;
            let commit = self.unmade.insert(commit);
            scratch::remove(&self.folder.checkout, self.worktree.path())?;
            match self.folder.open(&self.config, (commit, Some(tree)), &self.cancel)? {
                Ok(worktree) => (self.worktree, self.unmade) = (worktree, None),
                Err(Some(failure)) => return Ok(failure.in_place_of(argv)),
                Err(None) => return Err(not_set_up(None)),
            }
        }
        self.show(tree)?;
        self.check(argv)
    }

    /// Brings the dependencies and lock files up to the manifests that it holds.
    pub fn install(&mut self) -> Result<()> {
        let (top, variables) = (self.worktree.path().to_owned(), self.worktree.variables());
        let (config, cancel, mut last) = (&self.config, &self.cancel, None);
        let site = Site::for_installs(&top, variables, config, cancel);
        let log = self.folder.path.join("setup.log");
        let mut run = |argv: &Argv| Ok(last.insert(site.once(argv, &log)?).exit_code == Some(0));
        if self.worktree.refresh(&mut run)? { Ok(()) } else { Err(not_set_up(last)) }
    }

    /// Files that the check leaves are removed, unless git ignores them.
    pub fn check(&self, argv: &Argv) -> Result<Outcome> {
        let mut variables = self.worktree.variables();
        // Python takes bytecode for valid by a file's size and second, which two versions can share.
        variables.push(("PYTHONDONTWRITEBYTECODE".into(), "1".into()));
        let site = Site {
            top: self.worktree.path(),
            variables,
            sandbox: self.sandbox.as_ref(),
            worktree: Some(&self.worktree),
            has_siblings: self.has_siblings,
            config: &self.config,
            cancel: &self.cancel,
        };
        let before = self.worktree.git().files()?;
        let (outcome, _) = site.check(argv, &self.folder.path.join("check.log"))?;
        for left in self.worktree.git().files()?.difference(&before) {
            // A repository that a test made is listed as a folder, and harms no other check.
            let _ = fs::remove(&site.top.join(left.as_path()));
        }
        Ok(outcome)
    }
}

fn unique() -> String {
    let seed = format!(
        "{} {:?} {:?}",
        std::process::id(),
        std::thread::current().id(),
        std::time::Instant::now()
    );
    crate::model::sha256(seed)[..8].into()
}

fn not_set_up(failed: Option<Outcome>) -> Error {
    let why =
        failed.map(|it| format!(": {}\n{}", it.describe(), text::tail(it.output.trim(), 1500)));
    Error::new(
        Code::WorktreeUnfit,
        format!("a worktree could not be set up{}", why.unwrap_or_default()),
    )
    .hint("Fix the cause, or name the install command as worktree_setup in .banyan/config.yaml.")
}
