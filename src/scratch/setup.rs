//! The user's `worktree_setup`. One that builds or generates something runs again whenever the files
//! have changed, or the checks would test what it made from other code.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::furnish::is_dependencies;
use super::installs::Runner;
use super::worktree::Worktree;
use crate::fs;
use crate::gate::pattern;
use crate::git::{Change, Tree, old_sides};
use crate::model::{Argv, Result};
use crate::process::{Cancel, Check, Exit};
use crate::workspace::Workspace;

/// Beside the worktree's record, in its git directory.
const BUILT: &str = "banyan-built.json";

/// What a set-up that builds has done.
#[derive(Serialize, Deserialize)]
struct Built {
    /// `None` while it is under way, and after it has failed.
    from: Option<Tree>,
    /// The paths that it made. A folder may have gained source files since.
    made: Vec<PathBuf>,
}

impl Worktree {
    /// `worktree_setup`, told where the user's checkout is.
    pub(super) fn setup(&self) -> Option<Argv> {
        let checkout = format!("BANYAN_CHECKOUT={}", self.record.checkout.display());
        Some(Argv([&["env".into(), checkout], &self.config.worktree_setup()?.0[..]].concat()))
    }

    /// Runs `setup`, and notes what it built.
    pub(super) fn set_up(&self, setup: &Argv, run: Runner) -> Result<bool> {
        let nature = self.config.worktree_setup().map_or(Nature::Copies, Nature::of);
        if nature == Nature::Copies {
            return run(setup);
        }
        let known = self.built()?.map(|it| it.made);
        known.iter().try_for_each(|made| self.unlink(made))?;
        let before = self.listing()?;
        if !run(setup)? {
            return Ok(false);
        }
        let mut made = self.listing()?;
        made.retain(|path| !path.starts_with(".banyan") && before.binary_search(path).is_err());
        made.dedup_by(|inner, outer| inner.starts_with(outer));
        // An install may build too, as npm does with a `prepare` script.
        let is_product = |path: PathBuf| {
            (path.is_dir() || nature == Nature::Unknown)
                && !path.is_symlink()
                && !is_dependencies(&path)
        };
        let has_product = made.iter().map(|path| self.path().join(path)).any(is_product);
        if has_product || known.is_some() || nature == Nature::Unknown && self.can_set_up_again() {
            made.extend(known.into_iter().flatten());
            made.sort();
            made.dedup();
            self.note(Built { from: Some(self.git.snapshot()?), made })?;
        }
        Ok(true)
    }

    fn listing(&self) -> Result<Vec<PathBuf>> {
        let mut paths = self.git.ignored_paths()?;
        paths.extend(self.git.files()?.iter().map(|path| path.as_path().to_owned()));
        paths.sort();
        Ok(paths)
    }

    fn can_set_up_again(&self) -> bool {
        !self.record.setup_needs_bare && !self.record.setup_runs_once
    }

    /// Tries on unchanged files what `rebuild` does, so that a later failure can be laid to a change.
    /// After a failure the worktree is of no use.
    pub(super) fn can_rebuild(&self, cancel: &Cancel) -> Result<bool> {
        let Some(built) = self.built()?.filter(|_| self.can_set_up_again()) else {
            return Ok(true);
        };
        let log = self.git.own_dir().join("banyan-built.log");
        Ok(self.build_again(built.made, &self.git.snapshot()?, false, &log, cancel)?
            == Exit::Code(0))
    }

    /// Whether it holds what was built from other files than `tree`, by a set-up that cannot run again.
    pub fn is_stuck_with_other_build(&self, tree: &Tree) -> Result<bool> {
        Ok(!self.can_set_up_again()
            && self.built()?.is_some_and(|it| it.from.as_ref() != Some(tree)))
    }

    /// Brings what the set-up built up to the files as they are. What it prints goes to `log`.
    pub fn rebuild(&self, log: &Path, cancel: &Cancel) -> Result<Exit> {
        let Some(built) = self.built()?.filter(|_| self.can_set_up_again()) else {
            return Ok(Exit::Code(0));
        };
        let now = self.git.snapshot()?;
        match built.from.and_then(|from| self.git.diff(&from, &now).ok()) {
            Some(changes) if changes.is_empty() => Ok(Exit::Code(0)),
            // Few builds remove what they made from a file that is gone.
            changes => {
                let afresh = changes.is_none_or(|all| all.iter().any(|it| it.new.is_absent()));
                self.build_again(built.made, &now, afresh, log, cancel)
            }
        }
    }

