//! Stopping and resuming: nothing is lost, and a finished step is never paid for twice.

use crate::support::*;

/// Starts a run whose planner is done, and whose builder hangs after these replies.
fn stuck_in_the_build(s: &Sandbox, replies: &[Reply]) -> Running {
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
    s.model.queue("builder", [replies, &[hang()]].concat());
    let mut run = s.spawn(&["run", OBJECTIVE, "--auto"]);
    run.until("the builder hangs", || s.model.calls("builder") > replies.len());
    run
}

#[track_caller]
fn assert_one_resume_finishes(s: &Sandbox) {
    s.model.queue("builder", [implement("mul"), say("Done.")]);
    assert_eq!(s.banyan(&["resume", "--json"]).exits(0).data()["status"], "completed");
    assert_eq!(s.model.calls("planner"), 1);
}

/// Has Banyan start Pi through a wrapper, and gives a way to read the pid of the newest Pi.
fn watch_pi(s: &Sandbox) -> impl Fn() -> i32 {
    let wrapper =
        s.script("pi-wrapper", &format!("echo $$ > '{}'\nexec pi \"$@\"", s.outside("pi.pid")));
    s.configure(&format!("pi: '{wrapper}'"));
    || s.read("../pi.pid").trim().parse().unwrap()
}

fn files(s: &Sandbox) -> (String, Value) {
    (s.ledger(), s.state())
}

#[test]
fn a_busy_run_refuses_a_second_process_and_ctrl_c_leaves_it_resumable() {
    let s = Sandbox::new();
    let pi = watch_pi(&s);
    let run = stuck_in_the_build(&s, &[]);
    let (builder, before) = (pi(), files(&s));

    assert_eq!(s.status()["status"], "running");
    s.banyan(&["resume", "--json"]).exits(1).error("RUN_BUSY");
    s.banyan(&["approve", "--run", &s.run_id()]).exits(1);
    assert_eq!(files(&s), before);

    run.signal(Signal::INT);
    run.wait().exits(130).says("banyan resume");
    assert!(!alive(builder));
    assert_eq!(s.status()["status"], "cancelled");
    assert_one_resume_finishes(&s);
}

#[test]
fn a_second_ctrl_c_forces_out_an_agent_that_does_not_respond() {
    let s = Sandbox::new();
    let pi = watch_pi(&s);
    let mut run = stuck_in_the_build(&s, &[]);
    let builder = pi();
    signal(builder, Signal::STOP);

    // Two signals that arrive together count as one, so the keys are pressed until it ends.
    wait_until("Banyan ends", || {
        run.signal(Signal::INT);
        run.output().code.is_some()
    });

    run.wait().exits(130);
    wait_until("the agent is gone", || !alive(builder));
    assert_eq!(s.status()["status"], "interrupted", "a graceful stop would say cancelled");
    assert_one_resume_finishes(&s);
}

#[test]
fn a_terminal_is_told_that_the_first_ctrl_c_was_heard() {
    let s = Sandbox::new();
    let pi = watch_pi(&s);
    s.model.queue("builder", [hang()]);
    let mut terminal = s.build(&[unit("U1", "mul")], &[]).on_terminal();
    wait_until("the builder hangs", || s.model.calls("builder") > 0);
    signal(pi(), Signal::STOP);

    terminal.signal(Signal::INT).shows(&["A second Ctrl-C stops at once"]).exits(130);
}

#[test]
fn a_timeout_in_the_build_takes_one_resume() {
    let s = Sandbox::new();
    s.configure("profiles: {builder: {timeout: 2s}}");
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
    s.model.respond("builder", |_| bash("while :; do echo busy; sleep 0.1; done"));

    s.banyan(&["run", OBJECTIVE, "--auto", "--json"])
        .exits(1)
        .says("LIMIT_REACHED")
        .says("timeout");

    s.configure("profiles: {builder: {timeout: 30m}}");
    assert_one_resume_finishes(&s);
}

