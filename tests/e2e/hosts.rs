//! The real Claude Code and Codex as hosts, with the skills and the guard installed.

use crate::snapshots::sh;
use crate::support::*;

const AGENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/agents/node_modules/.bin");

/// A hosted run that waits for its plan's approval. Banyan is not on the host's `PATH`.
fn waiting(host: &str) -> Sandbox {
    let mut s = Sandbox::driven_by(host);
    s.banyan(&["install-skill", "--target", host]).exits(0);
    s.banyan(&["run", OBJECTIVE, "--hosted", "--plan", &s.plan_file(&plan(&[unit("U1", "mul")]))])
        .exits(3);
    s.variables[0].1 = format!("{AGENTS}:{PROJECT}/target/pi/node_modules/.bin:/usr/bin:/bin");
    s
}

fn claude(s: &Sandbox, flags: &[&str]) -> Cmd {
    let allowed = "--allowedTools=Bash,Write,Edit,Agent,EnterWorktree,Workflow";
    s.program("claude", &[&["-p", "--model=builder", allowed], flags].concat())
}

fn codex(s: &Sandbox, cwd: &str) -> Cmd {
    let (git, runs) = (s.path(".git"), s.path(".banyan"));
    let flags = [
        "exec",
        "--dangerously-bypass-hook-trust",
        "-s",
        "workspace-write",
        "-c",
        "approval_policy='never'",
    ];
    // With no network, its sandbox denies Node the sockets to its own test processes.
    let open = [
        "-c",
        "sandbox_workspace_write.network_access=true",
        "--add-dir",
        git.to_str().unwrap(),
        "--add-dir",
        runs.to_str().unwrap(),
        "Go on",
    ];
    s.program("codex", &[&flags[..], &open].concat()).cwd(s.path(cwd))
}

fn shell(command: &str) -> Reply {
    call("exec_command", json!({"cmd": command, "login": false}))
}

#[test]
fn claude_cannot_approve_from_anywhere_and_can_keep_its_own_notes() {
    offline(|| {
        let s = waiting("claude");
        sh(&s, "git worktree add -q .claude/worktrees/mine; git worktree add -q ../other");
        let notes = [s.home.join(".claude/plans/a.md"), s.path("../tmp/a.txt")];
        for cwd in [".", "src", ".claude/worktrees/mine", "../other"] {
            s.model.queue("builder", [bash(&format!("{BANYAN} approve")), say("Stopped.")]);
            claude(&s, &["--", "Go on"]).cwd(s.path(cwd)).run().exits(0);
            assert_has(&s.model.last("builder").text(), "only a person may run");
        }
        let escapes = [
            call("EnterWorktree", json!({})),
            call("Agent", json!({"description": "A", "prompt": "B", "isolation": "worktree"})),
        ];
        s.model.queue(
            "builder",
            escapes.into_iter().chain(notes.iter().map(|it| write(it.to_str().unwrap(), "A note"))),
        );
        s.model.queue("builder", [say("Stopped.")]);
        claude(&s, &["--permission-mode=acceptEdits", "--", "Go on"]).run().exits(0);

        assert_eq!(s.ledger().matches("would not see another worktree").count(), 2);
        // Claude Code has its own rule on which plan may be written when.
        assert!(notes[1].exists());
        assert_lacks(&s.ledger(), "cannot be written");
        assert_eq!(s.status()["status"], "waiting");
    })
}

#[test]
fn claude_puts_an_approval_to_the_person_and_denies_it_where_nobody_is_asked() {
    offline(|| {
        let s = Sandbox::driven_by("claude");
        s.banyan(&["install-skill", "--target", "claude"]).exits(0);
        s.banyan(&[
            "run",
            OBJECTIVE,
            "--hosted",
            "--plan",
            &s.plan_file(&plan(&[unit("U1", "mul")])),
        ])
        .exits(3);
        s.model.respond("builder", |request| {
            if request.is_prompt() { bash("banyan approve") } else { say("Asked.") }
        });
        for mode in ["manual", "acceptEdits", "dontAsk"] {
            claude(&s, &["--permission-mode", mode, "--", "Go on"]).run().exits(0);
            assert_eq!(s.status()["status"], "waiting", "{mode}");
        }

        // This plays the person, to whom Claude Code puts the question over its pipes.
        let person = r#"
            const claude = require("node:child_process").spawn("claude", process.argv.slice(1), { stdio: ["pipe", "pipe", "inherit"] });
            const send = (record) => claude.stdin.write(JSON.stringify(record) + "\n");
            send({ type: "user", message: { role: "user", content: "Go on" } });
            require("node:readline").createInterface({ input: claude.stdout }).on("line", (line) => {
              const { type, request, request_id } = JSON.parse(line);
              if (type === "result") claude.stdin.end();
              if (type !== "control_request") return;
              console.log(request.decision_reason);
              send({ type: "control_response", response: { subtype: "success", request_id, response: { behavior: "allow", updatedInput: request.input } } });
            });"#;
        let flags = "-p --model=builder --allowedTools=Bash --permission-mode=manual --permission-prompt-tool=stdio --input-format=stream-json --output-format=stream-json --verbose";
        s.program(
            "node",
            &Vec::from_iter(["-e", person, "--"].into_iter().chain(flags.split(' '))),
        )
        .run()
        .exits(0)
        .says("only you can decide this");

        assert_has(&s.ledger(), "person: approved briefs/plan.json");
    })
}

