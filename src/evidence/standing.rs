//! Whether a command's result counts against a change, given its result without the change. An
//! excuse covers only a named test that fails both times.

use std::collections::BTreeSet;

use super::results::Outcome;
use super::runners::workspaces::failing_packages;
use super::runners::{is_ctest, lines};
use crate::markdown::code;
use crate::model::text;

/// What one command says of a change.
#[derive(Debug, PartialEq)]
pub enum Standing {
    Passes,
    /// It fails, but only in tests that failed already.
    Excused,
    /// It fails before and after, and nothing tells whether for the same reason.
    Unverified(String),
    Broken(String),
}

impl Standing {
    pub fn of(before: Option<&Outcome>, after: &Outcome) -> Self {
        let argv = code(&after.argv);
        let had_tests = before.and_then(Outcome::ran).is_some_and(|ran| ran > 0);
        if after.is_green() {
            return match after.ran() {
                None if had_tests => Self::Broken(format!(
                    "{argv} exits with 0, but no longer prints a summary of its tests"
                )),
                Some(0) if had_tests => Self::Broken(format!("{argv} no longer runs any test")),
                _ => Self::Passes,
            };
        }
        if after.exit_code == Some(0) {
            // Some suites run failing tests on purpose, and let their summary through.
            return match before
                .filter(|it| it.exit_code == Some(0) && it.failures() >= after.failures())
            {
                Some(_) => Self::Passes,
                None => Self::Broken(format!("{}, yet it exits with 0", after.describe())),
            };
        }
        let new = newly_failing(before, after);
        let broken = |why: &str| match new.is_empty() || !after.is_finished() {
            true => Self::Broken(format!("{}{why}", after.describe())),
            false => Self::Broken(format!("{argv} newly fails {}{why}", names(&new))),
        };
        let Some(before) = before.filter(|before| !before.is_green()) else { return broken("") };
        let unverified =
            |why: &str| Self::Unverified(format!("{argv} fails before and after, and {why}"));
        let is_cut_short = |it: &Outcome| it.results.as_ref().is_some_and(|it| it.is_cut_short);
        if before.cannot_start() && after.cannot_start() {
            Self::Unverified(format!("{argv} cannot start"))
        } else if !before.is_finished() {
            broken(
                "; it did not get through its tests before the change either, which excuses nothing",
            )
        } else if !after.is_finished() || !new.is_empty() {
            broken("")
        } else if after.failed().is_empty() && before.failed().is_empty() {
            unverified("names no failing test")
        } else if after.failed().is_empty() {
            broken(" before its tests were through")
        } else if is_cut_short(after) {
            unverified("stops at its first failure, so later tests did not run")
        } else if after.failures() > before.failures() {
            Self::Broken(format!("{}, against {} before", after.describe(), before.failures()))
        } else if let Some(name) =
            after.failed().into_iter().find(|it| fails_elsewhere(before, after, it))
        {
            unverified(&format!(
                "{} now fails in another place: it has moved, or a test of the same name broke",
                code(name)
            ))
        } else if let [was, now] = [before, after].map(|it| failing_packages(&it.output))
            && !was.is_empty()
            && !now.is_subset(&was)
        {
            unverified(&format!("now also fails in {}", names(now.difference(&was))))
        } else if let (was @ 1.., now) = (before.complaints(), after.complaints())
            && now > was
        {
            unverified(&format!(
                "now reports {now} errors in {}, against {was}",
                names(after.failed())
            ))
        } else {
            Self::Excused
        }
    }
}

pub fn newly_failing<'a>(before: Option<&Outcome>, after: &'a Outcome) -> BTreeSet<&'a String> {
    let old = before.map(Outcome::failed).unwrap_or_default();
    let is_moved = |name: &String| before.is_some_and(|before| has_moved(before, after, name));
    after.failed().into_iter().filter(|name| !old.contains(name) && !is_moved(name)).collect()
}

/// Whether an old failure's `name` now fails in another place, where a test of that name may have passed.
fn fails_elsewhere(before: &Outcome, after: &Outcome, name: &String) -> bool {
    let Some((then, now)) = before.results.as_ref().zip(after.results.as_ref()) else {
        return false;
    };
    (then.passed.is_empty() || then.passed.contains(name))
        && then.failed_in.iter().any(|it| it.0 == *name)
        && now.failed_in.difference(&then.failed_in).any(|it| it.0 == *name)
}

/// Whether `name` is an old failure in another file: it is new, and its namesake is gone. Only a runner
/// that names the passes too can show that.
fn has_moved(before: &Outcome, after: &Outcome, name: &String) -> bool {
    let Some((then, now)) = before.results.as_ref().zip(after.results.as_ref()) else {
        return false;
    };
    let own = |name: &'_ str| name.split_once(".py::").map(|(_, own)| own.to_owned());
    let is_gone = |old: &&String| !now.passed.contains(*old) && !now.failed.contains(*old);
    let is_new = !then.passed.is_empty() && !then.passed.contains(name) && own(name).is_some();
    is_new && then.failed.iter().filter(is_gone).any(|old| own(old) == own(name))
}

impl Outcome {
    /// A Go test goes on after an error, and one of CTest's is often a whole program of tests. So one
    /// that failed already can still show a new error.
    fn complaints(&self) -> usize {
        if is_ctest(&self.output) {
            return lines!(r"^.*(?:\bFAIL|\bFail|\b[Ee]rror\b|\bERROR\b).*$")
                .find_iter(&self.output)
                .count();
        }
        let failed = lines!(r"^=== RUN .*\n((?:[ \t].*\n|=== (?:RUN|NAME) .*\n)*)--- FAIL: ");
        let complaint = lines!(r"^ +\S+_test\.go:\d+: ");
        failed.captures_iter(&self.output).map(|it| complaint.find_iter(&it[1]).count()).sum()
    }

    /// Whether something that failed here passes in `with`. A flake proves nothing.
    pub fn is_mended_in(&self, with: &Outcome) -> bool {
        if self.is_green() || !with.is_finished() {
            return false;
        }
        match self.failed() {
            failed if failed.is_empty() || !self.is_finished() => {
                with.flaky.is_empty() && (with.is_green() || !self.is_finished())
            }
            failed => {
                let is_mended =
                    |name: &&String| !with.flaky.contains(*name) && !with.failed().contains(name);
                (with.is_green() || !with.failed().is_empty()) && failed.iter().any(is_mended)
            }
        }
    }
}

pub fn names<T: std::fmt::Display>(tests: impl IntoIterator<Item = T>) -> String {
    text::list(tests.into_iter().map(code), 5)
}
