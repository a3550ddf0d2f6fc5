//! A step's output in the run: the mechanical gate of a document, storing, and reading back.

use crate::fs;
use crate::gate::document::{self, Unfinished};
use crate::model::{Actor, Code, Error, Result, RunStatus, StepStatus};
use crate::run::{Context, Flow, Tx};

pub fn pass(
    name: &str,
    source: &str,
    more: impl IntoIterator<Item = Unfinished>,
) -> Result<String> {
    let faults = document::check(source).into_iter().chain(more).take(40);
    let lines: Vec<String> =
        faults.map(|fault| format!("{name}:{}: {}", fault.line, fault.message)).collect();
    if lines.is_empty() { Ok(source.into()) } else { Err(refuse(name, &lines.join("\n"))) }
}

pub fn refuse(name: &str, lines: &str) -> Error {
    Error::new(Code::GateFailed, format!("the gate refuses {name}:\n{lines}"))
        .hint("Correct those lines, then hand it in again.")
}

/// Stores a Markdown document, unless the gate or its kind has found a fault in it.
pub fn accept(
    tx: &mut Tx,
    at: usize,
    author: &Actor,
    source: &str,
    fault: Option<Unfinished>,
) -> Result<()> {
    let path = tx.state.flow()?.workflow.steps[at].output_path()?.clone();
    let document = pass(path.as_str(), source, fault)?;
    tx.log(author, format!("wrote {path}, which passes the mechanical gate"));
    store(tx, at, author, document)
}

/// A new output is reviewed and approved afresh, even if its step had finished.
pub fn store(tx: &mut Tx, at: usize, author: &Actor, content: String) -> Result<()> {
    let path = tx.state.flow()?.workflow.steps[at].output_path()?.clone();
    let hash = Some(tx.put_artifact(&path, author, content.into_bytes()));
    reopen(tx, at)?;
    let step = &mut tx.state.flow_mut()?.steps[at];
    // Going back to an approved text is no way round a person: the one between may have moved units.
    step.approved.take_if(|approved| Some(&*approved) != hash.as_ref());
    step.output = hash;
    tx.state.failure = None;
    Ok(())
}

pub fn reopen(tx: &mut Tx, at: usize) -> Result<()> {
    let flow = tx.state.flow_mut()?;
    for later in flow.steps[at..].iter_mut().filter(|later| !later.status.is_finished()) {
        later.status = StepStatus::Pending;
    }
    let step = &mut flow.steps[at];
    step.edited = step.edited || flow.workflow.steps[at].approve && step.status.is_finished();
    (step.status, step.output, step.review) = (StepStatus::Pending, None, None);
    tx.state.set_status(RunStatus::Running);
    Ok(())
}

/// The text of a step's output, once it has passed its gate.
pub fn text(context: &Context, flow: &Flow, at: usize) -> Result<Option<String>> {
    let path = flow.workflow.steps[at].output.as_ref().filter(|_| flow.steps[at].output.is_some());
    path.map(|path| fs::read_text(&context.run.path(path)?, crate::run::ARTIFACT_LIMIT)).transpose()
}