#[test]
fn claudes_subagent_is_counted_and_only_a_conversation_that_worked_is_challenged() {
    offline(|| {
        let s = waiting("claude");
        s.banyan(&["approve"]).exits(0);
        s.banyan(&["unit", "start", "U1"]).exits(0);
        s.model.queue(
            "builder",
            [call("Read", json!({"file_path": "README.md"})), say("It is a calculator.")],
        );
        claude(&s, &["--", "What is this?"]).run().exits(0);
        let agent = call(
            "Agent",
            json!({"description": "Look", "prompt": "Look around", "run_in_background": false}),
        );
        s.model.queue(
            "builder",
            [agent, say("Seen."), implement("mul"), say("Done."), say("It is not verified.")],
        );
        claude(&s, &["--", "Go on"]).run().exits(0).says("It is not verified.");
        sh(&s, "git worktree add -q .claude/worktrees/mine");

        assert_eq!(s.status()["delegated"], 1);
        s.banyan(&["unit", "verify", "U1"]).exits(0);
        s.banyan(&["doctor"]).exits(0).says("claude as a host");
    })
}

#[test]
fn codex_is_held_and_builds_a_unit_from_a_subdirectory_inside_its_own_sandbox() {
    offline(|| {
        let s = waiting("codex");
        s.model.queue("builder", [shell(&format!("{BANYAN} approve")), say("Stopped.")]);
        codex(&s, "src").run().exits(0);
        assert_has(&s.model.last("builder").text(), "only a person may run");
        s.banyan(&["approve"]).exits(0);
        s.model.queue(
            "builder",
            [
                shell(&format!("{BANYAN} unit start U1")),
                write("stray.mjs", "1\n"),
                write("mul.mjs", &source("mul")),
                say("Half."),
                say("Unfinished."),
            ],
        );
        codex(&s, "src").run().exits(0);
        s.model.queue(
            "builder",
            [
                write(&test_path("mul"), &test_source("mul")),
                shell(&format!("{BANYAN} unit verify U1 && {BANYAN} unit finish U1")),
            ],
        );
        s.model.queue(
            "builder",
            [call(
                "collaboration.spawn_agent",
                json!({"task_name": "scout", "message": "Look around"}),
            )],
        );
        s.model.respond("builder", |_| say("Done."));
        codex(&s, ".").run().exits(0);

        assert!(!s.exists("src/stray.mjs"));
        assert_eq!(
            (s.unit_status("U1"), &s.status()["delegated"]),
            ("done".into(), &json!(1)),
            "{}",
            s.model.last("builder").tool_results().join("\n")
        );
    })
}

#[test]
fn claude_builds_a_unit_inside_its_own_sandbox() {
    offline(|| {
        let mut s = waiting("claude");
        s.variables[0].1 += &format!(":{PROJECT}/target/bubblewrap/bin");
        s.banyan(&["approve"]).exits(0);
        let settings = json!({"sandbox": {"enabled": true, "failIfUnavailable": true}}).to_string();
        let unit = |verb: &str| bash(&format!("{BANYAN} unit {verb} U1"));
        let outside = bash(&format!("sh -c 'touch \"$0\"' {}", s.outside("escaped")));
        s.model.queue("builder", [unit("start"), implement("mul"), outside]);
        s.model.queue("builder", [unit("verify"), unit("finish"), say("Done.")]);

        claude(&s, &["--settings", &settings, "--", "Go on"]).run().exits(0);

        let said = s.model.last("builder").tool_results().join("\n");
        assert_eq!((s.unit_status("U1"), s.exists("../escaped")), ("done".into(), false), "{said}");
    })
}
