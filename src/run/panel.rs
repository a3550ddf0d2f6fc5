//! What is stored of a review of a whole change.

use serde::{Deserialize, Serialize};

use crate::git::Tree;
use crate::model::{Actor, Result, RunPath};

/// The reviewers of one change, in their latest round.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Panel {
    pub old: Tree,
    pub new: Tree,
    /// The commit that is reviewed, or that the change lies on.
    pub commit: String,
    /// It was opened by `review start`, and is no step of a longer run.
    pub is_asked: bool,
    /// From 1; 0 until the first is convened.
    pub round: u32,
    /// How many units the run had when the round began.
    pub units: usize,
    /// The reviewers that have yet to answer.
    pub seats: Vec<Actor>,
}

impl Panel {
    pub fn new(old: Tree, new: Tree, commit: String, is_asked: bool) -> Self {
        Self { old, new, commit, is_asked, round: 0, units: 0, seats: Vec::new() }
    }

    /// Where all that a reviewer is told is kept.
    pub fn brief(seat: &Actor) -> Result<RunPath> {
        format!("briefs/review/{seat}.md").parse()
    }
}
