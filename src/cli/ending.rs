//! `close` and `kill`, which end a run for good.

use serde_json::json;

use super::args::Globals;
use super::input::text_arg;
use super::output::Reply;
use super::transact::transact;
use crate::flow::lifecycle;
use crate::model::Result;
use crate::proof::worktrees;
use crate::team::delegation;

pub fn close(globals: &Globals) -> Result<Reply> {
    transact(
        globals,
        |state| state.flow.is_none(),
        |tx, actor, _| {
            lifecycle::close(tx, actor)?;
            let rest = delegation::unclosed(&tx.state).map(|unclosed| format!("; {unclosed}"));
            let text = format!("Run {}: completed{}", tx.run.id, rest.unwrap_or_default());
            Ok((json!({ "status": tx.state.status }), text))
        },
    )
}

pub fn kill(globals: &Globals, reason: &str) -> Result<Reply> {
    globals.person()?;
    let reason = text_arg(reason)?;
    transact(
        globals,
        |_| true,
        |tx, person, _| {
            lifecycle::kill(tx, person, &reason)?;
            let mut text =
                format!("Run {}: killed. Its changes stay in the working tree.", tx.run.id);
            for unit in tx.state.units.iter() {
                let (id, place) = (&unit.card.id, worktrees::path(tx.run, &unit.card.id));
                if place.exists() {
                    text += &format!(
                        "\nThe work on {id} stays in {}, until you run `git worktree remove --force` on it.",
                        place.display()
                    );
                }
            }
            Ok((json!({ "status": tx.state.status }), text))
        },
    )
}
