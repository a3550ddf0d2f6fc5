//! Runs one agent for one prompt. A driver holds no policy: it asks its `Host` about every
//! action, and when `run` returns, no process that the agent started is alive.

#[cfg(test)]
pub mod fake;
mod pi;

use std::path::PathBuf;

use serde_json::Value;

use crate::model::{Error, Profile, Result, Usage};
use crate::process::{Cancel, ProcessId};

pub use pi::Pi;

/// An agent program, as the engine uses it.
pub trait AgentDriver: Sync {
    /// Proves, without calling a model, that every profile can run.
    fn check(&self, profiles: &[Profile]) -> Result<Readiness>;

    /// Sends the prompt and returns the agent's last message once it has settled.
    /// Several threads may call this at once.
    fn run(&self, task: &Task, host: &Host) -> Result<String, Stop>;
}

/// What a driver found when it proved that its agents can start.
pub struct Readiness {
    pub version: String,
    /// One for each profile, in the order given.
    pub models: Vec<Model>,
}

/// The model that a profile resolves to.
#[derive(Debug, Clone)]
pub struct Model {
    /// `provider/id`.
    pub name: String,
    /// False when the driver knows no price, so its cost reads as zero.
    pub priced: bool,
}

/// One prompt for one agent, with all that is needed to start it.
pub struct Task {
    pub profile: Profile,
    pub cwd: PathBuf,
    pub session_dir: PathBuf,
    /// The same id continues the same conversation.
    pub session_id: String,
    pub system: String,
    pub prompt: String,
    /// Banyan's own tools, offered beside the profile's.
    pub tools: Vec<Tool>,
    pub env: Vec<(String, String)>,
    pub cancel: Cancel,
}

/// A tool that Banyan serves to an agent, such as `submit_plan`.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// JSON Schema.
    pub parameters: Value,
    /// Whether calls in one batch may run side by side.
    pub parallel: bool,
}

/// Banyan's side of the conversation.
pub struct Host<'a> {
    /// An error stops the agent, and `run` returns it as `Stop::Halted`.
    pub observe: &'a (dyn Fn(Event) -> Result<()> + Sync),
    pub permit: &'a (dyn Fn(&Action) -> Permit + Sync),
    /// Serves one of `Task::tools`. It may take long, during which the agent is not idle. The
    /// token is cancelled when the agent stops.
    pub call: &'a (dyn Fn(&str, Value, &Cancel) -> ToolReply + Sync),
}

/// What a driver reports while its agent works.
#[derive(Debug)]
pub enum Event {
    /// Sent as soon as the process exists, before any prompt.
    Spawned(ProcessId),
    /// The model that will really answer, sent before the prompt.
    Model(Model),
    /// Every tool call so far is over, and the model is about to be asked again.
    Turn,
    /// A tool call began; `detail` is its path or command.
    Tool { name: String, detail: String },
    /// What one response or compaction used; never cumulative.
    Used(Usage),
}

/// A call of one of the driver's own tools that could change something.
#[derive(Debug)]
pub enum Action {
    /// Absolute, with `..` and symlinks resolved.
    Write(PathBuf),
    Shell(String),
    /// A tool of the user's own, which says nothing of what it touches.
    Other,
}

/// Whether an `Action` may go ahead.
pub enum Permit {
    Allow,
    /// Run this argv in place of the shell command.
    Instead(Vec<String>),
    Deny(String),
}

/// What an agent gets back from a `Tool`, and whether it goes on.
pub enum ToolReply {
    Continue(String),
    /// The call failed; the agent sees the text and may try again.
    Refuse(String),
    /// The agent's work is over: it gets no further turn and no further tool.
    Finish(String),
}

/// Why an agent did not settle with an answer.
#[derive(Debug)]
pub enum Stop {
    /// The driver or the provider failed. Only this is worth a retry.
    Failed(Error),
    /// A limit, a cancellation, the host's own error, or a set-up that no retry would mend.
    Halted(Error),
}
