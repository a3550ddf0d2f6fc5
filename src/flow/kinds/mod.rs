//! The kinds of step, one to a file. All that a run does differently for a kind is in that file's
//! `KIND`; which steps a workflow may have, and in what order, is the workflow gate's.

mod contract;
mod demonstration;
mod document;
mod plan;
pub mod research;
mod units;

use super::outputs;
use crate::gate::review::Subject;
use crate::model::{Actor, Result, StepKind};
use crate::run::{Context, Flow, State, Tx};

const AUTHOR: &str = include_str!("../../../references/prompts/author.md");

/// Its work is in `flow::panel`, which builds on the kinds.
const REVIEW: Kind =
    Kind { system: crate::gate::review::SYSTEM, output: None, pass: |_, _| Ok(()) };

/// How a run deals with one kind of step.
pub struct Kind {
    /// The system prompt of its agent.
    pub system: &'static str,
    pub output: Option<Output>,
    /// Banyan's own part in the step at this index, once nobody else has one. An error stops the run.
    pub pass: fn(&Context, usize) -> Result<()>,
}

/// What a step's agent hands in.
pub struct Output {
    pub form: Form,
    /// The rules by which a reviewer judges it.
    pub subject: Subject,
    /// Takes it through the mechanical gate, and stores it.
    pub submit: fn(&Context, &mut Tx, usize, &Actor, &str) -> Result<()>,
    /// Further sections of its author's prompt.
    pub guidance: fn(&Context, &Flow) -> Vec<(&'static str, String)>,
    /// The stored text, as a person is shown it.
    pub readable: fn(&Context, &Flow, String) -> String,
    /// What a person must see before it passes, even under `--auto`.
    pub concerns: fn(&Context, &State) -> Vec<String>,
}

/// The shape in which a driven agent hands an output in.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Markdown,
    Brief,
    Plan,
}

impl Output {
    const MARKDOWN: Self = Self {
        form: Form::Markdown,
        subject: Subject::Document,
        submit: |_, tx, at, author, source| outputs::accept(tx, at, author, source, None),
        guidance: |_, _| Vec::new(),
        readable: |_, _, text| text,
        concerns: |_, _| Vec::new(),
    };
}

pub fn of(kind: StepKind) -> &'static Kind {
    match kind {
        StepKind::Document => &document::KIND,
        StepKind::Research => &research::KIND,
        StepKind::Contract => &contract::KIND,
        StepKind::Plan => &plan::KIND,
        StepKind::Units => &units::KIND,
        StepKind::Demonstration => &demonstration::KIND,
        StepKind::Review => &REVIEW,
    }
}

/// For a step that is known to have one, as the workflow gate sees to.
pub fn output_of(kind: StepKind) -> &'static Output {
    of(kind).output.as_ref().unwrap_or(&Output::MARKDOWN)
}
