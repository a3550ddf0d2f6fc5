//! A kill, or a full disk, at every durable write in turn. Debug builds have the hook for it.

use std::fs;
use std::os::unix::fs::symlink;

use crate::receipts::{act, make};
use crate::rollback::{chmod, listing};
use crate::solutions_write::{about, stage};
use crate::support::*;

/// Runs `args` from the same starting point with the fault at each of `writes`, until the command
/// outlives it, and hands each casualty to `recover`. Returns how many there were.
fn sweep(
    s: &Sandbox,
    fault: &str,
    writes: impl Iterator<Item = usize>,
    args: &[&str],
    recover: impl Fn(),
) -> usize {
    let worktrees = s.home.join(".local/state");
    fs::create_dir_all(&worktrees).unwrap();
    let places = [(&s.repo, s.outside("saved")), (&worktrees, s.outside("saved-worktrees"))];
    let places = places.map(|(place, saved)| (place.to_str().unwrap(), saved));
    let copy = |from: &str, to: &str| {
        let _ = fs::remove_dir_all(to);
        s.program("cp", &["-a", from, to]).cwd(&s.home).run().exits(0);
    };
    places.iter().for_each(|(place, saved)| copy(place, saved));
    let is_struck = |write: &usize| {
        places.iter().for_each(|(place, saved)| copy(saved, place));
        println!("{fault} at write {write}");
        let output = s.command(args).env("BANYAN_FAULT", &format!("{fault}@{write}")).run();
        match output.code {
            Some(0 | 3) => return false,
            _ if fault == "full" => drop(output.exits(2).says("No space left").says("Free some")),
            code => assert!(code.is_none(), "{output}"),
        }
        true
    };
    writes.take_while(is_struck).map(|_| recover()).count()
}

/// Every file that git can see, and what of that is not committed.
fn tree(s: &Sandbox) -> (Vec<String>, String) {
    let files = s.git(&["ls-files", "--cached", "--others", "--exclude-standard"]);
    let files = files.lines().map(|name| format!("{name}: {}", s.read(name)));
    (files.collect(), s.git(&["status", "--porcelain"]) + &s.git(&["log", "--format=%s"]))
}

fn tokens(state: &Value) -> u64 {
    let agents = state["agents"].as_array().unwrap().iter();
    agents.map(|agent| agent["usage"]["tokens"].as_u64().unwrap()).sum()
}

/// The ledger tells the whole story, and tells nothing twice.
#[track_caller]
fn assert_told_once(s: &Sandbox, lines: &[&str]) {
    let ledger = s.ledger();
    for line in lines {
        assert_eq!(ledger.matches(line).count(), 1, "{line} in:\n{ledger}");
    }
    assert_lacks(&ledger, "none yet");
    assert_lacks(&ledger, "Waiting for a person");
}

