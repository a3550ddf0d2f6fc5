//! One page of the list of runs.

use super::overview::{self, Summary};
use crate::model::{Result, RunStatus};
use crate::run::{self, Run};
use crate::workspace::Workspace;

/// The runs on a page, newest first, and what lies beyond it.
pub struct Listing {
    pub runs: Vec<Summary>,
    /// Of every status.
    pub total: usize,
    pub more: bool,
}

/// No `statuses` means any. Pages count from 1.
pub fn page(
    workspace: &Workspace,
    statuses: &[RunStatus],
    limit: usize,
    page: usize,
) -> Result<Listing> {
    let all = run::all(workspace)?;
    let is_wanted = |run: &&Run| {
        statuses.is_empty() || run.state().is_ok_and(|it| statuses.contains(&run.status(&it)))
    };
    let mut wanted = all.iter().filter(is_wanted).skip(limit.saturating_mul(page - 1));
    let runs = wanted.by_ref().take(limit).map(overview::summary).collect();
    Ok(Listing { runs, total: all.len(), more: wanted.next().is_some() })
}
