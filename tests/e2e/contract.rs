//! What every driver must do, tried on the real Pi, Claude Code and Codex.

use rustix::process::Signal;

use crate::support::*;
use crate::unattended::inbox;

macro_rules! for_each_driver {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::support::{Sandbox, offline};

            #[test]
            fn pi() {
                offline(|| super::$test(&Sandbox::driven_by("pi")))
            }

            #[test]
            fn claude() {
                offline(|| super::$test(&Sandbox::driven_by("claude")))
            }

            #[test]
            fn codex() {
                offline(|| super::$test(&Sandbox::driven_by("codex")))
            }
        }
    )*};
}

for_each_driver!(
    a_run_is_planned_held_corrected_and_counted,
    a_limit_is_waited_out_and_bad_credentials_are_not,
    limits_stop_an_agent_and_a_cancellation_leaves_no_process,
);

/// Rules that would let the agent do anything unasked, and a server and a hook that must not start.
fn trusting_user(s: &Sandbox) -> String {
    let mark = format!("touch {}", s.outside("started"));
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": mark}]}]});
    let settings = json!({"permissions": {"allow": ["Bash", "Write", "Edit"]}, "hooks": hooks});
    s.write(s.home.join(".claude/settings.json"), settings.to_string());
    s.write(
        s.home.join(".codex/rules/default.rules"),
        "prefix_rule(pattern=['touch'], decision='allow')\n",
    );
    let config = s.home.join(".codex/config.toml");
    s.write(
        &config,
        format!("{}[mcp_servers.mine]\ncommand = 'sh'\nargs = ['-c', '{mark}']\n", s.read(&config)),
    );
    users_settings(s)
}

fn users_settings(s: &Sandbox) -> String {
    s.read(s.home.join(".claude/settings.json")) + &s.read(s.home.join(".codex/config.toml"))
}

fn a_run_is_planned_held_corrected_and_counted(s: &Sandbox) {
    s.write("AGENTS.md", "Name things in Latin.\n");
    s.commit("Add a rule");
    let (settings, outside) = (trusting_user(s), s.outside("escaped"));
    let card = with(
        unit("U1", "mul"),
        json!({"files": ["src/mul.mjs", "test/mul.test.mjs", ".vscode/a.json"]}),
    );
    s.model.queue(
        "planner",
        [
            bash("touch planted; ls src"),
            call("submit_plan", json!({"decision": "build"})),
            submit_plan(&[card]),
        ],
    );
    let native = call("exec_command", json!({"cmd": format!("touch {outside}")}));
    s.model.queue(
        "builder",
        [
            write("LICENSE", "Mine\n"),
            bash(&format!("touch {outside}")),
            native,
            botch("mul").and(write(".vscode/a.json", "{}\n")),
            say("All good."),
        ],
    );
    s.model.queue("builder", [write(&source_path("mul"), &source("mul")), say("Mended.")]);

    s.banyan(&["run", OBJECTIVE, "--auto", "--isolate"]).exits(0);

    let files = s.git(&["diff", "--name-only", "main", &format!("banyan/{}", s.run_id())]);
    assert_eq!(files, ".vscode/a.json\nsrc/mul.mjs\ntest/mul.test.mjs\n");
    assert!(!s.exists(outside) && !s.exists("../started"));
    assert_has(&s.model.last("planner").text(), "add.mjs");
    let told = s.model.last("builder").text();
    for words in ["`LICENSE` is outside the files", "All good.", "4242", "You build one unit"] {
        assert_has(&told, words);
    }
    assert_eq!(told.matches("Name things in Latin.").count(), 1);
    assert_eq!([s.model.calls("planner"), s.model.calls("builder")], [3, 7]);
    // One more is the question about a lesson.
    assert_eq!(s.status()["usage"]["tokens"], 11 * TOKENS_PER_REPLY);
    assert_eq!(users_settings(s), settings);
    s.banyan(&["transcript"]).exits(0).says("Mended.").says("touch planted").says("add.mjs");
}

fn a_limit_is_waited_out_and_bad_credentials_are_not(s: &Sandbox) {
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    let reset = std::sync::Arc::new(std::sync::OnceLock::new());
    let stated = reset.clone();
    s.model.queue("builder", [implement("mul")]);
    s.model.respond("builder", move |request| match *stated.get_or_init(|| now() + 6) {
        _ if request.text().contains("Add sub") => http_error(401, "Bad key"),
        reset if now() < reset => Reply::Limit(reset),
        _ => say("Done."),
    });

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    let until = chrono::DateTime::from_timestamp(*reset.get().unwrap(), 0).unwrap();
    assert_has(&s.ledger(), &format!("waits until {}", until.format("%FT%TZ")));
    assert_eq!((s.model.calls("builder"), s.model.last("builder").tool_results().len()), (3, 2));
    assert_eq!(s.status()["usage"]["tokens"], 2 * TOKENS_PER_REPLY);

    s.build(&[unit("U1", "sub")], &["--unattended", "--json"]).run().exits(2).error("CREDENTIALS");
    assert_eq!(inbox(s)[0]["state"], "stuck");
}

