//! A plan's checks against the repository, and its wording for people and agents.

use std::path::Path;

use crate::gate;
use crate::markdown::{block, code, inline};
use crate::model::{Card, Plan, Result, text};
use crate::proof::units::dead_entries;
use crate::run::Flow;
use crate::workspace::Config;

pub fn check(flow: &Flow, config: &Config, json: &str) -> Result<Plan> {
    gate::plan::check(json, crate::run::test_command(config, flow))
}

/// Checks a plan that is new to the run, which must also fit the repository at `top` as it is now.
pub fn check_new(top: &Path, flow: &Flow, config: &Config, json: &str) -> Result<Plan> {
    let plan = check(flow, config, json)?;
    let mut faults = Vec::from_iter(plan.units.iter().flat_map(|card| dead_entries(top, card)));
    let is_banyans =
        flow.workflow.is_single() || flow.isolation.as_ref().is_some_and(|it| it.mends.is_some());
    let open = plan
        .units
        .iter()
        .filter(|card| !is_banyans && card.files.iter().any(|it| it == crate::boundary::ANYWHERE));
    let open = open.filter(|card| !card.id.as_str().starts_with("repair-"));
    faults.extend(open.map(|card| format!("{} must list its files", card.id)));
    let kept = flow.replan.iter().flat_map(|it| &it.verify).filter(|_| !plan.units.is_empty());
    let dropped = kept.filter(|argv| plan.units.iter().all(|card| !card.verify.contains(argv)));
    faults.extend(dropped.map(|argv| format!("it drops the verify command {}", code(argv))));
    if faults.is_empty() { Ok(plan) } else { Err(gate::plan::refuse(&faults)) }
}

/// The plan as Markdown that reads well on a terminal too.
pub fn describe(plan: &Plan) -> String {
    let mut parts = vec![
        block(&plan.summary),
        plan.units.iter().map(describe_card).collect::<Vec<_>>().join("\n"),
    ];
    if !plan.risks.is_empty() {
        let risks = plan.risks.iter().map(|risk| format!("\n- {}", block(&text::fold(risk))));
        parts.push(format!("Risks:\n{}", risks.collect::<String>()));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

pub fn describe_card(card: &Card) -> String {
    let name = [card.id.to_string(), inline(&card.title)].join(if card.title.is_empty() {
        ""
    } else {
        ": "
    });
    let mut lines = vec![format!("- {name} ({})", text::word(&card.tdd))];
    lines.push(format!("files: {}", text::list(card.files.iter().map(code), usize::MAX)));
    if !card.depends_on.is_empty() {
        lines.push(format!("after: {}", text::list(&card.depends_on, usize::MAX)));
    }
    lines.extend(
        card.acceptance.iter().map(|criterion| format!("acceptance: {}", inline(criterion))),
    );
    if !card.changes_tests.is_empty() {
        let tests = text::list(card.changes_tests.iter().map(code), usize::MAX);
        lines.push(format!("changes what these tests expect: {tests}"));
    }
    lines.extend(card.verify.iter().map(|argv| format!("verify: {}", code(argv))));
    lines.extend(
        card.checkpoint.iter().map(|checkpoint| format!("checkpoint: {}", text::word(checkpoint))),
    );
    lines.join("\n  - ")
}
