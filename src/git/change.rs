//! One path in two trees.

use serde::{Deserialize, Serialize};

use crate::model::RepoPath;

#[derive(Debug, Clone, PartialEq)]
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
        [&self.old, &self.new].iter().any(|side| side.mode() == Side::SUBMODULE)
    }
}

/// What a tree holds at a path, as git writes it: `<mode> <object id>`, all zeros for nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Side(String);

impl Side {
    pub(super) const SUBMODULE: &str = "160000";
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

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}
