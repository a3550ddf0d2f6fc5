//! One driven execution at a time in a checkout, and replies that stay in their worktree.

use crate::support::*;

/// A linked worktree beside the repository.
fn worktree(s: &Sandbox) -> String {
    let place = s.outside("linked");
    s.git(&["worktree", "add", "--quiet", &place]);
    place
}

/// Opens a run in `place` that waits for its plan's approval, and gives its id.
fn waiting_run(s: &Sandbox, place: &str, objective: &str) -> String {
    let plan = s.plan_file(&plan(&[unit("U1", "mul")]));
    s.command(&["run", objective, "--plan", &plan]).cwd(place).run().exits(3);
    s.run_id()
}

fn status_of(s: &Sandbox, id: &str) -> Value {
    s.banyan(&["status", "--json", "--run", id]).data()["status"].take()
}

#[test]
fn a_checkout_that_is_building_refuses_another_driven_run() {
    let (s, latch) = (Sandbox::new(), Latch::default());
    let waiting = waiting_run(&s, s.repo.to_str().unwrap(), "Earlier");
    let ledger = s.ledger();
    s.model.queue("builder", [implement("mul").after(&latch), say("Done.")]);
    let mut first = s.build(&[unit("U1", "mul")], &[]).spawn();
    first.until("the builder is asked", || s.model.calls("builder") == 1);
    let (building, runs) = (s.run_id(), s.run_ids());

    for words in [
        &["run", "Add pow"][..],
        &["approve"],
        &["reject", "--feedback", "Smaller"],
        &["resume", &waiting],
    ] {
        s.banyan(&[words, &["--json"]].concat()).exits(1).error("CHECKOUT_BUSY").says(&building);
    }
    s.banyan(&["resume", &building, "--json"]).exits(1).error("RUN_BUSY");

    assert_eq!((s.run_ids(), s.model.total_calls()), (runs, 1));
    assert_eq!(s.read(format!(".banyan/runs/{waiting}/ledger.md")), ledger);
    waiting_run(&s, &worktree(&s), "Elsewhere");
    latch.open();
    first.wait().exits(0);
    s.banyan(&["resume", &waiting]).exits(3);
}

#[test]
fn git_clean_does_not_free_a_checkout() {
    let s = Sandbox::new();
    s.model.queue("builder", [hang()]);
    let mut first = s.build(&[unit("U1", "mul")], &[]).spawn();
    first.until("the builder is asked", || s.model.calls("builder") == 1);

    s.git(&["clean", "-xdf"]);

    s.banyan(&["run", "Add pow", "--json"]).exits(1).error("CHECKOUT_BUSY");
}

#[test]
fn a_reply_stays_with_the_run_of_its_own_worktree() {
    let s = Sandbox::new();
    let linked = worktree(&s);
    let there = |words: &[&str]| s.command(words).cwd(&linked).run();
    for opening in [&["run", "Own", "--hosted"][..], &["new-run", "own"]] {
        there(opening).exits(0);
        let own = s.run_id();
        let other = waiting_run(&s, s.repo.to_str().unwrap(), "Other");

        for reply in [&["approve"][..], &["reject", "--feedback", "No"], &["answer", "Yes"]] {
            there(reply).exits(1).says(&own);
        }
        assert_eq!(there(&["status", "--json"]).data()["run_id"], own);
        there(&["kill", "--reason", "Enough"]).exits(0).says(&own);
        assert_eq!(status_of(&s, &other), "waiting");

        // With none of its own left, a worktree reaches the only open run.
        there(&["kill", "--reason", "Enough"]).exits(0).says(&other);
        assert_eq!(there(&["status", "--json"]).data()["run_id"], own);
    }
}

#[test]
fn of_two_waiting_runs_each_worktree_approves_its_own() {
    let s = Sandbox::new();
    let own = waiting_run(&s, s.repo.to_str().unwrap(), "Own");
    let other = waiting_run(&s, &worktree(&s), "Other");
    s.model.queue("builder", [implement("mul"), say("Done.")]);

    s.banyan(&["approve"]).exits(0);

    assert_eq!([status_of(&s, &own), status_of(&s, &other)], ["completed", "waiting"]);
}
