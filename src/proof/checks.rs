//! Runs checks, and holds the repository's own tests to one rule: what passed before the first
//! unit passes after the last.

use super::execute::execute;
use super::places;
use crate::gate::runner;
use crate::git::paths;
use crate::history;
use crate::markdown::listed;
use crate::model::{Argv, Code, Error, Result, text};
use crate::process::CANNOT_START;
use crate::run::{Context, Flow, Owner, Ran, Reach, Run, SuiteRun};

pub const NO_TEST_COMMAND: &str = "UNVERIFIED (no test command)";

/// Runs `argv` on the context's files and stores what it prints as `receipts/<name>.log`.
pub fn check(context: &Context, argv: &Argv, name: &str) -> Result<Ran> {
    execute(places::stand_in(context)?.as_ref().unwrap_or(context), argv, name)
}

pub fn output(run: &Run, ran: &Ran) -> Result<String> {
    Ok(String::from_utf8_lossy(&run.read(&ran.output)?.unwrap_or_default()).into_owned())
}

/// Runs a command that judges no change.
pub fn observe(context: &Context, argv: &Argv, name: &str, label: &str) -> Result<SuiteRun> {
    let run = |tree: &crate::git::Tree| Ok((tree.clone(), check(context, argv, name)?));
    let ((tree, ran), after) =
        history::during(context, Owner::Check(None), Reach::Everything, run)?;
    let written = paths(&context.git.diff(&tree, &after)?);
    context.run.update(|tx| {
        tx.note(format!("{label}: {}", ran.describe()));
        if !written.is_empty() {
            tx.note(format!("by-products, not counted: {}", listed(&written)));
        }
        Ok(SuiteRun { tree, ran })
    })
}

/// Runs the repository's tests, if no unit has started yet. Returns whether it did.
pub fn baseline(context: &Context) -> Result<bool> {
    let state = context.run.state()?;
    let untouched = state.units.iter().all(|unit| unit.start.is_none());
    let flow = state.flow.as_ref().filter(|flow| flow.baseline.is_none() && untouched);
    let Some(argv) = flow.and_then(|flow| crate::run::test_command(&context.config, flow)) else {
        return Ok(false);
    };
    let before = observe(context, argv, "tests-before", "tests before the units")?;
    context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.baseline = Some(before)))?;
    Ok(true)
}

pub fn close(context: &Context) -> Result<()> {
    let flow = context.run.state()?.flow()?.clone();
    let Some(before) = flow.baseline.as_ref().map(|suite| &suite.ran) else {
        return context.run.note(format!("the repository as a whole is {NO_TEST_COMMAND}"));
    };
    if let Some(last) = flow.closing.as_ref().filter(|last| last.ran.passed())
        && last.tree == context.git.snapshot()?
    {
        return Ok(());
    }
    let closing = observe(context, &before.argv, "tests-after", "tests after the units")?;
    let after = closing.ran.clone();
    context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.closing = Some(closing)))?;
    let (old, new) = (output(&context.run, before)?, output(&context.run, &after)?);
    let broken = match (before.passed(), after.passed()) {
        (true, true)
            if runner::ran_no_test(&after.argv, &new)
                && !runner::ran_no_test(&before.argv, &old) =>
        {
            "no longer run any test".into()
        }
        (_, true) => return Ok(()),
        (true, false) => format!("passed before the first unit, but now {}", after.describe()),
        (false, false) if after.exit_code == Some(CANNOT_START.into()) => {
            return context.run.note("the repository as a whole is UNVERIFIED: its test command cannot start. Set test_command in the config");
        }
        (false, false)
            if runner::names_a_test(&old)
                && (after.exit_code.is_none() && before.exit_code.is_some()
                    || !runner::names_a_test(&new)) =>
        {
            format!(
                "ran before the first unit, but now {} before they were through",
                after.describe()
            )
        }
        (false, false) => match runner::newly_failing(&old, &new) {
            tests if tests.is_empty() => return context.run.note(
                "the tests failed before the first unit too, so that is not held against the run",
            ),
            tests => {
                format!("have failures that they did not have before: {}", text::list(tests, 10))
            }
        },
    };
    Err(Error::new(Code::Regression, format!("the repository's tests {broken}"))
        .hint(remedy(&flow, &after)))
}

/// What to do about a check that fails once every unit is done.
pub fn remedy(flow: &Flow, failed: &Ran) -> String {
    let how = match flow.options.hosted {
        true => {
            "add a unit that mends it to the plan, then hand that in with `banyan plan submit FILE`"
        }
        false => "mend the cause or add a unit for it to the plan's file, then run `banyan resume`",
    };
    format!("Read `banyan artifact get {}`, and {how}.", failed.output)
}
