//! Runs one command of a run, and keeps what it printed and what its tests did.

use crate::evidence::{Outcome, Site, Trial};
use crate::git::Tree;
use crate::markdown::code;
use crate::model::{Argv, Result, RunPath, sha256, text};
use crate::process::sandbox::Sandbox;
use crate::run::{Context, Event, Ran, Run, Tally};

/// Runs a check in the context's worktree, and stores what it prints as `receipts/<name>.log`.
pub fn check(context: &Context, argv: &Argv, name: &str) -> Result<(Ran, Outcome)> {
    checked(context, argv, name, context.sandbox()?.as_ref())
}

pub fn unconfined(context: &Context, argv: &Argv, name: &str) -> Result<(Ran, Outcome)> {
    checked(context, argv, name, None)
}

fn checked(
    context: &Context,
    argv: &Argv,
    name: &str,
    sandbox: Option<&Sandbox>,
) -> Result<(Ran, Outcome)> {
    let (ran, outcome) = stored(context, argv, name, sandbox, |site, log| {
        let (outcome, was_crowded) = site.check(argv, log)?;
        if was_crowded {
            context.run.note(format!(
                "{} failed beside another check, so it ran again alone",
                code(argv)
            ))?;
        }
        Ok(outcome)
    })?;
    keep_results(&context.run, &ran, &outcome)?;
    if !outcome.flaky.is_empty() {
        let tests = text::list(outcome.flaky.iter().map(code), 10);
        context
            .run
            .note(format!("flaky, having failed once and passed once on the same tree: {tests}"))?;
    }
    Ok((ran, outcome))
}

/// Runs an install or the user's own set-up: once, and in no sandbox.
pub fn prepare(context: &Context, argv: &Argv, name: &str) -> Result<Ran> {
    Ok(stored(context, argv, name, None, |site, log| site.once(argv, log))?.0)
}

fn stored(
    context: &Context,
    argv: &Argv,
    name: &str,
    sandbox: Option<&Sandbox>,
    run: impl FnOnce(&Site, &std::path::Path) -> Result<Outcome>,
) -> Result<(Ran, Outcome)> {
    let (output, worktree): (RunPath, _) =
        (format!("receipts/{name}.log").parse()?, context.scratch()?);
    crate::fs::create_dir(&context.run.dir.join("receipts"))?;
    context.run.emit(&Event::Check { command: argv.to_string() });
    let site = Site {
        top: context.git.top(),
        variables: worktree.as_ref().map(|worktree| worktree.variables()).unwrap_or_default(),
        sandbox,
        worktree: worktree.as_ref(),
        has_siblings: true,
        config: &context.config,
        cancel: &context.cancel,
    };
    let outcome = run(&site, &context.run.path(&output)?)?;
    Ok((record(&context.run, output, &outcome)?, outcome))
}

/// Stores a check that ran in a trial worktree, as `check` would have.
pub fn keep(run: &Run, name: &str, outcome: &Outcome) -> Result<Ran> {
    let output: RunPath = format!("receipts/{name}.log").parse()?;
    crate::fs::replace(&run.path(&output)?, outcome.output.as_bytes())?;
    let ran = record(run, output, outcome)?;
    keep_results(run, &ran, outcome).map(|()| ran)
}

/// A report or a second run may have said more than the log does.
fn keep_results(run: &Run, ran: &Ran, outcome: &Outcome) -> Result<()> {
    let json = serde_json::to_vec(outcome).unwrap_or_default();
    crate::fs::replace_unsynced(&run.path(&ran.results_path()?)?, &json, 0o644)
}

fn record(run: &Run, output: RunPath, outcome: &Outcome) -> Result<Ran> {
    let tally = |results: &crate::evidence::Results| Tally {
        ran: results.ran,
        failures: results.failures,
        failed: results.failed.iter().take(Tally::MOST_NAMES).cloned().collect(),
    };
    Ok(Ran {
        argv: outcome.argv.clone(),
        exit_code: outcome.exit_code,
        duration_ms: outcome.duration_ms,
        output_sha256: sha256(run.read(&output)?.unwrap_or_default()),
        output,
        tests: outcome.results.as_ref().map(tally),
        flaky: outcome.flaky.iter().take(Tally::MOST_NAMES).cloned().collect(),
    })
}

/// A worktree with `tree`, in which a command that a model wrote can do no harm.
pub fn trial(context: &Context, commit: &str, tree: &Tree) -> Result<Trial> {
    let Context { workspace, config, cancel, .. } = context;
    Trial::open(workspace, config, (commit, Some(tree)), cancel)?
        .for_run(workspace, config.sandboxed())
}
