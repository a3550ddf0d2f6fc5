//! A run as a reader sees it, put together from its ledger and its state.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::flow::advice::{self, Next, Verb};
use crate::gate::findings::Finding;
use crate::ledger::{Ledger, Row, Section};
use crate::lessons::solutions;
use crate::model::{
    Actor, Budget, Error, Result, RowStatus, RunPath, RunStatus, Slug, StepStatus, Usage, text,
};
use crate::run::{
    AgentStatus, Deferred, Landed, Override, Pause, Phase, Run, State, Waiting, branch_of,
};
use crate::team::delegation;
use crate::workspace::{Config, Workspace};

const RECENT_LOG: usize = 8;

/// Where a run stands, in full.
#[derive(Serialize, JsonSchema)]
pub struct Overview {
    pub run_id: String,
    pub run_dir: String,
    pub status: RunStatus,
    pub objective: String,
    /// Those that are open, worst first.
    pub findings: Vec<Finding>,
    pub workflow: Option<Slug>,
    /// An isolated run's own branch and worktree. Null in a shared checkout.
    pub branch: Option<String>,
    pub worktree: Option<PathBuf>,
    pub landed: Option<Landed>,
    /// What `land` will ask.
    pub deferred: Vec<Deferred>,
    /// What the person must do in their checkout, such as a commit that could not be made.
    pub left_to_do: Vec<String>,
    /// Set while a landing in this checkout is half done.
    pub interrupted_landing: Option<String>,
    /// The step that the run stands on.
    pub step: Option<Slug>,
    pub steps: Vec<StepView>,
    pub units: Vec<UnitView>,
    /// Each parent before its children, starting with the trunk.
    pub agents: Vec<AgentView>,
    /// Null when the config cannot be read.
    pub budget: Option<Budget>,
    /// The spawns admitted so far, against `budget.max_agents`.
    pub delegated: u32,
    pub waiting: Option<Waiting>,
    /// The agents that wait for their provider.
    pub pauses: Vec<Pause>,
    pub failure: Option<Error>,
    pub overrides: Vec<Override>,
    /// Staged lessons that wait for promotion.
    pub candidates: Vec<RunPath>,
    pub questions: Vec<String>,
    pub next_verb: Verb,
    pub usage: Usage,
    /// The latest lines, and how many came before them.
    pub log: Vec<String>,
    pub log_omitted: usize,
    #[serde(skip)]
    pub next: Option<Next>,
}

/// One step, as `status` shows it.
#[derive(Serialize, JsonSchema)]
pub struct StepView {
    pub id: Slug,
    pub status: StepStatus,
    pub output: Option<RunPath>,
    pub usage: Usage,
    pub models: Vec<String>,
}

/// One unit, as `status` shows it.
#[derive(Serialize, JsonSchema)]
pub struct UnitView {
    pub id: String,
    pub owner: String,
    /// The row's status, or `unverified` for a `done` that no receipt backs.
    pub status: String,
    pub artifact: String,
    /// Null for a row with no card.
    pub title: Option<String>,
    pub phase: Option<Phase>,
    pub verified: bool,
}

/// One agent, as `status` shows it.
#[derive(Serialize, JsonSchema)]
pub struct AgentView {
    pub name: Actor,
    pub parent: Option<Actor>,
    /// How far below the trunk it is.
    pub level: usize,
    pub status: AgentStatus,
    pub children: u32,
    pub children_left: u32,
    pub depth_remaining: u32,
    pub usage: Usage,
}

/// One run, as `runs` lists it.
#[derive(Serialize, JsonSchema)]
pub struct Summary {
    pub run_id: String,
    /// Null when the run cannot be read; `error` says why.
    pub status: Option<RunStatus>,
    pub objective: String,
    pub error: Option<String>,
}

pub fn summary(run: &Run) -> Summary {
    let state = run.state();
    let objective = match state.as_ref().ok().and_then(|state| state.flow.as_ref()) {
        Some(flow) => Ok(flow.objective.clone()),
        None => run.ledger().map(|text| Ledger::parse(&text).objective()),
    };
    Summary {
        run_id: run.id.to_string(),
        status: state.as_ref().ok().map(|state| run.status(state)),
        error: state.as_ref().err().or(objective.as_ref().err()).map(Error::to_string),
        objective: objective.unwrap_or_default(),
    }
}

