//! The guard, given each host's documented payloads, and the sandbox for driven read-only steps.

use crate::support::*;

fn hook(s: &Sandbox, host: &str, payload: Value) -> Option<Value> {
    let payload = with(
        json!({"session_id": "main", "cwd": s.repo, "hook_event_name": "PreToolUse"}),
        payload,
    );
    let answer = s.command(&["guard", "--host", host]).stdin(&payload.to_string()).run().exits(0);
    (!answer.stdout.is_empty()).then(|| answer.json())
}

/// The reason why Claude Code is denied this call, if it is.
pub fn denial(s: &Sandbox, payload: Value) -> Option<String> {
    let answer = hook(s, "claude", payload)?;
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny");
    Some(answer["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().into())
}

pub fn writing(path: impl serde::Serialize) -> Value {
    json!({"tool_name": "Write", "tool_input": {"file_path": path, "content": "x"}})
}

pub fn running(command: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": command}})
}

fn spawning(id: &str, prompt: &str) -> Value {
    json!({"tool_name": "Agent", "tool_use_id": id, "tool_input": {"prompt": prompt}})
}

fn planning() -> Sandbox {
    let s = Sandbox::new();
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
    s
}

fn start_building(s: &Sandbox) {
    s.banyan(&["plan", "submit", &s.plan_file(&plan(&[unit("U1", "mul")]))]).exits(3);
    s.banyan(&["approve"]).exits(0);
    s.banyan(&["unit", "start", "U1"]).exits(0);
}

#[test]
fn with_no_run_bound_the_guard_denies_nothing() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "loose"]).exits(0);
    s.write(CONFIG_PATH, "nonsense: [");

    for payload in [writing("src/add.mjs"), running("rm -rf src"), json!({"tool_name": 7})] {
        assert_eq!(denial(&s, payload), None);
    }
    for input in ["", "not json", "[1]"] {
        s.command(&["guard", "--host", "claude"]).stdin(input).run().exits(0).prints("");
    }
}

#[test]
fn what_may_be_written_follows_the_run_from_step_to_step() {
    let s = planning();
    let draft = s.run_path("briefs/plan.json");
    assert_has(&denial(&s, writing(s.path("src/mul.mjs"))).unwrap(), "read-only");
    assert_eq!(denial(&s, writing(&draft)), None);
    assert_eq!(denial(&s, writing(s.run_path("progress/trunk.md"))), None);
    for path in ["state.json", "ledger.md", "progress/scout.md"] {
        assert!(denial(&s, writing(s.run_path(path))).is_some(), "{path}");
    }

    start_building(&s);
    assert_eq!(denial(&s, writing("src/mul.mjs")), None);
    assert_has(&denial(&s, writing("src/add.mjs")).unwrap(), "src/mul.mjs");
    assert!(denial(&s, writing(&draft)).is_some());
    assert_has(&s.section("Log"), "denied trunk");

    s.write("src/mul.mjs", source("mul"));
    s.write("test/mul.test.mjs", test_source("mul"));
    s.banyan(&["unit", "verify", "U1"]).exits(0);
    s.banyan(&["unit", "finish", "U1"]).exits(0);
    assert!(denial(&s, writing("src/mul.mjs")).is_some());

    s.banyan(&["next"]).exits(0);
    assert_eq!(denial(&s, writing("src/add.mjs")), None);
}

#[test]
fn a_write_through_dots_a_symlink_or_the_main_checkout_is_denied() {
    let s = Sandbox::new();
    let linked = s.outside("linked");
    s.git(&["worktree", "add", "-q", &linked]);
    let there = |args: &[&str]| s.command(args).cwd(&linked).run().exits(0);
    there(&["new-run", "loose"]);
    there(&["unit", "add", "U1", "--files", "src/**,docs/**"]);
    there(&["unit", "start", "U1"]);
    std::os::unix::fs::symlink("../test", format!("{linked}/src/door")).unwrap();
    std::os::unix::fs::symlink("../missing.txt", format!("{linked}/src/dangling")).unwrap();
    let denied = |path: &str| denial(&s, with(writing(path), json!({"cwd": linked}))).is_some();

    assert!(!denied("src/new/deep.mjs"));
    let main = s.path("src/add.mjs");
    for path in [
        "src/../README.md",
        "src/door/a.mjs",
        "src/dangling",
        "src/door/../x",
        "docs/solutions/a.md",
        main.to_str().unwrap(),
    ] {
        assert!(denied(path), "{path}");
    }
    assert_eq!(denial(&s, writing(&main)), None, "the main checkout itself is not bound");

    there(&["unit", "rollback", "U1"]);
    assert!(!denied("README.md"));
}

