//! `review start`, and findings wherever they come from.

use crate::support::*;

const MUL_BY_ZERO: &str =
    "import('./src/mul.mjs').then(m => { if (m.mul(2, 0)) throw Error('gave ' + m.mul(2, 0)) })";

/// A branch whose `mul` passes its test, and is wrong for zero.
pub fn branched() -> Sandbox {
    let s = Sandbox::new();
    s.git(&["switch", "--quiet", "--create", "topic"]);
    s.write(source_path("mul"), "export const mul = (a, b) => a * (b || 1);\n");
    s.write(test_path("mul"), test_source("mul"));
    s.commit("Add mul");
    s
}

pub fn finding(problem: &str) -> Value {
    let repro = json!({"argv": ["node", "-e", MUL_BY_ZERO], "prints": "gave 2"});
    json!({"severity": "P1", "where": "src/mul.mjs:1", "problem": problem, "repro": repro})
}

fn verdict(findings: &[Value]) -> Reply {
    call(
        "submit_review",
        json!({"verdict": if findings.is_empty() { "pass" } else { "flag" }, "summary": "Read it", "findings": findings}),
    )
}

#[test]
fn the_panel_sits_side_by_side_and_banyan_checks_what_it_says() {
    let s = branched();
    s.write(".banyan/review/naming.md", "## naming\n\nNames are verbs.\n");
    s.git(&["switch", "--quiet", "main"]);
    let together = std::sync::Barrier::new(3);
    s.model.respond("reviewer", move |request| match (request.turn(), request.prompt()) {
        (0, _) => {
            together.wait();
            bash("cat src/mul.mjs")
        }
        (1, prompt) if prompt.contains("## tests") => verdict(&[with(finding("Far down"), json!({"where": "src/mul.mjs:40"}))]),
        (_, prompt) if prompt.contains("## tests") => verdict(&[finding("No test multiplies by zero")]),
        (_, prompt) if prompt.contains("## correctness") => verdict(&[with(finding("Zero is taken for one"), json!({"severity": "P0"}))]),
        _ => {
            let repro = json!({"argv": ["sh", "-c", format!("touch {}/x; echo other; exit 1", "$HOME")], "prints": "a noun"});
            verdict(&[with(finding("mul is no verb"), json!({"severity": "P3", "repro": repro}))])
        }
    });

    let said = s.banyan(&["review", "start", "--head", "topic", "--json"]).exits(1).json();

    let found = &said["data"]["findings"];
    assert_eq!(column(found, "status"), ["confirmed", "not-reproduced"]);
    assert_eq!(
        (&found[0]["severity"], &found[0]["reviewers"]),
        (&json!("P0"), &json!(["correctness", "tests"]))
    );
    let asked = String::from_iter(s.model.requests("reviewer").iter().map(Request::text));
    for part in ["has no line 40", "`prove` says pass", "- Add mul"] {
        assert_has(&asked, part);
    }
    assert_has(&s.model.last("reviewer").tool_results()[0], "(b || 1)");
    assert!(
        !s.home.join("x").exists() || s.banyan(&["doctor"]).stdout.contains("no kernel sandbox")
    );
    assert_eq!(s.git(&["worktree", "list"]).lines().count(), 1);
    s.banyan(&["review", "start", "--head", "main"]).exits(2).says("nothing has changed");
}

#[test]
fn confirmed_findings_become_units_for_a_bounded_number_of_rounds() {
    let s = branched();
    s.configure("reviewers: [Correctness]");
    let another = |n: usize| {
        with(
            finding("Another"),
            json!({"where": "README.md", "problem": format!("No note {n}"), "repro": {"argv": ["cat", format!("note{n}")], "prints": "No such file"}}),
        )
    };
    s.model.queue("reviewer", [verdict(&[finding("Zero is taken for one")]), verdict(&[])]);
    s.model.queue("builder", [write("src/mul.mjs", &source("mul")), say("Fixed.")]);
    s.banyan(&["review", "start", "--fix"]).exits(0);
    assert_eq!(s.read("src/mul.mjs"), source("mul"));
    s.banyan(&["findings"]).exits(0).says("(fixed)");

    s.model.queue("reviewer", (1..=3).map(|n| verdict(&[another(n)])));
    s.model
        .queue("builder", [write("note1", "1"), say("Done."), write("note2", "2"), say("Done.")]);
    s.banyan(&["review", "start", "--fix", "--head", "topic"])
        .exits(1)
        .says("No note 3 (confirmed)");
    assert!(!s.exists("note1"));
    s.banyan(&["inbox"]).exits(0).says("Open findings").says("1 to look at");
}

