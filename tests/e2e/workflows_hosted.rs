//! The built-in workflows, worked through by the user's own agent with the review on.

use crate::support::*;

pub fn open(s: &Sandbox, workflow: &str, flags: &[&str]) -> Output {
    let args = ["run", OBJECTIVE, "--hosted", "--json", "--workflow", workflow];
    s.banyan(&[&args, flags].concat()).exits(0)
}

fn hand_in(s: &Sandbox, name: &str, text: &str) -> Output {
    s.write(s.run_path(&format!("briefs/{name}")), text);
    s.banyan(&["next", "--json"])
}

fn judge(s: &Sandbox, target: &str, verdict: &str, by: &str) -> Output {
    let args = ["--verdict", verdict, "--summary", "Rounding is not covered", "--as", by, "--json"];
    s.banyan(&[&["review", "submit", target][..], &args].concat())
}

fn submit(s: &Sandbox, plan: &Value) -> Output {
    s.command(&["plan", "submit", "-", "--json"]).stdin(&plan.to_string()).run()
}

/// An agent that knows the calculator and nothing of Banyan: it writes where it is told to and
/// runs `next.argv`, as the reviewer and the person too. It stops at the end or at a failed gate,
/// and gives the last reply and the steps that waited for the person.
pub fn follow(s: &Sandbox, mut output: Output) -> (Output, Vec<String>) {
    let mut waited = Vec::new();
    for _ in 0..60 {
        let reply = output.json();
        if reply["next"].is_null()
            || reply["ok"] == false && reply["error"]["code"] != "REVIEW_NEEDED"
        {
            return (output, waited);
        }
        let words = reply["next"]["argv"].as_array().unwrap()[1..].iter();
        let mut argv: Vec<&str> = words.map(|word| word.as_str().unwrap()).collect();
        let step = reply["data"]["step"].as_str().unwrap_or_default();
        if let Some(path) = reply["data"]["output"].as_str() {
            assert_has(reply["data"]["instructions"].as_str().unwrap(), path);
            s.write(
                path,
                match step {
                    "plan" => plan(&[unit("U1", "mul")]).to_string(),
                    "contract" => contract(SHOWS_MUL),
                    _ => document(&format!("The {step} rests on `src/add.mjs:1`.")),
                },
            );
        }
        match argv[..] {
            ["approve", ..] => waited.push(step.to_owned()),
            ["next", ..] if reply["data"]["next_verb"] == "fix-gate" => {
                let advice = reply["next"]["reason"].as_str().unwrap();
                let target = advice.split("review submit ").nth(1).unwrap().split(' ').next();
                output = judge(s, target.unwrap(), "pass", "reviewer");
                continue;
            }
            ["unit", "verify", id, ..] => {
                let name = if id == "U1" { "mul" } else { "sub" };
                s.write(source_path(name), source(name));
                s.write(test_path(name), test_source(name));
            }
            _ if step == "finalize" => s.write("README.md", "# Calculator\n\nIt multiplies.\n"),
            _ => {}
        }
        assert_eq!(reply["next"]["human"], argv[0] == "approve", "{output}");
        argv.push("--json");
        output = s.banyan(&argv);
    }
    panic!("the advice goes in circles\n{output}");
}

fn completes(workflow: &str, approvals: &[&str], verdicts: usize) -> Sandbox {
    let s = reviewed();
    let (last, waited) = follow(&s, open(&s, workflow, &[]));
    assert_eq!(last.exits(0).data()["status"], "completed");
    assert_eq!(waited, approvals);
    assert_eq!(s.unit_status("U1"), "done");
    assert_eq!(s.section("Log").matches("Rounding is not covered").count(), verdicts);
    assert_eq!(s.model.total_calls(), 0);
    s
}

#[test]
fn plan_build_reviews_the_unit_and_not_the_plan() {
    completes("plan-build", &["plan"], 1);
}

#[test]
fn research_plan_build_runs_to_its_end() {
    completes("research-plan-build", &["research", "plan"], 2);
}

#[test]
fn design_first_ends_with_the_design_and_the_plan_archived() {
    let s = completes("design-first", &["brainstorm", "plan"], 4);
    assert_has(&s.read(format!(".banyan/plans/{}-design.md", s.run_id())), "The brainstorm");
    assert_has(&s.read(format!(".banyan/plans/{}-plan.md", s.run_id())), "U1: Add mul");
    assert_has(&s.read(s.run_path("briefs/pull-request.md")), "The finalize");
    assert_has(&s.section("Log"), "README.md");
}

