//! Whether a step's output, which has passed its gates, must wait for a person.

use super::kinds;
use super::review::MOST_ROUNDS;
use crate::history;
use crate::markdown::listed;
use crate::model::Result;
use crate::proof::unreceipted;
use crate::run::{Context, WaitKind};

/// Makes the run wait if so, and says whether it did.
pub fn ask(context: &Context, at: usize) -> Result<bool> {
    history::take_over(context)?;
    let judge = history::judge(context)?;
    let flow = judge.state.flow()?;
    let (step, progress) = (&flow.workflow.steps[at], &flow.steps[at]);
    if progress.approved == progress.output {
        return Ok(false);
    }
    let (written, strays) = judge.of_step(&step.id);
    let mut concerns = Vec::new();
    // A driven agent's strays have stopped the run already.
    if !strays.is_empty() && flow.options.hosted {
        let strays = listed(&unreceipted::paths_of(&strays));
        concerns.push(format!("These changed outside what the step may write: {strays}."));
    }
    if let Some(flagged) = progress.review.as_ref().filter(|verdict| !verdict.passed) {
        let reasons = flagged.reasons.join(" ");
        concerns.push(format!("The reviewer still flags it after {MOST_ROUNDS} rounds: {reasons}"));
    }
    concerns.extend(progress.concerns.clone());
    concerns.extend(unreceipted::weakened(context, &judge, &written)?);
    concerns.extend(context.config.sensitive().among(unreceipted::paths_of(&written)));
    concerns.extend((kinds::output_of(step.kind).concerns)(context, &judge.state));
    let waits = !concerns.is_empty() || progress.edited || step.approve && !flow.options.auto;
    let path = step.output_path()?;
    context.run.update(|tx| {
        if waits {
            let reason = format!("{path} needs approval");
            tx.wait(WaitKind::Approval, &reason, concerns, progress.output.clone());
        } else if step.approve && flow.options.hosted && flow.given_plan_sha256 != progress.output {
            let why = "the run was opened with --auto, which its agent can pass itself";
            tx.overrule(
                &crate::model::Actor::banyan(),
                format!("{path} accepted without a person (--auto)"),
                why,
            );
        } else if step.approve {
            tx.note(format!("{path} accepted without a person (--auto)"));
        }
        Ok(waits)
    })
}
