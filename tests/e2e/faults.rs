//! What goes wrong around a run: a closed pipe, the run's own files, the branch and an unruly agent.

use std::fs;

use crate::parallel::builders;
use crate::receipts::{act, add, hosted, make};
use crate::support::*;

/// A hosted run whose plan waits for approval.
fn waiting(s: &Sandbox) {
    let file = s.plan_file(&plan(&[unit("U1", "mul")]));
    s.banyan(&["run", OBJECTIVE, "--hosted", "--plan", &file]).exits(3);
}

/// A driven run whose builder does its work, runs `command` too, and stops.
fn unruly(s: &Sandbox, command: &str, flags: &[&str]) -> Output {
    let script = s.script("unruly", command);
    s.model.queue("builder", [implement("mul"), bash(&script)]);
    s.model.respond("builder", |_| say("Done."));
    s.build(&[unit("U1", "mul")], flags).run()
}

#[test]
fn a_closed_pipe_stops_no_run_and_changes_no_exit_status() {
    let s = Sandbox::new();
    builders(&s, implement);
    let status_with_no_reader = |command: Cmd| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = command.into_std();
        command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().code()
    };

    assert_eq!(status_with_no_reader(s.build(&[unit("U1", "mul")], &["--jsonl"])), Some(0));
    assert_eq!(s.unit_status("U1"), "done");
    for line in [
        "--help",
        "status",
        "show",
        "runs --json",
        "report",
        "report --format html",
        "watch",
        "schema",
        "artifact get plan",
        "completions bash",
        "completions zsh",
        "completions fish",
        "workflows gated",
    ] {
        let words: Vec<&str> = line.split(' ').collect();
        assert_eq!(status_with_no_reader(s.command(&words)), Some(0), "{line}");
    }
    assert_eq!(status_with_no_reader(s.command(&["approve"])), Some(1));
}

#[test]
fn a_damaged_edited_or_deleted_state_is_refused_and_the_hint_brings_it_back() {
    let s = Sandbox::new();
    hosted(&s, json!({}));
    let (path, good) = (s.run_path("state.json"), s.read(s.run_path("state.json")));
    let forged = good.replace("\"validated\"", "\"complete\"");

    for (content, why) in [
        (Some(&good[..good.len() / 2]), "is damaged"),
        (Some(""), "is damaged"),
        (Some(&forged), "was edited outside Banyan"),
        (None, "was deleted"),
    ] {
        content.map_or_else(|| s.remove(&path), |content| s.write(&path, content));
        let ledger = s.ledger();

        s.banyan(&["log", "On"]).exits(2).says(why);
        let refusal = s.banyan(&["next", "--json"]).exits(2).error("STATE_UNREADABLE").says(why);

        assert_eq!((fs::read_to_string(&path).ok().as_deref(), s.ledger()), (content, ledger));
        let hint = refusal.json()["error"]["hint"].as_str().unwrap().to_owned();
        s.program("sh", &["-c", hint.split('`').nth(1).unwrap()]).run().exits(0);
        assert_eq!(s.read(&path), good);
    }
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);
    act(&s, "finish", "U1").exits(0);
    s.banyan(&["next"]).exits(0);
    assert_eq!(s.path(".git/banyan").read_dir().unwrap().count(), 0, "the spare outlived its run");
}

#[test]
fn a_person_may_edit_the_state_by_taking_its_seal_off() {
    let s = Sandbox::new();
    hosted(&s, json!({}));
    let state = s.read(s.run_path("state.json")).replace("Add mul\"", "Add times\"");
    let unsealed: Vec<&str> = state.lines().filter(|line| !line.contains("\"seal\"")).collect();
    let unsealed = unsealed.join("\n");

    s.write(s.run_path("state.json"), unsealed.replace("corrections_left", "corrections"));
    s.banyan(&["log", "On"]).exits(2).says("`corrections_left` at line ");

    s.write(s.run_path("state.json"), unsealed);
    act(&s, "verify", "U1").exits(1);
    assert_eq!(s.status()["units"][0]["title"], "Add times");
}

