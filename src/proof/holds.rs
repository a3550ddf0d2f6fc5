//! Where a unit waits for a person. A hold follows from the unit's record, so no crash loses one,
//! and an approval is bound to the very change that was shown.

use crate::flow::{review, steps};
use crate::markdown::code;
use crate::model::{Checkpoint, RunStatus, sha256, text};
use crate::run::{Phase, Ran, Receipt, State, Tx, Unit, WaitKind};
use crate::workspace::Config;

pub struct Hold {
    pub kind: WaitKind,
    pub reason: String,
    pub details: Vec<String>,
    pub hash: String,
}

/// The first thing about the unit that a person has yet to approve.
pub fn of(state: &State, config: &Config, unit: &Unit) -> Option<Hold> {
    let receipt = unit.receipts.last().filter(|_| unit.is_under_way())?;
    let (id, card, change) = (&unit.card.id, &receipt.card_sha256, &receipt.change_sha256);
    let hold = |(kind, reason, details): Ground| {
        // A checkpoint's details hold durations, which differ from one check to the next.
        let doubts = if kind == WaitKind::Checkpoint { &[][..] } else { &details };
        let hash = sha256(format!("{id} {} {card} {change} {doubts:?}", text::word(&kind)));
        Hold { kind, reason, details, hash }
    };
    let mut holds = grounds(state, config, unit, receipt).into_iter().map(hold);
    holds.find(|hold| hold.kind == WaitKind::Blocked || !unit.approved.contains(&hold.hash))
}

/// A hold's kind, reason and details.
type Ground = (WaitKind, String, Vec<String>);

fn grounds(state: &State, config: &Config, unit: &Unit, receipt: &Receipt) -> Vec<Ground> {
    let id = &unit.card.id;
    let stops_at = |point| unit.card.checkpoint == Some(point);
    let checkpoint = |reason| {
        let accepted =
            unit.accepted.iter().map(|path| format!("{} is an accepted stray", code(path)));
        (
            WaitKind::Checkpoint,
            reason,
            receipt.commands.iter().map(Ran::describe).chain(accepted).collect(),
        )
    };
    match unit.phase {
        // A driven run fails instead, and `resume` is the person's word.
        Phase::Blocked if !state.is_driven() => {
            vec![(WaitKind::Blocked, format!("{id} has no correction left"), unit.faults())]
        }
        Phase::Applied if unit.red.as_ref() == Some(&receipt.id) && stops_at(Checkpoint::Test) => {
            vec![checkpoint(format!(
                "{id} is at its test checkpoint: the new tests fail, as they should"
            ))]
        }
        Phase::Verified if !unit.conflicts.is_empty() => conflict(unit).into_iter().collect(),
        Phase::Verified => {
            let mut grounds = vec![
                (
                    WaitKind::Weakened,
                    format!("{id} passes, but it weakened the tests"),
                    receipt.weakened.clone(),
                ),
                (
                    WaitKind::Security,
                    format!("{id} changed security-class files"),
                    receipt.sensitive.clone(),
                ),
            ];
            grounds.retain(|(_, _, lines)| !lines.is_empty());
            // With no red to stop at, a test checkpoint waits here too.
            let stops =
                stops_at(Checkpoint::Done) || stops_at(Checkpoint::Test) && unit.red.is_none();
            if stops && !review::is_owed(state, config, unit) {
                grounds.push(checkpoint(format!("{id} is verified, and at its checkpoint")));
            }
            grounds
        }
        _ => Vec::new(),
    }
}

fn conflict(unit: &Unit) -> Option<Ground> {
    let (id, worktree) = (&unit.card.id, unit.start.as_ref()?.worktree.as_ref()?);
    let (place, files) = (code(worktree.display()), super::attribution::listed(&unit.conflicts));
    let reason = match unit.conflicts.iter().any(|it| worktree.join(it.as_path()).is_dir()) {
        true => format!("{files} cannot be applied for {id}: Banyan writes into no submodule"),
        false => format!("{files} changed in your tree while {id} was built"),
    };
    let details = vec![
format!("Nothing was overwritten. The unit's work is in {place}."),
"Put those files back, or make them the same as the unit's, and approve; or reject, to build it again on your edits.".into(),
];
    Some((WaitKind::Conflict, reason, details))
}

/// Makes the run wait for the first unit that is held, and no longer for one that is not.
pub fn raise(tx: &mut Tx, config: &Config) {
    let state = &tx.state;
    let for_hold = state.waiting.as_ref().is_some_and(|on| on.kind.is_hold());
    if state.status.is_final()
        || state.status.is_stopped()
        || state.waiting.is_some() && !for_hold
        || !state.is_building()
    {
        return;
    }
    let held = state
        .units
        .under_way()
        .find_map(|unit| Some((unit.card.id.clone(), of(state, config, unit)?)));
    match held {
        Some((_, hold))
            if state.waiting.as_ref().is_some_and(|on| on.hash.as_ref() == Some(&hold.hash)) => {}
        Some((id, hold)) => {
            steps::wait(tx, hold.kind, &hold.reason, hold.details, Some(hold.hash)).unit = Some(id)
        }
        None if for_hold => tx.state.set_status(RunStatus::Running),
        None => {}
    }
}
