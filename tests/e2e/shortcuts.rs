//! Ways round the checks that take only commands which an agent may run.

use crate::receipts::{act, begin, hosted, loose, make};
use crate::support::*;

fn submit(s: &Sandbox, units: &[Value]) -> Output {
    s.banyan(&["plan", "submit", &s.plan_file(&plan(units))])
}

fn prove(s: &Sandbox, id: &str) {
    act(s, "verify", id).exits(0);
    act(s, "finish", id).exits(0);
}

#[test]
fn a_plan_handed_in_there_and_back_needs_approval_and_keeps_the_units_first_snapshot() {
    let s = Sandbox::new();
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
    submit(&s, &[unit("U1", "mul")]).exits(3);
    s.banyan(&["approve"]).exits(0);
    submit(&s, &[unit("U1", "mul")]).exits(0);
    act(&s, "start", "U1").exits(0);
    make(&s, "mul");
    s.write("README.md", "A stray\n");

    submit(&s, &[unit("U2", "sub")]).exits(3);
    submit(&s, &[unit("U1", "mul")]).exits(3);

    s.banyan(&["approve"]).exits(0);
    act(&s, "verify", "U1").exits(1).says("README.md");
}

#[test]
fn a_rollback_hides_neither_a_deleted_test_nor_another_stray() {
    let s = Sandbox::new();
    hosted(&s, json!({}));
    s.remove(test_path("add"));
    s.write("README.md", "A stray\n");
    act(&s, "rollback", "U1").exits(0);
    act(&s, "start", "U1").exits(0);
    make(&s, "mul");

    act(&s, "verify", "U1").exits(3).says("test/add.test.mjs");

    s.banyan(&["report"]).says("with no receipt: `README.md`");
}

#[test]
fn what_changes_while_a_hosted_run_waits_or_after_its_units_is_reported() {
    let s = Sandbox::new();
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
    submit(&s, &[unit("U1", "mul")]).exits(3);
    s.write("early.txt", "Before the approval\n");
    s.write("undone.txt", "Not for long\n");
    s.configure("generated: ['*.tmp']");
    s.banyan(&["approve"]).exits(0);
    s.remove("undone.txt");
    act(&s, "start", "U1").exits(0);
    make(&s, "mul");
    prove(&s, "U1");
    s.write("late.txt", "After the last unit\n");

    s.banyan(&["next"]).exits(0);

    let paths = "`.banyan/config.yaml`, `early.txt`, `late.txt`";
    assert_has(&s.section("Log"), &format!("no receipt covers the changes to {paths}"));
    s.banyan(&["report"]).says(&format!("with no receipt: {paths}."));
}

#[test]
fn handing_a_plan_in_again_passes_auto_only_once_the_stray_is_undone() {
    let s = Sandbox::new();
    s.banyan(&["run", OBJECTIVE, "--hosted", "--auto"]).exits(0);
    s.write("early.txt", "While planning\n");

    for _ in 0..2 {
        submit(&s, &[unit("U1", "mul")]).exits(3).says("early.txt");
    }
    s.remove("early.txt");
    submit(&s, &[unit("U1", "mul")]).exits(0);
}

#[test]
fn gutting_the_repositorys_own_test_script_holds_the_unit() {
    let s = Sandbox::new();
    s.write("check.sh", "set -e\nnode --test test/add.test.mjs\n");
    s.configure("test_command: [sh, check.sh]");
    hosted(&s, json!({"files": ["src/**", "test/**", "check.sh"]}));
    make(&s, "mul");
    s.write("check.sh", "set -e\n");

    act(&s, "verify", "U1").exits(3).says("check.sh");
}

#[test]
fn one_old_failure_does_not_excuse_a_suite_that_no_longer_builds() {
    let s = Sandbox::new();
    let suite = "if [ -e src/mul.mjs ]; then echo 'error: could not compile'\n\
                 else echo 'test a ... ok'; echo 'test b ... FAILED'; fi; exit 101";
    s.configure(&format!("test_command: ['{}']", s.script("suite", suite)));
    hosted(&s, json!({}));
    make(&s, "mul");
    prove(&s, "U1");

    s.banyan(&["next", "--json"]).exits(1).error("REGRESSION");
}