#[test]
fn a_deleted_plan_is_not_approved_and_its_step_runs_again() {
    let s = Sandbox::new();
    s.model.respond("planner", |_| submit_plan(&[unit("U1", "mul")]));
    s.banyan(&["run", OBJECTIVE]).exits(3);
    s.remove(s.run_path("briefs/plan.json"));

    s.banyan(&["approve"]).exits(1).says("briefs/plan.json").says("banyan resume");
    s.banyan(&["artifact", "get", "plan"]).exits(2).says("has no artifact");
    s.banyan(&["resume"]).exits(3).says("briefs/plan.json is missing");

    assert_eq!((s.model.calls("planner"), s.model.calls("builder")), (2, 0));
}

#[test]
fn an_agent_that_damages_the_runs_files_stops_the_run_and_loses_nothing() {
    for (command, restored) in [
        ("sed -i.old s/validated/complete/ .banyan/runs/*/state.json", "`state.json`"),
        ("echo git clean -fdxq .banyan | sh", "`briefs/plan.json`, `ledger.md`, `state.json`"),
    ] {
        let s = Sandbox::new();

        unruly(&s, command, &[]).exits(1).says("edited or deleted while it ran").says(restored);

        assert_eq!(s.unit_status("U1"), "in-progress");
        s.banyan(&["resume"]).exits(0);
        assert_has(&s.section("Log"), "planned 1 unit");
        assert_has(&s.section("Log"), "U1 verified");
    }
}

#[test]
fn ignored_files_outlast_a_clean_that_takes_the_runs_folder_too() {
    let s = Sandbox::new();
    s.write(".git/info/exclude", ".env\nkept.key\n");
    s.write(".env", "A=1\n");
    s.write("kept.key", "k\n");

    unruly(&s, "git clean -fdxq -e kept.key .env .banyan/runs", &[]).exits(1);

    s.banyan(&["restore", ".env"]).exits(0);
    assert_eq!(s.read(".env"), "A=1\n");
    s.banyan(&["resume"]).exits(0);
    assert_eq!(s.program("find", &[".git", ".banyan", "-name", "*.copy"]).run().stdout, "");
}

#[test]
fn an_agent_that_rewrites_its_plan_or_its_config_waits_for_a_person() {
    for (command, shown) in [
        ("sed -i.old 's|src/mul.mjs|src/**|' .banyan/runs/*/briefs/plan.json", "was edited"),
        ("echo 'generated: [\"**\"]' >> .banyan/config.yaml", ".banyan/config.yaml"),
    ] {
        let s = Sandbox::new();
        unruly(&s, command, &[]).exits(3).says(shown);
        assert_eq!(s.unit_status("U1"), "in-progress");
    }
}

#[test]
fn an_agent_that_commits_is_judged_by_its_files_all_the_same() {
    let s = Sandbox::new();
    unruly(&s, "git add -A && git commit -qm Mine", &["--commit"]).exits(0).says("HEAD moved");
    assert_eq!(s.git(&["log", "-1", "--format=%s"]), "Mine\n");

    let s = Sandbox::new();
    let run = unruly(&s, "echo more >> README.md && git add -A && git commit -qm Mine", &[]);
    run.exits(3).says("`README.md` changed while a command of U1 ran");
}

/// Makes the branch `other`, which lacks the newest commit of `main`.
fn fork(s: &Sandbox) {
    s.git(&["branch", "other"]);
    s.write("NEWS.md", "News\n");
    s.commit("Add news");
}

#[test]
fn a_branch_switched_under_a_builder_stops_the_run_and_costs_it_nothing() {
    let s = Sandbox::new();
    fork(&s);

    unruly(&s, "git checkout -q other", &[])
        .exits(1)
        .says("was switched")
        .says("git checkout main");
    let (state, calls) = (s.state(), s.model.total_calls());
    s.banyan(&["resume"]).exits(1).says("was switched");
    assert_eq!(s.state(), state);

    s.git(&["checkout", "--quiet", "main"]);
    s.banyan(&["resume"]).exits(0);
    assert_eq!(
        (s.model.total_calls(), &s.state()["units"][0]["corrections_left"]),
        (calls, &json!(1))
    );
}

