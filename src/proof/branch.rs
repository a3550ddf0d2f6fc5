//! Holds a run to the branch that it began on. It follows a switch to a branch that carries that
//! one on, such as a new one; any other would have it build on, and judge, a different tree.

use crate::git::paths;
use crate::history;
use crate::markdown::{code, listed};
use crate::model::{Argv, Code, Error, Result};
use crate::run::{Context, State};

pub fn require_same(context: &Context) -> Result<()> {
    let state = context.run.state()?;
    // A unit's own worktree is on no branch.
    let flow = state.flow.as_ref().filter(|flow| flow.worktree == context.workspace.place());
    let Some(was) = flow.and_then(|flow| flow.branch.as_ref()) else { return Ok(()) };
    let now = context.git.branch()?;
    if now == *was || state.status.is_final() {
        return Ok(());
    }
    // In a worktree of the run's own, only the files count, and no other branch may get its commits.
    if let Some(tip) = state.isolation().map(|_| super::isolation::tip(&context.git, &context.run))
    {
        let tree = context.git.tree_of(&tip?)?;
        context.git.attach(was)?;
        context.git.stage(&tree)?;
        return context.run.note(format!(
            "the worktree was switched to {}, and is back on {}",
            code(&now),
            code(was)
        ));
    }
    // A branch that was renamed, or merged and deleted, cannot be switched back to.
    if let Some(tip) = context.git.find(was)?
        && let Some(why) = obstacle(context, &state, &tip)?
    {
        let (old, new) = (code(was), code(&now));
        let message = format!("the branch was switched from {old} to {new}, which {why}");
        let back = Argv(vec!["git".into(), "checkout".into(), was.clone()]);
        return Err(Error::new(Code::WrongState, message).hint(format!(
"Go back with `{back}` and carry on; nothing is lost. To work here instead, fix that, or `banyan kill` this run and start another."
)));
    }
    context.run.update(|tx| {
        tx.note(format!(
            "the branch was switched from {} to {}; the run goes on there",
            code(was),
            code(&now)
        ));
        tx.state.flow_mut().map(|flow| flow.branch = Some(now))
    })
}

/// None if the checkout has all of `tip`, and brought in nothing that a builder would be blamed for.
fn obstacle(context: &Context, state: &State, tip: &str) -> Result<Option<String>> {
    let brought = paths(&context.git.committed_since(tip)?);
    if !brought.is_empty() && !context.git.is_in_history(tip)? {
        return Ok(Some("lacks some of its commits".into()));
    }
    for unit in state.units.under_way() {
        let judge = history::look(&context.for_unit(unit)?)?;
        let mut strays = paths(&judge.work(judge.state.unit(&unit.card.id)?).strays);
        strays.retain(|stray| brought.contains(stray));
        if !strays.is_empty() {
            let files = listed(&strays);
            return Ok(Some(format!("changes {files}, outside the files of {}", unit.card.id)));
        }
    }
    Ok(None)
}
