//! What becomes of a wait when nobody is there. The work is on a branch of its own, so it can go on,
//! and `land` asks instead.

use crate::model::{Actor, Code, Error, Result, RunStatus, text};
use crate::proof::{holds, units};
use crate::run::{Context, Deferred, Tx, WaitKind, Waiting};
use crate::team::consults;

const MOST_DETAILS: usize = 30;

/// An error means that nothing but a person's word would let the run go on.
pub fn settle(context: &Context) -> Result<()> {
    let Some(waiting) = context.run.state()?.waiting.clone() else { return Ok(()) };
    if let (WaitKind::Files, Some(id)) = (waiting.kind, &waiting.unit) {
        units::prepare_grant(context, id)?;
    }
    context.run.update(|tx| {
        tx.state.set_status(RunStatus::Running);
        let_pass(tx, &waiting)?.into_iter().for_each(|deferred| tx.defer(deferred));
        holds::raise(tx, &context.config);
        Ok(())
    })
}

/// Returns what the person must be shown of it.
fn let_pass(tx: &mut Tx, waiting: &Waiting) -> Result<Option<Deferred>> {
    let (hash, mut details) = (waiting.hash.clone(), &waiting.details[..]);
    match (waiting.kind, &waiting.unit) {
        (WaitKind::Question, _) => return take_recommendation(tx).map(Some),
        (WaitKind::Files, Some(id)) => units::answer_request(tx.state.unit_mut(id)?, None),
        (WaitKind::Checkpoint, Some(id)) => {
            tx.state.unit_mut(id)?.approved.extend(hash);
            details = &[];
        }
        (WaitKind::Weakened | WaitKind::Security | WaitKind::Unseen, Some(id)) => {
            tx.state.unit_mut(id)?.approved.extend(hash)
        }
        (WaitKind::Unreceipted, _) => tx.state.flow_mut()?.approved_unreceipted = hash,
        (WaitKind::Approval, _) => {
            let flow = tx.state.flow_mut()?;
            let at = flow.current().unwrap_or_default();
            (flow.steps[at].approved, flow.steps[at].concerns) = (hash, Vec::new());
            if details.is_empty() {
                return Ok(None);
            }
        }
        _ => return Err(Error::new(Code::Blocked, &waiting.reason).hint(details.join(" "))),
    }
    let first = details.first().map(|line| format!(": {}", text::clip(line, 400)));
    let rest = details.iter().skip(1).take(MOST_DETAILS);
    Ok(Some(Deferred {
        kind: text::word(&waiting.kind),
        message: waiting.reason.clone() + &first.unwrap_or_default(),
        details: rest.map(|line| line.chars().take(300).collect()).collect(),
        unit: waiting.unit.clone(),
    }))
}

fn take_recommendation(tx: &mut Tx) -> Result<Deferred> {
    let open = consults::for_person(&tx.state).next().map(|(consult, _)| consult.clone());
    let consult = open.ok_or_else(|| Error::new(Code::WrongState, "there is no open question"))?;
    let (asker, question) = (&consult.asker, text::clip(&consult.question, 600));
    let Some(recommendation) = &consult.recommendation else {
        return Err(Error::new(
            Code::Blocked,
            format!("{asker} has a question with no safe answer: {question}"),
        )
        .hint(format!("Reply with `banyan answer TEXT --run {}`.", tx.run.id)));
    };
    let answer = format!("Nobody is there, so follow your recommendation: {recommendation}");
    consults::answer(tx, Some(asker), &Actor::banyan(), &answer)?;
    Ok(Deferred::new("question", format!("{asker} asked, and followed its own advice: {question}")))
}