#[test]
fn a_shell_only_looks_while_planning_and_keeps_to_the_unit_while_building() {
    let s = Sandbox::new();
    s.configure("read_only_commands: [just --list]");
    s.write(".gitignore", "*.log\ndist/\n");
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
    let draft = format!("cat > '{}' <<'EOF'\n{{}}\nEOF", s.run_path("briefs/plan.json").display());
    let folder = format!("mkdir -p '{}'", s.run_path("briefs").display());
    for command in
        ["git log --oneline | head -3", "just --list", "banyan status --json", &draft, &folder]
    {
        assert_eq!(denial(&s, running(command)), None, "{command}");
    }
    for command in ["echo x > src/a.mjs", "just build", "cd src && rm add.mjs", "mkdir lib"] {
        assert!(denial(&s, running(command)).is_some(), "{command}");
    }

    start_building(&s);
    s.write("stray.txt", "oops");
    s.write("scratch/a.txt", "oops");
    for command in [
        "node --test > out.log",
        "echo x > src/mul.mjs",
        "rm stray.txt",
        "rm -r scratch",
        "npm install",
        "git clean -ndx build",
        "rm -rf absent",
        "mkdir -p dist node_modules",
    ] {
        assert_eq!(denial(&s, running(command)), None, "{command}");
    }
    for command in [
        "echo x >> src/add.mjs",
        "echo 'review: false' > .banyan/config.yaml",
        "rm -rf .banyan",
        "rm -rf .git",
        "rm -rf test",
        "mv test scratch",
        "git clean -fdx",
        "git stash --all",
    ] {
        assert!(denial(&s, running(command)).is_some(), "{command}");
    }
}

#[test]
fn a_shell_may_make_and_move_the_folders_of_the_unit() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "loose"]).exits(0);
    s.banyan(&["unit", "add", "U1", "--files", "lib/deep/a.mjs,src/**,new/**"]).exits(0);
    s.banyan(&["unit", "start", "U1"]).exits(0);

    for command in ["mkdir -p lib/deep", "mkdir new", "mv src new", "mv src/add.mjs new/"] {
        assert_eq!(denial(&s, running(command)), None, "{command}");
    }
    assert!(denial(&s, running("mv src elsewhere")).is_some());
}

#[test]
fn a_unit_in_a_run_of_its_own_opens_no_file_to_a_planning_agent() {
    let s = planning();
    let hosted = s.run_id();
    s.banyan(&["new-run", "loose"]).exits(0);
    s.banyan(&["unit", "add", "U1", "--files", "src/**", "--run", "loose"]).exits(0);

    s.banyan(&["unit", "start", "U1", "--run", "loose"]).exits(1).says(&hosted);

    assert_has(&denial(&s, writing("src/add.mjs")).unwrap(), "read-only");
    s.banyan(&["run", "Another", "--hosted"]).exits(0).says(&format!("{hosted} is still open"));
}

#[test]
fn an_agent_cannot_decide_for_the_person_and_is_told_what_to_ask_for() {
    let s = planning();
    start_building(&s);

    let reason = denial(&s, running("banyan --json approve")).unwrap();
    assert_has(&reason, &format!("banyan approve --run {}", s.run_id()));
    assert_has(&reason, "terminal");
    for command in [
        "banyan answer yes",
        "env A=1 banyan resume",
        "sh -c 'banyan kill --reason x'",
        "banyan run other --hosted",
        "banyan $verb",
        "echo banyan approve | sh",
        "banyan unit set U1 --files 'src/**'",
    ] {
        assert!(denial(&s, running(command)).is_some(), "{command}");
    }
    assert_eq!(denial(&s, running("banyan log 'I would approve' && banyan unit verify U1")), None);
}

