//! `unit start`, `verify` and `finish`: a unit is done only by what Banyan ran, on a tree it can name.

use crate::support::*;

/// A run with no workflow, whose started unit U1 adds `mul`.
pub fn loose(s: &Sandbox, flags: &[&str]) {
    s.banyan(&["new-run", "calc"]).exits(0);
    begin(s, "U1", "mul", flags);
}

/// Adds and starts a unit for one function.
pub fn begin(s: &Sandbox, id: &str, name: &str, flags: &[&str]) {
    add(s, id, name, flags);
    act(s, "start", id).exits(0);
}

pub fn add(s: &Sandbox, id: &str, name: &str, flags: &[&str]) {
    let files = format!("{},{}", source_path(name), test_path(name));
    let verify = format!("node --test {}", test_path(name));
    s.banyan(&[&["unit", "add", id, "--files", &files, "--verify", &verify], flags].concat())
        .exits(0);
}

/// A hosted run under `--auto`, whose one unit U1 has started.
pub fn hosted(s: &Sandbox, fields: Value) {
    s.build(&[with(unit("U1", "mul"), fields)], &["--hosted"]).run().exits(0);
    act(s, "start", "U1").exits(0);
}

#[track_caller]
pub fn act(s: &Sandbox, verb: &str, id: &str) -> Output {
    s.banyan(&["unit", verb, id, "--json"])
}

pub fn make(s: &Sandbox, name: &str) {
    s.write(source_path(name), source(name));
    s.write(test_path(name), test_source(name));
}

/// Runs the command that a reply advises, which must be `words`.
#[track_caller]
pub fn follow(s: &Sandbox, reply: &Output, words: &str) -> Output {
    let argv: Vec<String> = serde_json::from_value(reply.json()["next"]["argv"].take()).unwrap();
    assert_eq!(argv.join(" "), format!("banyan {words} --run {}", s.run_id()));
    s.banyan(&argv[1..].iter().map(String::as_str).chain(["--json"]).collect::<Vec<_>>())
}

#[test]
fn the_advice_leads_from_a_card_to_done_and_the_receipt_names_what_ran_on_which_tree() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "calc"]).exits(0);
    add(&s, "U1", "mul", &["--owner", "worker"]);
    s.banyan(&["unit", "set", "U1", "--status", "done", "--as", "worker"]).exits(1).says("receipt");
    let refused = act(&s, "start", "U1").exits(1).error("NOT_OWNER");
    let started = follow(&s, &refused, "unit start U1 --as worker").exits(0);
    assert_eq!(started.data()["phase"], "validated");
    s.banyan(&["unit", "finish", "U1", "--as", "worker"]).exits(1).says("not verified");
    make(&s, "mul");

    let verified = follow(&s, &started, "unit verify U1 --as worker").exits(0);

    assert_eq!(verified.data()["phase"], "verified");
    assert_eq!(s.unit_status("U1"), "in-progress");
    let receipt = &verified.data()["receipt"];
    let tree = |side: &str| receipt[side].as_str().unwrap();
    let changed = s.git(&["diff", "--name-only", tree("tree_before"), tree("tree_after")]);
    assert_eq!(changed, "src/mul.mjs\ntest/mul.test.mjs\n");
    assert_eq!(tree("card_sha256").len(), 64);
    let ran = &receipt["commands"][0];
    assert_eq!(ran["argv"], json!(["node", "--test", "test/mul.test.mjs"]));
    assert!(ran["exit_code"] == 0 && ran["duration_ms"].is_u64(), "{ran}");
    assert_has(&s.read(s.run_path(ran["output"].as_str().unwrap())), "pass 1");

    let finished = follow(&s, &verified, "unit finish U1 --as worker").exits(0);
    assert_eq!(finished.data()["phase"], "complete");
    assert_eq!(s.unit_status("U1"), "done");
    follow(&s, &finished, "close").exits(0);
}

#[test]
fn a_row_set_to_done_by_hand_is_shown_as_unverified() {
    let s = Sandbox::new();
    loose(&s, &[]);
    s.write(s.run_path("ledger.md"), s.ledger().replace("| in-progress", "| done"));

    assert_has(&s.unit_status("U1"), "unverified");
    s.banyan(&["close"]).exits(1).says("U1");
}

