//! The built-in workflows through real Pi, with the review on.

use crate::support::*;

fn verdict(verdict: &str, summary: &str) -> Reply {
    call("submit_review", json!({"verdict": verdict, "summary": summary}))
}

fn brief(source: &str) -> Reply {
    let finding = json!({"statement": "Each function has a file", "sources": [source]});
    call("submit_brief", json!({"summary": "A small calculator", "findings": [finding]}))
}

fn submit(markdown: &str) -> Reply {
    call("submit_document", json!({ "markdown": markdown }))
}

/// A builder that gets `mul` right, and a reviewer that passes whatever is not queued.
fn willing() -> Sandbox {
    let s = reviewed();
    s.model.queue("builder", [implement("mul"), say("Done.")]);
    s.model.respond("reviewer", |_| verdict("pass", "It is specific"));
    s
}

#[test]
fn plan_build_is_not_done_until_the_reviewer_gives_a_verdict() {
    let s = willing();
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
    s.model.queue("reviewer", vec![say("Looks fine to me."); 3]);
    s.banyan(&["run", OBJECTIVE, "--auto"]).exits(1).says("no acceptable submission");
    assert_ne!(s.unit_status("U1"), "done");

    s.banyan(&["resume"]).exits(0);
    assert_eq!(s.unit_status("U1"), "done");
    assert_has(&s.model.last("reviewer").prompt(), "+export const mul");
    assert_eq!(s.model.calls("builder"), 2);
}

#[test]
fn research_is_checked_reviewed_three_times_at_most_and_given_to_the_planner() {
    let s = willing();
    s.model.queue("researcher", [brief("src/add.mjs:40")]);
    s.model.queue("researcher", vec![brief("src/add.mjs:1"); 3]);
    s.model.queue("reviewer", vec![verdict("flag", "Nothing on the tests"); 3]);
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);

    let run = ["run", OBJECTIVE, "--workflow", "research-plan-build"];
    s.banyan(&run).exits(3).says("still flags it").says("Each function has a file");
    assert_has(&s.model.requests("researcher")[1].tool_results()[0], "src/add.mjs:40");
    assert_has(&s.model.last("researcher").prompt(), "Nothing on the tests");
    assert_eq!((s.model.calls("reviewer"), s.model.calls("planner")), (3, 0));

    s.banyan(&["approve"]).exits(3);
    assert_has(&s.model.last("planner").prompt(), "Each function has a file");
    s.banyan(&["approve"]).exits(0);
    assert_eq!(s.status()["status"], "completed");
}

#[test]
fn design_first_reviews_the_design_and_finalizes() {
    let s = willing();
    s.model.queue("planner", [submit(&document("One file.")), submit_plan(&[unit("U1", "mul")])]);
    s.model.queue("reviewer", [verdict("pass", "Clear"), submit(&document("Mind overflow."))]);
    let docs = write("CHANGELOG.md", "- mul\n").and(write("src/add.mjs", ""));
    s.model.queue("builder", [docs, submit(&document("Adds mul."))]);

    s.banyan(&["run", OBJECTIVE, "--workflow", "design-first", "--auto"]).exits(0);

    assert_has(&s.model.last("planner").prompt(), "Mind overflow.");
    assert_has(&s.read(format!(".banyan/plans/{}-design.md", s.run_id())), "One file.");
    assert_has(&s.read(s.run_path("briefs/pull-request.md")), "Adds mul.");
    assert_eq!([s.read("CHANGELOG.md"), s.read("src/add.mjs")], ["- mul\n".into(), source("add")]);
}

#[test]
fn gated_finishes_only_once_the_demonstration_passes() {
    let s = willing();
    s.model.queue("researcher", [brief("README.md")]);
    s.model.queue("planner", [submit(&document("[FILL: the idea]"))]);
    s.model.queue("planner", vec![submit(&document("Multiply.")); 4]);
    s.model.queue(
        "planner",
        ["node --test", "node src/sub.mjs"].map(|shown| submit(&contract(shown))),
    );
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);

    s.banyan(&["run", OBJECTIVE, "--workflow", "gated", "--auto"])
        .exits(1)
        .says("not shown working");
    assert_has(&s.section("Log"), "only runs tests");
    assert_eq!(
        [s.unit_status("U1").as_str(), s.status()["status"].as_str().unwrap()],
        ["done", "failed"]
    );

    s.write(
        s.run_path("briefs/plan.json"),
        plan(&[unit("U1", "mul"), unit("U2", "sub")]).to_string(),
    );
    s.model.queue("builder", [implement("sub"), say("Done.")]);
    s.banyan(&["resume"]).exits(3).says("U2");
    s.banyan(&["approve"]).exits(0);
    assert_eq!(s.status()["status"], "completed");
}

#[test]
fn a_driven_agent_cannot_start_a_run_or_decide_here_but_can_use_banyan_elsewhere() {
    let (s, elsewhere) = (Sandbox::new(), Sandbox::new());
    let file = s.plan_file(&plan(&[unit("U1", "sub")]));
    s.banyan(&["run", "Subtract", "--hosted", "--plan", &file]).exits(3);
    let banyan = format!("env -u BANYAN_RUN -u BANYAN_ACTOR {BANYAN}");
    let commands = [
        "run Escape --auto",
        "approve --run subtract",
        "reject --run subtract --feedback No",
        "resume --run subtract",
        "kill --run subtract --reason No",
        &format!("run Other --hosted --root {}", elsewhere.repo.display()),
    ];
    let script = commands.map(|words| format!("{banyan} {words}")).join("\n");
    s.model.queue("builder", [bash(&script), implement("mul"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    let seen = &s.model.last("builder").tool_results()[0];
    assert_eq!(seen.matches("only a person may do this").count(), 5, "{seen}");
    assert_eq!((s.run_ids().len(), elsewhere.run_ids().len()), (2, 1));
    assert_eq!(s.banyan(&["status", "--json", "--run", "subtract"]).data()["status"], "waiting");
}
