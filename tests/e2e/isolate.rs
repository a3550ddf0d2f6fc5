//! `run --isolate`: a branch, a worktree and a sandbox of the run's own.

use crate::parallel::builders;
use crate::snapshots::sh;
use crate::support::*;

/// Builds one function in an isolated run, and gives the run's id.
#[track_caller]
pub fn isolated(s: &Sandbox, name: &str, flags: &[&str]) -> String {
    let run = s.build(&[unit("U1", name)], &[&["--isolate", "--json"], flags].concat()).run();
    run.exits(0).data()["run_id"].as_str().unwrap().into()
}

/// All that a person would notice of their checkout.
pub fn checkout(s: &Sandbox) -> String {
    sh(
        s,
        "git rev-parse HEAD; git status -sb --ignored; git stash list; git diff; git diff --cached",
    )
    .replace("!! .banyan/runs/\n", "")
}

pub fn worktree(s: &Sandbox) -> String {
    s.status()["worktree"].as_str().unwrap().into()
}

#[test]
fn each_unit_is_a_commit_on_the_runs_branch_and_the_checkout_is_untouched() {
    let s = Sandbox::new();
    sh(&s, "echo a >> README.md; git stash -q; echo b >> README.md; git add .; echo c > notes");
    builders(&s, implement);
    let before = checkout(&s);

    let units = [unit("U1", "mul"), unit("U2", "sub"), unit("U3", "pow")];
    let run =
        s.build(&units, &["--isolate", "--jobs", "2"]).run().exits(0).says("next: banyan land");

    assert_eq!(run.stderr.matches("uncommitted work is not included").count(), 1);
    assert_eq!(checkout(&s), before);
    let (status, branch) = (s.status(), format!("banyan/{}", s.run_id()));
    assert_eq!(
        [&status["branch"], &status["landed"], &status["deferred"]],
        [&json!(branch), &Value::Null, &json!([])]
    );
    assert_eq!(s.git(&["rev-list", "--count", &format!("main..{branch}")]), "3\n");
    assert!(!worktree(&s).starts_with(s.repo.to_str().unwrap()));
    s.banyan(&["diff"]).exits(0).prints(&s.git(&["diff", "main", &branch]));
    assert_eq!(s.banyan(&["report", "--json"]).exits(0).data()["doubts"], json!([]));
    s.banyan(&["prune", "--older-than", "0s", "--yes"]).exits(0).says("has not landed");
}

#[test]
fn it_builds_on_its_base_whatever_the_person_does_meanwhile() {
    let (s, latch) = (Sandbox::new(), Latch::default());
    sh(&s, "git branch old; git rm -q README.md; git commit -qm Later");
    s.model.queue("builder", [implement("mul").after(&latch), say("Done.")]);
    builders(&s, implement);
    let mut first = s.build(&[unit("U1", "mul")], &["--isolate", "--base", "old"]).spawn();
    first.until("the builder thinks", || s.model.calls("builder") == 1);
    let id = s.run_id();

    sh(&s, "git switch -qc other; echo mine > src/mul.mjs");
    s.banyan(&["new-run", "mine"]).exits(0);
    s.banyan(&["log", "This is not ambiguous"]).exits(0);
    assert_has(&s.ledger(), "This is not ambiguous");
    latch.open();

    first.wait().exits(0);
    assert_eq!(s.git(&["rev-parse", &format!("banyan/{id}~1")]), s.git(&["rev-parse", "old"]));
    assert_eq!(s.read("src/mul.mjs"), "mine\n");
    s.build(&[unit("U1", "sub")], &["--isolate", "--base", "nowhere"])
        .run()
        .exits(2)
        .says("nowhere");
    assert_eq!(s.run_ids().len(), 2);
}

#[test]
fn it_is_approved_from_the_checkout_even_after_its_worktree_was_deleted() {
    let s = Sandbox::new();
    s.configure("isolate: true");
    builders(&s, implement);
    let card = with(unit("U1", "mul"), json!({"checkpoint": "done"}));
    s.build(&[card], &[]).run().exits(3).says("a * b");
    s.banyan(&["land"]).exits(1).says("has not completed");
    s.banyan(&["land", &format!("banyan/{}", s.run_id())]).exits(1).says("has not completed");
    s.banyan(&["diff"]).exits(0).says("a * b");

    std::fs::remove_dir_all(worktree(&s)).unwrap();
    s.banyan(&["approve"]).exits(0);

    assert_eq!(s.git(&["show", &format!("banyan/{}:src/mul.mjs", s.run_id())]), source("mul"));
    assert_eq!(s.model.calls("builder"), 2);
    s.build(&[unit("U1", "sub")], &["--no-isolate"]).run().exits(0);
    assert!(s.exists("src/sub.mjs") && !s.exists("src/mul.mjs"));
}

