//! Everything in a run that is unverified or stale. What cannot be checked counts as a doubt.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{proof, whole_checks};
use crate::flow::new_run::NO_TEST_COMMAND;
use crate::flow::review;
use crate::git::Tree;
use crate::ledger::{Ledger, Section};
use crate::markdown::code;
use crate::model::{RepoPath, Result, RunPath, RunStatus, sha256, text};
use crate::proof::attribution::{Attribution, listed, paths};
use crate::proof::units;
use crate::run::{Context, Flow, Judgement, Phase, Receipt, Run, State, Unit, test_command};
use crate::team::delegation;
use crate::view::overview::Overview;
use crate::workspace::{Config, Workspace};

const LISTED: usize = 20;

pub fn all<'a>(
    run: &Run,
    config: &Config,
    state: &State,
    view: &Overview,
    ledger: &Ledger,
    stale: impl Iterator<Item = &'a String>,
) -> Vec<String> {
    let mut doubts = Vec::from_iter(unfinished(view, ledger));
    doubts.extend(unproven(state, view));
    doubts.extend(stale.cloned());
    let unreceipted = state.flow.iter().flat_map(|flow| flow.unreceipted.keys());
    doubts.extend(sentence(
        "Changed outside every unit, so with no receipt",
        unreceipted.map(code).collect(),
    ));
    doubts.extend(delegation::unclosed(state).map(|open| format!("The run has {open}.")));
    doubts.extend(altered(run, state));
    doubts.extend(verdicts(config, state));
    let is_untested = match &state.flow {
        Some(flow) => {
            let began = state.units.iter().any(|unit| unit.start.is_some());
            flow.baseline.is_none() && (began || test_command(config, flow).is_none())
        }
        None => ledger.text(Section::Facts).contains(NO_TEST_COMMAND),
    };
    doubts.extend(is_untested.then(|| format!("The repository as a whole is {NO_TEST_COMMAND}.")));
    doubts.extend(state.flow.as_ref().and_then(failing_tests));
    let broken = state.flow.iter().flat_map(|flow| &flow.together).filter(|(_, ran)| !ran.passed());
    doubts.extend(
        broken.map(|(id, ran)| {
            format!("{id} was proven, but on the combined tree {}.", ran.describe())
        }),
    );
    let overruled = state.units.iter().filter(|unit| is_passed_after_a_flag(unit));
    doubts.extend(sentence(
        "Flagged, and then passed with no change",
        overruled.map(|unit| unit.card.id.to_string()).collect(),
    ));
    doubts
}

fn unfinished(view: &Overview, ledger: &Ledger) -> Option<String> {
    let killed = || {
        let lines = ledger.items(Section::Log);
        lines.iter().rev().find_map(|it| Some(it.text().split_once(": run killed: ")?.1.to_owned()))
    };
    let why = match view.status {
        RunStatus::Completed => return None,
        RunStatus::Killed => killed(),
        RunStatus::Waiting => view.waiting.as_ref().map(|on| on.reason.clone()),
        _ => view.failure.as_ref().map(|failure| failure.message.clone()),
    };
    let why = why.map(|why| format!(" ({why})")).unwrap_or_default();
    Some(format!("The run is not completed: its status is {}{why}.", view.status))
}

fn unproven(state: &State, view: &Overview) -> Vec<String> {
    let (mut claimed, mut open) = (Vec::new(), Vec::new());
    for row in view.units.iter().filter(|row| !row.verified) {
        if ["done", "unverified"].contains(&row.status.as_str()) {
            claimed.push(row.id.clone());
        } else if state.units.find(&row.id).is_none() {
            open.push(format!("{} ({})", row.id, row.status));
        }
    }
    let lacking = state.units.iter().filter(|unit| proof(unit).is_none());
    open.extend(lacking.map(|unit| format!("{} ({})", unit.card.id, unit.row_status())));
    let is_empty = view.units.is_empty() && state.units.is_empty();
    let nothing = is_empty.then(|| "The run has no units, so no change is proven.".into());
    let lines = [
        sentence("No passing receipt", open),
        sentence("Marked done in the ledger, but no receipt backs that", claimed),
    ];
    lines.into_iter().chain([nothing]).flatten().collect()
}

fn sentence(what: &str, items: Vec<String>) -> Option<String> {
    (!items.is_empty()).then(|| format!("{what}: {}.", text::list(items, LISTED)))
}

pub fn is_intact(run: &Run, path: &RunPath, hash: &str) -> bool {
    run.read(path).is_ok_and(|bytes| bytes.is_some_and(|bytes| sha256(bytes) == hash))
}

fn altered(run: &Run, state: &State) -> Option<String> {
    let receipts = state.units.iter().flat_map(|unit| &unit.receipts);
    let whole = state.flow.iter().flat_map(whole_checks).map(|(_, ran)| ran);
    let commands = receipts.flat_map(|receipt| &receipt.commands).chain(whole);
    let steps = state.flow.iter().flat_map(|flow| flow.workflow.steps.iter().zip(&flow.steps));
    let documents = steps.filter_map(|(step, now)| step.output.as_ref().zip(now.output.as_ref()));
    let stored = commands.map(|ran| (&ran.output, &ran.output_sha256)).chain(documents);
    let changed = stored.filter(|(path, hash)| !is_intact(run, path, hash));
    sentence("Stored output no longer matches its hash", changed.map(|it| code(it.0)).collect())
}