#[test]
fn gated_ends_by_running_the_contracts_command() {
    let s = completes("gated", &["scope", "contract", "plan"], 7);
    assert_has(&s.section("Log"), "demonstration");
}

#[test]
fn a_citation_that_does_not_exist_goes_back_with_its_line() {
    let s = reviewed();
    open(&s, "research-plan-build", &[]);
    s.banyan(&["next"]).exits(1).says("is missing").says("# The template to fill");
    let bad = "See `src/add.mjs:9`.\n\n- Division. Sources: src/div.mjs\n- Secrets. Sources: `../home/.gitconfig`";
    let refused = hand_in(&s, "research.md", &document(bad)).exits(1).error("GATE_FAILED");
    refused
        .says("research.md:3: it cites src/add.mjs:9")
        .says("research.md:5")
        .says("research.md:6");
    assert_eq!(s.status()["next_verb"], "fix-gate");

    let good = "See [src/add.mjs:1](src/add.mjs#L1). The shared resource: `Total`.";
    hand_in(&s, "research.md", &document(good)).exits(1).error("REVIEW_NEEDED");
}

#[test]
fn the_author_cannot_review_and_a_missing_verdict_is_no_pass() {
    let s = reviewed();
    open(&s, "research-plan-build", &["--auto"]);
    hand_in(&s, "research.md", &document("Sums are in src/add.mjs:1.")).error("REVIEW_NEEDED");
    judge(&s, "research", "pass", "trunk").exits(1).error("NOT_OWNER");
    s.banyan(&["next"]).exits(1).says("Sums are in").says("--verdict pass");
    s.banyan(&["approve", "--json"]).error("WRONG_STATE");
    submit(&s, &plan(&[unit("U1", "mul")])).error("WRONG_STATE");

    let planning = judge(&s, "research", "pass", "critic").exits(0).data();
    assert_eq!(planning["step"], "plan");
    assert_has(planning["instructions"].as_str().unwrap(), "Sums are in src/add.mjs:1.");
}

#[test]
fn a_third_flag_goes_to_the_person_even_under_auto() {
    let s = reviewed();
    open(&s, "research-plan-build", &["--auto"]);
    for round in 1..=3 {
        hand_in(&s, "research.md", &document(&format!("Try {round}."))).error("REVIEW_NEEDED");
        judge(&s, "research", "flag", "critic").exits(0).says("Rounding is not covered");
        if round < 3 {
            s.banyan(&["next"]).exits(1).says("has not changed");
        }
    }
    s.banyan(&["next"]).exits(3).says("still flags it");
    s.banyan(&["kill", "--reason", "Not worth building"]).exits(0);
    assert_eq!(s.status()["status"], "killed");
    s.banyan(&["approve", "--run", &s.run_id()]).exits(1).says("final");
}

#[test]
fn only_the_design_review_can_be_skipped_and_only_with_a_reason() {
    let s = reviewed();
    let opened = open(&s, "design-first", &["--auto"]);
    s.banyan(&["skip", "plan", "--reason", "No time"]).exits(1);
    s.banyan(&["skip", "design-review", "--reason", " "]).exits(2);
    s.banyan(&["skip", "design-review", "--reason", "One function"]).exits(0);

    let (last, waited) = follow(&s, opened);
    assert_eq!((last.data()["status"].as_str(), waited.len()), (Some("completed"), 0));
    assert_eq!(s.step("design-review")["status"], "skipped");
    assert_has(&s.section("Log"), "One function");
}

#[test]
fn source_changed_while_writing_a_document_stops_auto() {
    let s = Sandbox::new();
    open(&s, "gated", &["--auto"]);
    s.write(source_path("mul"), source("mul"));
    hand_in(&s, "idea.md", &document("Multiply.")).exits(3).says("src/mul.mjs");
}

