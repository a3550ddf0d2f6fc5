//! A run together with the worktree and the config that work on it needs.

use globset::GlobSet;

use super::{Flow, Run, State, Unit};
use crate::git::{Git, Tree};
use crate::model::{Argv, Code, Error, Result};
use crate::process::Cancel;
use crate::process::sandbox::Sandbox;
use crate::scratch::Worktree;
use crate::workspace::{Config, Workspace};

/// What work on a run's source needs.
#[derive(Clone)]
pub struct Context {
    pub workspace: Workspace,
    /// Read once, so that an agent cannot change the rules of the execution that it is part of.
    pub config: Config,
    pub git: Git,
    /// The config's `generated`, compiled.
    pub generated: GlobSet,
    pub run: Run,
    pub cancel: Cancel,
}

impl Context {
    /// A run with a workflow works in the worktree where it began, wherever it is called from.
    pub fn new(here: &Workspace, run: Run, cancel: Cancel) -> Result<Self> {
        let workspace = match &run.state()?.flow {
            Some(Flow { isolation: Some(isolation), worktree, .. })
                if !isolation.is_open || worktree.as_ref().is_some_and(|it| !it.exists()) =>
            {
                let hint = match isolation.landed {
                    Some(_) => "It has landed, so its work is on your branch.",
                    None => "`banyan resume` makes it, with all the run's work.",
                };
                return Err(Error::new(
                    Code::NotFound,
                    format!("run {} has no worktree now", run.id),
                )
                .hint(hint));
            }
            Some(Flow { worktree: Some(gone), .. }) if !gone.exists() => {
                return Err(lost_worktree(
                    gone,
                    "the run",
                    "end the run with `banyan kill --reason TEXT`",
                ));
            }
            Some(flow) => Workspace::discover(flow.worktree.as_ref().unwrap_or(&here.main))?,
            None => here.clone(),
        };
        Self::within(workspace, here.config()?, run, cancel)
    }

    pub fn within(workspace: Workspace, config: Config, run: Run, cancel: Cancel) -> Result<Self> {
        let options = run.state().ok().and_then(|state| Some(state.flow.as_ref()?.options.clone()));
        let (generated, config) =
            (config.generated(), config.driven_by(options.and_then(|it| it.driver)));
        let git = git_for(&workspace, &config, &generated, &run)?
            .with_patience(config.verify_timeout(), cancel.clone())
            .alone(run.state().is_ok_and(|it| it.is_unattended() && !it.status.is_final()));
        Ok(Self { config, git, generated, workspace, run, cancel })
    }

    /// The same, where the run works, if this is a single unit's worktree.
    pub fn home(&self) -> Result<Self> {
        let state = self.run.state()?;
        match state.is_apart(&self.workspace.place()) {
            true => self.at(state.flow()?.worktree.as_ref().unwrap_or(&self.workspace.main)),
            false => Ok(self.clone()),
        }
    }

    /// The same, in the worktree where `unit` was started.
    pub fn for_unit(&self, unit: &Unit) -> Result<Self> {
        let id = &unit.card.id;
        let place = unit
            .start
            .as_ref()
            .map(|start| start.worktree.as_ref().unwrap_or(&self.workspace.main));
        match place {
            Some(gone) if !gone.exists() => Err(lost_worktree(
                gone,
                id.as_str(),
                &format!("begin again with `banyan unit rollback {id}`"),
            )),
            Some(place) if *place != self.workspace.worktree => self.at(place),
            _ => Ok(self.clone()),
        }
    }

    pub fn at(&self, worktree: &std::path::Path) -> Result<Self> {
        let Self { config, run, cancel, .. } = self.clone();
        Self::within(Workspace::discover(worktree)?, config, run, cancel)
    }

    /// One for each checkout of a person's in which the run has worked, and that can still be read.
    pub fn in_checkouts(here: &Workspace, run: &Run) -> Vec<Self> {
        let Ok(state) = run.state() else { return Vec::new() };
        let at = |place: &Option<std::path::PathBuf>| {
            let there = Workspace::discover(place.as_ref().unwrap_or(&here.main))?;
            Self::within(there, here.config().unwrap_or_default(), run.clone(), Cancel::default())
        };
        let places = state.histories.iter().map(|history| &history.worktree);
        places.filter(|place| !state.is_own_worktree(place)).flat_map(at).collect()
    }

    /// `None` in a checkout that Banyan did not furnish.
    pub fn scratch(&self) -> Result<Option<Worktree>> {
        Worktree::at(&self.git, &self.config)
    }

    /// Whether the kernel holds this run's builders and checks.
    pub fn is_sandboxed(&self) -> Result<bool> {
        Ok(self.run.state()?.isolation().is_some() && self.config.sandboxed())
    }

    pub fn sandbox(&self) -> Result<Option<Sandbox>> {
        let worktree = if self.is_sandboxed()? { self.scratch()? } else { None };
        worktree.map(|worktree| worktree.sandbox(self.workspace.shared())).transpose()
    }

    /// Has `tree` outlive git's garbage collection.
    pub fn keep(&self, tree: &Tree) -> Result<()> {
        self.git.keep(self.run.id.as_str(), tree)
    }
}

/// Git as a run uses it. Its snapshots may do without a large by-product, but never without a lock
/// file or a file that the run names outright.
fn git_for(workspace: &Workspace, config: &Config, generated: &GlobSet, run: &Run) -> Result<Git> {
    let (generated, locks, run) = (generated.clone(), config.lock_files(), run.clone());
    let git = workspace.git()?.with_generated(generated.clone());
    Ok(git.with_spare(move |path| {
        // Asked each time, since the plan may come after this.
        let is_unnamed = |state: &State| {
            let steps = state.flow.iter().flat_map(|flow| &flow.workflow.steps);
            let cards = state.units.iter().flat_map(|unit| &unit.card.files);
            let mut named = cards.chain(steps.flat_map(|step| &step.files));
            !named.any(|entry| entry.trim_start_matches("./").as_bytes() == path.as_bytes())
        };
        generated.is_match(path.as_path())
            && !locks.is_match(path.as_path())
            && run.state().is_ok_and(|state| is_unnamed(&state))
    }))
}

fn lost_worktree(path: &std::path::Path, whose: &str, otherwise: &str) -> Error {
    Error::new(
        Code::NotFound,
        format!("{whose} began in the worktree {}, which is gone", path.display()),
    )
    .hint(format!("Put it back with `git worktree add`, or {otherwise}."))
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

/// The config's, or else the one detected when the run began, which no agent's edit can move.
pub fn test_command<'a>(config: &'a Config, flow: &'a Flow) -> Option<&'a Argv> {
    config.test_command().or(flow.test_command.as_ref().map(|command| &command.argv))
}
