//! Takes a step's output through its mechanical gate, whoever wrote it and however it arrived.

use super::plan;
use crate::fs;
use crate::gate::brief::{self, Brief, Citation};
use crate::gate::contract;
use crate::gate::document::{self, Fault};
use crate::model::{Actor, Code, Error, Result, RunStatus, Step, StepKind, StepStatus, sha256};
use crate::run::{Context, Flow, Tx};
use crate::team::artifacts;

/// The document as it is stored.
fn check_document(context: &Context, flow: &Flow, step: &Step, source: &str) -> Result<String> {
    let name = step.output_path()?.as_str();
    match step.kind {
        StepKind::Research => check_research(context, name, source),
        StepKind::Contract => pass(
            name,
            source,
            contract::command(source, crate::run::test_command(&context.config, flow)).err(),
        ),
        _ => pass(name, source, None),
    }
}

/// A brief arrives as Markdown or as the JSON of `submit_brief`, and is stored as Markdown.
pub fn check_research(context: &Context, name: &str, source: &str) -> Result<String> {
    let source = match source.trim_start().starts_with('{') {
        true => serde_json::from_str::<Brief>(source)
            .map_err(|cause| refuse(name, &cause.to_string()))?
            .to_markdown(),
        false => source.to_owned(),
    };
    pass(name, &source, citation_faults(context, &source))
}

fn pass(name: &str, source: &str, more: impl IntoIterator<Item = Fault>) -> Result<String> {
    let faults = document::check(source).into_iter().chain(more).take(40);
    let lines: Vec<String> =
        faults.map(|fault| format!("{name}:{}: {}", fault.line, fault.message)).collect();
    if lines.is_empty() { Ok(source.into()) } else { Err(refuse(name, &lines.join("\n"))) }
}

fn refuse(name: &str, lines: &str) -> Error {
    Error::new(Code::GateFailed, format!("the gate refuses {name}:\n{lines}"))
        .hint("Correct those lines, then hand it in again.")
}

fn citation_faults(context: &Context, source: &str) -> Vec<Fault> {
    let top = fs::resolve(context.git.top());
    let fault = |citation: Citation| {
        let path = fs::resolve(&top.join(&citation.path));
        let message = if !path.starts_with(&top) || !path.exists() {
            format!("it cites {}, which does not exist in this repository", citation.path)
        } else {
            let cited = citation.cited_line?;
            let lines = fs::read_bytes(&path, 64 * fs::MIB)
                .map_or(0, |bytes| bytes.split_inclusive(|&byte| byte == b'\n').count());
            (cited == 0 || cited > lines).then(|| {
                format!("it cites {}:{cited}, but that file has {lines} lines", citation.path)
            })?
        };
        Some(Fault { line: citation.line, message })
    };
    brief::citations(source).into_iter().filter_map(fault).collect()
}

pub fn submit(
    context: &Context,
    tx: &mut Tx,
    at: usize,
    author: &Actor,
    source: &str,
) -> Result<()> {
    let flow = tx.state.flow()?;
    let step = flow.workflow.steps[at].clone();
    if step.kind == StepKind::Plan {
        return plan::submit(context, tx, at, author, source);
    }
    let document = check_document(context, flow, &step, source)?;
    tx.log(author, format!("wrote {}, which passes the mechanical gate", step.output_path()?));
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

fn reopen(tx: &mut Tx, at: usize) -> Result<()> {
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

/// Hands in the file that a hosted agent has left at the step's output path.
pub fn take_file(context: &Context, tx: &mut Tx, at: usize, caller: &Actor) -> Result<()> {
    let flow = tx.state.flow()?;
    let path = flow.workflow.steps[at].output_path()?;
    let (full, id) = (tx.run.path(path)?, &flow.workflow.steps[at].id);
    let refuse = |why: &str| {
        Error::new(Code::GateFailed, format!("step {id} needs {path}, which {why}"))
            .hint(format!("Write {}, then run `banyan next`.", full.display()))
    };
    let bytes = tx.run.read(path)?.ok_or_else(|| refuse("is missing"))?;
    if flow.steps[at].returned.as_ref() == Some(&sha256(&bytes)) {
        return Err(refuse("has not changed since it was sent back"));
    }
    let author = artifacts::owner(&tx.state, path).unwrap_or(caller.clone());
    submit(context, tx, at, &author, &fs::decode(&bytes, &full)?)
}

/// A step is only as finished as its output: one whose file no longer has its hash is open again.
pub fn reopen_changed(context: &Context, tx: &mut Tx) -> Result<()> {
    let flow = tx.state.flow()?.clone();
    for (at, step) in flow.workflow.steps.iter().enumerate().rev() {
        let (Some(path), Some(hash)) = (&step.output, &flow.steps[at].output) else { continue };
        let bytes = tx.run.read(path)?;
        if tx.state.status.is_final() || bytes.as_ref().is_some_and(|bytes| sha256(bytes) == *hash)
        {
            continue;
        }
        reopen(tx, at)?;
        let Some(bytes) = bytes else {
            tx.note(format!("{path} is missing, so step {} runs again", step.id));
            continue;
        };
        tx.note(format!("{path} was edited, so no earlier approval or verdict holds"));
        let author = tx
            .state
            .artifacts
            .get(path)
            .map_or_else(Actor::trunk, |artifact| artifact.owner.clone());
        match fs::decode(&bytes, &tx.run.path(path)?)
            .and_then(|source| submit(context, tx, at, &author, &source))
        {
            Ok(()) => tx.state.flow_mut()?.steps[at].edited = step.approve,
            Err(error) => {
                let kept = format!("{path}.refused").parse()?;
                tx.note(format!("{error}; it is kept as {kept}, and step {} runs again", step.id));
                tx.write(&kept, bytes);
            }
        }
    }
    Ok(())
}

/// The text of a step's output, once it has passed its gate.
pub fn text(context: &Context, flow: &Flow, at: usize) -> Result<Option<String>> {
    let path = flow.workflow.steps[at].output.as_ref().filter(|_| flow.steps[at].output.is_some());
    path.map(|path| fs::read_text(&context.run.path(path)?, crate::run::ARTIFACT_LIMIT)).transpose()
}
