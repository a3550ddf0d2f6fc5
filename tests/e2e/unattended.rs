//! `run --unattended`: what is deferred, what mends itself, and what is stuck.

use crate::isolate::{checkout, worktree};
use crate::parallel::builders;
use crate::snapshots::sh;
use crate::support::*;

fn alone(s: &Sandbox, units: &[Value]) -> Output {
    s.build(units, &["--unattended"]).run()
}

fn deferred(s: &Sandbox) -> Vec<String> {
    column(&s.status()["deferred"], "kind").into_iter().map(Into::into).collect()
}

pub fn inbox(s: &Sandbox) -> Value {
    s.banyan(&["inbox", "--json"]).exits(0).data()["runs"].clone()
}

fn on_branch(s: &Sandbox) -> String {
    s.git(&["diff", "--name-only", "main", &format!("banyan/{}", s.run_id())])
}

fn verdict(word: &str, summary: &str) -> Reply {
    call("submit_review", json!({"verdict": word, "summary": summary}))
}

#[test]
fn all_that_would_wait_is_deferred_and_land_asks_it_on_any_clone() {
    let s = Sandbox::new();
    let more = [
        "src/add.mjs",
        "test/add.test.mjs",
        "src/mul.mjs",
        "test/mul.test.mjs",
        ".github/workflows/ci.yml",
    ];
    let card = with(
        unit("U1", "mul"),
        json!({"files": more, "checkpoint": "done", "changes_tests": ["test/add.test.mjs"]}),
    );
    s.model.queue("planner", [submit_plan(&[card])]);
    s.model.queue(
        "builder",
        [
            write("README.md", "# With mul\n"),
            call(
                "request_files",
                json!({"files": ["README.md"], "reason": "It lists the functions"}),
            ),
            call("ask", json!({"question": "Integers only?", "recommendation": "Any number"})),
            implement("mul")
                .and(write("README.md", "# With mul\n"))
                .and(write(more[4], "on: push\n")),
            bash(
                "sed -i 's/a + b/a + b + 1/' src/add.mjs; sed -i 's/, 5)/, 6)/' test/add.test.mjs",
            ),
            say(&format!("Done.\n1. {}\n2. The last caveat.", "A long caveat. ".repeat(20))),
        ],
    );
    let before = checkout(&s);

    s.banyan(&["run", OBJECTIVE, "--unattended"]).exits(0).says("Deferred");

    assert_eq!(deferred(&s), ["approval", "files", "question", "weakened", "checkpoint"]);
    let last = s.model.last("builder");
    for told in
        ["Nobody is there", "call `request_files`", "is granted", "recommendation: Any number"]
    {
        assert_has(&last.text(), told);
    }
    assert_lacks(&s.ledger().to_lowercase(), "waiting for a person");
    assert_has(s.ledger().lines().nth(2).unwrap(), "Completed. Proven: 1 of 1 unit. Deferred: 5");
    assert_eq!((checkout(&s), &inbox(&s)[0]["state"]), (before, &json!("look")));
    s.banyan(&["report"]).exits(0).says("The last caveat").says("Deferred, for you to look at");
    s.banyan(&["transcript", "U1"])
        .exits(0)
        .says("# Your unit")
        .says("command: sed -i")
        .says("Banyan denied this");
    s.banyan(&["transcript", "nobody"]).exits(2).says("planner, builder-U1");

    let (clone, branch) = (s.outside("clone"), format!("banyan/{}", s.run_id()));
    s.git(&["clone", "-q", ".", &clone]);
    let there = s.command(&["land", &branch, "--json"]).cwd(&clone).run().exits(3).data();
    assert_eq!(there["deferred"], s.status()["deferred"]);
    s.banyan(&["land"]).exits(3).says("+test('add', () => assert.equal(add(2, 3), 6));");
    s.banyan(&["land", "--accept"]).exits(0);
    assert_eq!(s.read("README.md"), "# With mul\n");
}

#[test]
fn a_request_for_files_waits_for_a_person_who_is_there() {
    let s = Sandbox::new();
    s.write("README.md", "Mine\n");
    let ask = |file| call("request_files", json!({"files": [file], "reason": "Needed"}));
    s.model.queue("builder", [ask(".git/config"), ask("src"), ask("LICENSE"), ask("README.md")]);
    s.model.queue("builder", [implement("mul").and(bash("echo More >> README.md")), say("Done.")]);

    s.build(&[unit("U1", "mul")], &["--commit"]).run().exits(3).says("U1 needs `LICENSE`");
    s.banyan(&["reject", "--feedback", "Not that"]).exits(3).says("U1 needs `README.md`");
    s.banyan(&["approve"]).exits(0).says("not committed").says("Left to you\n  commit U1 yourself");

    let told = s.model.last("builder").text();
    assert_has(&told, "write src/**");
    assert_has(&told, "does not grant you `LICENSE`: Not that");
    assert_eq!(s.read("README.md"), "Mine\nMore\n");
}

