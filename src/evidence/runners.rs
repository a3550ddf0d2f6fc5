//! Reads the output of pytest, unittest, `node --test`, Jest, Vitest, `cargo test` and `go test`.
//! A runner is known by what it prints, so it may stand behind `npm test`, `make` or a script.

use std::path::Path;

use regex::{Captures, Regex};

use super::results::{Outcome, Results, UNLOADED};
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
        let runners = [pytest, unittest, node, jest, vitest, cargo, go];
        let mut results =
            runners.into_iter().filter_map(|runner| runner(&output)).reduce(Results::and);
        if let Some(results) = results.as_mut().filter(|it| !it.failed.is_empty()) {
            name_other_errors(results, &output);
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
    let coverage = lines!(
        r"^(?:FAIL Required test coverage|ERROR: Coverage for|Jest: .*[Cc]overage .*threshold)"
    );
    if coverage.is_match(output) {
        results.name("the coverage threshold", false);
    }
}

/// Whether a step of a script shows in `output`. `None` unless it is a runner or a linter that Banyan knows.
pub(super) fn has_run(words: &[String], output: &str) -> Option<bool> {
    let has = |wanted: &str| words.iter().any(|word| word.rsplit('/').next() == Some(wanted));
    let runner = match () {
        _ if has("pytest") => pytest,
        _ if has("unittest") => unittest,
        _ if has("jest") => jest,
        _ if has("vitest") => vitest,
        _ if has("node") && has("--test") => node,
        _ if has("cargo") && has("test") => cargo,
        _ if has("go") && has("test") => go,
        _ => {
            let linters = "tsc vue-tsc mypy pyright eslint biome ruff flake8 clippy vet";
            return linters.split(' ').any(has).then_some(false);
        }
    };
    Some(runner(output).is_some())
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
        ..Results::default()
    };
    summary.captures_iter(output).map(results).reduce(Results::and)
}

fn pytest(output: &str) -> Option<Results> {
    let summary = lines!(
        r"^(?:=+ )?(no tests ran|(?:\d+ (?:subtests? )?(?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|rerun)(?:, )?)+) in [\d.]+ ?s"
    );
    let test = lines!(
        r"^(PASSED|ERROR|FAILED|SUBFAILED[\[(].*?[\])]) (\S+?::[^\s\[]+(?:\[.*?\])?|\S+\.py)(?: - .*)?$"
    );
    let is_aborted =
        lines!(r"^!+ Interrupted: \d+ errors? during|^ImportError while loading conftest")
            .is_match(output);
    // What a failing test printed may hold the output of another pytest.
    let parts = Vec::from_iter(output.split("short test summary info").skip(1));
    let is_nested = output.contains("- Captured stdout") && parts.len() > 1;
    let own = if is_nested { parts[parts.len() - 1] } else { output };
    let counts = summed(summary, own);
    let mut results = counts.clone().unwrap_or_default();
    for found in test.captures_iter(own) {
        match (&found[1], &found[2]) {
            ("PASSED", name) => results.passed.insert(name.into()),
            (_, file) if !file.contains("::") => results.failed.insert(format!("{file}{UNLOADED}")),
            (_, name) => results.failed.insert(name.into()),
        };
    }
    results.passed.retain(|name| !results.failed.contains(name));
    let named = results.passed.len() + results.failed.len();
    if counts.is_none() {
        // `-qq` prints no summary.
        (results.ran, results.failures) = (named, results.failed.len());
    }
    let is_cut_short = lines!(r"^!+ (?:\S+ )?stopping after \d+ failures").is_match(own);
    (counts.is_some() || named > 0 || is_aborted).then_some(Results {
        is_aborted,
        is_cut_short,
        ..results
    })
}