/// A planner, a builder that needs its correction, a lesson and a commit. The sweep is in parts so
/// that they run side by side.
fn a_driven_run_survives(part: usize) {
    let s = Sandbox::new();
    let pids = s.outside("pids");
    let pi = s.script("pi-wrapper", &format!("echo $$ >> '{pids}'\nexec pi \"$@\""));
    s.configure(&format!("{{pi: '{pi}', test_command: [test, -f, src/add.mjs]}}"));
    s.write("notes.txt", "The user's own.\n");
    let card = with(unit("U1", "mul"), json!({"verify": [["grep", "-F", "a * b", "src/mul.mjs"]]}));
    s.model.respond("planner", move |_| submit_plan(std::slice::from_ref(&card)));
    s.model.respond("builder", |request| match request.prompt().contains("it is not done") {
        _ if !request.is_prompt() => say("Done."),
        true => implement("mul"),
        false => botch("mul"),
    });
    let run = ["run", OBJECTIVE, "--auto", "--commit"];
    let endings = std::cell::RefCell::new(Vec::new());

    let kills = sweep(&s, "kill", (part..).step_by(2), &run, || {
        if s.run_ids().is_empty() {
            s.banyan(&run).exits(0);
            return endings.borrow_mut().push(tree(&s));
        }
        let (was, calls) = (s.state(), ["planner", "builder"].map(|id| s.model.calls(id)));
        let unit = &was["units"][0];

        s.banyan(&["resume"]).exits(if was["status"] == "completed" { 1 } else { 0 });

        let now = s.state();
        assert_eq!(now["status"], "completed");
        if !was["flow"]["steps"][0]["output"].is_null() {
            assert_eq!(s.model.calls("planner"), calls[0], "the plan was paid for twice");
        }
        if unit["phase"] == "verified" || unit["phase"] == "complete" {
            assert_eq!(s.model.calls("builder"), calls[1], "the unit was paid for twice");
        }
        if unit["corrections_left"] == 0 {
            assert_eq!(now["units"][0]["corrections_left"], 0, "the correction was refilled");
        }
        assert!(tokens(&now) >= tokens(&was), "tokens were refilled");
        assert!(!s.read(&pids).lines().any(|pid| alive(pid.parse().unwrap())), "a Pi is left");
        s.write(&pids, "");
        assert_told_once(
            &s,
            &["planned 1 unit", "- U1: Add mul", "U1 started", "U1 done", "run completed"],
        );
        assert_eq!(s.unit_status("U1"), "done");
        endings.borrow_mut().push(tree(&s));
    });

    assert!(kills > 20, "only {kills} writes were tried");
    assert_eq!(s.read("src/mul.mjs"), source("mul"));
    for (at, ending) in endings.borrow().iter().enumerate() {
        assert_eq!(*ending, tree(&s), "after write {}", part + 2 * at);
    }
}

#[test]
fn a_driven_run_killed_at_any_odd_write_takes_one_resume() {
    a_driven_run_survives(1);
}

#[test]
fn a_driven_run_killed_at_any_even_write_takes_one_resume() {
    a_driven_run_survives(2);
}

#[test]
fn a_parallel_merge_killed_at_any_write_takes_one_resume() {
    let s = Sandbox::new();
    s.model.respond("builder", |request| match request.is_prompt() {
        true => implement("mul").and(bash("rm README.md; ln -s mul.mjs src/times.mjs")),
        false => say("Done."),
    });
    let fields = json!({"files": ["src/**", "test/**", "README.md"], "verify": [["true"]], "checkpoint": "done"});
    s.build(&[with(unit("U1", "mul"), fields)], &["--jobs", "2"]).run().exits(3);
    let calls = s.model.total_calls();

    let kills = sweep(&s, "kill", 1.., &["approve"], || {
        match s.state()["status"].as_str().unwrap() {
            "waiting" => s.banyan(&["approve"]).exits(0),
            status => s.banyan(&["resume"]).exits(if status == "completed" { 1 } else { 0 }),
        };

        let changes = s.git(&["status", "--porcelain"]);
        assert_eq!(
            changes,
            " D README.md\n?? src/mul.mjs\n?? src/times.mjs\n?? test/mul.test.mjs\n"
        );
        assert_eq!(s.read("src/times.mjs"), source("mul"));
        assert_eq!(s.git(&["worktree", "list"]).lines().count(), 1, "{}", s.ledger());
        assert_told_once(&s, &["approved U1", "U1 done", "run completed"]);
    });

    assert!(kills > 10, "only {kills} writes were tried");
    assert_eq!(s.model.total_calls(), calls);
}