#[test]
fn a_question_with_no_safe_answer_is_stuck_until_it_is_answered() {
    let s = Sandbox::new();
    s.model.queue(
        "builder",
        [call("ask", json!({"question": "Which currency?"})), implement("mul"), say("Done.")],
    );

    alone(&s, &[unit("U1", "mul")]).exits(1);

    let entry = &inbox(&s)[0];
    assert_eq!([&entry["state"], &entry["next"]["argv"][1]], ["stuck", "answer"]);
    assert_has(entry["reason"].as_str().unwrap(), "Which currency?");
    s.banyan(&["answer", "Euros"]).exits(0);
    assert_has(&s.model.last("builder").text(), "Answer: Euros");
    assert_eq!(inbox(&s)[0]["state"], "ready");
}

#[test]
fn the_reviewer_reads_the_plan_and_a_hold_that_is_mended_is_not_deferred() {
    let s = Sandbox::new();
    s.configure("review: true");
    let card = with(unit("U1", "mul"), json!({"files": ["src/**", "test/**"]}));
    s.model.respond("planner", move |_| submit_plan(std::slice::from_ref(&card)));
    let verdicts =
        [("flag", "Too wide"), ("pass", "Good"), ("flag", "A test is gone"), ("pass", "Good")];
    s.model.queue("reviewer", verdicts.map(|(word, why)| verdict(word, why)));
    s.model.queue("builder", [implement("mul").and(bash("rm test/add.test.mjs")), say("Done.")]);
    s.model.queue("builder", [write(&test_path("add"), &test_source("add")), say("Done.")]);

    s.banyan(&["run", OBJECTIVE, "--unattended"]).exits(0);

    assert_has(&s.model.requests("reviewer")[0].prompt(), "# The plan");
    assert_has(&s.model.last("planner").prompt(), "Too wide");
    assert_has(&s.ledger(), "weakened the tests");
    assert_eq!((deferred(&s), &inbox(&s)[0]["state"]), (vec![], &json!("ready")));
}

#[test]
fn a_blocked_unit_is_rolled_back_and_planned_again_with_its_checks() {
    let s = Sandbox::new();
    let weaker = with(unit("U1", "mul"), json!({"verify": [["true"]]}));
    s.model.queue("planner", [submit_plan(&[weaker]), submit_plan(&[unit("U1", "mul")])]);
    s.model.queue(
        "builder",
        [botch("mul").and(bash("echo x > stray.txt")), say("Done."), say("It is fine.")],
    );
    s.model.queue("builder", [bash("ls . src"), implement("mul"), say("Done.")]);

    alone(&s, &[unit("U1", "mul")]).exits(0);

    assert_has(&s.ledger(), "twice on the same files");
    let told = s.model.last("planner").text();
    assert_has(&told, "4242");
    assert_has(&told, "it drops the verify command");
    let afresh = s.model.last("builder");
    assert_has(&afresh.prompt(), "An earlier attempt is rolled back");
    assert_eq!(afresh.tool_results()[0].trim(), ".:\nREADME.md\nsrc\ntest\n\nsrc:\nadd.mjs");
    assert_eq!(on_branch(&s), "src/mul.mjs\ntest/mul.test.mjs\n");
}

#[test]
fn what_cannot_be_done_is_stuck_after_one_new_plan_with_its_work_kept() {
    let s = Sandbox::new();
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
    s.model.respond("builder", |request| match request.is_prompt() {
        true => botch("mul")
            .and(write("src/mul.mjs", &format!("{}// {}\n", wrong_source("mul"), request.turn()))),
        false => say("Done."),
    });

    alone(&s, &[unit("U1", "mul")]).exits(1);

    assert_eq!(s.model.calls("builder"), 2 * 4 * 2);
    let entry = &inbox(&s)[0];
    assert_eq!(entry["state"], "stuck");
    assert_has(entry["reason"].as_str().unwrap(), "U1 is not done after its corrections");
    assert_has(&s.read(format!("{}/src/mul.mjs", worktree(&s))), "4242");
}

#[test]
fn a_failing_final_suite_becomes_a_repair_unit() {
    let s = Sandbox::new();
    let card = with(unit("U1", "mul"), json!({"files": ["src/**", "test/mul.test.mjs"]}));
    s.model.queue(
        "builder",
        [implement("mul").and(write("src/add.mjs", &wrong_source("add"))), say("Done.")],
    );
    s.model.queue("builder", [write("src/add.mjs", &source("add")), say("Mended.")]);

    alone(&s, &[card]).exits(0);

    let told = s.model.last("builder").prompt();
    assert_has(&told, "4242");
    assert_has(&told, "verify: `node --test test/mul.test.mjs`");
    assert_eq!((s.unit_status("repair-1"), deferred(&s)), ("done".into(), vec![]));
    s.banyan(&["land", "--ready"]).exits(0);
}

