//! Checks a unit: what changed against its files, then its commands. The receipt is the only
//! evidence that Banyan accepts.

use std::os::unix::fs::MetadataExt;

use super::changes::{Sorter, listed, paths};
use super::{Context, suite};
use crate::git::Change;
use crate::model::{self, Code, Error, Result, UnitId, text};
use crate::run::{Phase, Receipt, Run, Start, Unit};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The builder says that it is done, and a failure spends its correction.
    Claim,
    /// Banyan looks whether interrupted work happens to be done. A failure costs nothing.
    Probe,
}

pub fn verify(context: &Context, id: &UnitId, mode: Mode) -> Result<Option<Receipt>> {
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    let start = started(unit)?;
    let mut sorter = Sorter::new(context, &state.by_products, Some(unit))?;
    let built = context.git.snapshot()?;
    let work = sorter.sort(context.git.diff(&start.tree, &built)?);
    if mode == Mode::Probe && work.inside.is_empty() {
        return Ok(None);
    }

    let receipt_id = format!("{id}-{}", unit.receipts.len() + 1);
    let modified = |change: &Change| {
        let meta = context.git.top().join(change.path.as_path()).symlink_metadata().ok()?;
        Some((meta.ino(), meta.mtime(), meta.mtime_nsec()))
    };
    let stamps: Vec<_> = work.strays.iter().map(modified).collect();
    let mut commands = Vec::new();
    for (index, argv) in unit.card.verify.iter().enumerate() {
        commands.push(suite::check(context, argv, &format!("{receipt_id}-{}", index + 1))?);
    }

    // A builder that ran the checks itself left their files behind. The checks write them again,
    // perhaps with the same bytes, which only the file's time shows.
    let checked = context.git.snapshot()?;
    let rewritten =
        work.strays.iter().zip(stamps).filter(|(stray, stamp)| modified(stray) != *stamp);
    rewritten.for_each(|(stray, _)| sorter.learn(stray));
    let written = context.git.diff(&built, &checked)?;
    let builders = paths(&work.inside);
    written
        .iter()
        .filter(|change| !builders.contains(&change.path))
        .for_each(|change| sorter.learn(change));

    let sorted = sorter.sort(context.git.diff(&start.tree, &checked)?);
    let tree_after =
        context.git.with_changes(&start.tree, sorted.inside.iter().chain(&sorted.strays))?;
    context.git.keep(context.run.id.as_str(), &tree_after)?;
    let mut faults = Vec::new();
    if work.inside.is_empty() || sorted.inside.is_empty() {
        faults.push("no change was made to the unit's files".to_owned());
    }
    if !sorted.strays.is_empty() {
        faults.push(format!(
            "stray changes outside the unit's files: {}",
            listed(&paths(&sorted.strays))
        ));
    }
    faults.extend(commands.iter().filter(|ran| !ran.passed()).map(|ran| ran.describe()));
    let receipt = Receipt {
        id: receipt_id,
        time: model::now(),
        card_sha256: unit.card_hash(),
        tree_before: start.tree.clone(),
        tree_after,
        changed: paths(&sorted.inside),
        strays: paths(&sorted.strays),
        by_products: paths(&sorted.by_products),
        commands,
        passed: faults.is_empty(),
        faults,
    };
    record(&context.run, id, &receipt, sorter, mode)?;
    Ok(Some(receipt))
}

pub fn started(unit: &Unit) -> Result<&Start> {
    unit.start.as_ref().filter(|_| unit.is_under_way()).ok_or_else(|| {
        Error::new(
            Code::WrongState,
            format!("{} is {}, not under way", unit.card.id, text::word(&unit.phase)),
        )
        .hint("`banyan status` says what comes next.")
    })
}

fn record(run: &Run, id: &UnitId, receipt: &Receipt, sorter: Sorter, mode: Mode) -> Result<()> {
    run.update(|tx| {
        tx.state.by_products.extend(sorter.known);
        let unit = tx.state.unit_mut(id)?;
        let logged =
            unit.receipts.last().is_some_and(|last| last.by_products == receipt.by_products);
        unit.receipts.push(receipt.clone());
        unit.claimed = false;
        let faults = receipt.faults.join("; ");
        let (phase, line) = if receipt.passed {
            let proof = text::list(receipt.commands.iter().map(|ran| ran.describe()), 5);
            (
                Phase::Verified,
                format!(
                    "{id} verified on tree {}: changed {}; {proof}",
                    receipt.tree_after.short(),
                    listed(&receipt.changed)
                ),
            )
        } else if mode == Mode::Probe {
            (Phase::Applied, format!("{id} is not done yet: {faults}"))
        } else if unit.corrections_left > 0 {
            unit.corrections_left -= 1;
            (Phase::Applied, format!("{id} is not done, and gets its one correction: {faults}"))
        } else {
            (Phase::Blocked, format!("{id} is not done, and has no correction left: {faults}"))
        };
        unit.enter(phase);
        if !logged && !receipt.by_products.is_empty() {
            tx.note(format!("{id} by-products, not counted: {}", listed(&receipt.by_products)));
        }
        tx.note(line);
        Ok(())
    })
}

/// What a builder needs to see of a failed check.
pub fn evidence(run: &Run, receipt: &Receipt) -> Result<String> {
    let mut parts: Vec<String> = receipt.faults.iter().map(|fault| format!("- {fault}")).collect();
    for ran in receipt.commands.iter().filter(|ran| !ran.passed()) {
        let output = text::tail(&suite::output(run, ran)?, 6000);
        parts.push(format!(
            "\nOutput of `{}`:\n{}",
            ran.argv,
            crate::markdown::fenced("", &output)
        ));
    }
    Ok(parts.join("\n"))
}
