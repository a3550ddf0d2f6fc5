//! Runs the command of the contract among its inputs. It needs no agent.

use super::Kind;
use crate::flow::outputs;
use crate::gate::contract;
use crate::model::{Code, Error, Result, StepKind};
use crate::proof::{checks, combined};
use crate::run::Context;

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
        return Ok(());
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
