//! `runs`, `prune` and `completions`.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::plan_build::terminal;
use crate::receipts::begin;
use crate::support::*;

/// Opens a run that holds a snapshot, and kills it.
fn finished(s: &Sandbox, slug: &str) -> String {
    s.banyan(&["new-run", slug]).exits(0);
    begin(s, "U1", "mul", &[]);
    s.banyan(&["kill", "--reason", "Enough"]).exits(0);
    s.run_id()
}

fn age(s: &Sandbox, days: u64) {
    let then = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
    for entry in WalkDir::new(s.path(".banyan/runs")) {
        File::open(entry.unwrap().path()).unwrap().set_modified(then).unwrap();
    }
}

fn refs(s: &Sandbox) -> String {
    s.git(&["for-each-ref", "refs/banyan-*"])
}

#[test]
fn runs_are_filtered_and_paged_and_the_text_says_what_it_left_out() {
    let s = Sandbox::new();
    for number in 1..=25 {
        let dir = format!(".banyan/runs/2024-01-05-{number:03}-job");
        s.write(format!("{dir}/ledger.md"), format!("## Objective\n\nn{number}\n"));
        if let Some(status) = ["failed", "completed"].get(number % 10) {
            let state = json!({"version": 1, "status": status});
            s.write(format!("{dir}/state.json"), state.to_string());
        }
    }
    let listed = |flags: &[&str]| {
        let data = s.banyan(&[&["runs", "--json"], flags].concat()).exits(0).data();
        (column(&data["runs"], "objective").join(" "), data["more"] == true)
    };

    assert_eq!(listed(&[]).0.split(' ').count(), 25);
    assert_eq!(listed(&["--page", "2"]), ("n5 n4 n3 n2 n1".into(), false));
    assert_eq!(listed(&["--status", "Failed"]), ("n20 n10".into(), false));
    let both = ["--status", "failed", "--status", "completed", "--limit", "2", "--page", "2"];
    assert_eq!(listed(&both), ("n11 n10".into(), true));
    let text = s.banyan(&["runs"]).exits(0).says("5 of 25 runs left out: --page 2 has older");
    assert_eq!(text.stdout.lines().count(), 21);
    s.banyan(&["runs", "--status", "waiting"])
        .exits(0)
        .says("25 of 25 runs left out: only waiting");
    s.banyan(&["runs", "--status", "fine"]).exits(2).says("completed");
    s.banyan(&["runs", "--page", "0"]).exits(2);
}

#[test]
fn prune_lists_first_and_then_removes_old_runs_with_their_snapshots() {
    let s = Sandbox::new();
    let (old, touched) = (finished(&s, "old"), finished(&s, "touched"));
    age(&s, 40);
    s.write(s.run_path("progress/lead.md"), "A late note\n");
    s.git(&["pack-refs", "--all"]);

    let listed = s.command(&["prune"]).stdin("y\n").run().exits(0).says(&old).says("--yes");
    assert_lacks(&listed.stdout, &touched);
    assert_eq!(s.banyan(&["prune", "--json"]).json()["next"]["human"], true);
    s.banyan(&["prune", "--older-than", "60d", "--yes"]).exits(0).says("No run to remove");
    s.banyan(&["prune", "--run", "touched", "--yes"]).exits(0);
    s.banyan(&["prune", "--older-than", "30", "--yes"]).exits(2);
    assert_eq!(s.run_ids().len(), 2);
    assert_has(&refs(&s), &old);

    s.banyan(&["prune", "--yes"]).exits(0).says(&old).says("Removed 1 run.");

    assert_eq!(s.run_ids(), [touched.as_str()]);
    assert_lacks(&refs(&s), &old);
    assert_has(&refs(&s), &touched);
    assert!(!s.exists(".banyan/runs/.pruned"));
}

#[test]
fn prune_keeps_whatever_may_still_matter_and_says_why() {
    let s = Sandbox::new();
    finished(&s, "lesson");
    s.write(s.run_path("lessons-staging/cache.md"), "# Clear the cache\n");
    let work = finished(&s, "work");
    s.write(format!(".banyan/runs/.worktrees/{work}/U1/a.txt"), "Unsaved\n");
    finished(&s, "busy");
    let lock = File::create(s.run_path(".execution.lock")).unwrap();
    lock.lock().unwrap();
    finished(&s, "damaged");
    s.write(s.run_path("state.json"), "{");
    s.write(".banyan/runs/2020-01-01-001-open/ledger.md", "# Run\n");
    age(&s, 400);
    let before = (s.run_ids(), refs(&s));

    let data = s.banyan(&["prune", "--yes", "--json"]).exits(0).data();

    let reasons = column(&data["kept"], "reason");
    assert_eq!(reasons.len(), 5);
    for (reason, why) in
        reasons.iter().zip(["damaged:", "executing", ".worktrees", "cache.md", "open"])
    {
        assert_has(reason, why);
    }
    assert_eq!((s.run_ids(), refs(&s)), before);
}

#[test]
fn a_prune_that_was_cut_short_is_finished_by_the_next() {
    let s = Sandbox::new();
    let id = finished(&s, "old");
    s.git(&["pack-refs", "--all"]);
    s.write(".banyan/runs/.pruned/2020-01-01-001-half/receipts/U1-1-1.log", "");
    s.write(".git/packed-refs.lock", "");
    age(&s, 40);

    s.banyan(&["prune", "--yes"]).exits(2).says("packed-refs.lock");
    assert_eq!(s.run_ids(), [id]);
    assert!(!s.exists(".banyan/runs/.pruned"));

    s.remove(".git/packed-refs.lock");
    s.banyan(&["prune", "--yes"]).exits(0);
    assert_eq!((s.run_ids().len(), refs(&s).as_str()), (0, ""));
}

#[test]
fn on_a_terminal_prune_removes_only_after_a_yes() {
    let s = Sandbox::new();
    finished(&s, "old");
    age(&s, 40);
    for (answer, left) in [("\n", 1), ("y\n", 0)] {
        let (mut keyboard, tty) = terminal();
        keyboard.write_all(answer.as_bytes()).unwrap();

        s.command(&["prune"]).stdin_from(tty).run().exits(0).says("Remove 1 run?");

        assert_eq!(s.run_ids().len(), left);
    }
}

#[test]
fn completions_need_no_repository_and_bash_completes_with_them() {
    let s = Sandbox::without_git();
    s.banyan(&["completions", "zsh"]).exits(0).says("#compdef banyan").says("--older-than");
    s.banyan(&["completions", "fish"]).exits(0).says("complete -c banyan").says("older-than");
    s.banyan(&["completions", "tcsh"]).exits(2).says("bash, zsh, fish");
    s.write("banyan.bash", s.banyan(&["completions", "bash"]).exits(0).stdout);

    let press_tab = "source banyan.bash; COMP_WORDS=(banyan prune --old); COMP_CWORD=2; \
                     _banyan banyan --old prune; echo \"${COMPREPLY[@]}\"";
    s.program("bash", &["-c", press_tab]).run().exits(0).prints("--older-than\n");
}
