//! `kill`, which ends a run for good.

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::input::text_arg;
use crate::cli::output::Reply;
use crate::cli::transact::transact;
use crate::flow::lifecycle;
use crate::model::Result;
use crate::proof::worktrees;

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
