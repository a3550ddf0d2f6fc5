//! Real Pi agents that delegate: budgets hold for the whole tree, and children keep to their turn.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

pub fn delegate(profile: &str, objective: &str) -> Reply {
    call("delegate", json!({"profile": profile, "objective": objective}))
}

pub fn build(s: &Sandbox) -> Cmd {
    s.build(&[unit("U1", "mul")], &[])
}

fn agents(s: &Sandbox, field: &str) -> Vec<Value> {
    let status = s.status();
    let below_the_builder = status["agents"].as_array().unwrap().iter().skip(2);
    below_the_builder.map(|agent| agent[field].clone()).collect()
}

/// Delegates until a call fails, whether or not it is offered the tool.
fn always_delegate(request: &Request) -> Option<Reply> {
    let refused = request.tool_results().iter().any(|result| !result.contains("verdict: done"));
    (!refused).then(|| delegate("researcher", "Look further"))
}

#[test]
fn an_agent_that_always_delegates_is_held_to_the_cap_and_the_depth_floor() {
    let s = Sandbox::new();
    s.configure("budget: {max_children: 2, depth: 2, max_agents: 5}");
    s.model
        .respond("researcher", |request| always_delegate(request).unwrap_or(say("A LONG REPORT")));
    s.model.respond("builder", |request| {
        let is_built = request.tool_results().iter().any(|result| result.contains("src/mul.mjs"));
        always_delegate(request).unwrap_or(if is_built { say("Done.") } else { implement("mul") })
    });

    build(&s).run().exits(0);

    assert_eq!(agents(&s, "depth_remaining"), [1, 0, 0, 1, 0]);
    for request in s.model.requests("researcher") {
        let at_the_floor = request.prompt().contains("depth_remaining: 0");
        assert_eq!(request.tools().contains(&"delegate"), !at_the_floor);
    }
    assert_has(&s.section("Log"), "max_agents of 5");
    let builder = s.model.last("builder");
    assert_has(&builder.tool_results()[0], "briefs/researcher.1.md");
    assert_has(&builder.tool_results()[2], "max_children of 2; do the work inline");
    assert_lacks(&builder.text(), "A LONG REPORT");
    assert_eq!(s.read(s.run_path("briefs/researcher.1.md")), "A LONG REPORT");
    assert_eq!(s.status()["usage"]["tokens"], s.model.total_calls() as u64 * TOKENS_PER_REPLY);
}

#[test]
fn the_token_limit_stops_an_always_delegating_tree_and_survives_a_resume() {
    let s = Sandbox::new();
    s.configure(&format!("budget: {{max_tokens: {}}}", 3 * TOKENS_PER_REPLY));
    s.model.queue("builder", [delegate("researcher", "Look")]);
    s.model.respond("researcher", |_| delegate("researcher", "Look further"));

    build(&s).run().exits(1).says("max_tokens");
    assert_eq!(s.model.total_calls(), 3);
    assert_eq!(agents(&s, "status"), ["stopped", "stopped"]);

    s.banyan(&["resume", "--json"]).exits(1).says("BUDGET_SPENT");
    assert_eq!(s.model.total_calls(), 3);

    s.write(CONFIG_PATH, s.read(CONFIG_PATH).replace("max_tokens: 360", "max_tokens: 9000"));
    s.model.queue("builder", [implement("mul"), say("Done.")]);
    s.banyan(&["resume"]).exits(0);
    assert_eq!(s.status()["usage"]["tokens"], 5 * TOKENS_PER_REPLY);
}

#[test]
fn the_money_limit_also_stops_a_sibling_that_is_spending_nothing() {
    let s = Sandbox::new();
    s.configure(&format!("budget: {{max_cost_usd: {}}}", 1.5 * COST_PER_REPLY));
    let hanging = Latch::default();
    s.model.queue("builder", [delegate("researcher", "Look").and(delegate("reviewer", "Wait"))]);
    s.model.queue("researcher", [bash("true").after(&hanging)]);
    s.model.respond("reviewer", move |_| {
        hanging.open();
        hang()
    });

    build(&s).run().exits(1).says("max_cost_usd");

    assert_eq!(agents(&s, "status"), ["stopped", "stopped"]);
    assert_eq!(s.model.total_calls(), 3);
}

