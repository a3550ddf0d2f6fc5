//! What one process has learnt about trees. A tree never changes, so none of it goes stale.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use super::change::Change;
use super::snapshot::Tree;
use crate::model::RepoPath;

pub(super) struct Memory {
    /// For a snapshot, the snapshots of its edited submodules, which only they store.
    submodules: Mutex<HashMap<Tree, Vec<(RepoPath, Tree)>>>,
    diffs: Mutex<HashMap<[Tree; 2], Vec<Change>>>,
    pub renamed_refs: Once,
}

impl Default for Memory {
    fn default() -> Self {
        Self { submodules: Mutex::default(), diffs: Mutex::default(), renamed_refs: Once::new() }
    }
}

fn locked<T>(known: &Mutex<T>) -> MutexGuard<'_, T> {
    known.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Memory {
    pub fn submodules_of(&self, tree: &Tree) -> Vec<(RepoPath, Tree)> {
        locked(&self.submodules).get(tree).cloned().unwrap_or_default()
    }

    pub fn note(&self, tree: &Tree, submodules: Vec<(RepoPath, Tree)>) {
        if !submodules.is_empty() {
            locked(&self.submodules).insert(tree.clone(), submodules);
        }
    }

    pub fn diffs(&self) -> MutexGuard<'_, HashMap<[Tree; 2], Vec<Change>>> {
        locked(&self.diffs)
    }
}
