//! Where a unit waits for a person. A hold follows from the unit's record, so no crash loses one,
//! and an approval is bound to the very change that was shown.

use super::{review, steps};
use crate::markdown::code;
use crate::model::{Checkpoint, RunStatus, sha256, text};
use crate::run::{Phase, State, Tx, Unit, WaitKind};
use crate::workspace::Config;

pub struct Hold {
    pub kind: WaitKind,
    pub reason: String,
    pub details: Vec<String>,
    pub hash: String,
}

pub fn of(state: &State, config: &Config, unit: &Unit) -> Option<Hold> {
    let (id, receipt) = (&unit.card.id, unit.receipts.last().filter(|_| unit.is_under_way())?);
    let hold = |kind: WaitKind, reason: String, details: Vec<String>| {
        // A checkpoint's details hold durations, which differ from one check to the next.
        let doubts = if kind == WaitKind::Checkpoint { &[][..] } else { &details };
        let (card, change) = (&receipt.card_sha256, &receipt.change_sha256);
        let hash = sha256(format!("{id} {} {card} {change} {doubts:?}", text::word(&kind)));
        (kind == WaitKind::Blocked || !unit.approved.contains(&hash)).then_some(Hold {
            kind,
            reason,
            details,
            hash,
        })
    };
    let results = || {
        let accepted =
            unit.accepted.iter().map(|path| format!("{} is an accepted stray", code(path)));
        receipt.commands.iter().map(|ran| ran.describe()).chain(accepted).collect()
    };
    let checkpoint = |at| unit.card.checkpoint == Some(at);
    match unit.phase {
        // A driven run fails instead, and `resume` is the person's word.
        Phase::Blocked if !state.is_driven() => {
            hold(WaitKind::Blocked, format!("{id} has no correction left"), unit.faults())
        }
        Phase::Applied
            if unit.red.as_ref() == Some(&receipt.id) && checkpoint(Checkpoint::Test) =>
        {
            hold(
                WaitKind::Checkpoint,
                format!("{id} is at its test checkpoint: the new tests fail, as they should"),
                results(),
            )
        }
        Phase::Verified if !unit.conflicts.is_empty() => {
            let place = unit.start.as_ref()?.worktree.as_ref()?;
            let details = vec![
                format!("Nothing was overwritten. The unit's work is in {}.", code(place.display())),
                "Put those files back, or make them the same as the unit's, and approve; or reject, to build it again on your edits.".into(),
            ];
            hold(
                WaitKind::Conflict,
                format!(
                    "{} changed in your tree while {id} was built",
                    super::changes::listed(&unit.conflicts)
                ),
                details,
            )
        }
        Phase::Verified => {
            let doubt = |kind, reason, lines: &Vec<String>| {
                hold(kind, reason, lines.clone()).filter(|_| !lines.is_empty())
            };
            // With no red to stop at, a test checkpoint waits here too.
            let stops =
                checkpoint(Checkpoint::Done) || checkpoint(Checkpoint::Test) && unit.red.is_none();
            doubt(
                WaitKind::Weakened,
                format!("{id} passes, but it weakened the tests"),
                &receipt.weakened,
            )
            .or_else(|| {
                doubt(
                    WaitKind::Security,
                    format!("{id} changed security-class files"),
                    &receipt.sensitive,
                )
            })
            .or_else(|| {
                let reason = format!("{id} is verified, and at its checkpoint");
                hold(WaitKind::Checkpoint, reason, results())
                    .filter(|_| stops && !review::is_owed(state, config, unit))
            })
        }
        _ => None,
    }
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
    let held =
        state.units.iter().find_map(|unit| Some((unit.card.id.clone(), of(state, config, unit)?)));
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
