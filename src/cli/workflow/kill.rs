//! `kill`, which ends a run for good.

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::input::text_arg;
use crate::cli::output::Reply;
use crate::cli::transact::transact;
use crate::flow::orders;
use crate::model::Result;

pub fn kill(globals: &Globals, reason: &str) -> Result<Reply> {
    let person = globals.person()?;
    let reason = text_arg(reason)?;
    transact(
        globals,
        |_| true,
        |tx, _, workspace| {
            let left = orders::kill(workspace, tx, &person, &reason)?;
            let own = tx.state.isolation().filter(|it| it.is_open).and(tx.state.flow.as_ref());
            let place = match own.and_then(|flow| flow.branch.as_ref().zip(flow.worktree.as_ref()))
            {
                Some((branch, worktree)) => format!(
                    " Its changes stay on the branch {branch} and in {}, until you run `git worktree remove --force` on that.",
                    worktree.display()
                ),
                None if tx.state.isolation().is_some() => String::new(),
                None => " Its changes stay in the working tree.".into(),
            };
            let mut text = format!("Run {}: killed.{place}", tx.run.id);
            for (id, place) in left {
                text += &format!(
                    "\nThe work on {id} stays in {}, until you run `git worktree remove --force` on it.",
                    place.display()
                );
            }
            Ok((json!({ "status": tx.state.status }), text))
        },
    )
}
