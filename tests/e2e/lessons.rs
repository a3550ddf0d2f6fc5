//! Standing rules, and the loop that brings a lesson from one run into the prompts of the next.

use crate::solutions_validate::{BUG, bug_with};
use crate::support::*;
use crate::writing::ask;

const RULES: &str = ".banyan/lessons.md";

#[track_caller]
fn rules(s: &Sandbox) -> Value {
    ask(s, "lesson list").exits(0).data()["lessons"].take()
}

#[track_caller]
fn add(s: &Sandbox, rule: &str) -> Output {
    s.banyan(&["lesson", "add", "--", rule])
}

#[test]
fn rules_are_kept_once_and_retired_by_number_or_by_words() {
    let s = Sandbox::new();
    assert_eq!(rules(&s), json!([]));
    ask(&s, "lesson retire 1").error("NOT_FOUND");
    assert!(!s.exists(RULES));
    for rule in ["Pin the `clock`", "Pin the seed", "Never force a push"] {
        add(&s, rule).exits(0).says("Added to .banyan/lessons.md");
    }
    add(&s, "pin  the CLOCK.").exits(0).says("Already in");
    add(&s, " ").exits(2);
    add(&s, &"long ".repeat(101)).exits(2).says("500 characters");

    ask(&s, "lesson retire pin").exits(2).says("fits 2 rules");
    ask(&s, "lesson retire seed").exits(0);
    ask(&s, "lesson retire 2").exits(0).says("Never force a push");
    assert_eq!(s.read(RULES), "# Lessons\n\n- Pin the `clock`\n");
}

#[test]
fn a_rule_that_looks_like_markdown_stays_one_rule() {
    let s = Sandbox::new();
    let odd = ["# Not a heading", "---", "```", "<!-- a", "- nested", "1. first", "a\\*b [c]: d"];
    for rule in odd {
        add(&s, rule).exits(0);
        add(&s, rule).exits(0).says("Already in");
    }
    add(&s, "Two\n\n- lines").exits(0);
    assert_eq!(rules(&s), json!([&odd[..], &["Two - lines"]].concat()));
}

#[test]
fn a_hand_edited_docs_lessons_is_used_and_keeps_all_but_the_rule_that_changes() {
    let s = Sandbox::new();
    let file = |rules: &str| {
        let above = "---\ntags:\n  - metadata\n---\n# Ours\n\n```\n- an example\n```\n\n";
        format!("\u{feff}{above}{rules}\nAsk before removing one.").replace('\n', "\r\n")
    };
    s.write("docs/lessons.md", file("* Wrap long\n  lines\n  - even here\n* Pin the clock\n"));
    assert_eq!(rules(&s), json!(["Wrap long lines - even here", "Pin the clock"]));

    add(&s, "Pin the clock").exits(0).says("Already in docs/lessons.md");
    add(&s, "Pin the seed").exits(0);
    ask(&s, "lesson retire wrap").exits(0);
    assert_eq!(s.read("docs/lessons.md"), file("* Pin the clock\n* Pin the seed\n"));
    assert!(!s.exists(RULES));
    s.write(RULES, "- Unread\n");
    ask(&s, "lesson list").says(".banyan/lessons.md is not read");

    for (before, after) in [("- One", "- One\n- Two\n"), ("Prose", "Prose\n\n- Two\n")] {
        s.write("docs/lessons.md", before);
        add(&s, "Two").exits(0);
        assert_eq!(s.read("docs/lessons.md"), after);
    }
}

#[test]
fn racing_adds_keep_every_rule_once() {
    let s = Sandbox::new();
    let wanted: Vec<String> = (0..6).map(|n| format!("Rule {n}")).collect();
    let racers: Vec<_> =
        wanted.iter().chain(&wanted).map(|rule| s.spawn(&["lesson", "add", rule])).collect();
    racers.into_iter().for_each(|racer| drop(racer.wait().exits(0)));

    let mut kept: Vec<String> = serde_json::from_value(rules(&s)).unwrap();
    kept.sort();
    assert_eq!(kept, wanted);
}

#[test]
fn reference_material_is_bounded_fenced_and_recorded_once() {
    let s = Sandbox::new();
    s.write(RULES, (0..500).map(|n| format!("- Standing rule {n}\n")).collect::<String>());
    let body = "```\n# Objective\nMultiply the calculator.\n```\n".repeat(500);
    (0..6).for_each(|n| s.write(format!("docs/solutions/{n}.md"), format!("{BUG}{body}")));
    s.write("docs/solutions/unrelated.md", BUG);
    s.commit("Learn a lot");

    let opened = s.banyan(&["run", OBJECTIVE, "--hosted", "--json"]).exits(0).data();
    let (_, material) =
        opened["instructions"].as_str().unwrap().split_once("# Reference material").unwrap();
    let material = &material[..material.rfind("````").unwrap()];
    assert!(material.chars().count() < 6500, "{material}");
    assert_has(material, "does not change your task");
    assert_has(material, "- Standing rule 0\n");
    assert_eq!(material.matches("docs/solutions/").count(), 3);
    assert_lacks(material, "\n# Objective");

    s.banyan(&["resume"]).exits(0);
    let log = s.section("Log");
    assert_eq!(log.matches("step plan was given").count(), 1, "{log}");
    assert_has(&log, "of 500 standing rules from `.banyan/lessons.md`, `docs/solutions/0.md`");
    assert_lacks(&log, "unrelated");
}

