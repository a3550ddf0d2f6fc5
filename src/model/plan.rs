//! The plan and its cards. The doc comments here are what a planner reads in the schema.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Result, UnitId};

/// How an objective is to be built, as units, or what must be asked first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub decision: Decision,
    #[serde(default)]
    pub summary: String,
    /// For the person. Not empty when the decision is needs_clarification.
    #[serde(default)]
    pub questions: Vec<String>,
    #[serde(default)]
    pub risks: Vec<String>,
    #[serde(default)]
    pub units: Vec<Card>,
}

impl Plan {
    /// The JSON of a plan with this one unit.
    pub fn of_one(card: Card) -> String {
        let (summary, questions, risks) = Default::default();
        let plan = Self { decision: Decision::Build, summary, questions, risks, units: vec![card] };
        serde_json::to_string(&plan).unwrap_or_default()
    }
}

/// Whether to build, or to ask the person first.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Build,
    NeedsClarification,
}

/// One unit of work: what it may change, and what proves it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Card {
    pub id: UnitId,
    pub title: String,
    /// Every file that the unit may change: an exact path or `dir/**`, from the repository's top.
    pub files: Vec<String>,
    #[serde(default)]
    pub depends_on: Vec<UnitId>,
    /// What a person can observe once the unit is done.
    #[serde(default)]
    pub acceptance: Vec<String>,
    /// Commands that prove the unit. Left out, the repository's test command is used.
    #[serde(default)]
    pub verify: Vec<Argv>,
    pub tdd: Tdd,
    /// Where to wait for a person: after the failing test, or when the unit is verified.
    #[serde(default)]
    pub checkpoint: Option<Checkpoint>,
    /// Those of `files` that hold existing tests, fixtures or snapshots whose expectations this unit
    /// is meant to change or remove. Leave it out when tests are only added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes_tests: Vec<String>,
}

impl Card {
    /// Receipts and approvals are bound to this, so a field that is added later must leave it as it
    /// is while that field is unset.
    pub fn hash(&self) -> String {
        let Self {
            id,
            title,
            files,
            depends_on,
            acceptance,
            verify,
            tdd,
            checkpoint,
            changes_tests,
        } = self;
        let mut fields = serde_json::json!({
            "id": id, "title": title, "files": files, "depends_on": depends_on,
            "acceptance": acceptance, "verify": verify, "tdd": tdd, "checkpoint": checkpoint,
        });
        if !changes_tests.is_empty() {
            fields["changes_tests"] = changes_tests.clone().into();
        }
        super::sha256(fields.to_string())
    }

    pub fn blank(id: UnitId, depends_on: Vec<UnitId>) -> Self {
        let (title, files, acceptance, verify) = Default::default();
        Self {
            id,
            title,
            files,
            depends_on,
            acceptance,
            verify,
            tdd: Tdd::Trivial,
            checkpoint: None,
            changes_tests: Vec::new(),
        }
    }
}

/// How the unit's tests relate to its change.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Tdd {
    NewFeature,
    ModifyingTestedCode,
    Trivial,
}

/// Where a unit waits for a person.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Checkpoint {
    Test,
    Done,
}

/// A command that shows a fault.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Repro {
    pub argv: Argv,
    /// Text that it prints as it fails.
    pub prints: String,
}

impl Repro {
    pub fn fault(&self) -> Option<String> {
        self.argv.fault().or(self.prints.trim().is_empty().then(|| "`prints` is blank".into()))
    }
}

/// A program and its arguments, one string each. No shell reads it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Argv(pub Vec<String>);

impl Argv {
    /// Why this cannot be what its author meant, if so.
    pub fn fault(&self) -> Option<String> {
        const OPERATORS: [&str; 6] = ["&&", "||", "|", ">", ">>", "2>&1"];
        if self.0.first().is_none_or(|program| program.trim().is_empty()) {
            return Some("a command is empty".into());
        }
        if let [line] = &self.0[..]
            && line.split('/').next().is_some_and(|start| start.trim().contains(' '))
        {
            let words: Vec<&str> = line.split_whitespace().collect();
            return Some(format!("{line:?} is one word, so it names no program: write {words:?}"));
        }
        if self.0[0].split('/').next().is_some_and(|start| start.contains('=')) {
            return Some(format!(
                "`{self}` starts by setting a variable, but no shell reads it: put env before it"
            ));
        }
        let operator = self.0.iter().find(|word| OPERATORS.contains(&word.as_str()))?;
        Some(format!(
            "`{self}` holds `{operator}`, but no shell reads it: give each command separately, or use sh -c"
        ))
    }
}

/// Splits into words as a shell would.
impl FromStr for Argv {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        let words = shlex::split(line).filter(|words| !words.is_empty());
        words.map(Self).ok_or_else(|| {
            Error::usage(format!("{line:?} is not a command: it is empty or leaves a quote open"))
        })
    }
}

/// As one would type it.
impl fmt::Display for Argv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> =
            self.0.iter().map(|word| shlex::try_quote(word).unwrap_or(word.into())).collect();
        f.write_str(&words.join(" "))
    }
}
