//! The rules on results, as values.

use std::path::Path;

use super::sides::is_test_side;
use super::{Outcome, Standing, junit};

/// A run of pytest in which the tests with a capital letter fail.
fn pytest(exit_code: i32, tests: &str) -> Outcome {
    let line = |name: char| match name.is_uppercase() {
        true => format!("FAILED t.py::{} - assert 0\n", name.to_lowercase()),
        false => format!("PASSED t.py::{name}\n"),
    };
    let failed = tests.chars().filter(char::is_ascii_uppercase).count();
    let summary = format!("{failed} failed, {} passed in 0.1s\n", tests.len() - failed);
    printed(Some(exit_code), &(String::from_iter(tests.chars().map(line)) + &summary))
}

fn printed(exit_code: Option<i32>, output: &str) -> Outcome {
    Outcome::read(&"pytest".parse().unwrap(), exit_code, output.into(), Path::new("/top"))
}

fn word(standing: Standing) -> &'static str {
    match standing {
        Standing::Passes => "passes",
        Standing::Excused => "excused",
        Standing::Unverified(_) => "unverified",
        Standing::Broken(_) => "broken",
    }
}

#[test]
fn an_excuse_covers_only_a_named_test_that_fails_before_and_after() {
    let uncollected = || {
        printed(
            Some(2),
            "ERROR t.py\n!!! Interrupted: 1 error during collection !!!\n1 error in 0.1s\n",
        )
    };
    let stopped = || {
        printed(Some(1), "FAILED t.py::a\n!!! stopping after 1 failures !!!\n1 failed in 0.1s\n")
    };
    let (silent, slow) = (|code| printed(Some(code), ""), || printed(None, "FAILED t.py::a\n"));
    let rows = [
        (pytest(1, "Ab"), pytest(0, "ab"), "passes"),
        (pytest(1, "Ab"), pytest(1, "Abc"), "excused"),
        (pytest(1, "Ab"), pytest(1, "aB"), "broken"),
        (pytest(1, "Ab"), pytest(1, "AbC"), "broken"),
        (pytest(1, "Ab"), pytest(0, "Ab"), "broken"),
        (pytest(0, "Ab"), pytest(0, "Ab"), "passes"),
        (pytest(0, "ab"), silent(0), "broken"),
        (pytest(0, "ab"), pytest(0, ""), "broken"),
        (pytest(1, "Ab"), silent(1), "broken"),
        (uncollected(), uncollected(), "broken"),
        (uncollected(), pytest(1, "Ab"), "broken"),
        (uncollected(), pytest(0, "ab"), "passes"),
        (slow(), slow(), "broken"),
        (stopped(), stopped(), "unverified"),
        (silent(1), silent(1), "unverified"),
        (silent(0), silent(1), "broken"),
        (pytest(1, "Ab").confirmed_by(pytest(0, "ab")), pytest(1, "Ab"), "broken"),
        (pytest(1, "Abc"), pytest(1, "ABc").confirmed_by(pytest(1, "AbC")), "excused"),
        (pytest(0, "ab"), pytest(1, "Ab").confirmed_by(pytest(1, "aB")), "passes"),
        (pytest(0, "ab"), pytest(1, "Ab").confirmed_by(silent(1)), "broken"),
    ];
    for (at, (before, after, expected)) in rows.into_iter().enumerate() {
        assert_eq!(word(Standing::of(Some(&before), &after)), expected, "row {at}");
    }
}

#[test]
fn a_flake_on_either_side_shows_no_fix() {
    let flaky = || pytest(1, "Ab").confirmed_by(pytest(0, "ab"));
    assert!(pytest(1, "Ab").is_mended_in(&pytest(0, "ab")));
    assert!(!flaky().is_mended_in(&pytest(0, "ab")));
    assert!(!pytest(1, "Ab").is_mended_in(&flaky()));
    assert!(!pytest(1, "Ab").is_mended_in(&pytest(1, "Ab")));
}

