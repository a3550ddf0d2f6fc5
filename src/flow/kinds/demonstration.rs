//! Runs the command of the contract among its inputs. It needs no agent.

use regex::Regex;

use super::Kind;
use crate::evidence::Outcome;
use crate::flow::outputs;
use crate::gate::contract;
use crate::markdown::code;
use crate::model::{Argv, Code, Error, Result, StepKind};
use crate::proof::{both_ways, checks, combined};
use crate::run::{Context, State};

pub const KIND: Kind = Kind { system: "", output: None, pass };

fn pass(context: &Context, at: usize) -> Result<()> {
    let state = context.run.state()?;
    let flow = state.flow()?;
    let step = &flow.workflow.steps[at];
    combined::check_again(context)?;
    let inputs = step.inputs.iter().filter_map(|input| flow.workflow.position(input.as_str()));
    let mut contracts =
        inputs.filter(|&input| flow.workflow.steps[input].kind == StepKind::Contract);
    let source =
        contracts.next().map(|input| outputs::text(context, flow, input)).transpose()?.flatten();
    let argv = contract::command(&source.unwrap_or_default(), None)
        .map_err(|fault| Error::new(Code::GateFailed, fault.message))?;
    let shown = checks::observe(context, &argv, step.id.as_str(), "the contract's demonstration")?;
    let ran = shown.ran.clone();
    context
        .run
        .update(|tx| tx.state.flow_mut().map(|it| it.steps[at].demonstration = Some(shown)))?;
    if ran.passed() {
        return require_news(context, &state, &argv);
    }
    Err(Error::new(
        Code::GateFailed,
        format!("the thing was not shown working: {}", ran.describe()),
    )
    .hint(format!(
        "{} If the command itself is wrong, correct the contract.",
        checks::remedy(flow, &ran)
    )))
}

/// A command that did the same before the build shows nothing of it.
fn require_news(context: &Context, state: &State, argv: &Argv) -> Result<()> {
    let Some(before) = state.before_units() else { return Ok(()) };
    let mut bench = both_ways::bench(context, state)?;
    let Some(old) = bench.tried(before, argv)?.filter(Outcome::is_green) else {
        return bench.unfit.map_or(Ok(()), |why| {
            context.run.note(format!("the demonstration could not be tried on the old code: {why}"))
        });
    };
    let durations = Regex::new(r"[\d.]+ ?(?:[mµn]?s|seconds?)\b").expect("the pattern is valid");
    let said = |outcome: &Outcome| durations.replace_all(&outcome.output, "").into_owned();
    if bench.tried(&context.git.snapshot()?, argv)?.is_none_or(|new| said(&new) != said(&old)) {
        return Ok(());
    }
    let message =
        format!("{} passed with the same output before the build, so it shows nothing", code(argv));
    Err(Error::new(Code::GateFailed, message)
        .hint("Correct the contract, so that its command uses what was built."))
}
