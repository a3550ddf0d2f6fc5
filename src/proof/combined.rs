//! The tree once every unit is done. Each receipt proved a tree of its own time, so this looks at
//! what has become of that work since.

use std::collections::BTreeMap;

use super::checks;
use crate::evidence::Standing;
use crate::history;
use crate::markdown::listed;
use crate::model::{Argv, Code, Error, RepoPath, Result};
use crate::run::{Context, Receipt, State, Unit};

/// In the order in which they finished.
type Proofs<'a> = [(&'a Unit, &'a Receipt)];

/// Passes at once on a tree on which it has passed.
pub fn check(context: &Context) -> Result<()> {
    let now = history::take_over(context)?;
    if context.run.state()?.flow()?.combined_on.as_ref() == Some(&now) {
        return Ok(());
    }
    let judge = history::judge(context)?;
    let (mut proofs, mut touched) = (Vec::new(), Vec::new());
    for (unit, edited) in judge.edited_after_proof(true) {
        let Some(receipt) = unit.receipts.last() else { continue };
        if !edited.is_empty() && receipt.changed.iter().all(|path| judge.is_as_before(unit, path)) {
            return Err(taken_back(unit, receipt));
        }
        touched.extend((!edited.is_empty()).then_some(&receipt.id));
        proofs.push((unit, receipt));
    }
    if proofs.is_empty() {
        return Ok(());
    }
    proofs.sort_by_key(|(unit, _)| unit.start.as_ref().map(|start| start.verified_at));
    verify_again(context, &judge.state, &proofs, &touched)?;
    let tree = history::judge(context)?.now;
    context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.combined_on = Some(tree)))
}

/// As by a stash or a reset.
fn taken_back(unit: &Unit, receipt: &Receipt) -> Error {
    let (id, tree) = (&unit.card.id, receipt.tree_after.short());
    let message =
        format!("the work of {id} is no longer in the tree: {}", listed(&receipt.changed));
    Error::new(Code::Regression, message).hint(format!(
        "Bring it back (git keeps it as tree {tree}), or have it built again with `banyan unit rollback {id}`. Then go on."
    ))
}

/// A unit must pass its commands again if it was built apart, its card was corrected, or its files
/// were edited outside every unit. If only a later unit changed them, the plan may mean that, so a
/// failure is just reported.
fn verify_again(
    context: &Context,
    state: &State,
    proofs: &Proofs,
    touched: &[&String],
) -> Result<()> {
    let flow = state.flow()?;
    let must_pass = |unit: &Unit, receipt: &Receipt| {
        state.jobs() > 1
            || receipt.card_sha256 != unit.card_hash()
            || touched.contains(&&receipt.id)
    };
    let last_writer: BTreeMap<&RepoPath, &Receipt> = proofs
        .iter()
        .flat_map(|&(_, receipt)| receipt.changed.iter().map(move |path| (path, receipt)))
        .collect();
    // The repository's tests run next in any case.
    let suite = flow.baseline.iter().map(|before| &before.ran).filter(|ran| ran.passed());
    let mut known: Vec<&Argv> = suite.map(|ran| &ran.argv).collect();
    let (binding, others): (Vec<_>, Vec<_>) =
        proofs.iter().partition(|(unit, receipt)| must_pass(unit, receipt));
    if let Some((last, _)) = proofs.last().filter(|_| binding.is_empty()) {
        known.extend(&last.card.verify);
    }
    let built_on = others.into_iter().filter(|(_, receipt): &&(_, &Receipt)| {
        receipt.changed.iter().any(|path| last_writer[path].id != receipt.id)
    });
    let already = known.len();
    let (mut together, mut failure) = (Vec::new(), None);
    for (unit, receipt) in binding.into_iter().chain(built_on) {
        let id = &unit.card.id;
        for argv in &unit.card.verify {
            if known.contains(&argv) {
                continue;
            }
            known.push(argv);
            let (name, label) = (
                format!("together-{}", known.len() - already),
                format!("{id} on the combined tree"),
            );
            let ran = checks::observe(context, argv, &name, &label)?.ran;
            // A failure that the unit was excused is no news.
            let proven = receipt.commands.iter().find(|it| it.argv == *argv);
            let then = proven.map(|it| checks::outcome(&context.run, it)).transpose()?;
            let standing = Standing::of(then.as_ref(), &checks::outcome(&context.run, &ran)?);
            if standing == Standing::Excused {
                continue;
            }
            if must_pass(unit, receipt) && standing != Standing::Passes {
                let message =
                    format!("{id} passed alone, but on the combined tree {}", ran.describe());
                failure.get_or_insert(
                    Error::new(Code::Regression, message).hint(checks::remedy(flow, &ran)),
                );
            }
            together.push((id.clone(), ran));
        }
    }
    context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.together = together))?;
    failure.map_or(Ok(()), Err)
}

/// What a later step or a person has changed since the units must not have undone their work.
pub fn check_again(context: &Context) -> Result<()> {
    check(context)?;
    if context.run.state()?.flow()?.closing.is_some() { checks::close(context) } else { Ok(()) }
}
