//! Builds the plan's units. What is left for the step itself is to see them all done, and working
//! together.

use super::Kind;
use crate::model::{Code, Error, Result};
use crate::proof::{checks, combined};
use crate::run::{Context, Phase, Unit};

pub const KIND: Kind =
    Kind { system: include_str!("../../../references/prompts/builder.md"), output: None, pass };

fn pass(context: &Context, _: usize) -> Result<()> {
    let state = context.run.state()?;
    if state.units.is_empty() {
        return Ok(());
    }
    if let Some(unit) = state.units.in_phase(Phase::Blocked).next() {
        let message = format!(
            "{} is not done after {}: {}",
            unit.card.id,
            if unit.corrections_used > 1 { "its corrections" } else { "its correction" },
            unit.faults().join("; ")
        );
        let place = unit
            .start
            .as_ref()
            .and_then(|start| start.worktree.as_ref())
            .map_or("the working tree".into(), |place| place.display().to_string());
        return Err(Error::new(Code::UnitFailed, message)
            .hint(format!("Its changes are in {place}. Fix them or leave them, then run `banyan resume` for another attempt.")));
    }
    let is_over = |unit: &&Unit| matches!(unit.phase, Phase::Complete | Phase::Abandoned);
    if let Some(unit) = state.units.iter().find(|unit| !is_over(unit)) {
        return Err(Error::new(Code::UnitFailed, format!("{} is not done, and cannot move", unit.card.id))
            .hint("`banyan status` shows what it depends on. Fix the plan's file, then run `banyan resume`."));
    }
    combined::check(context)?;
    checks::close(context)
}
