//! What a person can say to a waiting run. A refused decision changes nothing.

use crate::model::{Actor, Code, Error, Result, RunStatus, UnitId, sha256};
use crate::proof::{attribution, holds};
use crate::run::{Context, Phase, Receipt, Stage, Tx, WaitKind, Waiting, require_open};
use crate::team::consults;

/// What a person says to a waiting run.
pub enum Ruling {
    Approve,
    Reject(String),
    Answer(String),
}

/// Stands for one wait and the text that a person was shown for it.
pub fn seal(waiting: &Waiting, shown: Option<&str>) -> String {
    sha256(serde_json::to_vec(&(waiting, shown)).unwrap_or_default())
}

/// With `shown`, a seal, the decision holds for that alone.
pub fn decide(
    context: &Context,
    person: &Actor,
    verdict: &Ruling,
    shown: Option<&str>,
) -> Result<()> {
    let state = context.run.state()?;
    require_open(&context.run, &state)?;
    let waiting = state.waiting.clone().ok_or_else(|| {
        Error::new(Code::WrongState, format!("run {} is not waiting for a person", context.run.id))
            .hint("`banyan status` says what it needs; a run that stopped goes on with `banyan resume`.")
    })?;
    if let Some(shown) = shown
        && shown != seal(&waiting, super::shown::shown(context)?.as_deref())
    {
        return Err(
            changed_since_shown("what the run waits for").hint("Read it again, then decide.")
        );
    }
    crate::proof::branch::require_same(context)?;
    if waiting.kind != WaitKind::Question {
        crate::team::person::require_undelegated(&state, person)?;
    }
    if let (Ruling::Approve, Some(id)) = (verdict, waiting.shown_unit()) {
        let unit = state.unit(id)?;
        let now = attribution::so_far(&context.for_unit(unit)?, &state, unit)?.hash();
        let is_current = |receipt: &Receipt| {
            receipt.change_sha256 == now && receipt.card_sha256 == unit.card_hash()
        };
        if !unit.receipts.last().is_some_and(is_current) {
            return Err(changed_since_shown(&format!("the work on {id}")));
        }
    }
    context.run.update(|tx| {
        if tx.state.waiting.as_ref() != Some(&waiting) {
            return Err(changed_since_shown("what the run waits for"));
        }
        tx.state.set_status(RunStatus::Running);
        let other = || {
            let message = format!("the run waits for something else: {}", waiting.reason);
            Err(Error::new(Code::WrongState, message).hint(waiting.kind.how_to_reply()))
        };
        let feedback = match (waiting.kind, verdict) {
            (WaitKind::Question, Ruling::Answer(answer)) => {
                return consults::answer(tx, None, person, answer);
            }
            (WaitKind::Question, _) | (_, Ruling::Answer(_)) => return other(),
            (_, Ruling::Reject(feedback)) => Some(feedback),
            (_, Ruling::Approve) => None,
        };
        match &waiting.unit {
            Some(id) => on_unit(tx, person, id, &waiting, feedback)?,
            None if waiting.kind == WaitKind::Unreceipted => {
                on_unreceipted(tx, person, &waiting, feedback)?
            }
            None => on_output(tx, person, &waiting, feedback)?,
        }
        holds::raise(tx, &context.config);
        Ok(())
    })
}

fn changed_since_shown(what: &str) -> Error {
    Error::new(Code::Stale, format!("{what} has changed since it was shown"))
        .hint("Run `banyan resume` to have it checked and shown again, then approve that.")
}

fn on_output(
    tx: &mut Tx,
    person: &Actor,
    waiting: &Waiting,
    feedback: Option<&String>,
) -> Result<()> {
    let flow = tx.state.flow()?;
    let at = flow.current().unwrap_or_default();
    let path = flow.workflow.steps[at].output_path()?.clone();
    let step = &mut tx.state.flow_mut()?.steps[at];
    if let Some(feedback) = feedback {
        step.send_back(format!("The person says: {feedback}"));
        step.rounds = 0;
        tx.log(person, format!("rejected {path}: {feedback}"));
        return Ok(());
    }
    if tx.run.read(&path)?.map(sha256) != waiting.hash {
        return Err(changed_since_shown(path.as_str()));
    }
    step.approved = waiting.hash.clone();
    step.strays.clear();
    step.concerns.clear();
    match waiting.details.is_empty() {
        true => tx.log(person, format!("approved {path}")),
        false => tx.overrule(person, format!("approved {path}"), &waiting.details.join(" ")),
    }
    Ok(())
}

fn on_unreceipted(
    tx: &mut Tx,
    person: &Actor,
    waiting: &Waiting,
    feedback: Option<&String>,
) -> Result<()> {
    if feedback.is_some() {
        return Err(Error::new(Code::WrongState, "no unit made these changes, so there is none to send back")
            .hint("Undo them and run `banyan approve`, which then looks again; or end the run with `banyan kill`."));
    }
    tx.state.flow_mut()?.approved_unreceipted = waiting.hash.clone();
    tx.overrule(
        person,
        format!("approved although {}", waiting.reason),
        &waiting.details.join("; "),
    );
    Ok(())
}

fn on_unit(
    tx: &mut Tx,
    person: &Actor,
    id: &UnitId,
    waiting: &Waiting,
    feedback: Option<&String>,
) -> Result<()> {
    let unit = tx.state.unit_mut(id)?;
    unit.feedback.extend(feedback.cloned());
    if waiting.kind == WaitKind::Blocked {
        return refill(tx, person, id);
    }
    if waiting.kind == WaitKind::Conflict {
        unit.conflicts.clear();
        feedback.inspect(|_| unit.unstart());
        tx.log(
            person,
            feedback.map_or(format!("asked for {id} to be applied again"), |words| {
                format!("sent {id} back to be built again: {words}")
            }),
        );
        return Ok(());
    }
    let Some(feedback) = feedback else {
        unit.approved.extend(waiting.hash.clone());
        match waiting.kind {
            WaitKind::Checkpoint => tx.log(person, format!("approved {id} at its checkpoint")),
            _ => tx.overrule(
                person,
                format!("approved although {}", waiting.reason),
                &waiting.details.join("; "),
            ),
        }
        return Ok(());
    };
    if unit.receipts.last().is_some_and(|receipt| receipt.stage == Stage::Red) {
        unit.red = None;
    }
    unit.enter(Phase::Applied);
    unit.sent_back = true;
    tx.log(person, format!("sent {id} back: {feedback}"));
    Ok(())
}

/// Only a person gives a blocked unit its correction back.
pub fn refill(tx: &mut Tx, person: &Actor, id: &UnitId) -> Result<()> {
    let unit = tx.state.unit_mut(id)?;
    let faults = unit.faults().join("; ");
    unit.enter(if unit.start.is_some() { Phase::Applied } else { Phase::Pending });
    unit.corrections_left = crate::run::CORRECTIONS;
    tx.overrule(
        person,
        format!("gave {id} its correction again"),
        &format!("it was blocked by: {faults}"),
    );
    Ok(())
}
