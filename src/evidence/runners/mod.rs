//! Reads the output of test runners. A runner is known by what it prints, so it may stand behind
//! `npm test`, `make` or a script.

mod compiled;
mod javascript;
mod python;
mod ruby;
pub(super) mod workspaces;

use std::path::Path;

use regex::{Captures, Regex};

pub(super) use self::compiled::is_ctest;
use self::compiled::{cargo, ctest, go};
use self::javascript::{bun, jest, mocha, node, vitest};
use self::python::{pytest, unittest};
use self::ruby::{minitest, rspec};
use super::results::{COVERAGE, Outcome, Results, UNLOADED};
use crate::gate::weakening::has_test_name;
use crate::model::Argv;

/// A pattern for whole lines, compiled at its first use.
macro_rules! lines {
    ($source:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(concat!("(?m)", $source)).expect("a valid pattern")
        });
        &*PATTERN
    }};
}
pub(super) use lines;

impl Outcome {
    /// `top` is where it ran, which must not be part of a test's name.
    pub fn read(argv: &Argv, exit_code: Option<i32>, output: String, top: &Path) -> Self {
        let plain = lines!(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\(B|\r").replace_all(&output, "");
        let output = plain.replace(&format!("{}/", top.display()), "");
        let parts = workspaces::by_package(&output, |part| read(part).is_some());
        let of_package = |(package, part): &(&str, String)| Some(read(part)?.within(package));
        let mut results = parts.iter().filter_map(of_package).reduce(Results::and);
        if let Some(results) = results.as_mut().filter(|it| !it.failed.is_empty()) {
            parts.iter().for_each(|(_, part)| name_other_errors(results, part));
            results.is_cut_short |= workspaces::has_left_out_packages(&output, top);
        }
        Self {
            argv: argv.clone(),
            exit_code,
            duration_ms: 0,
            results,
            flaky: Default::default(),
            output,
        }
    }
}

fn read(output: &str) -> Option<Results> {
    let runners = [pytest, unittest, node, jest, vitest, mocha, bun, cargo, go, minitest, rspec];
    // CTest shows what a runner inside it printed only while that fails.
    let outside = lines!(r"^Test project (?s:.*?)^\d+% tests passed").replace_all(output, "");
    runners
        .into_iter()
        .filter_map(|runner| runner(&outside))
        .chain(ctest(output))
        .reduce(Results::and)
}

/// What fails a command beside its tests. Once a test fails, the exit code no longer shows these.
fn name_other_errors(results: &mut Results, output: &str) {
    let unhandled =
        lines!(r"^⎯+ (?:Unhandled (?:Rejection|Source Error|Error)|Uncaught Exception) ⎯+\n+(.+)$");
    for found in unhandled.captures_iter(output) {
        results.name(&crate::model::text::clip(&found[1], 120), false);
    }
    for found in lines!(r"^(\S+?)(?:\(\d+,\d+\):|:\d+:\d+ -) error (TS\d+):").captures_iter(output)
    {
        results.name(&format!("{} {}", &found[1], &found[2]), false);
    }
    if misses_coverage(output) {
        results.failed.insert(COVERAGE.into());
    }
}

pub(super) fn misses_coverage(output: &str) -> bool {
    lines!(r"^(?:FAIL Required test coverage|ERROR: Coverage for|Jest: .*[Cc]overage .*threshold)")
        .is_match(output)
}

/// Tells of each step of a script in turn whether it shows in `output`. `None` unless it is a runner or a
/// linter that Banyan knows. One summary accounts for one step.
pub(super) fn has_run(output: &str) -> impl FnMut(&[String]) -> Option<bool> {
    let mut asked = Vec::new();
    move |words| {
        let has = |wanted: &str| words.iter().any(|word| word.rsplit('/').next() == Some(wanted));
        let has_test_file = words.iter().any(|word| has_test_name(word));
        let (name, results) = match () {
            _ if has("pytest") => ("pytest", pytest(output)),
            _ if has("unittest") => ("unittest", unittest(output)),
            _ if has("jest") => ("jest", jest(output)),
            _ if has("vitest") => ("vitest", vitest(output)),
            _ if has("mocha") => ("mocha", mocha(output)),
            _ if has("ctest") => ("ctest", ctest(output)),
            _ if has("rspec") => ("rspec", rspec(output)),
            _ if has("ruby") && has_test_file || has("rake") && has("test") => {
                ("minitest", minitest(output))
            }
            _ if words.starts_with(&["bun".into(), "test".into()]) => ("bun", bun(output)),
            _ if has("node") && has("--test") => ("node", node(output)),
            _ if has("cargo") && has("test") => ("cargo", cargo(output)),
            _ if has("go") && has("test") => ("go", go(output)),
            _ => {
                let linters = "tsc vue-tsc mypy pyright eslint biome ruff flake8 clippy vet";
                return linters.split(' ').any(has).then_some(false);
            }
        };
        asked.push(name);
        let turn = asked.iter().filter(|it| **it == name).count();
        Some(results.is_some_and(|it| turn <= it.summaries.max(1)))
    }
}

/// The sum of the numbers before these words, in "2 failed, 1 passed".
fn counted(summary: &str, words: &[&str]) -> usize {
    let pairs = lines!(r"(\d{1,9}) (\w+)").captures_iter(summary);
    pairs.filter(|it| words.contains(&&it[2])).map(|it| number(&it, 1)).sum()
}

fn number(found: &Captures, group: usize) -> usize {
    found.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0)
}

/// `None` without a summary. Several add up.
fn summed(summary: &Regex, output: &str) -> Option<Results> {
    let results = |found: Captures| Results {
        ran: counted(&found[1], &["passed", "failed", "xpassed"]),
        failures: counted(&found[1], &["failed", "error", "errors"]),
        skipped: counted(&found[1], &["skipped", "xfailed", "ignored", "todo"]),
        summaries: 1,
        ..Results::default()
    };
    summary.captures_iter(output).map(results).reduce(Results::and)
}
