//! Runs checks, and holds the repository's own tests to one rule: what passed before the first
//! unit passes after the last.

use super::{execute, places};
use crate::evidence::{self, Outcome, Standing};
use crate::git::{Tree, paths};
use crate::history;
use crate::markdown::{code, listed};
use crate::model::{Argv, Code, Error, Result, text};
use crate::run::{Context, Flow, Owner, Ran, Reach, Run, SuiteRun};

pub const NO_TEST_COMMAND: &str = "UNVERIFIED (no test command)";

/// Runs `argv` on the context's files and stores what it prints as `receipts/<name>.log`.
pub fn check(context: &Context, argv: &Argv, name: &str) -> Result<(Ran, Outcome)> {
    if is_reviewers(context, argv)? {
        let trial = execute::trial(context, &context.git.head()?, &context.git.snapshot()?)?;
        let outcome = trial.check(argv)?;
        return Ok((execute::keep(&context.run, name, &outcome)?, outcome));
    }
    execute::check(places::stand_in(context)?.as_ref().unwrap_or(context), argv, name)
}

/// A finding's `repro` was written by an agent that may change nothing, and no person has seen it.
/// So it only ever runs on a copy.
fn is_reviewers(context: &Context, argv: &Argv) -> Result<bool> {
    let state = context.run.state()?;
    let fixes_findings = |flow: &Flow| {
        flow.is_asked_review() && crate::run::test_command(&context.config, flow) != Some(argv)
    };
    Ok(state.flow.as_ref().is_some_and(fixes_findings)
        && state.repros.iter().any(|(repro, _)| repro.argv == *argv))
}

/// What it printed, as a person or an agent should read it.
pub fn output(run: &Run, ran: &Ran) -> Result<String> {
    Ok(evidence::without_passes(&whole_output(run, ran)?))
}

fn whole_output(run: &Run, ran: &Ran) -> Result<String> {
    Ok(String::from_utf8_lossy(&run.read(&ran.output)?.unwrap_or_default()).into_owned())
}

/// Release 0.1.0 stored only the output, which is then read afresh.
pub fn outcome(run: &Run, ran: &Ran) -> Result<Outcome> {
    let read = Outcome::read(&ran.argv, ran.exit_code, whole_output(run, ran)?, &run.dir);
    let stored = run
        .read(&ran.results_path()?)?
        .and_then(|json| serde_json::from_slice::<Outcome>(&json).ok());
    Ok(stored.map_or(read.clone(), |stored| Outcome { output: read.output, ..stored }))
}

