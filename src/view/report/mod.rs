//! What a reviewer needs to know of a run, gathered once for every format. Evidence that cannot be
//! had any more becomes a doubt or a remark, and never stops the report.

mod doubts;
mod excerpt;
mod paths;
mod timeline;

use std::path::Path;
use std::sync::Arc;

pub use excerpt::Excerpt;
pub use paths::PathMask;
pub use timeline::{Bar, Lane, TimeChart};

use super::overview::{self, Overview};
use crate::ledger::{Ledger, Section};
use crate::markdown::code;
use crate::model::{Plan, Result, StepKind};
use crate::proof::{checks, verify};
use crate::run::{Flow, Phase, Ran, Receipt, Run, Stage, State, Unit};
use crate::workspace::Workspace;

/// The lines of diff that the units share, and the least and the most that one of them gets.
const DIFF_LINES: usize = 2000;
const DIFF_LINES_EACH: (usize, usize) = (40, 400);
const OUTPUT_LINES: usize = 40;
const PLAN_LINES: usize = 200;

/// All that a report says, before it has a format.
pub struct Report {
    pub view: Overview,
    pub state: Arc<State>,
    pub objective: String,
    /// Whatever is unverified or stale, one sentence each.
    pub doubts: Vec<String>,
    pub plan: Option<Plan>,
    /// The ledger's Plan section, for a run that has no plan of Banyan's.
    pub plan_notes: Excerpt,
    /// One for each of `state.units`.
    pub evidence: Vec<UnitEvidence>,
    /// What ran on the repository as a whole.
    pub checks: Vec<Output>,
    pub timeline: TimeChart,
    /// Every text above must pass through this before anyone sees it.
    pub paths: PathMask,
}

/// What a report shows for one unit: its checks' output and its diff.
pub struct UnitEvidence {
    pub stale: bool,
    pub outputs: Vec<Output>,
    pub diff: Excerpt,
}

/// One check that ran, and what it printed.
pub struct Output {
    pub label: String,
    pub ran: Ran,
    pub text: Excerpt,
}

/// The receipt that a unit stands on. One from before a rollback or a later edit proves nothing.
pub fn proof(unit: &Unit) -> Option<&Receipt> {
    let stands = matches!(unit.phase, Phase::Verified | Phase::Complete);
    unit.receipts.last().filter(|receipt| stands && receipt.passed && receipt.stage == Stage::Green)
}

pub fn gather(
    workspace: &Workspace,
    run: &Run,
    home: Option<&Path>,
    temp: &Path,
) -> Result<Report> {
    let (view, state) = (overview::overview(workspace, run)?, run.state()?);
    let source = run.ledger()?;
    let (ledger, flow) = (Ledger::parse(&source), state.flow.as_ref());
    let paths = PathMask::of(workspace, run, &state, home, temp);
    let config = workspace.config()?;
    let changes = doubts::changes(workspace, &config, run, &state);
    let evidence = state.units.iter().zip(&changes.stale).map(|(unit, stale)| UnitEvidence {
        stale: stale.is_some(),
        outputs: unit_outputs(run, &paths, unit),
        diff: diff(workspace, &paths, unit, state.units.len()),
    });
    let checks = flow.into_iter().flat_map(whole_checks);
    let more = "`banyan show` has all";
    Ok(Report {
        objective: flow.map_or_else(|| ledger.objective(), |flow| flow.objective.clone()),
        doubts: doubts::all(run, &config, &state, &view, &ledger, &changes),
        plan: flow.and_then(|flow| plan(run, flow)),
        plan_notes: Excerpt::head(&paths, &ledger.text(Section::Plan), PLAN_LINES, more),
        evidence: evidence.collect(),
        checks: checks.map(|(label, ran)| output(run, &paths, label, ran)).collect(),
        timeline: TimeChart::of(&state, &view),
        view,
        state,
        paths,
    })
}

fn plan(run: &Run, flow: &Flow) -> Option<Plan> {
    let mut steps = flow.each_step();
    let (step, _) =
        steps.rfind(|(step, now)| step.kind == StepKind::Plan && now.output.is_some())?;
    serde_json::from_slice(&run.read(step.output.as_ref()?).ok()??).ok()
}

fn whole_checks(flow: &Flow) -> Vec<(String, &Ran)> {
    let suites = [("Before the units", &flow.baseline), ("After the units", &flow.closing)];
    let shown = flow.each_step();
    let shown = shown.map(|(step, now)| (format!("Step {}", step.id), &now.demonstration));
    let all = suites.into_iter().map(|(label, suite)| (label.to_owned(), suite)).chain(shown);
    let together =
        flow.together.iter().map(|(id, ran)| (format!("{id} on the combined tree"), ran));
    all.filter_map(|(label, suite)| Some((label, &suite.as_ref()?.ran))).chain(together).collect()
}

/// Those of its red receipt, and of its last.
fn unit_outputs(run: &Run, paths: &PathMask, unit: &Unit) -> Vec<Output> {
    let mut receipts: Vec<_> = unit.red_receipt().into_iter().chain(unit.receipts.last()).collect();
    receipts.dedup_by_key(|receipt| &receipt.id);
    let commands = receipts.iter().flat_map(|it| it.commands.iter().map(move |ran| (&it.id, ran)));
    commands.map(|(id, ran)| output(run, paths, format!("Output in {id}"), ran)).collect()
}

fn output(run: &Run, paths: &PathMask, label: String, ran: &Ran) -> Output {
    let more = format!("{} has all", code(format!("banyan artifact get {}", ran.output)));
    let text = match checks::output(run, ran) {
        _ if !doubts::is_intact(run, &ran.output, &ran.output_sha256) => {
            Excerpt::missing("The stored output is gone or was changed, so it is not shown.".into())
        }
        Ok(text) => Excerpt::tail(paths, &text, OUTPUT_LINES, &more),
        Err(error) => Excerpt::missing(error.message),
    };
    Output { label, ran: ran.clone(), text }
}

/// Every worktree shares its objects with the checkout that holds the config, which outlives them.
fn diff(workspace: &Workspace, paths: &PathMask, unit: &Unit, units: usize) -> Excerpt {
    let Some(receipt) = unit.receipts.last() else { return Excerpt::default() };
    let command =
        format!("git diff {} {}", receipt.tree_before.short(), receipt.tree_after.short());
    let most = (DIFF_LINES / units).clamp(DIFF_LINES_EACH.0, DIFF_LINES_EACH.1);
    let git = Workspace::discover(workspace.shared()).and_then(|main| main.git());
    match git.and_then(|git| verify::patch(&git, unit)) {
        Ok(patch) => Excerpt::head(paths, &patch, most, &format!("{} has all", code(command))),
        Err(error) => Excerpt::missing(format!("The diff cannot be read: {error}")),
    }
}
