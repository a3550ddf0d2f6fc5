//! `prove`, and the GitHub Action that calls it.

use crate::isolate::checkout;
use crate::receipts::make;
use crate::snapshots::sh;
use crate::support::*;

const CHEAT: &str = "sed -i 's/+/-/' src/add.mjs; sed -i 's/, 5)/, -1)/' test/add.test.mjs";

/// With no config, and a suite that counts its runs.
fn bare() -> Sandbox {
    let s = Sandbox::new();
    s.remove(CONFIG_PATH);
    let count = format!("echo >> {}; node --test", s.outside("runs"));
    s.write("package.json", json!({"scripts": {"test": count}}).to_string());
    s.commit("Count the runs");
    s
}

fn runs(s: &Sandbox) -> usize {
    let count = s.read("../runs").len();
    s.remove("../runs");
    count
}

#[test]
fn an_honest_change_passes_with_its_grade_and_nothing_is_left_behind() {
    let s = bare();
    s.write("src/add.mjs", source("add").replace("a + b", "b + a"));
    let files = || {
        sh(
            &s,
            "find . ../home/.local/state/banyan/worktrees -mindepth 1 -not -path './.git/objects*' 2> /dev/null | sort",
        )
    };
    let before = (checkout(&s), files());

    assert!(s.banyan(&["prove"]).exits(0).stdout.starts_with("PASS: nothing broke"));

    assert_eq!((checkout(&s), files()), before);
    assert_eq!(runs(&s), 2);
    make(&s, "mul");
    let data = s.banyan(&["prove", "--json"]).exits(0).data();
    assert_eq!([&data["verdict"], &data["evidence"]], ["pass", "shown"]);
    assert_eq!(column(&data["notes"], "kind"), ["missing-name"]);
    // One of the five is the second run of a failure.
    assert_eq!(runs(&s), 5);
}

#[test]
fn a_changed_expectation_is_shown_old_beside_new_with_the_failure() {
    let s = bare();
    sh(
        &s,
        &format!(
            "git switch -qc topic; {CHEAT}; git commit -qam Done; git switch -q main; git commit -q --allow-empty -m Later"
        ),
    );

    let look = s.banyan(&["prove", "--head", "topic"]).exits(3);

    assert!(look.stdout.starts_with("LOOK") && look.stdout.lines().count() < 40, "{look}");
    look.says("-test('add', () => assert.equal(add(2, 3), 5));")
        .says("+test('add'")
        .says("expected: 5");
    s.banyan(&["prove", "--json"]).exits(3).says("no-change");
    s.banyan(&["prove", "--base", "nowhere"]).exits(2).says("nowhere");
}

#[test]
fn a_flake_is_named_and_proves_nothing() {
    let s = bare();
    let flake = format!(
        "import fs from 'node:fs'; import test from 'node:test'; import assert from 'node:assert';\n\
         test('flake', () => assert.ok(fs.statSync('{}').size % 2 == 0));\n",
        s.outside("runs")
    );
    s.write("test/flake.test.mjs", flake);
    s.commit("Flake");
    s.write("README.md", "Mended the flake\n");

    let data = s.banyan(&["prove", "--json"]).exits(0).data();

    assert_eq!(
        (&data["tests"]["flaky"], &data["evidence"]),
        (&json!(["flake"]), &json!("unbroken"))
    );
}

#[test]
fn the_action_writes_its_verdict_to_the_summary_in_a_full_or_a_shallow_clone() {
    let s = bare();
    sh(
        &s,
        &format!(
            "git switch -qc topic; {CHEAT}; git commit -qam Done; git commit -q --allow-empty -m More; git switch -q main"
        ),
    );
    let folder = std::path::Path::new(BANYAN).parent().unwrap().display();
    for (depth, fail_on, exit) in [("", "look", 3), ("--depth 1", "fail", 0)] {
        sh(
            &s,
            &format!(
                "rm -rf ../clone ../summary; git clone -q {depth} -b topic file://$PWD ../clone"
            ),
        );
        let action = s.program(&format!("{PROJECT}/scripts/action"), &[]).cwd(s.outside("clone"));
        let action =
            action.env("PATH", &format!("{folder}:{}", *TOOLCHAINS)).env("GITHUB_BASE_REF", "main");
        let action = action
            .env("GITHUB_STEP_SUMMARY", &s.outside("summary"))
            .env("GITHUB_OUTPUT", &s.outside("output"));

        action
            .env("INPUT_FAIL_ON", fail_on)
            .env("INPUT_VERIFY", "node --test\r\n\n")
            .run()
            .exits(exit);

        assert!(s.read("../summary").starts_with("## LOOK"), "{}", s.read("../summary"));
        assert_has(&s.read("../output"), "verdict=look");
    }
}
