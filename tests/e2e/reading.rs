//! Seeing a run: progress, `--jsonl`, `runs`, `status`, `show`, artifacts and JSON errors.

use crate::support::*;

#[test]
fn jsonl_streams_numbered_events_and_the_finished_run_can_be_read() {
    let s = Sandbox::new();
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
    s.model.queue("builder", [implement("mul"), say("Done.")]);

    let records = s.banyan(&["run", OBJECTIVE, "--auto", "--jsonl"]).exits(0).jsonl();

    assert!(records.iter().all(|record| record["protocol"] == "banyan" && record["version"] == 1));
    let [first, events @ .., last] = &records[..] else { panic!("too few records: {records:?}") };
    assert_eq!(first["type"], "run.started");
    assert_eq!(json!([last["type"], last["status"]]), json!(["run.finished", "completed"]));
    assert!(events.iter().all(|event| event["type"] == "event"));
    let numbers: Vec<u64> = events.iter().map(|event| event["seq"].as_u64().unwrap()).collect();
    assert!(numbers.windows(2).all(|pair| pair[1] == pair[0] + 1), "{numbers:?}");
    assert_has(&json!(events).to_string(), "src/mul.mjs");

    let id = s.run_id();
    s.banyan(&["runs"]).exits(0).says(&id).says("completed");
    s.banyan(&["status"]).exits(0).says(&id).says("U1");
    s.banyan(&["show"]).exits(0).says(OBJECTIVE).says("U1");
    s.banyan(&["artifact", "list"]).exits(0).says("briefs/plan.json").says("receipts/");
    s.banyan(&["artifact", "get", "briefs/plan.json"])
        .exits(0)
        .prints(&s.read(s.run_path("briefs/plan.json")));
    for path in ["briefs/absent.md", "../../../README.md"] {
        s.banyan(&["artifact", "get", path]).exits(2).prints("");
    }
    assert_has(&s.read(s.run_path("activity.log")), "U1");
}

#[test]
fn progress_is_on_stderr_while_the_agent_works() {
    let s = Sandbox::new();
    let latch = Latch::default();
    let read = call("read", json!({"path": "src/add.mjs"}));
    s.model.queue("planner", [read, submit_plan(&[unit("U1", "mul")]).after(&latch)]);

    let mut run = s.spawn(&["run", OBJECTIVE, "--json"]);
    run.until("the planner has read", || s.model.calls("planner") == 2);
    wait_until("the path is shown", || run.output().stderr.contains("src/add.mjs"));
    assert_eq!(s.status()["step"], "plan");
    latch.open();

    let output = run.wait().exits(3);
    assert_eq!(output.data()["status"], "waiting");
    assert_lacks(&output.stderr, "\u{1b}");
}

#[test]
fn a_failed_execution_still_ends_its_jsonl_stream() {
    let s = Sandbox::new();
    s.configure("profiles: {planner: {retries: 0}}");
    s.model.respond("planner", |_| http_error(401, "No key"));

    let last = s.banyan(&["run", OBJECTIVE, "--jsonl"]).exits(1).jsonl().pop().unwrap();

    assert_eq!(json!([last["type"], last["status"]]), json!(["run.finished", "failed"]));
}

#[test]
fn a_run_is_named_by_id_prefix_or_slug_and_a_read_falls_back_to_the_newest() {
    let s = Sandbox::new();
    for slug in ["login", "logout"] {
        s.banyan(&["new-run", slug, "--date", "2026-06-10", "--objective", slug]).exits(0);
    }
    let (login, logout) = ("2026-06-10-001-login", "2026-06-10-002-logout");
    let shown = |command: Cmd| command.run().exits(0).data()["run_id"].take();

    for name in [login, "2026-06-10-001", "login"] {
        assert_eq!(shown(s.command(&["status", "--json", name])), login);
    }
    assert_eq!(shown(s.command(&["status", "--json"]).env("BANYAN_RUN", "login")), login);
    assert_eq!(shown(s.command(&["status", "--json", "--root", "../repo"]).cwd(&s.home)), logout);
    s.banyan(&["status", "--json", "2026-06"])
        .exits(2)
        .error("RUN_AMBIGUOUS")
        .says(login)
        .says(logout);

    let runs = s.banyan(&["runs", "--json"]).exits(0).data();
    let mut objectives = column(&runs["runs"], "objective");
    objectives.sort();
    assert_eq!(objectives, ["login", "logout"]);
}

#[test]
fn an_untidy_ledger_of_the_old_scripts_opens() {
    let s = Sandbox::new();
    let ledger = "\u{feff}# Login work\n\n## Objective\n\nSign in as <user>\n\n## Notes\n\nMine.\n\n## Units\n\n\
                  |unit|owner|status|artifact|\n|-|-|-|-|\n|U1|lead|Done|<path>|\n|U2|a\\|b|in-progress|x.md|\n\n\
                  ## Log\n\n- started\n";
    s.write(".banyan/runs/2026-06-10-001-login/ledger.md", ledger.replace('\n', "\r\n"));

    let units = &s.status()["units"];
    assert_eq!(column(units, "owner"), ["lead", "a|b"]);
    assert_eq!(column(units, "status"), ["done", "in-progress"]);
    assert_eq!(
        column(&s.banyan(&["runs", "--json"]).data()["runs"], "objective"),
        ["Sign in as <user>"]
    );
}

#[test]
fn status_stays_short_on_a_long_log_and_keeps_the_open_work() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "long", "--unit", "U7|lead|blocked|a.md"]).exits(0);
    let log: String =
        (0..10_000).map(|n| format!("- 2026-06-10T14:02:11Z lead: line {n}\n")).collect();
    let ledger = s.ledger().replace("## Log\n\n", &format!("## Log\n\n{log}"));
    s.write(s.run_path("ledger.md"), format!("{ledger}\n- Which database?\n"));

    let status =
        s.banyan(&["status"]).exits(0).says("U7").says("Which database?").says("line 9999");
    assert!(status.stdout.len() < 8000, "{status}");
}

#[test]
fn every_error_is_one_json_object_when_json_is_asked_for() {
    let s = Sandbox::new();
    assert_eq!(s.banyan(&["runs", "--json"]).exits(0).data()["runs"], json!([]));

    let answer = s.banyan(&["status", "--json"]).exits(2).error("RUN_NOT_FOUND").json();
    assert_eq!(
        json!([answer["protocol"], answer["version"], answer["command"]]),
        json!(["banyan", 1, "status"])
    );
    assert!(answer["error"]["message"].is_string() && answer["error"]["hint"].is_string());

    for args in
        [&["status", "--json", "--no-such-flag"][..], &["--json", "run"], &["run", " ", "--json"]]
    {
        s.banyan(args).exits(2).error("USAGE");
    }
    s.banyan(&["status"]).exits(2).prints("");
}

#[test]
fn a_terminal_shows_text_as_it_was_typed_and_a_pipe_keeps_the_markdown() {
    let (s, typed) = (Sandbox::new(), "Use <b> and *x*");
    let file = s.plan_file(&plan(&[with(unit("U1", "mul"), json!({"title": typed}))]));
    s.banyan(&["run", typed, "--hosted", "--plan", &file]).exits(3).says(&format!("U1: {typed}"));
    s.banyan(&["approve"]).exits(0);

    s.banyan(&["show"]).says("\\<b>");
    for command in ["show", "next", "report"] {
        let script = format!("read go; {BANYAN} {command}");
        let mut terminal = s.program("sh", &["-c", &script]).on_terminal();
        assert_lacks(&terminal.resize(200, 200).press("\n").shows(&[typed]).screen(), "\\");
    }
}
