//! What a hosted agent is told to do next.

use std::collections::BTreeMap;

use super::overview::{self, Overview};
use crate::flow::steps::{self, Need};
use crate::flow::{prompt, review};
use crate::model::{Actor, Result};
use crate::run::{Context, State};

/// Where a run stands, and all that its agent needs for the next piece of work.
pub struct Briefing {
    pub view: Overview,
    /// Empty when the run needs nothing of an agent.
    pub instructions: String,
    /// The file that the agent is to write, if any.
    pub output: Option<String>,
}

pub fn of(context: &Context) -> Result<Briefing> {
    let state = context.run.state()?;
    let view = overview::overview(&context.workspace, &context.run)?;
    let need = steps::need(&state, &context.config)
        .filter(|_| state.is_hosted() && !view.status.is_stopped());
    let mut output = None;
    let instructions = match &need {
        Some(Need::Output(at)) => {
            let step = &state.flow()?.workflow.steps[*at];
            let path = output.insert(context.run.path(step.output_path()?)?.display().to_string());
            step_instructions(context, &state, *at, path)?
        }
        Some(Need::Review(target)) => format!(
            "{}\n\n# How to hand in the verdict\n\nAn agent other than the author judges this, and \
             runs `banyan review submit {} --verdict pass|flag --summary TEXT --as NAME`.",
            review::prompt(context, &state, target)?.trim_end(),
            target.name(&state)
        ),
        Some(Need::Start(id) | Need::Build(id)) => {
            prompt::for_unit(context, &state, state.unit(id)?)?
        }
        _ => String::new(),
    };
    Ok(Briefing { view, instructions, output })
}

fn step_instructions(context: &Context, state: &State, at: usize, path: &str) -> Result<String> {
    let step = &state.flow()?.workflow.steps[at];
    // Whoever reads this carries on for whoever asked, under any name.
    let askers: BTreeMap<&str, &Actor> =
        state.consults.iter().map(|consult| (consult.asker.as_str(), &consult.asker)).collect();
    let mut task =
        askers.into_values().fold(prompt::for_step(context, state, at)?, |task, asker| {
            prompt::with_answers(&task, state, asker)
        });
    let bounds = if step.files.is_empty() { "no source" } else { "only the files listed above" };
    task += &format!(
        "\n\n# How to hand it in\n\nWrite the result to {path}, and change {bounds}. Then run the next command."
    );
    if step.skippable {
        task += &format!(" To leave this step out, run `banyan skip {} --reason TEXT`.", step.id);
    }
    Ok(task)
}
