//! Moves the person's checkout to a proven commit. Their uncommitted, untracked and ignored files are
//! kept, or it refuses.

use std::collections::BTreeSet;

use super::intent::Intent;
use super::source::Source;
use crate::git::{Change, Content, Contents, Git, new_sides, paths};
use crate::markdown::{code, listed};
use crate::model::{Code, Error, RepoPath, Result};
use crate::proof::merge::would_lose;

/// The branch that a landing would move.
pub(super) fn current_branch(git: &Git, source: &Source) -> Result<String> {
    let refuse = |why: String, hint: &str| Err(Error::new(Code::WrongState, why).hint(hint));
    let branch = git.branch()?;
    if let Some(what) = git.unfinished() {
        return refuse(
            format!("a {what} is under way in this checkout"),
            "Finish it or abort it first.",
        );
    }
    if git.tip_of(&branch)?.is_none() {
        return refuse(
            "this checkout is on no branch".into(),
            "Switch to the branch that should get the work.",
        );
    }
    if branch == source.name {
        return refuse(
            format!("this checkout is on {} itself", code(branch)),
            "Run this where the branch that should get the work is checked out.",
        );
    }
    Ok(branch)
}

/// The files that a landing changes, by what they hold now.
struct Survey {
    /// As the landing leaves them.
    arrived: Vec<Change>,
    /// As the old commit has them, as far as git sees.
    waiting: Vec<Change>,
    /// Neither.
    theirs: Vec<RepoPath>,
}

fn survey(git: &Git, intent: &Intent) -> Result<Survey> {
    let (old, new) = (git.tree_of(&intent.from)?, git.tree_of(&intent.to)?);
    let mut changes = git.diff(&old, &new)?;
    changes.retain(|change| !change.is_submodule());
    let all = BTreeSet::from_iter(paths(&changes));
    let (unlike_old, unlike_new) = (git.differing(&old, &all)?, git.differing(&new, &all)?);
    let (mut waiting, rest): (Vec<_>, Vec<_>) =
        changes.into_iter().partition(|it| !unlike_old.contains(&it.path));
    let (arrived, mut theirs): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|it| !unlike_new.contains(&it.path));
    // Git itself tells a file that was deleted from one that a sparse checkout leaves out, and
    // `obstacle` looks into a folder.
    let is_no_file = |it: &mut Change| git.on_disk(&it.path).is_none_or(|meta| meta.is_dir());
    waiting.extend(theirs.extract_if(.., is_no_file));
    Ok(Survey { arrived, waiting, theirs: paths(&theirs) })
}

/// Refuses if the move would overwrite something that no commit has. After a kill, git may have
/// changed part of the index and of the files already.
pub(super) fn require_room(git: &Git, intent: &Intent, is_resumed: bool) -> Result<()> {
    let Survey { arrived, waiting, mut theirs } = survey(git, intent)?;
    let contents = git.contents(&new_sides(&waiting), None)?;
    let gone = arrived
        .iter()
        .filter(|it| it.new.is_absent())
        .map(|it| (it.path.clone(), Content::Nothing));
    theirs.extend(git.obstacle(&Contents::from_iter(contents.clone().into_iter().chain(gone))));
    theirs.extend(would_lose(git, &waiting, &contents)?);
    let uncommitted = git.uncommitted_over()?;
    for change in waiting.iter().filter(|_| !is_resumed) {
        theirs.extend(uncommitted.contains_key(&change.path).then(|| change.path.clone()));
    }
    for change in &arrived {
        let staged = uncommitted.get(&change.path).and_then(|sides| sides.last());
        theirs.extend(
            staged
                .filter(|it| ![&change.old, &change.new].contains(it))
                .map(|_| change.path.clone()),
        );
    }
    let theirs = Vec::from_iter(BTreeSet::from_iter(theirs));
    if theirs.is_empty() {
        return Ok(());
    }
    let hint = match is_resumed {
        true => {
            "Git may have been writing it when the landing was cut short. Move it away, and run `banyan land` again."
        }
        false => {
            "Nothing of it was landed. Commit it or move it away, then run the same command again."
        }
    };
    let message = format!(
        "landing {} would overwrite what you have in {}, which no commit has",
        code(&intent.name),
        listed(&theirs)
    );
    Err(Error::new(Code::WrongState, message).hint(hint))
}

pub(super) fn advance(git: &Git, intent: &Intent) -> Result<()> {
    git.carry_over(&intent.from, &intent.to, &survey(git, intent)?.arrived)?;
    // A run in this checkout knows a merge by the first word.
    git.move_branch(
        &intent.onto,
        &intent.from,
        &intent.to,
        &format!("merge {}: landed by Banyan", intent.name),
    )
}

/// Writes the files that the person moved away so that a landing could be finished.
pub(super) fn fill_gaps(git: &Git, intent: &Intent) -> Result<()> {
    git.write_missing(&paths(&git.diff(&git.tree_of(&intent.from)?, &git.tree_of(&intent.to)?)?))
}

/// After a failure that changed no file, there is nothing to finish.
pub(super) fn give_up(git: &Git, intent: &Intent) -> Result<()> {
    if git.head()? == intent.from { forget_if_traceless(git, intent) } else { Ok(()) }
}

/// The record stays for as long as it explains uncommitted files.
pub(super) fn forget_if_traceless(git: &Git, intent: &Intent) -> Result<()> {
    let (arrived, uncommitted) =
        (survey(git, intent).map(|it| it.arrived), git.uncommitted_over()?);
    match arrived.iter().flatten().any(|change| uncommitted.contains_key(&change.path)) {
        true => Ok(()),
        false => Intent::clear(git),
    }
}
