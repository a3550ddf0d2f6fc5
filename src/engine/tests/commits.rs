//! `--commit`, when git's hooks have a say.

use super::rig::{Repo, card, checked_by};
use crate::driver::fake::Hands;
use crate::model::Code;
use crate::run::Options;

fn committing(jobs: usize) -> Options {
    Options { jobs, commit: true, ..Options::default() }
}

fn build(hands: &Hands) {
    let name = if hands.task.prompt.contains("src/b.py") { "src/b.py" } else { "src/a.py" };
    assert!(hands.write(name, "untidy\n"));
}

fn two_units() -> [serde_json::Value; 2] {
    let mut second = card("U2", &["src/b.py"]);
    second["depends_on"] = ["U1"].into();
    [card("U1", &["src/a.py"]), second]
}

const TIDIES: &str =
    "grep -q untidy src/*.py || exit 0; sed -i.old s/untidy/tidy/ src/*.py; rm src/*.old; exit 1";

#[test]
fn what_a_refusing_hook_mends_is_proven_and_committed() {
    for jobs in [1, 2] {
        let repo = Repo::new();
        repo.hook("pre-commit", TIDIES);
        let rig = repo.run_with(&two_units(), committing(jobs));

        rig.execute(build).unwrap();

        assert!(rig.is_completed() && rig.unreceipted().is_empty(), "{}", rig.log());
        assert_eq!(rig.receipts("U1").len(), 2);
        assert_eq!(
            repo.sh("git status --porcelain; git log --format=%s; git show HEAD:src/a.py"),
            "U2\nU1\nStart\ntidy\n"
        );
    }
}

#[test]
fn what_a_hook_breaks_is_not_committed() {
    let repo = Repo::new();
    repo.hook("pre-commit", TIDIES);
    let rig = repo
        .run_with(&[checked_by(card("U1", &["src/a.py"]), "grep untidy src/a.py")], committing(1));

    rig.execute(build).unwrap_err();

    assert_eq!(repo.sh("git log --format=%s"), "Start\n");
}

#[test]
fn a_second_refusal_stops_the_run_with_the_hooks_words() {
    for jobs in [1, 2] {
        let repo = Repo::new();
        repo.hook("pre-commit", "echo try >> .git/tries; echo 'no ticket'; exit 1");
        let rig = repo.run_with(&two_units(), committing(jobs));

        let refusal = rig.execute(build).unwrap_err();

        assert!(refusal.code == Code::CommitRefused && refusal.message.contains("no ticket"));
        assert_eq!(
            repo.sh("cat .git/tries; git log --format=%s; ls src"),
            "try\ntry\nStart\na.py\n"
        );
        repo.hook("pre-commit", "");
        rig.execute(build).unwrap();
        assert_eq!(repo.sh("git status --porcelain; git log --format=%s"), "U2\nU1\nStart\n");
    }
}

#[test]
fn no_commit_takes_a_persons_lines_or_stands_on_one_that_was_left_out() {
    let repo = Repo::new();
    let rig = repo.run_with(&two_units(), committing(1));

    rig.execute(|hands| {
        build(hands);
        repo.sh("test -f src/b.py || echo mine >> src/a.py");
    })
    .unwrap();

    assert!(rig.is_completed());
    assert_eq!(repo.sh("git log --format=%s"), "Start\n");
}
