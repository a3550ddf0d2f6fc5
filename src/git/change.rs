//! One path in two trees.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::RepoPath;

/// What a path holds in one tree, and in another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: RepoPath,
    pub old: Side,
    pub new: Side,
}

impl Change {
    pub fn is_added(&self) -> bool {
        self.old.is_absent()
    }

    pub fn is_submodule(&self) -> bool {
        self.old.is_submodule() || self.new.is_submodule()
    }

    /// One record of a raw diff: the modes and ids, and the path.
    pub(super) fn parse((sides, path): (&[u8], &[u8])) -> Option<Self> {
        let words = Vec::from_iter(str::from_utf8(sides.get(1..)?).ok()?.split(' '));
        let [old_mode, new_mode, old_id, new_id, ..] = words[..] else { return None };
        let (old, new) = (Side::new(old_mode, old_id), Side::new(new_mode, new_id));
        Some(Self { path: RepoPath::new(path), old, new })
    }
}

pub fn paths<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<RepoPath> {
    changes.into_iter().map(|change| change.path.clone()).collect()
}

pub fn old_sides<'a>(changes: impl IntoIterator<Item = &'a Change>) -> BTreeMap<RepoPath, Side> {
    changes.into_iter().map(|change| (change.path.clone(), change.old.clone())).collect()
}

pub fn new_sides<'a>(changes: impl IntoIterator<Item = &'a Change>) -> BTreeMap<RepoPath, Side> {
    changes.into_iter().map(|change| (change.path.clone(), change.new.clone())).collect()
}

/// What a tree holds at a path, as git writes it: `<mode> <object id>`, all zeros for nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Side(String);

impl Side {
    pub(super) const SUBMODULE: &str = "160000";
    pub(super) const FILE: &str = "100644";
    pub(super) const LINK: &str = "120000";
    pub(super) const EXECUTABLE: &str = "100755";

    pub(super) fn new(mode: &str, id: &str) -> Self {
        Self(format!("{mode} {id}"))
    }

    pub(super) fn mode(&self) -> &str {
        self.0.split(' ').next().unwrap_or_default()
    }

    pub(super) fn id(&self) -> &str {
        self.0.rsplit(' ').next().unwrap_or_default()
    }

    pub fn is_absent(&self) -> bool {
        self.mode() == "000000"
    }

    pub fn is_submodule(&self) -> bool {
        self.mode() == Self::SUBMODULE
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}
