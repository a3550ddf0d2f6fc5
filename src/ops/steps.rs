//! Moves a run through its workflow as far as it can go without an agent or a person, and says
//! what it needs next.

use super::{Context, plan, residuals, suite};
use crate::fs;
use crate::model::{
    self, Code, Decision, Error, Result, RunStatus, StepKind, StepStatus, UnitId, sha256, text,
};
use crate::run::{Phase, State, Tx, Unit, WaitKind, Waiting};

#[derive(Debug, PartialEq)]
pub enum Need {
    /// The run is over.
    Nothing,
    Person,
    /// Someone must produce the output of the step at this index.
    Output(usize),
    Start(UnitId),
    Build(UnitId),
    Finish(UnitId),
}

pub fn advance(context: &Context) -> Result<Need> {
    loop {
        if context.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let state = context.run.update(|tx| {
            reopen_changed(context, tx)?;
            residuals::resolve_passed(tx)?;
            Ok(tx.state.clone())
        })?;
        let need = match (state.status, state.flow()?.current()) {
            (status, _) if status.is_final() => Some(Need::Nothing),
            (RunStatus::Waiting, _) => Some(Need::Person),
            (_, None) => context.run.update(complete_run).map(|()| None)?,
            (_, Some(at)) => match state.flow()?.workflow.steps[at].kind {
                StepKind::Plan => pass_output(context, &state, at)?,
                StepKind::Units => pass_units(context, &state, at)?,
            },
        };
        if let Some(need) = need {
            return Ok(need);
        }
    }
}

/// A step is only as finished as its output: one whose file no longer has its hash is open again.
fn reopen_changed(context: &Context, tx: &mut Tx) -> Result<()> {
    let flow = tx.state.flow()?.clone();
    for (at, step) in flow.workflow.steps.iter().enumerate() {
        let (Some(path), Some(hash)) = (&step.output, &flow.steps[at].output) else { continue };
        let bytes = tx.run.read(path)?;
        if tx.state.status.is_final() || bytes.as_ref().is_some_and(|bytes| sha256(bytes) == *hash)
        {
            continue;
        }
        let checked = bytes.as_ref().map(|bytes| {
            plan::check(&flow, &context.config, &fs::decode(bytes, &tx.run.path(path)?)?)
        });
        let output = match checked {
            Some(Ok(edited)) if edited.decision == Decision::Build => {
                tx.note(format!("{path} was edited, so no earlier approval holds"));
                plan::adopt(tx, path, &edited)?;
                bytes.map(sha256)
            }
            Some(other) => {
                let why = other.err().map_or("it asks questions".into(), |error| error.message);
                let kept = format!("{path}.refused").parse()?;
                tx.note(format!("{path} was changed and cannot be used ({why}); it is kept as {kept}, and step {} runs again", step.id));
                tx.write(&kept, bytes.unwrap_or_default());
                None
            }
            None => {
                tx.note(format!("{path} is missing, so step {} runs again", step.id));
                None
            }
        };
        let steps = &mut tx.state.flow_mut()?.steps;
        for later in steps[at..].iter_mut().filter(|later| !later.status.is_finished()) {
            later.status = StepStatus::Pending;
        }
        (steps[at].status, steps[at].edited, steps[at].output) =
            (StepStatus::Pending, output.is_some(), output);
        tx.state.set_status(RunStatus::Running);
    }
    Ok(())
}

fn pass_output(context: &Context, state: &State, at: usize) -> Result<Option<Need>> {
    let flow = state.flow()?;
    let (step, progress) = (&flow.workflow.steps[at], &flow.steps[at]);
    if progress.output.is_none() {
        return Ok(Some(Need::Output(at)));
    }
    context.run.update(|tx| {
        if (step.approve || progress.edited) && progress.approved != progress.output {
            if progress.edited || !flow.options.auto {
                let reason = format!("{} needs approval", step.output_path()?);
                wait(tx, WaitKind::Approval, &reason, Vec::new(), progress.output.clone());
                return Ok(None);
            }
            tx.note(format!("{} accepted without a person (--auto)", step.output_path()?));
        }
        finish_step(tx, at, StepStatus::Completed).map(|()| None)
    })
}

fn pass_units(context: &Context, state: &State, at: usize) -> Result<Option<Need>> {
    let is_open = |unit: &&Unit| !matches!(unit.phase, Phase::Complete | Phase::Abandoned);
    let under_way = state.units.iter().find(|unit| unit.is_under_way());
    let Some(unit) = under_way.or_else(|| state.units.iter().find(is_open)) else {
        suite::close(context)?;
        return context.run.update(|tx| finish_step(tx, at, StepStatus::Completed)).map(|()| None);
    };
    let id = unit.card.id.clone();
    Ok(Some(match unit.phase {
        Phase::Pending => Need::Start(id),
        Phase::Verified => Need::Finish(id),
        Phase::Blocked => {
            let faults =
                unit.receipts.last().map(|receipt| receipt.faults.join("; ")).unwrap_or_default();
            return Err(Error::new(Code::UnitFailed, format!("{id} is not done after its correction: {faults}"))
                .hint("Its changes are in the working tree. Mend them or leave them, then run `banyan resume` for another attempt."));
        }
        _ => Need::Build(id),
    }))
}

fn finish_step(tx: &mut Tx, at: usize, status: StepStatus) -> Result<()> {
    let step = &mut tx.state.flow_mut()?.steps[at];
    (step.status, step.ended) = (status, Some(model::now()));
    tx.state.set_status(RunStatus::Running);
    Ok(())
}

fn complete_run(tx: &mut Tx) -> Result<()> {
    tx.state.set_status(RunStatus::Completed);
    let proven = tx.state.units.iter().filter(|unit| unit.phase == Phase::Complete).count();
    let usage = tx.state.usage();
    let spent = if usage.tokens > 0 { format!("; {usage}") } else { String::new() };
    tx.note(format!("run completed: {} proven{spent}", text::count(proven, "unit")));
    Ok(())
}

/// Stops the run for a person, at its current step.
pub fn wait<'a>(
    tx: &'a mut Tx,
    kind: WaitKind,
    reason: &str,
    details: Vec<String>,
    hash: Option<String>,
) -> &'a mut Waiting {
    let step =
        tx.state.flow.as_ref().and_then(|flow| flow.current_step()).map(|step| step.id.clone());
    tx.note(format!("waiting for a person: {reason}"));
    tx.state.set_status(RunStatus::Waiting);
    tx.state.waiting.insert(Waiting {
        kind,
        step,
        unit: None,
        reason: reason.into(),
        details,
        hash,
    })
}
