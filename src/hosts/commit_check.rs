//! What staged strays mean for a commit: a warning, or a refusal where the config asks for one.

use super::pre_commit;
use crate::markdown::listed;
use crate::model::{Code, Error, RepoPath, Result};
use crate::process::Cancel;
use crate::run::{self, Context};
use crate::workspace::Workspace;

/// The answer to git's pre-commit hook. It is empty when no run binds the worktree.
#[derive(Default)]
pub struct CommitCheck {
    pub run_id: Option<String>,
    pub strays: Vec<RepoPath>,
    pub warning: Option<String>,
    pub refusal: Option<Error>,
}

pub fn check(workspace: &Workspace) -> Result<CommitCheck> {
    let Some(run) = run::bound(workspace) else { return Ok(CommitCheck::default()) };
    let context = Context::new(workspace, run, Cancel::default())?;
    let (id, strays) = (&context.run.id, pre_commit::strays(&context)?);
    let found = CommitCheck { run_id: Some(id.to_string()), strays, ..CommitCheck::default() };
    if found.strays.is_empty() {
        return Ok(found);
    }
    let message = format!(
        "staged outside the started and finished units of run {id}: {}",
        listed(&found.strays)
    );
    if !context.config.blocks_commits() {
        return Ok(CommitCheck { warning: Some(message), ..found });
    }
    let hint = "Unstage them, or have a unit accept them. A person can commit anyway with `git commit --no-verify`.";
    Ok(CommitCheck { refusal: Some(Error::new(Code::OutOfBounds, message).hint(hint)), ..found })
}