#[test]
fn after_sigkill_resume_ends_the_old_agent_and_judges_by_the_first_snapshot() {
    let s = Sandbox::new();
    let pi = watch_pi(&s);
    let run = stuck_in_the_build(&s, &[botch("mul").and(bash("touch src/stray.txt"))]);
    let builder = pi();
    // A stopped Pi cannot notice that its input has closed.
    signal(builder, Signal::STOP);
    run.signal(Signal::KILL);
    run.wait();
    let status = s.status();
    assert_eq!(json!([status["status"], status["next_verb"]]), json!(["interrupted", "resume"]));

    s.model
        .queue("builder", [implement("mul"), say("Done."), bash("rm src/stray.txt"), say("Gone.")]);
    s.banyan(&["resume"]).exits(0);

    assert!(!alive(builder));
    assert_has(&s.model.last("builder").prompt(), "src/stray.txt");
    assert_eq!(s.model.calls("planner"), 1);
}

#[test]
fn a_keeper_starts_nothing_once_its_parent_is_not_the_banyan_that_asked() {
    let s = Sandbox::new();
    let keep = |banyan: u32| s.banyan(&["__keep", &banyan.to_string(), "echo", "started"]);

    keep(std::process::id()).exits(0).prints("started\n");
    keep(std::process::id() + 1).exits(127).prints("").says("Banyan has ended");
}

#[test]
fn work_finished_before_a_kill_is_checked_first_and_not_paid_for_again() {
    let s = Sandbox::new();
    let run = stuck_in_the_build(&s, &[implement("mul")]);
    run.signal(Signal::KILL);
    run.wait();
    let calls = s.model.total_calls();

    s.banyan(&["resume"]).exits(0);

    assert_eq!(s.model.total_calls(), calls);
    assert_eq!(s.unit_status("U1"), "done");
}

#[test]
fn a_finished_unit_is_not_built_again() {
    let s = Sandbox::new();
    s.model
        .queue("builder", [implement("mul"), say("Done."), hang(), implement("sub"), say("Done.")]);
    let mut run = s.build(&[unit("U1", "mul"), unit("U2", "sub")], &[]).spawn();
    run.until("the second builder hangs", || s.model.calls("builder") == 3);
    run.signal(Signal::TERM);
    run.wait();

    s.banyan(&["resume"]).exits(0);

    assert_eq!(column(&s.status()["units"], "status"), ["done", "done"]);
    assert_eq!(s.model.calls("builder"), 5);
}

#[test]
fn a_plan_that_no_longer_matches_its_hash_is_not_built() {
    let s = Sandbox::new();
    s.model.respond("planner", |_| submit_plan(&[unit("U1", "mul")]));
    s.model.respond("builder", |_| http_error(401, "No key"));
    s.configure("profiles: {builder: {retries: 0}}");
    s.banyan(&["run", OBJECTIVE]).exits(3);
    s.banyan(&["approve"]).exits(1);
    let stored = s.run_path("briefs/plan.json");
    s.write(&stored, s.read(&stored).replace("src/mul.mjs", "src/**"));

    s.banyan(&["resume"]).exits(3);

    assert_eq!(s.model.calls("builder"), 1);
}

#[test]
fn a_refused_command_changes_nothing() {
    let s = Sandbox::new();
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
    s.model.queue("builder", [implement("mul"), say("Done.")]);
    s.banyan(&["run", OBJECTIVE]).exits(3);
    let (id, waiting) = (s.run_id(), files(&s));

    s.banyan(&["answer", "Yes", "--run", &id, "--json"]).exits(1).error("WRONG_STATE");
    s.banyan(&["resume"]).exits(3);
    s.configure("pi: ./no-such-pi");
    s.banyan(&["approve", "--json"]).exits(2).error("DRIVER_MISSING");
    assert_eq!(files(&s), waiting);

    s.configure("pi: pi");
    s.banyan(&["approve"]).exits(0);
    let completed = files(&s);
    for verb in ["resume", "approve"] {
        s.banyan(&[verb, &id, "--json"]).exits(1).error("WRONG_STATE");
    }
    assert_eq!(files(&s), completed);
}

#[test]
fn an_unreadable_or_newer_state_is_an_error_and_is_never_reset() {
    let s = Sandbox::new();
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
    s.banyan(&["run", OBJECTIVE]).exits(3);

    for state in [with(s.state(), json!({"version": 999})).to_string(), "{\"version\": 1, ".into()]
    {
        s.write(s.run_path("state.json"), &state);
        for verb in ["status", "approve", "resume"] {
            s.banyan(&[verb, &s.run_id(), "--json"])
                .exits(2)
                .error("STATE_UNREADABLE")
                .says("state.json");
        }
        assert_eq!(s.read(s.run_path("state.json")), state);
    }
}
