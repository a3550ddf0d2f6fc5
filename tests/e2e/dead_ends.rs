//! Agents that cannot go on alone: questions, honest stops, and `residuals.md`.

use crate::delegation::{build, delegate};
use crate::support::*;

fn question(text: &str) -> Reply {
    call("ask", json!({"question": text, "recommendation": "Integers"}))
}

fn blocked() -> Reply {
    let report = json!({"class": "missing-external-authority", "reason": "No licence\n## Blockers", "next_safe_action": "Buy one."});
    call("report_blocked", report)
}

#[test]
fn a_childs_question_goes_to_its_parent_and_its_dead_end_does_not_stop_the_run() {
    let s = Sandbox::new();
    let answer = json!({"profile": "researcher", "child": "researcher.1", "objective": "Floats"});
    s.model.queue(
        "builder",
        [delegate("researcher", "Look"), call("delegate", answer), implement("mul"), say("Done.")],
    );
    s.model.queue("researcher", [question("Which numbers?"), blocked()]);

    build(&s).run().exits(0);

    let results = s.model.last("builder").tool_results();
    assert_has(&results[0], "question: Which numbers?");
    assert_has(&results[1], "blocked (missing-external-authority): No licence");
    assert_has(&s.model.last("researcher").prompt(), "Answer: Floats");
    assert_has(&s.read(s.run_path("consults/asks/001-researcher.1.md")), "Which numbers?");
    assert_has(&s.read(s.run_path("consults/answers/001-researcher.1.md")), "Floats");
    assert_eq!(s.status()["delegated"], 1);
    assert!(!s.run_path("residuals.md").exists());
}

#[test]
fn a_top_level_question_waits_for_the_person_and_the_fourth_is_refused() {
    let s = Sandbox::new();
    s.model.queue("builder", (1..=4).map(|n| question(&format!("Doubt {n}?"))));
    s.model.queue("builder", [implement("mul"), say("Done.")]);

    build(&s).run().exits(3).says("Doubt 1?").says("banyan answer");
    assert_has(&s.section("Open questions"), "Doubt 1?");
    s.banyan(&["approve", "--run", &s.run_id()]).exits(1).says("banyan answer");
    s.banyan(&["answer", "Reply 1"]).exits(3).says("Doubt 2?");
    s.banyan(&["answer", "Reply 2"]).exits(3);
    s.banyan(&["answer", "Reply 3"]).exits(0);

    let last = s.model.last("builder");
    assert_has(&last.prompt(), "Reply 3");
    assert_has(&last.tool_results().join("\n"), "has asked its 3 questions");
    assert_eq!(std::fs::read_dir(s.run_path("consults/asks")).unwrap().count(), 3);
    assert_eq!(s.status()["questions"], json!([]));
}

#[track_caller]
fn assert_a_resume_resolves_the_residuals(s: &Sandbox) {
    assert_has(&s.read(s.run_path("residuals.md")), "**Status:** active");
    assert_has(&s.section("Open questions"), "residuals.md");
    assert_has(&s.section("Log"), "wrote residuals.md");
    s.model.queue("builder", [implement("mul"), say("Done.")]);

    s.banyan(&["resume"]).exits(0);

    assert_has(&s.read(s.run_path("residuals.md")), "**Status:** resolved");
    assert_lacks(&s.section("Open questions"), "residuals.md");
}

#[test]
fn report_blocked_stops_the_run_in_the_agents_own_words() {
    let s = Sandbox::new();
    s.model.queue("builder", [blocked()]);

    build(&s).run().exits(1).says("No licence").says("Buy one.");

    assert_has(&s.model.last("builder").text(), "`report_blocked`");
    assert_eq!(s.unit_status("U1"), "blocked");
    let page = s.read(s.run_path("residuals.md"));
    assert_has(&page, "**Class:** missing-external-authority");
    assert_has(&page, "**Next safe action:** Buy one.");
    assert_eq!(page.matches("\n## Blockers").count(), 1);
    assert_a_resume_resolves_the_residuals(&s);
}

#[test]
fn when_recovery_runs_out_the_residuals_hold_the_evidence() {
    let s = Sandbox::new();
    s.model.queue("builder", [botch("mul"), say("Done."), say("Really done.")]);

    build(&s).run().exits(1);

    let page = s.read(s.run_path("residuals.md"));
    assert!(page.starts_with(&format!("# Residuals -- {}\n", s.run_id())));
    for part in
        ["recovery-exhausted", "**Resume from:** unit U1", "test/mul.test.mjs", "banyan resume"]
    {
        assert_has(&page, part);
    }
    assert_a_resume_resolves_the_residuals(&s);
}

#[test]
fn residuals_that_the_trunk_writes_open_and_close_the_question_too() {
    let s = crate::writing::open_run();
    for (status, open) in [("active", 1), ("active", 1), ("resolved", 0)] {
        s.banyan(&["artifact", "put", "residuals.md", &format!("**Status:** {status}")]).exits(0);
        assert_eq!(s.section("Open questions").matches("residuals.md").count(), open);
    }
}
