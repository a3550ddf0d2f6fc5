//! What a person can say to a waiting run. A refused decision changes nothing.

use std::collections::BTreeMap;

use super::lifecycle;
use crate::history;
use crate::markdown::listed;
use crate::model::{Actor, Code, Error, RepoPath, Result, RunStatus, UnitId, sha256};
use crate::proof::{holds, units};
use crate::run::{Context, Occasion, Owner, Phase, Stage, Tx, WaitKind, Waiting, require_open};
use crate::team::consults;
use crate::workspace::Config;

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
    // In a hosted run the trunk is the agent, and a decision is never the agent's.
    let person =
        &if state.is_hosted() && person.is_trunk() { "person".parse()? } else { person.clone() };
    if let (Ruling::Answer(answer), true) = (verdict, consults::is_stuck(&state)) {
        context.run.update(|tx| consults::answer(tx, None, person, answer))?;
        return lifecycle::resume(context, person);
    }
    let waiting = state.awaited().cloned().ok_or_else(|| {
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
    if let (Ruling::Approve, WaitKind::Files, Some(id)) = (verdict, waiting.kind, &waiting.unit) {
        units::prepare_grant(context, id)?;
    }
    let found = match (verdict, waiting.shown_unit()) {
        (Ruling::Approve, None) if waiting.kind == WaitKind::Approval => step_strays(context)?,
        (Ruling::Answer(_), _) | (_, None) => Found::default(),
        (_, Some(id)) => look_again(context, id, waiting.kind, matches!(verdict, Ruling::Approve))?,
    };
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
            Some(id) if found.is_restored && feedback.is_none() => {
                tx.state.unit_mut(id)?.claim_again();
                tx.log(person, format!("brought back what {id} discarded, so it is checked again"));
            }
            Some(id) if waiting.kind == WaitKind::Files => {
                units::answer_request(tx.state.unit_mut(id)?, feedback);
                match feedback {
                    Some(words) => tx.log(person, format!("refused {id} more files: {words}")),
                    None => tx.overrule(
                        person,
                        format!("granted that {}", waiting.reason),
                        &waiting.details.join(" "),
                    ),
                }
            }
            Some(id) => {
                on_unit(tx, &context.config, person, id, &waiting, feedback)?;
                found.settle(tx, id, feedback.is_none())?;
            }
            None if waiting.kind == WaitKind::Unreceipted => {
                on_unreceipted(tx, person, &waiting, feedback)?
            }
            None => {
                on_output(tx, person, &waiting, feedback)?;
                let theirs = Owner::Outside(Occasion::Meanwhile);
                history::adopt_in(tx, &context.workspace.place(), theirs, found.unowned);
            }
        }
        holds::raise(tx, &context.config);
        Ok(())
    })
}

/// What has become of the work since it was shown.
#[derive(Default)]
struct Found {
    /// Some of what it discarded is back.
    is_restored: bool,
    /// The changes whose owner is in question, each with the span in which it began.
    unowned: BTreeMap<RepoPath, usize>,
}

/// Once approved, they are the person's, and no later output of the step waits for them again.
fn step_strays(context: &Context) -> Result<Found> {
    let judge = history::judge(context)?;
    let step = judge.state.flow()?.current_step();
    let strays = step.into_iter().flat_map(|step| judge.of_step(&step.id).1);
    Ok(Found { is_restored: false, unowned: strays.map(|it| (it.change.path, it.from)).collect() })
}

fn look_again(context: &Context, id: &UnitId, kind: WaitKind, approves: bool) -> Result<Found> {
    let unit = context.run.state()?.unit(id)?.clone();
    let Some(receipt) = unit.receipts.last().filter(|_| approves || kind == WaitKind::Unowned)
    else {
        return Ok(Found::default());
    };
    let own = context.for_unit(&unit)?;
    history::take_over(&own)?;
    let judge = history::judge(&own)?;
    let unit = judge.state.unit(id)?;
    let work = judge.work(unit);
    let is_restored = kind == WaitKind::Discarded && work.discarded != receipt.discarded;
    let is_same =
        (&receipt.change_sha256, &receipt.card_sha256) == (&work.hash(), &unit.card_hash());
    if approves && !is_same && !is_restored {
        return Err(changed_since_shown(&format!("the work on {id}")));
    }
    let asked = receipt.unowned.iter().filter(|_| kind == WaitKind::Unowned);
    let unowned = asked.filter_map(|path| Some((path.clone(), judge.first_edit(unit, path)?)));
    Ok(Found { is_restored, unowned: unowned.collect() })
}

impl Found {
    /// Gives the changes in question to the person, or to the unit, whose builder must then undo them.
    fn settle(self, tx: &mut Tx, id: &UnitId, is_persons: bool) -> Result<()> {
        let unit = tx.state.unit_mut(id)?;
        let Some((start, receipt)) = unit.start.clone().zip(unit.receipts.last()) else {
            return Ok(());
        };
        if !is_persons && !self.unowned.is_empty() {
            let (files, tree) = (listed(&receipt.unowned), receipt.tree_before.short());
            unit.feedback.push(format!(
                "Undo your changes to {files}; `git show {tree}:PATH` has the earlier text."
            ));
        }
        let owner =
            if is_persons { Owner::Outside(Occasion::Meanwhile) } else { Owner::Unit(id.clone()) };
        history::adopt_in(tx, &start.worktree, owner, self.unowned);
        Ok(())
    }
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
    config: &Config,
    person: &Actor,
    id: &UnitId,
    waiting: &Waiting,
    feedback: Option<&String>,
) -> Result<()> {
    let unit = tx.state.unit_mut(id)?;
    unit.feedback.extend(feedback.cloned());
    if waiting.kind == WaitKind::Blocked {
        return lifecycle::refill(tx, config, person, id);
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
            WaitKind::Unowned => {
                tx.log(person, format!("said that this was theirs: {}", waiting.reason))
            }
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
