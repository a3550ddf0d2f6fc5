//! What a person can say to a waiting run. A refused decision changes nothing.

use super::require_open;
use crate::model::{Actor, Code, Error, Result, RunStatus, sha256};
use crate::run::{Tx, WaitKind};

pub enum Verdict {
    Approve,
    Reject(String),
    Answer(String),
}

pub fn decide(tx: &mut Tx, person: &Actor, verdict: &Verdict) -> Result<()> {
    require_open(tx.run, &tx.state)?;
    let waiting = tx.state.waiting.clone().ok_or_else(|| {
        Error::new(Code::WrongState, format!("run {} is not waiting for a person", tx.run.id)).hint(
            "`banyan status` says what it needs; a run that stopped goes on with `banyan resume`.",
        )
    })?;
    if let (WaitKind::Question, Verdict::Answer(answer)) = (waiting.kind, verdict) {
        tx.state.set_status(RunStatus::Running);
        return super::consults::answer(tx, None, person, answer);
    }
    let flow = tx.state.flow()?;
    let at = flow.current().unwrap_or_default();
    let path = flow.workflow.steps[at].output.clone().unwrap_or("ledger.md".parse()?);
    let step = &mut tx.state.flow_mut()?.steps[at];
    let said = match (waiting.kind, verdict) {
        (WaitKind::Approval, Verdict::Approve) => {
            if tx.run.read(&path)?.map(sha256) != waiting.hash {
                return Err(Error::new(
                    Code::WrongState,
                    format!("{path} has changed since it was shown"),
                )
                .hint(
                    "Run `banyan resume` to have it checked and shown again, then approve that.",
                ));
            }
            step.approved = waiting.hash;
            format!("approved {path}")
        }
        (WaitKind::Approval, Verdict::Reject(feedback)) => {
            step.output = None;
            step.feedback.push(feedback.clone());
            format!("rejected {path}: {feedback}")
        }
        (kind, _) => {
            let hint = match kind {
                WaitKind::Question => "Reply with `banyan answer TEXT`.",
                _ => "Use `banyan approve`, or `banyan reject --feedback TEXT`.",
            };
            return Err(Error::new(
                Code::WrongState,
                format!("the run waits for something else: {}", waiting.reason),
            )
            .hint(hint));
        }
    };
    tx.log(person, said);
    tx.state.set_status(RunStatus::Running);
    Ok(())
}