/// Runs a command that judges no change.
pub fn observe(context: &Context, argv: &Argv, name: &str, label: &str) -> Result<SuiteRun> {
    let run = |tree: &Tree| Ok((tree.clone(), check(context, argv, name)?.0));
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

/// Runs the repository's tests if no unit has started yet, unless they have run on these very files.
pub fn baseline(context: &Context) -> Result<()> {
    let state = context.run.state()?;
    let untouched = state.units.iter().all(|unit| unit.start.is_none() && unit.receipts.is_empty());
    let flow =
        state.flow.as_ref().filter(|flow| untouched && flow.worktree == context.workspace.place());
    let Some((flow, argv)) =
        flow.zip(flow.and_then(|it| crate::run::test_command(&context.config, it)))
    else {
        return Ok(());
    };
    let here = || observe(context, argv, "tests-before", "tests before the units");
    let before = match (flow.baseline.as_ref().filter(|it| it.ran.argv == *argv), state.mending()) {
        (Some(_), Some(_)) => return Ok(()),
        (Some(earlier), None) if is_as_then(context, &earlier.tree)? => return Ok(()),
        (_, None) => here()?,
        (None, Some(merge)) => match before_merge(context, argv, &merge.onto) {
            Err(error) if error.code == Code::WorktreeUnfit => here()?,
            before => before?,
        },
    };
    let warning = warning(&outcome(&context.run, &before.ran)?);
    context.run.update(|tx| {
        warning.into_iter().for_each(|warning| tx.note(warning));
        tx.state.flow_mut().map(|flow| flow.baseline = Some(before))
    })
}

/// Whether nothing that a test could feel has changed since `tree`.
fn is_as_then(context: &Context, tree: &Tree) -> Result<bool> {
    let (now, judge) = (context.git.snapshot()?, history::judge(context)?);
    let is_prose = |path: &std::path::Path| path.extension().is_some_and(|it| it == "md");
    let changes = context.git.diff(tree, &now)?;
    Ok(changes.iter().all(|it| judge.is_by_product(it) || is_prose(it.path.as_path())))
}

/// A repair starts from a merge that may not even compile, which would excuse no old failure. So its
/// baseline is the commit that was merged into, as `land`'s will be.
fn before_merge(context: &Context, argv: &Argv, onto: &str) -> Result<SuiteRun> {
    let tree = context.git.tree_of(onto)?;
    let outcome = execute::trial(context, onto, &tree)?.check(argv)?;
    let ran = execute::keep(&context.run, "tests-before", &outcome)?;
    context.run.note(format!("tests before the merge: {}", ran.describe()))?;
    Ok(SuiteRun { tree, ran })
}

/// What a baseline that fails means for the run.
fn warning(before: &Outcome) -> Option<String> {
    let failed = text::list(before.failed().into_iter().map(code), 10);
    Some(match before {
        _ if before.is_green() || before.cannot_start() => return None,
        _ if !before.is_finished() => format!(
            "{} before any change. That excuses nothing: the run is proven only if the tests pass after it",
            before.describe()
        ),
        _ if failed.is_empty() => {
            format!("{} before any change, and names no failing test", before.describe())
        }
        _ => format!("failing before any change, so not held against the run: {failed}"),
    })
}

/// What the agents are told of the baseline.
pub fn briefing(run: &Run, flow: &Flow) -> Result<String> {
    let Some(baseline) = &flow.baseline else { return Ok(String::new()) };
    let before = outcome(run, &baseline.ran)?;
    let mut lines = vec![warning(&before).unwrap_or_else(|| before.describe()) + "."];
    if !before.flaky.is_empty() {
        lines.push(format!("Flaky: {}.", text::list(before.flaky.iter().map(code), 10)));
    }
    if !before.is_green() {
        lines.push(crate::markdown::fenced(
            "",
            &text::tail(&evidence::without_passes(&before.output), 2000),
        ));
    }
    Ok(lines.join("\n\n"))
}

/// What the last run of the repository's tests says, against the first.
pub fn standing(run: &Run, flow: &Flow) -> Result<Option<Standing>> {
    let Some((before, after)) = flow.baseline.as_ref().zip(flow.closing.as_ref()) else {
        return Ok(None);
    };
    Ok(Some(Standing::of(Some(&outcome(run, &before.ran)?), &outcome(run, &after.ran)?)))
}

pub fn close(context: &Context) -> Result<()> {
    let (run, state) = (&context.run, context.run.state()?);
    let flow = state.flow()?;
    let Some(before) = flow.baseline.as_ref().map(|suite| &suite.ran) else {
        return run.note(format!("the repository as a whole is {NO_TEST_COMMAND}"));
    };
    let stands = matches!(standing(run, flow)?, Some(Standing::Passes | Standing::Excused));
    if stands && flow.closing.as_ref().map(|last| &last.tree) == Some(&context.git.snapshot()?) {
        return Ok(());
    }
    // A lone unit may have just run this very command on these very files.
    let proofs =
        state.units.iter().filter(|_| state.is_single()).filter_map(|it| it.receipts.last());
    let mut known = proofs.flat_map(|it| {
        it.commands.iter().map(|ran| SuiteRun { tree: it.tree_after.clone(), ran: ran.clone() })
    });
    let closing = match known.find(|it| {
        it.ran.argv == before.argv && context.git.snapshot().is_ok_and(|now| now == it.tree)
    }) {
        Some(known) => known,
        None => observe(context, &before.argv, "tests-after", "tests after the units")?,
    };
    let after = closing.ran.clone();
    run.update(|tx| tx.state.flow_mut().map(|flow| flow.closing = Some(closing)))?;
    match standing(run, run.state()?.flow()?)? {
        None | Some(Standing::Passes) => Ok(()),
        Some(Standing::Excused) => {
            run.note("the tests that fail failed before the first unit too, so that is not held against the run")
        }
        Some(Standing::Unverified(why)) => {
            let remedy = match outcome(run, &after)?.cannot_start() {
                true => "Set test_command in the config",
                false => "That is not held against the run",
            };
            let words = format!("the repository as a whole is UNVERIFIED: {why}");
            run.update(|tx| {
                tx.note(format!("{words}. {remedy}"));
                if tx.state.is_unattended() {
                    tx.defer(crate::run::Deferred::new("unverified", words));
                }
                Ok(())
            })
        }
        Some(Standing::Broken(why)) => {
            let then = if before.passed() { " passed before the first unit, but now" } else { ":" };
            Err(Error::new(Code::Regression, format!("the repository's tests{then} {why}")).hint(remedy(flow, &after)))
        }
    }
}

/// What to do about a check that fails once every unit is done.
pub fn remedy(flow: &Flow, failed: &Ran) -> String {
    let how = match flow.options.hosted {
        true => {
            "add a unit that fixes it to the plan, then hand that in with `banyan plan submit FILE`"
        }
        false => "fix the cause or add a unit for it to the plan's file, then run `banyan resume`",
    };
    format!("Read `banyan artifact get {}`, and {how}.", failed.output)
}
