//! The record of one agent: where it stands in the run, and what it has used.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{self, Actor, Slug, Time, UnitId, Usage};
use crate::process::ProcessId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub name: Actor,
    pub step: Option<Slug>,
    pub unit: Option<UnitId>,
    pub status: AgentStatus,
    /// Counts conversations: a fresh attempt starts a new one.
    pub attempt: u32,
    pub process: Option<ProcessId>,
    /// The models that really answered.
    pub models: Vec<String>,
    pub usage: Usage,
    pub started: Time,
    pub ended: Option<Time>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AgentStatus {
    Running,
    Finished,
    /// Ended by a failure, a limit or a cancellation, so known not to have finished.
    Stopped,
    /// Banyan died while it ran; it may have finished.
    Interrupted,
}

impl Agent {
    pub fn new(name: Actor, step: Option<Slug>, unit: Option<UnitId>) -> Self {
        Self {
            name,
            step,
            unit,
            status: AgentStatus::Running,
            attempt: 0,
            process: None,
            models: Vec::new(),
            usage: Usage::default(),
            started: model::now(),
            ended: None,
        }
    }

    pub fn end(&mut self, status: AgentStatus) {
        (self.status, self.process, self.ended) = (status, None, Some(model::now()));
    }
}
