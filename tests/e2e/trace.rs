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

#[test]
fn every_git_call_and_every_process_is_traced() {
    let s = Sandbox::new();
    let card = with(unit("U1", "mul"), json!({"verify": [["sh", "-c", "exit 7"]]}));
    s.build(&[card], &["--hosted"]).run().exits(0);
    s.banyan(&["unit", "start", "U1"]).exits(0);
    crate::receipts::make(&s, "mul");

    let traced = s.command(&["unit", "verify", "U1"]).env("BANYAN_LOG", "debug").run().exits(1);

    for event in [r#""write-tree""#, r#"argv=["sh", "-c", "exit 7"]"#, "status=7"] {
        assert_has(&traced.stderr, event);
    }
}
