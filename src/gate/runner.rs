//! Reads the output of test runners that Banyan knows.

use std::collections::BTreeSet;

use regex::Regex;

/// One test's line in cargo, pytest, unittest, go, TAP, and the tick lists of node, jest and vitest.
const FAILED: &str = r"(?m)^\s*(?:test (\S+) \.\.\. FAILED|(?:FAILED|ERROR) (\S+::\S+)|(?:FAIL|ERROR): (\S+ \(.*\))|--- FAIL: (\S+)|not ok \d+ - (.+?)\s*$|[✖✕×] (.+?)(?: \(?[\d.]+ ?ms\)?)?\s*$)";
const PASSED: &str = r"(?m)^\s*(?:test (\S+) \.\.\. ok|ok \d+ - (.+?)\s*$)";

fn names<'a>(pattern: &str, output: &'a str) -> BTreeSet<&'a str> {
    let pattern = Regex::new(pattern).expect("the pattern is valid");
    let name = |found: regex::Captures<'a>| {
        found.iter().skip(1).flatten().next().map(|name| name.as_str())
    };
    pattern.captures_iter(output).filter_map(name).collect()
}

/// For a suite that failed both times: the tests that fail only now. When the first run named no
/// failure, it broke before any test ran, so nothing is known to have passed.
pub fn newly_failing<'a>(before: &str, after: &'a str) -> Vec<&'a str> {
    let (failed, passed) = (names(FAILED, before), names(PASSED, before));
    let passed_before = |name: &&str| {
        !failed.contains(name)
            && if passed.is_empty() { !failed.is_empty() } else { passed.contains(name) }
    };
    names(FAILED, after).into_iter().filter(passed_before).collect()
}
