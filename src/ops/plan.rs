//! Takes a plan into a run: the file, the ledger's Plan section, and a row for each unit.

use crate::gate;
use crate::ledger::Edit;
use crate::markdown::{block, code, inline};
use crate::model::{
    Actor, Card, Decision, Plan, Result, RunPath, StepKind, StepStatus, sha256, text,
};
use crate::run::{Flow, Phase, Tx, Unit};
use crate::workspace::Config;

pub fn check(flow: &Flow, config: &Config, json: &str) -> Result<Plan> {
    gate::plan::check(json, super::test_command(config, flow))
}

/// A plan that asks questions makes the run wait for the answer.
pub fn submit(tx: &mut Tx, config: &Config, at: usize, author: &Actor, json: &str) -> Result<()> {
    let flow = tx.state.flow()?;
    let plan = check(flow, config, json)?;
    if plan.decision == Decision::NeedsClarification {
        tx.state.flow_mut()?.steps[at].returned = Some(sha256(json));
        tx.state.failure = None;
        return super::consults::record(tx, author, plan.questions);
    }
    let path = flow.workflow.steps[at].output_path()?.clone();
    let pretty = serde_json::to_string_pretty(&plan).unwrap_or_default() + "\n";
    super::outputs::store(tx, at, author, pretty)?;
    tx.log(
        author,
        format!(
            "planned {}: {}",
            text::count(plan.units.len(), "unit"),
            text::clip(&plan.summary, 300)
        ),
    );
    adopt(tx, &path, &plan)
}

/// Work on a unit survives a new plan that keeps its id, though a changed card must be proven again.
fn adopt(tx: &mut Tx, path: &RunPath, plan: &Plan) -> Result<()> {
    let flow = tx.state.flow_mut()?;
    flow.plan_in_ledger = format!("Plan ref: {}\n\n{}", inline(path.as_str()), describe(plan));
    for (_, building) in flow
        .workflow
        .steps
        .iter()
        .zip(&mut flow.steps)
        .filter(|(step, _)| step.kind == StepKind::Units)
    {
        building.status = StepStatus::Pending;
    }

    let mut earlier = std::mem::take(&mut tx.state.units);
    for card in &plan.units {
        let known =
            earlier.iter().position(|unit| unit.card.id == card.id).map(|at| earlier.remove(at));
        let unit = match known {
            Some(unit) if unit.card == *card && unit.phase != Phase::Abandoned => unit,
            // Its work is in the tree, so it is judged again from its first snapshot.
            Some(unit)
                if unit.phase == Phase::Complete
                    && earlier.iter().all(|later| later.start.is_none()) =>
            {
                Unit { card: card.clone(), phase: Phase::Applied, ..unit }
            }
            Some(unit) if unit.phase != Phase::Complete && unit.start.is_some() => {
                Unit { card: card.clone(), phase: Phase::Applied, ..unit }
            }
            Some(unit) => {
                Unit { card: card.clone(), phase: Phase::Pending, start: None, red: None, ..unit }
            }
            None if tx.state.is_hosted() => Unit::new(card.clone(), Actor::trunk()),
            None => Unit::new(card.clone(), format!("builder-{}", card.id).parse()?),
        };
        tx.state.units.push(unit);
    }
    for unit in earlier {
        match unit.phase {
            Phase::Pending => tx.edit(Edit::DropRow(unit.card.id.to_string())),
            Phase::Complete => tx.state.units.push(unit),
            _ => tx.state.units.push(Unit { phase: Phase::Abandoned, ..unit }),
        }
    }
    Ok(())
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
    let mut lines =
        vec![format!("- {}: {} ({})", card.id, inline(&card.title), text::word(&card.tdd))];
    lines.push(format!("files: {}", text::list(card.files.iter().map(code), usize::MAX)));
    if !card.depends_on.is_empty() {
        lines.push(format!("after: {}", text::list(&card.depends_on, usize::MAX)));
    }
    lines.extend(
        card.acceptance.iter().map(|criterion| format!("acceptance: {}", inline(criterion))),
    );
    lines.extend(card.verify.iter().map(|argv| format!("verify: {}", code(argv))));
    lines.extend(
        card.checkpoint.iter().map(|checkpoint| format!("checkpoint: {}", text::word(checkpoint))),
    );
    lines.join("\n  - ")
}
