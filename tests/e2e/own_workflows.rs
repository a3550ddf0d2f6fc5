//! Workflows that a user keeps in `.banyan/workflows/`, and the list of them all.

use crate::support::*;

const PATH: &str = ".banyan/workflows/memo.yaml";
const MEMO: &str = "\
version: 1
name: memo
description: Two short notes.
steps:
  - id: draft
    kind: document
    profile: planner
    output: briefs/draft.md
  - id: final
    kind: document
    profile: planner
    inputs: [draft]
    output: briefs/final.md
";

#[test]
fn the_list_names_every_workflow_whether_or_not_the_review_is_on() {
    let s = Sandbox::new();
    s.write(PATH, format!("\u{feff}{}", MEMO.replace('\n', "\r\n")));
    let listed = s.banyan(&["workflows", "--json"]).exits(0).data();
    let mut names = column(&listed["workflows"], "name");
    names.sort();
    assert_eq!(
        names,
        ["design-first", "fix", "gated", "memo", "plan-build", "quick", "research-plan-build"]
    );

    s.configure("review: true");
    assert_eq!(s.banyan(&["workflows", "--json"]).data(), listed);
    s.banyan(&["workflows"]).says("Two short notes.").says("design-review (skippable)");
    s.banyan(&["run", OBJECTIVE, "--workflow", "mem"]).exits(2).says("memo");
}

#[test]
fn a_fault_is_named_by_its_line_before_a_run_is_made() {
    let s = Sandbox::new();
    for (right, wrong, line, why) in [
        ("version: 1", "version: 2", 1, "version 2"),
        ("kind: document", "kind: essay", 6, "essay"),
        ("profile: planner", "profile: poet", 7, "profile"),
        ("briefs/draft.md", "ledger.md", 8, "under briefs/"),
        ("id: final", "id: draft", 9, "same id"),
        ("inputs: [draft]", "inputs: [final]", 12, "not an earlier step"),
        ("inputs:", "imputs:", 12, "imputs"),
        ("briefs/final.md", "briefs/draft.md", 13, "same output"),
    ] {
        s.write(PATH, MEMO.replacen(right, wrong, 1));
        let run = s.banyan(&["run", OBJECTIVE, "--hosted", "--workflow", "memo"]);
        run.exits(2).says(&format!("memo.yaml:{line}:")).says(why);
    }
    s.banyan(&["workflows"]).exits(2).says("memo.yaml:13:").says("plan-build");
    assert!(s.run_ids().is_empty());
}

#[test]
fn a_run_keeps_the_definition_that_it_started_with() {
    let s = Sandbox::new();
    s.write(PATH, MEMO);
    s.banyan(&["run", OBJECTIVE, "--hosted", "--workflow", "memo"]).exits(0).says("draft.md");
    s.write(PATH, "steps: [");

    s.write(s.run_path("briefs/draft.md"), document("A first thought."));
    s.banyan(&["next"]).exits(0).says("final.md").says("A first thought.");
    s.write(s.run_path("briefs/final.md"), document("A last word."));
    s.banyan(&["next"]).exits(0).says("completed");
}
