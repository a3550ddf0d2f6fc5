//! Whether a plan can be carried out and proven.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::boundary::{Boundary, Reserved};
use crate::model::{Argv, Card, Code, Decision, Error, Plan, Result, UnitId, json, text};

const MOST_UNITS: usize = 1000;
const MOST_SHOWN: usize = 50;

/// Returns the plan with its units in dependency order and every default written out, so that what
/// a person approves is what runs. Every fault is reported at once.
pub fn check(source: &str, test_command: Option<&Argv>) -> Result<Plan> {
    let mut plan: Plan = json::read(source).map_err(|fault| {
        let is_prose = source.lines().any(|line| line.starts_with('#')) && !source.contains("\"decision\"");
        let prose = "it is a Markdown document, and a plan is one JSON object (`banyan schema plan`). To have it planned, give the document as the objective: `banyan run - < FILE`";
        refuse(&[if is_prose { prose.into() } else { fault }])
    })?;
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
    for entry in card.files.iter_mut().chain(&mut card.changes_tests) {
        match Boundary::new([&*entry]) {
            Ok(parsed) => *entry = parsed.entries().concat(),
            Err(error) => faults.push(error.message),
        }
        // A person may carry out a unit that changes the rules.
        let reserved = Reserved::of(&*entry).filter(|place| *place != Reserved::Rules);
        faults.extend(reserved.map(|place| place.refusal(entry)));
    }
    if let (Ok(files), Ok(tests)) = (Boundary::new(&card.files), Boundary::new(&card.changes_tests))
    {
        let unlisted = tests.beyond(&files).filter(|_| tests.overlap(&files).is_none());
        faults.extend(
            unlisted
                .map(|entry| format!("changes_tests names {entry}, which is not among its files")),
        );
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
    let key = |id: &UnitId| id.as_str().to_ascii_lowercase();
    let index: HashMap<String, usize> = units.iter().map(|card| key(&card.id)).zip(0..).collect();
    let mut waits: Vec<usize> = units.iter().map(|card| card.depends_on.len()).collect();
    let mut followers = vec![Vec::new(); units.len()];
    for (at, card) in units.iter().enumerate() {
        card.depends_on.iter().for_each(|id| followers[index[&key(id)]].push(at));
    }
    let mut ready: BTreeSet<usize> = (0..units.len()).filter(|&at| waits[at] == 0).collect();
    let (mut rank, mut placed) = (vec![0; units.len()], 0);
    while let Some(at) = ready.pop_first() {
        (rank[at], placed) = (placed, placed + 1);
        for &follower in &followers[at] {
            waits[follower] -= 1;
            ready.extend((waits[follower] == 0).then_some(follower));
        }
    }
    if placed < units.len() {
        let stuck = units.iter().zip(waits).filter(|(_, waits)| *waits > 0);
        let stuck = text::list(stuck.map(|(card, _)| &card.id), 10);
        return Some(format!("the dependencies of {stuck} form a cycle"));
    }
    units.sort_by_cached_key(|card| rank[index[&key(&card.id)]]);
    None
}

pub fn refuse(faults: &[String]) -> Error {
    let mut shown = faults[..faults.len().min(MOST_SHOWN)].join("; ");
    if faults.len() > MOST_SHOWN {
        shown += &format!("; and {} more", faults.len() - MOST_SHOWN);
    }
    Error::new(Code::PlanInvalid, format!("the plan is refused: {shown}"))
        .hint("Correct the plan and submit it again.")
}