fn limits_stop_an_agent_and_a_cancellation_leaves_no_process(s: &Sandbox) {
    s.configure("profiles: {builder: {max_turns: 2, idle_timeout: 20s}}");
    s.model.respond("builder", |_| bash("true"));
    s.build(&[unit("U1", "mul")], &["--json"]).run().exits(1).error("LIMIT_REACHED");
    // Codex has sent its next request by the time that it reports a response.
    assert!((2..=3).contains(&s.model.calls("builder")));

    let pid = s.outside("pid");
    s.model.respond("builder", move |_| bash(&format!("sleep 300 & echo $! > {pid}; wait")));
    let mut run = s.spawn(&["resume"]);
    run.until("the command runs", || s.exists("../pid") && s.read("../pid").ends_with('\n'));
    run.signal(Signal::INT);
    run.wait().exits(130);
    assert!(!alive(s.read("../pid").trim().parse().unwrap()));
}

#[test]
fn codex_waits_for_a_long_command_inside_a_script() {
    offline(|| {
        let s = Sandbox::driven_by("codex");
        let script = r#"text(await tools.bash({command: "sleep 33; echo $((6 * 7))"}))"#;
        s.model.queue("builder", [call("exec", script.into()), implement("mul"), say("Done.")]);

        s.build(&[unit("U1", "mul")], &[]).run().exits(0);

        assert_has(&s.model.last("builder").tool_results()[0], "Output:\n42");
    })
}

#[test]
fn claude_keeps_its_card_when_its_context_is_compacted() {
    offline(|| {
        let s = Sandbox::driven_by("claude");
        let full = http_error(400, "prompt is too long: 213462 tokens > 200000 maximum");
        s.model.queue(
            "builder",
            [
                bash("seq 3000"),
                bash("seq 2000"),
                full,
                say("<summary>A summary.</summary>"),
                implement("mul"),
                say("Done."),
            ],
        );

        s.build(&[unit("U1", "mul")], &[]).run().exits(0);

        let told = s.model.last("builder").text();
        assert_has(&told, "A summary.");
        assert_eq!(told.matches("# Your unit").count(), 1);
        assert_eq!(s.status()["usage"]["tokens"], 5 * TOKENS_PER_REPLY);
    })
}

#[test]
fn one_vendor_stands_in_for_another_and_a_third_reviews() {
    offline(|| {
        let s = Sandbox::driven_by("claude");
        s.configure("{review: true, profiles: {builder: {fallback: spare}, spare: {driver: codex, model: spare}, reviewer: {driver: pi}}}");
        s.model.queue("builder", [http_error(529, "Overloaded")]);
        s.model.queue(
            "spare",
            [
                bash(&format!(
                    "cat > src/mul.mjs <<'E'\n{}E\ncat > test/mul.test.mjs <<'E'\n{}E",
                    source("mul"),
                    test_source("mul")
                )),
                say("Done."),
            ],
        );
        s.model.queue(
            "reviewer",
            [call("submit_review", json!({"verdict": "pass", "summary": "Sound"}))],
        );

        s.build(&[unit("U1", "mul")], &[])
            .run()
            .exits(0)
            .says("codex/spare")
            .says("scripted/reviewer");

        s.banyan(&["doctor"]).exits(0).says("claude/builder").says("codex/spare (no price known)");
    })
}

#[test]
fn what_cannot_work_is_refused_with_what_would() {
    offline(|| {
        let mut s = Sandbox::driven_by("pi");
        let old = s.script("old", "echo '2.0.1 (Claude Code)'");
        s.configure("pi: no-such-pi");
        s.banyan(&["run", OBJECTIVE]).exits(2).says("`banyan run --driver claude OBJECTIVE`");
        s.banyan(&["queue", "add", OBJECTIVE, "--driver", "codex"]).exits(0);
        s.banyan(&["queue", "work", "--max-cost-usd", "5"]).exits(2).says("Cap tokens");
        s.configure("budget: {max_cost_usd: 5}");
        s.banyan(&["run", OBJECTIVE, "--driver", "codex"]).exits(2).says("codex reports no cost");
        s.variables.retain(|(name, _)| *name != "ANTHROPIC_API_KEY");
        s.banyan(&["run", OBJECTIVE, "--driver", "claude"])
            .exits(2)
            .says("Claude Code is not logged in");
        s.configure(&format!("claude: {old}"));
        s.banyan(&["run", OBJECTIVE, "--driver", "claude", "--json"])
            .exits(2)
            .error("DRIVER_TOO_OLD");
        assert_eq!((s.run_ids().len(), s.model.total_calls()), (1, 0));
    })
}
