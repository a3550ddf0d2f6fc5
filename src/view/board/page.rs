//! The text behind a row of the board: a plan, a document, a diff, failing output or a log.

use super::{Board, Key, activity};
use crate::flow::{decide, plan};
use crate::fs;
use crate::model::{Result, RunPath, StepKind, text};
use crate::proof::{checks, verify};
use crate::run::{Context, Ran, Run, Waiting};
use crate::workspace::Workspace;

/// The text that is shown for one row.
#[derive(Default, PartialEq)]
pub struct Page {
    pub title: String,
    pub text: String,
    /// New lines come at its end, which is where to look.
    pub grows: bool,
    /// Set on the page that a waiting run asks about. It binds a decision to this very text.
    pub seal: Option<String>,
}

impl Page {
    pub fn new(title: impl Into<String>, parts: impl IntoIterator<Item = String>) -> Self {
        let parts: Vec<String> = parts.into_iter().collect();
        let parts = parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty());
        Self {
            title: title.into(),
            text: parts.collect::<Vec<_>>().join("\n\n"),
            ..Self::default()
        }
    }
}

pub fn page(workspace: &Workspace, run: &Run, board: &Board, key: &Key) -> Result<Page> {
    match key {
        Key::Run => match &board.state.waiting {
            Some(waiting) => asked(workspace, run, waiting),
            None => going(run, board),
        },
        Key::Step(at) => step(workspace, run, board, *at),
        Key::Unit(id) => unit(workspace, run, board, id),
        Key::Agent(name) => Ok(agent(run, board, name)),
        Key::Ledger => Ok(Page::new("ledger.md", [run.ledger()?])),
    }
}

fn asked(workspace: &Workspace, run: &Run, waiting: &Waiting) -> Result<Page> {
    let shown =
        crate::flow::shown::shown(&Context::new(workspace, run.clone(), Default::default())?)?;
    let seal = Some(decide::seal(waiting, shown.as_deref()));
    let lines: Vec<&str> =
        [&waiting.reason].into_iter().chain(&waiting.details).map(String::as_str).collect();
    Ok(Page { seal, ..Page::new("Waiting for you", [lines.join("\n  ")].into_iter().chain(shown)) })
}

fn going(run: &Run, board: &Board) -> Result<Page> {
    if let Some(failure) = board.state.failure.as_ref().filter(|_| !board.view.status.is_final()) {
        let mut parts = vec![failure.message.clone(), failure.hint.clone().unwrap_or_default()];
        for unit in board.state.units.iter().filter(|unit| !unit.faults().is_empty()) {
            parts.push(format!("{}:\n{}", unit.card.id, verify::evidence(run, unit)?));
        }
        let closing = board.state.flow.iter().flat_map(|flow| &flow.closing);
        for suite in closing.filter(|suite| !suite.ran.passed()) {
            parts.push(checked(run, &suite.ran)?);
        }
        return Ok(Page::new("Why it stopped", parts));
    }
    Ok(match board.activity.is_empty() {
        true => Page::new("ledger.md", [run.ledger()?]),
        false => Page {
            grows: true,
            ..Page::new("Activity", [activity::readable(&board.activity, None)])
        },
    })
}

/// A command's result, with its output if it failed.
fn checked(run: &Run, ran: &Ran) -> Result<String> {
    let output = if ran.passed() { String::new() } else { checks::output(run, ran)? };
    Ok(format!("{}\n{}", ran.describe(), text::tail(&output, fs::MIB as usize)))
}

fn document(run: &Run, path: &RunPath) -> Result<Option<String>> {
    run.read(path)?.map(|bytes| fs::decode(&bytes, &run.path(path)?)).transpose()
}

fn step(workspace: &Workspace, run: &Run, board: &Board, at: usize) -> Result<Page> {
    let flow = board.state.flow()?;
    let Some((step, progress)) = flow.workflow.steps.get(at).zip(flow.steps.get(at)) else {
        return Ok(Page::default());
    };
    let flags = progress.review.iter().filter(|verdict| !verdict.passed);
    let mut parts: Vec<String> = flags
        .map(|verdict| format!("{} flagged it: {}", verdict.reviewer, verdict.reasons.join("; ")))
        .collect();
    let builds = step.kind == StepKind::Units;
    for (label, suite) in [
        ("Demonstration", progress.demonstration.as_ref()),
        ("After the last unit", flow.closing.as_ref().filter(|_| builds)),
        ("Before the first unit", flow.baseline.as_ref().filter(|_| builds)),
    ] {
        if let Some(suite) = suite {
            parts.push(format!("{label}: {}", checked(run, &suite.ran)?));
        }
    }
    if let Some(text) = step.output.as_ref().map(|path| document(run, path)).transpose()?.flatten()
    {
        let plan = plan::check(flow, &workspace.config().unwrap_or_default(), &text);
        parts.push(plan.map_or(text, |plan| plan::describe(&plan)));
    }
    if parts.is_empty() {
        parts = vec!["This step has produced nothing yet.".into(), step.instructions.clone()];
    }
    Ok(Page::new(format!("Step {}", step.id), parts))
}

fn unit(workspace: &Workspace, run: &Run, board: &Board, id: &str) -> Result<Page> {
    let title = format!("Unit {id}");
    let Some(unit) = board.state.units.find(id) else {
        let rows = board.view.units.iter().filter(|row| row.id == id);
        let parts = rows.flat_map(|row| {
            let about = format!("Owner: {}\nArtifact: {}", row.owner, row.artifact);
            [about, artifact(run, row.artifact.trim_matches('`'))]
        });
        return Ok(Page::new(title, parts));
    };
    let mut parts = vec![unit.faults().join("\n")];
    for ran in unit.receipts.last().iter().flat_map(|receipt| &receipt.commands) {
        parts.push(checked(run, ran)?);
    }
    parts.extend([verify::patch(&workspace.git()?, unit)?, plan::describe_card(&unit.card)]);
    Ok(Page::new(title, parts))
}

/// A ledger may name anything as an artifact. Only a text file of the run is shown.
fn artifact(run: &Run, named: &str) -> String {
    named.parse().and_then(|path| document(run, &path)).ok().flatten().unwrap_or_default()
}

fn agent(run: &Run, board: &Board, name: &str) -> Page {
    let record = board.state.agents.iter().find(|agent| agent.name.is(name));
    let view = board.view.agents.iter().find(|agent| agent.name.is(name));
    let mut facts = Vec::new();
    if let Some(agent) = record {
        facts.extend(agent.envelope.iter().map(|given| format!("Objective: {}", given.objective)));
        facts.extend(agent.models.last().map(|model| format!("Model: {model}, {}", agent.usage)));
        facts.extend(view.map(|view| {
            let (spent, left, depth) = (view.children, view.children_left, view.depth_remaining);
            format!("Budget: children {spent} spent, {left} left; depth {depth}")
        }));
    }
    let name = view.map_or(name, |view| view.name.as_str());
    let progress = artifact(run, &format!("progress/{name}.md"));
    let parts = [facts.join("\n"), progress, activity::readable(&board.activity, Some(name))];
    Page { grows: true, ..Page::new(format!("Agent {name}"), parts) }
}
