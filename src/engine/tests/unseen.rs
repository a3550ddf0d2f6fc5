//! What git does not see: ignored files, and the lines that a filter hides.

use super::rig::{Repo, card, checked_by, names};
use crate::run::{Options, WaitKind};

fn jobs(jobs: usize) -> Options {
    Options { jobs, ..Options::default() }
}

#[test]
fn an_ignored_file_that_the_work_needs_is_named_and_kept() {
    for count in [1, 2] {
        for (files, source) in
            [(&["src/a.py", "src/local.cfg"][..], "built\n"), (&["src/**"], "open('local.cfg')\n")]
        {
            let repo = Repo::new();
            repo.sh("echo '*.cfg' > .gitignore; git add -A; git commit -qm Ignore");
            let rig = repo.run_with(&[card("U1", files)], jobs(count));

            rig.execute(|hands| {
                assert!(hands.write("src/a.py", source) && hands.write("src/local.cfg", "x"))
            })
            .unwrap();

            assert_eq!(rig.waits_for(), Some(WaitKind::Unseen));
            rig.approve();
            rig.go_on().unwrap();
            assert!(rig.is_completed());
            assert_eq!(repo.read("src/local.cfg").unwrap(), "x");
        }
    }
}

#[test]
fn ignored_output_and_scratch_files_hold_nothing_up() {
    let repo = Repo::new();
    repo.sh("echo '*.log' > .gitignore; git add -A; git commit -qm Ignore");
    let unit = checked_by(card("U1", &["src/**"]), "echo again > test.log");
    let rig = repo.run_with(&[unit], jobs(1));

    rig.execute(|hands| {
        assert!(hands.shell("echo b > src/a.py; echo x > test.log; echo x > try.log"))
    })
    .unwrap();

    assert!(rig.is_completed());
    assert_eq!(names(&rig.receipts("U1")[0].ignored), ["try.log"]);
}

fn with_hidden_line() -> Repo {
    let repo = Repo::new();
    repo.sh(
        "git config filter.strip.clean 'sed /^output/d'; echo 'a.py filter=strip' > .gitattributes
             echo output >> src/a.py; chmod 600 src/a.py; git add -A; git commit -qm Filter",
    );
    repo
}

#[test]
fn a_unit_in_a_worktree_edits_the_whole_file_and_not_gits_view_of_it() {
    let repo = with_hidden_line();
    let rig = repo.run_with(&[card("U1", &["src/**"])], jobs(2));

    rig.execute(|hands| assert!(hands.shell("echo b >> src/a.py"))).unwrap();

    assert!(rig.is_completed());
    assert_eq!(repo.sh("cat src/a.py; find src -type f -perm 600"), "a\noutput\nb\nsrc/a.py\n");
}

#[test]
fn a_merge_that_would_lose_hidden_lines_waits_and_keeps_them() {
    let repo = with_hidden_line();
    let rig = repo.run_with(&[card("U1", &["src/**"])], jobs(2));

    rig.execute(|hands| assert!(hands.write("src/a.py", "b\n"))).unwrap();

    assert_eq!(rig.waits_for(), Some(WaitKind::Unseen));
    assert_eq!(repo.read("src/a.py").unwrap(), "a\noutput\n");
    rig.approve();
    rig.go_on().unwrap();
    assert_eq!(repo.read("src/a.py").unwrap(), "b\n");
    rig.restore("src/a.py");
    assert_eq!(repo.read("src/a.py").unwrap(), "a\noutput\n");
}

#[test]
fn a_file_that_a_unit_stops_tracking_stays_on_disk() {
    let repo = Repo::new();
    let rig = repo.run_with(&[card("U1", &["src/**", ".gitignore"])], jobs(2));

    rig.execute(|hands| {
        assert!(hands.shell("echo a.py > .gitignore; git rm -q --cached src/a.py"))
    })
    .unwrap();

    assert!(rig.is_completed());
    assert_eq!(repo.read("src/a.py").unwrap(), "a\n");
}

#[test]
fn a_merge_is_whole_or_not_at_all() {
    let repo = Repo::new();
    repo.sh("echo deps/ > .gitignore; git add -A; git commit -qm Ignore; mkdir src/deps; echo x > src/deps/x");
    let rig = repo.run_with(&[card("U1", &["src/**"])], jobs(2));

    rig.execute(|hands| {
        assert!(hands.shell("echo b > src/a.py; rm -rf src/deps; ln -s ../README.md src/deps"))
    })
    .unwrap();

    assert_eq!(rig.waits_for(), Some(WaitKind::Conflict));
    assert_eq!(repo.sh("git status --porcelain; cat src/deps/x"), "x\n");
}
