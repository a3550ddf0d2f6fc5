//! What the tests show of a unit and of a run: excuses, flakes, holds, and whose word waives one.

use crate::receipts::{act, hosted, make};
use crate::snapshots::sh;
use crate::support::*;

const ADD: &str = "test/add.test.mjs";
const REDEFINE: &str = "sed -i 's/+/-/' src/add.mjs; sed -i 's/, 5)/, -1)/' test/add.test.mjs";

fn by_suite() -> Value {
    json!({"files": ["src/**", "test/**"], "verify": [["node", "--test"]]})
}

/// The test of `sub` is there, and fails.
fn with_old_failure() -> Sandbox {
    let s = Sandbox::new();
    s.write(source_path("sub"), wrong_source("sub"));
    s.write(test_path("sub"), test_source("sub"));
    s.commit("Begin sub");
    s
}

#[test]
fn an_old_failure_leaves_a_nights_change_to_the_docs_for_a_look_and_not_stuck() {
    let s = with_old_failure();
    s.model.queue("builder", [write("README.md", "# Calc\n"), say("Done."), say("It is done.")]);
    let card = with(unit("U1", "mul"), json!({"files": ["README.md"], "verify": []}));

    s.build(&[card], &["--unattended"]).run().exits(0);

    let entry = &crate::unattended::inbox(&s)[0];
    assert_eq!(entry["state"], "look");
    assert_has(&s.status()["deferred"].to_string(), "failed before too");
}

#[test]
fn an_old_failure_is_excused_only_beside_a_test_that_the_unit_turns_green() {
    let s = with_old_failure();
    hosted(&s, by_suite());
    s.write("src/mul.mjs", source("mul"));
    act(&s, "verify", "U1").exits(1).says("no other test went from failing to passing");

    make(&s, "mul");
    let receipt = act(&s, "verify", "U1").exits(0).data()["receipt"].take();

    assert_eq!(
        (&receipt["evidence"], &receipt["commands"][0]["tests"]["failed"]),
        (&json!("shown"), &json!(["sub"]))
    );
    act(&s, "finish", "U1").exits(0);
    s.banyan(&["next"]).exits(0).says("completed");
}

#[test]
fn an_old_failure_is_a_red_only_if_the_unit_mends_it() {
    for (name, exit) in [("pow", 1), ("sub", 0)] {
        let s = with_old_failure();
        hosted(&s, with(by_suite(), json!({"tdd": "new-feature"})));
        s.write("test/more.test.mjs", test_source("add"));
        act(&s, "verify", "U1").exits(0);

        s.write(source_path(name), source(name));

        act(&s, "verify", "U1").exits(exit);
    }
}

#[test]
fn the_baseline_comes_before_the_planner_who_is_told_of_it() {
    let s = with_old_failure();
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);

    s.banyan(&["run", OBJECTIVE]).exits(3);

    assert_has(&s.model.last("planner").prompt(), "not held against the run: `sub`");
}

#[test]
fn a_suite_that_cannot_be_collected_is_said_first_and_excuses_nothing() {
    let s = Sandbox::new();
    s.write("test_broken.py", "import nowhere\n");
    s.commit("Break the collection");
    s.configure("test_command: [pytest]");
    crate::parallel::builders(&s, implement);

    let run = s.build(&[unit("U1", "mul")], &["--json"]).env("PATH", &TOOLCHAINS).run();

    run.exits(1).error("REGRESSION").says("excuses nothing");
    let log = s.section("Log");
    assert!(log.find("cannot collect").unwrap() < log.find("U1 started").unwrap(), "{log}");
}

#[test]
fn a_check_that_fails_once_is_run_again_and_proves_nothing() {
    let s = Sandbox::new();
    let flake = s.script("flake", &format!("cd {}; rm passes || ! touch passes", s.home.display()));
    hosted(&s, json!({"verify": [[flake]]}));
    make(&s, "mul");

    let receipt = act(&s, "verify", "U1").exits(0).data()["receipt"].take();

    assert_eq!(receipt["evidence"], "unbroken");
    assert_has(&receipt["notes"].to_string(), "judged by its exit code");
    assert_has(&s.section("Log"), "flaky");
}

