//! Where an agent could not go on alone: questions and dead ends.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Actor, UnitId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Consult {
    /// The name of its files under `consults/`.
    pub id: String,
    pub asker: Actor,
    pub question: String,
    /// What the asker would do with no answer.
    pub recommendation: Option<String>,
    pub answer: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Blocker {
    pub class: BlockerClass,
    pub evidence: String,
    pub attempted: String,
    pub next_safe_action: String,
    /// The index of the step, and the unit, that it stopped.
    pub step: usize,
    pub unit: Option<UnitId>,
    pub resolved: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BlockerClass {
    PermissionCliff,
    NoSafeDefault,
    MissingExternalAuthority,
    UnsafeWorkingTree,
    RecoveryExhausted,
}
