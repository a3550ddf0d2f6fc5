//! `quick` and `fix`, driven and hosted.

use crate::support::*;

const BUG: &str = "export const add = (a, b) => Math.abs(a) + b;\n";
const SHOWS_IT: &str = "import assert from 'node:assert/strict';\nimport test from 'node:test';\n\
    import { add } from '../src/add.mjs';\ntest('negative', () => assert.equal(add(-2, 3), 1));\n";

fn quick(s: &Sandbox, flags: &[&str]) -> Output {
    s.banyan(&[&["run", "- Add mul", "--workflow", "quick"], flags].concat())
}

pub fn buggy() -> Sandbox {
    let s = reviewed();
    s.write("src/add.mjs", BUG);
    s.commit("Take the magnitude");
    s
}

fn diagnose(s: &Sandbox, repro: &str, prints: &str) -> Output {
    let why = [
        "--cause",
        "src/add.mjs:1 drops the sign",
        "--evidence",
        "-2 gives 5",
        "--files",
        "src/add.mjs",
    ];
    s.banyan(&[&["diagnose", "--repro", repro, "--prints", prints][..], &why].concat())
}

#[test]
fn a_hosted_quick_change_is_two_calls_and_a_few_lines() {
    let s = reviewed();
    let opened = quick(&s, &["--hosted", "--files", "src/mul.mjs,test/mul.test.mjs"]).exits(0);
    s.write(source_path("mul"), source("mul"));
    s.write(test_path("mul"), test_source("mul"));
    let proven = s.banyan(&["next"]).exits(0).says("completed");

    assert!(opened.stdout.len() + proven.stdout.len() < 1000, "{}{}", opened.stdout, proven.stdout);
    assert_eq!(s.banyan(&["report", "--json"]).data()["doubts"], json!([]));
}

#[test]
fn quick_keeps_the_boundary_the_proof_and_the_tests() {
    let s = Sandbox::new();
    quick(&s, &["--hosted", "--files", "src/add.mjs"]).exits(0);
    s.banyan(&["next"]).exits(0).says("# Your unit");
    s.write("src/add.mjs", wrong_source("add"));
    s.write("README.md", "Stray\n");
    s.banyan(&["next"]).exits(1).says("stray changes").says("4242");
    s.banyan(&["next"]).exits(1).says("no correction left");
    s.banyan(&["kill", "--reason", "Enough"]).exits(0);
    s.git(&["checkout", "."]);

    for (flags, exit) in [(&[][..], 3), (&["--changes-tests", "test/add.test.mjs"], 0)] {
        s.git(&["checkout", "."]);
        quick(&s, &[&["--hosted"], flags].concat()).exits(0);
        s.write("src/add.mjs", wrong_source("add"));
        s.write(test_path("add"), test_source("add").replace('5', "4242"));
        s.banyan(&["next"]).exits(exit);
    }
    s.banyan(&["run", "Add", "--files", "a"]).exits(2).says("--workflow quick");
    s.banyan(&["run", "--isolat"]).exits(2).says("no such flag");
}

#[test]
fn a_driven_quick_change_calls_only_a_builder_and_old_failures_need_a_look() {
    let s = reviewed();
    s.model.queue("builder", [implement("mul").and(write("NEWS", "mul\n")), say("Done.")]);
    quick(&s, &["--isolate"]).exits(0);
    assert_eq!(s.model.total_calls(), 2);
    assert_lacks(&s.model.last("builder").tools().join(" "), "delegate");

    s.write(test_path("pow"), test_source("pow"));
    s.commit("Test what is not there");
    s.model.queue("builder", [write("README.md", "# Sums\n"), say("Done.")]);
    quick(&s, &[]).exits(3).says("the tests that failed before still fail");
    s.banyan(&["approve"]).exits(0);
}

