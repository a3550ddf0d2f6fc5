//! An isolated run's branch and worktree: making them, and finding them again.

use super::{commit, places};
use crate::git::{Git, is_repository};
use crate::markdown::code;
use crate::model::{Code, Error, Result};
use crate::run::{self, Context, Isolation, Run, branch_of};
use crate::scratch::{self, Contents};
use crate::workspace::Workspace;

/// No unit's id begins so.
const WORKTREE: &str = "@run";

/// The commit from which a run with these settings would start now.
fn base(workspace: &Workspace, isolation: &Isolation) -> Result<String> {
    let git = workspace.git()?;
    let Some(earlier) = &isolation.after else {
        return git.resolve(isolation.from.as_deref().unwrap_or("HEAD"));
    };
    let earlier = followed(workspace, earlier)?;
    match &earlier.state()?.isolation().and_then(|it| it.landed.clone()) {
        Some(landed) if git.contains("HEAD", &landed.commit) => git.head(),
        Some(landed) => Ok(landed.commit.clone()),
        None if earlier.is_executing() => {
            Err(Error::new(Code::RunBusy, format!("run {} is still executing", earlier.id)).hint(
                "Wait for it to end, or queue the follow-up with `banyan queue add --after`.",
            ))
        }
        None => work(&git, &earlier),
    }
}

/// The commit that has all the run's work. It is a scratch commit while the run owes a real one.
pub fn work(git: &Git, run: &Run) -> Result<String> {
    let state = run.state()?;
    state
        .isolation()
        .and_then(|it| it.draft.clone())
        .filter(|_| commit::is_owed(&state))
        .map_or_else(|| tip(git, run), Ok)
}

/// Settles where the run starts, unless that is settled.
pub fn settle(workspace: &Workspace, isolation: &mut Isolation) -> Result<String> {
    if isolation.base.is_none() {
        isolation.base = Some(base(workspace, isolation)?);
        if let Some(name) = &isolation.after {
            let earlier = followed(workspace, name)?.state()?;
            let unlanded = earlier.isolation().filter(|it| it.landed.is_none());
            isolation.is_on_scratch =
                unlanded.is_some_and(|it| commit::is_owed(&earlier) || it.is_on_scratch);
        }
    }
    Ok(isolation.base.clone().unwrap_or_default())
}

/// The isolated run that `name` names.
pub fn followed(workspace: &Workspace, name: &str) -> Result<Run> {
    let (run, _) =
        run::select(workspace, Some(name.trim_start_matches("banyan/")), run::Intent::Read)?;
    if run.state()?.isolation().is_none() {
        return Err(Error::new(
            Code::WrongState,
            format!("run {} has no branch of its own", run.id),
        )
        .hint("Its work is in your checkout. Commit that, and use `banyan run --isolate`."));
    }
    Ok(run)
}

pub fn tip(git: &Git, run: &Run) -> Result<String> {
    let branch = branch_of(&run.id);
    git.tip_of(&branch)?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("run {} has no branch {}", run.id, code(&branch)))
            .hint("If it has not started, it has none yet. If the branch was deleted, `git fsck --lost-found` finds its commits.")
    })
}

/// The context in which the run works, from any context of its. An isolated run's worktree is made
/// if it is not there: at its first execution, or with all its work after someone removed it.
pub fn enter(here: &Context) -> Result<Context> {
    let state = here.run.state()?;
    let Some((flow, isolation)) = state.flow.as_ref().zip(state.isolation()) else {
        return Ok(here.clone());
    };
    let known = flow.worktree.as_ref().filter(|_| isolation.is_open);
    if let Some(path) = known.filter(|path| is_repository(path)) {
        let own = here.at(path)?;
        if state.failure.as_ref().is_some_and(|failure| failure.code == Code::WorktreeUnfit) {
            places::furnish_again(&own)?;
        }
        return Ok(own);
    }
    tracing::debug!("opening the run's worktree");
    let origin = isolation.origin.as_ref().filter(|path| is_repository(path));
    let origin = here.at(origin.map_or(here.workspace.shared(), |path| path))?;
    let (git, branch) = (&origin.git, branch_of(&here.run.id));
    let mut settled = isolation.clone();
    let base = settle(&origin.workspace, &mut settled)?;
    if known.is_none() && git.tip_of(&branch)?.is_some_and(|tip| tip != base) {
        return Err(Error::new(
            Code::WrongState,
            format!("the branch {} is there already", code(&branch)),
        )
        .hint("Rename it with `git branch -m`, then run `banyan resume`."));
    }
    if isolation.base.is_none() {
        here.run.update(|tx| tx.state.isolation_mut().map(|it| *it = settled))?;
    }
    let path = match known {
        Some(path) => path.clone(),
        None => places::folder(&origin)?.join(WORKTREE),
    };
    if known.is_some() && path.exists() {
        return Err(Error::new(
            Code::WrongState,
            format!("{} is no longer a worktree", path.display()),
        )
        .hint(
            "Move it away, then run `banyan resume`, which makes it again with the run's work.",
        ));
    }
    scratch::remove(git, &path)?;
    let tree = known.and_then(|_| state.history(&flow.worktree)).map(|history| history.last());
    let contents = Contents {
        commit: &base,
        branch: Some(&branch),
        tree,
        installed_for: &git.tree_of("HEAD")?,
    };
    let own = places::open_at(&origin, &path, contents, ("run", "the run's worktree"))?;
    tracing::debug!("the run's worktree is ready");
    if tree.is_some() {
        own.git.stage(&own.git.tree_of("HEAD")?)?;
    }
    here.run.update(|tx| {
        let place = code(path.display());
        if known.is_some() {
            tx.note(format!(
                "the worktree was gone, so it is made again at {place}, with the run's work"
            ));
            return Ok(());
        }
        tx.note(format!("working on the branch {} from {:.10}, in {place}", code(&branch), base));
        let flow = tx.state.flow_mut()?;
        (flow.worktree, flow.branch) = (own.workspace.place(), Some(branch));
        flow.test_command = own.workspace.test_command(&own.config);
        tx.state.isolation_mut().map(|isolation| isolation.is_open = true)
    })?;
    Ok(own)
}
