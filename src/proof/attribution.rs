//! Tells whose a changed path is: the unit's, a stray, a by-product, or someone else's.

use std::collections::BTreeMap;

use globset::GlobSet;

use crate::boundary::{Boundary, Reserved};
use crate::git::{Change, Side};
use crate::markdown::code;
use crate::model::{RepoPath, Result, sha256, text};
use crate::run::{ByProduct, Context, State, Unit};

/// The rules by which a unit is judged, so never a by-product.
pub fn is_config(path: &RepoPath) -> bool {
    Reserved::of(path.as_path()) == Some(Reserved::Rules)
}

#[derive(Default)]
pub struct Sorted {
    pub inside: Vec<Change>,
    pub strays: Vec<Change>,
    /// A person's, or those of another unit at work in the same tree.
    pub others: Vec<Change>,
    pub by_products: Vec<Change>,
}

impl Sorted {
    /// Everything but by-products.
    pub fn counted(&self) -> impl Iterator<Item = &Change> {
        self.inside.iter().chain(&self.strays).chain(&self.others)
    }

    /// Names the unit's own change, whatever else is in the tree.
    pub fn hash(&self) -> String {
        let entry = |change: &Change| {
            [change.path.as_bytes(), b"\0", change.new.as_bytes(), b"\0"].concat()
        };
        sha256(self.inside.iter().flat_map(entry).collect::<Vec<u8>>())
    }
}

pub struct Attribution {
    generated: GlobSet,
    boundary: Boundary,
    accepted: Vec<RepoPath>,
    neighbours: Boundary,
    excused: BTreeMap<RepoPath, Side>,
    pub known: BTreeMap<RepoPath, ByProduct>,
}

impl Attribution {
    pub fn within(context: &Context, state: &State, boundary: Boundary) -> Self {
        let (accepted, neighbours, excused) = Default::default();
        Self {
            generated: context.config.generated(),
            boundary,
            accepted,
            neighbours,
            excused,
            known: state.by_products.clone(),
        }
    }

    pub fn for_unit(context: &Context, state: &State, unit: &Unit) -> Result<Self> {
        let shares_tree = |other: &&Unit| {
            let (Some(own), Some(theirs)) = (&unit.start, &other.start) else { return false };
            other.card.id != unit.card.id && own.worktree == theirs.worktree
        };
        let at_work = state.units.under_way().filter(shares_tree);
        let ended = state.units.ended_after(unit.start.as_ref().map(|own| own.time));
        let mut finished: Vec<&Unit> =
            ended.filter(|other| shares_tree(other) && !other.is_under_way()).collect();
        finished.sort_by_key(|other| other.ended);
        // A unit that finished meanwhile accounts for what it proved, and for no later edit.
        let mut excused = BTreeMap::new();
        for receipt in finished.iter().filter_map(|other| other.receipts.last()) {
            let changes = context.git.diff(&receipt.tree_before, &receipt.tree_after)?;
            let own = changes.into_iter().filter(|change| receipt.changed.contains(&change.path));
            excused.extend(own.map(|change| (change.path, change.new)));
        }
        excused.extend(unit.excused.clone());
        let files_of = |other: &Unit| {
            let accepted = other
                .accepted
                .iter()
                .map(|path| String::from_utf8_lossy(path.as_bytes()).into_owned());
            other.card.files.iter().cloned().chain(accepted).collect::<Vec<_>>()
        };
        Ok(Self {
            accepted: unit.accepted.clone(),
            neighbours: Boundary::new(at_work.flat_map(files_of))?,
            excused,
            ..Self::within(context, state, unit.boundary()?)
        })
    }

    pub fn sort(&self, changes: Vec<Change>) -> Sorted {
        let mut sorted = Sorted::default();
        for change in changes {
            let path = &change.path;
            if self.is_by_product(&change) {
                sorted.by_products.push(change);
            } else if self.boundary.contains(path) || self.accepted.contains(path) {
                sorted.inside.push(change);
            } else if self.excused.get(path) == Some(&change.new)
                || self.neighbours.contains(path)
                || is_config(path)
            {
                sorted.others.push(change);
            } else {
                sorted.strays.push(change);
            }
        }
        sorted
    }

    /// A file that the unit names outright is the unit's, even a lock file.
    fn is_by_product(&self, change: &Change) -> bool {
        let path = &change.path;
        let banyans = (path.as_path().starts_with(".banyan")
            || crate::knowledge::is_stored_here(path.as_path()))
            && !self.boundary.contains(path);
        let from_checks =
            self.known.get(path).is_some_and(|known| known.created || known.left == change.new);
        !(self.boundary.names(path) || self.accepted.contains(path) || is_config(path))
            && (banyans
                || crate::fs::is_staged(path.as_path())
                || from_checks
                || self.generated.is_match(path.as_path()))
    }

    /// Learns that the checks wrote `change`, unless another unit's builder may have, meanwhile.
    pub fn learn(&mut self, change: &Change) {
        if !self.generated.is_match(change.path.as_path())
            && !self.neighbours.contains(&change.path)
        {
            let created = change.is_added()
                || self.known.get(&change.path).is_some_and(|known| known.created);
            self.known.insert(change.path.clone(), ByProduct { left: change.new.clone(), created });
        }
    }
}

pub fn paths<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<RepoPath> {
    changes.into_iter().map(|change| change.path.clone()).collect()
}

/// A few paths for a log line.
pub fn listed(paths: &[RepoPath]) -> String {
    text::list(paths.iter().map(code), 12)
}

/// What has changed since a unit started, as it stands now.
pub fn so_far(context: &Context, state: &State, unit: &Unit) -> Result<Sorted> {
    let Some(start) = &unit.start else { return Ok(Sorted::default()) };
    Ok(Attribution::for_unit(context, state, unit)?
        .sort(context.git.diff(&start.tree, &context.git.snapshot()?)?))
}
