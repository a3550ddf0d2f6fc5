//! Driving real Pi: provider errors, limits, retries, dialogs and leftover processes.

use crate::support::*;

fn good_plan() -> Reply {
    submit_plan(&[unit("U1", "mul")])
}

#[test]
fn a_refused_key_fails_the_run_in_the_words_of_the_provider() {
    let s = Sandbox::new();
    s.model.respond("planner", |_| http_error(401, "This key was revoked on Tuesday"));

    s.banyan(&["run", OBJECTIVE]).exits(1).says("This key was revoked on Tuesday");

    assert_eq!(s.status()["status"], "failed");
    assert_has(&s.ledger(), "This key was revoked on Tuesday");
}

#[test]
fn a_plan_in_fenced_json_is_accepted() {
    let s = Sandbox::new();
    let plan = with(plan(&[unit("U1", "mul")]), json!({"summary": "One\u{2028}record"}));
    s.model.queue("planner", [say(&format!("```json\n{plan:#}\n```"))]);

    s.banyan(&["run", OBJECTIVE]).exits(3).says("src/mul.mjs");
}

/// Saves an extension of the user's own and has the planner keep it.
fn give_planner_extension(s: &Sandbox, body: &str) {
    s.write("../mine.ts", format!("export default function (pi) {{ {body} }}"));
    s.configure(&format!(
        "profiles: {{planner: {{retries: 0, extensions: ['{}']}}}}",
        s.outside("mine.ts")
    ));
}

#[test]
fn pi_exiting_with_0_before_it_settles_is_a_failure() {
    let s = Sandbox::new();
    give_planner_extension(&s, "pi.on('agent_end', () => process.exit(0));");
    s.model.queue("planner", [say(&plan(&[unit("U1", "mul")]).to_string())]);

    s.banyan(&["run", OBJECTIVE, "--json"]).exits(1).says("AGENT_FAILED");

    assert_eq!(s.model.calls("planner"), 1);
    assert_eq!(s.status()["status"], "failed");
}

#[test]
fn a_dialog_of_another_extension_is_cancelled() {
    let s = Sandbox::new();
    give_planner_extension(
        &s,
        "pi.on('before_agent_start', async (event, ctx) => {
           const answer = await ctx.ui.confirm('Sure?', 'Really?');
           return { systemPrompt: `${event.systemPrompt} DIALOG-GAVE-${answer}` };
         });",
    );
    s.model.queue("planner", [good_plan()]);

    s.banyan(&["run", OBJECTIVE]).exits(3);

    assert_has(&s.model.last("planner").text(), "DIALOG-GAVE-false");
}

#[test]
fn extensions_of_the_repository_do_not_run_and_an_objective_is_never_a_command() {
    let s = Sandbox::new();
    s.write(
        ".pi/extensions/a.ts",
        "import fs from 'node:fs'; export default () => fs.writeFileSync('../ran', '');",
    );
    s.commit("Add an extension");
    let settings = s.read(s.agent_dir.join("settings.json"));
    s.model.queue("planner", [good_plan()]);

    s.banyan(&["run", "/compact the parser"]).exits(3);

    assert_has(&s.model.last("planner").text(), "/compact the parser");
    assert!(!s.exists("../ran"));
    assert_eq!(s.read(s.agent_dir.join("settings.json")), settings);
}

#[test]
fn the_idle_limit_ends_a_step_whose_provider_never_answers_and_it_can_be_resumed() {
    let s = Sandbox::new();
    s.configure("profiles: {planner: {idle_timeout: 2s}}");
    s.model.respond("planner", |_| hang());

    s.banyan(&["run", OBJECTIVE, "--json"]).exits(1).says("LIMIT_REACHED").says("idle_timeout");

    s.configure("profiles: {planner: {idle_timeout: 5m}}");
    s.model.respond("planner", |_| good_plan());
    s.banyan(&["resume"]).exits(3);
}

#[test]
fn max_turns_ends_a_loop_and_what_it_used_is_recorded() {
    let s = Sandbox::new();
    s.configure("profiles: {planner: {max_turns: 3, retries: 2}}");
    s.model.respond("planner", |_| call("read", json!({"path": "README.md"})));

    s.banyan(&["run", OBJECTIVE, "--json"]).exits(1).says("LIMIT_REACHED").says("max_turns");

    assert_eq!(s.model.requests("planner").iter().filter(|request| request.is_prompt()).count(), 1);
    assert!(s.status()["usage"]["tokens"].as_u64().unwrap() >= 3 * TOKENS_PER_REPLY);
}

#[test]
fn retries_bounds_the_fresh_starts_after_a_provider_failure() {
    let s = Sandbox::new();
    s.configure("profiles: {planner: {retries: 1}}");
    s.pi_settings(json!({"retry": {"enabled": false}}));
    let busy = || http_error(500, "Overloaded");
    s.model.queue("planner", [busy(), busy(), busy(), good_plan()]);

    s.banyan(&["run", OBJECTIVE]).exits(1).says("Overloaded");
    assert_eq!(s.model.calls("planner"), 2);

    s.banyan(&["resume"]).exits(3);
}

#[test]
fn the_step_waits_while_pi_retries_by_itself() {
    let s = Sandbox::new();
    s.configure("profiles: {planner: {retries: 0}}");
    s.model.queue(
        "planner",
        [http_error(429, "Slow down"), http_error(500, "Overloaded"), good_plan()],
    );

    s.banyan(&["run", OBJECTIVE]).exits(3);
}

#[test]
fn the_run_goes_on_after_a_tool_prints_megabytes() {
    let s = Sandbox::new();
    let flood = bash("head -c 8000000 /dev/zero | tr '\\0' x | fold -w 200; echo THE-END");
    s.model.queue("builder", [flood, implement("mul"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    assert_has(&s.model.last("builder").tool_results()[0], "THE-END");
}

#[test]
fn processes_that_an_agent_leaves_are_gone_and_unrelated_ones_live() {
    let s = Sandbox::new();
    let unrelated = s.program("sleep", &["600"]).spawn();
    let leave = r#"trap '' TERM; sleep 600 >/dev/null 2>&1 & echo $!
        node -e "const c = require('child_process').spawn('sh', ['-c', 'trap : TERM; while sleep 1 || :; do :; done'],
                 {detached: true, stdio: 'ignore'}); c.unref(); console.log(String(c.pid))""#;
    s.model.queue("builder", [bash(leave), implement("mul"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    let printed = &s.model.last("builder").tool_results()[0];
    let left: Vec<bool> =
        printed.split_whitespace().map(|pid| alive(pid.parse().unwrap())).collect();
    assert_eq!(left, [false, false], "{printed}");
    assert!(alive(unrelated.pid()));
}

#[test]
fn a_profiles_thinking_level_reaches_the_provider() {
    let s = Sandbox::new();
    s.configure("profiles: {planner: {thinking: high}}");
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
    let path = s.agent_dir.join("models.json");
    let mut models: Value = serde_json::from_str(&s.read(&path)).unwrap();
    for model in models["providers"]["scripted"]["models"].as_array_mut().unwrap() {
        model["reasoning"] = true.into();
    }
    s.write(&path, models.to_string());

    s.banyan(&["run", OBJECTIVE]).exits(3);

    assert_eq!(s.model.last("planner").0["reasoning_effort"], "high");
}
