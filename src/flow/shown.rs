//! The document or the change behind a wait.

use super::kinds;
use crate::fs;
use crate::model::Result;
use crate::proof::verify;
use crate::run::{Context, WaitKind};

/// What a waiting run asks a person to look at.
pub fn shown(context: &Context) -> Result<Option<String>> {
    let (run, state) = (&context.run, context.run.state()?);
    let Some(waiting) =
        state.awaited().filter(|on| !matches!(on.kind, WaitKind::Question | WaitKind::Files))
    else {
        return Ok(None);
    };
    if let Some(id) = &waiting.unit {
        return verify::patch(&context.git, state.unit(id)?).map(Some);
    }
    let flow = state.flow()?;
    let Some(step) = flow.current_step() else { return Ok(None) };
    let path = step.output_path()?;
    let document = fs::decode(&run.read(path)?.unwrap_or_default(), &run.path(path)?)?;
    let readable = (kinds::output_of(step.kind).readable)(context, flow, document);
    Ok(Some(crate::markdown::for_screen(&readable)))
}