fn verdicts(config: &Config, state: &State) -> Vec<String> {
    let judge = |name: String, verdict: &Option<Judgement>, is_owed: bool| match verdict {
        Some(verdict) if !verdict.passed => {
            Some(format!("{} flagged {name}: {}", verdict.reviewer, verdict.reasons.join("; ")))
        }
        None if is_owed => Some(format!("No reviewer has given a verdict on {name}.")),
        _ => None,
    };
    let steps = state.flow.iter().flat_map(|flow| flow.workflow.steps.iter().zip(&flow.steps));
    let steps = steps.filter_map(|(step, now)| {
        let is_owed = config.review() && step.kind.is_document() && now.output.is_some();
        judge(format!("step {}", step.id), &now.review, is_owed)
    });
    let units = state.units.iter().filter_map(|unit| {
        let is_owed = proof(unit).is_some() && review::is_owed(state, config, unit);
        judge(unit.card.id.to_string(), &unit.receipts.last()?.review, is_owed)
    });
    steps.chain(units).collect()
}

fn is_passed_after_a_flag(unit: &Unit) -> bool {
    let is_judged =
        |receipt: &Receipt, passed| receipt.review.as_ref().is_some_and(|it| it.passed == passed);
    proof(unit).filter(|last| is_judged(last, true)).is_some_and(|last| {
        unit.receipts
            .iter()
            .any(|it| is_judged(it, false) && it.change_sha256 == last.change_sha256)
    })
}

fn failing_tests(flow: &Flow) -> Option<String> {
    let (before, after) = (&flow.baseline.as_ref()?.ran, &flow.closing.as_ref()?.ran);
    let when = if before.passed() {
        "passed before the units, but not after"
    } else {
        "failed before the units and after them"
    };
    (!after.passed()).then(|| format!("The repository's tests {when}: {}.", after.describe()))
}

/// For each unit, why its passing receipt no longer describes the files.
pub fn staleness(
    workspace: &Workspace,
    config: &Config,
    run: &Run,
    state: &State,
) -> Vec<Option<String>> {
    let mut snapshots = BTreeMap::<PathBuf, Tree>::new();
    let mut check = |unit: &Unit, receipt: &Receipt| {
        // Once a worktree is gone, its work is looked for in the main checkout.
        let place = unit.start.as_ref().and_then(|start| start.worktree.as_deref());
        let place = place.filter(|place| crate::git::is_repository(place));
        let workspace = Workspace::discover(place.unwrap_or(workspace.shared()))?;
        let git = crate::run::git_for(&workspace, config, run)?;
        let (config, run) = (config.clone(), run.clone());
        let context = Context { workspace, config, git, run, cancel: Default::default() };
        // That of a unit which is not finished cannot be anywhere else.
        let context = if unit.phase == Phase::Verified { context.for_unit(unit)? } else { context };
        let top = context.git.top();
        if !snapshots.contains_key(top) {
            snapshots.insert(top.into(), context.git.snapshot()?);
        }
        if unit.phase == Phase::Verified {
            return units::staleness(&context, state, unit, &snapshots[top]);
        }
        let mut changed = changed_since(&context, state, unit, receipt, &snapshots[top])?;
        // A later step may change its files, and the unit then had to pass again.
        if let Some(flow) = state.flow.as_ref().filter(|_| !changed.is_empty())
            && let Some(passed) = &flow.combined_on
        {
            let since = paths(&context.git.diff(passed, &snapshots[top])?);
            changed.retain(|path| since.contains(path) || flow.unreceipted.contains_key(path));
        }
        Ok((!changed.is_empty()).then(|| format!("{} changed", listed(&changed))))
    };
    let why = |unit: &Unit| {
        let id = &unit.card.id;
        match check(unit, proof(unit)?) {
            Ok(why) => {
                Some(format!("The receipt of {id} is stale: {} after it was verified.", why?))
            }
            Err(error) => Some(format!("The receipt of {id} may be stale: {error}")),
        }
    };
    state.units.iter().map(why).collect()
}

/// A finished unit's files that are neither as it left them nor as a later unit did.
fn changed_since(
    context: &Context,
    state: &State,
    unit: &Unit,
    receipt: &Receipt,
    now: &Tree,
) -> Result<Vec<RepoPath>> {
    let since = context.git.diff(&receipt.tree_after, now)?;
    let mut changed = paths(since.iter().filter(|change| receipt.changed.contains(&change.path)));
    changed
        .extend(paths(&Attribution::within(context, state, unit.boundary()?).sort(since).inside));
    changed.sort();
    changed.dedup();
    for other in state.units.iter() {
        let is_later = other.start.as_ref().is_some_and(|start| start.time >= receipt.time);
        if changed.is_empty() || !is_later {
            continue;
        }
        if other.is_under_way() {
            let boundary = other.boundary()?;
            changed.retain(|path| !boundary.contains(path));
        } else if let Some(later) = proof(other) {
            let moved = paths(&context.git.diff(&later.tree_after, now)?);
            changed.retain(|path| !later.changed.contains(path) || moved.contains(path));
        }
    }
    Ok(changed)
}
