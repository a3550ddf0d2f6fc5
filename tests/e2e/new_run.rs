//! `new-run`: numbering, adoption, detected facts, and text that stays text.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::support::*;

#[track_caller]
fn new_run(s: &Sandbox, args: &[&str]) -> Value {
    s.banyan(&[&["new-run", "--date", "2026-06-10"], args].concat()).exits(0).json()
}

#[test]
fn a_new_run_has_its_directory_and_ledger_and_stays_out_of_git() {
    let s = Sandbox::new();
    let made =
        new_run(&s, &["login", "--objective", "Sign in (<run-id>)", "--fact", "See <run-id>"]);

    let id = "2026-06-10-001-login";
    let dir = s.path(".banyan/runs").join(id);
    let facts = json!({
        "repo_root": s.repo, "test_command": "node --test", "test_source": "test files",
        "resume_mode": "checkpoint", "session_path": "none (checkpoint mode)", "resume_reason": "no-probe-result",
    });
    let expected = json!({
        "created": true, "reason": "no-live-run", "run_id": id,
        "run_dir": dir, "ledger_path": dir.join("ledger.md"), "facts": facts,
    });
    assert_eq!(made, expected);
    for folder in
        ["progress", "findings", "briefs", "lessons-staging", "consults/asks", "consults/metrics"]
    {
        assert!(dir.join(folder).is_dir(), "no {folder}");
    }
    assert!(s.ledger().starts_with(&format!("# Run {id}\n")));
    assert_eq!(s.section("Objective").trim(), format!("Sign in ({id})"));
    assert_has(&s.section("Facts / Context"), &format!("- See {id}"));
    assert_has(&s.section("Facts / Context"), "Test command: node --test");
    assert_has(&s.section("Log"), " trunk: ");
    assert_eq!(s.section("Open questions").trim(), "");
    assert_eq!(column(&s.status()["units"], "owner"), ["trunk"]);
    assert_eq!(s.unit_status("U1"), "pending");
    assert_eq!(s.git(&["status", "--porcelain"]), "");
}

#[test]
fn numbers_count_by_date_and_pass_999() {
    let s = Sandbox::without_git();
    s.write(".banyan/runs/2026-06-09-007-other/ledger.md", "# Run\n");
    assert_eq!(new_run(&s, &["a"])["run_id"], "2026-06-10-001-a");
    s.write(".banyan/runs/2026-06-10-999-b/ledger.md", "# Run\n");
    assert_eq!(new_run(&s, &["c"])["run_id"], "2026-06-10-1000-c");
    assert_eq!(new_run(&s, &["d"])["run_id"], "2026-06-10-1001-d");
}

#[test]
fn racing_calls_get_different_numbers() {
    let s = Sandbox::new();
    let racers: Vec<_> = (0..32)
        .map(|n| s.spawn(&["new-run", &format!("racer-{n}"), "--date", "2026-06-10"]))
        .collect();
    let numbers: BTreeSet<u32> = racers
        .into_iter()
        .map(|racer| {
            racer.wait().exits(0).json()["run_id"].as_str().unwrap()[11..14].parse().unwrap()
        })
        .collect();
    assert_eq!(numbers, (1..=32).collect());
    assert_eq!(s.run_ids().len(), 32);
    assert_eq!(s.read(".git/info/exclude").matches(".banyan/runs").count(), 1);
}

#[test]
fn bad_input_is_exit_1_and_makes_no_run() {
    let s = Sandbox::new();
    for args in [
        &["login", "--date", "2026-13-45"][..],
        &["../escape"],
        &[],
        &["login", "--unit", "U1|trunk"],
        &["login", "--unit", "U1|trunk|bananas|a.md"],
        &["login", "--no-such-flag"],
        &["--run-id", "2026-06-10-001-absent"],
    ] {
        let refused = s.banyan(&[&["new-run"], args].concat()).exits(1);
        assert!(!refused.stderr.trim().is_empty(), "{refused}");
    }
    assert_eq!(s.run_ids(), [""; 0]);
}

#[test]
fn the_first_rule_that_applies_decides_which_run_is_adopted() {
    let s = Sandbox::without_git();
    let (a, b) = ("2026-06-10-001-a", "2026-06-10-002-b");
    new_run(&s, &["a"]);
    new_run(&s, &["b"]);
    let (in_a, in_b) =
        (format!(".banyan/runs/{a}/briefs/x.md"), format!(".banyan/runs/{b}/briefs/x.md"));
    s.write(&in_a, format!("Follows .banyan/runs/{b}/ledger.md"));
    s.write(&in_b, "");
    s.write(
        "one.md",
        format!("\u{feff}See .banyan/runs/{b}.\r\nNot .banyan/runs/2026-01-01-001-gone\r\n"),
    );
    s.write("both.md", format!("{in_a} and {in_b}"));
    s.write("none.md", "Nothing here.");
    let ledger = s.ledger();

    for (args, id, reason) in [
        (&["--run-id", b, "--input", &in_a][..], b, "explicit-run-id"),
        (&["--input", &in_a], a, "input-under-run"),
        (&["--input", "one.md", "--objective", "Another"], b, "input-mentioned-run"),
    ] {
        let made = new_run(&s, args);
        assert_eq!(
            json!([made["created"], made["run_id"], made["reason"]]),
            json!([false, id, reason])
        );
    }
    assert_eq!(s.ledger(), ledger);

    for (args, reason) in [
        (&["c", "--input", &in_a, "--input", &in_b][..], "ambiguous-input-run"),
        (&["d", "--input", "both.md"], "ambiguous-mentioned-run"),
        (&["e", "--input", "none.md"], "no-live-run"),
    ] {
        let made = new_run(&s, args);
        assert_eq!(json!([made["created"], made["reason"]]), json!([true, reason]));
    }
}

