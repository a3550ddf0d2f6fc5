//! Writes earlier or proven versions of files into a worktree: whole or not at all, and only after
//! keeping what is there.

use std::collections::BTreeMap;

use super::timeline::Version;
use super::writer::{during, keep_exact};
use crate::git::{Contents, Git, Side, Tree};
use crate::markdown::code;
use crate::model::{Code, Error, RepoPath, Result};
use crate::run::{Context, Owner, Reach};

/// Gives each path that version. `seen` is the tree on which that was decided.
pub fn put_back(context: &Context, owner: Owner, seen: &Tree, versions: &[Version]) -> Result<()> {
    let (git, state) = (&context.git, context.run.state()?);
    let kept = state.history(&context.workspace.place()).into_iter().flat_map(|it| &it.exact);
    let (mut contents, mut rest) = (Contents::new(), Vec::from_iter(versions));
    for (at, exact) in kept.rev() {
        let may_hold = |version: &Version| version.held.contains(at) && !version.side.is_absent();
        if rest.iter().any(|version| may_hold(version)) {
            let files = git.entries(exact.files.id())?;
            let found = rest.extract_if(.., |it| may_hold(it) && files.contains_key(&it.path));
            contents.append(&mut git.contents(&sides(found), Some(exact))?);
        }
    }
    contents.append(&mut git.contents(&sides(rest), None)?);
    write(context, owner, seen, &sides(versions), &contents)
}

fn sides<'a>(versions: impl IntoIterator<Item = &'a Version>) -> BTreeMap<RepoPath, Side> {
    versions.into_iter().map(|it| (it.path.clone(), it.side.clone())).collect()
}

/// Writes `contents`, which git will see as `sides`, unless one of them has changed since `seen`.
pub fn write(
    context: &Context,
    owner: Owner,
    seen: &Tree,
    sides: &BTreeMap<RepoPath, Side>,
    contents: &Contents,
) -> Result<()> {
    let git = &context.git;
    require_room(git, contents)?;
    if contents.is_empty() {
        return Ok(());
    }
    let toward = git.with_sides(seen, sides)?;
    context.keep(&toward)?;
    let written = during(context, owner, Reach::Toward(toward), |now| {
        if let Some(edit) = git.diff(seen, now)?.iter().find(|it| contents.contains_key(&it.path)) {
            return Err(Error::new(Code::Stale, format!("{} has just changed", code(&edit.path)))
                .hint("Nothing was overwritten. Run the command again."));
        }
        keep_exact(context, contents.keys())?;
        git.write_files(contents)
    });
    written.map(drop)
}

pub(super) fn require_room(git: &Git, contents: &Contents) -> Result<()> {
    if let Some(file) = git.obstacle(contents) {
        let is_above = contents.keys().any(|path| path.as_path().starts_with(file.as_path()));
        let why = if is_above { "is no longer a directory" } else { "lies where a file must go" };
        return Err(Error::new(Code::WrongState, format!("{} {why}", code(file)))
            .hint("Move it out of the way first."));
    }
    Ok(())
}
