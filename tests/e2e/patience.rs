//! A provider that is out, a slow tool, a closed terminal and a full context.

use rustix::process::Signal;

use crate::parallel::builders;
use crate::support::*;
use crate::unattended::inbox;

/// Pi's own retries are off, so that each error reaches Banyan.
pub fn impatient_pi() -> Sandbox {
    let s = Sandbox::new();
    s.pi_settings(json!({"retry": {"enabled": false, "provider": {"maxRetries": 0}}}));
    s
}

#[test]
fn an_outage_is_waited_out_in_the_same_conversation_and_uses_up_no_timeout() {
    let s = impatient_pi();
    s.configure("profiles: {builder: {timeout: 12s}}");
    let limit = http_error(429, "Usage limit reached. Try again in 13s.");
    s.model
        .queue("builder", [implement("mul"), limit, http_error(529, "Overloaded"), say("Done.")]);

    let mut run = s.build(&[unit("U1", "mul")], &[]).spawn();
    run.until("it waits", || !s.run_ids().is_empty() && s.status()["pauses"] != json!([]));
    s.banyan(&["status"]).says("Waiting until 20").says("Usage limit reached");
    assert_eq!(s.model.calls("builder"), 2);
    run.wait().exits(0);

    assert_eq!(s.model.last("builder").tool_results().len(), 2);
    assert_eq!(s.status()["pauses"], json!([]));
}

#[test]
fn a_fallback_stands_in_and_what_one_run_learns_holds_for_the_next() {
    let s = impatient_pi();
    s.configure(
        "profiles: {builder: {fallback: spare}, spare: {provider: scripted, model: spare}}",
    );
    s.model.queue("builder", [http_error(429, "Try again in 2h.")]);
    s.model.queue("spare", [implement("mul"), say("Done."), implement("sub"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0).says("the profile spare");
    s.build(&[unit("U1", "sub")], &[]).run().exits(0);

    assert_eq!(s.model.calls("builder"), 1);
    s.configure("profiles: {builder: {fallback: nobody}}");
    s.banyan(&["doctor"]).says("fallback: there is no profile");
}

#[test]
fn patience_has_an_end_and_a_profile_with_retries_has_none() {
    for (config, words, calls, why) in [
        ("patience: 1s", "Slow down", 2, "the patience of 1s"),
        ("{}", "Try again in 3h.", 1, "the provider is out until 20"),
        ("profiles: {builder: {retries: 2}}", "Slow down", 3, "the provider failed"),
    ] {
        let s = impatient_pi();
        s.configure(config);
        s.model.respond("builder", move |_| http_error(429, words));

        s.build(&[unit("U1", "mul")], &["--json"]).run().exits(1).error("AGENT_FAILED").says(why);

        assert_eq!(s.model.calls("builder"), calls, "{config}");
    }
}

#[test]
fn a_silent_tool_is_no_idle_model() {
    let s = Sandbox::new();
    s.configure("profiles: {builder: {idle_timeout: 3s}}");
    s.model.queue("builder", [implement("mul").and(bash("sleep 5")), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);
}

#[test]
fn under_nohup_a_closed_terminal_stops_nothing() {
    let (s, latch) = (Sandbox::new(), Latch::default());
    s.model.queue("builder", [implement("mul").after(&latch), say("Done.")]);
    let file = s.plan_file(&plan(&[unit("U1", "mul")]));
    let mut run =
        s.program("nohup", &[BANYAN, "run", OBJECTIVE, "--unattended", "--plan", &file]).spawn();
    run.until("the builder thinks", || s.model.calls("builder") == 1);
    assert_eq!(inbox(&s)[0]["state"], "running");

    run.signal(Signal::HUP);
    latch.open();

    run.wait().exits(0);
}

#[test]
fn a_builder_keeps_its_card_when_its_context_is_compacted() {
    let s = Sandbox::new();
    s.pi_settings(json!({"compaction": {"reserveTokens": 127_000, "keepRecentTokens": 50}}));
    s.write(s.agent_dir.join("APPEND_SYSTEM.md"), "Answer in Latin.");
    s.model.queue("builder", [bash("seq 3000")]);
    s.model.respond("builder", |request| match request.tools().is_empty() {
        true => say("A summary."),
        false if request.text().contains("Successfully wrote") => say("Done."),
        false => implement("mul"),
    });

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    let told = s.model.last("builder").text();
    assert_has(&told, "A summary.");
    assert_eq!(told.matches("# Your unit").count(), 1);
    assert_has(&told, "Answer in Latin.");
}

#[test]
fn a_path_is_taken_as_written_and_what_tools_spend_is_counted() {
    let s = Sandbox::new();
    s.write(
        "../paid.ts",
        "export default (pi) => pi.on('tool_result', (event) => event.toolName !== 'bash' ? undefined
          : { usage: { input: 1000, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 1000, cost: { total: 0 } } });",
    );
    s.configure(&format!("profiles: {{builder: {{extensions: ['{}']}}}}", s.outside("paid.ts")));
    let files = ["@types/a\u{a0}b.d.ts", "src/mul.mjs", "test/mul.test.mjs"];
    builders(&s, move |name| implement(name).and(write(files[0], "")).and(bash("true")));

    s.build(&[with(unit("U1", "mul"), json!({"files": files}))], &[]).run().exits(0);

    assert!(s.exists(files[0]));
    assert_eq!(s.status()["usage"]["tokens"], 2 * TOKENS_PER_REPLY + 1000);
}
