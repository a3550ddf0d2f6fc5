//! `residuals.md`: what stopped a run once recovery had run out, and the next safe action.

use crate::ledger::{Edit, Section};
use crate::markdown::inline;
use crate::model::{Actor, Code, Error, Result, text};
use crate::run::{Blocker, BlockerClass, Phase, State, Tx};

pub const PATH: &str = "residuals.md";
const QUESTION: &str = "The run is blocked; see residuals.md";

/// The blocker for an error that no retry or correction got past.
pub fn from_error(state: &State, error: &Error) -> Option<Blocker> {
    let (class, attempted) = match error.code {
        Code::UnitFailed => {
            (BlockerClass::RecoveryExhausted, "Every correction, with the evidence.")
        }
        Code::GateFailed => (BlockerClass::RecoveryExhausted, "Every try that the gate allows."),
        Code::AgentFailed | Code::PlanInvalid => {
            (BlockerClass::RecoveryExhausted, "Every retry that the profile allows.")
        }
        Code::Regression => {
            (BlockerClass::RecoveryExhausted, "None; every unit had passed its own checks.")
        }
        Code::OutOfBounds => (
            BlockerClass::UnsafeWorkingTree,
            "None; Banyan does not undo changes that may be yours.",
        ),
        Code::BudgetSpent => {
            (BlockerClass::PermissionCliff, "None; only a person raises a budget.")
        }
        _ => return None,
    };
    Some(blocker(
        state,
        class,
        &error.message,
        attempted,
        error.hint.as_deref().unwrap_or("Run `banyan resume`."),
    ))
}

pub fn blocker(
    state: &State,
    class: BlockerClass,
    evidence: &str,
    attempted: &str,
    next: &str,
) -> Blocker {
    Blocker {
        class,
        evidence: evidence.into(),
        attempted: attempted.into(),
        next_safe_action: next.into(),
        step: state.flow.as_ref().and_then(|flow| flow.current()).unwrap_or_default(),
        unit: state.units.under_way().next().map(|unit| unit.card.id.clone()),
        resolved: false,
    }
}

pub fn record(tx: &mut Tx, blocker: Blocker) -> Result<()> {
    if tx.state.blockers.last() != Some(&blocker) {
        tx.state.blockers.push(blocker);
    }
    write(tx)
}

/// Resolves the blockers that the run has got past.
pub fn resolve_passed(tx: &mut Tx) -> Result<()> {
    let state = &tx.state;
    let is_passed = |blocker: &Blocker| {
        let unit = blocker.unit.as_ref().and_then(|id| state.units.find(id.as_str()));
        let step = state.flow.as_ref().and_then(|flow| flow.steps.get(blocker.step));
        unit.is_some_and(|unit| unit.phase == Phase::Complete)
            || step.is_some_and(|step| {
                step.status.is_finished() || step.output.is_some() && state.waiting.is_some()
            })
    };
    let passed: Vec<usize> = (0..state.blockers.len())
        .filter(|&at| !state.blockers[at].resolved && is_passed(&state.blockers[at]))
        .collect();
    passed.iter().for_each(|&at| tx.state.blockers[at].resolved = true);
    if passed.is_empty() { Ok(()) } else { write(tx) }
}

fn write(tx: &mut Tx) -> Result<()> {
    let (blockers, flow) = (&tx.state.blockers, tx.state.flow()?);
    let active = blockers.iter().any(|blocker| !blocker.resolved);
    let last = blockers.last();
    let phase = last
        .and_then(|last| flow.workflow.steps.get(last.step))
        .map(|step| step.id.to_string())
        .unwrap_or_default();
    let from = last
        .and_then(|last| last.unit.as_ref())
        .map_or(format!("step {phase}"), |unit| format!("unit {unit}"));
    let entry = |(at, blocker): (usize, &Blocker)| {
        format!(
            "### R{}{}\n\n- **Class:** {}\n- **Evidence:** {}\n- **Recovery attempted:** {}\n- **Next safe action:** {}\n\n",
            at + 1,
            if blocker.resolved { " (resolved)" } else { "" },
            text::word(&blocker.class),
            inline(&blocker.evidence),
            inline(&blocker.attempted),
            inline(&blocker.next_safe_action),
        )
    };
    let page = format!(
        "# Residuals -- {id}\n\n**Status:** {}\n\n**Phase:** {phase}\n\n**Resume from:** {from}\n\n## Blockers\n\n{}\
         ## Terminal decisions\n\nNone.\n\n## Safe assumptions already made\n\nNone.\n\n## Resume notes\n\n\
         `banyan resume --run {id}` keeps the finished steps and units. `banyan kill --reason TEXT` ends the run.\n",
        if active { "active" } else { "resolved" },
        blockers.iter().enumerate().map(entry).collect::<String>(),
        id = tx.run.id,
    );
    tx.put_artifact(&PATH.parse()?, &Actor::trunk(), page.into_bytes());
    announce(tx, &Actor::banyan(), active);
    Ok(())
}

/// Keeps the ledger pointing at the file for as long as it is active.
pub fn announce(tx: &mut Tx, actor: &Actor, active: bool) {
    tx.edit(Edit::DropQuestion { text: QUESTION.into(), whole: false });
    if active {
        tx.edit(Edit::Append(
            Section::Questions,
            vec![format!("{QUESTION} for the evidence and the next safe action.")],
        ));
    }
    tx.log(actor, format!("{} {PATH}", if active { "wrote" } else { "resolved" }));
}

/// Reads the `Status:` line of a file that the trunk wrote itself.
pub fn is_active(page: &str) -> bool {
    let words = |line: &str| line.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    !page.lines().any(|line| words(line).starts_with("statusresolved"))
}
