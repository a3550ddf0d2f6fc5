//! No damage to a file makes a gate panic, lose its place or accept what it cannot read again.

use super::{brief, contract, document, findings, plan, workflow};
use crate::fuzz::{self, Shown};
use crate::references::WORKFLOWS;

const DOCUMENT: &str = "---\nk: v\n---\n# T\n\n## Demonstration\n\n```sh\nrun it\n```\n\n- [ ] a\n  \
    - Evidence: `a.rs:1` [b](c)\n\n|a|b|\n|-|-|\n|c|d|\n\n<div><pre>[FILL]</pre><!-- é --></div>\n\n\
    > Sources: a.rs#L2\n\n[r]: x\n";
const PLAN: &str = r#"{"decision":"build","units":[
{"id":"A","title":"a","files":["./a/**"],"depends_on":["b"],"verify":[["t"]],"tdd":"trivial"},
{"id":"B","title":"b","files":["b"],"verify":[["t"]],"tdd":"new-feature","checkpoint":"done"}]}"#;
const REVIEW: &str = r#"{"reviewer":"r","residual_risks":[],"testing_gaps":"g","findings":[
{"title":"t","severity":"P1","file":"a","line":3,"why_it_matters":"w","autofix_class":"manual",
"owner":"human","requires_verification":true,"confidence":50,"evidence":[],"pre_existing":false}]}"#;

#[test]
fn a_marker_is_found_above_any_text_and_line_ends_change_nothing() {
    fuzz::cases(300, |dice| {
        let source = Shown(dice.mutate(DOCUMENT).replace('\r', ""));
        let faults = document::check(&source.0);
        assert!(faults.iter().all(|fault| fault.line <= source.0.lines().count().max(1)));
        assert_eq!(document::check(&source.0.replace('\n', "\r\n")), faults);
        let marked = document::check(&format!("[FILL: x]\n\nText.\n\n{}", source.0));
        assert!(marked.iter().any(|fault| fault.line == 1));
        brief::citations(&source.0);
        assert!(contract::command(&source.0, None).ok().is_none_or(|argv| argv.fault().is_none()));
    });
}

#[test]
fn an_accepted_plan_or_workflow_is_accepted_again_unchanged() {
    let profiles = ["planner", "builder"];
    let (_, built_in) = WORKFLOWS.iter().find(|(name, _)| *name == "plan-build").unwrap();
    fuzz::cases(500, |dice| {
        let case = Shown((dice.mutate(PLAN), dice.mutate(built_in)));
        if let Ok(plan) = plan::check(&case.0.0, None) {
            assert_eq!(plan::check(&serde_json::to_string(&plan).unwrap(), None), Ok(plan));
        }
        match workflow::check(&case.0.1, &profiles) {
            Ok(flow) => {
                let again = workflow::check(&serde_yaml::to_string(&flow).unwrap(), &profiles);
                assert_eq!(again.unwrap(), flow);
            }
            Err(faults) => assert!(!faults.is_empty()),
        }
    });
}

#[test]
fn a_review_merged_with_itself_gains_nothing() {
    assert!(findings::check(REVIEW, "a").is_ok());
    fuzz::cases(500, |dice| {
        let source = Shown(dice.mutate(REVIEW));
        match findings::check(&source.0, "a") {
            Ok(review) => {
                let merged =
                    |times| serde_json::json!(findings::merge(vec![review.clone(); times]));
                assert_eq!(merged(2), merged(1));
            }
            Err(faults) => assert!(!faults.is_empty()),
        }
    });
}
