//! The record of one agent: where it stands in the run, and what it has used.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::envelope::Envelope;
use crate::model::{self, Actor, Slug, Time, UnitId, Usage};
use crate::process::ProcessId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub name: Actor,
    /// `None` for the agent of a workflow's step, which has the config's budget.
    pub parent: Option<Actor>,
    pub envelope: Option<Envelope>,
    /// `None` for an agent that a host runs.
    pub profile: Option<String>,
    /// The conversation of its parent that last asked for it.
    pub parent_attempt: u32,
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
    /// Set while it waits for its provider.
    pub pause: Option<Pause>,
}

/// What an agent waits for, and when it tries again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub reason: String,
    pub until: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AgentStatus {
    Running,
    Finished,
    /// Its turn ended with a question.
    Asking,
    /// Ended by a failure, a limit or a cancellation, so known not to have finished.
    Stopped,
    /// Banyan died while it ran; it may have finished.
    Interrupted,
}

impl std::fmt::Display for Pause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Waiting until {}, since {}", model::stamp(self.until), self.reason)
    }
}

impl Agent {
    pub fn new(name: Actor, step: Option<Slug>, unit: Option<UnitId>) -> Self {
        Self {
            name,
            parent: None,
            envelope: None,
            profile: None,
            parent_attempt: 0,
            step,
            unit,
            status: AgentStatus::Running,
            attempt: 0,
            process: None,
            models: Vec::new(),
            usage: Usage::default(),
            started: model::now(),
            ended: None,
            pause: None,
        }
    }

    pub fn is_live(&self) -> bool {
        self.status == AgentStatus::Running
    }

    pub fn was_cut_short(&self) -> bool {
        matches!(self.status, AgentStatus::Stopped | AgentStatus::Interrupted)
    }

    pub fn end(&mut self, status: AgentStatus) {
        (self.status, self.process, self.ended) = (status, None, Some(model::now()));
        self.pause = None;
    }
}
