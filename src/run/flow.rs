//! A run's way through its workflow. It is stored, so a new field needs a default.

use std::iter::Zip;
use std::path::PathBuf;
use std::slice::Iter;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::isolation::Isolation;
use super::panel::Panel;
use super::receipt::{Judgement, Ran};
use crate::git::Tree;
use crate::model::{
    Actor, Argv, ConfigSeen, Driver, RepoPath, Repro, Step, StepKind, StepStatus, Time, UnitId,
    Workflow,
};
use crate::workspace::{Config, TestCommand};

/// The part of a state that only a run with a workflow has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Flow {
    pub objective: String,
    /// The definition that the run started with.
    pub workflow: Workflow,
    pub options: Options,
    /// `None` for the main checkout, so that a repository can be moved.
    pub worktree: Option<PathBuf>,
    /// A commit, for a run that began on no branch.
    pub branch: Option<String>,
    /// `None` for a run that works in its checkout.
    pub isolation: Option<Isolation>,
    /// The hash of the plan from `--plan`, once it has been taken in.
    pub given_plan_sha256: Option<String>,
    /// A plan from `--plan` and who gave it, until the run has taken it in.
    pub given_plan: Option<(Actor, String)>,
    pub test_command: Option<TestCommand>,
    /// `None` in a run that an earlier release began.
    #[serde(default)]
    pub config_seen: Option<ConfigSeen>,
    /// One for each step of `workflow`.
    pub steps: Vec<StepState>,
    /// The repository's tests before the first unit, and after the last.
    pub baseline: Option<SuiteRun>,
    pub closing: Option<SuiteRun>,
    /// The units' own commands, run again on the combined tree.
    #[serde(default)]
    pub together: Vec<(UnitId, Ran)>,
    /// The tree on which that last passed, under this plan and these receipts.
    pub combined_on: Option<Tree>,
    /// The run's tree before any unit was built in a worktree of its own.
    pub before_worktrees: Option<Tree>,
    /// The folder of the run's scratch worktrees.
    pub worktrees: Option<PathBuf>,
    /// Whether the checks have been seen to work in a scratch worktree.
    #[serde(default)]
    pub rehearsed: bool,
    /// The hash of what a person was shown of the changes with no receipt, and let pass.
    pub approved_unreceipted: Option<String>,
    /// The files of the changes to the tests that were let pass then.
    #[serde(default)]
    pub vouched: Vec<RepoPath>,
    /// What the ledger's Plan section was last given.
    pub plan_in_ledger: String,
    /// The text of the config that a queued task started with.
    pub config: Option<String>,
    /// Set once a blocked unit has sent the run back to its plan.
    pub replan: Option<Replan>,
    /// The trees on which the finished units failed together, each of which got a repair unit.
    #[serde(default)]
    pub repaired: Vec<Tree>,
    pub diagnosis: Option<Diagnosis>,
    pub panel: Option<Panel>,
}

/// How the run was asked to work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub auto: bool,
    pub hosted: bool,
    pub jobs: usize,
    pub commit: bool,
    /// Nobody is there, so what would wait is deferred to `land`.
    pub unattended: bool,
    /// A worker starts it, and takes it up again.
    pub queued: bool,
    pub driver: Option<Driver>,
    /// Where in the repository it was started, if not at the top.
    pub folder: Option<RepoPath>,
}

/// What a bug was found to be. The doc comments are what a builder reads in its tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct Diagnosis {
    pub repro: Repro,
    /// What is wrong, with its path:line.
    pub cause: String,
    /// What you saw that shows this to be the cause.
    pub evidence: String,
    /// The files that the fix will change.
    pub files: Vec<String>,
}

/// Why a run was planned again, and what the new plan is held to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Replan {
    pub cause: String,
    /// The units that are still to be rolled back.
    pub units: Vec<UnitId>,
    pub verify: Vec<Argv>,
}

/// How far one step has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepState {
    pub status: StepStatus,
    /// The hash of the output that passed the step's gate.
    pub output: Option<String>,
    /// The hash that a person approved.
    pub approved: Option<String>,
    /// The output changed behind Banyan's back, so even `--auto` waits for a person.
    pub edited: bool,
    /// What a person must see before the step passes, even under `--auto`.
    pub concerns: Vec<String>,
    /// The verdict that stands on `output`, and every verdict so far.
    pub review: Option<Judgement>,
    pub verdicts: Vec<Judgement>,
    /// How often a reviewer has flagged it.
    pub rounds: u32,
    /// The hash that was last sent back, and what was said each time.
    pub returned: Option<String>,
    pub feedback: Vec<String>,
    pub demonstration: Option<SuiteRun>,
    pub started: Option<Time>,
    pub ended: Option<Time>,
}

/// A command, and the tree that it ran on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SuiteRun {
    pub tree: Tree,
    pub ran: Ran,
}

impl Flow {
    /// The first step that is not finished.
    pub fn current(&self) -> Option<usize> {
        self.steps.iter().position(|step| !step.status.is_finished())
    }

    /// Whether the step that it stands on writes a plan for units.
    pub fn plans_next(&self) -> bool {
        self.current_step().is_some_and(|step| step.kind == StepKind::Plan)
    }

    pub fn is_reviewed(&self, config: &Config) -> bool {
        config.review() && !self.workflow.unreviewed
    }

    /// Whether `review start` opened it.
    pub fn is_asked_review(&self) -> bool {
        self.panel.as_ref().is_some_and(|panel| panel.is_asked)
    }

    pub fn builds(&self) -> bool {
        self.workflow.steps.iter().any(|step| step.kind == StepKind::Units)
    }

    /// Each step of the workflow, with what has become of it.
    pub fn each_step(&self) -> Zip<Iter<'_, Step>, Iter<'_, StepState>> {
        self.workflow.steps.iter().zip(&self.steps)
    }

    pub fn current_step(&self) -> Option<&Step> {
        self.current().map(|at| &self.workflow.steps[at])
    }
}

impl StepState {
    pub fn send_back(&mut self, feedback: String) {
        (self.returned, self.review) = (self.output.take(), None);
        self.feedback.push(feedback);
    }
}
