//! What a wait offers works, wherever it is shown.

use crate::support::*;

/// A run that waits because a test went while no unit was at work.
fn unreceipted() -> Sandbox {
    let s = Sandbox::new();
    let tests = test_path("add");
    s.write(&tests, test_source("add") + "test('zero', () => assert.equal(add(0, 0), 0));\n");
    s.commit("Test zero");
    s.git_hook("pre-commit", &format!("grep -v zero {tests} > rest; mv rest {tests}"));
    s.model.queue("builder", [implement("mul"), say("Done.")]);
    let waits = s.build(&[unit("U1", "mul")], &["--commit"]).run().exits(3);
    assert_has(&waits.stdout, "Reply with `banyan approve` or `banyan kill --reason TEXT`.");
    s
}

#[test]
fn changes_that_no_unit_made_are_not_offered_for_sending_back() {
    let s = unreceipted();

    assert_lacks(&s.banyan(&["status"]).stdout, "reject");
    assert_lacks(&s.section("Open questions"), "reject");
    assert_lacks(&s.banyan(&["answer", "Yes"]).exits(1).stderr, "reject");
    s.banyan(&["reject", "--feedback", "No", "--json"]).exits(1).error("WRONG_STATE");
    let mut view = s.command(&["watch"]).on_terminal();
    assert_lacks(&view.shows(&["approve", "kill"]).screen(), "reject");
    view.press("q").exits(0);

    let mut prompt = s.command(&["resume"]).on_terminal();
    prompt.shows(&["Approve? [y]es, or empty"]).press("n\n").exits(3);
    s.banyan(&["approve"]).exits(0);
}

#[test]
fn a_yes_to_a_plan_that_was_edited_at_the_prompt_shows_it_again() {
    let s = Sandbox::new();
    let file = s.plan_file(&plan(&[unit("U1", "mul")]));
    s.model.queue("builder", [implement("pow"), say("Done.")]);
    let mut prompt = s.command(&["run", OBJECTIVE, "--plan", &file]).on_terminal();
    prompt.shows(&["Approve?"]);
    s.write(s.run_path("briefs/plan.json"), plan(&[unit("U1", "pow")]).to_string());

    prompt.press("y\n").shows(&["Checking it again"]).shows(&["U1: Add pow"]);

    assert_eq!(s.model.total_calls(), 0);
    prompt.press("y\n").exits(0);
    assert!(s.exists(source_path("pow")));
}
