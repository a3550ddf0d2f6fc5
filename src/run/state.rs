//! What Banyan itself knows of a run. It is stored as `state.json`, so a new field needs a default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::units::Units;
use super::{
    Agent, Blocker, Consult, Deferred, Flow, History, Isolation, Mending, Released, Unit, Waiting,
};
use crate::gate::findings::Shown;
use crate::git::Tree;
use crate::model::{
    Actor, Code, Error, Repro, Result, RunPath, RunStatus, StepKind, Time, UnitId, Usage,
};

/// All that is stored of a run, beside its documents.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub status: RunStatus,
    pub waiting: Option<Waiting>,
    /// Why the run last stopped.
    pub failure: Option<Error>,
    /// `None` for a run that follows no workflow.
    pub flow: Option<Flow>,
    pub units: Units,
    pub agents: Vec<Agent>,
    pub artifacts: BTreeMap<RunPath, Artifact>,
    /// One for each worktree that the run has worked in.
    pub histories: Vec<History>,
    /// What release 0.1.0 stored in place of those, until the first of them is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub released: Option<Released>,
    /// Those of rows with no card, by lower-case id.
    pub dependencies: BTreeMap<String, Vec<UnitId>>,
    /// The last number given to an open question.
    pub questions: u32,
    pub consults: Vec<Consult>,
    pub blockers: Vec<Blocker>,
    pub overrides: Vec<Override>,
    /// What `land` must ask a person, since nobody was there when it came up.
    pub deferred: Vec<Deferred>,
    /// What the run has left for the person to do in their checkout.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_to_do: Vec<String>,
    /// The child that each of a host's own spawn calls started, by the call's id.
    pub host_spawns: BTreeMap<String, Actor>,
    /// The log lines that are written only once, such as which lessons a prompt carried.
    pub recalled: std::collections::BTreeSet<String>,
    /// What came of each command with which a reviewer meant to show a fault.
    pub repros: Vec<(Repro, Shown)>,
    /// The worst open findings, as the ledger's summary and the inbox show them.
    pub findings: Vec<String>,
    pub echo: Echo,
}

/// Someone let pass what Banyan would not have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Override {
    pub time: Time,
    pub by: Actor,
    pub what: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    pub owner: Actor,
    pub sha256: String,
}

/// What the last change of state also wrote to the ledger, in case a kill came between the two.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Echo {
    pub log: Vec<String>,
    /// The Plan section that it replaced.
    pub plan: Option<String>,
}

impl State {
    pub fn flow(&self) -> Result<&Flow> {
        self.flow.as_ref().ok_or_else(no_workflow)
    }

    pub fn flow_mut(&mut self) -> Result<&mut Flow> {
        self.flow.as_mut().ok_or_else(no_workflow)
    }

    pub fn current_step(&self) -> Option<&crate::model::Step> {
        self.flow.as_ref()?.current_step()
    }

    pub fn unit(&self, id: &UnitId) -> Result<&Unit> {
        self.units.find(id.as_str()).ok_or_else(|| no_card(id))
    }

    pub fn unit_mut(&mut self, id: &UnitId) -> Result<&mut Unit> {
        self.units.find_mut(id.as_str()).ok_or_else(|| no_card(id))
    }

    pub fn history(&self, place: &Option<PathBuf>) -> Option<&History> {
        self.histories.iter().find(|history| history.worktree == *place)
    }

    pub fn history_mut(&mut self, place: &Option<PathBuf>) -> Option<&mut History> {
        self.histories.iter_mut().find(|history| history.worktree == *place)
    }

    /// Whether Banyan made the worktree at `place` for this run, so that no person works there.
    pub fn is_own_worktree(&self, place: &Option<PathBuf>) -> bool {
        self.is_apart(place) || self.isolation().is_some()
    }

    /// Whether `place` is a single unit's worktree, whose work must be applied to the run's.
    pub fn is_apart(&self, place: &Option<PathBuf>) -> bool {
        self.jobs() > 1 && self.flow.as_ref().is_some_and(|flow| flow.worktree != *place)
    }

    pub fn isolation(&self) -> Option<&Isolation> {
        self.flow.as_ref()?.isolation.as_ref()
    }

    /// Set for a run that repairs a merge.
    pub fn mending(&self) -> Option<&Mending> {
        self.isolation()?.mends.as_ref()
    }

    pub fn isolation_mut(&mut self) -> Result<&mut Isolation> {
        let shared = || Error::new(Code::WrongState, "this run has no branch of its own");
        self.flow_mut()?.isolation.as_mut().ok_or_else(shared)
    }

