//! Where a run's scratch worktrees lie, and how the run opens one: for a unit, or to stand in for the
//! checkout.

use std::path::{Path, PathBuf};

use super::execute::prepare;
use crate::fs::{self, Lock};
use crate::git::Tree;
use crate::history;
use crate::model::{Argv, Code, Error, Result, UnitId};
use crate::run::{Context, Owner, Ran, Reach, Run, State};
use crate::scratch::{self, Contents, Worktree};

/// Begins the name of a worktree that holds nobody's work. No unit's id begins so.
const SPARE: &str = "_";
const BEHIND: &str = "the dependencies have changed, so the last checks run in a worktree; install them in your checkout";

/// The folders that may hold the run's worktrees. The first is where release 0.1.0 made them.
pub fn folders(run: &Run, state: &State) -> Vec<PathBuf> {
    let released = fs::resolve(&run.dir.with_file_name(".worktrees").join(run.id.as_str()));
    let own = state.flow.as_ref().and_then(|flow| flow.worktrees.clone());
    std::iter::once(released).chain(own).collect()
}

/// Where the unit's worktree may be.
pub fn of_unit(run: &Run, state: &State, id: &UnitId) -> Vec<PathBuf> {
    folders(run, state).iter().map(|folder| folder.join(id.as_str())).collect()
}

/// A folder that has gone is chosen anew, so that a change of `worktree_dir` takes effect.
pub(super) fn folder(home: &Context) -> Result<PathBuf> {
    let _lock = Lock::acquire(&home.run.dir.join(".worktrees.lock"))?;
    if let Some(known) = home.run.state()?.flow()?.worktrees.clone().filter(|it| it.is_dir()) {
        return Ok(known);
    }
    let folder = scratch::new_folder(&home.workspace, &home.config, home.run.id.as_str())?;
    home.run.update(|tx| tx.state.flow_mut().map(|flow| flow.worktrees = Some(folder.clone())))?;
    Ok(folder)
}

/// Makes the worktree `name` afresh from `tree`, a snapshot of `home`. `what` names it in an error.
pub fn open(home: &Context, name: &str, what: &str, tree: &Tree) -> Result<Context> {
    let (path, state) = (folder(home)?.join(name), home.run.state()?);
    scratch::remove(&home.git, &path)?;
    let contents = Contents {
        commit: &home.git.head()?,
        branch: None,
        tree: Some(tree),
        installed_for: state.flow()?.before_worktrees.as_ref().unwrap_or(tree),
    };
    open_at(home, &path, contents, (name.trim_start_matches(SPARE), what))
}

/// Makes a worktree at `path`, furnished from `home`. `name` begins the name of its log.
pub(super) fn open_at(
    home: &Context,
    path: &Path,
    contents: Contents,
    (name, what): (&str, &str),
) -> Result<Context> {
    let (log, mut last) = (format!("{name}-setup"), None);
    let mut run = |argv: &Argv| Ok(last.insert(prepare(&home.at(path)?, argv, &log)?).passed());
    let is_ready = Worktree::open(&home.git, &home.config, path, contents, &mut run, &home.cancel)?;
    let Some(failed) = last.filter(|_| !is_ready) else { return home.at(path) };
    let (failed, remedy) = match home.config.worktree_setup() {
        Some(setup) if failed.argv.0.ends_with(&setup.0) => {
            (Ran { argv: setup.clone(), ..failed }, "fix worktree_setup")
        }
        _ => (failed, "fix the cause, or name the install command as worktree_setup"),
    };
    Err(Error::new(Code::UnitFailed, format!("{what} could not be set up: {}", failed.describe()))
        .hint(format!(
            "Read `banyan artifact get {}`, {remedy}, then run `banyan resume`.",
            failed.output
        )))
}

/// After the person has mended what a worktree lacked. A set-up that fails shows in the next check.
pub(super) fn furnish_again(context: &Context) -> Result<()> {
    let Some(mut worktree) = context.scratch()? else { return Ok(()) };
    let mut run = |argv: &Argv| Ok(prepare(context, argv, "run-setup")?.passed());
    history::during(context, Owner::Check(None), Reach::Everything, |_| {
        worktree.furnish_again(&mut run)
    })
    .map(drop)
}

/// Installs again in a scratch worktree whose manifests have changed. Returns a command that failed.
pub fn refresh(context: &Context, name: &str) -> Result<Option<Ran>> {
    let Some(mut worktree) = context.scratch()? else { return Ok(None) };
    let (log, mut last) = (format!("{name}-install"), None);
    let mut run = |argv: &Argv| Ok(last.insert(prepare(context, argv, &log)?).passed());
    let is_ready = worktree.refresh(&mut run)?;
    Ok(last.filter(|_| !is_ready))
}

/// A worktree with `home`'s files as they are now, and the dependencies that they call for. It
/// serves until `remove_spares`.
pub fn copy_of(home: &Context) -> Result<Context> {
    let tree = home.git.kept_snapshot(home.run.id.as_str())?;
    let name = format!("{SPARE}{}", tree.short());
    let path = folder(home)?.join(&name);
    if path.exists() {
        return home.at(&path);
    }
    open(home, &name, "a worktree", &tree).inspect_err(|_| drop(scratch::remove(&home.git, &path)))
}

/// Where a check of the checkout must run instead, because units have changed its manifests and
/// Banyan installs nothing there.
pub fn stand_in(context: &Context) -> Result<Option<Context>> {
    let state = context.run.state()?;
    let flow = state.flow.as_ref().filter(|flow| flow.worktree == context.workspace.place());
    let Some(before) = flow.and_then(|flow| flow.before_worktrees.as_ref()) else {
        return Ok(None);
    };
    if context.scratch()?.is_some() {
        return refresh(context, "combined").map(|_| None);
    }
    if !scratch::dependencies_differ(&context.git, before, &context.git.snapshot()?)? {
        return Ok(None);
    }
    if context.run.leave_to_do("install the dependencies, which have changed".into())? {
        context.run.note(BEHIND)?;
    }
    copy_of(context).map(Some)
}

/// Removes what `copy_of` made, and the run's folders once they are empty.
pub fn remove_spares(home: &Context) -> Result<()> {
    for folder in folders(&home.run, &*home.run.state()?) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(SPARE) {
                scratch::remove(&home.git, &entry.path())?;
            }
        }
        let _ = std::fs::remove_dir(&folder);
        scratch::remove_empty_parents(&folder);
    }
    Ok(())
}