#[test]
fn a_rollback_that_is_cut_short_at_any_write_is_finished_by_the_next() {
    for fault in ["kill", "full"] {
        let s = Sandbox::new();
        s.write("src/private", "mine\n");
        chmod(&s, "src/private", 0o600);
        symlink("add.mjs", s.path("src/link")).unwrap();
        let before = listing(&s, "src");
        s.banyan(&["new-run", "calc"]).exits(0);
        s.banyan(&["unit", "add", "U1", "--files", "src/**", "--verify", "true"]).exits(0);
        act(&s, "start", "U1").exits(0);
        ["src/link", "src/private"].iter().for_each(|path| s.remove(path));
        ["src/add.mjs", "src/link", "src/new/deep/a"].iter().for_each(|path| s.write(path, "x\n"));
        act(&s, "verify", "U1").exits(3).says("discarded");

        let faults = sweep(&s, fault, 1.., &["unit", "rollback", "U1"], || {
            let is_recorded = s.state()["units"][0]["phase"] == "pending";
            act(&s, "rollback", "U1").exits(is_recorded.into());

            assert_eq!(listing(&s, "src"), before);
            act(&s, "start", "U1").exits(0);
            assert_told_once(&s, &["rolled back U1"]);
        });

        assert!(faults >= 4, "only {faults} writes were tried");
    }
}

#[test]
fn a_promotion_that_is_cut_short_at_any_write_loses_no_lesson_and_doubles_none() {
    for fault in ["kill", "full"] {
        let s = Sandbox::new();
        s.banyan(&["new-run", "calc"]).exits(0);
        stage(&s, "clock.md", &about("Clocks drift apart"));
        stage(&s, "socket.md", &about("Sockets linger open"));

        let faults = sweep(&s, fault, 1.., &["solutions", "promote"], || {
            s.banyan(&["solutions", "promote"]).exits(0);

            let landed = ["clock", "socket"]
                .map(|name| format!("?? .banyan/solutions/test-failures/{name}.md\n"));
            assert_eq!(s.git(&["status", "--porcelain", "-uall"]), landed.concat());
            s.banyan(&["solutions", "validate"]).exits(0);
            assert_eq!(s.status()["candidates"], json!([]));
        });

        assert!(faults >= 6, "only {faults} writes were tried");
    }
}

#[test]
fn a_hosted_run_that_is_cut_short_while_it_opens_keeps_its_plan_and_its_guard() {
    for fault in ["kill", "full"] {
        let s = Sandbox::new();
        let file = s.plan_file(&plan(&[unit("U1", "mul")]));
        let run = ["run", OBJECTIVE, "--hosted", "--auto", "--plan", &file];

        let faults = sweep(&s, fault, 1.., &run, || {
            s.banyan(if s.run_ids().is_empty() { &run } else { &["resume"] }).exits(0);

            let hook = json!({"hook_event_name": "PreToolUse", "cwd": s.repo, "tool_name": "Write", "tool_input": {"file_path": "README.md"}});
            s.command(&["guard", "--host", "claude"])
                .stdin(&hook.to_string())
                .run()
                .says("read-only");
            assert_told_once(&s, &["planned 1 unit", "- U1: Add mul"]);
            assert_eq!(s.status()["next_verb"], "unit-start");
        });

        assert!(faults >= 8, "only {faults} writes were tried");
    }
}

#[test]
fn a_verify_that_is_cut_short_at_any_write_leaves_no_half_receipt() {
    for fault in ["kill", "full"] {
        let s = Sandbox::new();
        crate::receipts::hosted(&s, json!({"verify": [["true"]]}));
        make(&s, "mul");

        let faults = sweep(&s, fault, 1.., &["unit", "verify", "U1"], || {
            assert_eq!(act(&s, "verify", "U1").exits(0).data()["corrections_left"], 1);
            act(&s, "finish", "U1").exits(0);
            s.banyan(&["next"]).exits(0);
            s.banyan(&["audit"]).exits(0);
        });

        assert!(faults >= 2, "only {faults} writes were tried");
    }
}

#[test]
fn a_disk_that_fills_during_a_driven_build_takes_one_resume() {
    let s = Sandbox::new();
    crate::parallel::builders(&s, implement);
    let file = s.plan_file(&plan(&[unit("U1", "mul")]));
    s.banyan(&["run", OBJECTIVE, "--plan", &file]).exits(3);

    let faults = sweep(&s, "full", (4..).step_by(3), &["approve"], || {
        s.banyan(&["resume"]).exits(0);
        assert_told_once(&s, &["U1 done", "run completed"]);
    });

    assert!(faults >= 4, "only {faults} writes were tried");
}
