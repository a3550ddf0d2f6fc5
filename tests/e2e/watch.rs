//! The live view on a real pseudo-terminal, and its plain lines on none.

use crate::support::*;

const OLD_RUN: &str = ".banyan/runs/2020-01-02-001-old";
const OLD_LEDGER: &str = "\
# Run 2020-01-02-001-old

## Objective

Port the parser

## Units

| unit | owner | status | artifact |
|---|---|---|---|
| U1 | scout | in-progress | briefs/notes.md |

## Log

- 2020-01-02T10:00:00Z trunk: spawned lead
- 2020-01-02T10:01:00Z lead: spawned scout
";

fn watch(s: &Sandbox) -> Terminal {
    s.command(&["watch"]).on_terminal()
}

/// A hosted run that waits for the approval of this unit's plan.
fn hosted_and_waiting(s: &Sandbox, unit: Value) {
    let plan = s.plan_file(&plan(&[unit]));
    s.banyan(&["run", OBJECTIVE, "--hosted", "--plan", &plan]).exits(3);
}

#[test]
fn a_run_approved_in_the_view_goes_on_after_the_terminal_is_closed() {
    let s = Sandbox::new();
    s.configure("budget: {max_tokens: 2000000}");
    let latch = Latch::default();
    s.model.queue("builder", [implement("mul"), say("Done.").after(&latch)]);
    s.banyan(&["run", OBJECTIVE, "--plan", &s.plan_file(&plan(&[unit("U1", "mul")]))]).exits(3);

    let mut view = watch(&s);
    view.shows(&["acceptance: mul(2, 3) is 6"]).shows(&["of 2.0M tokens"]).shows(&["a approve"]);
    assert_lacks(&view.screen(), "builder-");
    view.press("a").shows(&["Approve what is shown above?"]).press("y");
    view.shows(&["builder-U1", "running", "0/8", "write "]).shows(&[
        "U1",
        "in-progress",
        "Add mul",
    ]);
    assert_eq!(view.hang_up(), Some(130));

    let mut piped = s.spawn(&["watch"]);
    wait_until("the lines follow", || piped.output().stdout.contains("builder-U1: write"));
    latch.open();
    piped.wait().exits(0).says("U1 verified").says(&format!("Run {}: completed", s.run_id()));

    let mut view = watch(&s);
    view.shows(&["U1", "done"]).press(&DOWN.repeat(3)).press(RIGHT);
    view.shows(&["+export const mul = (a, b) => a * b;"]).press("q").exits(0);
}

#[test]
fn run_with_watch_takes_an_answer_and_ctrl_c_cancels_it_resumably() {
    let s = Sandbox::new();
    let asks = json!({"decision": "needs_clarification", "questions": ["Integers only?"]});
    s.model.queue("planner", [call("submit_plan", asks), hang()]);
    let mut view = s.command(&["run", OBJECTIVE, "--auto", "--watch"]).on_terminal();
    view.shows(&["a answer"]).shows(&["Integers only?"]).press("a--floats too\r");
    wait_until("the planner is asked again", || {
        !view.screen().is_empty() && s.model.calls("planner") == 2
    });
    assert_has(&s.model.last("planner").text(), "--floats too");
    view.press("\x03").exits(130).shows(&["next: banyan resume"]);
    assert_eq!(s.status()["status"], "cancelled");

    s.model.queue("planner", [hang()]);
    let mut view = s.command(&["resume", "--watch"]).on_terminal();
    wait_until("the planner is at work", || {
        !view.screen().is_empty() && s.model.calls("planner") == 3
    });
    view.shows(&["s stop"]).press("q").exits(0).shows(&["goes on in the background"]);
    let mut view = watch(&s);
    view.shows(&["s stop"]).press("sy").shows(&["c resume"]).press("q").exits(0);
    assert_eq!(s.status()["status"], "cancelled");
}

#[test]
fn a_command_that_refuses_says_so_without_the_view() {
    let s = Sandbox::new();
    let mut view = s.command(&["approve", "--watch"]).on_terminal();
    view.exits(2).shows(&["this repository has no run yet"]);
    s.banyan(&["run", OBJECTIVE, "--hosted", "--watch"]).exits(0).says("step plan");
}

#[test]
fn an_approval_is_refused_when_the_plan_changed_under_the_prompt() {
    let s = Sandbox::new();
    hosted_and_waiting(&s, unit("U1", "mul"));
    let mut view = watch(&s);
    view.shows(&["a approve"]).press("a").shows(&["Approve what is shown above?"]);
    s.banyan(&["plan", "submit", &s.plan_file(&plan(&[unit("U1", "pow")]))]).exits(3);
    view.shows(&["pow(2, 3) is 8"]).press("y").shows(&["has changed since it was shown"]);
    assert_eq!(s.status()["status"], "waiting");

    view.shows(&["a approve"]).press("ayq").exits(0);
    assert_has(&s.section("Log"), "approved briefs/plan.json");
}