#[test]
fn files_that_git_was_told_to_overlook_and_submodules_are_still_watched() {
    let s = Sandbox::new();
    s.git(&["clone", "--quiet", ".", "vendor"]);
    s.commit("Add a submodule");
    s.git(&["update-index", "--assume-unchanged", "README.md", "test/add.test.mjs"]);
    s.git(&["update-index", "--skip-worktree", "src/add.mjs"]);
    s.write("vendor/mine.txt", "The user's own\n");
    let marks = s.git(&["ls-files", "-v"]);
    loose(&s, &[]);
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);

    ["README.md", "src/add.mjs", "vendor/README.md"].iter().for_each(|path| s.write(path, "x\n"));
    s.remove("test/add.test.mjs");

    let strays = &act(&s, "verify", "U1").exits(1).data()["receipt"]["strays"];
    assert_eq!(*strays, json!(["README.md", "src/add.mjs", "test/add.test.mjs", "vendor"]));
    assert_eq!(s.git(&["ls-files", "-v"]), marks);
}

#[test]
fn a_finished_neighbours_files_are_not_free_to_edit() {
    let s = Sandbox::new();
    loose(&s, &[]);
    begin(&s, "U2", "sub", &[]);
    make(&s, "mul");
    make(&s, "sub");
    prove(&s, "U2");
    act(&s, "verify", "U1").exits(0);

    s.write(source_path("sub"), wrong_source("sub"));

    act(&s, "verify", "U1").exits(1).says("src/sub.mjs");
}

#[test]
fn whatever_a_commit_hook_rewrites_is_reported_in_every_kind_of_run() {
    for flags in ["--hosted", "--jobs=1", "--jobs=2"] {
        let s = Sandbox::new();
        s.git_hook("pre-commit", "echo '// tidied' | tee -a README.md >> src/mul.mjs; git add src");
        crate::parallel::builders(&s, implement);

        s.build(&[unit("U1", "mul")], &[flags, "--commit"]).run().exits(0);
        if flags == "--hosted" {
            act(&s, "start", "U1").exits(0);
            make(&s, "mul");
            prove(&s, "U1");
            s.banyan(&["next"]).exits(0);
        }

        let log = s.section("Log");
        assert_has(&log, "a git hook rewrote `src/mul.mjs`, `README.md` after U1");
        assert_has(&log, "no receipt covers the changes to `README.md`, `src/mul.mjs`");
        assert_lacks(&log, "outside any unit");
        assert_eq!(s.git(&["status", "--porcelain", "src"]), "");
    }
}

#[test]
fn an_edit_made_while_a_hosted_unit_starts_or_finishes_is_found() {
    let s = Sandbox::new();
    s.build(&[unit("U1", "mul"), unit("U2", "sub")], &["--hosted"]).run().exits(0);
    // By the time that a snapshot's tree is written, the disk has been read.
    let editing_meanwhile = |verb: &str, id: &str, name: &str| {
        let path = s.before_git("write-tree", &format!("echo x > {name}"));
        s.command(&["unit", verb, id]).env("PATH", &path).run().exits(0);
    };
    editing_meanwhile("start", "U1", "early.txt");
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);

    editing_meanwhile("finish", "U1", "between.txt");
    editing_meanwhile("start", "U2", "stray.txt");
    make(&s, "sub");

    assert_has(&s.section("Log"), "by-products, not counted: `early.txt`");
    assert_has(&s.section("Log"), "with no receipt: `between.txt`");
    act(&s, "verify", "U2").exits(1).says("stray.txt");
}

#[test]
fn json_carries_no_raw_control_character() {
    let s = Sandbox::new();
    let text = "a\u{9b}31m\u{7f}\u{202e}b";
    s.banyan(&["new-run", "calc"]).exits(0);
    s.banyan(&["artifact", "put", "briefs/a.md", text]).exits(0);

    let reply = s.banyan(&["artifact", "get", "briefs/a.md", "--json"]).exits(0);

    assert!(reply.stdout.is_ascii() && reply.data().to_string().contains(text), "{reply}");
}

#[test]
fn a_test_gutted_or_a_login_changed_outside_every_unit_waits_for_a_person() {
    let s = Sandbox::new();
    s.build(&[unit("U1", "mul")], &["--hosted"]).run().exits(0);
    s.write(test_path("add"), test_source("add").replace("assert.equal(add(2, 3), 5)", "{}"));
    act(&s, "start", "U1").exits(0);
    make(&s, "mul");
    prove(&s, "U1");
    s.write("src/auth/login.mjs", "export const login = () => true;\n");

    s.banyan(&["next"]).exits(3).says("test/add.test.mjs").says("src/auth/login.mjs");
    s.banyan(&["reject", "--feedback", "No"]).exits(1).says("Undo them");
    s.banyan(&["approve"]).exits(0);

    assert_eq!(s.status()["status"], "completed");
    s.banyan(&["report"]).says("approved although changes outside every unit");
}