fn unittest(output: &str) -> Option<Results> {
    let summary = lines!(r"^Ran (\d+) tests? in .*\n+(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$");
    let count = |found: Captures| {
        let of = |wanted: &[&str]| -> usize {
            let pairs = found.get(2).into_iter().flat_map(|it| it.as_str().split(", "));
            let pairs = pairs.filter_map(|pair| pair.split_once('='));
            pairs
                .filter(|it| wanted.contains(&it.0))
                .filter_map(|it| it.1.parse::<usize>().ok())
                .sum()
        };
        let skipped = of(&["skipped", "expected failures"]);
        let failures = of(&["failures", "errors", "unexpected successes"]);
        Results {
            ran: number(&found, 1).saturating_sub(skipped),
            failures,
            skipped,
            ..Results::default()
        }
    };
    let mut results = summary.captures_iter(output).map(count).reduce(Results::and)?;
    // Before Python 3.11, the brackets hold only the class.
    let id = |found: &Captures| match found[2].ends_with(&format!(".{}", &found[1])) {
        true => found[2].to_owned(),
        false => format!("{}.{}", &found[2], &found[1]),
    };
    for found in lines!(r"^(?:FAIL|ERROR): (\S+) \((\S+?)\)(.*)$").captures_iter(output) {
        if found[2].contains("_FailedTest") {
            results.ran = results.ran.saturating_sub(1);
            results.failed.insert(format!("{}{UNLOADED}", &found[1]));
        } else {
            results.failed.insert(id(&found) + &found[3]);
        }
    }
    let passes = lines!(r"^(\w+) \(([\w.]+)\)(?:\n.*?)?? \.\.\. ok$").captures_iter(output);
    results.passed = passes.map(|found| id(&found)).collect();
    Some(results)
}

fn node(output: &str) -> Option<Results> {
    let sum = |word: &str| -> Option<usize> {
        let counts = lines!(r"^[#ℹ] (\w+) (\d+)$").captures_iter(output);
        counts.filter(|it| it[1] == *word).map(|it| number(&it, 2)).reduce(usize::saturating_add)
    };
    let is_tap = lines!(r"^(?:not )?ok \d+ - ").is_match(output);
    if !is_tap {
        sum("pass")?;
    }
    let mut results = Results::default();
    // Node gives a file a line of its own when that declares no test, or cannot be loaded.
    let (is_file, mut files) = (lines!(r"^(?:/.*|\S*(?:test|spec)\S*)\.[cm]?[jt]sx?$"), 0);
    let mut add = |name: &str, has_passed: bool| match is_file.is_match(name) {
        true => {
            files += 1;
            results.failed.extend((!has_passed).then(|| format!("{name}{UNLOADED}")));
        }
        false => results.name(name, has_passed),
    };
    if is_tap {
        tap(output, &mut add);
    } else {
        let (live, recap) = output.split_once("✖ failing tests:").unwrap_or((output, output));
        for (text, mark) in [(live, "✔"), (recap, "✖")] {
            let tests = lines!(r"^ *([✔✖]) (.*) \([\d.]+ms\)$").captures_iter(text);
            tests.filter(|it| it[1] == *mark).for_each(|it| add(&it[2], mark == "✔"));
        }
    }
    let total = |words: [&str; 2]| words.into_iter().filter_map(sum).reduce(usize::saturating_add);
    results.failures = total(["fail", "cancelled"]).unwrap_or(results.failed.len());
    results.skipped = total(["skipped", "todo"]).unwrap_or(0);
    let passes = sum("pass").unwrap_or(results.passed.len());
    results.ran = passes.saturating_add(results.failures).saturating_sub(files);
    Some(results)
}

/// Calls `add` for each test that has no subtest, with the names of those around it before its own.
fn tap(output: &str, add: &mut impl FnMut(&str, bool)) {
    let line = lines!(r"^( *)(?:# Subtest: (.*)|(not )?ok \d+ - (.*?)( # (?i:SKIP|TODO).*)?)$");
    let (mut around, mut last_depth) = (Vec::<String>::new(), 0);
    for found in line.captures_iter(output) {
        let depth = found[1].len() / 4;
        around.truncate(depth);
        if let Some(opened) = found.get(2) {
            around.push(opened.as_str().into());
            continue;
        }
        let is_parent = std::mem::replace(&mut last_depth, depth) > depth;
        if !is_parent && found.get(5).is_none() {
            let names = Vec::from_iter(around.iter().map(String::as_str).chain([&found[4]]));
            add(&names.join(" > "), found.get(3).is_none());
        }
    }
}

