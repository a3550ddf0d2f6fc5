//! Starts and finishes a unit. Only `finish` makes a unit's row say `done`.

use super::changes::{Sorter, listed};
use super::{Context, suite, verify};
use crate::markdown::code;
use crate::model::{self, Actor, Code, Error, RepoPath, Result, UnitId, text};
use crate::run::{Phase, Receipt, Start, State, Unit};

pub fn start(context: &Context, actor: &Actor, id: &UnitId) -> Result<()> {
    suite::baseline(context)?;
    let boundary = context.run.state()?.unit(id)?.boundary()?;
    let start = Start {
        time: model::now(),
        head: context.git.head()?,
        dirty: context
            .git
            .uncommitted()?
            .into_iter()
            .filter(|path| boundary.contains(path))
            .collect(),
        tree: context.kept_snapshot()?,
    };
    context.run.update(|tx| {
        let unit = tx.state.unit_mut(id)?;
        let line = format!("{id} started: {}", text::clip(&unit.card.title, 200));
        unit.enter(Phase::Validated);
        unit.start = Some(start);
        tx.log(actor, line);
        Ok(())
    })
}

/// Why the unit's last receipt no longer describes it, if so.
pub fn staleness(
    context: &Context,
    state: &State,
    unit: &Unit,
    receipt: &Receipt,
) -> Result<Option<String>> {
    if receipt.card_sha256 != unit.card_hash() {
        return Ok(Some("its card changed".into()));
    }
    let since = context.git.diff(&receipt.tree_after, &context.git.snapshot()?)?;
    let sorted = Sorter::new(context, &state.by_products, Some(unit))?.sort(since);
    let changed: Vec<RepoPath> =
        sorted.inside.into_iter().chain(sorted.strays).map(|change| change.path).collect();
    Ok((!changed.is_empty()).then(|| format!("{} changed", listed(&changed))))
}

pub fn finish(context: &Context, id: &UnitId) -> Result<()> {
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    let start = verify::started(unit)?;
    let receipt =
        unit.receipts.last().filter(|_| unit.phase == Phase::Verified).ok_or_else(|| {
            Error::new(Code::WrongState, format!("{id} is not verified"))
                .hint(format!("Run `banyan unit verify {id}`."))
        })?;
    if let Some(why) = staleness(context, &state, unit, receipt)? {
        let message = format!("the receipt of {id} is stale: {why} after it was verified");
        context.run.update(|tx| {
            let unit = tx.state.unit_mut(id)?;
            (unit.phase, unit.claimed) = (Phase::Applied, true);
            tx.note(&message);
            Ok(())
        })?;
        return Err(
            Error::new(Code::Stale, message).hint(format!("Run `banyan unit verify {id}` again."))
        );
    }
    let moved = context.git.head()? != start.head;
    let commits = state.flow.as_ref().is_some_and(|flow| flow.options.commit);
    let committed = commits.then(|| commit(context, unit, start, receipt));
    context.run.update(|tx| {
        if moved {
            tx.note(format!("HEAD moved while {id} was under way; the unit is judged by its files, whatever was committed"));
        }
        let outcome = match &committed {
            None => String::new(),
            Some(Ok(commit)) => format!(", committed as {commit}"),
            Some(Err(why)) => format!(", but not committed: {why}"),
        };
        let unit = tx.state.unit_mut(id)?;
        unit.enter(Phase::Complete);
unit.commit = committed.and_then(Result::ok);
        tx.note(format!("{id} done{outcome}"));
        Ok(())
    })
}

/// The commit, or why there is none. The work is proven either way.
fn commit(
    context: &Context,
    unit: &Unit,
    start: &Start,
    receipt: &Receipt,
) -> Result<String, String> {
    let mixed: Vec<RepoPath> =
        receipt.changed.iter().filter(|path| start.dirty.contains(path)).cloned().collect();
    if !mixed.is_empty() {
        return Err(format!(
            "{} already held uncommitted edits, which a commit would take along",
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
