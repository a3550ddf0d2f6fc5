//! Tells whose a changed path is: the unit's, a stray, a by-product, or the person's.

use std::collections::BTreeMap;

use globset::GlobSet;

use super::Context;
use crate::boundary::Boundary;
use crate::git::{Change, Tree};
use crate::markdown::code;
use crate::model::{RepoPath, Result, text};
use crate::run::{ByProduct, Unit};

pub type ByProducts = BTreeMap<RepoPath, ByProduct>;

#[derive(Default)]
pub struct Sorted {
    pub inside: Vec<Change>,
    pub strays: Vec<Change>,
    pub by_products: Vec<Change>,
}

pub struct Sorter {
    generated: GlobSet,
    boundary: Boundary,
    excused: BTreeMap<RepoPath, String>,
    pub known: ByProducts,
}

impl Sorter {
    /// With no unit, nothing is inside.
    pub fn new(context: &Context, known: &ByProducts, unit: Option<&Unit>) -> Result<Self> {
        Ok(Self {
            generated: context.config.generated(),
            boundary: unit.map(Unit::boundary).transpose()?.unwrap_or_default(),
            excused: unit.map(|unit| unit.excused.clone()).unwrap_or_default(),
            known: known.clone(),
        })
    }

    pub fn sort(&self, changes: Vec<Change>) -> Sorted {
        let mut sorted = Sorted::default();
        for change in changes {
            if self.is_by_product(&change) {
                sorted.by_products.push(change);
            } else if self.boundary.contains(&change.path) {
                sorted.inside.push(change);
            } else if self.excused.get(&change.path) != Some(&change.new) {
                sorted.strays.push(change);
            }
        }
        sorted
    }

    /// A file that the unit names outright is the unit's, even a lock file.
    fn is_by_product(&self, change: &Change) -> bool {
        let path = &change.path;
        let banyans = path.as_path().starts_with(".banyan") && !self.boundary.contains(path);
        let from_checks =
            self.known.get(path).is_some_and(|known| known.created || known.left == change.new);
        !self.boundary.names(path)
            && (banyans || from_checks || self.generated.is_match(path.as_path()))
    }

    /// Learns that the checks wrote `change`.
    pub fn learn(&mut self, change: &Change) {
        if !self.generated.is_match(change.path.as_path()) {
            let created = change.is_added()
                || self.known.get(&change.path).is_some_and(|known| known.created);
            self.known.insert(change.path.clone(), ByProduct { left: change.new.clone(), created });
        }
    }
}

pub fn paths(changes: &[Change]) -> Vec<RepoPath> {
    changes.iter().map(|change| change.path.clone()).collect()
}

/// A few paths for a log line.
pub fn listed(paths: &[RepoPath]) -> String {
    text::list(paths.iter().map(code), 12)
}

/// Between a pause and now only a person was at work, so those changes are not the builder's.
pub fn excuse_persons_edits(context: &Context) -> Result<()> {
    let Some(paused) = context.run.state()?.flow()?.paused_at.clone() else { return Ok(()) };
    let edits = context.git.diff(&paused, &context.git.snapshot()?)?;
    context.run.update(|tx| {
        for unit in tx.state.units.iter_mut().filter(|unit| unit.is_under_way()) {
            unit.excused.extend(edits.iter().map(|edit| (edit.path.clone(), edit.new.clone())));
        }
        if !edits.is_empty() {
            tx.note(format!(
                "changed while the run was stopped, and not held against a builder: {}",
                listed(&paths(&edits))
            ));
        }
        tx.state.flow_mut().map(|flow| flow.paused_at = None)
    })
}

pub fn begin_read_only(context: &Context) -> Result<()> {
    let tree: Tree = context.kept_snapshot()?;
    context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.read_only_since = Some(tree)))
}

/// Logs and returns what changed since `begin_read_only`.
pub fn end_read_only(context: &Context) -> Result<Vec<RepoPath>> {
    let state = context.run.state()?;
    let Some(before) = &state.flow()?.read_only_since else { return Ok(Vec::new()) };
    let changes = context.git.diff(before, &context.git.snapshot()?)?;
    let strays = paths(&Sorter::new(context, &state.by_products, None)?.sort(changes).strays);
    context.run.update(|tx| {
        if !strays.is_empty() {
            tx.note(format!("changed during a read-only step: {}", listed(&strays)));
        }
        tx.state.flow_mut().map(|flow| flow.read_only_since = None)
    })?;
    Ok(strays)
}
