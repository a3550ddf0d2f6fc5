//! Where a unit waits for a reviewer or a person, and what each can say.

use crate::receipts::{act, follow, hosted, loose, make};
use crate::support::*;

fn judge(s: &Sandbox, verdict: &str, actor: &str) -> Output {
    let summary = format!("Judged {verdict}");
    s.banyan(&[
        "review",
        "submit",
        "U1",
        "--verdict",
        verdict,
        "--summary",
        &summary,
        "--as",
        actor,
    ])
}

#[test]
fn an_approval_holds_only_for_the_change_and_the_card_that_were_shown() {
    let s = Sandbox::new();
    loose(&s, &["--checkpoint", "done"]);
    make(&s, "mul");
    act(&s, "verify", "U1").exits(3);
    act(&s, "finish", "U1").exits(3);

    s.write("src/mul.mjs", source("mul") + "// unseen\n");
    s.banyan(&["approve"]).exits(1).says("changed since it was shown").says("banyan resume");
    let resumed = s.banyan(&["resume", "--json"]).exits(0);
    follow(&s, &resumed, "unit verify U1").exits(3);

    s.banyan(&["unit", "set", "U1", "--title", "Something else"]).exits(0);
    s.banyan(&["approve"]).exits(1).says("changed since it was shown");
    act(&s, "verify", "U1").exits(3);
    s.banyan(&["approve"]).exits(0);

    make(&s, "mul");
    act(&s, "finish", "U1").exits(1).error("STALE");
    let held = act(&s, "verify", "U1").exits(3);
    let approved = follow(&s, &held, "approve").exits(0);
    follow(&s, &approved, "unit finish U1").exits(0);
}

#[test]
fn a_delegated_agent_cannot_approve_and_a_changed_config_waits_for_a_person() {
    let s = Sandbox::new();
    loose(&s, &[]);
    s.banyan(&["envelope", "issue", "child", "--objective", "Help", "--artifact", "briefs/a.md"])
        .exits(0);
    make(&s, "mul");
    s.write("stray.txt", "hidden\n");
    s.write(CONFIG_PATH, "generated: ['*.txt', '.banyan/**']\n");

    act(&s, "verify", "U1").exits(3).says(CONFIG_PATH);

    s.banyan(&["approve", "--as", "child"]).exits(1).says("a person decides");
    s.banyan(&["approve"]).exits(0);
    act(&s, "finish", "U1").exits(0);
}

#[test]
fn a_plan_edited_under_a_started_unit_must_be_approved_again() {
    let s = Sandbox::new();
    hosted(&s, json!({}));
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);
    let file = s.run_path("briefs/plan.json");
    s.write(&file, s.read(&file).replace("Add mul", "Add anything"));

    let refused = act(&s, "finish", "U1").exits(1).says("no approved plan");

    let approved = follow(&s, &refused, "approve").exits(0);
    follow(&s, &approved, "unit verify U1").exits(0);
}

#[test]
fn a_hosted_unit_needs_a_pass_from_someone_else_on_this_very_diff() {
    let s = Sandbox::new();
    s.configure("review: true");
    hosted(&s, json!({}));
    make(&s, "mul");
    judge(&s, "pass", "judge").exits(1).says("not verified");
    act(&s, "verify", "U1").exits(0);

    let missing = act(&s, "finish", "U1").exits(1).error("REVIEW_NEEDED");
    follow(&s, &missing, "next").says("+export const mul").says("review submit U1");
    judge(&s, "pass", "trunk").exits(1).says("author");
    judge(&s, "flag", "judge").exits(0);
    act(&s, "finish", "U1").exits(1);
    s.banyan(&["next"]).says("Judged flag");

    assert_eq!(act(&s, "verify", "U1").exits(0).data()["corrections_left"], 0);
    judge(&s, "pass", "judge").exits(0);
    s.write("src/mul.mjs", source("mul") + "// unjudged\n");
    act(&s, "verify", "U1").exits(0);
    act(&s, "finish", "U1").exits(1).error("REVIEW_NEEDED");
    judge(&s, "pass", "judge").exits(0);
    act(&s, "finish", "U1").exits(0);
}

#[test]
fn a_unit_outside_a_workflow_gets_no_review() {
    let s = Sandbox::new();
    s.configure("review: true");
    loose(&s, &[]);
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);
    act(&s, "finish", "U1").exits(0);
}

