//! What is stored of a run that works on a branch of its own.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{RepoPath, RunId, Time};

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
                "Deferred" => {
                    trailers.deferred.push(serde_json::from_str(value).unwrap_or_else(|_| {
                        Deferred { kind: "other".into(), message: value.into() }
                    }))
                }
                _ => {}
            }
        }
        trailers
    }
}
