//! What is stored of a run that works on a branch of its own.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{RepoPath, RunId, Time, UnitId};

/// An isolated run's branch, from its base to its landing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Isolation {
    /// The revision to start from, as it was typed. `None` for `HEAD`.
    pub from: Option<String>,
    /// The id of the run that this one follows up.
    pub after: Option<String>,
    /// The checkout whose dependencies it copies. `None` for the main one.
    pub origin: Option<PathBuf>,
    /// The commit at which its branch began, once that is settled.
    pub base: Option<String>,
    /// Whether the run's `worktree` has been made ready.
    pub is_open: bool,
    pub landed: Option<Landed>,
    /// Set when the run completes.
    pub size: Option<Size>,
    /// A scratch commit with all the run's work, where some of that could not be committed.
    pub draft: Option<String>,
    /// Its base is a scratch commit, which no branch of the user's may get.
    pub is_on_scratch: bool,
    /// Set for a run that repairs the merge of the one that it follows.
    pub mends: Option<Mending>,
    /// The last run that was opened to repair this one's merge.
    pub repair: Option<String>,
    /// What the queue found when it merged this run after those before it.
    pub fit: Option<Fit>,
}

/// How large a run's change is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Size {
    pub files: usize,
    /// Lines; zero until the run has completed.
    pub added: usize,
    pub removed: usize,
}

/// The merge that a run repairs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mending {
    /// The commit that was merged into, and the branch that was merged, with its last commit.
    pub onto: String,
    pub name: String,
    pub tip: String,
    pub conflicts: Vec<RepoPath>,
    /// What the work had cost before, which counts against this run's budget.
    pub spent: crate::model::Usage,
}

/// The verdict on one merge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    /// Stands for the files that were merged into, and the work that was merged.
    pub of: String,
    pub merges: bool,
    /// Why it does not merge, or why it needs a look once merged.
    pub problem: Option<String>,
}

/// Where a run's work went.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Landed {
    pub branch: String,
    /// Where that branch then stood.
    pub commit: String,
    /// The last commit of the run's own branch.
    pub tip: String,
    pub time: Time,
}

/// Something that would have stopped the run for a person, and that `land` asks instead.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Deferred {
    pub kind: String,
    pub message: String,
    /// The lines to look at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<UnitId>,
}

impl Deferred {
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), details: Vec::new(), unit: None }
    }
}

/// What a commit of an isolated run says of itself, so that any clone can land it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trailers {
    pub run: Option<String>,
    pub verify: Vec<crate::model::Argv>,
    pub deferred: Vec<Deferred>,
    /// The files whose changes to the tests have been approved, or are among the deferred.
    pub vouched: Vec<RepoPath>,
    /// How many of the run's units were still to come.
    pub units_left: usize,
}

pub fn branch_of(id: &RunId) -> String {
    format!("banyan/{id}")
}

impl Trailers {
    /// The last paragraph of a commit message. JSON keeps each value on its line.
    pub fn render(&self) -> String {
        fn line(key: &str, value: &impl Serialize) -> String {
            format!("Banyan-{key}: {}\n", serde_json::to_string(value).unwrap_or_default())
        }
        let mut text = String::from_iter(self.run.iter().map(|id| format!("Banyan-Run: {id}\n")));
        text.extend(self.verify.iter().map(|argv| line("Verify", argv)));
        text.extend(self.deferred.iter().map(|deferred| line("Deferred", deferred)));
        text.extend(self.vouched.iter().map(|path| line("Vouched", path)));
        text.extend((self.units_left > 0).then(|| line("Units-Left", &self.units_left)));
        text
    }

    pub fn parse(message: &str) -> Self {
        let mut trailers = Self::default();
        let fields =
            message.lines().filter_map(|line| line.strip_prefix("Banyan-")?.split_once(": "));
        for (key, value) in fields {
            match key {
                "Run" => trailers.run = Some(value.trim().into()),
                "Verify" => trailers.verify.extend(serde_json::from_str(value)),
                "Vouched" => trailers.vouched.extend(serde_json::from_str(value)),
                "Units-Left" => trailers.units_left = value.trim().parse().unwrap_or(1),
                // One that was reworded by hand must still be asked.
                "Deferred" => trailers.deferred.push(
                    serde_json::from_str(value).unwrap_or_else(|_| Deferred::new("other", value)),
                ),
                _ => {}
            }
        }
        trailers
    }
}
