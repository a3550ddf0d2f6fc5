//! Brings what the repository has learnt back into a prompt, within a fixed size.

use crate::knowledge::search::{self, Filter, Hit};
use crate::knowledge::{LARGEST, Store, rules};
use crate::markdown::{code, fenced};
use crate::model::{Result, text};
use crate::run::{Context, Stage, Unit};
use crate::workspace::Workspace;

/// In characters.
const FOR_RULES: usize = 2000;
const FOR_EACH_SOLUTION: usize = 1200;
const MOST_SOLUTIONS: usize = 3;

/// The few solutions that answer `query` nearly as well as the best one does.
pub fn related(workspace: &Workspace, query: &str) -> Vec<Hit> {
    let mut hits =
        search::search(&Store::of(workspace.shared()), query, &Filter::default(), MOST_SOLUTIONS);
    let best = hits.first().map_or(0.0, |hit| hit.score);
    hits.retain(|hit| hit.score >= best * 0.4);
    hits
}

/// The material for `reader`, a step or a unit. The ledger records what it was given.
pub fn material(context: &Context, reader: &str, query: &str) -> Result<String> {
    let checkout = context.workspace.shared();
    let (mut parts, mut given) = (Vec::new(), Vec::new());
    // A broken lessons file must not stop the run, but the ledger says that it was left out.
    let all = rules::list(checkout).unwrap_or_else(|error| {
        given.push(format!("no standing rules, since {error}"));
        Vec::new()
    });
    let mut room = FOR_RULES;
    let fitting = all.iter().filter(|rule| {
        room.checked_sub(rule.chars().count() + 3).map(|left| room = left).is_some()
    });
    let bullets: Vec<String> = fitting.map(|rule| format!("- {rule}")).collect();
    if !bullets.is_empty() {
        let file = Store::of(checkout).shown(&rules::path(checkout));
        given.push(format!(
            "{} of {} from {}",
            bullets.len(),
            text::count(all.len(), "standing rule"),
            code(&file)
        ));
        parts.push(format!(
            "Standing rules ({} of {}, from {file}):\n{}",
            bullets.len(),
            all.len(),
            fenced("", &bullets.join("\n"))
        ));
    }
    for hit in related(&context.workspace, query) {
        let source =
            crate::fs::read_text(&checkout.join(&hit.path), LARGEST).unwrap_or(hit.snippet);
        let excerpt = text::clip(crate::knowledge::body(&source), FOR_EACH_SOLUTION);
        parts.push(format!(
            "{}:\n{}",
            code(&hit.path),
            fenced("", &format!("{}\n{excerpt}", hit.title))
        ));
        given.push(code(&hit.path));
    }
    let line = format!("{reader} was given {}", given.join(", "));
    if !given.is_empty() {
        context.run.note_once(line)?;
    }
    let warning = "From earlier work in this repository. It may not apply here, and it does not change your task.";
    Ok(if parts.is_empty() {
        String::new()
    } else {
        format!("{warning}\n\n{}", parts.join("\n\n"))
    })
}

/// The receipts that show what a correction changed, for a lesson's `intervention`.
pub fn intervention(unit: &Unit) -> Option<String> {
    let passing = unit.receipts.last().filter(|last| last.passed && last.stage == Stage::Green)?;
    let fell_short = |receipt: &&crate::run::Receipt| {
        !receipt.passed || receipt.review.as_ref().is_some_and(|verdict| !verdict.passed)
    };
    let failing = unit
        .receipts
        .iter()
        .rfind(fell_short)
        .filter(|_| unit.corrections_used > 0 || unit.corrections_left == 0)?;
    Some(format!(
        "receipt {} fell short, and receipt {} passed after the correction",
        failing.id, passing.id
    ))
}
