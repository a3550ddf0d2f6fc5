//! pytest and unittest.

use regex::Captures;

use super::{Results, UNLOADED, lines, number, summed};

pub(super) fn pytest(output: &str) -> Option<Results> {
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

pub(super) fn unittest(output: &str) -> Option<Results> {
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
            summaries: 1,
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
