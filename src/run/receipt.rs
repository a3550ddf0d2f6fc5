//! The record of one check of a unit. It is stored, so a new field needs a default.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::Tree;
use crate::markdown::code;
use crate::model::{Actor, Argv, Grade, Remark, RepoPath, Result, RunPath, Time};

/// What Banyan saw when it checked a unit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    /// `<unit>-<number>`.
    pub id: String,
    pub time: Time,
    pub by: Actor,
    pub stage: Stage,
    pub card_sha256: String,
    /// Of the unit's own change. Verdicts and approvals are bound to it.
    pub change_sha256: String,
    pub tree_before: Tree,
    /// Taken after the commands, without by-products.
    pub tree_after: Tree,
    pub changed: Vec<RepoPath>,
    pub strays: Vec<RepoPath>,
    pub by_products: Vec<RepoPath>,
    pub commands: Vec<Ran>,
    pub passed: bool,
    /// Why it did not pass.
    pub faults: Vec<String>,
    /// Lines that weaken the tests, and security-class paths, each of which waits for a person.
    pub weakened: Vec<String>,
    pub sensitive: Vec<String>,
    /// Of the changes beyond the unit's own that those lines are about.
    #[serde(default)]
    pub weakened_sha256: String,
    /// Changed beyond the card while a command of its builder ran, so a person must say whose they are.
    #[serde(default)]
    pub unowned: Vec<RepoPath>,
    /// Files with a person's uncommitted work, which the unit deleted or put back.
    #[serde(default)]
    pub discarded: Vec<RepoPath>,
    /// Files that git ignores and that were written in the unit's time, by-products aside.
    #[serde(default)]
    pub ignored: Vec<RepoPath>,
    /// Those of them that the card or the change names.
    #[serde(default)]
    pub ignored_but_needed: Vec<RepoPath>,
    /// What its commands say for the change. It holds nothing up.
    #[serde(default)]
    pub evidence: Grade,
    /// `weakened` in full, with old beside new; and what is only worth knowing.
    #[serde(default)]
    pub holds: Vec<Remark>,
    #[serde(default)]
    pub notes: Vec<Remark>,
    /// The commands whose old tests were run on the new code.
    #[serde(default)]
    pub compared: Vec<Argv>,
    pub review: Option<Judgement>,
}

/// What the commands had to do for the receipt to pass.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Red,
    Green,
}

/// A reviewer's verdict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    pub reviewer: Actor,
    pub time: Time,
    pub passed: bool,
    pub reasons: Vec<String>,
    /// Those of them that have a severity, as a review file would hold them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<serde_json::Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ran {
    pub argv: Argv,
    /// Null when it ran out of time.
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    pub output: RunPath,
    pub output_sha256: String,
    /// Null for a runner that Banyan does not know, which is judged by its exit code.
    pub tests: Option<Tally>,
    /// What failed once and passed once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
}

/// What a runner said of its tests.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub ran: usize,
    pub failures: usize,
    /// The first of their names.
    pub failed: Vec<String>,
}

impl Tally {
    pub const MOST_NAMES: usize = 20;
}

impl Ran {
    pub fn passed(&self) -> bool {
        self.exit_code == Some(0)
    }

    /// Where every test's result is stored.
    pub fn results_path(&self) -> Result<RunPath> {
        format!("{}.json", self.output.as_str().trim_end_matches(".log")).parse()
    }

    /// "`cargo test` failed with exit 101".
    pub fn describe(&self) -> String {
        let seconds = self.duration_ms as f64 / 1000.0;
        match self.exit_code {
            Some(0) => format!("{} passed in {seconds:.1} s", code(&self.argv)),
            Some(status) => format!("{} failed with exit {status}", code(&self.argv)),
            None => format!("{} timed out after {seconds:.0} s (verify_timeout)", code(&self.argv)),
        }
    }
}
