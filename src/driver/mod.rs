//! Runs one agent for one prompt. A driver holds no policy: it asks its `Host` about every
//! action, and when `run` returns, no process that the agent started is alive.

mod all;
mod claude;
mod codex;
#[cfg(test)]
pub mod fake;
mod faults;
mod pi;
mod pipe;
mod program;
mod supervisor;

use std::path::PathBuf;

use serde_json::Value;

use crate::model::{Error, Profile, Result, Time, Usage};
use crate::process::{Cancel, ProcessId};

pub use all::Drivers;
use pi::Pi;
use program::Program;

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

impl Task {
    /// An agent program would run a prompt that opens with a slash as a command.
    fn prompt_as_text(&self) -> String {
        let guard = if self.prompt.trim_start().starts_with('/') { "Task:\n" } else { "" };
        format!("{guard}{}", self.prompt)
    }

    /// A program that picks its own ids keeps a conversation with the folder where it was held.
    fn session_path(&self) -> PathBuf {
        let place = crate::model::sha256(self.cwd.as_os_str().as_encoded_bytes());
        let driver = crate::model::text::word(&self.profile.driver);
        self.session_dir.join(format!("{}.{place:.8}.{driver}", self.session_id))
    }

    /// The program's own id for this conversation, if it has begun.
    fn known_session(&self) -> Option<String> {
        crate::fs::read_text(&self.session_path(), 1024).ok()
    }

    fn keep_session(&self, id: &Value) -> Result<()> {
        crate::fs::create_dir(&self.session_dir)?;
        crate::fs::replace(&self.session_path(), pipe::text_of(id).as_bytes())
    }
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
    /// The model has responded, with these words if any.
    Said(String),
    /// A tool call began.
    Tool { name: String, arguments: Value },
    /// What a tool call gave back.
    Result(String),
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

impl Permit {
    /// The shell command to run in place of the agent's own if any, or the reason for a denial.
    fn command_line(self) -> Result<Option<String>, String> {
        match self {
            Self::Allow => Ok(None),
            Self::Instead(argv) => shlex::try_join(argv.iter().map(String::as_str))
                .map(Some)
                .map_err(|cause| cause.to_string()),
            Self::Deny(reason) => Err(reason),
        }
    }
}

/// What an agent gets back from a `Tool`, and whether it goes on.
pub enum ToolReply {
    Continue(String),
    /// The call failed; the agent sees the text and may try again.
    Refuse(String),
    /// The agent's work is over: it gets no further turn and no further tool.
    Finish(String),
}

impl ToolReply {
    fn into_text(self) -> String {
        let (Self::Continue(text) | Self::Refuse(text) | Self::Finish(text)) = self;
        text
    }
}

/// Why an agent did not settle with an answer.
#[derive(Debug)]
pub enum Stop {
    /// The driver or the provider failed, which is worth a retry.
    Failed(Error),
    /// The provider cannot answer for now.
    Out(Error, Outage),
    /// The provider does not take the user's credentials.
    Refused(Error),
    /// A limit, a cancellation, the host's own error, or a set-up that no retry would mend.
    Halted(Error),
}

/// Why a provider cannot answer.
#[derive(Debug, Clone, Copy)]
pub enum Outage {
    /// It is overloaded, or a limit is reached. It may say when that ends.
    Busy(Option<Time>),
    Unreachable,
}

impl Stop {
    pub fn into_error(self) -> Error {
        let (Self::Failed(error)
        | Self::Out(error, _)
        | Self::Refused(error)
        | Self::Halted(error)) = self;
        error
    }
}
