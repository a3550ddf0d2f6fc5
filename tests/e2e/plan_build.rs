//! The planning half of `plan-build`: the planner, questions, approval and refused plans.

use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::ptr::null_mut;

use crate::support::*;

#[test]
fn a_run_plans_waits_for_approval_builds_and_proves_the_change() {
    let s = Sandbox::new();
    s.model.queue("planner", [bash("echo PLANNER-MUSINGS"), submit_plan(&[unit("U1", "mul")])]);
    s.model.queue("builder", [implement("mul"), say("Done.")]);
    let head = s.git(&["rev-parse", "HEAD"]);

    s.banyan(&["run", OBJECTIVE])
        .exits(3)
        .says("node --test test/mul.test.mjs")
        .says("banyan approve");
    assert_has(&s.model.last("planner").text(), OBJECTIVE);
    assert_eq!(s.model.calls("builder"), 0);
    let waiting = s.banyan(&["status", "--json"]).json();
    assert_eq!(waiting["data"]["status"], "waiting");
    assert_eq!(waiting["next"]["argv"], json!(["banyan", "approve", "--run", s.run_id()]));
    assert_eq!(waiting["next"]["human"], true);

    let done = s.banyan(&["approve", "--json"]).exits(0).data();
    assert_eq!(done, s.status());
    assert_eq!(json!([done["status"], done["next_verb"]]), json!(["completed", "none"]));
    assert_eq!(s.unit_status("U1"), "done");
    assert_eq!(s.git(&["status", "--porcelain"]), "?? src/mul.mjs\n?? test/mul.test.mjs\n");
    assert_eq!(s.git(&["rev-parse", "HEAD"]), head);

    let told = s.model.requests("builder")[0].text();
    for part in [OBJECTIVE, "src/mul.mjs", "mul(2, 3) is 6"] {
        assert_has(&told, part);
    }
    assert_lacks(&told, "PLANNER-MUSINGS");

    assert_eq!(s.section("Objective").trim(), OBJECTIVE);
    assert_has(&s.section("Plan"), "briefs/plan.json");
    assert_has(&s.section("Plan"), "node --test test/mul.test.mjs");
    assert_has(&s.section("Units"), "done");
    assert_has(&s.section("Log"), "U1");
    assert!(s.run_path("receipts").read_dir().unwrap().next().is_some());

    for (step, model) in [("plan", "scripted/planner"), ("build", "scripted/builder")] {
        let step = s.step(step);
        assert_eq!(step["models"], json!([model]));
        assert_eq!(step["usage"]["tokens"], 2 * TOKENS_PER_REPLY);
    }
    assert_eq!(done["usage"]["tokens"], 4 * TOKENS_PER_REPLY);
    assert!((done["usage"]["cost_usd"].as_f64().unwrap() - 4.0 * COST_PER_REPLY).abs() < 1e-9);
}

#[test]
fn with_no_config_the_default_model_of_pi_does_every_step() {
    let s = Sandbox::new();
    s.remove(CONFIG_PATH);
    s.commit("Drop the config");
    s.pi_settings(json!({"defaultProvider": "scripted", "defaultModel": "usual"}));
    let pass = call("submit_review", json!({"verdict": "pass", "summary": "Sound."}));
    s.model
        .queue("usual", [submit_plan(&[unit("U1", "mul")]), implement("mul"), say("Done."), pass]);

    s.banyan(&["run", OBJECTIVE, "--auto"]).exits(0);

    assert_eq!(s.step("build")["models"], json!(["scripted/usual"]));
}

