//! `land`: the merge is proven first, and a refusal changes nothing.

use crate::isolate::{checkout, isolated, worktree};
use crate::parallel::builders;
use crate::snapshots::sh;
use crate::support::*;

/// With a completed isolated run that adds `mul`.
fn with_run() -> (Sandbox, String) {
    let s = Sandbox::new();
    builders(&s, implement);
    let id = isolated(&s, "mul", &[]);
    (s, id)
}

/// A branch `topic` with what `script` does to the files, made by hand.
fn topic(s: &Sandbox, script: &str) {
    sh(
        s,
        &format!(
            "git switch -qc topic; {script}; git add -A; git commit -qm Topic; git switch -q main"
        ),
    );
}

#[track_caller]
fn refused(s: &Sandbox, args: &[&str], exit: i32) -> Output {
    let (before, worktrees) = (checkout(s), s.git(&["worktree", "list"]));
    let output = s.banyan(&[&["land"], args].concat()).exits(exit);
    assert_eq!((checkout(s), s.git(&["worktree", "list"])), (before, worktrees));
    output
}

#[test]
fn runs_land_one_after_another_around_the_persons_work() {
    let (s, first) = with_run();
    let second = isolated(&s, "sub", &[]);
    sh(&s, "echo a >> README.md; git add .; echo b >> README.md; echo c > notes");
    s.git_hook("post-merge", "echo merged >> ../merges");
    refused(&s, &["--json"], 2).error("RUN_AMBIGUOUS");

    s.banyan(&["land", &first, &format!("banyan/{second}")]).exits(0);

    assert_eq!(s.git(&["status", "--porcelain"]), "MM README.md\n?? notes\n");
    assert_eq!(s.read("src/mul.mjs") + &s.read("src/sub.mjs"), source("mul") + &source("sub"));
    assert_eq!(s.git(&["rev-list", "--merges", "--count", "HEAD"]), "1\n");
    assert_eq!(s.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(s.read("../merges"), "merged\nmerged\n");
    let status = s.status();
    assert_eq!(status["landed"]["commit"], s.git(&["rev-parse", "HEAD"]).trim());
    assert_eq!(s.banyan(&["report", "--json"]).data()["doubts"], json!([]));
    s.banyan(&["diff", &first]).exits(0).says("a * b");
    refused(&s, &[&first], 0).says("already");
    s.banyan(&["prune", "--older-than", "0s", "--yes"]).exits(0).says("Removed 2 runs");
    assert_eq!(s.git(&["branch", "--list", "banyan/*"]), "");
}

#[test]
fn a_run_that_was_squashed_by_hand_is_not_landed_again_even_after_a_revert() {
    let (s, id) = with_run();
    sh(&s, &format!("git merge -q --squash banyan/{id}; git commit -qm 'Add mul'"));
    s.git(&["revert", "--no-edit", "HEAD"]);
    let head = s.git(&["rev-parse", "HEAD"]);

    s.banyan(&["land", "--ready"]).exits(0).says("had it already, since commit");

    assert_eq!(s.git(&["rev-parse", "HEAD"]), head);
    s.banyan(&["inbox"]).says("othing is waiting");
}

#[test]
fn the_inbox_knows_a_run_that_was_merged_by_hand() {
    for merge in
        ["git merge -q --no-ff --no-edit $B", "git merge -q --squash $B; git commit -q --no-edit"]
    {
        let (s, id) = with_run();
        s.git(&["commit", "--allow-empty", "-qm", &format!("Make room for {id}")]);
        assert_eq!(s.banyan(&["inbox", "--json"]).data()["runs"][0]["merged"], false);

        sh(&s, &format!("B=banyan/{id}; {merge}"));

        s.banyan(&["inbox"]).says("merged already");
    }
}

#[test]
fn a_follow_up_that_only_takes_something_back_lands_on_a_squash() {
    for is_by_hand in [false, true] {
        let s = Sandbox::new();
        let mut card = unit("U1", "mul");
        card["files"] = json!(["src/**", "test/**"]);
        let run = |flags: &[&str]| {
            let run = s.build(&[card.clone()], &[&["--isolate", "--json"], flags].concat()).run();
            run.exits(0).data()["run_id"].as_str().unwrap().to_owned()
        };
        s.model.queue("builder", [write("src/debug.txt", "x"), implement("mul"), say("Done.")]);
        let first = run(&[]);
        s.model.queue("builder", [bash("rm src/debug.txt"), say("Done.")]);
        let second = run(&["--after", &first]);
        match is_by_hand {
            true => {
                drop(sh(&s, &format!("git merge -q --squash banyan/{first}; git commit -qm Mul")))
            }
            false => drop(s.banyan(&["land", &first, "--squash"]).exits(0)),
        }

        s.banyan(&["land", &second, "--squash"]).exits(0);

        assert_eq!(s.git(&["ls-files", "src"]), "src/add.mjs\nsrc/mul.mjs\n");
    }
}

#[test]
fn a_conflict_a_failure_or_a_branch_that_moved_changes_nothing() {
    let (s, id) = with_run();
    let start = s.git(&["rev-parse", "HEAD"]);
    let back = || s.git(&["reset", "--quiet", "--hard", start.trim()]);

    s.write("src/mul.mjs", "// another\n");
    s.commit("Clash");
    assert_eq!(
        refused(&s, &[&id, "--json"], 1).error("CONFLICT").data()["conflicts"],
        json!(["src/mul.mjs"])
    );
    assert_eq!(crate::unattended::inbox(&s)[0]["state"], "stuck");

    back();
    let absent = "import fs from 'node:fs'; import test from 'node:test'; import assert from 'node:assert';\n\
                  test('no mul', () => assert.ok(!fs.existsSync('src/mul.mjs')));\n";
    s.write("test/absent.test.mjs", absent);
    s.commit("Forbid mul");
    refused(&s, &[&id, "--accept"], 1).says("no mul");

    back();
    let meanwhile = format!("git -C {} commit -q --allow-empty -m Meanwhile", s.repo.display());
    let path = s.before_git("--is-ancestor", &meanwhile);
    s.command(&["land", &id, "--json"]).env("PATH", &path).run().exits(1).error("STALE");
    assert!(!s.exists("src/mul.mjs"));
}

#[test]
fn a_file_that_no_commit_has_is_never_overwritten() {
    for (mine, path) in [
        ("echo mine > src/new.mjs", "src/new.mjs"),
        ("echo src/new.mjs >> .git/info/exclude; echo mine > src/new.mjs", "src/new.mjs"),
        (
            "echo '*.log' >> .git/info/exclude; mkdir src/new.mjs; echo mine > src/new.mjs/a.log",
            "src/new.mjs/a.log",
        ),
        ("echo mine >> README.md", "README.md"),
        ("echo mine >> README.md; git update-index --assume-unchanged README.md", "README.md"),
        (
            "git config filter.hide.clean 'grep -v mine'; echo '* filter=hide' > .git/info/attributes; echo mine >> README.md; git add .",
            "README.md",
        ),
    ] {
        let s = Sandbox::new();
        topic(&s, "echo more >> README.md; echo > src/new.mjs");
        sh(&s, mine);

        refused(&s, &["topic"], 1).says(path);

        assert_has(&s.read(path), "mine");
    }
}

#[test]
fn a_squash_is_one_commit_and_a_follow_up_still_lands_on_it() {
    let (s, first) = with_run();
    s.model.queue(
        "builder",
        [write("src/mul.mjs", "export const mul = (a, b) => b * a;\n"), say("Done.")],
    );
    isolated(&s, "mul", &["--after", &first]);
    s.git_hook("commit-msg", "echo Hooked >> \"$1\"");

    s.banyan(&["land", &first, "--squash"]).exits(0);
    s.banyan(&["land", "--squash"]).exits(0);

    assert_eq!(
        s.git(&["log", "--format=%s"]),
        format!("{OBJECTIVE}\n{OBJECTIVE}\nStart the calculator\n")
    );
    assert_has(&s.git(&["log", "-1"]), "Hooked");
    assert_has(&s.read("src/mul.mjs"), "b * a");
}

#[test]
fn a_branch_that_needs_a_look_lands_only_when_that_is_accepted() {
    let s = Sandbox::new();
    topic(&s, "sed -i 's/+/-/' src/add.mjs; sed -i 's/, 5)/, -1)/' test/add.test.mjs");
    refused(&s, &["topic"], 3).says("the old tests fail on the new code");
    s.banyan(&["land", "topic", "--accept"]).exits(0);

    sh(&s, "git rm -qr test; git commit -qm Untested; git branch -qD topic");
    topic(&s, "echo more >> README.md");
    refused(&s, &["topic"], 3).says("no check to run");
    refused(&s, &["nowhere"], 2).says("neither a run nor a branch");
}

#[test]
fn another_clone_runs_the_units_checks_and_knows_an_unfinished_branch() {
    let s = Sandbox::new();
    builders(&s, implement);
    let first = with(unit("U1", "mul"), json!({"verify": [["test", "!", "-e", "forbidden"]]}));
    s.build(&[first, unit("U2", "sub")], &["--isolate"]).run().exits(0);
    let branch = format!("banyan/{}", s.run_id());
    sh(
        &s,
        "git clone -q . ../clone; cd ../clone; touch forbidden; git add .; git commit -qm Forbid",
    );
    let land = |name: &str| s.command(&["land", name]).cwd(s.outside("clone")).run();

    land(&format!("origin/{branch}~1")).exits(1).says("has not completed");
    land(&branch).exits(1).says("forbidden");
    sh(&s, "cd ../clone; git revert --no-edit HEAD");
    land(&branch).exits(0);
}

#[test]
fn a_worktree_that_holds_more_than_was_landed_stays() {
    let (s, id) = with_run();
    let place = worktree(&s);
    s.write(format!("{place}/notes.txt"), "mine\n");
    s.write(format!("{place}/private.env"), "mine too\n");
    s.write(".git/info/exclude", "*.env\n/.banyan/runs/\n");

    s.banyan(&["land", &id]).exits(0).says("stays").says("notes.txt");

    s.remove(format!("{place}/notes.txt"));
    s.banyan(&["land", &id]).exits(0);
    assert!(!s.exists(&place));
    assert_eq!(s.read(s.run_path("ignored/worktree/private.env")), "mine too\n");
}

#[test]
fn a_landing_that_is_killed_at_any_write_is_finished_by_the_next() {
    let (s, id) = with_run();
    s.configure("test_command: ['true']");
    s.write("notes", "mine\n");
    let top = s.home.parent().unwrap().display().to_string();
    let copy = |script: &str| s.program("sh", &["-ec", script]).cwd(&top).run().exits(0);
    copy("mkdir saved; cp -a repo home saved");
    let mut interrupted = 0;

    for write in 1.. {
        copy("rm -rf repo home; cp -a saved/repo saved/home .");
        if s.command(&["land", &id])
            .env("BANYAN_FAULT", &format!("kill@{write}"))
            .run()
            .code
            .is_some()
        {
            break;
        }
        let is_told = s.banyan(&["status"]).exits(0).stdout.contains("was interrupted");
        assert!(is_told || s.git(&["status", "--porcelain"]) == "?? notes\n", "write {write}");
        interrupted += usize::from(is_told);

        s.banyan(&["land", &id]).exits(0);

        assert_eq!(s.git(&["status", "--porcelain"]), "?? notes\n", "write {write}");
        assert_eq!(s.git(&["rev-list", "--merges", "--count", "HEAD"]), "1\n");
        assert_eq!(s.git(&["worktree", "list"]).lines().count(), 1, "write {write}");
        assert_eq!(s.ledger().matches("landed on").count(), 1);
    }

    assert!(interrupted >= 4, "only {interrupted} writes left something to finish");
}

#[test]
fn a_hook_that_guards_the_branch_refuses_a_landing_before_any_file_changes() {
    let s = Sandbox::new();
    topic(&s, "echo more >> README.md");
    let frozen =
        "if [ $1 = prepared ] && grep -q refs/heads/main; then echo main is frozen >&2; exit 1; fi";
    s.git_hook("reference-transaction", frozen);

    refused(&s, &["topic"], 2).says("main is frozen");
}

/// The files of `topic` are in the checkout, and the branch has not moved.
fn cut_short() -> Sandbox {
    let s = Sandbox::new();
    topic(&s, "echo more >> README.md; echo new > new.txt");
    let late = "if [ $1 = prepared ] && [ -e new.txt ] && grep -q refs/heads/main; then exit 1; fi";
    s.git_hook("reference-transaction", late);
    s.banyan(&["land", "topic", "--squash"]).exits(2);
    s.git_hook("reference-transaction", "true");
    for asked in [&["inbox"][..], &[]] {
        s.banyan(asked).exits(0).says("was interrupted; `banyan land` finishes it");
    }
    s
}

#[test]
fn a_file_that_was_moved_away_to_finish_a_landing_is_written_again() {
    let s = cut_short();
    s.write("new.txt", "mine\n");
    s.banyan(&["land"]).exits(1).says("Move it away");
    sh(&s, "mv new.txt ../mine");

    s.banyan(&["land"]).exits(0);

    assert_eq!([s.read("new.txt"), s.git(&["status", "--porcelain"])], ["new\n", ""]);
}

#[test]
fn a_landing_that_was_cut_short_is_still_explained_after_a_commit() {
    let s = cut_short();
    sh(&s, "echo mine > mine; git add mine; git commit -qm Mine mine");

    refused(&s, &[], 1).says("`banyan land topic --squash` finishes it");
    s.banyan(&["land", "topic", "--squash"]).exits(0);

    assert_eq!([s.read("new.txt"), s.git(&["status", "--porcelain"])], ["new\n", ""]);
    assert!(!s.banyan(&["inbox"]).stdout.contains("interrupted"));
}

#[test]
fn the_commits_under_a_runs_base_come_along_only_when_the_run_is_named() {
    let s = Sandbox::new();
    topic(&s, "echo unfinished >> README.md");
    builders(&s, implement);
    let id = isolated(&s, "mul", &["--base", "topic"]);

    refused(&s, &["--ready"], 3).says("began on 1 commit that this branch lacks").says("Topic");
    s.banyan(&["inbox"]).says("1 to look at");

    s.banyan(&["land", &id]).exits(0).says("began on 1 commit");
}
