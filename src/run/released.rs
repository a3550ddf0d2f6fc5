//! What version 1 of `state.json` said about who changed the tree. It is carried along until
//! `history` has turned it into spans, which takes git.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::git::{Side, Tree};
use crate::model::RepoPath;

/// The fields that version 2 no longer has, each where version 1 had it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Released {
    pub flow: Option<ReleasedFlow>,
    pub units: Vec<ReleasedUnit>,
    pub by_products: BTreeMap<RepoPath, Left>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReleasedFlow {
    /// The user's tree before any unit was built in a worktree of its own.
    pub before_worktrees: Option<Tree>,
    /// The tree when work that may not change source began.
    pub watched_since: Option<Tree>,
    /// The tree when the execution last stopped part-way through a unit.
    pub paused_at: Option<Tree>,
    /// What changed outside every unit, and what each path held before.
    pub unreceipted: BTreeMap<RepoPath, Side>,
    pub steps: Vec<ReleasedStep>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReleasedStep {
    /// What a hosted agent changed during the step and may not.
    pub strays: Vec<RepoPath>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReleasedUnit {
    pub card: Named,
    pub start: Option<ReleasedStart>,
    /// What a person changed while the unit was paused, and to what.
    pub excused: BTreeMap<RepoPath, Side>,
    /// The strays that a rollback left in the tree, and what each path held before.
    pub left_behind: BTreeMap<RepoPath, Side>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub id: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReleasedStart {
    /// The card's files at the time, which `exact` describes.
    pub files: Vec<String>,
    pub exact: ReleasedExact,
    /// How many receipts earlier attempts had left.
    pub earlier_receipts: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReleasedExact {
    pub modes: BTreeMap<RepoPath, u32>,
    /// Those whose bytes were not kept.
    pub large: Vec<RepoPath>,
    /// The start's tree with unfiltered bytes, where that differed.
    pub unfiltered: Option<Tree>,
}

/// What the checks left at a path.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Left {
    pub left: Side,
    /// The checks made the file, so it is theirs whatever it holds.
    pub created: bool,
}
