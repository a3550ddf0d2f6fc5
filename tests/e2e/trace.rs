//! `BANYAN_LOG=debug`.

use crate::support::*;

#[test]
fn the_trace_goes_to_stderr_and_only_when_asked_for() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "calc"]).exits(0);
    let status = |level| s.command(&["status", "--json"]).env("BANYAN_LOG", level).run().exits(0);

    let traced = status("debug");

    assert_has(&traced.stderr, &format!("selected run={}", s.run_id()));
    for level in ["", "off", "nonsense"] {
        let quiet = status(level);
        assert_eq!((quiet.stdout.as_str(), quiet.stderr.as_str()), (traced.stdout.as_str(), ""));
    }
}

#[test]
fn the_guard_traces_its_answer_and_still_gives_it() {
    let s = Sandbox::new();
    let call = json!({
        "hook_event_name": "PreToolUse", "tool_name": "Write", "cwd": s.repo,
        "tool_input": {"file_path": s.path("src/add.mjs")},
    });
    let guard = || {
        let command = s.command(&["guard", "--host", "claude"]).env("BANYAN_LOG", "debug");
        command.stdin(&call.to_string()).run().exits(0)
    };
    guard().prints("").says("no run binds");
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);

    let denied = guard();

    assert_eq!(denied.json()["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_has(&denied.stderr, "the guard answers");
}
