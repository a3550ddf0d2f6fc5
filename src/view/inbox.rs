//! Every isolated run that is neither landed nor killed, and what it needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::flow::advice::{self, Next};
use crate::land::source::{Source, awaits_landing, is_repair_of_a_run, unfinished};
use crate::model::{Grade, Result, RunStatus, Usage, text};
use crate::run::{self, Phase, Run, Size, State, branch_of};
use crate::workspace::{Config, Workspace};

/// One run in the inbox.
#[derive(Serialize, JsonSchema)]
pub struct Entry {
    pub run_id: String,
    pub objective: String,
    pub state: Tray,
    pub reason: String,
    /// The worst of its open findings.
    pub findings: Vec<String>,
    pub branch: String,
    /// The current branch got its work in another way than by `land`.
    pub merged: bool,
    pub size: Size,
    /// `shown` if that holds for every finished unit. Null before there is one.
    pub evidence: Option<Grade>,
    /// With that of the run that repaired its merge.
    pub usage: Usage,
    pub next: Option<Next>,
}

/// What a run needs, in the order in which the inbox shows it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Tray {
    Ready,
    Look,
    Stuck,
    Running,
    Queued,
}

type Runs = BTreeMap<String, (Run, Arc<State>)>;

/// In each tray the oldest is first, which is the order in which they land.
pub fn gather(workspace: &Workspace) -> Result<Vec<Entry>> {
    let (all, mut runs, mut entries) = (run::all(workspace)?, Runs::new(), Vec::new());
    for run in all.iter().rev() {
        match run.state() {
            Ok(state) => drop(runs.insert(run.id.to_string(), (run.clone(), state))),
            // It may hold a night's work, so it must not go unseen.
            Err(error) => entries.push(Entry { reason: error.message, ..blank(run) }),
        }
    }
    let config = Config::default();
    for (run, state) in all.iter().rev().filter_map(|run| runs.get(run.id.as_str())) {
        // A review that found nothing to fix has nothing to land.
        let is_idle = state.status.is_final()
            && state.units.is_empty()
            && state.flow.iter().any(|it| it.panel.is_some());
        let is_open = !is_idle && state.isolation().is_some_and(|it| it.landed.is_none());
        if is_open && state.status != RunStatus::Killed && !is_repair_of_a_run(state) {
            entries.push(entry(&runs, &config, run, state)?);
        }
    }
    // The inbox is whole without git's word.
    let _ = mark_merged(workspace, &runs, &mut entries);
    entries.sort_by_key(|entry| entry.state);
    Ok(entries)
}

/// Nothing is left to look at in a run that was merged in another way, as by a pull request. To keep
/// this to one call of git, only a run that a new commit's message names is looked into.
fn mark_merged(workspace: &Workspace, runs: &Runs, entries: &mut [Entry]) -> Result<()> {
    let done = |entry: &Entry| runs.get(&entry.run_id).filter(|(_, it)| awaits_landing(it));
    let Some(base) = entries.iter().find_map(|it| done(it)?.1.isolation()?.base.clone()) else {
        return Ok(());
    };
    let git = workspace.git()?;
    let messages = git.messages("HEAD", &[base])?.concat();
    for entry in entries.iter_mut().filter(|entry| messages.contains(&entry.run_id)) {
        let Some((run, state)) = done(entry) else { continue };
        if Source::of(&git, run.clone())?.cargo(workspace, &git.head()?)?.is_landed {
            entry.reason =
                "your branch has had its work already; `land` only takes it off this list".into();
            (entry.state, entry.merged) = (Tray::Ready, true);
            entry.next = advice::advise(run, state, &Config::default()).1;
        }
    }
    Ok(())
}

fn blank(run: &Run) -> Entry {
    let (objective, reason, findings, size, evidence, usage, next) = Default::default();
    let (run_id, branch) = (run.id.to_string(), branch_of(&run.id));
    Entry {
        run_id,
        objective,
        state: Tray::Stuck,
        reason,
        findings,
        branch,
        merged: false,
        size,
        evidence,
        usage,
        next,
    }
}

fn entry(runs: &Runs, config: &Config, run: &Run, state: &State) -> Result<Entry> {
    let isolation = state.isolation().cloned().unwrap_or_default();
    let repair = isolation.repair.as_ref().and_then(|id| runs.get(id));
    let (tray, reason) = match state.status {
        RunStatus::Completed => completed(runs, state, repair),
        _ => unfinished_run(runs, run, state),
    };
    let mut next = advice::advise(run, state, config).1;
    if let Some(next) = next.as_mut().filter(|_| tray == Tray::Stuck && state.status.is_final()) {
        next.argv.push("--repair".into());
    }
    let receipts = || state.units.iter().filter_map(|unit| unit.receipts.last());
    let files = std::collections::BTreeSet::from_iter(receipts().flat_map(|it| &it.changed)).len();
    let grades = state.units.in_phase(Phase::Complete).filter_map(|it| it.receipts.last());
    Ok(Entry {
        objective: state.flow()?.objective.clone(),
        state: tray,
        findings: state.findings.clone(),
        reason,
        size: isolation.size.unwrap_or(Size { files, ..Size::default() }),
        evidence: grades
            .map(|it| it.evidence)
            .reduce(|all, it| if it == Grade::Shown { all } else { it }),
        usage: repair.iter().map(|(_, it)| it.usage()).chain([state.usage()]).sum(),
        next,
        ..blank(run)
    })
}

