//! `node --test`, Jest, Vitest, Mocha and `bun test`.

use super::{Results, UNLOADED, counted, lines, number, summed};

pub(super) fn node(output: &str) -> Option<Results> {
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
    let placed = [
        lines!(r"^test at (?<file>.+):\d+:\d+\n✖ (?<name>.*) \([\d.]+ms\)$"),
        lines!(
            r"^ *not ok \d+ - (?<name>.*)\n(?: +\S.*\n){1,3}? +location: '(?<file>.+):\d+:\d+'$"
        ),
    ];
    for found in placed.iter().flat_map(|it| it.captures_iter(output)) {
        let is_it = |name: &&String| name.rsplit(" > ").next() == Some(&found["name"]);
        let names = results.failed.iter().filter(is_it);
        results.failed_in.extend(names.map(|name| (name.clone(), found["file"].into())));
    }
    let total = |words: [&str; 2]| words.into_iter().filter_map(sum).reduce(usize::saturating_add);
    results.failures = total(["fail", "cancelled"]).unwrap_or(results.failed.len());
    results.skipped = total(["skipped", "todo"]).unwrap_or(0);
    results.summaries = lines!(r"^[#ℹ] pass \d+$").find_iter(output).count();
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

pub(super) fn jest(output: &str) -> Option<Results> {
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

pub(super) fn vitest(output: &str) -> Option<Results> {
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

pub(super) fn mocha(output: &str) -> Option<Results> {
    let summary = lines!(r"^  (\d+ passing \(\w+\)(?:\n  \d+ (?:pending|failing))*)$");
    let count = |found: regex::Captures| Results {
        ran: counted(&found[1], &["passing", "failing"]),
        failures: counted(&found[1], &["failing"]),
        skipped: counted(&found[1], &["pending"]),
        summaries: 1,
        ..Results::default()
    };
    let mut results = summary.captures_iter(output).map(count).reduce(Results::and)?;
    let recap = &output[summary.find(output)?.start()..];
    for found in lines!(r"^  \d+\) ((?:.*\n {7,})*?.*):\n\n? {5,6}\S").captures_iter(recap) {
        results.name(&Vec::from_iter(found[1].lines().map(str::trim)).join(" > "), false);
    }
    // Nothing says that `--bail` stopped it, so it must be seen to go on.
    let goes_on = lines!(r"^ +1\) (?s:.*?)^  \d+ passing")
        .find(output)
        .is_some_and(|it| it.as_str().contains(['✔', '✓']));
    Some(Results { is_cut_short: results.failures == 1 && !goes_on, ..results })
}

pub(super) fn bun(output: &str) -> Option<Results> {
    let summaries = Some(lines!(r"^Ran \d+ tests? across \d+ files?\.").find_iter(output).count())
        .filter(|it| *it > 0)?;
    let count = |words: &[&str]| -> usize {
        lines!(r"^ +\d{1,9} \w+$").find_iter(output).map(|it| counted(it.as_str(), words)).sum()
    };
    let line = lines!(
        r"^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$|^(\(pass\)|✓|\(fail\)|✗) (.*?)(?: \[[\d.]+m?s\])?$|^# Unhandled error|^(\d+ tests? \w+:)$"
    );
    let (mut results, mut file, mut named) = (Results::default(), None, 0);
    for found in line.captures_iter(output) {
        match (found.get(1), found.get(2), file) {
            (Some(name), ..) => file = Some(name.as_str()),
            // What follows is a second listing.
            _ if found.get(4).is_some() => file = None,
            (_, _, None) => {}
            (_, Some(mark), Some(file)) => {
                let has_passed = matches!(mark.as_str(), "(pass)" | "✓");
                named += usize::from(!has_passed);
                results.name(&format!("{file} > {}", &found[3]), has_passed);
            }
            (_, None, Some(file)) => drop(results.failed.insert(format!("{file}{UNLOADED}"))),
        }
    }
    Some(Results {
        ran: count(&["pass"]).max(results.passed.len()) + named,
        failures: count(&["fail"]).max(results.failed.len()),
        skipped: count(&["skip", "todo"]),
        summaries,
        is_cut_short: lines!(r"^Bailed out after").is_match(output),
        ..results
    })
}
