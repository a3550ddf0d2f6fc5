//! Lets in whoever gives a hosted command, unless the run has lost its config.

use super::config_watch;
use crate::envelope::{Envelope, SpawnRequest};
use crate::model::{Actor, Result};
use crate::process::Cancel;
use crate::run::{Context, Run, Tx};
use crate::team::delegation;
use crate::workspace::Workspace;

/// The run to work on, and the caller's true name in it. `goes_on` is false for a repair, which
/// needs no config.
pub fn seat(
    workspace: &Workspace,
    run: Run,
    claimed: Actor,
    goes_on: bool,
    cancel: Cancel,
) -> Result<(Context, Actor)> {
    let state = run.state()?;
    let context = Context::new(workspace, run, cancel)?;
    if goes_on && state.is_hosted() {
        config_watch::require_kept(workspace, &context.run)?;
        config_watch::remember(workspace, &context.run)?;
    }
    Ok((context, delegation::caller(&state, claimed)))
}

/// Issues an envelope out of the config's budget. False when `child` had that one already.
pub fn delegate(
    workspace: &Workspace,
    tx: &mut Tx,
    parent: &Actor,
    child: &Actor,
    request: SpawnRequest,
    fill: impl FnOnce(&mut Envelope),
) -> Result<bool> {
    config_watch::require_kept(workspace, tx.run)?;
    delegation::issue(tx, &workspace.config()?.budget(), parent, child, request, fill)
}