/// The run that this one follows, unless that has landed.
fn earlier<'a>(runs: &'a Runs, state: &State) -> Option<&'a (Run, Arc<State>)> {
    let earlier = runs.get(state.isolation()?.after.as_ref()?)?;
    earlier.1.isolation()?.landed.is_none().then_some(earlier)
}

fn completed(runs: &Runs, state: &State, repair: Option<&(Run, Arc<State>)>) -> (Tray, String) {
    let fit = state.isolation().and_then(|it| it.fit.as_ref());
    let problem = fit.and_then(|fit| fit.problem.clone());
    match repair {
        Some((run, _)) if run.is_executing() => {
            return (Tray::Running, format!("run {} repairs its merge", run.id));
        }
        Some((run, it)) if it.is_queued() => {
            return (Tray::Queued, format!("run {} is to repair its merge", run.id));
        }
        _ if fit.is_some_and(|fit| !fit.merges) => {
            let tried = repair.filter(|(_, it)| it.status == RunStatus::Failed);
            let tried = tried.map(|(_, it)| format!("; its repair stopped: {}", it.cause()));
            return (Tray::Stuck, problem.unwrap_or_default() + &tried.unwrap_or_default());
        }
        _ => {}
    }
    let mut looks = Vec::from_iter(state.deferred.iter().map(|it| it.message.clone()));
    looks.extend(
        state
            .findings
            .iter()
            .filter(|it| it.as_str() < "P2" && !looks.contains(it))
            .cloned()
            .collect::<Vec<_>>(),
    );
    if state.flow.iter().any(|flow| flow.is_asked_review()) {
        looks.push("its fixes are on top of the branch that was reviewed, so land it there".into());
    }
    let before = std::iter::successors(earlier(runs, state), |(_, it)| earlier(runs, it));
    for (run, it) in before.take(runs.len()) {
        looks.extend((it.status != RunStatus::Completed).then(|| unfinished(run).message));
        looks.extend(it.deferred.iter().map(|it| format!("from run {}: {}", run.id, it.message)));
    }
    let mut looks = looks.iter().chain(problem.iter().filter(|_| looks.is_empty()));
    match (looks.next(), looks.count()) {
        (Some(first), 0) => (Tray::Look, text::clip(first, 400)),
        (Some(first), more) => {
            (Tray::Look, format!("{} (and {more} more)", text::clip(first, 400)))
        }
        (None, _) if repair.is_some() => (Tray::Ready, "proven, and its merge is repaired".into()),
        (None, _) if fit.is_some() => {
            (Tray::Ready, "proven, and it lands after those above".into())
        }
        (None, _) => (Tray::Ready, "proven on its own branch; `land` tries its merge".into()),
    }
}

fn unfinished_run(runs: &Runs, run: &Run, state: &State) -> (Tray, String) {
    if run.is_executing() {
        let step = state.current_step();
        let step = step.map_or("finishing".into(), |step| format!("at the step {}", step.id));
        return (Tray::Running, state.pauses().next().map_or(step, ToString::to_string));
    }
    if let Some(waiting) = state.awaited() {
        return (Tray::Look, waiting.reason.clone());
    }
    if !state.is_queued() {
        return (Tray::Stuck, state.cause());
    }
    let before = earlier(runs, state).filter(|(_, it)| it.status != RunStatus::Completed);
    let reason = match (state.status, before) {
        (RunStatus::Pending, Some((run, it))) => {
            format!("it follows run {}, which is {}", run.id, run.status(it))
        }
        (RunStatus::Pending, None) => "not started".into(),
        _ => format!("it goes on where it was: {}", state.cause()),
    };
    (Tray::Queued, reason)
}

/// "3 ready, 1 stuck".
pub fn tally(entries: &[Entry]) -> String {
    let trays = entries.chunk_by(|a, b| a.state == b.state);
    let parts = trays.map(|tray| match tray[0].state {
        Tray::Look => format!("{} to look at", tray.len()),
        state => format!("{} {}", tray.len(), text::word(&state)),
    });
    if entries.is_empty() { "nothing is waiting".into() } else { text::list(parts, usize::MAX) }
}
