//! Everything in a run that is unverified or stale. What cannot be checked counts as a doubt.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{proof, whole_checks};
use crate::evidence::Standing;
use crate::history;
use crate::ledger::{Ledger, Section};
use crate::markdown::{code, listed};
use crate::model::{RepoPath, Result, RunPath, RunStatus, sha256, text};
use crate::proof::checks::NO_TEST_COMMAND;
use crate::proof::{checks, finish, holds, unreceipted};
use crate::run::{Context, Flow, Judgement, Phase, Receipt, Run, State, Unit, test_command};
use crate::team::delegation;
use crate::view::overview::Overview;
use crate::workspace::{Config, Workspace};

const LISTED: usize = 20;

pub fn all(
    run: &Run,
    config: &Config,
    state: &State,
    view: &Overview,
    ledger: &Ledger,
    changes: &Changes,
) -> Vec<String> {
    let mut doubts = Vec::from_iter(unfinished(view, ledger));
    doubts.extend(unproven(state, view));
    doubts.extend(changes.stale.iter().flatten().cloned());
    match &changes.unreceipted {
        Ok(lists) => {
            doubts.extend(["outside every unit", "while a check ran"].iter().zip(lists).filter_map(
                |(when, paths)| {
                    sentence(
                        &format!("Changed {when}, so with no receipt"),
                        paths.iter().map(code).collect(),
                    )
                },
            ))
        }
        Err(error) => doubts.push(format!("There may be changes with no receipt: {error}")),
    }
    let ignored = state.units.iter().filter_map(proof).flat_map(|receipt| &receipt.ignored);
    doubts.extend(sentence(
        "Written in a unit's time, but ignored by git, so in no receipt",
        ignored.map(code).collect(),
    ));
    doubts.extend(delegation::unclosed(state).map(|open| format!("The run has {open}.")));
    doubts.extend(altered(run, state));
    doubts.extend(verdicts(config, state));
    doubts.extend(self_reviewed(state));
    doubts.extend(sentence(
        "Open findings",
        view.findings.iter().filter(|it| it.blocks()).map(|it| it.headline()).collect(),
    ));
    let is_untested = match &state.flow {
        Some(flow) => {
            let began = state.units.iter().any(|unit| unit.start.is_some());
            flow.baseline.is_none() && (began || test_command(config, flow).is_none())
        }
        None => ledger.text(Section::Facts).contains(NO_TEST_COMMAND),
    };
    doubts.extend(is_untested.then(|| format!("The repository as a whole is {NO_TEST_COMMAND}.")));
    doubts.extend(state.flow.as_ref().and_then(|flow| failing_tests(run, flow)));
    doubts
        .extend(state.deferred.iter().map(|it| format!("Deferred to the landing: {}", it.message)));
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
    let steps = state.flow.iter().flat_map(|flow| flow.each_step());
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
    let steps = state.flow.iter().flat_map(|flow| flow.each_step());
    let steps = steps.filter_map(|(step, now)| {
        let is_owed = state.flow.as_ref().is_some_and(|flow| flow.is_reviewed(config))
            && step.kind.is_document()
            && now.output.is_some();
        judge(format!("step {}", step.id), &now.review, is_owed)
    });
    let units = state.units.iter().filter_map(|unit| {
        let is_owed = proof(unit).is_some() && holds::owes_review(state, config, unit);
        judge(unit.card.id.to_string(), &unit.receipts.last()?.review, is_owed)
    });
    steps.chain(units).collect()
}

