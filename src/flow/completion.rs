//! The end of a run: the last look at the tree, and what the ledger says of it.

use crate::history;
use crate::lessons::solutions;
use crate::markdown::listed;
use crate::model::{Result, RunStatus, text};
use crate::proof::{branch, combined, unreceipted};
use crate::run::{Context, Phase, WaitKind};
use crate::team::delegation;

/// Completes the run, unless a change with no receipt must be shown to a person first.
pub fn complete(context: &Context) -> Result<()> {
    branch::require_same(context)?;
    combined::check(context)?;
    let judge = history::judge(context)?;
    let unreceipted = unreceipted::paths_of(&judge.unreceipted());
    let (concerns, hash) = unreceipted::concerns(context, &judge)?;
    context.run.update(|tx| {
        let approved = tx.state.flow()?.approved_unreceipted.as_ref();
        if !concerns.is_empty() && !unreceipted::is_approved(approved, &concerns, &hash) {
            let reason = "changes outside every unit weaken the tests or are security-class";
            tx.wait(WaitKind::Unreceipted, reason, concerns, Some(hash));
            return Ok(());
        }
        tx.state.set_status(RunStatus::Completed);
        history::hand_on(context, tx);
        let proven = tx.state.units.in_phase(Phase::Complete).count();
        let usage = tx.state.usage();
        let spent = if usage.tokens > 0 { format!("; {usage}") } else { String::new() };
        tx.note(format!("run completed: {} proven{spent}", text::count(proven, "unit")));
        if !unreceipted.is_empty() {
            tx.note(format!("no receipt covers the changes to {}", listed(&unreceipted)));
        }
        if let Some(unclosed) = delegation::unclosed(&tx.state) {
            tx.note(unclosed);
        }
        let staged = solutions::candidates(tx.run);
        if !staged.is_empty() {
            tx.note(format!(
                "waiting for promotion with `banyan solutions promote`: {}",
                text::list(staged, 10)
            ));
        }
        Ok(())
    })
}