#[test]
fn a_flag_and_a_persons_feedback_each_go_back_to_the_builder() {
    let s = Sandbox::new();
    s.configure("review: true");
    let verdict = |word, why| call("submit_review", json!({"verdict": word, "summary": why}));
    let revise = |note: &str| write("src/mul.mjs", &(source("mul") + note));
    s.model.queue("builder", [implement("mul"), say("Done."), revise("// one\n"), say("Done.")]);
    s.model.queue("reviewer", [verdict("flag", "Hides a default"), verdict("pass", "Sound")]);

    s.build(&[with(unit("U1", "mul"), json!({"checkpoint": "done"}))], &[]).run().exits(3);

    assert_has(&s.model.last("builder").prompt(), "Hides a default");
    assert_has(&s.model.last("reviewer").prompt(), "+// one");
    assert!(!s.model.last("reviewer").tools().contains(&"write"));

    s.model.queue("builder", [revise("// two\n"), say("Done.")]);
    s.model.queue("reviewer", [verdict("pass", "Sound")]);
    s.banyan(&["reject", "--feedback", "Say two"]).exits(3).says("+// two");
    assert_has(&s.model.last("builder").prompt(), "Say two");
    s.banyan(&["approve"]).exits(0);
}

#[test]
fn a_reviewer_that_gives_no_verdict_passes_nothing() {
    let s = Sandbox::new();
    s.configure("review: true");
    s.model.queue("builder", [implement("mul"), say("Done.")]);
    s.model.respond("reviewer", |_| say("Looks good to me."));

    s.build(&[unit("U1", "mul")], &[]).run().exits(1).says("no acceptable submission");

    assert_eq!(s.unit_status("U1"), "in-progress");
}

#[test]
fn auto_halts_on_planned_security_paths_whatever_the_unit_calls_itself() {
    let s = Sandbox::new();
    s.configure("{sensitive: ['infra/**'], not_sensitive: ['docs/**']}");
    let halting = [
        "src/auth/login.js",
        "src/JWTSigner.java",
        "src/PayPal.ts",
        "db/migrations/**",
        ".env.local",
        ".github/workflows/ci.yml",
        "infra/main.tf",
    ];
    let files = [&halting[..], &["src/author.rs", "docs/login.md"]].concat();
    let card = with(unit("U1", "mul"), json!({"title": "A low-risk tidy-up", "files": files}));

    let waiting = s.build(&[card], &["--json"]).run().exits(3).data()["waiting"].take();

    assert_eq!(waiting["details"].as_array().unwrap().len(), halting.len(), "{waiting}");
    halting.iter().for_each(|path| assert_has(&waiting["details"].to_string(), path));
    assert_eq!(s.model.total_calls(), 0);
}

#[test]
fn auto_halts_on_a_changed_security_path_that_the_plan_did_not_name_and_kill_is_final() {
    let s = Sandbox::new();
    hosted(&s, json!({"files": ["src/**", "test/**"]}));
    make(&s, "mul");
    s.write("src/auth/login.js", "");

    act(&s, "verify", "U1").exits(3).says("src/auth/login.js").says("authentication");
    act(&s, "finish", "U1").exits(3);

    s.banyan(&["kill", "--reason", "Not worth the risk"]).exits(0);
    assert_has(&s.section("Log"), "Not worth the risk");
    let run = s.run_id();
    for words in [&["approve"][..], &["resume"], &["unit", "finish", "U1"]] {
        s.banyan(&[words, &["--run", &run]].concat()).exits(1).says("killed");
    }
    s.banyan(&["unit", "rollback", "U1", "--run", &run]).exits(0);
    assert_eq!(s.git(&["status", "--porcelain"]), "");
    assert_eq!(s.status()["status"], "killed");
}

#[test]
fn kill_stops_a_run_that_is_executing() {
    let s = Sandbox::new();
    s.model.queue("builder", [bash("echo $$ > ../work.pid; exec sleep 600")]);
    let mut run = s.build(&[unit("U1", "mul")], &[]).spawn();
    run.until("the builder was at work", || {
        s.exists("../work.pid") && s.read("../work.pid").ends_with('\n')
    });

    s.banyan(&["kill", "--reason", "Wrong idea"]).exits(0);

    run.wait().exits(130).says("killed");
    assert!(!alive(s.read("../work.pid").trim().parse().unwrap()));
    assert_eq!(s.status()["status"], "killed");
}
