//! Minitest and RSpec.

use super::{Results, counted, lines};

/// `summary` counts the tests by `word`, the skipped ones too.
fn summed(summary: &regex::Regex, word: &[&str], output: &str) -> Option<Results> {
    let count = |found: regex::Match| {
        let (line, _) = found.as_str().split_once(" occurred").unwrap_or((found.as_str(), ""));
        let skipped = counted(line, &["skips", "pending"]);
        Results {
            ran: counted(line, word).saturating_sub(skipped),
            failures: counted(line, &["failure", "failures", "error", "errors"]),
            skipped,
            summaries: 1,
            ..Results::default()
        }
    };
    summary.find_iter(output).map(count).reduce(Results::and)
}

pub(super) fn minitest(output: &str) -> Option<Results> {
    let summary =
        lines!(r"^\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips$");
    let mut results = summed(summary, &["runs", "tests"], output)?;
    for found in lines!(r"^ *(?:\d+\) )?(?:Failure|Error):\n(.+#test_.*?)(?: \[\S+:\d+\])?:?$")
        .captures_iter(output)
    {
        // A spec's test is numbered by its place in the file.
        results.name(&lines!(r"#test_\d{4}_").replace(&found[1], " "), false);
    }
    Some(Results { is_cut_short: output.contains("Interrupted. Exiting"), ..results })
}

pub(super) fn rspec(output: &str) -> Option<Results> {
    let summary = lines!(r"^\d+ examples?, \d+ failures?(?:, \d+ [a-z ]+)*$");
    let mut results = summed(summary, &["example", "examples"], output)?;
    for found in lines!(r"^rspec '?\./(\S+?)(?::\d+|\[[\d:]+\])'? # (.*)$").captures_iter(output) {
        results.name(&format!("{} > {}", &found[1], &found[2]), false);
    }
    // Nothing says that `--fail-fast` stopped it, so it must be seen to go on.
    let goes_on = lines!(r"^[.*]*F[.*]+$|\(FAILED - 1\)\n(?:\n\S.*\n)? +\S").is_match(output);
    Some(Results {
        is_aborted: output.contains("occurred outside of examples"),
        is_cut_short: results.failures == 1 && !goes_on,
        ..results
    })
}
