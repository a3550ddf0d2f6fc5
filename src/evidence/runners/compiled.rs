//! `cargo test`, `go test` and CTest.

use super::{Results, UNLOADED, lines, number, summed};

pub(super) fn cargo(output: &str) -> Option<Results> {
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
    let failures = lines!(
        r"^failures:\n((?:    \S.*\n)+)\ntest result.*(?:\n+error: \w+ failed, to rerun pass `(.*)`)?"
    );
    for found in failures.captures_iter(output) {
        for name in found[1].lines().map(|name| id(name.trim())) {
            results.name(&name, false);
            results.failed_in.extend(found.get(2).map(|target| (name, target.as_str().into())));
        }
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

pub(super) fn go(output: &str) -> Option<Results> {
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
            (own.failures, own.summaries) = (own.failed.len(), 1);
            results = Some(results.unwrap_or_default().and(own));
            tests.clear();
        }
    }
    // A panic ends its package.
    results.map(|it| Results { is_cut_short: lines!(r"^panic: ").is_match(output), ..it })
}

/// What CTest calls a test is often a whole program of them.
pub(in crate::evidence) fn is_ctest(output: &str) -> bool {
    lines!(r"^\d+% tests passed\b.* out of \d+$|^No tests were found!!!$").is_match(output)
}

pub(super) fn ctest(output: &str) -> Option<Results> {
    let mut results = is_ctest(output).then(Results::default)?;
    let mut is_through = true;
    for found in lines!(r"^ *(\d+)/(\d+) Test +#\d+: (?:(.+?) \.* +Passed +[\d.]+ sec$|.*\*\*\*(Skipped|Not Run \(Disabled\)))?").captures_iter(output) {
        found.get(3).inspect(|name| results.name(name.as_str(), true));
        results.skipped += usize::from(found.get(4).is_some());
        is_through = number(&found, 1) == number(&found, 2);
    }
    for list in lines!(r"^The following tests FAILED:\n((?:\t.*\n?)+)").captures_iter(output) {
        let names = lines!(r"^\t *\d+ - (.+) \(").captures_iter(&list[1]);
        names.for_each(|found| results.name(&found[1], false));
    }
    let failures = results.failed.len();
    Some(Results {
        ran: results.passed.len() + failures,
        failures,
        summaries: output.matches("% tests passed").count(),
        is_cut_short: !is_through,
        ..results
    })
}
