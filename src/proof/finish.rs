//! Finishes a unit whose receipt still holds. Only this makes a unit's row say `done`.

use super::commit::{self, Commit};
use super::verify::{self, Mode};
use super::{branch, holds, merge, worktrees};
use crate::history::{self, Judge};
use crate::markdown::listed;
use crate::model::{self, Code, Error, Result, UnitId, text};
use crate::run::{Context, Phase, Stage, Unit};

/// With `mending`, only a checkpoint stands in the way: an agent may itself undo what it was held for.
pub fn require_unheld(context: &Context, id: &UnitId, mending: bool) -> Result<()> {
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    verify::started(unit)?;
    let at_red = unit.receipts.last().is_some_and(|receipt| receipt.stage == Stage::Red);
    let hold = holds::of(&state, &context.config, unit);
    match hold.filter(|hold| !mending || at_red && hold.kind == crate::run::WaitKind::Checkpoint) {
        Some(hold) => {
            Err(Error::new(Code::Held, hold.reason).hint("A person must run `banyan approve`."))
        }
        None => Ok(()),
    }
}

/// Sends a unit whose receipt no longer describes it back to be verified, and refuses.
pub fn require_fresh(context: &Context, id: &UnitId) -> Result<()> {
    let own = &context.for_unit(context.run.state()?.unit(id)?)?;
    history::take_over(own)?;
    let judge = history::judge(own)?;
    let Some(why) = staleness(&judge, judge.state.unit(id)?) else { return Ok(()) };
    let message = format!("the receipt of {id} is stale: {why} after it was verified");
    context.run.update(|tx| {
        tx.state.unit_mut(id)?.claim_again();
        tx.note(&message);
        holds::raise(tx, &context.config);
        Ok(())
    })?;
    Err(Error::new(Code::Stale, message).hint(format!("Run `banyan unit verify {id}` again.")))
}

/// Why the last receipt of a unit that is under way no longer describes its worktree, if so.
pub fn staleness(judge: &Judge, unit: &Unit) -> Option<String> {
    if unit.receipts.last()?.card_sha256 != unit.card_hash() {
        return Some("its card changed".into());
    }
    let changed = judge.since_receipt(unit);
    (!changed.is_empty()).then(|| format!("{} changed", listed(&changed)))
}

/// A hook often mends a file and then refuses the commit, so after one refusal the unit is proven
/// and committed again.
pub fn finish(context: &Context, id: &UnitId) -> Result<()> {
    let Some(refusal) = try_finish(context, id)? else { return Ok(()) };
    let words = text::clip(&refusal.message, 1000);
    let unit = context.run.update(|tx| {
        tx.note(format!("{id} is not committed: {words}"));
        let unit = tx.state.unit_mut(id)?;
        unit.commit_refused = !unit.commit_refused;
        Ok(unit.clone())
    })?;
    if !unit.commit_refused {
        let again = match context.run.state()?.is_driven() {
            true => "banyan resume".into(),
            false => format!("banyan unit finish {id}"),
        };
        let hint = refusal.hint.unwrap_or_default();
        return Err(Error::new(Code::CommitRefused, format!("{id} is proven, but {words}"))
            .hint(format!("{hint} Then run `{again}`; the work is kept.").trim_start()));
    }
    verify::verify(context, &unit.owner, id, Mode::Probe)?;
    if context.run.state()?.unit(id)?.phase == Phase::Verified {
        return finish(context, id);
    }
    Err(Error::new(Code::Stale, format!("{id} no longer passes after its refused commit: {words}"))
        .hint(format!("Fix it, then run `banyan unit verify {id}`.")))
}

/// Returns git's refusal to commit, if that is all that stood in the way.
fn try_finish(context: &Context, id: &UnitId) -> Result<Option<Error>> {
    branch::require_same(context)?;
    let state = context.run.state()?;
    verify::started(state.unit(id)?)?;
    let receipt = state.unit(id).ok().filter(|unit| unit.phase == Phase::Verified);
    let receipt = receipt.and_then(|unit| unit.receipts.last()).ok_or_else(|| {
        Error::new(Code::WrongState, format!("{id} is not verified"))
            .hint(format!("Run `banyan unit verify {id}`."))
    })?;
    require_fresh(context, id)?;
    require_unheld(context, id, false)?;
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    if holds::owes_review(&state, &context.config, unit) {
        return Err(holds::review_needed(id.as_str()));
    }
    let own = &context.for_unit(unit)?;
    let moved = own.git.head()? != verify::started(unit)?.head;
    let is_apart = state.is_apart(&own.workspace.place());
    let _lock = is_apart.then(|| worktrees::lock_tree(&context.run)).transpose()?;
    let home = &own.home()?;
    let merged = if is_apart { merge::apply(home, own, unit, receipt)? } else { unit.clone() };
    let commit = state.commits().then(|| commit::attempt(home, &state, &merged, receipt));
    let (commit, outcome) = match commit.transpose()? {
        None => (None, String::new()),
        Some(Commit::Made(commit)) => (Some(commit.clone()), format!(", committed as {commit}")),
        Some(Commit::Skipped(why)) => (None, format!(", but not committed: {why}")),
        Some(Commit::Refused(refusal)) if is_apart => {
            return merge::withdraw(home, own, &merged, receipt).map(|()| Some(refusal));
        }
        Some(Commit::Refused(refusal)) => return Ok(Some(refusal)),
    };
    history::copies::drop_unchanged(home, Some(id))?;
    context.run.update(|tx| {
        if moved {
            let rule = "the unit is judged by its files, whatever was committed";
            tx.note(format!("HEAD moved while {id} was under way; {rule}"));
        }
        let unit = tx.state.unit_mut(id)?;
        unit.enter(Phase::Complete);
        (unit.start, unit.ended) = (merged.start, Some(model::now()));
        (unit.commit, unit.commit_refused) = (commit, false);
        tx.note(format!("{id} done{outcome}"));
        if is_apart {
            history::forget(tx, &own.workspace.place());
        }
        history::hand_on(home, tx);
        Ok(None)
    })
}
