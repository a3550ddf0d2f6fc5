//! What a person may order of a run at any time, whether or not it waits.

use std::path::PathBuf;

use super::{lifecycle, steps};
use crate::history::copies;
use crate::model::{Result, UnitId};
use crate::proof::places;
use crate::run::{Context, Tx};
use crate::team::delegation;
use crate::team::person::Person;
use crate::workspace::Workspace;

/// Returns the units whose work stays behind in a worktree of its own, and where.
pub fn kill(
    workspace: &Workspace,
    tx: &mut Tx,
    person: &Person,
    reason: &str,
) -> Result<Vec<(UnitId, PathBuf)>> {
    let name = delegation::caller(&tx.state, person.name().clone());
    lifecycle::kill(tx, &name, reason)?;
    for context in Context::in_checkouts(workspace, tx.run) {
        copies::drop_unchanged(&context, None)?;
    }
    let ids = tx.state.units.iter().map(|unit| &unit.card.id);
    let found = |id: &UnitId| {
        let place = places::of_unit(tx.run, &tx.state, id).into_iter().find(|it| it.exists())?;
        Some((id.clone(), place))
    };
    Ok(ids.filter_map(found).collect())
}

pub fn skip(tx: &mut Tx, person: &Person, step: &str, reason: &str) -> Result<()> {
    let _idle = tx.run.claim()?;
    let name = delegation::caller(&tx.state, person.name().clone());
    steps::skip(tx, &name, step, reason)
}