    /// It now runs what an agent wrote, so it is confined as a check is. The files that git sees stay as they are.
    fn build_again(
        &self,
        made: Vec<PathBuf>,
        before: &Tree,
        afresh: bool,
        log: &Path,
        cancel: &Cancel,
    ) -> Result<Exit> {
        let Some(setup) = self.setup() else { return Ok(Exit::Code(0)) };
        self.note(Built { from: None, made: made.clone() })?;
        let shared = Workspace::discover(self.path())?.shared().to_owned();
        let sandbox = self.config.sandboxed().then(|| self.sandbox(&shared)).transpose()?;
        let argv = sandbox.as_ref().map_or(setup.0.clone(), |it| it.wrap(&setup.0));
        let (variables, timeout) = (&self.variables(), self.config.verify_timeout());
        let attempt = |afresh: bool| {
            self.unlink(&made)?;
            if afresh {
                self.git.remove_ignored(&made)?;
            }
            let check =
                Check { argv: &argv, cwd: self.path(), variables, output: log, timeout, cancel };
            check.run().map(|finished| finished.exit)
        };
        let exit = match attempt(afresh)? {
            // Like `mkdir build`, it may fail only because its work is there.
            Exit::Code(1..) if !afresh && !made.is_empty() => attempt(true)?,
            exit => exit,
        };
        let changes = self.git.diff(before, &self.git.snapshot()?)?;
        let is_its_own =
            |it: &Change| it.is_added() && made.iter().any(|path| path == it.path.as_path());
        let rewritten = old_sides(changes.iter().filter(|it| !is_its_own(it)));
        self.git.write_files(&self.git.contents(&rewritten, None)?)?;
        Self::at(&self.git, &self.config)?.map(|mut own| own.mend()).transpose()?;
        if exit == Exit::Code(0) {
            self.note(Built { from: Some(self.git.snapshot()?), made })?;
        }
        Ok(exit)
    }

    /// Removes the links that it made to the user's files. A second `ln -s` would write through them.
    fn unlink(&self, made: &[PathBuf]) -> Result<()> {
        let walks =
            made.iter().map(|path| WalkDir::new(self.path().join(path)).follow_root_links(false));
        let found = walks.flat_map(|walk| {
            walk.into_iter().filter_entry(|it| it.path_is_symlink() || !is_dependencies(it.path()))
        });
        let leads_out = |path: &PathBuf| {
            path.is_symlink() && path.is_dir() && !fs::resolve(path).starts_with(self.path())
        };
        found
            .flatten()
            .map(|it| it.into_path())
            .filter(leads_out)
            .try_for_each(|link| fs::remove(&link))
    }

    fn note(&self, built: Built) -> Result<()> {
        fs::replace(
            &self.git.own_dir().join(BUILT),
            &serde_json::to_vec(&built).unwrap_or_default(),
        )
    }

    fn built(&self) -> Result<Option<Built>> {
        let bytes = fs::read_if_present(&self.git.own_dir().join(BUILT), 16 * fs::MIB)?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }
}

/// What a set-up does, as far as its words tell.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Nature {
    Copies,
    Installs,
    Unknown,
}

impl Nature {
    fn of(setup: &Argv) -> Self {
        static KNOWN: LazyLock<Regex> = LazyLock::new(|| {
            let copies = "cp|ln|mkdir|cd|touch|git (?:clone|submodule|lfs)";
            let installs = r"(?:npm|pnpm|yarn|bun) (?:ci|i|install)|(?:poetry|bundle|composer) install|uv (?:sync|venv)|\S+ -m venv|(?:\S+ (?:-m )?)?\S*pip3? install -[er]";
            pattern(&format!("^(?:({copies})|{installs})(?: |$)"))
        });
        let line = match &setup.0[..] {
            [shell, option, line] if shell.ends_with("sh") && option.ends_with('c') => line.clone(),
            words => words.join(" "),
        };
        let steps =
            line.split(['&', ';', '|', '\n']).map(str::trim).filter(|step| !step.is_empty());
        let nature = |step| match KNOWN.captures(step) {
            Some(known) if known.get(1).is_some() => Self::Copies,
            Some(_) => Self::Installs,
            None => Self::Unknown,
        };
        steps.map(nature).max().unwrap_or(Self::Copies)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_up_may_build_unless_each_step_is_known_not_to() {
        for (line, nature) in [
            ("cp a b", Nature::Copies),
            ("sh -c 'git submodule update; ln -s a b'", Nature::Copies),
            ("sh -c 'cp a b && npm ci'", Nature::Installs),
            ("sh -c 'python3 -m venv .venv && .venv/bin/pip install -e .'", Nature::Installs),
            ("pip install .", Nature::Unknown),
            ("sh -c 'npm ci && npm run build'", Nature::Unknown),
            ("cpack", Nature::Unknown),
            ("./setup.sh", Nature::Unknown),
        ] {
            assert_eq!(Nature::of(&line.parse().unwrap()), nature, "{line}");
        }
    }
}
