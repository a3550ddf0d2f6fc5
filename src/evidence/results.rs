//! What one command showed: how it ended, and what became of each test.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::markdown::code;
use crate::model::Argv;
use crate::process::CANNOT_START;

/// Ends the name of a file or package that failed before any of its tests could run.
pub(super) const UNLOADED: &str = " (cannot be loaded)";

/// Stands among the names of failed tests when a coverage threshold is missed.
pub(super) const COVERAGE: &str = "the coverage threshold";

/// The tests of one command, as far as its runner tells.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// How many passed or failed.
    pub ran: usize,
    pub failures: usize,
    pub skipped: usize,
    /// How many summaries these add up.
    #[serde(default)]
    pub summaries: usize,
    /// Empty for a runner that names only its failures.
    pub passed: BTreeSet<String>,
    pub failed: BTreeSet<String>,
    /// Each failure with its file or package, where its name may not tell it from another test.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub failed_in: BTreeSet<(String, String)>,
    /// The runner gave up before any test, as after a compile error.
    pub is_aborted: bool,
    /// The runner stopped at a failure, and left other tests out.
    pub is_cut_short: bool,
}

impl Results {
    /// A second test of the same name gets a number, so that neither hides the other.
    pub(super) fn name(&mut self, name: &str, has_passed: bool) {
        let names = if has_passed { &mut self.passed } else { &mut self.failed };
        let numbered = (2..).map(|number| format!("{name} ({number})"));
        let free = std::iter::once(name.to_owned()).chain(numbered).find(|it| !names.contains(it));
        names.extend(free);
    }

    /// As the results of one package among several. "" stands for none.
    pub(super) fn within(mut self, package: &str) -> Self {
        if !package.is_empty() {
            let unplaced =
                self.failed.iter().filter(|name| !self.failed_in.iter().any(|it| it.0 == **name));
            let places = self
                .failed_in
                .iter()
                .cloned()
                .chain(unplaced.map(|name| (name.clone(), String::new())));
            self.failed_in =
                places.map(|(name, place)| (name, format!("{package} {place}"))).collect();
        }
        self
    }

    /// One command may run several runners.
    pub(super) fn and(mut self, other: Self) -> Self {
        self.ran += other.ran;
        self.failures += other.failures;
        self.skipped += other.skipped;
        self.summaries += other.summaries;
        self.passed.extend(other.passed);
        self.failed.extend(other.failed);
        self.failed_in.extend(other.failed_in);
        self.is_aborted |= other.is_aborted;
        self.is_cut_short |= other.is_cut_short;
        self
    }
}

/// One command on one tree, after any failure has been run again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub argv: Argv,
    /// `None` when it ran out of time.
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// `None` for a runner that Banyan does not know, which is judged by its exit code.
    pub results: Option<Results>,
    /// What failed once and passed once. For an unknown runner, that is the command.
    pub flaky: BTreeSet<String>,
    #[serde(skip)]
    pub output: String,
}

impl Outcome {
    pub fn failed(&self) -> BTreeSet<&String> {
        self.results.iter().flat_map(|results| &results.failed).collect()
    }

    pub fn ran(&self) -> Option<usize> {
        self.results.as_ref().map(|results| results.ran)
    }

    pub fn failures(&self) -> usize {
        self.results.as_ref().map_or(0, |results| results.failures)
    }

    /// A summary that counts failures outweighs an exit code of 0.
    pub fn is_green(&self) -> bool {
        let has_only_flakes =
            !self.flaky.is_empty() && self.results.is_some() && self.is_finished();
        self.failures() == 0 && (self.exit_code == Some(0) || has_only_flakes)
    }

    pub fn cannot_start(&self) -> bool {
        self.exit_code == Some(CANNOT_START.into())
    }

    /// False after a timeout, and when the tests could not be collected.
    pub fn is_finished(&self) -> bool {
        let is_uncollected = |results: &Results| {
            let unloaded = results.failed.iter().filter(|name| name.ends_with(UNLOADED)).count();
            results.is_aborted || unloaded > 0 && results.ran == 0
        };
        self.exit_code.is_some() && !self.results.as_ref().is_some_and(is_uncollected)
    }

    /// This failure of a set-up, as the result of the check that it kept from running.
    pub(super) fn in_place_of(self, argv: &Argv) -> Self {
        let results = Some(Results { is_aborted: true, ..Results::default() });
        Self { argv: argv.clone(), results, ..self }
    }

    /// This run and `again` as one, in which only what failed both times has failed.
    pub(super) fn confirmed_by(self, mut again: Self) -> Self {
        match (&self.results, &mut again.results) {
            (Some(first), Some(second)) if !first.failed.is_empty() && !second.is_aborted => {
                let once = first.failed.symmetric_difference(&second.failed).cloned();
                again.flaky = once.collect();
                let before = second.failed.len();
                second.failed.retain(|name| first.failed.contains(name));
                second.failures = match second.failed.len() {
                    0 if before > 0 => 0,
                    now => second.failures.saturating_sub(before - now),
                };
                // A failure that names no test is not explained by a flake.
                if before == 0 && again.exit_code != Some(0) {
                    again.flaky.clear();
                }
            }
            _ if again.exit_code == Some(0) => again.flaky = [self.argv.to_string()].into(),
            _ => {}
        }
        again
    }

    /// Why this does not show the fault whose text is `prints`, if it does not.
    pub fn fails_to_show(&self, prints: &str) -> Option<String> {
        use crate::model::text::fold;
        let did = self.describe();
        match self {
            _ if self.cannot_start() || self.is_green() || self.exit_code.is_none() => Some(did),
            _ if fold(&self.output).contains(&fold(prints)) => None,
            _ => Some(format!("{did}, but did not print {}", code(prints))),
        }
    }

    /// "`pytest` ran 12 tests, and 1 failed".
    pub fn describe(&self) -> String {
        let (argv, tests) = (code(&self.argv), |count| crate::model::text::count(count, "test"));
        match (self.exit_code, &self.results) {
            (None, _) => format!("{argv} did not finish within verify_timeout"),
            _ if self.cannot_start() => format!("{argv} cannot start"),
            _ if !self.is_finished() => format!("{argv} cannot collect or build its tests"),
            (_, Some(it)) if self.is_green() => format!("{argv} passed {}", tests(it.ran)),
            (_, Some(it)) if it.failures > 0 => {
                format!("{argv} ran {}, with {} failing", tests(it.ran), it.failures)
            }
            (Some(0), _) => format!("{argv} passed, judged by its exit code alone"),
            (Some(status), _) => format!("{argv} failed with exit {status}"),
        }
    }
}