#[test]
fn a_hooks_words_go_to_the_builder() {
    let s = Sandbox::new();
    s.git_hook(
        "pre-commit",
        "grep -q '^// ' src/mul.mjs || { echo 'mul lacks a comment'; exit 1; }",
    );
    s.model.queue(
        "builder",
        [implement("mul"), say("Done."), bash("echo '// Times' >> src/mul.mjs"), say("Done.")],
    );

    alone(&s, &[unit("U1", "mul")]).exits(0);

    assert_has(&s.model.last("builder").prompt(), "mul lacks a comment");
    assert_eq!((deferred(&s), on_branch(&s).lines().count()), (vec![], 2));
}

#[test]
fn work_that_cannot_be_signed_goes_on_and_land_commits_it() {
    let s = Sandbox::new();
    let signer = s.script("signer", "exit 1");
    sh(&s, &format!("git config commit.gpgsign true; git config gpg.program {signer}"));
    builders(&s, |name| match name {
        "sub" => {
            implement(name).and(write("src/mul.mjs", &source("mul").replace("a * b", "b * a")))
        }
        _ => implement(name),
    });
    alone(&s, &[unit("U1", "mul"), unit("U2", "pow")]).exits(0);
    let first = s.run_id();
    assert_eq!((deferred(&s), s.model.calls("builder")), (vec!["commit".into()], 4));
    let card = with(unit("U1", "sub"), json!({"files": ["src/**", "test/sub.test.mjs"]}));
    s.model.queue(
        "builder",
        [implement("sub").and(bash("sed -i 's/a \\* b/b * a/' src/mul.mjs")), say("Done.")],
    );
    s.build(&[card], &["--unattended", "--after", &first]).run().exits(0);
    let second = s.run_id();
    s.banyan(&["land", &second, "--accept"]).exits(1).says("failed to sign");

    s.git(&["config", "commit.gpgsign", "false"]);
    s.banyan(&["land", &first]).exits(0);
    s.banyan(&["land", &second]).exits(0);

    assert_has(&s.read("src/mul.mjs"), "b * a");
    assert!(s.exists("src/pow.mjs") && s.exists("src/sub.mjs"));
    assert_lacks(&s.git(&["log", "--format=%s %ae"]), "scratch");
    assert_eq!((inbox(&s), s.git(&["worktree", "list"]).lines().count()), (json!([]), 1));
}

#[test]
fn a_run_that_starts_in_a_package_is_told_of_it() {
    let s = Sandbox::new();
    s.write("packages/web/AGENTS.md", "Use tabs. Test with `npm test`.\n");
    s.commit("Add a package");
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);

    s.command(&["run", OBJECTIVE]).cwd(s.path("packages/web")).run().exits(3);

    for told in ["started this in `packages/web`", "Use tabs", "the tests run with `npm test`"] {
        assert_has(&s.model.last("planner").prompt(), told);
    }
}

#[test]
fn the_example_workflow_pushes_what_completed_and_nothing_that_a_hook_refused() {
    let s = Sandbox::new();
    let (remote, runner) = (s.outside("remote.git"), s.outside("runner"));
    sh(
        &s,
        &format!(
            "git clone -q --bare . {remote}; git remote add origin {remote}; git clone -q --depth 1 file://{remote} {runner}"
        ),
    );
    let card = with(unit("U1", "mul"), json!({"checkpoint": "done"}));
    s.model.respond("planner", move |_| submit_plan(std::slice::from_ref(&card)));
    builders(&s, implement);
    let task = |args: &[&str]| {
        let bin = std::path::Path::new(BANYAN).parent().unwrap().display();
        let script = format!("PATH={bin}:$PATH exec {PROJECT}/examples/github/night-task \"$@\"");
        s.program("sh", &[&["-c", &script, "sh"], args].concat()).cwd(&runner).run()
    };

    task(&["work", OBJECTIVE]).exits(0).says("Needs a look");
    task(&["push", "7-0"]).exits(0);
    sh(
        &s,
        &format!(
            "cd {runner}/.git/hooks; printf '#!/bin/sh\\nexit 1' > pre-commit; chmod +x pre-commit"
        ),
    );
    task(&["work", "Again"]).exits(0);
    task(&["push", "7-1"]).exits(1).says("Nothing is pushed");

    assert_has(&s.read(format!("{runner}/.banyan/runs/change.patch")), "a * b");
    let branch = sh(
        &s,
        "git fetch -q; git for-each-ref --format='%(refname:lstrip=3)' 'refs/remotes/origin/banyan/*'",
    );
    s.banyan(&["land", branch.trim()]).exits(3).says("at its checkpoint");
    s.banyan(&["land", branch.trim(), "--accept"]).exits(0);
}
