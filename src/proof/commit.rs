//! `--commit`: commits a proven unit's own files, and finds what git's hooks changed meanwhile.

use crate::git::paths;
use crate::history::{self, is_litter};
use crate::markdown::{code, listed};
use crate::model::{Code, Error, RepoPath, Result, text};
use crate::run::{Context, Owner, Reach, Receipt, State, Unit};

/// How an attempt to commit ended.
pub enum Commit {
    Made(String),
    /// Why none was tried. The work is proven all the same.
    Skipped(String),
    /// By a hook, or for want of a signature.
    Refused(Error),
}

pub fn attempt(context: &Context, state: &State, unit: &Unit, receipt: &Receipt) -> Result<Commit> {
    if let Some(why) = obstacle(context, state, unit, receipt)? {
        return Ok(Commit::Skipped(why));
    }
    let (id, proof) = (&unit.card.id, text::list(unit.card.verify.iter().map(code), usize::MAX));
    let title = Some(text::clip(&unit.card.title, 72)).filter(|title| !title.is_empty());
    let title = title.unwrap_or(id.to_string());
    let message = format!("{title}\n\nUnit {id} of run {}, verified by {proof}.", context.run.id);
    // A lock file is a by-product, but a manifest that is committed without it does not install.
    let (locks, mut files) = (context.config.lock_files(), receipt.changed.clone());
    if files.iter().any(|path| crate::scratch::is_manifest(path.as_path())) {
        let is_theirs = |path| unit.start.iter().any(|start| start.dirty.contains(path));
        let own = receipt.by_products.iter().filter(|it| locks.is_match(it.as_path()));
        files.extend(own.filter(|path| !is_theirs(path)).cloned());
    }
    let ((before, made), after) =
        history::during(context, Owner::Hook, Reach::Everything, |now| {
            Ok((now.clone(), context.git.commit_only(&files, &text::printable(&message))))
        })?;
    let mut rewritten = paths(&context.git.diff(&before, &after)?);
    rewritten.retain(|path| receipt.changed.contains(path) || !is_litter(&context.generated, path));
    rewritten.sort_by_key(|path| !receipt.changed.contains(path));
    if !rewritten.is_empty() {
        context
            .run
            .note(format!("a git hook rewrote {} after {id} was verified", listed(&rewritten)))?;
    }
    match made {
        Ok(Some(commit)) => Ok(Commit::Made(commit)),
        Ok(None) => Ok(Commit::Skipped("its changes are committed already".into())),
        Err(error) if error.code == Code::Cancelled => Err(error),
        Err(refusal) => Ok(Commit::Refused(refusal)),
    }
}

/// Why a commit of the unit's files would hold more than its work, or would not stand by itself.
fn obstacle(
    context: &Context,
    state: &State,
    unit: &Unit,
    receipt: &Receipt,
) -> Result<Option<String>> {
    let shared = history::judge(context)?.work(unit).shared;
    let dirty = unit.start.iter().flat_map(|start| &start.dirty);
    let theirs = Vec::from_iter(dirty.chain(&unit.accepted).chain(&shared));
    let mixed: Vec<RepoPath> =
        receipt.changed.iter().filter(|path| theirs.contains(path)).cloned().collect();
    if !mixed.is_empty() {
        return Ok(Some(format!(
            "{} already held uncommitted edits or lies outside its files, and a commit would take that along",
            listed(&mixed)
        )));
    }
    let needed = unit.card.depends_on.iter().filter_map(|id| state.unit(id).ok());
    for other in needed.filter(|other| other.commit.is_none()) {
        let uncommitted = context.git.uncommitted()?;
        if other
            .receipts
            .last()
            .iter()
            .flat_map(|it| &it.changed)
            .any(|it| uncommitted.contains(it))
        {
            return Ok(Some(format!("it builds on {}, which is not committed", other.card.id)));
        }
    }
    Ok(None)
}
