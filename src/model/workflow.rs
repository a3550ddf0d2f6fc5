//! A workflow as its file defines it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, Error, Result, RunPath, Slug};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Workflow {
    /// The format's version: 1.
    pub version: u32,
    pub name: Slug,
    #[serde(default)]
    pub description: String,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: Slug,
    pub kind: StepKind,
    pub profile: Slug,
    /// Earlier steps whose outputs this one is given.
    #[serde(default)]
    pub inputs: Vec<Slug>,
    /// The step's document, from the run's directory.
    #[serde(default)]
    pub output: Option<RunPath>,
    /// Whether a person approves the output before the run goes on.
    #[serde(default)]
    pub approve: bool,
}

/// The kind decides the step's gate and whether it may write source.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    /// Read-only; yields the plan.
    Plan,
    /// Builds each unit of the plan inside that unit's files.
    Units,
}

impl Step {
    pub fn output_path(&self) -> Result<&RunPath> {
        let missing =
            || Error::new(Code::WorkflowInvalid, format!("step {} names no output", self.id));
        self.output.as_ref().ok_or_else(missing)
    }
}
