//! `eval`: the reviewer on labelled pairs. The scripted reviewer tests the scoring, not any judge.

use std::fs;

use crate::support::*;

const RECORDING: &str = ".banyan/eval/recording.json";
const SUBJECTS: [&str; 3] = ["document", "research", "diff"];

fn reference(path: &str) -> String {
    fs::read_to_string(format!("{PROJECT}/references/review/{path}")).unwrap()
}

fn pairs(subject: &str) -> Vec<Value> {
    serde_yaml::from_str(&reference(&format!("fixtures/{subject}.yaml"))).unwrap()
}

fn review(verdict: &str) -> Value {
    json!({"verdict": verdict, "summary": "Scripted words", "findings": ["a", {"rule": "b"}]})
}

fn submit(verdict: &str) -> Reply {
    call("submit_review", review(verdict))
}

#[test]
fn every_rule_has_both_examples_and_a_fixture_pair_that_differs_from_them() {
    for subject in SUBJECTS {
        let (rules, pairs) = (reference(&format!("{subject}.md")), pairs(subject));
        let rules: Vec<&str> = rules.split("## ").skip(1).collect();
        let ids: Vec<&str> = rules.iter().map(|rule| rule.lines().next().unwrap()).collect();
        assert_eq!(ids, column(&json!(pairs), "rule"));
        for (rule, pair) in rules.iter().zip(&pairs) {
            assert_ne!(pair["pass"], pair["flag"]);
            for (label, half) in [("- Pass: ", "pass"), ("- Flag: ", "flag")] {
                let example = rule.lines().find_map(|line| line.strip_prefix(label)).unwrap();
                assert_lacks(pair[half].as_str().unwrap(), example.trim_matches(['"', '`']));
            }
        }
    }
}

#[test]
fn a_recording_holds_no_prompt_and_replays_without_pi_until_it_is_stale() {
    let s = Sandbox::new();
    let pairs = SUBJECTS.map(pairs).concat();
    let total = 2 * pairs.len();
    s.model.respond("reviewer", move |request| {
        let prompt = request.prompt();
        let shows = |pair: &Value| prompt.contains(pair["flag"].as_str().unwrap());
        submit(if pairs.iter().any(shows) { "flag" } else { "pass" })
    });
    s.banyan(&["eval", "--replay"]).exits(2).says("there is no recording");

    s.banyan(&["eval", "--record"]).exits(0).says(&format!("{total} of {total} model-labelled"));

    let recording: Value = serde_json::from_str(&s.read(RECORDING)).unwrap();
    let keys = |object: &Value| Vec::from_iter(object.as_object().unwrap().keys().cloned());
    assert_eq!(keys(&recording), ["version", "model", "cases"]);
    assert_eq!(keys(&recording["cases"][0]), ["sha256", "verdict"]);
    assert_eq!(recording["model"], "scripted/reviewer");
    assert!(s.run_ids().is_empty());

    s.configure("pi: ./no-such-pi");
    s.banyan(&["eval", "--replay"]).exits(0).says("no measurement of the judge");
    assert_eq!(s.banyan(&["eval", "--replay", "--json"]).data()["measured"], false);
    assert_eq!(s.model.total_calls(), total);

    for (field, value, exit, code) in [
        ("/cases/1/verdict", json!(null), 1, "GATE_FAILED"),
        ("/cases/1/sha256", json!("of other rules"), 1, "STALE"),
        ("/cases", json!([recording["cases"][0]]), 1, "STALE"),
        ("/version", json!(2), 2, "STATE_UNREADABLE"),
    ] {
        let mut changed = recording.clone();
        *changed.pointer_mut(field).unwrap() = value;
        s.write(RECORDING, changed.to_string());
        s.banyan(&["eval", "--replay", "--json"]).exits(exit).error(code);
    }
}

#[test]
fn a_wrong_or_missing_verdict_is_a_miss() {
    let s = Sandbox::new();
    let fenced = say(&format!("```json\n{}\n```", review("pass")));
    s.model.queue("reviewer", [say("Looks fine, pass."), submit("pass"), fenced]);
    s.model
        .respond("reviewer", |_| call("submit_review", json!({"verdict": "flag", "summary": " "})));

    let said = s.banyan(&["eval", "--rule", "specific", "--rule", "fail-loudly", "--json"]);

    let said = said.exits(1).error("GATE_FAILED").says("missed 3 of 4").json();
    let verdicts = said["data"]["cases"].as_array().unwrap().iter().map(|case| &case["verdict"]);
    assert_eq!(json!(Vec::from_iter(verdicts)), json!([null, "pass", "pass", null]));
    assert_has(&s.model.last("reviewer").tool_results()[0], "summary is blank");
}

#[test]
fn the_reviewer_gets_the_rules_and_nothing_of_the_repository() {
    let s = Sandbox::new();
    s.write("AGENTS.md", "A house rule of this repository.\n");
    s.write("provider.ts", "export default function () {}");
    s.configure("profiles: {reviewer: {extensions: [./provider.ts]}}");
    s.model.queue("reviewer", [submit("pass"), submit("flag")]);

    s.banyan(&["eval", "--rule", "found-not-guessed"]).exits(0).says("2 of 2");

    let request = s.model.last("reviewer");
    assert_eq!(request.tools(), ["submit_review"]);
    assert_has(&request.prompt(), &reference("document.md"));
    assert_has(&request.prompt(), &reference("research.md"));
    assert_lacks(&request.text(), "A house rule");
    assert_lacks(&request.text(), s.repo.to_str().unwrap());
    assert!(!s.exists(RECORDING));
}

#[test]
fn a_failing_provider_or_a_spent_budget_ends_it_with_no_recording() {
    let s = Sandbox::new();
    s.configure(&format!(
        "{{budget: {{max_tokens: {}}}, profiles: {{reviewer: {{retries: 0}}}}}}",
        TOKENS_PER_REPLY + 1
    ));
    s.model.queue("reviewer", [http_error(401, "This key was revoked")]);
    s.model.respond("reviewer", |_| submit("pass"));

    s.banyan(&["eval", "--record"]).exits(1).says("This key was revoked");
    s.banyan(&["eval", "--record", "--json"]).exits(1).error("BUDGET_SPENT");

    assert_eq!(s.model.calls("reviewer"), 3);
    assert!(!s.exists(RECORDING));
    s.banyan(&["eval", "--rule", "nope"]).exits(2).says("no-hidden-defaults");
}

#[test]
fn a_recording_of_the_first_release_replays_against_its_own_rules() {
    let s = Sandbox::new();
    s.write(RECORDING, include_str!("../fixtures/recording-0.1.0.json"));
    s.banyan(&["eval", "--replay"]).exits(0).says("28 of 28");
}
