//! What an agent is given, and how its turn can end.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::boundary::Boundary;
use crate::driver::{Tool, ToolReply};
use crate::model::{Access, Actor, Profile, Result, Slug, UnitId};
use crate::process::Cancel;
use crate::run::{Agent, BlockerClass, Owner, Tx};

/// One agent's work, and the limits on it.
#[derive(Clone)]
pub struct Assignment {
    pub name: Actor,
    pub step: Slug,
    pub unit: Option<UnitId>,
    pub profile: Profile,
    /// Empty for a read-only agent.
    pub files: Boundary,
    /// Whose its changes are.
    pub owner: Owner,
    pub system: &'static str,
    pub duty: Duty,
    pub cancel: Cancel,
}

/// What an agent is there for.
#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    /// It builds its unit, and to stop is to claim that the unit is done.
    Build,
    /// It hands in a document, a verdict or a child's report.
    Report,
    /// It has no work left to ask about, give up on or delegate.
    Lesson,
}

impl Assignment {
    /// Its record, which is made if this is its first work.
    pub fn agent<'a>(&self, tx: &'a mut Tx) -> Result<&'a mut Agent> {
        if tx.state.agent(&self.name).is_none() {
            let (name, step) = (self.name.clone(), Some(self.step.clone()));
            tx.state.agents.push(Agent::new(name, step, self.unit.clone()));
        }
        tx.state.agent_mut(&self.name)
    }

    pub fn is_read_only(&self) -> bool {
        self.writable().entries().is_empty()
    }

    pub fn writable(&self) -> Boundary {
        if self.profile.workspace == Access::ReadWrite {
            self.files.clone()
        } else {
            Boundary::default()
        }
    }
}

/// How an agent's turn ended, when no limit or failure ended it.
#[derive(Clone)]
pub enum Ending {
    Said(String),
    /// Its submission was accepted, or refused for the last time.
    Submitted,
    Asked,
    Blocked(BlockerReport),
}

/// The tool through which an agent hands in its work, and what receives it.
pub struct Submission<'a> {
    pub tool: fn() -> Tool,
    pub receive: &'a (dyn Fn(Value) -> ToolReply + Sync),
}

#[derive(Clone, Deserialize, JsonSchema)]
#[schemars(rename = "Report")]
pub struct BlockerReport {
    pub class: BlockerClass,
    /// What stops you, with the evidence.
    pub reason: String,
    /// What a person could safely do next.
    pub next_safe_action: String,
}
