//! Runs one command of a run, and keeps what it prints.

use crate::model::{Argv, Result, RunPath, sha256};
use crate::process::{Check, Exit, Variables};
use crate::run::{Context, Event, Ran};

/// Runs `argv` in the context's worktree and stores what it prints as `receipts/<name>.log`.
pub fn execute(context: &Context, argv: &Argv, name: &str) -> Result<Ran> {
    let Some(worktree) = context.scratch()? else { return once(context, argv, name, &Vec::new()) };
    let attempt = |is_again| {
        if is_again {
            let argv = crate::markdown::code(argv);
            context
                .run
                .note(format!("{argv} failed beside another check, so it runs again alone"))?;
        }
        once(context, argv, name, &worktree.variables())
    };
    worktree.beside_siblings(&context.cancel, attempt, Ran::passed)
}

fn once(context: &Context, argv: &Argv, name: &str, variables: &Variables) -> Result<Ran> {
    let output: RunPath = format!("receipts/{name}.log").parse()?;
    crate::fs::create_dir(&context.run.dir.join("receipts"))?;
    context.run.emit(&Event::Check { command: argv.to_string() });
    let check = Check {
        argv: &argv.0,
        cwd: context.git.top(),
        variables,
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