    pub fn agent(&self, name: &Actor) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.name == *name)
    }

    pub fn agent_mut(&mut self, name: &Actor) -> Result<&mut Agent> {
        self.agents.iter_mut().find(|agent| agent.name == *name).ok_or_else(|| {
            Error::new(Code::NotFound, format!("this run has no agent {name}"))
                .hint("`banyan status` lists its agents.")
        })
    }

    pub fn children(&self, parent: &Actor) -> impl Iterator<Item = &Agent> {
        self.agents.iter().filter(move |agent| agent.parent.as_ref() == Some(parent))
    }

    /// How many spawns the run has admitted.
    pub fn delegated(&self) -> u32 {
        self.agents.iter().filter(|agent| agent.parent.is_some()).count() as u32
    }

    /// Whether `name` is `ancestor` or lies below it. Everyone lies below the trunk.
    pub fn descends(&self, name: &Actor, ancestor: &Actor) -> bool {
        let line = std::iter::successors(Some(name), |name| self.agent(name)?.parent.as_ref());
        ancestor.is_trunk() || line.take(self.agents.len() + 1).any(|name| name == ancestor)
    }

    pub fn pauses(&self) -> impl Iterator<Item = &super::Pause> {
        self.agents.iter().filter_map(|agent| agent.pause.as_ref())
    }

    pub fn usage(&self) -> Usage {
        self.agents.iter().map(|agent| agent.usage).sum()
    }

    pub fn is_hosted(&self) -> bool {
        self.flow.as_ref().is_some_and(|flow| flow.options.hosted)
    }

    pub fn is_unattended(&self) -> bool {
        self.flow.as_ref().is_some_and(|flow| flow.options.unattended)
    }

    /// Whether a worker may take it, once nobody is executing it.
    pub fn is_queued(&self) -> bool {
        let is_open = !self.status.is_final() && self.status != RunStatus::Failed;
        is_open && self.flow.as_ref().is_some_and(|flow| flow.options.queued)
    }

    /// What a person is waited for. An unattended run settles its waits itself.
    pub fn awaited(&self) -> Option<&Waiting> {
        self.waiting.as_ref().filter(|_| !self.is_unattended())
    }

    /// Whether it is one unit with no planner, which `next` alone takes through.
    pub fn is_single(&self) -> bool {
        self.flow.as_ref().is_some_and(|flow| flow.workflow.is_single())
    }

    /// The files as they were when the first unit started.
    pub fn before_units(&self) -> Option<&Tree> {
        let first =
            self.units.iter().filter_map(|unit| unit.start.as_ref()).min_by_key(|start| start.time);
        self.flow.as_ref()?.before_worktrees.as_ref().or(first.map(|start| &start.tree))
    }

    pub fn owes_diagnosis(&self) -> bool {
        self.flow.as_ref().is_some_and(|flow| flow.workflow.diagnose && flow.diagnosis.is_none())
    }

    /// What a unit's builder may write. In a bug hunt that is anything, until the proof.
    pub fn writable(&self, unit: &Unit) -> Vec<String> {
        match self.flow.as_ref().is_some_and(|flow| flow.workflow.diagnose) {
            true => vec![crate::boundary::ANYWHERE.into()],
            false => unit.entries().collect(),
        }
    }

    pub fn commits(&self) -> bool {
        self.flow.as_ref().is_some_and(|flow| flow.options.commit)
    }

    /// How many units may be built at once.
    pub fn jobs(&self) -> usize {
        self.flow.as_ref().map_or(1, |flow| flow.options.jobs.max(1))
    }

    pub fn is_driven(&self) -> bool {
        self.flow.is_some() && !self.is_hosted()
    }

    /// Whether units may be worked on: at a workflow's units step, or with no workflow.
    pub fn is_building(&self) -> bool {
        self.flow
            .as_ref()
            .is_none_or(|flow| flow.current_step().is_some_and(|step| step.kind == StepKind::Units))
    }

    /// Gives the run, and the step that it stands on, a new status. A final one stays.
    pub fn set_status(&mut self, status: RunStatus) {
        if self.status.is_final() {
            return;
        }
        self.status = status;
        if status != RunStatus::Waiting {
            self.waiting = None;
        }
        if let Some(flow) = &mut self.flow
            && let Some(at) = flow.current()
        {
            flow.steps[at].status = status.into();
            flow.steps[at].started.get_or_insert_with(crate::model::now);
        }
    }
}

fn no_workflow() -> Error {
    Error::new(Code::WrongState, "this run follows no workflow")
        .hint("Start one with `banyan run`; a run from `new-run` ends with `banyan close`.")
}

fn no_card(id: &UnitId) -> Error {
    Error::new(Code::NotFound, format!("this run has no unit {id} with a card"))
        .hint("`banyan status` lists its units.")
}
