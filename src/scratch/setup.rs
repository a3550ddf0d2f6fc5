//! The user's `worktree_setup`. One that builds or generates something runs again whenever the files
//! have changed, or the checks would test what it made from other code.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::furnish::is_dependencies;
use super::installs::Runner;
use super::worktree::Worktree;
use crate::fs;
use crate::git::Tree;
use crate::model::{Argv, Result};

/// Beside the worktree's record, in its git directory.
const BUILT: &str = "banyan-built.json";

/// What a set-up that builds has done.
#[derive(Serialize, Deserialize)]
struct Built {
    /// `None` while it is under way, and after it has failed.
    from: Option<Tree>,
    /// The ignored paths that it made.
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
        let (before, known) = (self.git.ignored_paths()?, self.built()?.map(|it| it.made));
        if !run(setup)? {
            return Ok(false);
        }
        let mut made = self.git.ignored_paths()?;
        made.retain(|path| !path.starts_with(".banyan") && !before.contains(path));
        made.dedup_by(|inner, outer| inner.starts_with(outer));
        let is_product =
            |path: PathBuf| path.is_dir() && !path.is_symlink() && !is_dependencies(&path);
        let has_product = made.iter().map(|path| self.path().join(path)).any(is_product);
        let builds = match self.config.worktree_setup().map(Nature::of) {
            Some(Nature::Copies) => false,
            Some(Nature::Unknown) if !self.record.setup_needs_bare => true,
            // An install may build too, as npm does with a `prepare` script.
            _ => has_product || known.is_some(),
        };
        if builds {
            made.extend(known.into_iter().flatten());
            made.sort();
            made.dedup();
            self.note(Built { from: Some(self.git.snapshot()?), made })?;
        }
        Ok(true)
    }

    /// Brings what the set-up built up to the files as they are. False when it fails on them.
    pub fn rebuild(&self, run: Runner) -> Result<bool> {
        let Some((built, setup)) = self.built()?.zip(self.setup()) else { return Ok(true) };
        if built.from == Some(self.git.snapshot()?) {
            return Ok(true);
        }
        self.note(Built { from: None, made: built.made.clone() })?;
        if self.set_up(&setup, run)? {
            return Ok(true);
        }
        // Like `mkdir build`, it may fail only because its work is there.
        for path in built.made.iter().map(|path| self.path().join(path)) {
            let _ = std::fs::remove_dir_all(&path).or_else(|_| std::fs::remove_file(&path));
        }
        self.set_up(&setup, run)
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
            Regex::new(&format!("^(?:({copies})|{installs})(?: |$)")).expect("a valid pattern")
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
