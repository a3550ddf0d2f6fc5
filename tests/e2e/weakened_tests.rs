//! A command that passes proves nothing when it ran no test, or when the tests were bent to it.

use crate::support::*;

const TEST: &str = "test/add.test.mjs";

/// Starts a unit that may change `files` and is proven by `command`.
fn start(s: &Sandbox, files: &str, command: &str) {
    s.banyan(&["new-run", "calculator", "--objective", "Tidy the calculator"]).exits(0);
    s.banyan(&["unit", "add", "U1", "--files", files, "--verify", command]).exits(0);
    s.banyan(&["unit", "start", "U1"]).exits(0);
}

#[test]
fn a_runner_that_exits_0_having_run_no_test_verifies_nothing() {
    for command in ["node --test test/mul.test.mjs", "node --test --test-name-pattern=absent"] {
        let s = Sandbox::new();
        start(&s, "src/**,test/**", command);
        s.write(source_path("mul"), source("mul"));
        s.write(test_path("mul"), "import '../src/mul.mjs';\n");
        s.banyan(&["unit", "verify", "U1"]).exits(1).says("ran no test");
        s.banyan(&["unit", "finish", "U1"]).exits(1);
    }
}

#[test]
fn a_weakened_test_or_script_holds_the_unit_and_shows_the_line() {
    let cases = [
        (TEST, None, "test/add.test.mjs:1: deleted a test file"),
        (TEST, Some(("test('", "test.skip('")), "test/add.test.mjs:5: gained a skip marker"),
        (
            "check.sh",
            Some(("node --check src/add.mjs\n", "")),
            "check.sh:1: taken out of a verify command: node --check",
        ),
    ];
    for (path, edit, shown) in cases {
        let s = Sandbox::new();
        s.write("check.sh", "node --check src/add.mjs\nnode --test\n");
        s.commit("Add a check");
        start(&s, "src/**,test/**,check.sh", "sh check.sh");
        s.write(source_path("mul"), source("mul"));
        s.write(test_path("mul"), test_source("mul"));
        match edit {
            Some((from, to)) => s.write(path, s.read(path).replace(from, to)),
            None => s.remove(path),
        }
        s.banyan(&["unit", "verify", "U1"]).exits(3).says(shown);
        s.banyan(&["unit", "finish", "U1"]);
        assert_ne!(s.unit_status("U1"), "done");
    }
}

#[test]
fn renaming_reformatting_and_adding_tests_hold_nothing() {
    let s = Sandbox::new();
    start(&s, "src/**,test/**", "node --test");
    let tidied =
        s.read(TEST).replace("(add(2, 3), 5)", "(\n  add(2, 3),\n  5,\n)").replace('\'', "\"");
    let more = "test('adds zero', () => assert.equal(add(2, 0), 2));\n";
    s.remove(TEST);
    s.write("test/sum.test.mjs", (tidied + more).replace('\n', "\r\n"));
    s.banyan(&["unit", "verify", "U1"]).exits(0);
    s.banyan(&["unit", "finish", "U1"]).exits(0);
    assert_eq!(s.unit_status("U1"), "done");
}

#[test]
fn a_line_taken_out_of_the_make_target_holds_the_unit() {
    let s = Sandbox::new();
    s.write("Makefile", "check:\n\tnode --check src/add.mjs\n\tnode --test\n");
    s.commit("Add a Makefile");
    start(&s, "Makefile", "make check");
    s.write("Makefile", "check:\n\tnode --check src/add.mjs\n");

    s.banyan(&["unit", "verify", "U1"]).exits(3).says("Makefile:3").says("node --test");
}