#[test]
fn a_money_limit_on_an_unpriced_model_is_reported() {
    let s = Sandbox::new();
    s.configure("budget: {max_cost_usd: 1}");
    let path = s.agent_dir.join("models.json");
    let free = s.read(&path).replace(r#""input":1,"output":2"#, r#""input":0,"output":0"#);
    s.write(&path, free);
    s.model.queue("builder", [implement("mul"), say("Done.")]);

    build(&s).run().exits(0).says("unpriced");

    assert_has(&s.section("Log"), "max_cost_usd cannot hold scripted/builder");
}

#[test]
fn readers_run_side_by_side_and_writers_in_turn() {
    let s = Sandbox::new();
    s.model.queue("writer", []);
    s.configure("profiles: {writer: {provider: scripted, model: writer, workspace: read-write}}");
    let writer = |path: &str| {
        call("delegate", json!({"profile": "writer", "objective": "Write", "files": [path]}))
    };
    let readers = delegate("researcher", "One").and(delegate("researcher", "Two"));
    let writers = writer(&source_path("mul")).and(writer(&test_path("mul")));
    s.model.queue("builder", [readers, writers.and(writer("README.md")), say("Done.")]);
    // Neither reader is answered until both have asked.
    let (both, arrived) = (Latch::default(), AtomicUsize::new(0));
    s.model.respond("researcher", move |_| {
        if arrived.fetch_add(1, Ordering::SeqCst) == 1 {
            both.open();
        }
        say("Seen.").after(&both)
    });
    // Each tries both files, and only its own is let through.
    s.model.respond(
        "writer",
        |request| if request.is_prompt() { implement("mul") } else { say("Written.") },
    );

    build(&s).run().exits(0);

    let log = s.section("Log");
    assert!(
        log.find("writer.1: returned").unwrap() < log.find("spawned writer.2").unwrap(),
        "{log}"
    );
    assert_eq!(log.matches("denied writer").count(), 2, "{log}");
    let refusal = &s.model.last("builder").tool_results()[4];
    assert_has(refusal, "README.md is not among the files");
    assert_has(refusal, "do the work inline");
}

#[test]
fn a_child_that_clears_its_environment_is_still_itself() {
    let s = Sandbox::new();
    s.configure("{budget: {depth: 1}, sandbox: false, read_only_commands: [env]}");
    let bare = |line: &str| bash(&format!("env -i PATH=\"$PATH\" '{BANYAN}' {line}"));
    s.model.queue("builder", [delegate("researcher", "Look"), implement("mul"), say("Done.")]);
    s.model.queue(
        "researcher",
        [
            bare("artifact put briefs/researcher.1.md 'The full report'"),
            bare("envelope close researcher.1"),
            bare("envelope issue kid --objective x --artifact briefs/kid.md --as trunk"),
            say("See my file."),
        ],
    );

    build(&s).run().exits(0);

    let results = s.model.last("researcher").tool_results();
    assert_has(&results[1], "still running");
    assert_has(&results[2], "researcher.1 is at the depth floor");
    assert_eq!(s.status()["delegated"], 1);
    assert_eq!(s.read(s.run_path("briefs/researcher.1.md")), "The full report\n");
}

#[test]
fn a_read_only_child_that_changes_a_file_has_failed() {
    let s = Sandbox::new();
    s.configure("{sandbox: false, read_only_commands: [node]}");
    s.model.queue(
        "builder",
        [delegate("researcher", "Look"), bash("rm stray.txt").and(implement("mul")), say("Done.")],
    );
    s.model.queue(
        "researcher",
        [bash(r#"node -e "fs.writeFileSync('stray.txt', '')""#), say("Seen.")],
    );

    build(&s).run().exits(0);

    let verdict = &s.model.last("builder").tool_results()[0];
    assert_has(verdict, "verdict: failed");
    assert_has(verdict, "stray.txt");
}

#[test]
fn cancelling_ends_the_whole_tree_and_a_resume_does_not_pay_for_a_finished_child_again() {
    let s = Sandbox::new();
    let pids = s.outside("pids");
    let wrapper = s.script("pi-wrapper", &format!("echo $$ >> '{pids}'\nexec pi \"$@\""));
    s.configure(&format!("pi: '{wrapper}'"));
    s.model.queue("builder", [delegate("reviewer", "Check"), delegate("researcher", "Look")]);
    s.model.queue("reviewer", [say("Fine.")]);
    let script =
        s.script("linger", &format!("sleep 600 & echo $! >> '{pids}'; touch ../deep; wait"));
    s.configure("{sandbox: false, read_only_commands: [sh]}");
    let linger = bash(&format!("sh '{script}'"));
    s.model.queue("researcher", [delegate("researcher", "Look further"), linger]);
    let mut run = build(&s).spawn();
    run.until("the grandchild is at work", || s.exists("../deep"));

    run.signal(Signal::INT);
    run.wait().exits(130);

    assert!(s.read(&pids).lines().all(|pid| !alive(pid.parse().unwrap())));
    assert_eq!(agents(&s, "status"), ["finished", "stopped", "stopped"]);

    s.model.queue("builder", [delegate("reviewer", "Check"), implement("mul"), say("Done.")]);
    s.banyan(&["resume"]).exits(0);
    assert_has(&s.model.last("builder").tool_results()[0], "verdict: done");
    assert_eq!((s.model.calls("reviewer"), &s.status()["delegated"]), (1, &json!(3)));
}