#[test]
fn a_run_follows_a_new_branch_and_no_other() {
    let s = Sandbox::new();
    fork(&s);
    waiting(&s);

    s.git(&["checkout", "--quiet", "other"]);
    s.banyan(&["approve", "--json"]).exits(1).error("WRONG_STATE").says("was switched");
    s.git(&["checkout", "--quiet", "-b", "feature", "main"]);
    s.banyan(&["approve"]).exits(0);
    assert_has(&s.section("Log"), "from `main` to `feature`");

    s.git(&["checkout", "--quiet", "-b", "ahead"]);
    s.write("README.md", "Someone else's work\n");
    s.commit("Reword");
    s.git(&["checkout", "--quiet", "feature"]);
    act(&s, "start", "U1").exits(0);
    s.git(&["checkout", "--quiet", "ahead"]);
    act(&s, "verify", "U1").exits(1).says("was switched").says("`README.md`");
}

#[test]
fn a_finished_unit_that_was_stashed_away_does_not_complete_the_run() {
    let s = Sandbox::new();
    hosted(&s, json!({}));
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);
    act(&s, "finish", "U1").exits(0);

    s.git(&["stash", "--include-untracked"]);
    s.banyan(&["next"]).exits(1).says("the work of U1 is no longer in the tree");

    s.git(&["stash", "pop"]);
    s.banyan(&["next"]).exits(0);
    s.banyan(&["report"]).exits(0).says("Nothing is unverified");
}

#[test]
fn a_unit_whose_worktree_was_removed_can_begin_again() {
    let s = Sandbox::new();
    s.git(&["worktree", "add", "--quiet", "../side"]);
    s.banyan(&["new-run", "calc"]).exits(0);
    add(&s, "U1", "mul", &[]);
    s.command(&["unit", "start", "U1"]).cwd(s.outside("side")).run().exits(0);
    s.git(&["worktree", "remove", "../side"]);

    act(&s, "verify", "U1").exits(2).says("which is gone").says("banyan unit rollback U1");

    act(&s, "rollback", "U1").exits(0);
    act(&s, "start", "U1").exits(0);
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);
}

#[test]
fn a_run_whose_folder_or_ledger_was_deleted_comes_back_with_its_guard() {
    for damage in ["git clean -fdxq", "rm .banyan/runs/*/ledger.md"] {
        let s = Sandbox::new();
        hosted(&s, json!({}));
        let id = s.run_id();
        s.program("sh", &["-c", damage]).run().exits(0);

        s.banyan(&["status"]).exits(2).says(&format!("`banyan resume --run {id}`"));
        s.banyan(&["runs"]).exits(0).says("was deleted");
        s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
        s.banyan(&["kill", "--reason", "Begun by mistake"]).exits(0);
        s.banyan(&["resume", "--run", &id]).exits(0);

        assert_eq!(s.banyan(&["inspect", "README.md", "--json"]).data()["writable"], false);
        make(&s, "mul");
        act(&s, "verify", "U1").exits(0);
    }
}

#[test]
fn a_run_follows_a_squash_merge_and_an_amended_commit() {
    let s = Sandbox::new();
    s.git(&["checkout", "--quiet", "-b", "feature"]);
    hosted(&s, json!({}));
    make(&s, "mul");
    s.commit("Add mul");
    s.git(&["checkout", "--quiet", "main"]);
    s.git(&["merge", "--squash", "feature"]);
    s.commit("Squash");
    s.git(&["checkout", "--quiet", "--detach"]);
    act(&s, "verify", "U1").exits(0);

    s.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    act(&s, "finish", "U1").exits(0);
}
