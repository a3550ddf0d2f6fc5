//! Takes a plan into a run: the file, the ledger's Plan section, and a row for each unit.

use std::path::Path;

use crate::gate;
use crate::ledger::Edit;
use crate::markdown::{block, code, inline};
use crate::model::{
    Actor, Card, Decision, Plan, Result, RunPath, StepKind, StepStatus, UnitId, sha256, text,
};
use crate::proof::attribution;
use crate::run::{Context, Flow, Phase, Tx, Unit};
use crate::team::consults;
use crate::workspace::Config;

pub fn check(flow: &Flow, config: &Config, json: &str) -> Result<Plan> {
    gate::plan::check(json, crate::run::test_command(config, flow))
}

/// Checks a plan that is new to the run, which must also fit the repository at `top` as it is now.
pub fn check_new(top: &Path, flow: &Flow, config: &Config, json: &str) -> Result<Plan> {
    let plan = check(flow, config, json)?;
    let faults: Vec<String> = plan.units.iter().flat_map(|card| dead_entries(top, card)).collect();
    if faults.is_empty() { Ok(plan) } else { Err(gate::plan::refuse(&faults)) }
}

/// Entries that name no path which git could report, as the unit would learn by spending its
/// correction. To git, a submodule is one file.
pub fn dead_entries(top: &Path, card: &Card) -> Vec<String> {
    let is_listed = |entry: String| card.files.contains(&entry);
    let is_submodule =
        |path: &&Path| *path != Path::new("") && crate::git::is_repository(&top.join(path));
    let fault =
        |entry: &String| match Path::new(entry).ancestors().find(is_submodule).map(Path::display) {
            Some(outer) => (!is_listed(outer.to_string()))
                .then(|| format!("{entry} is inside the submodule {outer}; list {outer} too")),
            None => {
                let is_folder = top.join(entry).symlink_metadata().is_ok_and(|meta| meta.is_dir());
                (is_folder && !is_listed(format!("{entry}/**")))
                    .then(|| format!("{entry} is a directory; write {entry}/**"))
            }
        };
    card.files.iter().filter_map(fault).map(|fault| format!("{}: {fault}", card.id)).collect()
}

/// A plan that asks questions makes the run wait for the answer.
pub fn submit(context: &Context, tx: &mut Tx, at: usize, author: &Actor, json: &str) -> Result<()> {
    let flow = tx.state.flow()?;
    let plan = check_new(context.git.top(), flow, &context.config, json)?;
    if plan.decision == Decision::NeedsClarification {
        tx.state.flow_mut()?.steps[at].returned = Some(sha256(json));
        tx.state.failure = None;
        return consults::record(tx, author, plan.questions);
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
    let was_dropped: Vec<UnitId> = tx
        .state
        .units
        .iter()
        .filter(|unit| unit.phase == Phase::Abandoned)
        .map(|unit| unit.card.id.clone())
        .collect();
    adopt(tx, &path, &plan)?;
    for unit in tx.state.units.clone().iter() {
        if (unit.phase == Phase::Abandoned) != was_dropped.contains(&unit.card.id) {
            account_for(context, tx, at, unit)?;
        }
    }
    Ok(())
}

/// What a dropped unit leaves in the tree has no receipt, until a plan takes the unit back.
fn account_for(context: &Context, tx: &mut Tx, at: usize, unit: &Unit) -> Result<()> {
    if !unit.is_in(&context.workspace.place()) {
        return Ok(());
    }
    let work = attribution::so_far(context, &tx.state, unit)?;
    let (id, left, flow) =
        (&unit.card.id, [work.inside, work.strays].concat(), tx.state.flow_mut()?);
    if unit.phase != Phase::Abandoned {
        flow.unreceipted
            .retain(|path, old| !left.iter().any(|it| it.path == *path && it.old == *old));
    } else if !left.is_empty() {
        flow.note_unreceipted(&left);
        let files = attribution::listed(&attribution::paths(&left));
        flow.steps[at].concerns.push(format!("{id} is dropped, and its changes to {files} stay unproven unless you run `banyan unit rollback {id}`."));
    }
    Ok(())
}

/// Work on a unit survives a new plan that keeps its id, though a changed card must be proven again.
fn adopt(tx: &mut Tx, path: &RunPath, plan: &Plan) -> Result<()> {
    let flow = tx.state.flow_mut()?;
    flow.combined_on = None;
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

    let mut earlier = Vec::from_iter(std::mem::take(&mut tx.state.units).iter().cloned());
    for card in &plan.units {
        let known =
            earlier.iter().position(|unit| unit.card.id == card.id).map(|at| earlier.remove(at));
        let is_last_started = earlier.iter().all(|later| later.start.is_none());
        let unit = match known {
            Some(unit) => unit.with_card(card, is_last_started),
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