fn jest(output: &str) -> Option<Results> {
    let mut results = summed(lines!(r"^Tests: +(.*\d+ total)$"), output)?;
    // The failures are all printed a second time.
    let own = output.split("Summary of all failing tests").next().unwrap_or(output);
    let mut file = None;
    for found in
        lines!(r"^ ?(PASS|FAIL) +(.+?)(?: \([\d.]+ m?s.*\))?$|^  ● (.+)$").captures_iter(own)
    {
        match (found.get(3).map(|title| title.as_str()), &file) {
            (None, _) => file = (&found[1] == "FAIL").then(|| found[2].to_owned()),
            (Some("Console"), _) | (_, None) => {}
            (Some("Test suite failed to run"), Some(file)) => {
                results.failures += usize::from(results.failed.insert(format!("{file}{UNLOADED}")));
            }
            (Some(title), Some(file)) => drop(results.failed.insert(format!("{file} › {title}"))),
        }
    }
    let suites = lines!(r"^Test Suites: .*\b\d+ of \d+ total$");
    results.is_cut_short = suites.is_match(output) && results.failures > 0 && results.skipped == 0;
    Some(results)
}

fn vitest(output: &str) -> Option<Results> {
    let mut results = summed(lines!(r"^ +Tests  (no tests|.*\(\d+\))$"), output)?;
    for found in lines!(r"^ FAIL  (.+?)( \[ .* \])?$").captures_iter(output) {
        match found.get(2) {
            None => drop(results.failed.insert(found[1].into())),
            Some(_) => {
                let is_new = results.failed.insert(format!("{}{UNLOADED}", &found[1]));
                results.failures += usize::from(is_new);
            }
        }
    }
    Some(results)
}

fn cargo(output: &str) -> Option<Results> {
    let is_aborted = lines!(r"^error: could not compile\b").is_match(output);
    let counts = summed(lines!(r"^test result: (?:ok|FAILED)\. (.*)$"), output);
    let lone = Vec::from_iter(lines!(r"^test (.+) \.\.\. FAILED$").captures_iter(output));
    let has_summary = counts.is_some();
    let mut results = counts.or((is_aborted || !lone.is_empty()).then(Results::default))?;
    // A doctest is named by its line, which any edit above it moves.
    let id =
        |name: &str| lines!(r" \(line \d+\)| - should panic$").replace_all(name, "").into_owned();
    for found in lines!(r"^test (.+) \.\.\. ok$").captures_iter(output) {
        results.name(&id(&found[1]), true);
    }
    for found in lines!(r"^failures:\n((?:    \S.*\n)+)\ntest result").captures_iter(output) {
        found[1].lines().for_each(|name| results.name(&id(name.trim()), false));
    }
    if !has_summary {
        lone.iter().for_each(|found| results.name(&id(&found[1]), false));
        (results.ran, results.failures) = (results.passed.len() + lone.len(), lone.len());
    }
    // A test program that crashes prints no summary.
    let has_crashed = lines!(r"^  process didn't exit successfully: .*\(signal").is_match(output);
    let has_stopped = lines!(r"^error: test failed, to rerun").is_match(output)
        && !lines!(r"^error: \d+ targets? failed").is_match(output);
    Some(Results { is_aborted: is_aborted || has_crashed, is_cut_short: has_stopped, ..results })
}

fn go(output: &str) -> Option<Results> {
    let line = lines!(r"^ *--- (PASS|FAIL|SKIP): (\S+) \(|^(ok  |FAIL|\?   )\t(\S+)(.*)$|^(PASS)$");
    let (mut results, mut tests) = (None::<Results>, Vec::<(String, String)>::new());
    for found in line.captures_iter(output) {
        if found.get(1).is_some() {
            tests.push((found[1].into(), found[2].into()));
        } else if found.get(6).is_some() {
            // The package passes, so those lines were printed by a test of a test library.
            tests.retain(|(verdict, _)| verdict != "FAIL");
        } else {
            let (package, mut own) = (&found[4], Results::default());
            let parents = std::collections::BTreeSet::from_iter(
                tests
                    .iter()
                    .filter_map(|(verdict, name)| Some((verdict, name.rsplit_once('/')?.0))),
            );
            for (verdict, name) in &tests {
                if verdict == "SKIP" {
                    own.skipped += 1;
                } else if !parents.contains(&(verdict, name)) {
                    own.name(&format!("{package}.{name}"), verdict == "PASS");
                }
            }
            own.ran = own.passed.len() + own.failed.len();
            if &found[3] == "FAIL" && own.failed.is_empty() {
                let is_unbuilt = found[5].ends_with("failed]");
                own.failed.insert(format!("{package}{}", if is_unbuilt { UNLOADED } else { "" }));
            }
            own.failures = own.failed.len();
            results = Some(results.unwrap_or_default().and(own));
            tests.clear();
        }
    }
    // A panic ends its package.
    results.map(|it| Results { is_cut_short: lines!(r"^panic: ").is_match(output), ..it })
}
