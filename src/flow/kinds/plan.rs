//! The plan: its file, the ledger's Plan section, and a row for each unit.

use super::{Form, Kind, Output};
use crate::flow::outputs;
use crate::flow::plan::{check, check_new, describe};
use crate::gate::review::Subject;
use crate::git::paths;
use crate::history;
use crate::ledger::Edit;
use crate::markdown::{code, fenced, inline, listed};
use crate::model::{
    Actor, Decision, Plan, Result, RunPath, StepKind, StepStatus, UnitId, sha256, text,
};
use crate::run::{self, Context, Flow, Phase, State, Tx, Unit};
use crate::team::consults;

pub const KIND: Kind = Kind {
    system: include_str!("../../../references/prompts/planner.md"),
    output: Some(Output {
        form: Form::Plan,
        subject: Subject::Plan,
        submit,
        guidance,
        readable,
        concerns,
    }),
    pass: |_, _| Ok(()),
};

const PLAN_SHAPE: &str = r#"{"decision": "build", "summary": "…", "units": [{"id": "U1", "title": "…",
  "files": ["src/calc.py", "tests/**"], "depends_on": [], "acceptance": ["…"],
  "verify": [["python3", "-m", "unittest"]], "tdd": "new-feature | modifying-tested-code | trivial"}]}"#;

const PLAN_RULES: &str = r#"`files` is all that a unit may touch. Banyan runs each `verify` command from the repository's top, with no shell.
A unit that is meant to change what existing tests expect lists those files in `changes_tests` too.
To ask the person first, hand in {"decision": "needs_clarification", "summary": "…", "questions": ["…"], "units": []}."#;

fn guidance(context: &Context, flow: &Flow) -> Vec<(&'static str, String)> {
    let none = "There is none, so every unit needs its own verify command.";
    let tests = run::test_command(&context.config, flow).map_or(none.into(), code);
    // A driven planner's tool has the schema.
    let shape = format!("{}\n\n{PLAN_RULES}", fenced("json", PLAN_SHAPE).trim_end());
    let shape = flow.options.hosted.then_some(("The plan's shape", shape));
    [("The repository's test command", tests)].into_iter().chain(shape).collect()
}

fn readable(context: &Context, flow: &Flow, json: String) -> String {
    check(flow, &context.config, &json).map_or(json, |plan| describe(&plan))
}

fn concerns(context: &Context, state: &State) -> Vec<String> {
    context.config.sensitive().among(state.units.iter().flat_map(|unit| &unit.card.files))
}

/// A plan that asks questions makes the run wait for the answer.
fn submit(context: &Context, tx: &mut Tx, at: usize, author: &Actor, json: &str) -> Result<()> {
    let flow = tx.state.flow()?;
    let plan = check_new(context.git.top(), flow, &context.config, json)?;
    if plan.decision == Decision::NeedsClarification {
        tx.state.flow_mut()?.steps[at].returned = Some(sha256(json));
        tx.state.failure = None;
        return consults::record(tx, author, plan.questions);
    }
    let path = flow.workflow.steps[at].output_path()?.clone();
    let pretty = serde_json::to_string_pretty(&plan).unwrap_or_default() + "\n";
    outputs::store(tx, at, author, pretty)?;
    let summary = Some(&plan.summary).filter(|it| !it.trim().is_empty());
    let summary = summary.map(|it| format!(": {}", text::clip(it, 300))).unwrap_or_default();
    tx.log(author, format!("planned {}{summary}", text::count(plan.units.len(), "unit")));
    let was_dropped: Vec<UnitId> = tx
        .state
        .units
        .iter()
        .filter(|unit| unit.phase == Phase::Abandoned)
        .map(|unit| unit.card.id.clone())
        .collect();
    adopt(tx, &path, &plan)?;
    for unit in tx.state.units.clone().iter() {
        if unit.phase == Phase::Abandoned && !was_dropped.contains(&unit.card.id) {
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
    let (id, judge) = (&unit.card.id, history::look(context)?);
    let left = paths(judge.work(judge.state.unit(id)?).own());
    if !left.is_empty() {
        let (files, flow) = (listed(&left), tx.state.flow_mut()?);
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

    let mut earlier = std::mem::take(&mut *tx.state.units);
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
