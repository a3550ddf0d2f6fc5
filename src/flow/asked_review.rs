//! The run that `review start` opens.

use super::lifecycle::Request;
use super::panel;
use super::prove::{Difference, Question};
use crate::model::{Error, Result, text};
use crate::run::{Isolation, Options};
use crate::workspace::{Config, Workspace};

/// A driven `fix` of a branch that is named works in a worktree of its own.
pub fn request(
    workspace: &Workspace,
    config: &Config,
    question: &Question,
    fix: bool,
    options: Options,
) -> Result<Request> {
    let (git, change) = (workspace.git()?, Difference::of(workspace, config, question)?);
    let (head, hosted) = (question.head, options.hosted);
    let is_here = change.head == git.head()? && change.new == git.snapshot()?;
    if fix && hosted && head.is_some() && !is_here {
        return Err(Error::usage("your agent can fix only what is checked out")
            .hint("Switch to that branch, and leave out --head."));
    }
    let isolation = (fix && !hosted && head.is_some())
        .then(|| Isolation { from: Some(change.head.clone()), ..Isolation::default() });
    let (name, messages) = (
        head.map_or_else(|| git.branch(), |head| Ok(head.into()))?,
        git.messages(&change.head, std::slice::from_ref(&change.base))?,
    );
    let commits = String::from_iter(
        messages.iter().take(30).map(|it| format!("\n- {}", text::clip(it, 400))),
    );
    Ok(Request {
        objective: format!("Review {name}\n{commits}").trim_end().into(),
        workflow: panel::workflow(fix)?,
        options,
        plan: None,
        isolation,
        panel: Some(panel::on(workspace, config, change)?),
    })
}
