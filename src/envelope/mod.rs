//! What one agent is handed, and the rule that admits a spawn.

mod admit;
pub mod parse;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use admit::{Parent, SpawnRequest, admit};

use crate::model::{Actor, RunPath, UnitId, text};

const OPEN: &str = "=== BANYAN ENVELOPE ===";
const CLOSE: &str = "=== END ENVELOPE ===";

/// The task and the limits that one agent is handed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Envelope {
    pub objective: String,
    pub inputs: Option<String>,
    pub artifact: RunPath,
    pub output_format: String,
    /// Empty for a read-only child.
    pub files: Vec<String>,
    pub tool_guidance: String,
    pub max_children: u32,
    pub depth: u32,
    pub effort: Effort,
    /// The child's own, which it gives as `--as`. Release 0.1.0 did not store it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Actor>,
    /// The units that it was handed, and whether to review them and not to build them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<UnitId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reviews: bool,
    /// Where it works, if not in the main checkout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<std::path::PathBuf>,
}

/// How much work a task deserves.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Effort {
    Lightweight,
    Standard,
    Deep,
}

impl Envelope {
    /// The block for the child's prompt. Later lines of a value are indented, so that no value can
    /// pass for a key or for the end of the block.
    pub fn render(&self, run_id: &str, doctrine: &[String]) -> String {
        let boundaries = match self.files.join(", ") {
            files if files.is_empty() => "Read-only.".into(),
            files => format!("Write only: {files}"),
        };
        let fields = [
            ("objective:", Some(self.objective.clone())),
            ("name:", self.name.as_ref().map(Actor::to_string)),
            ("worktree:", self.worktree.as_ref().map(|path| path.display().to_string())),
            ("inputs:", self.inputs.clone()),
            ("artifact_path:", Some(format!(".banyan/runs/{run_id}/{}", self.artifact))),
            ("output_format:", Some(self.output_format.clone())),
            ("doctrine:", Some(doctrine.join("\n"))),
            ("boundaries:", Some(boundaries)),
            ("tool_guidance:", Some(self.tool_guidance.clone())),
        ];
        let field = |(key, value): (&str, Option<String>)| {
            let value = text::printable(value?.trim()).replace('\n', &format!("\n{:17}", ""));
            Some(format!("{key:17}{value}\n"))
        };
        format!(
            "{OPEN}\n{}budget:\n  max_children:    {}\n  depth_remaining: {}\neffort_class:    {}\n{CLOSE}\n",
            fields.into_iter().filter_map(field).collect::<String>(),
            self.max_children,
            self.depth,
            text::word(&self.effort),
        )
    }
}
