//! Knows the common test runners, and tells from their output when no test ran.

use super::pattern;
use crate::model::Argv;

/// The command is just a known test runner, or the usual wrapper of one.
pub fn is_test_runner(argv: &Argv) -> bool {
    let program = |word: &'_ str| word.rsplit('/').next().unwrap_or(word).to_owned();
    let words: Vec<&str> = argv.0.iter().map(String::as_str).collect();
    let mut rest = words.as_slice();
    while let [first, tail @ ..] = rest {
        let operands: Vec<&str> =
            tail.iter().copied().filter(|word| !word.starts_with(['-', '+'])).collect();
        let is_task =
            |word: &&str| word.split([':', '-', '_']).any(|it| it == "test" || it == "tests");
        let name = program(first);
        rest = match (
            name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
            &operands[..],
        ) {
            ("pytest" | "py.test" | "jest" | "vitest" | "tox" | "nox" | "gotestsum", _) => {
                return true;
            }
            ("cargo", ["test" | "t" | "nextest", ..]) | ("go", ["test", ..]) => return true,
            ("node", _) => return tail.contains(&"--test"),
            ("python" | "pypy", _) => {
                return tail.windows(2).any(|pair| matches!(pair, ["-m", "pytest" | "unittest"]));
            }
            ("sh" | "bash", _) => {
                let ["-c", line] = tail else { return false };
                let is_simple = !line.contains([';', '&', '|', '\n']);
                return is_simple && line.parse().is_ok_and(|inner| is_test_runner(&inner));
            }
            ("make" | "gmake" | "just", tasks) => return tasks.iter().any(is_task),
            ("npm" | "pnpm" | "yarn" | "bun", [next, ..])
                if ["exec", "dlx", "x"].contains(next) =>
            {
                &tail[1..]
            }
            ("npm" | "pnpm" | "yarn" | "bun", tasks) => {
                return tasks.iter().any(|it| is_task(it) || ["t", "jest", "vitest"].contains(it));
            }
            ("uv" | "poetry" | "pipenv" | "pdm" | "hatch", ["run", ..]) => &tail[1..],
            ("env" | "npx" | "uvx" | "bunx" | "timeout" | "nice", _) => tail,
            _ => return false,
        };
        let is_option = |word: &&&str| {
            word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=')
        };
        rest = &rest[rest.iter().take_while(is_option).count()..];
    }
    false
}

/// Summaries that say that no test ran: cargo, nextest, pytest, unittest, jest, vitest and go.
const NONE_RAN: &str = r"(?mx)
    ^test\ result:\ ok\.\ 0\ passed;\ 0\ failed;
  | ^\s*Summary\ \[.*\]\ 0\ tests\ run
  | ^(?:=+\ )?(?:no\ tests\ ran|(?:\d+\ (?:skipped|deselected|warnings?)(?:,\ )?)+)\ in\ [\d.]+\ ?s
  | ^(?:=+\ )?(?:no|[\d/]+)\ tests?\ collected\b[^,\n]*\ in\ [\d.]+s
  | ^Ran\ 0\ tests\ in\ 
  | ^No\ test(?:s|\ files)\ found
  | ^\s*Tests:?\ +(?:no\ tests|\d+\ (?:skipped|todo|total))
  | ^(?:ok|\?)\s+\S+\s.*\[no\ test(?:\ files|s\ to\ run)\]
  | ^\s*---\ SKIP:\ ";