/// A hosted author can give a verdict under any name.
fn self_reviewed(state: &State) -> Option<String> {
    let flow = state.flow.as_ref().filter(|_| state.is_hosted())?;
    let steps = flow.each_step().map(|(step, now)| (format!("step {}", step.id), &now.review));
    let units = state
        .units
        .iter()
        .filter_map(|unit| Some((unit.card.id.to_string(), &proof(unit)?.review)));
    let is_unknown = |verdict: &Option<Judgement>| {
        verdict.as_ref().is_some_and(|it| state.agent(&it.reviewer).is_none())
    };
    let mut names = Vec::from_iter(
        steps.chain(units).filter(|(_, verdict)| is_unknown(verdict)).map(|it| it.0),
    );
    names.extend(
        (flow.panel.is_some() && state.delegated() == 0).then(|| "the whole change".into()),
    );
    sentence(
        "No independent review is shown, since no agent of this run has the reviewer's name",
        names,
    )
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

fn failing_tests(run: &Run, flow: &Flow) -> Option<String> {
    let after = &flow.closing.as_ref()?.ran;
    Some(match checks::standing(run, flow).ok()?? {
        Standing::Passes => return None,
        Standing::Excused => {
            let names = after.tests.iter().flat_map(|tests| &tests.failed).map(code);
            format!(
                "The repository's tests failed before the units and after them: {}.",
                text::list(names, LISTED)
            )
        }
        Standing::Unverified(why) => {
            format!(
                "The repository as a whole is UNVERIFIED: its tests failed before the units and after them. {why}."
            )
        }
        Standing::Broken(why) if flow.baseline.as_ref()?.ran.passed() => {
            format!("The repository's tests passed before the units, but not after: {why}.")
        }
        Standing::Broken(why) => {
            format!("The repository's tests do not pass after the units: {why}.")
        }
    })
}

/// What the histories of a run say against it.
pub struct Changes {
    /// For each unit, why its passing receipt no longer describes the files.
    pub stale: Vec<Option<String>>,
    /// What changed outside every unit, and what changed while a check ran.
    unreceipted: Result<[Vec<RepoPath>; 2]>,
}

pub fn changes(workspace: &Workspace, config: &Config, run: &Run, state: &State) -> Changes {
    let look = |place: &Option<PathBuf>| {
        // Once a worktree is gone, its work is looked for in the main checkout.
        let folder = place.as_deref().filter(|place| crate::git::is_repository(place));
        let workspace = Workspace::discover(folder.unwrap_or(workspace.shared()))?;
        let context = Context::within(workspace, config.clone(), run.clone(), Default::default())?;
        match state.isolation().filter(|_| folder.is_none()) {
            Some(_) => history::judge_of(&context, place),
            None => history::look_from(&context, place),
        }
    };
    let proven = state.units.iter().filter(|unit| proof(unit).is_some());
    let places = proven.filter_map(|unit| Some(&unit.start.as_ref()?.worktree));
    let places = BTreeSet::from_iter(places.chain(state.flow.iter().map(|flow| &flow.worktree)));
    let judges = BTreeMap::from_iter(places.into_iter().map(|place| (place, look(place))));
    let edited = judges.values().flatten().flat_map(|judge| judge.edited_after_proof(false));
    let edited = BTreeMap::from_iter(edited.map(|(unit, paths)| (unit.card.id.as_str(), paths)));
    let why = |unit: &Unit| {
        let (id, place) = (&unit.card.id, &proof(unit).and(unit.start.as_ref())?.worktree);
        let why = match &judges[place] {
            Err(error) => return Some(format!("The receipt of {id} may be stale: {error}")),
            Ok(_)
                if unit.phase == Phase::Verified
                    && place.as_ref().is_some_and(|it| !it.exists()) =>
            {
                return Some(format!(
                    "The receipt of {id} may be stale: {id} began in the worktree {}, which is gone.",
                    place.as_ref()?.display()
                ));
            }
            Ok(judge) if unit.phase == Phase::Verified => {
                finish::staleness(judge, judge.state.unit(id).ok()?)?
            }
            Ok(_) => {
                format!("{} changed", listed(edited.get(id.as_str()).filter(|it| !it.is_empty())?))
            }
        };
        Some(format!("The receipt of {id} is stale: {why} after it was verified."))
    };
    let unreceipted = state.flow.as_ref().map_or(Ok(Default::default()), |flow| {
        let judge = judges[&flow.worktree].as_ref().map_err(Clone::clone)?;
        Ok([judge.unreceipted(), judge.rewritten_during_checks()]
            .map(|it| unreceipted::paths_of(&it)))
    });
    Changes { stale: state.units.iter().map(why).collect(), unreceipted }
}
