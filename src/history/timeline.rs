//! A history, read path by path.

use std::collections::BTreeMap;

use crate::git::{Change, Side};
use crate::model::RepoPath;
use crate::run::{Owner, Span};

/// What one span did to one path.
#[derive(Debug, Clone)]
pub struct Edit {
    /// The span's index.
    pub at: usize,
    /// Whose it is, once every adoption has been counted.
    pub owner: Owner,
    /// Whose span it came in.
    pub maker: Owner,
    pub old: Side,
    pub new: Side,
}

/// Each path's edits, oldest first.
pub type Timeline = BTreeMap<RepoPath, Vec<Edit>>;

/// `changes` holds those of each span.
pub fn of(spans: &[Span], changes: Vec<Vec<Change>>) -> Timeline {
    let mut timeline = Timeline::new();
    for (at, (span, changes)) in spans.iter().zip(changes).enumerate() {
        for Change { path, old, new } in changes {
            let (owner, maker) = (span.owner.clone(), span.owner.clone());
            timeline.entry(path).or_default().push(Edit { at, owner, maker, old, new });
        }
        for (path, from) in &span.adopts {
            let adopted = timeline.get_mut(path).into_iter().flatten().filter(|it| it.at >= *from);
            adopted.for_each(|edit| edit.owner = span.owner.clone());
        }
    }
    timeline
}

pub fn since(edits: &[Edit], at: usize) -> &[Edit] {
    &edits[edits.partition_point(|edit| edit.at < at)..]
}

/// What `edits` come to, unless that is nothing.
pub fn net(path: &RepoPath, edits: &[Edit]) -> Option<Change> {
    let (old, new) = (edits.first()?.old.clone(), edits.last()?.new.clone());
    (old != new).then(|| Change { path: path.clone(), old, new })
}

/// The runs of edits that `count` and did not undo themselves. Checks and hooks between them break
/// no run, since they rewrite whatever is there.
pub fn stretches(edits: &[Edit], counts: impl Fn(&Edit) -> bool) -> Vec<&[Edit]> {
    let standing = |run: &'_ [Edit]| {
        let (first, last) = (run.iter().position(&counts)?, run.iter().rposition(&counts)?);
        let is_undone = run[..=first].iter().any(|edit| edit.old == run[last].new);
        (!is_undone).then_some(first..=last)
    };
    let runs = edits.split(|edit| !counts(edit) && !edit.owner.is_tool());
    runs.filter_map(|run| Some(&run[standing(run)?])).collect()
}

/// What a path held for a while.
#[derive(Debug, Clone, PartialEq)]
pub struct Version {
    pub path: RepoPath,
    pub side: Side,
    /// The numbers of spans after which it was there.
    pub held: std::ops::RangeInclusive<usize>,
}

impl Version {
    /// The one that the edit in span `at` replaced.
    pub fn before(path: &RepoPath, edits: &[Edit], at: usize) -> Self {
        let index = edits.partition_point(|edit| edit.at < at);
        let from = edits[..index].last().map_or(0, |earlier| earlier.at + 1);
        Self { path: path.clone(), side: edits[index].old.clone(), held: from..=edits[index].at }
    }
}