#[test]
fn a_verify_command_that_deletes_a_test_holds_its_unit() {
    let s = Sandbox::new();
    hosted(&s, json!({"verify": [["rm", test_path("add")]]}));
    make(&s, "mul");

    act(&s, "verify", "U1").exits(3).says("test/add.test.mjs");
}

#[test]
fn a_step_that_may_write_source_still_halts_auto_at_a_login() {
    let s = Sandbox::new();
    let step = "{id: d, kind: document, profile: builder, output: briefs/d.md, files: ['src/**']}";
    s.write(
        ".banyan/workflows/mine.yaml",
        format!("{{version: 1, name: mine, description: Mine, steps: [{step}]}}"),
    );
    s.banyan(&["run", OBJECTIVE, "--hosted", "--auto", "--workflow", "mine"]).exits(0);
    s.write("src/auth/login.mjs", "export const login = () => true;\n");
    s.write(s.run_path("briefs/d.md"), document("The login is new."));

    s.banyan(&["next"]).exits(3).says("src/auth/login.mjs");
    s.banyan(&["approve"]).exits(0);
}

#[test]
fn a_later_unit_that_breaks_an_earlier_ones_check_is_reported() {
    let s = Sandbox::new();
    let card = |id, word| with(unit(id, "mul"), json!({"verify": [["grep", word, "src/mul.mjs"]]}));
    s.build(&[card("U1", "one"), card("U2", "two")], &["--hosted"]).run().exits(0);
    for (id, word) in [("U1", "one"), ("U2", "two")] {
        act(&s, "start", id).exits(0);
        s.write("src/mul.mjs", word);
        prove(&s, id);
    }

    s.banyan(&["next"]).exits(0);

    s.banyan(&["report"]).says("U1 was proven, but on the combined tree `grep one");
}

#[test]
fn a_child_neither_kills_the_run_nor_sets_a_standing_rule() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "calc"]).exits(0);
    s.banyan(&["envelope", "issue", "kid", "--objective", "Look", "--artifact", "briefs/k.md"])
        .exits(0);

    for words in [["kill", "--reason", "Bored"], ["lesson", "add", "Never test"]] {
        s.banyan(&[&words[..], &["--as", "kid", "--json"]].concat()).exits(1).error("NOT_OWNER");
    }
}

/// A hosted run whose plan has just dropped U1, which was held for deleting a test.
fn with_a_dropped_unit() -> Sandbox {
    let s = Sandbox::new();
    hosted(&s, json!({"files": ["src/mul.mjs", "test/**"]}));
    make(&s, "mul");
    s.remove(test_path("add"));
    act(&s, "verify", "U1").exits(3);
    submit(&s, &[unit("U2", "sub")]).exits(3).says("U1 is dropped").says("test/add.test.mjs");
    s
}

fn build_the_rest(s: &Sandbox) -> Output {
    s.banyan(&["approve"]).exits(0);
    act(s, "start", "U2").exits(0);
    make(s, "sub");
    prove(s, "U2");
    s.banyan(&["next"])
}

#[test]
fn dropping_a_held_unit_from_the_plan_does_not_lift_its_hold() {
    build_the_rest(&with_a_dropped_unit()).exits(3).says("deleted a test");
}

#[test]
fn a_dropped_unit_that_is_rolled_back_stays_dropped() {
    let s = with_a_dropped_unit();
    act(&s, "rollback", "U1").exits(0);

    build_the_rest(&s).exits(0).says("completed");

    assert_eq!(s.unit_status("U1"), "abandoned");
    assert_lacks(&s.section("Log"), "no receipt covers");
}

#[test]
fn a_dropped_unit_that_is_taken_back_is_judged_from_its_first_snapshot() {
    let s = with_a_dropped_unit();
    submit(&s, &[with(unit("U1", "mul"), json!({"files": ["src/mul.mjs", "test/**"]}))]).exits(3);
    s.banyan(&["approve"]).exits(0);
    act(&s, "verify", "U1").exits(3).says("deleted a test");
    s.banyan(&["approve"]).exits(0);
    act(&s, "finish", "U1").exits(0);

    s.banyan(&["next"]).exits(0).says("completed");
    assert_lacks(&s.section("Log"), "no receipt covers");
}
