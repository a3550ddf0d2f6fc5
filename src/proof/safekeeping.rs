//! The person's own ignored files: which of them are kept before a unit, and what is said of a loss.

use walkdir::{DirEntry, WalkDir};

use super::ignored::is_bulk;
use crate::git::Ignored;
use crate::history::copies;
use crate::markdown::listed;
use crate::model::{RepoPath, Result};
use crate::run::{Context, Unit};

/// A worktree that Banyan made holds nothing of the person's.
pub fn copy_persons(context: &Context, ignored: &Ignored) -> Result<()> {
    if !is_persons(context)? {
        return Ok(());
    }
    let top = context.git.top();
    let is_bulk_folder = |entry: &DirEntry| {
        entry.file_type().is_dir()
            && RepoPath::under(top, entry.path()).is_some_and(|it| is_bulk(context, &it))
    };
    let files_in = |folder: &RepoPath| {
        let walk = WalkDir::new(top.join(folder.as_path())).into_iter();
        let found = walk.filter_entry(|it| !is_bulk_folder(it)).flatten();
        let files = found.filter(|it| !it.file_type().is_dir());
        files.filter_map(|it| RepoPath::under(top, it.path())).take(copies::MOST_FILES + 1)
    };
    let few = Vec::from_iter(ignored.files().filter(|path| !is_bulk(context, path)).cloned());
    let mut many = Vec::from_iter(ignored.folders().flat_map(files_in));
    many.retain(|path| !context.generated.is_match(path.as_path()));
    copies::keep(context, &few, &many)
}

fn is_persons(context: &Context) -> Result<bool> {
    Ok(!context.run.state()?.is_own_worktree(&context.workspace.place()))
}

/// Says which of the person's ignored files the unit's time saw deleted, or written by no check.
pub fn tell_of_losses(context: &Context, unit: &Unit, written: &[RepoPath]) -> Result<()> {
    let Some(before) = context.run.ignored_at_start(unit) else { return Ok(()) };
    let is_lost = |path: &&RepoPath| {
        (written.contains(path) || context.git.on_disk(path).is_none()) && !is_bulk(context, path)
    };
    let lost = Vec::from_iter(before.files().chain(before.folders()).filter(is_lost).cloned());
    if lost.is_empty() || !is_persons(context)? {
        return Ok(());
    }
    let spoilt = copies::drop_spoilt(context, &lost);
    let copies = match spoilt.is_empty() {
        true => "`banyan restore` lists the copies".into(),
        false => format!(
            "there was no room to copy {}, and `banyan restore` lists any others",
            listed(&spoilt)
        ),
    };
    let (lost, id) = (listed(&lost), &unit.card.id);
    context.run.note_once(format!(
        "your ignored {lost} changed or went while {id} was under way; {copies}"
    ))
}
