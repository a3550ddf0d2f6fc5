//! Before any model is paid, sees that the checks which pass in the checkout pass in a worktree too.

use super::execute::execute;
use super::{checks, places};
use crate::boundary::Boundary;
use crate::model::{Argv, Result, StepKind};
use crate::run::{Context, test_command};

/// Tries the repository's tests or, where it has none, the units' commands once they are known.
pub fn rehearse(home: &Context) -> Result<()> {
    let state = home.run.state()?;
    let flow = state.flow()?;
    let builds = flow.workflow.steps.iter().any(|step| step.kind == StepKind::Units);
    if !builds || flow.rehearsed || flow.before_worktrees.is_some() {
        return Ok(());
    }
    let mut commands: Vec<&Argv> = Vec::from_iter(test_command(&home.config, flow));
    if commands.is_empty() {
        commands.extend(state.units.iter().flat_map(|unit| &unit.card.verify));
        commands.sort_by_key(|argv| &argv.0);
        commands.dedup();
    }
    let trial = places::copy_of(home)?;
    let Some(worktree) = trial.scratch()? else { return Ok(()) };
    for (at, &argv) in commands.iter().enumerate() {
        let name = format!("rehearsal-{}", at + 1);
        let ran = execute(&trial, argv, &name)?;
        let in_checkout = || {
            let label = "in your checkout, since it failed in a worktree";
            checks::observe(home, argv, &format!("{name}-checkout"), label)
        };
        if !ran.passed() && !in_checkout()?.ran.passed() {
            continue;
        }
        worktree.probe(std::slice::from_ref(argv), &Boundary::default(), &home.cancel)?;
        if !ran.passed() {
            let see = format!("Read `banyan artifact get {}`.", ran.output);
            return Err(worktree.fails_only_here(argv, &see)?);
        }
    }
    places::remove_spares(home)?;
    home.run.update(|tx| tx.state.flow_mut().map(|flow| flow.rehearsed = !commands.is_empty()))
}
