//! Whose a change is, in a checkout that a person shares with a driven builder.

use super::rig::{Repo, TESTS, card, checked_by, names};
use crate::driver::Stop;
use crate::model::{Code, Error};
use crate::run::{Options, WaitKind};

#[test]
fn what_a_person_saves_between_calls_stays_theirs() {
    let repo = Repo::new();
    let rig = repo.run();

    rig.execute(|hands| {
        hands.shell("sh -c true");
        repo.write("README.md", "mine\n");
        repo.write("src/mine.py", "mine\n");
        hands.write("src/a.py", "built\n");
    })
    .unwrap();

    assert!(rig.is_completed());
    assert_eq!(names(&rig.receipts("U1")[0].changed), ["src/a.py"]);
    assert_eq!(rig.unreceipted(), ["README.md", "src/mine.py"]);
}

#[test]
fn a_change_during_a_command_that_does_not_name_it_is_a_question() {
    for is_theirs in [true, false] {
        let repo = Repo::new();
        let rig = repo.run();
        rig.execute(|hands| {
            hands.shell_while("sh -c 'echo b > src/a.py' | sh", || {
                repo.write("README.md", "whose\n")
            });
        })
        .unwrap();
        assert_eq!(rig.waits_for(), Some(WaitKind::Unowned));

        if is_theirs {
            rig.approve()
        } else {
            rig.reject()
        }
        rig.execute(|hands| {
            assert!(!is_theirs && hands.task.prompt.contains("Undo your changes to `README.md`"));
            hands.shell("git show HEAD:README.md > README.md");
        })
        .unwrap();

        assert!(rig.is_completed());
        assert_eq!(rig.unreceipted().len(), usize::from(is_theirs));
        if !is_theirs {
            rig.restore("README.md");
        }
        assert_eq!(repo.read("README.md").unwrap(), "whose\n");
    }
}

#[test]
fn a_command_that_names_a_file_beyond_the_card_made_a_stray() {
    let repo = Repo::new();
    let rig = repo.run();

    let failure =
        rig.execute(|hands| assert!(hands.shell("echo b >> src/a.py; echo b >> README.md")));

    assert_eq!(failure.unwrap_err().code, Code::UnitFailed);
    assert_eq!(names(&rig.receipts("U1")[0].strays), ["README.md"]);
}

#[test]
fn a_check_owns_its_own_write_and_no_later_one() {
    let repo = Repo::new();
    let first = checked_by(card("U1", &["src/a.py"]), "test -f out.txt || echo check > out.txt");
    let rig = repo.run_with(&[first, card("U2", &["src/b.py"])], Options::default());

    let failure = rig.execute(|hands| match hands.task.prompt.contains("U2") {
        true => assert!(hands.shell("echo b > src/b.py; echo builder > out.txt")),
        false => assert!(hands.write("src/a.py", "built\n")),
    });

    assert_eq!(failure.unwrap_err().code, Code::UnitFailed);
    assert_eq!(names(&rig.receipts("U1")[0].by_products), ["out.txt"]);
    assert_eq!(names(&rig.receipts("U2")[0].strays), ["out.txt"]);
}

#[test]
fn a_test_that_goes_during_a_wait_is_judged_like_any_outside_change() {
    let repo = Repo::new();
    let mut unit = card("U1", &["src/**"]);
    unit["checkpoint"] = "done".into();
    let rig = repo.run_with(&[unit], Options::default());
    rig.execute(|hands| assert!(hands.write("src/a.py", "built\n"))).unwrap();

    repo.write("tests/test_a.py", TESTS.split("\n\n\n").next().unwrap());
    rig.approve();
    rig.go_on().unwrap();

    assert_eq!(rig.waits_for(), Some(WaitKind::Unreceipted));
    assert_eq!(rig.unreceipted(), ["tests/test_a.py"]);
}

#[test]
fn discarding_a_persons_work_stops_the_unit_and_editing_it_does_not() {
    let from_git = |side| format!("git show {side}:src/a.py > src/a.py");
    for (command, stops) in [
        (from_git("HEAD"), true),
        (from_git(""), true),
        ("rm src/a.py".into(), true),
        ("rm src/new.py".into(), true),
        ("echo more >> src/a.py".into(), false),
        ("mv src/new.py src/moved.py".into(), false),
    ] {
        let repo = Repo::new();
        repo.sh("echo staged > src/a.py; git add src; echo mine > src/a.py; echo new > src/new.py");
        let rig = repo.run();

        rig.execute(|hands| assert!(hands.shell(&format!("{command}; echo b > src/b.py"))))
            .unwrap();

        assert_eq!(rig.waits_for(), stops.then_some(WaitKind::Discarded), "{command}");
        if stops {
            rig.restore("src");
            rig.approve();
            rig.go_on().unwrap();
            assert_eq!(repo.sh("cat src/a.py src/new.py"), "mine\nnew\n");
            assert_eq!(names(&rig.receipts("U1")[1].changed), ["src/b.py"]);
        }
        assert!(rig.is_completed(), "{command}");
    }
}

#[test]
fn a_persons_lessons_are_theirs_too() {
    let repo = Repo::new();
    repo.write(".banyan/solutions/mine.md", "mine\n");
    let rig = repo.run();

    rig.execute(|hands| assert!(hands.shell("echo b > src/b.py; echo 'rm -r .banyan/sol*' | sh")))
        .unwrap();

    assert_eq!(rig.waits_for(), Some(WaitKind::Discarded));
    rig.restore(".banyan/solutions");
    assert_eq!(repo.read(".banyan/solutions/mine.md").unwrap(), "mine\n");
}

#[test]
fn a_stash_that_a_script_pops_is_put_back() {
    let repo = Repo::new();
    repo.sh("echo mine > src/a.py; git stash -q; echo 'git stash pop' > ../pop.sh");
    let (stash, rig) = (repo.sh("git rev-parse stash"), repo.run());

    rig.execute(|hands| assert!(hands.shell("sh ../pop.sh"))).unwrap();

    assert_eq!(repo.sh("git rev-parse stash"), stash);
}

#[test]
fn a_rollback_spares_what_a_person_wrote_after_an_interruption() {
    let repo = Repo::new();
    let rig = repo.run();
    let stopped = rig.try_execute(|hands| {
        hands.write("src/b.py", "built\n");
        hands.write("src/a.py", "built\n");
        Err(Stop::Halted(Error::cancelled()))
    });
    assert_eq!(stopped.unwrap_err().code, Code::Cancelled);
    repo.write("src/mine.py", "mine\n");
    repo.write("src/b.py", "built\nmine\n");

    assert_eq!(rig.rollback("U1").unwrap_err().code, Code::Stale);
    repo.write("src/b.py", "built\n");
    assert_eq!(rig.rollback("U1").unwrap(), ["src/a.py", "src/b.py"]);

    assert_eq!(repo.sh("git status --porcelain"), "?? src/mine.py\n");
}

#[test]
fn an_accepted_file_is_the_builders_to_write() {
    let repo = Repo::new();
    let rig = repo.run();
    rig.execute(|hands| assert!(!hands.write("README.md", "built\n"))).unwrap_err();

    let accept = |tx: &mut crate::run::Tx| {
        crate::proof::units::accept(
            tx,
            &crate::model::Actor::trunk(),
            &super::rig::id("U1"),
            "README.md",
            "Docs",
        )
    };
    rig.context.run.update(accept).unwrap();
    rig.execute(|hands| assert!(hands.write("README.md", "built\n"))).unwrap();

    assert!(rig.is_completed());
}