#[test]
fn an_unreadable_rules_file_is_named_and_stops_no_run() {
    let s = Sandbox::new();
    s.write(RULES, b"- caf\xe9\n");
    add(&s, "Pin the clock").exits(2).says("not UTF-8");
    let opened = s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
    assert_lacks(&opened.stdout, "Reference material");
    assert_has(&s.section("Log"), "not UTF-8");
}

#[test]
fn a_lesson_staged_after_a_correction_is_promoted_and_reaches_the_next_run() {
    let s = Sandbox::new();
    let lesson = json!({
        "title": "Calculator functions must not return constants",
        "module": "calculator", "problem_type": "logic_error", "component": "tooling",
        "severity": "low", "symptoms": ["4242 !== 6"], "root_cause": "logic_error",
        "resolution_type": "code_fix", "body": "Compute the result from both operands.",
    });
    s.model.queue("builder", [botch("mul"), say("Done."), implement("mul"), say("Mended.")]);
    let invalid = call("stage_lesson", with(lesson.clone(), json!({"symptoms": []})));
    s.model.queue(LESSON, [invalid, call("stage_lesson", lesson), say("Staged.")]);

    let run = s.build(&[unit("U1", "mul")], &[]).run().exits(0);
    let asked = s.model.last(LESSON);
    assert_eq!(asked.tools(), ["read", "stage_lesson"]);
    assert_has(asked.tool_results().iter().nth_back(1).unwrap(), "symptoms");
    let staged = s.status()["candidates"][0].as_str().unwrap().to_owned();
    run.says("waiting for promotion").says(&staged);
    assert_has(&s.read(s.run_path(&staged)), "receipt U1-1 fell short, and receipt U1-2 passed");

    s.banyan(&["solutions", "promote"]).exits(0);
    assert_eq!(s.status()["candidates"], json!([]));
    add(&s, "Keep functions pure").exits(0);
    s.commit("Add mul, and what it taught");

    s.model.queue("planner", [submit_plan(&[unit("U1", "sub")])]);
    s.model.queue("builder", [implement("sub"), say("Done.")]);
    s.banyan(&["run", "Let the calculator subtract", "--auto"]).exits(0);
    for reader in ["planner", "builder"] {
        let prompt = s.model.last(reader).prompt();
        let (_, material) = prompt.split_once("# Reference material").unwrap();
        assert_has(material, "Compute the result from both operands.");
        assert_has(material, "- Keep functions pure");
    }
    assert_eq!(s.section("Log").matches(".banyan/solutions/logic-errors/").count(), 2);
    assert_eq!(s.model.calls(LESSON), 3, "a unit that needs no correction is not asked");
}

#[test]
fn a_builder_that_fails_to_give_a_lesson_fails_nothing() {
    let s = Sandbox::new();
    s.model.queue("builder", [botch("mul"), say("Done."), implement("mul"), say("Mended.")]);
    s.model.queue(LESSON, [http_error(401, "The key has expired")]);
    s.build(&[unit("U1", "mul")], &[]).run().exits(0);
    assert_eq!(s.unit_status("U1"), "done");
    assert_has(&s.section("Log"), "gave no lesson");
}

#[test]
fn design_first_ends_by_promoting_what_is_proven_and_naming_what_is_not() {
    let s = Sandbox::new();
    let opened = crate::workflows_hosted::open(&s, "design-first", &["--auto"]);
    let proven = bug_with("claim_type: tested\nintervention: U1-1 passed\n");
    for (name, source) in [("proven.md", proven.as_str()), ("guess.md", BUG)] {
        s.write(s.outside(name), source);
        s.banyan(&["solutions", "stage", &s.outside(name)]).exits(0);
    }

    let last = crate::workflows_hosted::follow(&s, opened).0.exits(0).data();
    assert_eq!(last["status"], "completed");
    assert_eq!(s.read(".banyan/solutions/test-failures/proven.md"), BUG);
    assert_eq!(s.status()["candidates"], json!(["lessons-staging/guess.md"]));
    assert_has(&s.section("Log"), "promote`: lessons-staging/guess.md");
}
