//! Whether a plan can be carried out and proven.

use std::collections::HashSet;

use crate::boundary::Boundary;
use crate::model::{Argv, Card, Code, Decision, Error, Plan, Result, text};

const MOST_UNITS: usize = 1000;

/// Returns the plan with its units in dependency order and every default written out, so that what
/// a person approves is what runs. Every fault is reported at once.
pub fn check(json: &str, test_command: Option<&Argv>) -> Result<Plan> {
    let mut plan: Plan =
        serde_json::from_str(json).map_err(|cause| refuse(&[cause.to_string()]))?;
    if plan.decision == Decision::NeedsClarification {
        plan.questions.retain(|question| !question.trim().is_empty());
        return match plan.questions.is_empty() {
            true => Err(refuse(&["needs_clarification needs at least one question".into()])),
            false => Ok(plan),
        };
    }
    if !(1..=MOST_UNITS).contains(&plan.units.len()) {
        return Err(refuse(&[format!("a plan to build has between 1 and {MOST_UNITS} units")]));
    }
    let mut faults = Vec::new();
    let mut ids = HashSet::new();
    for card in &mut plan.units {
        if !ids.insert(card.id.as_str().to_lowercase()) {
            faults.push(format!("duplicate unit id {}", card.id));
        }
        faults.extend(settle_card(card, test_command));
    }
    for card in &plan.units {
        let unknown =
            card.depends_on.iter().filter(|id| !ids.contains(&id.as_str().to_lowercase()));
        faults.extend(unknown.map(|id| format!("{} depends on the unknown unit {id}", card.id)));
    }
    if faults.is_empty() {
        faults.extend(sort(&mut plan.units));
    }
    if faults.is_empty() { Ok(plan) } else { Err(refuse(&faults)) }
}

/// Writes out a card's defaults and returns its faults.
pub fn settle_card(card: &mut Card, test_command: Option<&Argv>) -> Vec<String> {
    let mut faults = Vec::new();
    if card.files.is_empty() {
        faults.push("it lists no files".to_owned());
    }
    for entry in &mut card.files {
        match Boundary::new([&*entry]) {
            Ok(parsed) => *entry = parsed.entries().concat(),
            Err(error) => faults.push(error.message),
        }
        let mut parts = entry.split('/');
        if parts.any(|part| part.eq_ignore_ascii_case(".git"))
            || entry.starts_with(".banyan/runs")
            || entry == ".banyan/**"
        {
            faults.push(format!("{entry} is git's or Banyan's own"));
        }
    }
    if card.verify.is_empty() {
        card.verify.extend(test_command.cloned());
    }
    if card.verify.is_empty() {
        faults.push("it has no verify command, and the repository has no test command (test_command in .banyan/config.yaml)".into());
    }
    faults.extend(card.verify.iter().filter_map(Argv::fault));
    faults.into_iter().map(|fault| format!("{}: {fault}", card.id)).collect()
}

/// Keeps the given order wherever the dependencies allow it.
fn sort(units: &mut [Card]) -> Option<String> {
    let mut placed = HashSet::new();
    for at in 0..units.len() {
        let is_ready = |card: &Card| {
            card.depends_on.iter().all(|id| placed.contains(&id.as_str().to_lowercase()))
        };
        let Some(next) = units[at..].iter().position(is_ready) else {
            let stuck = text::list(units[at..].iter().map(|card| &card.id), 10);
            return Some(format!("the dependencies of {stuck} form a cycle"));
        };
        units[at..=at + next].rotate_right(1);
        placed.insert(units[at].id.as_str().to_lowercase());
    }
    None
}

fn refuse(faults: &[String]) -> Error {
    Error::new(Code::PlanInvalid, format!("the plan is refused: {}", faults.join("; ")))
        .hint("Correct the plan and submit it again.")
}
