//! Takes a step's output through its gate, whoever wrote it and however it arrived.

use super::kinds;
use super::outputs::reopen;
use crate::fs;
use crate::model::{Actor, Code, Error, Result, sha256};
use crate::run::{Context, Tx};
use crate::team::artifacts;

pub fn submit(
    context: &Context,
    tx: &mut Tx,
    at: usize,
    author: &Actor,
    source: &str,
) -> Result<()> {
    let output = kinds::output_of(tx.state.flow()?.workflow.steps[at].kind);
    (output.submit)(context, tx, at, author, source)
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
