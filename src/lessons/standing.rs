//! Adds and retires standing rules, for the trunk or a person.

use super::solutions::require_curator;
use crate::knowledge::rules;
use crate::model::{Actor, Result};
use crate::workspace::Workspace;

/// False when the rule was there already.
pub fn add(
    workspace: &Workspace,
    actor: &Actor,
    rule: &str,
    replaces: Option<&str>,
) -> Result<bool> {
    require_curator(workspace, None, actor)?;
    rules::add(&workspace.lock_runs()?, workspace.shared(), rule, replaces)
}

/// `name` is the rule's number, or words that only it holds. Returns the rule.
pub fn retire(workspace: &Workspace, actor: &Actor, name: &str) -> Result<String> {
    require_curator(workspace, None, actor)?;
    rules::retire(&workspace.lock_runs()?, workspace.shared(), name)
}
