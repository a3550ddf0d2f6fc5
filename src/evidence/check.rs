//! Runs one check and reads its results. A failure is run again before it counts.

use std::path::{Path, PathBuf};

use super::junit::Reports;
use super::results::Outcome;
use crate::fs;
use crate::model::{Argv, Result};
use crate::process::sandbox::Sandbox;
use crate::process::{Cancel, Check, Environment, Exit, Variables};
use crate::scratch::Worktree;
use crate::workspace::Config;

/// A checkout or a scratch worktree, and how commands run there.
pub struct Site<'a> {
    pub top: &'a Path,
    pub variables: Variables,
    pub sandbox: Option<&'a Sandbox>,
    /// `None` in a checkout.
    pub worktree: Option<&'a Worktree>,
    /// Checks of other worktrees may be running too.
    pub has_siblings: bool,
    pub config: &'a Config,
    pub cancel: &'a Cancel,
}

impl<'a> Site<'a> {
    pub(super) fn for_installs(
        top: &'a Path,
        variables: Variables,
        config: &'a Config,
        cancel: &'a Cancel,
    ) -> Self {
        Self { top, variables, sandbox: None, worktree: None, has_siblings: false, config, cancel }
    }

    /// Runs a command that judges nothing, such as an install. What it prints goes to `log`.
    pub fn once(&self, argv: &Argv, log: &Path) -> Result<Outcome> {
        self.start(argv, &argv.0, &self.variables, log)
    }

    /// The output of a failure that was run again is kept beside `log`. The flag says that it had
    /// failed beside another worktree's check, which counts for nothing.
    pub fn check(&self, argv: &Argv, log: &Path) -> Result<(Outcome, bool)> {
        if let Some(failure) = self.rebuild(argv, log)? {
            return Ok((failure, false));
        }
        let (words, variables) = self.asking_for_names(argv);
        let siblings = self.worktree.filter(|_| self.has_siblings);
        let attempt = || {
            let reports = self.config.test_report().map(|path| Reports::watch(self.top.join(path)));
            let mut outcome = self.start(argv, &words, &variables, log)?;
            // A runner that was stopped may have written half a report.
            let reports = reports.filter(|_| outcome.exit_code.is_some());
            let reported = reports.map(|reports| reports.read()).transpose()?.flatten();
            outcome.results = outcome
                .results
                .take()
                .filter(|it| it.is_aborted || reported.is_none())
                .or(reported);
            Ok(outcome)
        };
        let shared = || match siblings {
            Some(worktree) => worktree.beside_siblings(self.cancel, attempt),
            None => Ok((attempt()?, false)),
        };
        let (first, was_crowded) = shared()?;
        let is_hopeless = first.cannot_start() || first.exit_code.is_none() && !was_crowded;
        if first.exit_code == Some(0) || is_hopeless {
            return Ok((first, false));
        }
        fs::rename(log, &PathBuf::from(log).with_extension("first.log"))?;
        match siblings {
            Some(worktree) if was_crowded => Ok((worktree.alone(self.cancel, attempt)?, true)),
            _ => Ok((first.confirmed_by(shared()?.0), false)),
        }
    }

    /// What `argv` comes to if the user's set-up fails on the files as they are now.
    fn rebuild(&self, argv: &Argv, log: &Path) -> Result<Option<Outcome>> {
        let exit = self.worktree.map(|it| it.rebuild(log, self.cancel)).transpose()?;
        let Some(exit) = exit.filter(|it| *it != Exit::Code(0)) else { return Ok(None) };
        fs::append(
            log,
            "\nError: worktree_setup failed when it ran again, for the changed files.\n",
        )?;
        Ok(Some(self.read(argv, exit, log)?.in_place_of(argv)))
    }

    /// By default pytest and Go name no test that passes, and Cargo stops at the first test program
    /// that fails. CTest does not say what in a test program failed.
    fn asking_for_names(&self, argv: &Argv) -> (Vec<String>, Variables) {
        let (mut words, mut variables) = (argv.0.clone(), self.variables.clone());
        let is_cargo = words.len() > 1 && words[0] == "cargo" && words[1] == "test";
        if is_cargo && !words.iter().any(|word| word == "--no-fail-fast") {
            words.insert(2, "--no-fail-fast".into());
        }
        let environment = Environment::inherited().with(variables.clone());
        let mut add = |name: &str, option: &str| {
            let old = environment.get(name).unwrap_or_default();
            variables.push((name.into(), format!("{old} {option}").trim().into()));
        };
        add("PYTEST_ADDOPTS", "-rpfE");
        if self.top.join("CMakeLists.txt").exists() {
            add("CTEST_OUTPUT_ON_FAILURE", "1");
        }
        let has_go = ["go.mod", "go.work"].iter().any(|name| self.top.join(name).exists());
        if has_go || words.iter().any(|word| word == "go" || word.contains("go test")) {
            add("GOFLAGS", "-v");
        }
        (words, variables)
    }

    fn start(
        &self,
        argv: &Argv,
        words: &[String],
        variables: &Variables,
        log: &Path,
    ) -> Result<Outcome> {
        let wrapped = self.sandbox.map(|sandbox| sandbox.wrap(words));
        let check = Check {
            argv: wrapped.as_deref().unwrap_or(words),
            cwd: self.top,
            variables,
            output: log,
            timeout: self.config.verify_timeout(),
            cancel: self.cancel,
        };
        let finished = check.run()?;
        let duration_ms = finished.duration.as_millis() as u64;
        Ok(Outcome { duration_ms, ..self.read(argv, finished.exit, log)? })
    }

    fn read(&self, argv: &Argv, exit: Exit, log: &Path) -> Result<Outcome> {
        let exit_code = match exit {
            Exit::Code(code) => Some(code),
            Exit::TimedOut => None,
        };
        let output = String::from_utf8_lossy(&fs::read_bytes(log, 16 * fs::MIB)?).into_owned();
        Ok(Outcome::read(argv, exit_code, output, self.top))
    }
}