/// What shows that a test did run, or that the run broke before one could.
const RAN_OR_BROKE: &str = r"(?mx)
    ^test\ result:\ (?:FAILED|ok\.\ [1-9]|.*\ [1-9]\d*\ measured)
  | ^error(?:\[E\d+\]|:\ could\ not\ compile|:\ test\ failed)
  | ^\s*Summary\ \[.*\]\ [1-9][\d/]*\ tests?\ run
  | ^(?:=+\ )?(?:\d+\ \w+,\ )*\d+\ (?:passed|failed|xfailed|xpassed|errors?)\b.*\ in\ [\d.]+\ ?s
  | ^FAILED\ \(
  | ^\s*Tests:?\ .*\b[1-9]\d*\ (?:passed|failed)
  | ^\s*Test\ (?:Suites:|Files)\ .*\b[1-9]\d*\ failed
  | ^\s*[1-9]\d*\ (?:passing|failing)\b
  | ^\s*---\ (?:PASS|FAIL):\ | ^FAIL\s | ^Benchmark\S+\s+\d
  | ^[\#ℹ]\ (?:fail|cancelled)\ [1-9]";

/// Whether the runner's own summaries say that no test ran. Several summaries add up. A command
/// that is not a known runner is never accused, nor is one that broke before its tests.
pub fn ran_no_test(argv: &Argv, output: &str) -> bool {
    let output = pattern(r"\x1b\[[0-9;?]*[A-Za-z]|\r").replace_all(output, "");
    if !is_test_runner(argv) || pattern(RAN_OR_BROKE).is_match(&output) {
        return false;
    }
    let counts = [unittest_ran(&output), node_ran(&output), go_ran(&output)];
    counts.iter().flatten().all(|&ran| ran == 0)
        && (counts.iter().any(Option::is_some) || pattern(NONE_RAN).is_match(&output))
}

fn number(found: &regex::Captures, group: usize) -> usize {
    found.get(group).map_or(0, |digits| digits.as_str().parse().unwrap_or(usize::MAX))
}

/// unittest counts the tests that it skips among those that it ran.
fn unittest_ran(output: &str) -> Option<usize> {
    let summary = pattern(r"(?m)^Ran (\d+) tests? in .*\n+(?:OK \(skipped=(\d+))?");
    summary.captures_iter(output).map(|it| number(&it, 1).saturating_sub(number(&it, 2))).max()
}

/// node reports a file that declares no test as one passing test, named by its path.
fn node_ran(output: &str) -> Option<usize> {
    let summary = pattern(r"(?m)^[#ℹ] pass (\d+)$");
    let passed =
        summary.captures_iter(output).map(|it| number(&it, 1)).reduce(usize::saturating_add)?;
    let file = pattern(
        r"(?m)^(?:ok \d+ -|✔) (?:/.*|\S*(?:test|spec)\S*)\.[cm]?[jt]sx?(?: \([\d.]+ms\))?$",
    );
    Some(passed.saturating_sub(file.find_iter(output).count()))
}

/// Packages that passed a test. With `-v`, each test has a line of its own, which says more.
fn go_ran(output: &str) -> Option<usize> {
    let package = pattern(r"(?m)^ok +\t\S+\t.*$");
    let passed =
        package.find_iter(output).filter(|line| !line.as_str().contains("[no tests to run]"));
    Some(passed.count()).filter(|&count| count > 0 && !output.contains("--- SKIP: "))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CARGO_NONE: &str =
        "test result: ok. 0 passed; 0 failed; 1 ignored; 0 measured; 1 filtered out\n";
    const GO_NONE: &str = "?   \tm/a\t[no test files]\n";

    #[test]
    fn a_runner_is_known_behind_its_wrappers_and_nothing_else_is() {
        let is_known = |line: &&str| is_test_runner(&line.parse().unwrap());
        let known = [
            "cargo +nightly test",
            ".venv/bin/python3.12 -m pytest",
            "env CI=1 npx vitest run",
            "uv run pytest",
            "npm run test:unit",
            "make -j2 test",
            "sh -c 'go test ./...'",
        ];
        let others = [
            "cargo build",
            "node app.js",
            "npm run latest",
            "cat test.log",
            "sh -c 'jest; ./more'",
        ];
        assert_eq!(known.iter().find(|line| !is_known(line)), None);
        assert_eq!(others.into_iter().find(is_known), None);
    }

    #[test]
    fn empty_skipped_and_filtered_runs_ran_no_test() {
        for (command, output) in [
            ("make test", CARGO_NONE),
            ("cargo nextest run", "     Summary [   0.001s] 0 tests run: 0 passed, 1 skipped\n"),
            ("pytest", "\x1b[33m===== no tests ran in 0.01s =====\x1b[0m\r\n"),
            ("pytest -q", "1 skipped, 2 deselected in 0.01s\n"),
            ("pytest --co -q", "1 test collected in 0.01s\n"),
            ("python -m unittest", "Ran 0 tests in 0.000s\n\nOK\n"),
            ("python -m unittest", "Ran 1 test in 0.002s\n\nOK (skipped=1)\n"),
            ("node --test", "# tests 1\n# pass 0\n# fail 0\n# skipped 1\n"),
            ("npm test", "✔ /r/a.test.mjs (297.2ms)\nℹ pass 1\nℹ fail 0\n"),
            ("jest", "No tests found, exiting with code 0\n"),
            ("jest", "Tests:       1 skipped, 1 total\n"),
            ("vitest run", "No test files found, exiting with code 0\n"),
            ("vitest run", " Test Files  1 skipped (1)\n      Tests  1 skipped (1)\n"),
            ("go test ./...", &format!("{GO_NONE}ok  \tm/b\t0.002s [no tests to run]\n")),
            ("go test -v", "--- SKIP: TestB (0.00s)\nPASS\nok  \tm/b\t0.002s\n"),
        ] {
            assert!(ran_no_test(&command.parse().unwrap(), output), "{output}");
        }
    }

    #[test]
    fn one_test_anywhere_a_broken_build_or_an_unknown_command_is_not_accused() {
        for (command, output) in [
            ("cat log", CARGO_NONE),
            ("make test", "all good\n"),
            ("cargo test", &format!("test result: ok. 10 passed; 0 failed;\n{CARGO_NONE}")),
            ("make test", &format!("{CARGO_NONE}error[E0425]: cannot find function\n")),
            ("make test", &format!("{CARGO_NONE}1 passed, 1 skipped in 0.02s\n")),
            ("pytest -q", "1 skipped, 1 error in 0.30s\n"),
            ("python -m unittest", "Ran 2 tests in 0.002s\n\nOK (skipped=1)\n"),
            ("node --test", "ok 1 - /r/a.test.mjs\nok 2 - index.js\n# pass 2\n# fail 0\n"),
            ("node --test", "not ok 1 - /r/a.test.mjs\n# pass 0\n# fail 1\n"),
            ("jest", "Tests:       1 skipped, 1 passed, 2 total\n"),
            ("jest", "Test Suites: 1 failed, 1 total\nTests:       0 total\n"),
            ("vitest run", " Test Files  1 failed (1)\n      Tests  no tests\n"),
            ("go test ./...", &format!("{GO_NONE}ok  \tm/b\t(cached)\n")),
            ("go test ./...", &format!("{GO_NONE}FAIL\tm/b [build failed]\n")),
        ] {
            assert!(!ran_no_test(&command.parse().unwrap(), output), "{output}");
        }
    }
}