#[test]
fn a_later_change_to_the_tree_or_the_card_makes_the_receipt_stale_but_a_by_product_does_not() {
    let s = Sandbox::new();
    loose(&s, &[]);
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);

    s.write("src/mul.mjs", source("mul") + "// later\n");
    let stale = act(&s, "finish", "U1").exits(1).error("STALE").says("src/mul.mjs");
    follow(&s, &stale, "unit verify U1").exits(0);

    s.banyan(&["unit", "set", "U1", "--verify", "node --test"]).exits(0);
    let stale = act(&s, "finish", "U1").exits(1).error("STALE").says("card");
    assert_eq!(follow(&s, &stale, "unit verify U1").exits(0).data()["corrections_left"], 1);

    s.write("src/__pycache__/a.pyc", "");
    s.write("Cargo.lock", "");
    act(&s, "finish", "U1").exits(0);
    s.write("src/mul.mjs", source("mul"));
    assert_eq!(s.unit_status("U1"), "done");
}

#[test]
fn only_a_person_refills_the_one_correction() {
    let s = Sandbox::new();
    hosted(&s, json!({}));
    let idle = act(&s, "verify", "U1").exits(1).says("no change");
    assert_eq!(idle.data()["phase"], "applied");
    act(&s, "start", "U1").exits(0);
    act(&s, "rollback", "U1").exits(0);
    s.banyan(&["resume"]).exits(0);
    assert_eq!(act(&s, "start", "U1").exits(0).data()["corrections_left"], 0);
    make(&s, "mul");
    s.write("src/mul.mjs", wrong_source("mul"));

    act(&s, "verify", "U1").exits(1).says("4242");

    act(&s, "rollback", "U1").exits(0);
    s.banyan(&["resume"]).exits(3);
    act(&s, "verify", "U1").exits(1).says("no correction left");
    let blocked = act(&s, "start", "U1").exits(1);
    assert_eq!(s.unit_status("U1"), "blocked");
    assert_eq!(blocked.json()["next"]["human"], true);
    let approved = follow(&s, &blocked, "approve").exits(0);
    assert_has(&s.section("Log"), "gave U1 its correction again");
    let started = follow(&s, &approved, "unit start U1").exits(0);
    assert_eq!(started.data()["corrections_left"], 1);
    make(&s, "mul");
    let verified = follow(&s, &started, "unit verify U1").exits(0);
    let finished = follow(&s, &verified, "unit finish U1").exits(0);
    assert_eq!(follow(&s, &finished, "next").exits(0).data()["status"], "completed");
}

#[test]
fn resuming_an_interrupted_run_refills_nothing_and_resuming_a_failed_one_is_logged() {
    let s = Sandbox::new();
    s.model.queue("builder", [botch("mul"), say("Done."), hang(), say("Done.")]);
    let mut run = s.build(&[unit("U1", "mul")], &[]).spawn();
    run.until("the correction began", || s.model.calls("builder") == 3);
    run.signal(Signal::INT);
    run.wait().exits(130);

    let failed = s.banyan(&["resume", "--json"]).exits(1).error("UNIT_FAILED");

    assert_lacks(&s.section("Log"), "correction again");
    make(&s, "mul");
    follow(&s, &failed, "resume").exits(0);
    assert_has(&s.section("Log"), "gave U1 its correction again");
    assert_eq!(s.model.calls("builder"), 4);
}

#[test]
fn an_accepted_stray_counts_as_the_units_and_the_person_sees_why() {
    let s = Sandbox::new();
    loose(&s, &["--checkpoint", "done"]);
    make(&s, "mul");
    s.write("README.md", "# Calculator with mul\n");
    act(&s, "verify", "U1").exits(1).says("README.md");
    let accept = |path| s.banyan(&["unit", "accept", "U1", path, "--reason", "It lists mul"]);
    accept("docs/**").exits(2).says("single files");
    accept("src/mul.mjs").exits(1).says("no stray");

    accept("README.md").exits(0);

    s.banyan(&["unit", "verify", "U1"]).exits(3).says("+# Calculator with").says("accepted stray");
    s.banyan(&["status"]).says("Overrides").says("It lists mul");
    s.banyan(&["approve"]).exits(0);
    act(&s, "finish", "U1").exits(0);
    accept("notes.md").exits(1).says("finished");
}

#[test]
fn units_in_one_tree_need_separate_files_and_are_not_blamed_for_each_other() {
    let s = Sandbox::new();
    loose(&s, &[]);
    make(&s, "mul");
    begin(&s, "U2", "sub", &[]);
    begin(&s, "U3", "pow", &[]);
    add(&s, "U4", "mul", &[]);
    act(&s, "start", "U4").exits(1).says("U1 is under way");
    make(&s, "sub");
    make(&s, "pow");
    s.write("notes.md", "pow\n");
    s.banyan(&["unit", "accept", "U3", "notes.md", "--reason", "Explains pow"]).exits(0);
    act(&s, "rollback", "U1").exits(0);

    for (id, changed) in [("U3", 3), ("U2", 2)] {
        let receipt = act(&s, "verify", id).exits(0).data()["receipt"].take();
        assert_eq!(receipt["changed"].as_array().unwrap().len(), changed, "{receipt}");
        act(&s, "finish", id).exits(0);
    }
}