pub fn overview(workspace: &Workspace, run: &Run) -> Result<Overview> {
    let findings = run.findings(&*run.state()?).ok();
    // A review file can be written without Banyan, and the ledger's summary must name its findings.
    if findings
        .as_ref()
        .is_some_and(|it| run.state().is_ok_and(|state| state.findings != it.in_short()))
    {
        let _ = run.update(|_| Ok(()));
    }
    let (state, source) = (run.state()?, run.ledger()?);
    let ledger = Ledger::parse(&source);
    let status = run.status(&state);
    let config = workspace.config().ok();
    let (next_verb, next) = advice::advise(run, &state, &config.clone().unwrap_or_default());
    let log = ledger.items(Section::Log);
    let log_omitted = log.len().saturating_sub(RECENT_LOG);
    let flow = state.flow.as_ref();
    let own = flow.filter(|_| state.isolation().is_some_and(|isolation| isolation.is_open));
    let budget = config.map(|config| config.budget());
    Ok(Overview {
        run_id: run.id.to_string(),
        run_dir: run.dir.display().to_string(),
        status,
        objective: text::clip(&ledger.objective(), 600),
        findings: findings.iter().flat_map(|it| it.open()).cloned().collect(),
        workflow: flow.map(|flow| flow.workflow.name.clone()),
        branch: state.isolation().map(|_| branch_of(&run.id)),
        worktree: own.and_then(|flow| flow.worktree.clone()).filter(|path| path.exists()),
        landed: state.isolation().and_then(|isolation| isolation.landed.clone()),
        deferred: state.deferred.clone(),
        left_to_do: state.left_to_do.clone(),
        interrupted_landing: crate::land::intent::interrupted(workspace),
        step: flow.and_then(|flow| flow.current_step()).map(|step| step.id.clone()),
        steps: steps(&state, status),
        units: ledger.rows().into_iter().map(|row| unit(&state, row)).collect(),
        agents: agents(&state, status, &budget.unwrap_or(Config::default().budget()))?,
        budget,
        delegated: state.delegated(),
        questions: ledger.questions().iter().map(|item| text::clip(&item.text(), 400)).collect(),
        next_verb,
        usage: state.usage(),
        log: log[log_omitted..].iter().map(|item| text::clip(&item.text(), 240)).collect(),
        log_omitted,
        next,
        waiting: state.awaited().cloned(),
        pauses: state.pauses().filter(|_| status == RunStatus::Running).cloned().collect(),
        failure: state.failure.clone(),
        overrides: state.overrides.clone(),
        candidates: solutions::candidates(run),
    })
}

fn steps(state: &State, status: RunStatus) -> Vec<StepView> {
    let Some(flow) = &state.flow else { return Vec::new() };
    let view = |(at, step): (usize, &crate::model::Step)| {
        let agents = || state.agents.iter().filter(|agent| agent.step.as_ref() == Some(&step.id));
        let mut models: Vec<String> = agents().flat_map(|agent| agent.models.clone()).collect();
        models.sort();
        models.dedup();
        StepView {
            id: step.id.clone(),
            status: if flow.current() == Some(at) { status.into() } else { flow.steps[at].status },
            output: step.output.clone(),
            usage: agents().map(|agent| agent.usage).sum(),
            models,
        }
    };
    flow.workflow.steps.iter().enumerate().map(view).collect()
}

fn agents(state: &State, run_status: RunStatus, caps: &Budget) -> Result<Vec<AgentView>> {
    let mut views = Vec::new();
    let mut next = vec![(Actor::trunk(), 0)];
    while let Some((name, level)) = next.pop().filter(|_| views.len() <= state.agents.len()) {
        let agent = state.agent(&name);
        let below = state
            .agents
            .iter()
            .filter(|agent| agent.parent.as_ref().map_or(level == 0, |parent| *parent == name));
        next.extend(below.rev().map(|child| (child.name.clone(), level + 1)));
        let standing = delegation::standing(state, caps, &name)?;
        let status = match agent.map(|agent| agent.status) {
            Some(AgentStatus::Running) if run_status == RunStatus::Interrupted => {
                AgentStatus::Interrupted
            }
            None if run_status.is_final() => AgentStatus::Finished,
            status => status.unwrap_or(AgentStatus::Running),
        };
        views.push(AgentView {
            parent: agent.and_then(|agent| agent.parent.clone()),
            level,
            status,
            children: standing.children,
            children_left: standing.children_left(),
            depth_remaining: standing.depth,
            usage: agent.map(|agent| agent.usage).unwrap_or_default(),
            name,
        });
    }
    Ok(views)
}

fn unit(state: &State, row: Row) -> UnitView {
    let carded = state.units.find(&row.cells.unit);
    let verified = carded.is_some_and(|unit| unit.phase == Phase::Complete);
    let status = match row.status() {
        Some(RowStatus::Done) if carded.is_some() && !verified => "unverified".into(),
        Some(status) => status.to_string(),
        None => row.cells.status,
    };
    UnitView {
        id: row.cells.unit,
        owner: row.cells.owner,
        status,
        artifact: row.cells.artifact,
        title: carded.map(|unit| unit.card.title.clone()),
        phase: carded.map(|unit| unit.phase),
        verified,
    }
}
