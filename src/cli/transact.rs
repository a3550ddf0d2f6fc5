//! What the commands that write to a run share.

use serde_json::Value;

use super::globals::Globals;
use super::output::Reply;
use crate::flow::advice;
use crate::model::{Actor, Result};
use crate::run::{Intent, State, Tx};
use crate::team::delegation;
use crate::workspace::Workspace;

/// One transaction by the caller on the run that is meant. `change` returns the reply's data and text.
pub fn transact(
    globals: &Globals,
    applies: fn(&State) -> bool,
    change: impl FnOnce(&mut Tx, &Actor, &Workspace) -> Result<(Value, String)>,
) -> Result<Reply> {
    let claimed = globals.actor()?;
    let (workspace, run) = globals.select(Intent::Write(applies))?;
    run.update(|tx| {
        let actor = delegation::caller(&tx.state, claimed);
        let (mut data, text) = change(tx, &actor, &workspace)?;
        data["run_id"] = run.id.as_str().into();
        // Advice would only be noise under every log line, so it is in the JSON alone.
        let next = globals.json.then(|| {
            let config = workspace.config().unwrap_or_default();
            advice::for_actor(&run, &tx.state, &config, &actor, None)
        });
        Ok(Reply::new(data, text).next(next.flatten()))
    })
}