#[test]
fn a_program_that_does_not_exist_is_found_before_a_builder_is_paid() {
    let s = Sandbox::new();
    let card = |program: &str| {
        with(unit("U1", "mul"), json!({"files": ["bin/**"], "verify": [[program]]}))
    };

    s.build(&[card("no-such-runner")], &[]).run().exits(1).says("no program `no-such-runner`");

    assert_eq!(s.model.total_calls(), 0);
    s.model.queue(
        "builder",
        [bash("mkdir bin; echo '#!/bin/sh' > bin/new; chmod +x bin/new"), say("Done.")],
    );
    s.build(&[card("bin/new")], &[]).run().exits(0);
}

#[test]
fn only_a_persons_word_waives_a_changed_expectation() {
    let card = with(with(unit("U1", "mul"), by_suite()), json!({"changes_tests": [ADD]}));
    for (flags, exit) in [(&["--auto"][..], 3), (&[], 0)] {
        let s = Sandbox::new();
        s.model.queue("planner", [submit_plan(std::slice::from_ref(&card))]);
        s.model.queue("builder", [bash(REDEFINE), say("Done.")]);

        let mut run = s.banyan(&[&["run", OBJECTIVE], flags].concat());
        if flags.is_empty() {
            run.exits(3).says(&format!("changes what these tests expect: `{ADD}`"));
            run = s.banyan(&["approve"]);
        }

        run.exits(exit).says("the old tests fail on the new code: `add`");
    }
}

#[test]
fn a_waiver_covers_its_own_files_and_no_others() {
    let s = with_old_failure();
    s.banyan(&["new-run", "calc"]).exits(0);
    let add = ["unit", "add", "U1", "--files", "src/**,test/**", "--verify", "node --test"];
    s.banyan(&[&add[..], &["--changes-tests", ADD]].concat()).exits(0);
    act(&s, "start", "U1").exits(0);
    sh(&s, &format!("{REDEFINE}; sed -i 's/, -1)/, 4242)/' test/sub.test.mjs"));

    let held = act(&s, "verify", "U1").exits(3).data();

    assert_eq!(held["receipt"]["weakened"], json!(["the old tests fail on the new code: `sub`"]));
}

#[test]
fn a_stronger_assertion_a_platform_skip_and_a_mended_shell_library_are_not_held() {
    let s = Sandbox::new();
    s.write("lib.sh", "answer() {\n  echo 41\n}\n");
    s.write("check.sh", ". ./lib.sh\ntest \"$(answer)\" = 42\n");
    s.commit("Ask the question");
    hosted(&s, json!({"files": ["lib.sh", "test/**"], "verify": [["sh", "check.sh"]]}));
    s.write("lib.sh", "answer() {\n  expr 40 + 2\n}\n");
    let more =
        "test('big', { skip: process.platform === 'win32' }, () => assert.equal(add(9, 9), 18));\n";
    s.write(
        ADD,
        test_source("add").replace(
            "assert.equal(add(2, 3), 5)",
            "assert.deepEqual([add(2, 3), add(3, 2)], [5, 5])",
        ) + more,
    );

    let receipt = act(&s, "verify", "U1").exits(0).data()["receipt"].take();

    assert_has(&receipt["notes"].to_string(), "assertion-changed");
}

#[test]
fn a_new_test_that_blinds_the_old_ones_is_held_when_the_run_ends() {
    let s = Sandbox::new();
    s.write("calc.py", "def add(a, b):\n    return a + b\n");
    s.write("test_calc.py", "import calc\ndef test_add():\n    assert calc.add(2, 3) == 5\n");
    s.commit("Use Python");
    s.configure("test_command: [pytest]");
    let banyan = |args: &[&str]| s.command(args).env("PATH", &TOOLCHAINS).run();
    let card = with(
        unit("U1", "mul"),
        json!({"files": ["calc.py", "test_new.py"], "verify": [["pytest", "test_new.py"]]}),
    );
    s.build(&[card], &["--hosted"]).env("PATH", &TOOLCHAINS).run().exits(0);
    banyan(&["unit", "start", "U1"]).exits(0);
    s.write("calc.py", "def add(a, b):\n    return 0\n");
    s.write("test_new.py", "import calc\ncalc.add = lambda a, b: a + b\ndef test_one():\n    assert calc.add(0, 1) == 1\n");
    ["verify", "finish"].iter().for_each(|verb| drop(banyan(&["unit", verb, "U1"]).exits(0)));

    banyan(&["next"]).exits(3).says("test_calc.py::test_add");

    banyan(&["approve"]).exits(0).says("completed");
}