#[test]
fn the_planner_cannot_write() {
    let s = Sandbox::new();
    s.configure("profiles: {planner: {tools: [read, write]}}");
    s.model.queue("planner", [write("README.md", "Mine now"), submit_plan(&[unit("U1", "mul")])]);

    s.banyan(&["run", OBJECTIVE]).exits(3);

    assert_eq!(s.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_change_that_gets_past_the_guard_of_a_read_only_step_is_found_afterwards() {
    let s = Sandbox::new();
    s.configure("{sandbox: false, read_only_commands: [node]}");
    let slips_through = bash(r#"node -e "fs.writeFileSync('notes.txt', '')""#);
    s.model.queue("planner", [slips_through, submit_plan(&[unit("U1", "mul")])]);

    s.banyan(&["run", OBJECTIVE, "--json"]).exits(1).error("OUT_OF_BOUNDS").says("notes.txt");
}

#[test]
fn a_question_and_a_rejection_each_go_back_to_the_planner_in_the_same_run() {
    let s = Sandbox::new();
    let question = json!({
        "decision": "needs_clarification", "summary": "Unclear", "questions": ["Integers or floats?"], "units": [],
    });
    s.model.queue(
        "planner",
        [
            call("submit_plan", question),
            submit_plan(&[unit("U1", "pow")]),
            submit_plan(&[unit("U2", "mul")]),
        ],
    );
    s.model.queue("builder", [implement("mul"), say("Done.")]);

    s.banyan(&["run", OBJECTIVE]).exits(3).says("Integers or floats?").says("banyan answer");
    assert_has(&s.section("Open questions"), "Integers or floats?");
    s.banyan(&["approve", "--json"]).exits(1).error("WRONG_STATE");

    s.command(&["answer", "-"]).stdin("Floats, please\n").run().exits(3).says("Add pow");
    assert_has(&s.model.last("planner").prompt(), "Floats, please");
    assert_lacks(&s.section("Open questions"), "Integers or floats?");

    s.banyan(&["reject", "--feedback", "I asked for mul"]).exits(3).says("src/mul.mjs");
    assert_has(&s.model.last("planner").prompt(), "I asked for mul");

    s.banyan(&["approve"]).exits(0);
    assert_eq!(s.run_ids().len(), 1);
    assert_eq!(column(&s.status()["units"], "id"), ["U2"]);
}

/// A pseudo-terminal: the keyboard's end and the program's end.
pub fn terminal() -> (File, File) {
    unsafe extern "C" {
        fn openpty(
            keys: *mut i32,
            tty: *mut i32,
            name: *mut (),
            modes: *mut (),
            size: *mut (),
        ) -> i32;
    }
    let (mut keys, mut tty) = (0, 0);
    // SAFETY: the last three arguments may be null, and on success both descriptors are new.
    unsafe {
        assert_eq!(openpty(&mut keys, &mut tty, null_mut(), null_mut(), null_mut()), 0);
        (File::from_raw_fd(keys), File::from_raw_fd(tty))
    }
}

#[test]
fn on_a_terminal_the_plan_is_approved_at_a_prompt() {
    let s = Sandbox::new();
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
    s.model.queue("builder", [implement("mul"), say("Done.")]);
    let (mut keys, tty) = terminal();
    keys.write_all(b"y\n").unwrap();

    s.command(&["run", OBJECTIVE])
        .stdin_from(tty)
        .run()
        .exits(0)
        .says("node --test test/mul.test.mjs");

    assert_eq!(s.unit_status("U1"), "done");
}

#[test]
fn a_bad_plan_goes_back_to_the_planner_with_the_reason() {
    let s = Sandbox::new();
    let bad = with(unit("U1", "mul"), json!({"depends_on": ["U9"]}));
    s.model.queue("planner", [submit_plan(&[bad]), submit_plan(&[unit("U1", "mul")])]);

    s.banyan(&["run", OBJECTIVE]).exits(3);

    assert_has(&s.model.last("planner").tool_results()[0], "U9");
}

#[test]
fn a_planner_that_never_gives_a_good_plan_fails_the_run() {
    for reply in [submit_plan(&[]), say("I would add mul.")] {
        let s = Sandbox::new();
        s.model.respond("planner", move |_| reply.clone());

        s.banyan(&["run", OBJECTIVE, "--auto"]).exits(1);

        assert_eq!(s.status()["status"], "failed");
        assert!(s.model.calls("planner") <= 10);
    }
}

#[test]
fn an_unsound_plan_file_is_refused_before_any_model_is_called() {
    let s = Sandbox::new();
    s.remove(test_path("add"));
    s.commit("Leave no test command");
    let mul = |fields| with(unit("U1", "mul"), fields);
    for (units, named) in [
        (vec![unit("U1", "mul"), unit("U1", "sub")], "U1"),
        (vec![mul(json!({"depends_on": ["U9"]}))], "U9"),
        (
            vec![
                mul(json!({"depends_on": ["U2"]})),
                with(unit("U2", "sub"), json!({"depends_on": ["U1"]})),
            ],
            "U2",
        ),
        (vec![mul(json!({"files": ["../beside.txt"]}))], "../beside.txt"),
        (vec![mul(json!({"verify": []}))], "verify"),
    ] {
        s.build(&units, &["--json"]).run().exits(1).error("PLAN_INVALID").says(named);
    }
    assert_eq!(s.model.total_calls(), 0);
}
