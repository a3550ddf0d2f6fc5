//! The building half of `plan-build`: Banyan's own checks decide whether a unit is done.

use std::os::unix::fs::symlink;

use crate::support::*;

#[test]
fn each_unit_gets_its_own_builder_in_dependency_order() {
    let s = Sandbox::new();
    let pow = with(unit("U1", "pow"), json!({"depends_on": ["U2"], "verify": []}));
    s.model
        .queue("builder", [implement("mul"), say("FIRST-BUILDER"), implement("pow"), say("Done.")]);

    s.build(&[pow, unit("U2", "mul")], &[]).run().exits(0);

    let requests = s.model.requests("builder");
    assert_has(&requests[0].text(), "mul(2, 3) is 6");
    assert_has(&requests[2].text(), "pow(2, 3) is 8");
    assert_eq!(requests[2].turn(), 0);
    assert_eq!(column(&s.status()["units"], "status"), ["done", "done"]);
    assert_eq!(s.model.calls("planner"), 0);
}

#[test]
fn writes_and_edits_outside_the_unit_are_blocked_and_logged() {
    let s = Sandbox::new();
    symlink("../README.md", s.path("src/link.md")).unwrap();
    s.commit("Link the README");
    let edit = json!({"path": "test/add.test.mjs", "edits": [{"oldText": "5", "newText": "6"}]});
    let trespass = write("notes.md", "x")
        .and(call("edit", edit))
        .and(write("src/../other.md", "x"))
        .and(write("src/link.md", "x"))
        .and(write("../beside.md", "x"));
    s.model.queue("builder", [trespass, implement("mul"), say("Done.")]);

    let files = json!({"files": ["src/**", "test/mul.test.mjs"]});
    s.build(&[with(unit("U1", "mul"), files)], &[]).run().exits(0);

    assert_eq!(s.git(&["status", "--porcelain"]), "?? src/mul.mjs\n?? test/mul.test.mjs\n");
    assert!(!s.exists("../beside.md"));
    assert_has(&s.model.last("builder").tool_results()[0], "notes.md");
    for path in ["notes.md", "test/add.test.mjs", "other.md"] {
        assert_has(&s.section("Log"), path);
    }
}