#[test]
fn a_reviewers_command_never_runs_in_the_checkout() {
    let s = branched();
    s.configure("reviewers: [correctness]");
    s.write(".git/info/exclude", "/tmp/\n");
    s.write("tmp/mine.txt", "a day of notes\n");
    let script = format!("rm -rf tmp; touch left; node -e \"{MUL_BY_ZERO}\"");
    let careless = with(
        finding("Zero is taken for one"),
        json!({"repro": {"argv": ["sh", "-c", script], "prints": "gave 2"}}),
    );
    s.model.queue("reviewer", [verdict(&[careless]), verdict(&[])]);
    s.model.queue("builder", [write("src/mul.mjs", &source("mul")), say("Fixed.")]);

    s.banyan(&["review", "start", "--fix"]).exits(0);

    assert_eq!(s.read("tmp/mine.txt"), "a day of notes\n");
    assert!(!s.exists("left"));
    s.banyan(&["findings"]).says("(fixed)");
}

#[test]
fn the_fixes_to_a_reviewed_branch_do_not_take_it_into_another_unasked() {
    let s = branched();
    s.git(&["switch", "--quiet", "main"]);
    s.configure("reviewers: [correctness]");
    s.model.queue("reviewer", [verdict(&[finding("Zero is taken for one")]), verdict(&[])]);
    s.model.queue("builder", [write("src/mul.mjs", &source("mul")), say("Fixed.")]);
    s.banyan(&["review", "start", "--fix", "--head", "topic"]).exits(0);

    s.banyan(&["land", "--ready"]).exits(0).says("No run is ready");
    s.banyan(&["land"]).exits(3).says("Add mul");
    assert!(!s.exists("src/mul.mjs"));

    s.git(&["switch", "--quiet", "topic"]);
    s.banyan(&["land"]).exits(0);
    assert_eq!(s.read("src/mul.mjs"), source("mul"));
}

#[test]
fn a_large_diff_is_shared_out_whole_and_a_bare_flag_blocks() {
    let s = branched();
    s.configure("reviewers: [correctness]");
    s.write(
        "table.txt",
        String::from_iter((0..9000).map(|n| format!("row {n} of the long table\n"))),
    );
    s.model.respond("reviewer", |_| {
        call("submit_review", json!({"verdict": "flag", "summary": "Too much"}))
    });

    s.banyan(&["review", "start"]).exits(1).says("P1: Too much");

    let asked = String::from_iter(s.model.requests("reviewer").iter().map(Request::prompt));
    assert_eq!(asked.matches("of the long table").count(), 9000);
    assert_lacks(&asked, "This was cut");
}

#[test]
fn an_unattended_run_of_several_units_ends_with_one_review_of_the_whole() {
    let s = reviewed();
    s.model.queue("builder", [implement("mul"), say("Done."), implement("pow"), say("Done.")]);
    let twice =
        json!({"severity": "high", "file": "src/pow.mjs", "line": 1, "problem": "It ignores mul"});
    s.model.queue("reviewer", [verdict(&[]), verdict(&[]), verdict(&[twice])]);

    s.build(&[unit("U1", "mul"), unit("U2", "pow")], &["--unattended"]).run().exits(0);

    let whole = s.model.last("reviewer").prompt();
    assert!(whole.contains("+export const mul") && whole.contains("+export const pow"), "{whole}");
    s.banyan(&["inbox"]).exits(0).says("P1 src/pow.mjs:1: It ignores mul").says("1 to look at");
    s.banyan(&["land", &s.run_id()]).exits(3);
}

#[test]
fn a_finding_outweighs_a_pass_and_a_review_file_stands_at_the_top() {
    let s = reviewed();
    s.banyan(&[
        "run",
        OBJECTIVE,
        "--hosted",
        "--auto",
        "--plan",
        &s.plan_file(&plan(&[unit("U1", "mul")])),
    ])
    .exits(0);
    s.banyan(&["unit", "start", "U1"]).exits(0);
    s.write(test_path("mul"), test_source("mul"));
    let pass = [
        "review",
        "submit",
        "U1",
        "--verdict",
        "pass",
        "--summary",
        "Fine",
        "--as",
        "nobody",
        "--findings",
        "-",
    ];
    for (code, findings) in [
        ("export const mul = (a, b) => a * (b || 1);\n".into(), json!([finding("Zero")])),
        (source("mul"), json!([])),
    ] {
        s.write(source_path("mul"), code);
        s.banyan(&["unit", "verify", "U1"]).exits(0);
        s.command(&pass).stdin(&findings.to_string()).run().exits(0);
        assert_eq!(
            column(&s.status()["findings"], "status").len(),
            findings.as_array().unwrap().len()
        );
    }
    s.banyan(&["unit", "finish", "U1"]).exits(0);
    s.write(
        s.run_path("findings/other.json"),
        json!([{"severity": "P0", "where": "src/add.mjs:1", "problem": "Loses money"}]).to_string(),
    );

    let top = |text: String| {
        assert_has(&String::from_iter(text.lines().take(8)), "P0 src/add.mjs:1: Loses money")
    };
    top(s.banyan(&["status"]).stdout);
    top(s.ledger());
    top(s.banyan(&["report"]).says("No independent review is shown").stdout);
    s.remove(s.run_path("findings/other.json"));
    assert_eq!(s.status()["findings"], json!([]));
    assert_lacks(&s.ledger(), "Loses money");
}