#[test]
fn the_test_side_is_tests_fixtures_snapshots_and_runner_config() {
    let tests = "tests/data/a.json a_test.go pkg/testdata/a.golden src/a.test.ts src/__snapshots__/a.snap \
                 conftest.py pytest.ini jest.config.js crates/a/tests/it.rs src/test/java/ATest.java";
    let code = "src/lib.rs src/tests.rs src/contest.py latest.js README.md package.json testing.go";
    assert_eq!(tests.split(' ').find(|path| !is_test_side(path)), None);
    assert_eq!(code.split(' ').find(|path| is_test_side(path)), None);
}

#[test]
fn a_report_gives_names_and_a_broken_one_is_refused() {
    let case = |name: &str, inner: &str| {
        format!("<testcase classname='c' name='{name}'>{inner}</testcase>")
    };
    let cases = [
        case("a &lt; b", ""),
        case("b", "<failure/>"),
        case("b", "<error>x</error>"),
        case("d", "<skipped/>"),
    ];
    let results = junit::parse(&format!(
        "<?xml version='1.0'?>\r\n<testsuite>{}</testsuite>",
        cases.concat()
    ))
    .unwrap();
    assert_eq!(
        Vec::from_iter(results.passed.iter().chain(&results.failed)),
        ["c.a < b", "c.b", "c.b (2)"]
    );
    assert_eq!((results.ran, results.skipped), (3, 1));
    for broken in ["", "{}", "<testsuite><testcase name='a'>", "<testsuite></a>"] {
        assert!(junit::parse(broken).is_err(), "{broken}");
    }
}

#[test]
fn rspec_is_read_and_must_be_seen_to_go_on_after_a_failure() {
    let rspec = |progress: &str, name: &str| {
        let summary = "3 examples, 1 failure, 1 pending\n\nFailed examples:\n";
        printed(
            Some(1),
            &format!(
                "{progress}\n\nFailures:\n\n  1) Calc\n\n{summary}\nrspec ./spec/a_spec.rb:3 # Calc {name}\n"
            ),
        )
    };
    for (progress, name, expected) in [
        ("F.*", "old", "excused"),
        ("Calc\n  old (FAILED - 1)\n  good", "old", "excused"),
        ("*.F", "old", "unverified"),
        (".F*", "good", "broken"),
    ] {
        let standing = Standing::of(Some(&rspec("F.*", "old")), &rspec(progress, name));
        assert_eq!(word(standing), expected, "{progress}");
    }
    assert_eq!(rspec("F.*", "old").ran(), Some(2));
}

#[test]
fn turborepo_and_nx_must_have_reached_each_package() {
    let turbo = |packages: usize| {
        let tests = ["cache miss, executing 0", "# pass 1", "# fail 1", "not ok 1 - old"]
            .map(|line| format!("a:test: {line}\n"));
        printed(
            Some(1),
            &format!(
                "• Running test in {packages} packages\n{}Failed:    a#test\n",
                tests.concat()
            ),
        )
    };
    assert_eq!(word(Standing::of(Some(&turbo(1)), &turbo(1))), "excused");
    assert_eq!(word(Standing::of(Some(&turbo(2)), &turbo(2))), "unverified");
    let nx =
        pytest(1, "Ab").output + "Tasks not run because their dependencies failed:\n- b:test\n";
    let nx = printed(Some(1), &nx);
    assert_eq!(word(Standing::of(Some(&nx), &nx)), "unverified");
}

#[test]
fn a_refused_write_is_not_laid_to_the_program_that_reports_it() {
    let advice = |line| printed(Some(1), line).denial().map(|it| it.1);
    assert_eq!(
        advice("/bin/sh: cannot open out: Permission denied").unwrap(),
        "writable: [FOLDER]"
    );
    assert_eq!(
        advice("/bin/sh: cannot open /usr/x/y: Permission denied").unwrap(),
        "writable: [/usr]"
    );
}
