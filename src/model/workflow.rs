//! A workflow as its file defines it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, Error, Result, RunPath, Slug};

/// The steps that a run takes, in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Workflow {
    /// The format's version: 1.
    pub version: u32,
    pub name: Slug,
    #[serde(default)]
    pub description: String,
    /// Whether its agents' work goes to no reviewer, whatever the config says.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreviewed: bool,
    /// Whether its one unit needs a diagnosis, with a reproduction that Banyan sees fail.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub diagnose: bool,
    pub steps: Vec<Step>,
}

/// One step of a workflow: who does it, from what, and with what result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: Slug,
    pub kind: StepKind,
    /// Who does it. A demonstration needs nobody. With nobody, a plan is one unit that Banyan writes.
    pub profile: Option<Slug>,
    /// Earlier steps whose outputs this one is given.
    #[serde(default)]
    pub inputs: Vec<Slug>,
    /// The step's document, from the run's directory.
    pub output: Option<RunPath>,
    /// What the step is for, in words for its agent and its reviewer.
    #[serde(default)]
    pub instructions: String,
    /// The built-in template that the document follows.
    pub template: Option<Slug>,
    /// Source that a document step may write as well. With none, it is read-only.
    #[serde(default)]
    pub files: Vec<String>,
    /// Whether a person approves the output before the run goes on.
    #[serde(default)]
    pub approve: bool,
    /// Whether `banyan skip` may skip it.
    #[serde(default)]
    pub skippable: bool,
    /// Earlier steps whose outputs are copied to `.banyan/plans/` when this one ends.
    #[serde(default)]
    pub archive: Vec<Slug>,
    /// Whether the run's staged lessons are promoted, as far as they qualify, when this step ends.
    #[serde(default)]
    pub curate: bool,
}

/// The kind decides the step's gate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    /// A Markdown document.
    Document,
    /// A document whose cited files and lines exist.
    Research,
    /// A document that names the command which shows the thing working.
    Contract,
    Plan,
    /// Builds each unit of the plan inside that unit's files.
    Units,
    /// Runs the command of the contract among its inputs.
    Demonstration,
    /// Has reviewers read the whole change.
    Review,
}

impl StepKind {
    pub fn is_document(self) -> bool {
        matches!(self, Self::Document | Self::Research | Self::Contract)
    }

    pub fn has_output(self) -> bool {
        self.is_document() || self == Self::Plan
    }
}

impl Workflow {
    /// Whether it has no planner, and so one unit.
    pub fn is_single(&self) -> bool {
        self.steps.iter().any(|step| step.kind == StepKind::Plan && step.profile.is_none())
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.steps.iter().position(|step| step.id.is(id))
    }
}

impl Step {
    /// One with no inputs and no output.
    pub fn bare(id: &str, kind: StepKind, profile: &str) -> Result<Self> {
        let (inputs, output, instructions, template, files, archive) = Default::default();
        let (id, profile, [approve, skippable, curate]) =
            (id.parse()?, Some(profile.parse()?), [false; 3]);
        Ok(Self {
            id,
            kind,
            profile,
            inputs,
            output,
            instructions,
            template,
            files,
            approve,
            skippable,
            archive,
            curate,
        })
    }

    pub fn output_path(&self) -> Result<&RunPath> {
        self.output.as_ref().ok_or_else(|| self.lacks("output"))
    }

    pub fn profile_name(&self) -> Result<&str> {
        self.profile.as_ref().map(Slug::as_str).ok_or_else(|| self.lacks("profile"))
    }

    fn lacks(&self, what: &str) -> Error {
        Error::new(Code::WorkflowInvalid, format!("step {} has no {what}", self.id))
    }
}