#[test]
fn a_failing_check_earns_one_correction_with_the_evidence() {
    let s = Sandbox::new();
    s.model
        .queue("builder", [botch("mul"), say("All tests pass."), implement("mul"), say("Fixed.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    assert_has(&s.model.last("builder").prompt(), "4242");
    assert_eq!(s.unit_status("U1"), "done");
}

#[test]
fn a_second_failure_ends_the_run_whatever_the_builder_claims_and_resume_tries_afresh() {
    let s = Sandbox::new();
    s.configure("profiles: {builder: {retries: 3}}");
    s.model.queue("builder", [botch("mul"), say("All tests pass."), say("They really do.")]);
    let later = with(unit("U2", "sub"), json!({"depends_on": ["U1"]}));

    s.build(&[unit("U1", "mul"), later], &[]).run().exits(1).says("U1").says("banyan resume");

    assert_eq!(s.model.calls("builder"), 3);
    assert_eq!(s.status()["status"], "failed");
    assert_ne!(s.unit_status("U1"), "done");
    assert_eq!(s.unit_status("U2"), "pending");

    s.model.queue("builder", [implement("mul"), say("Fixed."), implement("sub"), say("Done.")]);
    s.banyan(&["resume"]).exits(0);
}

#[test]
fn changing_nothing_is_not_done_even_when_the_checks_pass() {
    let s = Sandbox::new();
    s.model.queue("builder", [say("Done."), say("Still done.")]);

    s.build(&[unit("U1", "add")], &[]).run().exits(1);

    assert_eq!(s.model.calls("builder"), 2);
    assert_ne!(s.unit_status("U1"), "done");
}

#[test]
fn a_stray_made_through_the_shell_is_found_logged_and_must_go() {
    let s = Sandbox::new();
    s.model.queue(
        "builder",
        [
            implement("mul").and(bash("echo x > src/stray.txt")),
            say("Done."),
            bash("rm src/stray.txt"),
            say("Gone."),
        ],
    );

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    assert_has(&s.model.last("builder").prompt(), "src/stray.txt");
    assert_has(&s.section("Log"), "src/stray.txt");
}

#[test]
fn by_products_are_logged_and_never_held_against_the_builder() {
    let s = Sandbox::new();
    s.configure("generated: ['**/*.snap.new']");
    let verify = json!({"verify": [["sh", "-c", "echo $$ > report.out; node --test"]]});
    let litter =
        "mkdir src/__pycache__; touch src/__pycache__/a.pyc src/Cargo.lock test/mul.snap.new";
    // The correction makes the second check meet what the first one left.
    s.model.queue(
        "builder",
        [botch("mul").and(bash(litter)), say("Done."), implement("mul"), say("Fixed.")],
    );

    s.build(&[with(unit("U1", "mul"), verify)], &[]).run().exits(0);

    for path in ["report.out", "src/Cargo.lock", "__pycache__", "test/mul.snap.new"] {
        assert_has(&s.section("Log"), path);
    }
}

#[test]
fn a_check_that_never_ends_is_stopped_and_fails() {
    let s = Sandbox::new();
    s.configure("{verify_timeout: 1s, test_command: ['true']}");
    let verify = json!({"verify": [["sh", "-c", "echo $$ > ../check.pid; exec sleep 600"]]});
    s.model.queue("builder", [implement("mul"), say("Done."), say("Done.")]);

    s.build(&[with(unit("U1", "mul"), verify)], &[]).run().exits(1);

    assert!(!alive(s.read("../check.pid").trim().parse().unwrap()));
    assert_ne!(s.unit_status("U1"), "done");
}

#[test]
fn tests_that_passed_before_must_pass_after() {
    let s = Sandbox::new();
    let files = json!({"files": ["src/**", "test/mul.test.mjs"]});
    s.model.queue("builder", [implement("mul").and(write("src/add.mjs", &wrong_source("add")))]);
    s.model.respond("builder", |_| say("Done."));

    s.build(&[with(unit("U1", "mul"), files)], &["--json"]).run().exits(1).says("REGRESSION");

    assert_eq!(s.status()["status"], "failed");
}

#[test]
fn tests_that_already_failed_do_not_fail_the_run() {
    let s = Sandbox::new();
    s.write("src/add.mjs", wrong_source("add"));
    s.commit("Break add");
    s.model.queue("builder", [implement("mul"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    assert_has(&s.section("Log"), "node --test");
}

/// Leaves a staged edit, an unstaged edit on top of it and an untracked file.
fn leave_work_in_progress(s: &Sandbox) {
    s.write("README.md", "staged\n");
    s.git(&["add", "README.md"]);
    s.write("README.md", "unstaged\n");
    s.write("notes.txt", "mine\n");
}

fn assert_work_in_progress_is_intact(s: &Sandbox) {
    assert_eq!(s.git(&["diff", "--cached", "--name-only"]), "README.md\n");
    assert_eq!(s.git(&["show", ":README.md"]), "staged\n");
    assert_eq!([s.read("README.md"), s.read("notes.txt")], ["unstaged\n", "mine\n"]);
    assert_eq!(s.git(&["stash", "list"]), "");
}

#[test]
fn uncommitted_work_is_neither_touched_nor_counted() {
    let s = Sandbox::new();
    leave_work_in_progress(&s);
    s.model.queue("builder", [implement("mul"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    assert_work_in_progress_is_intact(&s);
    assert_lacks(&s.ledger(), "notes.txt");
}

#[test]
fn commit_takes_the_files_of_each_unit_alone_and_skips_a_unit_that_holds_the_users_edits() {
    let s = Sandbox::new();
    leave_work_in_progress(&s);
    s.write("src/add.mjs", format!("// mine\n{}", source("add")));
    let tidy = write("src/add.mjs", &format!("// mine\n// tidied\n{}", source("add")));
    s.model.queue(
        "builder",
        [implement("mul"), say("Done."), implement("sub"), say("Done."), tidy, say("Done.")],
    );

    s.build(&[unit("U1", "mul"), unit("U2", "sub"), unit("U3", "add")], &["--commit"])
        .run()
        .exits(0);

    assert_eq!(s.git(&["rev-list", "--count", "HEAD"]), "3\n");
    let files = |commit| s.git(&["show", "--name-only", "--format=", commit]);
    assert_eq!(files("HEAD~"), "src/mul.mjs\ntest/mul.test.mjs\n");
    assert_eq!(files("HEAD"), "src/sub.mjs\ntest/sub.test.mjs\n");
    assert_eq!(s.git(&["status", "--porcelain"]), "MM README.md\n M src/add.mjs\n?? notes.txt\n");
    assert_work_in_progress_is_intact(&s);
    let log = s.section("Log");
    assert!(
        log.lines().any(|line| line.contains("src/add.mjs") && line.contains("commit")),
        "{log}"
    );
}
