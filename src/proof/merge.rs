//! Moves a unit's verified change from its own worktree into the user's, whole or not at all.

use std::collections::BTreeSet;

use super::{holds, ignored, places};
use crate::git::{Change, Content, Contents, Git, new_sides, old_sides, paths};
use crate::history::{self, undo};
use crate::markdown::listed;
use crate::model::{Code, Error, RepoPath, Result, UnitId};
use crate::run::{Context, Owner, Reach, Receipt, Unit};

/// Returns the unit as it then stands in the user's tree. Applying it twice is harmless.
pub fn apply(home: &Context, own: &Context, unit: &Unit, receipt: &Receipt) -> Result<Unit> {
    let (git, id) = (&home.git, &unit.card.id);
    let now = history::take_over(home)?;
    let edited = BTreeSet::from_iter(paths(&git.diff(&receipt.tree_before, &now)?));
    // Lock files are by-products, but one that is left behind no longer matches its manifest.
    let is_lock = |path: &RepoPath| {
        receipt.by_products.contains(path) && home.config.lock_files().is_match(path.as_path())
    };
    let is_units = |path: &RepoPath| receipt.changed.binary_search(path).is_ok();
    let mut missing = git.diff(&now, &history::judge(own)?.now)?;
    missing.retain(|change| is_units(&change.path) || is_lock(&change.path));
    // A file that git ignores is in no snapshot, but it is the user's all the same.
    let is_users = |change: &Change| {
        edited.contains(&change.path)
            || change.is_added() && git.on_disk(&change.path).is_some_and(|meta| !meta.is_dir())
    };
    let clashing = Vec::from_iter(missing.extract_if(.., |it| it.is_submodule() || is_users(it)));
    let (mut conflicts, locks): (Vec<_>, Vec<_>) = paths(&clashing).into_iter().partition(is_units);

    // From the disk, so that a file which the unit only stopped tracking stays a file.
    let contents = own.git.read_files(missing.iter().map(|change| &change.path))?;
    conflicts.extend(git.obstacle(&contents));
    let would_lose = would_lose(git, &missing, &contents)?;
    if !conflicts.is_empty() || !would_lose.iter().all(|path| unit.would_lose.contains(path)) {
        let message = format!(
            "{id} cannot be applied to {}",
            listed(&[&conflicts[..], &would_lose].concat())
        );
        home.run.update(|tx| {
            let unit = tx.state.unit_mut(id)?;
            (unit.conflicts, unit.would_lose) = (conflicts, would_lose);
            holds::raise(tx, &home.config);
            Ok(())
        })?;
        return Err(Error::new(Code::Held, message));
    }
    let is_kept = |it: &mut Change| it.new.is_absent() && contents[&it.path] != Content::Nothing;
    let untracked = paths(&Vec::from_iter(missing.extract_if(.., is_kept)));
    undo::write(home, Owner::Merge(id.clone()), &now, &new_sides(&missing), &contents)?;
    ignored::bring_home(home, own, id.as_str(), &receipt.ignored)?;
    let has_manifest = receipt.changed.iter().any(|it| crate::scratch::is_manifest(it.as_path()));
    let locks = if has_manifest { renew_lock_files(home, id, locks)? } else { locks };
    for (files, what) in [
        (
            locks,
            format!("changed both in your tree and in {id}; yours stays, so generate it again"),
        ),
        (
            untracked,
            format!(
                "stays on disk, though {id} stopped tracking it; `git rm --cached` does that here"
            ),
        ),
    ] {
        if !files.is_empty() {
            home.run.note(format!("{} {what}", listed(&files)))?;
        }
    }
    at_home(home, unit)
}

/// Has the package manager bring `locks` up to the merged manifests. Returns those that it did not.
fn renew_lock_files(
    home: &Context,
    id: &UnitId,
    mut locks: Vec<RepoPath>,
) -> Result<Vec<RepoPath>> {
    if locks.is_empty() {
        return Ok(locks);
    }
    let before = history::take_over(home)?;
    let copy = match places::copy_of(home) {
        Err(error) if error.code == Code::UnitFailed => return Ok(locks),
        copy => copy?,
    };
    let mut behind = home.git.diff(&before, &copy.git.snapshot()?)?;
    behind.retain(|change| locks.contains(&change.path));
    let contents = copy.git.read_files(&paths(&behind))?;
    undo::write(home, Owner::Merge(id.clone()), &before, &new_sides(&behind), &contents)?;
    if !behind.is_empty() {
        let files = listed(&paths(&behind));
        home.run.note(format!("{files} changed in {id} too, and was generated again"))?;
    }
    locks.retain(|path| !contents.contains_key(path));
    Ok(locks)
}

/// The files that hold lines which a filter hides from git, and which `contents` lacks.
pub fn would_lose(git: &Git, changes: &[Change], contents: &Contents) -> Result<Vec<RepoPath>> {
    fn lines(content: &Content) -> BTreeSet<&[u8]> {
        let Content::File { bytes, .. } = content else { return BTreeSet::new() };
        bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect()
    }
    let seen = git.contents(&old_sides(changes), None)?;
    let mut on_disk = git.read_files(seen.keys())?;
    on_disk.retain(|path, whole| {
        let (seen, kept) = (lines(&seen[path]), lines(&contents[path]));
        lines(whole).difference(&seen).any(|hidden| !hidden.is_empty() && !kept.contains(hidden))
    });
    Ok(on_disk.into_keys().collect())
}

/// In the user's history, the unit starts with its merge.
fn at_home(home: &Context, unit: &Unit) -> Result<Unit> {
    let (state, id, mut unit) = (home.run.state()?, unit.card.id.clone(), unit.clone());
    let place = home.workspace.place();
    let spans = state.history(&place).map_or(&[][..], |history| &history.spans);
    let undone = spans.iter().rposition(|span| span.owner == Owner::Rollback(id.clone()));
    let mut merges = (undone.unwrap_or(0)..spans.len())
        .filter(|&at| spans[at].owner == Owner::Merge(id.clone()));
    if let Some(start) = &mut unit.start {
        (start.at, start.verified_at) = (merges.next().unwrap_or(spans.len()), Some(spans.len()));
        start.worktree = place;
    }
    Ok(unit)
}

/// Undoes `apply` after a refused commit. What the hooks mended goes back to the unit's worktree.
pub fn withdraw(home: &Context, own: &Context, merged: &Unit, receipt: &Receipt) -> Result<()> {
    let judge = history::judge(home)?;
    let mut mended = paths(&home.git.diff(&receipt.tree_after, &judge.now)?);
    mended.retain(|path| receipt.changed.contains(path));
    let mended = home.git.read_files(&mended)?;
    history::during(own, Owner::Hook, Reach::Everything, |_| own.git.write_files(&mended))?;
    let owner = Owner::Rollback(merged.card.id.clone());
    undo::put_back(home, owner, &judge.now, &judge.undoing(merged).back_to)
}
