//! What a run remembers of the config that it last went on with.

use serde::{Deserialize, Serialize};

/// Enough to tell a person's edit of the config from git taking it away. Each version of the file
/// is its hash, or `None` for no file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConfigSeen {
    pub used: Option<String>,
    /// What a stash, a checkout or a clean would leave in its place. Empty when it is committed.
    pub beneath: Vec<Option<String>>,
}