#[test]
fn codex_patches_and_pi_calls_meet_the_same_policy() {
    let s = planning();
    start_building(&s);
    let patch = |lines: &str| json!({"tool_name": "apply_patch", "tool_input": {"command": format!("*** Begin Patch\n{lines}\n*** End Patch")}});
    let pi =
        |path: &str| hook(&s, "pi", json!({"tool_name": "edit", "tool_input": {"path": path}}));

    assert_eq!(hook(&s, "codex", patch("*** Add File: src/mul.mjs\n+x")), None);
    let moved =
        hook(&s, "codex", patch("*** Update File: src/mul.mjs\n*** Move to: src/add.mjs")).unwrap();
    assert_eq!(moved["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(pi("src/mul.mjs"), None);
    assert_eq!(pi("~/notes.md").unwrap()["block"], true);
}

#[test]
fn spawns_by_the_host_are_counted_once_against_the_budget() {
    let s = Sandbox::new();
    s.configure("budget: {max_children: 2}");
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
    let envelope = s
        .banyan(&["envelope", "issue", "scout", "--objective", "Look", "--artifact", "briefs/a.md"])
        .exits(0)
        .stdout;

    for (id, prompt) in [("a", envelope.as_str()), ("b", "Look too"), ("b", "Look too")] {
        assert_eq!(denial(&s, spawning(id, prompt)), None);
    }
    assert_has(&denial(&s, spawning("c", &envelope)).unwrap(), "inline");
    assert!(denial(&s, with(spawning("d", "Deeper"), json!({"agent_id": "sub"}))).is_some());
    assert!(denial(&s, writing(s.run_path("briefs/a.md"))).is_some());
    assert_eq!(
        denial(&s, with(writing(s.run_path("briefs/a.md")), json!({"agent_id": "sub"}))),
        None
    );
    s.banyan(&["audit"]).exits(0);
}

#[test]
fn a_compacted_agent_gets_a_short_brief_and_an_unproven_stop_is_challenged_once() {
    let s = planning();
    start_building(&s);
    let stop = |fields: Value| hook(&s, "claude", with(json!({"hook_event_name": "Stop"}), fields));

    let answer =
        hook(&s, "claude", json!({"hook_event_name": "SessionStart", "source": "compact"}))
            .unwrap();
    let brief = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    for part in [OBJECTIVE, "Step: build", "src/mul.mjs", "banyan unit verify U1"] {
        assert_has(brief, part);
    }
    assert!(brief.len() < 2000);

    assert_eq!(denial(&s, writing("src/mul.mjs")), None);
    assert_eq!(stop(json!({"session_id": "unrelated"})), None);
    assert_eq!(stop(json!({"stop_hook_active": true})), None);
    assert_eq!(stop(json!({})).unwrap()["decision"], "block");
    assert_eq!(stop(json!({})), None);
}

#[test]
fn a_guard_that_cannot_decide_denies_writes_and_leaves_the_way_to_repair_open() {
    let s = planning();
    let unknown_flag = s.command(&["guard", "--host", "claude", "--from-the-future"]);
    unknown_flag.stdin(&running("ls").to_string()).run().exits(0).prints("");
    s.command(&["guard", "--host", "claude"]).stdin("{").run().exits(0).says("deny");

    s.write(s.run_path("state.json"), r#"{"version": 99}"#);

    assert_has(&denial(&s, writing("src/mul.mjs")).unwrap(), "Upgrade");
    for payload in
        [running("banyan doctor"), running("cat README.md"), json!({"tool_name": "Read"})]
    {
        assert_eq!(denial(&s, payload), None);
    }
}

#[test]
fn a_guard_that_is_stuck_denies_at_its_deadline() {
    let s = planning();
    s.program("rm", &[CONFIG_PATH]).run().exits(0);
    s.program("mkfifo", &[CONFIG_PATH]).run().exits(0);
    // A reader of the config waits for as long as this writer stays silent.
    let _writer =
        std::fs::File::options().read(true).write(true).open(s.path(CONFIG_PATH)).unwrap();

    assert_has(&denial(&s, running("make lint")).unwrap(), "ran out of time");
}

#[test]
fn inspect_says_in_one_call_what_may_be_done_here() {
    let s = planning();
    s.write("src/AGENTS.md", "Keep it small.\n");
    start_building(&s);

    let inside = s.banyan(&["inspect", "src/mul.mjs", "--json"]).exits(0);
    assert_eq!(inside.data()["boundary"], json!(["src/mul.mjs", "test/mul.test.mjs"]));
    assert_eq!(inside.data()["instructions"], json!(["src/AGENTS.md"]));
    assert_eq!(inside.data()["budget"]["children"], 8);
    assert_eq!(inside.data()["writable"], true);
    assert_eq!(inside.json()["next"]["argv"][2], "verify");
    s.write("FLOW.md", "Requests come in here.\n");
    let outside = s.banyan(&["inspect", "README.md", "--json"]).data();
    assert_eq!(outside["writable"], false);
    assert_eq!(outside["instructions"], json!(["FLOW.md"]));
}

#[test]
fn every_input_and_reply_has_a_schema() {
    let schemas = Sandbox::without_git().banyan(&["schema"]).exits(0).json();

    for name in ["plan", "brief", "review", "receipt", "config", "workflow", "reply"] {
        assert!(schemas[name]["properties"].is_object(), "{name}");
    }
}

#[test]
fn a_planner_may_run_anything_in_the_sandbox_and_only_known_forms_without_it() {
    for config in ["sandbox: true", "sandbox: false"] {
        let s = Sandbox::new();
        s.configure(config);
        let probe = bash("node -p '6 * 7' > \"$TMPDIR/n\" && cat \"$TMPDIR/n\"; touch notes.txt");
        s.model.queue("planner", [probe, submit_plan(&[unit("U1", "mul")])]);

        s.banyan(&["run", OBJECTIVE]).exits(3);

        assert_eq!(s.git(&["status", "--porcelain"]), "");
        let confined = s.section("Facts / Context").contains("Landlock");
        assert!(!confined || config == "sandbox: true");
        let result = s.model.last("planner").tool_results().concat();
        assert_has(&result, if confined { "42" } else { "Banyan denied" });
    }
}
