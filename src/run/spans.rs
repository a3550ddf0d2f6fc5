//! The stored history of one worktree: who took it from each tree to the next. Only `history`
//! writes it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::git::{Exact, Stash, Tree};
use crate::model::{Actor, RepoPath, Slug, UnitId};
use crate::process::ProcessId;

/// Spans with no gap between them: each starts at the tree on which the one before it ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// `None` for the main checkout.
    pub worktree: Option<PathBuf>,
    /// What was committed when the history began.
    pub base: Tree,
    pub spans: Vec<Span>,
    pub holder: Holder,
    /// The files' bytes as they were on disk, each after that many spans.
    pub exact: Vec<(usize, Exact)>,
}

/// One owner's change, from the tree before it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub owner: Owner,
    pub to: Tree,
    /// Paths whose edits this owner takes as its own, each from the span with that index on.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub adopts: BTreeMap<RepoPath, usize>,
}

/// Who made a change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Owner {
    /// For certain: its builder's call named the path, or the worktree is the unit's own.
    Unit(UnitId),
    /// A guess: the change came while a command of this unit's builder ran.
    Shell(UnitId),
    /// A guess: these units were under way in someone's own agent. Their cards tell them apart.
    Hosted(Vec<UnitId>),
    /// The agent of a step, or a reviewer.
    Step(Slug),
    /// A unit's verify commands, or any other check.
    Check(Option<UnitId>),
    Hook,
    Merge(UnitId),
    Rollback(UnitId),
    Outside(Occasion),
}

/// When or how a change came that was not of the run's making.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Occasion {
    /// It was there, uncommitted, when the history began.
    Before,
    Meanwhile,
    /// While the run waited or was stopped.
    Wait,
    Pull,
    /// Git began or ceased to ignore the file.
    View,
    /// Once the run had completed.
    After,
}

/// Who owns the span that is still open.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    /// Owns whatever the act does not.
    pub owner: Owner,
    pub act: Option<Act>,
    /// Who performs the act, or drives the run. An act lasts no longer than its process.
    pub process: Option<ProcessId>,
    /// The commit that was checked out when the last span ended.
    pub head: String,
    /// The person's stash, while an agent could use it up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stash: Vec<Stash>,
}

/// Something that Banyan does, or lets an agent do, in the worktree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Act {
    pub owner: Owner,
    pub reach: Reach,
}

/// Which changes are an act's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    Everything,
    /// The tool calls that have not been seen to end, each with its agent.
    Calls(Vec<(Actor, Call)>),
    /// Those that give a path what this tree holds.
    Toward(Tree),
}

/// A driven agent's tool call that can change files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Call {
    Write(RepoPath),
    /// Empty for a tool that says nothing of what it touches.
    Shell(String),
}

impl History {
    pub fn new(worktree: Option<PathBuf>, base: Tree, head: String) -> Self {
        let owner = Owner::Outside(Occasion::Before);
        let holder = Holder { owner, act: None, process: None, head, stash: Vec::new() };
        Self { worktree, base, spans: Vec::new(), holder, exact: Vec::new() }
    }

    pub fn last(&self) -> &Tree {
        self.spans.last().map_or(&self.base, |span| &span.to)
    }

    /// The tree after `count` spans.
    pub fn tree_at(&self, count: usize) -> &Tree {
        self.spans[..count.min(self.spans.len())].last().map_or(&self.base, |span| &span.to)
    }
}

impl Owner {
    /// Whether the change may be a person's writing, and nobody's else.
    pub fn is_person(&self) -> bool {
        matches!(self, Self::Outside(occasion) if *occasion != Occasion::Pull)
    }

    pub fn is_outside(&self) -> bool {
        matches!(self, Self::Outside(_))
    }

    pub fn is_check(&self) -> bool {
        matches!(self, Self::Check(_))
    }

    /// A check or a hook, which rewrites whatever is there.
    pub fn is_tool(&self) -> bool {
        matches!(self, Self::Check(_) | Self::Hook)
    }

    pub fn is_agent(&self) -> bool {
        matches!(self, Self::Unit(_) | Self::Shell(_) | Self::Hosted(_) | Self::Step(_))
    }
}
