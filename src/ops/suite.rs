//! Runs checks, and holds the repository's own tests to one rule: what passed before the first
//! unit passes after the last.

use super::Context;
use super::changes::{self, Sorter};
use super::new_run::NO_TEST_COMMAND;
use crate::gate::runner;
use crate::model::{Argv, Code, Error, Result, RunPath, sha256, text};
use crate::process::{Check, Exit};
use crate::run::{Event, Flow, Ran, Run, SuiteRun};

/// Runs `argv` in the worktree and stores what it prints as `receipts/<name>.log`.
pub fn check(context: &Context, argv: &Argv, name: &str) -> Result<Ran> {
    let output: RunPath = format!("receipts/{name}.log").parse()?;
    crate::fs::create_dir(&context.run.dir.join("receipts"))?;
    context.run.emit(&Event::Check { command: argv.to_string() });
    let check = Check {
        argv: &argv.0,
        cwd: context.git.top(),
        output: &context.run.path(&output)?,
        timeout: context.config.verify_timeout(),
        cancel: &context.cancel,
    };
    let finished = check.run()?;
    Ok(Ran {
        argv: argv.clone(),
        exit_code: match finished.exit {
            Exit::Code(code) => Some(code),
            Exit::TimedOut => None,
        },
        duration_ms: finished.duration.as_millis() as u64,
        output_sha256: sha256(context.run.read(&output)?.unwrap_or_default()),
        output,
    })
}

pub fn output(run: &Run, ran: &Ran) -> Result<String> {
    Ok(String::from_utf8_lossy(&run.read(&ran.output)?.unwrap_or_default()).into_owned())
}

/// Runs the repository's tests, unless that has been done.
pub fn baseline(context: &Context) -> Result<()> {
    let state = context.run.state()?;
    let Some(flow) = state.flow.as_ref().filter(|flow| flow.baseline.is_none()) else {
        return Ok(());
    };
    let detected = flow.test_command.as_ref().map(|command| &command.argv);
    match context.config.test_command().or(detected) {
        Some(argv) if state.units.iter().all(|unit| unit.start.is_none()) => {
            run_suite(context, argv, "before", |flow| &mut flow.baseline).map(drop)
        }
        _ => Ok(()),
    }
}

pub fn close(context: &Context) -> Result<()> {
    let Some(before) = context.run.state()?.flow()?.baseline.clone().map(|suite| suite.ran) else {
        return context.run.note(format!("the repository as a whole is {NO_TEST_COMMAND}"));
    };
    let after = run_suite(context, &before.argv, "after", |flow| &mut flow.closing)?;
    if after.passed() {
        return Ok(());
    }
    let broken = if before.passed() {
        format!("passed before the first unit, but now {}", after.describe())
    } else {
        let (old, new) = (output(&context.run, &before)?, output(&context.run, &after)?);
        match runner::newly_failing(&old, &new) {
            tests if tests.is_empty() => return context.run.note(
                "the tests failed before the first unit too, so that is not held against the run",
            ),
            tests => {
                format!("have failures that they did not have before: {}", text::list(tests, 10))
            }
        }
    };
    Err(Error::new(Code::Regression, format!("the repository's tests {broken}")).hint(format!(
        "Read `banyan artifact get {}`, mend the cause, then run `banyan resume`.",
        after.output
    )))
}

fn run_suite(
    context: &Context,
    argv: &Argv,
    when: &str,
    slot: fn(&mut Flow) -> &mut Option<SuiteRun>,
) -> Result<Ran> {
    let tree = context.kept_snapshot()?;
    let ran = check(context, argv, &format!("tests-{when}"))?;
    let written = context.git.diff(&tree, &context.git.snapshot()?)?;
    context.run.update(|tx| {
        let mut sorter = Sorter::new(context, &tx.state.by_products, None)?;
        written.iter().for_each(|change| sorter.learn(change));
        tx.state.by_products = sorter.known;
        tx.note(format!("tests {when} the units: {}", ran.describe()));
        if !written.is_empty() {
            tx.note(format!(
                "by-products of the tests: {}",
                changes::listed(&changes::paths(&written))
            ));
        }
        *slot(tx.state.flow_mut()?) = Some(SuiteRun { tree, ran: ran.clone() });
        Ok(ran)
    })
}
