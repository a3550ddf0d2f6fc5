//! `--commit`: commits a proven unit's own files, and finds what git's hooks changed meanwhile.

use super::attribution::{Attribution, listed};
use crate::git::{Change, Tree};
use crate::markdown::code;
use crate::model::{RepoPath, Result, text};
use crate::run::{Context, Receipt, Start, State, Unit};

pub struct Attempt {
    /// The commit, or why there is none. The work is proven either way.
    pub outcome: Result<String, String>,
    /// No receipt covers these. A hook may also write and then refuse the commit.
    pub rewritten: Vec<Change>,
    pub tree_after: Tree,
}

/// `before` is the tree as it stands.
pub fn attempt(
    context: &Context,
    state: &State,
    unit: &Unit,
    (start, receipt): (&Start, &Receipt),
    before: &Tree,
) -> Result<Attempt> {
    let outcome = make(context, unit, start, receipt);
    let tree_after = context.git.snapshot()?;
    let changes = context.git.diff(before, &tree_after)?;
    let sorted = Attribution::for_unit(context, state, unit)?.sort(changes);
    Ok(Attempt { outcome, rewritten: sorted.counted().cloned().collect(), tree_after })
}

fn make(
    context: &Context,
    unit: &Unit,
    start: &Start,
    receipt: &Receipt,
) -> Result<String, String> {
    let mixed: Vec<RepoPath> = receipt
        .changed
        .iter()
        .filter(|path| start.dirty.contains(path) || unit.accepted.contains(path))
        .cloned()
        .collect();
    if !mixed.is_empty() {
        return Err(format!(
            "{} already held uncommitted edits or lies outside its files, and a commit would take that along",
            listed(&mixed)
        ));
    }
    let proof = text::list(unit.card.verify.iter().map(code), usize::MAX);
    let title = Some(text::clip(&unit.card.title, 72)).filter(|title| !title.is_empty());
    let message = format!(
        "{}\n\nUnit {} of run {}, verified by {proof}.",
        title.unwrap_or(unit.card.id.to_string()),
        unit.card.id,
        context.run.id
    );
    match context.git.commit_only(&receipt.changed, &text::printable(&message)) {
        Ok(commit) => commit.ok_or_else(|| "its changes are committed already".into()),
        Err(refused) => Err(text::clip(&refused.message, 400)),
    }
}