#[test]
fn force_replaces_the_run_and_keeps_the_old_one_aside() {
    let s = Sandbox::new();
    let first = new_run(&s, &["login", "--objective", "First try"]);
    let second = new_run(&s, &["login", "--objective", "Second try", "--force"]);

    assert_eq!(first["run_id"], second["run_id"]);
    assert_eq!(s.section("Objective").trim(), "Second try");
    assert_eq!(column(&s.banyan(&["runs", "--json"]).data()["runs"], "objective"), ["Second try"]);
    s.program("grep", &["-r", "First try", ".banyan"]).run().exits(0);
}

#[test]
fn locate_decides_the_resume_mode() {
    let s = Sandbox::without_git();
    let none = "none (checkpoint mode)";
    for (locate, expected) in [
        (
            r#"{"located":true,"complete":true,"path":"/s"}"#,
            ["transcript", "/s", "located-and-complete"],
        ),
        (r#"{"located":true,"complete":false}"#, ["checkpoint", none, "located-but-incomplete"]),
        (r#"{"located":false,"complete":false}"#, ["checkpoint", none, "not-locatable"]),
        (r#"{"located":false,"complete":false,"reason":"mine"}"#, ["checkpoint", none, "mine"]),
        ("{oops", ["checkpoint", none, "no-probe-result"]),
    ] {
        let facts = &new_run(&s, &["a", "--locate", locate])["facts"];
        assert_eq!(
            json!([facts["resume_mode"], facts["session_path"], facts["resume_reason"]]),
            json!(expected)
        );
    }
}

#[test]
fn each_source_of_a_test_command_outranks_the_one_before() {
    let s = Sandbox::without_git();
    let placeholder = r#"{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}"#;
    let scripts = "package.json scripts.test";
    for (file, content, expected) in [
        ("package.json", placeholder, ["none detected", "none detected"]),
        ("test/a.test.mjs", "", ["node --test", "test files"]),
        ("tests/test_a.py", "", ["pytest", "pytest files"]),
        ("go.mod", "module a\n", ["go test ./...", "go.mod"]),
        ("Cargo.toml", "[package]\n", ["cargo test", "Cargo.toml"]),
        ("tests/gen.py", "", ["cargo test", "Cargo.toml"]),
        ("package.json", "\u{feff}{\"scripts\":{\"test\":\"jest\"}}", ["npm test", scripts]),
        (
            "package.json",
            r#"{"packageManager":"pnpm@9.0.0","scripts":{"test":"jest"}}"#,
            ["pnpm test", scripts],
        ),
        ("README.md", "Run `pytest` first.\r\n", ["pytest", "README.md"]),
        ("AGENTS.md", "Test with `cargo test`.\n", ["cargo test", "AGENTS.md"]),
    ] {
        s.write(file, content);
        let facts = &new_run(&s, &["a"])["facts"];
        assert_eq!(
            json!([facts["test_command"], facts["test_source"]]),
            json!(expected),
            "after {file}"
        );
    }
    s.write(CONFIG_PATH, "test_command: [make, check]\n");
    assert_eq!(new_run(&s, &["a"])["facts"]["test_command"], "make check");
}

#[test]
fn markdown_in_an_objective_or_a_fact_stays_text() {
    let s = Sandbox::new();
    for text in [
        "Fix it\n## Log\n- forged",
        "<!-- never closed",
        "Run\n```sh\nmake",
        "Units\n---\n| a | b |",
    ] {
        new_run(
            &s,
            &[
                "a",
                "--objective",
                text,
                "--fact",
                text,
                "--plan-ref",
                text,
                "--unit",
                "U7|lead|blocked|a.md",
            ],
        );

        let ledger = s.ledger();
        let is_section = |event: &Event| {
            matches!(event, Event::Start(Tag::Heading { level: HeadingLevel::H2, .. }))
        };
        assert_eq!(Parser::new(&ledger).filter(is_section).count(), 6, "{ledger}");
        assert_eq!(column(&s.status()["units"], "id"), ["U7"]);
        assert_eq!(s.unit_status("U7"), "blocked");
    }
}

#[test]
fn a_linked_worktree_uses_the_store_of_the_main_checkout() {
    let s = Sandbox::new();
    let linked = s.outside("linked");
    s.git(&["worktree", "add", "--quiet", &linked]);

    let made = s.command(&["new-run", "login"]).cwd(s.path("../linked/src")).run().exits(0).json();

    assert_eq!(made["run_id"], s.run_id());
    assert!(!s.exists("../linked/.banyan/runs"));
    assert_eq!(s.command(&["status", "--json"]).cwd(&linked).run().data()["run_id"], s.run_id());
}