#[test]
fn what_a_neighbour_writes_during_a_check_is_no_by_product() {
    let s = Sandbox::new();
    loose(&s, &["--verify", "sh -c 'mkdir -p docs; echo meanwhile > docs/new.md'"]);
    s.banyan(&["unit", "add", "U2", "--files", "docs/**", "--verify", "true"]).exits(0);
    act(&s, "start", "U2").exits(0);
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);

    assert_eq!(
        act(&s, "verify", "U2").exits(0).data()["receipt"]["changed"],
        json!(["docs/new.md"])
    );
}

#[test]
fn a_unit_is_judged_in_the_worktree_where_it_started() {
    let s = Sandbox::new();
    loose(&s, &[]);
    add(&s, "U2", "mul", &[]);
    let other = s.outside("other");
    s.git(&["worktree", "add", "--quiet", &other]);
    s.command(&["unit", "start", "U2"]).cwd(&other).run().exits(0);
    s.write("../other/src/mul.mjs", source("mul"));
    s.write("../other/test/mul.test.mjs", test_source("mul"));

    s.command(&["unit", "verify", "U1"]).cwd(&other).run().exits(1).says("no change");
    s.write("notes.md", "only in the main checkout\n");
    act(&s, "verify", "U2").exits(0);
    act(&s, "finish", "U2").exits(0);
}

#[test]
fn the_advice_passes_over_an_abandoned_unit_and_follows_a_plain_rows_dependents() {
    let s = Sandbox::new();
    loose(&s, &[]);
    s.banyan(&["unit", "add", "notes"]).exits(0);
    add(&s, "U2", "sub", &["--depends-on", "notes"]);
    s.banyan(&["unit", "set", "U1", "--status", "abandoned"]).exits(0);

    s.banyan(&["unit", "set", "notes", "--status", "done"]).exits(0);

    follow(&s, &s.banyan(&["status", "--json"]), "unit start U2").exits(0);
}

#[test]
fn a_blocked_unit_that_is_abandoned_holds_up_neither_the_run_nor_its_files() {
    let s = Sandbox::new();
    loose(&s, &[]);
    (0..2).for_each(|_| drop(act(&s, "verify", "U1").exits(1)));
    assert_eq!(s.status()["status"], "waiting");

    s.banyan(&["unit", "set", "U1", "--status", "abandoned"]).exits(0);

    assert_eq!(s.status()["status"], "running");
    begin(&s, "U2", "mul", &[]);
    make(&s, "mul");
    act(&s, "verify", "U2").exits(0);
}

#[test]
fn a_card_that_could_never_pass_is_refused_before_any_work() {
    let s = Sandbox::new();
    for (fields, why) in [
        (json!({"files": ["src"]}), "write src/**"),
        (json!({"files": ["docs/solutions/a.md"]}), "solutions stage"),
        (json!({"verify": [["CI=1", "npm", "test"]]}), "put env before it"),
        (json!({"verify": [["npm test"]]}), "is one word"),
    ] {
        let refusal = s.build(&[with(unit("U1", "mul"), fields)], &["--hosted"]).run().says(why);
        assert_ne!(refusal.code, Some(0));
    }
    assert!(s.run_ids().is_empty());
}

#[test]
fn a_unit_is_told_that_git_ignores_its_file_and_accepts_nothing_reserved() {
    let s = Sandbox::new();
    s.write(".gitignore", ".env\n");
    s.banyan(&["new-run", "calc"]).exits(0);
    s.banyan(&["unit", "add", "U1", "--files", ".env", "--verify", "true"]).exits(0);
    act(&s, "start", "U1").exits(0);
    s.write(".env", "A=1\n");

    act(&s, "verify", "U1").exits(1).says("git ignores `.env`");
    for path in [".git/hooks/pre-commit", CONFIG_PATH] {
        s.banyan(&["unit", "accept", "U1", path, "--reason", "Needed"])
            .exits(1)
            .says("never written");
    }
}

#[test]
fn a_stray_that_erased_uncommitted_work_names_the_way_back() {
    let s = Sandbox::new();
    s.write("README.md", "My unsaved notes\n");
    loose(&s, &[]);
    make(&s, "mul");
    s.git(&["checkout", "--", "README.md"]);

    act(&s, "verify", "U1").exits(1);

    let log = s.section("Log");
    let tree = log.split("`git show ").nth(1).unwrap().split(':').next().unwrap();
    assert_eq!(s.git(&["show", &format!("{tree}:README.md")]), "My unsaved notes\n");
}
