//! The use cases. The driven engine and the command line call the same ones, so a rule is written
//! once.

pub mod advice;
pub mod artifacts;
pub mod assess;
pub mod audit;
pub mod changes;
pub mod consults;
pub mod decide;
pub mod definitions;
pub mod delegation;
pub mod doctor;
pub mod findings;
pub mod journal;
pub mod lifecycle;
pub mod new_run;
pub mod overview;
pub mod plan;
pub mod residuals;
pub mod rows;
pub mod steps;
pub mod suite;
pub mod units;
pub mod verify;
pub mod weakening;

use crate::git::{Git, Tree};
use crate::model::{Code, Error, Result};
use crate::process::Cancel;
use crate::run::{Run, State};
use crate::workspace::{Config, Workspace};

/// What work on a run's source needs.
#[derive(Clone)]
pub struct Context {
    pub workspace: Workspace,
    /// Read once, so that an agent cannot change the rules of the execution that it is part of.
    pub config: Config,
    pub git: Git,
    pub run: Run,
    pub cancel: Cancel,
}

impl Context {
    /// A run with a workflow works in the worktree where it began, wherever it is called from.
    pub fn new(here: &Workspace, run: Run, cancel: Cancel) -> Result<Self> {
        let workspace = match run.state()?.flow {
            Some(flow) => Workspace::discover(flow.worktree.as_ref().unwrap_or(&here.main))?,
            None => here.clone(),
        };
        Ok(Self { config: here.config()?, git: workspace.git()?, workspace, run, cancel })
    }

    /// A snapshot that outlives git's garbage collection.
    pub fn kept_snapshot(&self) -> Result<Tree> {
        let tree = self.git.snapshot()?;
        self.git.keep(self.run.id.as_str(), &tree)?;
        Ok(tree)
    }
}

pub fn require_open(run: &Run, state: &State) -> Result<()> {
    if state.status.is_final() {
        return Err(Error::new(
            Code::WrongState,
            format!("run {} is {}, which is final", run.id, state.status),
        )
        .hint("Start another with `banyan run` or `banyan new-run`."));
    }
    Ok(())
}
