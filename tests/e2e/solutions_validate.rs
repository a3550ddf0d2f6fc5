//! `solutions validate`: the v1 contract, and the YAML traps in the raw text.

use crate::support::*;

pub const BUG: &str = "---
title: Token refresh hangs
module: auth
date: 2026-06-10
problem_type: test_failure
component: authentication
severity: medium
symptoms:
  - The suite never ends
root_cause: async_timing
resolution_type: test_fix
tags: [token-refresh, timers]
---

## Problem

The refresh waits on a timer that the fake clock never fires.
";

/// `BUG` with `lines` as its last keys, from line 13.
pub fn bug_with(lines: &str) -> String {
    BUG.replace("timers]\n", &format!("timers]\n{lines}"))
}

fn validate(source: &str, flags: &[&str]) -> Output {
    let s = Sandbox::without_git();
    s.write("a.md", source);
    s.banyan(&[&["solutions", "validate", "a.md"], flags].concat())
}

#[track_caller]
fn assert_errors(output: Output, expected: &[(usize, &str)]) {
    let output = output.exits(1);
    let lines: Vec<_> = output.stdout.lines().collect();
    assert_eq!(lines.len(), expected.len(), "{}", output.stdout);
    for (line, (number, part)) in lines.iter().zip(expected) {
        assert_has(line, &format!("a.md:{number}: error: "));
        assert_has(line, part);
    }
}

#[test]
fn every_yaml_trap_is_named_with_its_line_and_the_quoted_text() {
    let source = bug_with(
        "related_pr: PR #685\napplies_when:\n  - Error: boom\n  - `make` fails\n  - *.rb files\n  \
         - @team asks\n  - %d is wrong\nissue: #12\nnote: a: b\nmodule: again\n",
    );
    let expected = [
        (13, "\"PR #685\""),
        (15, "\"Error: boom\""),
        (16, "\"`make` fails\""),
        (17, "\"*.rb files\""),
        (18, "\"@team asks\""),
        (19, "\"%d is wrong\""),
        (20, "\"#12\""),
        (21, "\"a: b\""),
        (22, "already set on line 3"),
    ];
    assert_errors(validate(&source, &[]), &expected);
    let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    assert_errors(validate(&windows, &[]), &expected);
}

#[test]
fn sound_yaml_and_extra_keys_raise_nothing() {
    let source = bug_with(
        "# a comment\nrelated_pr: \"PR #685\"\nurl: https://example.com/a#b\nnotes: |\n  - Error: boom #1\n\
         applies_when:\n- 'Error: boom'\n- \"one\n  two: #3\"\nlinks:\n  - path: a.rb\n    line: 3\n\
         first: &same C#\nsecond: *same\n",
    );
    let source = source.replace("medium", "medium # for now");
    validate(&source, &["--strict"]).exits(0).says("no faults");
}

#[test]
fn each_missing_field_and_bad_value_is_named_at_once() {
    assert_errors(
        validate("---\nseverity: bananas\n---\nText\n", &[]),
        &[
            (1, "`module`"),
            (1, "`date`"),
            (1, "`problem_type`"),
            (1, "`component`"),
            (2, "bananas"),
        ],
    );
    let source =
        bug_with("status: candidate\nclaim_type: tested\nintervention: x\nrails_version: 7.1\n")
            .replace("module", "modlue")
            .replace("06-10", "02-30")
            .replace("medium", "meduim")
            .replace("\n  - The suite never ends", "\n  [a, b, c, d, e, f]")
            .replace("root_cause: async_timing", "root_cause:")
            .replace("test_fix", "Test-Fix")
            .replace("token-refresh", "Token Refresh");
    assert_errors(
        validate(&source, &[]),
        &[
            (3, "rename `modlue`"),
            (4, "YYYY-MM-DD"),
            (7, "did you mean medium?"),
            (8, "at most 5"),
            (10, "`root_cause` is empty"),
            (11, "did you mean test_fix?"),
            (12, "\"token-refresh\""),
            (13, "`status` is a staging key"),
            (14, "`claim_type` is a staging key"),
            (15, "`intervention` is a staging key"),
            (16, "X.Y.Z"),
        ],
    );
}

#[test]
fn only_bugs_need_a_cause_only_strict_closes_the_lists_and_a_warning_passes() {
    let causeless = BUG.replace("root_cause: async_timing\n", "");
    assert_errors(validate(&causeless, &[]), &[(1, "`root_cause`")]);
    validate(&causeless.replace("test_failure", "convention"), &[]).exits(0);

    let open = BUG.replace("authentication", "cli").replace("async_timing", "race");
    validate(&open, &[]).exits(0);
    assert_errors(validate(&open, &["--strict"]), &[(6, "\"cli\""), (10, "\"race\"")]);

    validate(&bug_with("framework_version: 7.10\n"), &[]).exits(0).says("a.md:13: warning: ");
}

#[test]
fn no_bad_file_stops_the_scan() {
    let s = Sandbox::new();
    let level = |n: usize| format!("k{n}: &k{n} [{}]\n", vec![format!("*k{}", n - 1); 9].join(","));
    let bomb = format!("k0: &k0 [x]\n{}", (1..12).map(level).collect::<String>());
    let cases = [
        ("bomb", bug_with(&bomb).into_bytes(), "aliases"),
        ("deep", bug_with(&format!("k: {}\n", "[".repeat(50_000))).into_bytes(), "nest deeper"),
        ("huge", BUG.repeat(10_000).into_bytes(), "larger than the limit"),
        ("latin", b"---\nmodule: caf\xe9\n---\n".into(), "UTF-8"),
        ("bare", "Only text\n".into(), "no frontmatter"),
        ("titled", format!("# Title\n\n{BUG}").into_bytes(), "line 1"),
        ("unclosed", "---\nmodule: a\n".into(), "never closed"),
    ];
    cases.iter().for_each(|(name, bytes, _)| s.write(format!("docs/solutions/{name}.md"), bytes));
    s.write(".banyan/solutions/any/good.md", BUG);

    let report = s.banyan(&["solutions", "validate", "--json"]).exits(1).json();

    assert_eq!(report["data"]["checked"], 8);
    let findings = report["data"]["findings"].as_array().unwrap();
    assert_eq!(findings.len(), cases.len(), "{report}");
    for (name, _, cause) in cases {
        let found = findings.iter().find(|it| it["path"] == format!("docs/solutions/{name}.md"));
        assert_has(found.unwrap()["message"].as_str().unwrap(), cause);
    }
    s.banyan(&["solutions", "validate", ".banyan/solutions"]).exits(0);
    s.banyan(&["solutions", "validate", "nowhere"]).exits(2);
}

#[test]
fn the_example_that_agents_are_given_is_a_valid_candidate() {
    let s = Sandbox::without_git();
    let page = s.read(format!("{PROJECT}/references/conventions/solutions.md"));
    let example = page.split("```").nth(1).unwrap().trim_start_matches("markdown\n");
    s.write("lessons-staging/a.md", example);
    s.banyan(&["solutions", "validate", "--strict", "lessons-staging"]).exits(0).says("1 document");
}