#[test]
fn builders_and_checks_write_only_where_they_may() {
    let s = Sandbox::new();
    let (theirs, allowed) =
        (s.script("reach", &format!("touch {}/stray", s.repo.display())), s.outside("cache"));
    s.write("../cache/kept", "");
    s.configure(&format!("writable: ['{allowed}']"));
    let escapes = format!("{theirs}; git branch mine; git config a.b c; touch ~/x {allowed}/x");
    let moves =
        "git mv README.md NOTES.md && touch $TMPDIR/x && git checkout -q --detach && echo moved";
    s.model.queue("builder", [bash(&escapes), bash(moves), implement("mul"), say("Done.")]);
    let fields = json!({"files": ["src/**", "test/**", "README.md", "NOTES.md"], "verify": [["sh", "-c", format!("{theirs}; true")]]});

    s.build(&[with(unit("U1", "mul"), fields)], &["--isolate"]).run().exits(0);

    let is_held = s.ledger().contains("Builders and checks are held by the Landlock");
    assert_eq!(is_held, !s.ledger().contains("no sandbox"));
    let escaped = [
        s.exists("stray"),
        s.exists("../home/x"),
        s.git(&["branch"]).contains("mine"),
        s.read(".git/config").contains("[a]"),
    ];
    assert_eq!(escaped, [!is_held; 4]);
    assert!(s.exists("../cache/x"));
    assert_eq!(s.model.last("builder").text().contains(&format!("`{allowed}`")), is_held);
    assert_has(&s.git(&["ls-tree", &format!("banyan/{}", s.run_id())]), "NOTES.md");
}

#[test]
fn tests_that_fail_only_there_stop_the_run_before_any_model_and_name_the_line() {
    let s = Sandbox::new();
    let cache = s.outside("cache");
    s.write("../cache/kept", "");
    s.write(".gitignore", ".env\n");
    s.commit("Ignore the settings");
    s.write(".env", "KEY=1\n");
    s.configure(&format!("test_command: [sh, -c, 'cat .env && echo > {cache}/x']"));
    builders(&s, implement);

    s.build(&[unit("U1", "mul")], &["--isolate", "--json"])
        .run()
        .exits(1)
        .error("WORKTREE_UNFIT")
        .says("`/.env`");
    s.write(".worktreeinclude", "/.env\n");
    if s.ledger().contains("held by the Landlock sandbox") {
        s.banyan(&["resume"]).exits(1).says(&format!("writable: [{cache}]"));
    }
    assert_eq!(s.model.total_calls(), 0);

    s.configure(&format!("writable: ['{cache}']"));
    s.banyan(&["resume"]).exits(0);
}

#[test]
fn hooks_in_an_ignored_folder_run_there_too() {
    let s = Sandbox::new();
    let hook = s.script("hook", "echo Hooked >> \"$1\"");
    sh(
        &s,
        &format!(
            "mkdir .hooks; echo '*' > .hooks/.gitignore; cp {hook} .hooks/commit-msg; git config core.hooksPath .hooks"
        ),
    );
    builders(&s, implement);

    let id = isolated(&s, "mul", &[]);

    assert_has(&s.git(&["log", "-1", &format!("banyan/{id}")]), "Hooked");
}

#[test]
fn a_follow_up_starts_on_that_branch_and_knows_what_was_done() {
    let s = Sandbox::new();
    builders(&s, implement);
    let first = isolated(&s, "mul", &[]);
    s.model.queue("planner", [submit_plan(&[unit("U1", "pow")])]);

    s.banyan(&["run", "Good, but also pow", "--auto", "--after", &first]).exits(0);

    for agent in ["planner", "builder"] {
        let prompt = s.model.last(agent).prompt();
        [OBJECTIVE, "mul(2, 3) is 6", "Outcome: completed"]
            .iter()
            .for_each(|it| assert_has(&prompt, it));
    }
    s.banyan(&["land", &s.run_id()]).exits(0);
    assert!(s.exists("src/mul.mjs") && s.exists("src/pow.mjs"));
    assert_eq!(s.git(&["worktree", "list"]).lines().count(), 1);
    s.banyan(&["status", &first]).says("Landed on main");
}

#[test]
fn diff_shows_a_shared_runs_work_and_none_of_the_persons() {
    let s = Sandbox::new();
    s.write("README.md", "# Mine\n");
    builders(&s, implement);
    s.build(&[unit("U1", "mul"), unit("U2", "sub")], &[]).run().exits(0);

    let files = &s.banyan(&["diff", "--json"]).exits(0).data()["files"];

    assert_eq!(
        *files,
        json!(["src/mul.mjs", "src/sub.mjs", "test/mul.test.mjs", "test/sub.test.mjs"])
    );
}
