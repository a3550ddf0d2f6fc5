//! The one command that takes a run further.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::RunStatus;
use crate::run::{Run, State, WaitKind};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Next {
    pub argv: Vec<String>,
    pub reason: String,
    /// An agent must not run this by itself.
    pub human: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    Resume,
    Wait,
    None,
}

impl Next {
    pub fn new(run: &Run, words: &[&str], reason: impl Into<String>) -> Self {
        let argv = [&["banyan"], words, &["--run", run.id.as_str()]].concat();
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            reason: reason.into(),
            human: false,
        }
    }

    fn by_person(self) -> Self {
        Self { human: true, ..self }
    }
}

pub fn advise(run: &Run, state: &State, status: RunStatus) -> (Verb, Option<Next>) {
    if let Some(waiting) = &state.waiting {
        let words: &[&str] =
            if waiting.kind == WaitKind::Question { &["answer", "-"] } else { &["approve"] };
        return (Verb::Wait, Some(Next::new(run, words, &waiting.reason).by_person()));
    }
    if status.is_stopped() {
        return (
            Verb::Resume,
            Some(Next::new(run, &["resume"], format!("the run is {status}")).by_person()),
        );
    }
    (if status.is_final() || state.flow.is_none() { Verb::None } else { Verb::Wait }, None)
}