#[test]
fn reject_and_kill_take_typed_words_and_a_paste_presses_no_key() {
    let s = Sandbox::new();
    hosted_and_waiting(&s, unit("U1", "mul"));
    let mut view = s.command(&["watch", "--as", "owner"]).on_terminal();
    view.shows(&["r reject"]).press("\x1b[200~ay\x1b[201~");
    view.press("r\rSplit itt\x7f\x1b[200~\rquickly\x1b[201~\r")
        .shows(&["run", "running", "hosted"]);
    assert_has(&s.section("Log"), "owner: rejected briefs/plan.json: Split it quickly");

    view.press("xNot worth it\r").shows(&["run", "killed"]).press("q").exits(0);
    assert_has(&s.section("Log"), "owner: run killed: Not worth it");
    assert_lacks(&s.section("Log"), "approved");
}

#[test]
fn failing_output_is_behind_its_unit_and_scrolls_with_no_control_character() {
    let s = Sandbox::new();
    let noisy = r"printf 'first\033]0;title\007\302\23331m\n'; seq 100; echo last; exit 1";
    let check = json!({"verify": [[s.script("noisy", noisy)]], "title": "Add \u{1b}]0;title\u{7}"});
    hosted_and_waiting(&s, with(unit("U1", "mul"), check));
    s.banyan(&["approve"]).exits(0);
    s.banyan(&["unit", "start", "U1"]).exits(0);
    s.write(source_path("mul"), source("mul"));
    s.banyan(&["unit", "verify", "U1"]).exits(1);

    let mut view = watch(&s);
    view.shows(&["U1", "in-progress"]).press(&DOWN.repeat(3)).shows(&[r"first\u{1b}]0;title\u{7}"]);
    assert_lacks(&view.screen(), "last");
    view.press(RIGHT).press(&" ".repeat(5)).shows(&["last"]).press("g").shows(&["first"]);
    view.press("q").exits(0);
    let written = String::from_utf8_lossy(&view.raw);
    assert!(!written.contains("\x1b]") && !written.contains(['\u{7}', '\u{9b}']));
}

#[test]
fn an_old_run_shows_its_tree_and_who_is_silent_and_is_left_untouched() {
    let s = Sandbox::new();
    s.write(format!("{OLD_RUN}/ledger.md"), OLD_LEDGER);
    s.write(format!("{OLD_RUN}/briefs/notes.md"), "The lexer is hand-written.\n");
    let filler = "2020-01-02T10:01:30Z\tscout\tthinking\n".repeat(100_000);
    let activity = format!("{OLD_RUN}/activity.log");
    s.write(&activity, filler + "2020-01-02T10:02:00Z\tscout\treading \x1b[2Jit\n");

    let mut view = watch(&s);
    view.shows(&["   scout", "silent", r"reading \u{1b}[2Jit"]).shows(&["1 silent"]);
    view.press(DOWN).shows(&["The lexer is hand-written."]);
    s.banyan(&["heartbeat", OLD_RUN, "scout", "awake again"]).exits(0);
    view.shows(&["scout", "running", "awake again"]).press("q").exits(0);
    s.banyan(&["watch"]).exits(0).says("Port the parser");
    assert_eq!(s.path(OLD_RUN).read_dir().unwrap().count(), 3);
}

#[test]
fn thousands_of_runs_are_listed_and_an_unreadable_one_says_why() {
    let s = Sandbox::new();
    let mut view = watch(&s);
    view.shows(&["No runs yet"]);
    for number in 1..=2000 {
        s.write(format!("../runs/2020-01-02-{number:03}-old/ledger.md"), OLD_LEDGER);
    }
    s.write("../runs/2020-01-02-001-old/state.json", "{");
    std::fs::rename(s.outside("runs"), s.path(".banyan/runs")).unwrap();

    view.shows(&["1 of 2000"]).shows(&["2020-01-02-2000-old", "running", "Port the parser"]);
    view.press("G").shows(&["2020-01-02-001-old", "unreadable"]).press("\r").shows(&["damaged"]);
    view.press(LEFT).press(UP).shows(&["1999 of 2000"]).press("q").exits(0);
    s.banyan(&["watch", "2020-01-02-001", "--json"]).exits(2).error("STATE_UNREADABLE");
}

#[test]
fn the_view_survives_any_size_and_every_exit_restores_the_terminal() {
    let s = Sandbox::new();
    hosted_and_waiting(&s, unit("U1", "mul"));
    s.banyan(&["watch"]).exits(0).says("Waiting for a person");

    for (columns, rows) in [(2, 2), (9, 4), (30, 7)] {
        let mut view = watch(&s);
        view.shows(&["q quit"]).resize(columns, rows);
        let drawn = view.raw.len();
        wait_until("it is drawn anew", || view.screen().len() < 600 && view.raw.len() > drawn);
        view.resize(140, 50).shows(&[&"─".repeat(110)]).shows(&["q quit"]);
        assert!(view.has_colour());
        view.press("\x03").exits(130);
    }
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let mut view = s.command(&["watch"]).env("NO_COLOR", "1").on_terminal();
        assert!(!view.shows(&["q quit"]).has_colour());
        view.signal(signal).exits(130);
    }
    assert_eq!(s.status()["status"], "waiting");
}