#[test]
fn passing_tests_do_not_finish_a_gated_run_and_another_unit_can() {
    let s = Sandbox::new();
    open(&s, "gated", &["--auto"]);
    for name in ["idea", "research", "scope", "requirements", "decision"] {
        hand_in(&s, &format!("{name}.md"), &document("Multiply and subtract.")).exits(0);
    }
    hand_in(&s, "contract.md", &contract("node --test")).exits(1).says("only runs tests");
    hand_in(&s, "contract.md", &contract("/bin/echo works")).exits(1).says("cannot fail");
    let agreed = hand_in(&s, "contract.md", &contract("node src/sub.mjs")).exits(0);

    let (failed, _) = follow(&s, agreed);
    failed.exits(1).says("not shown working").says("banyan plan submit");
    s.banyan(&["artifact", "get", "receipts/demonstrate.log"]).exits(0).says("sub.mjs");
    s.write("README.md", "# It works\n");
    s.banyan(&["next"]).exits(1);
    assert_has(&s.section("Log"), "no receipt: `README.md`");

    let (last, _) = follow(&s, submit(&s, &plan(&[unit("U1", "mul"), unit("U2", "sub")])).exits(3));
    assert_eq!(last.exits(0).data()["status"], "completed");
}

#[test]
fn a_regression_is_mended_by_another_unit() {
    let s = Sandbox::new();
    let wide = json!({"files": ["src/**", "test/**"]});
    let units = [with(unit("U1", "mul"), wide.clone()), with(unit("U2", "sub"), wide)];
    open(&s, "plan-build", &["--auto"]);
    submit(&s, &plan(&units[..1])).exits(0);
    let started = s.banyan(&["unit", "start", "U1", "--json"]).exits(0);
    s.write(source_path("add"), wrong_source("add"));
    follow(&s, started).0.exits(1).error("REGRESSION");

    submit(&s, &plan(&units)).exits(3);
    s.banyan(&["approve"]).exits(0);
    let started = s.banyan(&["unit", "start", "U2", "--json"]).exits(0);
    s.write(source_path("add"), source("add"));
    assert_eq!(follow(&s, started).0.exits(0).data()["status"], "completed");
}

#[test]
fn an_approval_holds_only_for_the_plan_that_was_shown() {
    let s = Sandbox::new();
    open(&s, "plan-build", &[]);
    s.write(s.run_path("briefs/draft.json"), plan(&[unit("U1", "mul")]).to_string());
    s.banyan(&["plan", "submit", "briefs/draft.json"]).exits(3).says("src/mul.mjs");
    let path = s.run_path("briefs/plan.json");

    s.write(&path, plan(&[unit("U1", "sub")]).to_string());
    s.banyan(&["approve", "--json"]).exits(1).error("STALE");
    s.banyan(&["resume"]).exits(3).says("src/sub.mjs");
    s.banyan(&["approve"]).exits(0);

    s.write(&path, plan(&[unit("U1", "pow")]).to_string());
    s.banyan(&["unit", "start", "U1"]).exits(1).says("no approved plan");
    s.banyan(&["next"]).exits(3).says("src/pow.mjs");
    s.banyan(&["reject", "--feedback", "Powers can wait"]).exits(0).says("Powers can wait");
}

#[test]
fn auto_halts_on_a_plan_with_security_class_paths() {
    let s = Sandbox::new();
    open(&s, "plan-build", &["--auto"]);
    let login =
        with(unit("U1", "mul"), json!({"files": ["src/auth/login.js"], "title": "Low risk"}));
    submit(&s, &plan(&[login])).exits(3).says("src/auth/login.js");
}

#[test]
fn a_planners_question_waits_and_the_answer_is_in_its_instructions() {
    let s = Sandbox::new();
    open(&s, "plan-build", &[]).says("needs_clarification");
    let asks = json!({"decision": "needs_clarification", "questions": ["Floats too?"]});
    let file = s.plan_file(&with(plan(&[]), asks));
    s.banyan(&["plan", "submit", &file, "--as", "planner"]).exits(3).says("Floats too?");
    s.banyan(&["approve"]).exits(1).says("banyan answer");
    s.banyan(&["answer", "Integers only"]).exits(0).says("Answer: Integers only");
    submit(&s, &plan(&[unit("U1", "mul")])).exits(3);
}

#[test]
fn jsonl_frames_a_hosted_execution_like_a_driven_one() {
    let s = Sandbox::new();
    let file = s.plan_file(&plan(&[unit("U1", "mul")]));
    let run = ["run", OBJECTIVE, "--hosted", "--plan", &file, "--jsonl"];
    for (args, code) in [(&run[..], 3), (&["approve", "--jsonl"], 0)] {
        let records = s.banyan(args).exits(code).jsonl();
        let [first, events @ .., last] = &records[..] else { panic!("{records:?}") };
        assert_eq!([&first["type"], &last["type"]], ["run.started", "run.finished"]);
        assert_eq!(last["exit_code"], code);
        assert!(!events.is_empty());
        assert!(events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq), "{events:?}");
    }
}