#[test]
fn a_fix_needs_a_reproduction_that_fails_on_the_old_code_and_then_the_suite() {
    let s = buggy();
    s.banyan(&["run", "add is wrong below zero", "--hosted", "--workflow", "fix"])
        .exits(0)
        .says("banyan diagnose");
    s.write("src/add.mjs", source("add"));
    s.banyan(&["unit", "verify", "U1"]).exits(1).says("no reproduction");
    // Only the debugging edit makes this one fail.
    s.write("src/add.mjs", wrong_source("add"));
    diagnose(&s, "node --test test/add.test.mjs", "4242").exits(1).says("passed 1 test");
    s.write("test/negative.test.mjs", SHOWS_IT);
    s.write("README.md", "DEBUG\n");
    diagnose(&s, "node --test test/negative.test.mjs", "segfault").exits(1).says("did not print");
    diagnose(&s, "no-such-program", "no").exits(1);
    diagnose(&s, "node --test test/negative.test.mjs", "5 !== 1").exits(0).says("Now: the fix");

    s.write("src/add.mjs", "export const add = () => 1;\n");
    s.banyan(&["next"]).exits(1).says("stray changes outside the unit's files: `README.md`");
    s.git(&["checkout", "README.md"]);
    s.banyan(&["next"]).exits(1).says("passed before the first unit, but now");
    s.write("src/add.mjs", source("add"));
    s.banyan(&["next"]).exits(0).says("completed");

    assert_has(&s.read(s.run_path("briefs/diagnosis.md")), "drops the sign");
    s.banyan(&["solutions", "promote"]).exits(0).says("promoted");
}

#[test]
fn a_driven_fix_is_diagnosed_first_and_ends_without_a_reproduction() {
    let s = buggy();
    let diagnosis = |test: &str| {
        let repro = json!({"argv": ["node", "--test", test], "prints": "5 !== 1"});
        call(
            "submit_diagnosis",
            json!({"repro": repro, "cause": "It drops the sign", "evidence": "Seen", "files": ["src/add.mjs"]}),
        )
    };
    let run = || s.banyan(&["run", "add is wrong below zero", "--unattended", "--workflow", "fix"]);
    s.model.queue("builder", std::iter::repeat_n(diagnosis("test/add.test.mjs"), 3));
    run().exits(1).says("the diagnosis is refused");

    s.model.queue(
        "builder",
        [
            write("test/negative.test.mjs", SHOWS_IT).and(write("README.md", "DEBUG\n")),
            diagnosis("test/negative.test.mjs"),
            write("src/add.mjs", &source("add")).and(write("README.md", "# Calculator\n")),
            say("Fixed."),
        ],
    );
    run().exits(0).says("Lessons waiting");
    s.banyan(&["land", &s.run_id()]).exits(0);

    assert_eq!(s.read("src/add.mjs"), source("add"));
    assert_eq!(s.read("test/negative.test.mjs"), SHOWS_IT);
}

#[test]
fn a_builder_is_told_the_fixed_part_first_and_all_that_lies_around_its_card() {
    let s = reviewed();
    s.write(".banyan/review/House Style.MD", "\u{feff}# Style\r\n\r\nNo semicolons.\r\n");
    s.commit("Rule");
    let units = [unit("U1", "mul"), with(unit("U2", "pow"), json!({"depends_on": ["U1"]}))];
    let file = s.plan_file(&with(plan(&units), json!({"risks": ["Overflow"]})));
    s.model.queue(
        "builder",
        [implement("mul"), say("It takes two numbers."), implement("pow"), say("Done.")],
    );
    s.model.respond("reviewer", |_| {
        call("submit_review", json!({"verdict": "pass", "summary": "Sound"}))
    });
    s.banyan(&["run", OBJECTIVE, "--auto", "--plan", &file]).exits(0);

    let [first, last] = [0, 3].map(|at| s.model.requests("builder")[at].prompt());
    for part in [
        "meets-acceptance",
        "No semicolons",
        "Grow the calculator",
        "Overflow",
        "`node --test`",
        "U1 changed `src/mul.mjs`",
        "It takes two numbers",
    ] {
        assert_has(last.split("# Your unit").next().unwrap(), part);
    }
    assert!(last.starts_with(first.split("# Your unit").next().unwrap()));
    assert_has(&s.model.last("reviewer").prompt(), "No semicolons");
}
