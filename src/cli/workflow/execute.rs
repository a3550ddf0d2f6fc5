//! The commands that execute a run: `run`, `resume`, and a person's decisions.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use clap::Args;

use super::progress::Progress;
use crate::cli::globals::Globals;
use crate::cli::input::{file_arg, text_arg};
use crate::cli::output::{self, Format, Reply};
use crate::cli::reading::watch;
use crate::cli::{hosted, render};
use crate::driver::AgentDriver;
use crate::engine::{self, Engine, doctor};
use crate::flow::decide::{self, Verdict};
use crate::flow::{catalog, lifecycle};
use crate::fs;
use crate::model::{Actor, Code, Error, Result, RunStatus, StepKind};
use crate::process::Cancel;
use crate::run::{self, Context, Intent, Options, Run, WaitKind};
use crate::view::overview;
use crate::workspace::Workspace;

#[derive(Args)]
pub struct RunArgs {
    /// What you want done; - reads stdin
    pub objective: String,
    /// The workflow to follow
    #[arg(long, value_name = "NAME", default_value = "plan-build")]
    pub workflow: String,
    /// Do not wait for approvals
    #[arg(long)]
    pub auto: bool,
    /// Open the run for your own agent to work through, and start no Pi
    #[arg(long)]
    pub hosted: bool,
    #[command(flatten)]
    pub watch: watch::Flag,
    /// Build up to this many units at once, each in its own worktree
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "hosted", value_parser = clap::value_parser!(u8).range(1..=64))]
    pub jobs: u8,
    /// Use this plan (JSON) in place of the planner's
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Commit each unit's files once it is proven
    #[arg(long)]
    pub commit: bool,
}

pub fn run(globals: &Globals, args: RunArgs) -> Result<Reply> {
    let (workspace, actor) = (globals.workspace()?, globals.person()?);
    let config = workspace.config()?;
    let request = lifecycle::Request {
        objective: text_arg(&args.objective)?,
        workflow: catalog::load(&workspace, &config, &args.workflow)?,
        options: Options {
            auto: args.auto,
            jobs: args.jobs.into(),
            hosted: args.hosted,
            commit: args.commit,
        },
        plan: args.plan.map(|path| file_arg(&path, 4 * fs::MIB)).transpose()?,
    };
    let flow = request.flow(&workspace, &config, &actor)?;
    let driver = doctor::driver(&workspace, &config);
    let cancel = Cancel::on_signals()?;
    if !args.hosted {
        engine::preflight(&driver, &config, &flow, request.plan.is_some())?;
    }
    if let Some(id) = run::bound(&workspace).filter(|_| args.hosted).map(|run| run.id) {
        output::warn(&format!(
            "note: {id} is still open, and holds this worktree again once the new run is over"
        ));
    }
    let context =
        Context::new(&workspace, lifecycle::open(&workspace, &config, &actor, flow)?, cancel)?;
    if args.hosted {
        return host(globals, "run", context, hosted::go_on);
    }
    let _held = context.run.claim()?;
    execute(globals, "run", context, &driver, |_| Ok(()))
}

pub fn resume(globals: &Globals) -> Result<Reply> {
    let actor = globals.person()?;
    let is_named = |run: &&Run| globals.run.as_deref() == Some(run.id.as_str());
    if let Some(run) = run::lost(&globals.workspace()?).iter().find(is_named) {
        run.restore()?;
        run.note("the run's files were deleted, so Banyan put back its copy")?;
    }
    // A kill inside a run's last write leaves nothing to resume, and a ledger that is a line short.
    for run in run::all(&globals.workspace()?)? {
        let _ = run.mend();
    }
    let (workspace, run) = globals.select(Intent::Write(|state| state.flow.is_some()))?;
    take_up(globals, "resume", &workspace, run, |context| lifecycle::resume(context, &actor))
}

pub fn decide(globals: &Globals, verdict: Verdict) -> Result<Reply> {
    let (command, intent) = match verdict {
        Verdict::Answer(_) => (
            "answer",
            Intent::Write(|state| {
                state.waiting.as_ref().is_some_and(|on| on.kind == WaitKind::Question)
            }),
        ),
        _ => (
            if matches!(verdict, Verdict::Approve) { "approve" } else { "reject" },
            Intent::Write(|state| {
                state.waiting.as_ref().is_some_and(|on| on.kind != WaitKind::Question)
            }),
        ),
    };
    let actor = globals.person()?;
    let (workspace, run) = globals.select(intent)?;
    take_up(globals, command, &workspace, run, |context| {
        decide::decide(context, &actor, &verdict, globals.shown.as_deref())
    })
}

/// Everything that can refuse does so before `begin` changes the run.
fn take_up(
    globals: &Globals,
    command: &str,
    workspace: &Workspace,
    run: Run,
    begin: impl FnOnce(&Context) -> Result<()>,
) -> Result<Reply> {
    let held = run.claim()?;
    let state = run.state()?;
    crate::run::require_open(&run, &state)?;
    let context = Context::new(workspace, run, Cancel::on_signals()?)?;
    let Some(flow) = state.flow.as_ref().filter(|_| state.is_driven()) else {
        return host(globals, command, context, |context| {
            begin(context)?;
            drop(held);
            if state.is_hosted() { hosted::go_on(context) } else { hosted::brief(context, None) }
        });
    };
    let driver = doctor::driver(&context.workspace, &context.config);
    let planned = command != "reject"
        && flow.current().is_some_and(|at| {
            flow.workflow.steps[at].kind == StepKind::Plan
                && (flow.steps[at].output.is_some() || flow.given_plan.is_some())
        });
    engine::preflight(&driver, &context.config, flow, planned)?;
    execute(globals, command, context, &driver, begin)
}

/// An execution with no agent to drive. `--jsonl` frames it as it does any other.
fn host(
    globals: &Globals,
    command: &str,
    mut context: Context,
    work: impl FnOnce(&Context) -> Result<Reply>,
) -> Result<Reply> {
    if globals.format() != Format::Lines {
        return work(&context);
    }
    let progress = Progress::follow(Format::Lines, command, &mut context.run);
    progress.start(&context.cancel);
    let reply = work(&context).unwrap_or_else(|error| Reply::default().failing(Some(error)));
    Ok(progress.finish(context.run.status(&*context.run.state()?), reply))
}

fn execute(
    globals: &Globals,
    command: &str,
    mut context: Context,
    driver: &dyn AgentDriver,
    begin: impl FnOnce(&Context) -> Result<()>,
) -> Result<Reply> {
    let format = globals.format();
    let progress = Progress::follow(format, command, &mut context.run);
    begin(&context)?;
    let engine = Engine::new(&context, driver);
    let outcome = loop {
        progress.start(&context.cancel);
        let outcome =
            engine.execute().map_err(|error| match context.run.state().map(|state| state.status) {
                Ok(RunStatus::Killed) => Error::new(Code::Cancelled, "the run was killed"),
                _ => error,
            });
        progress.stop();
        let interactive = format == Format::Text && std::io::stdin().is_terminal();
        if outcome.is_err() || !interactive || !consult(&context, &globals.actor()?)? {
            break outcome;
        }
    };
    let view = match (overview::overview(&context.workspace, &context.run), &outcome) {
        (Err(_), Err(cause)) => return Err(cause.clone()),
        (view, _) => view?,
    };
    let text = render::outcome(&view, overview::shown(&context)?.as_deref());
    let exit = if view.status == RunStatus::Waiting { 3 } else { 0 };
    let reply =
        Reply { exit, ..Reply::new(&view, text) }.next(view.next.clone()).failing(outcome.err());
    Ok(progress.finish(view.status, reply))
}

/// Asks the person at the terminal about a waiting run. False leaves it waiting.
fn consult(context: &Context, person: &Actor) -> Result<bool> {
    let view = overview::overview(&context.workspace, &context.run)?;
    let Some(waiting) = &view.waiting else { return Ok(false) };
    output::warn(&format!(
        "\n{}\n",
        render::waiting(waiting, overview::shown(context)?.as_deref())
    ));
    let ask = |question| read_line(question, &context.cancel);
    let verdict = match waiting.kind {
        WaitKind::Question => ask("Your answer (empty to decide later): ").map(Verdict::Answer),
        _ => loop {
            let typed = ask("Approve? [y]es, [n]o with feedback, or empty to decide later: ");
            match typed.map(|typed| typed.to_lowercase()).as_deref() {
                Some("y" | "yes") => break Some(Verdict::Approve),
                Some("n" | "no") => break ask("What should change? ").map(Verdict::Reject),
                Some(_) => output::warn("Type y, n or nothing."),
                None => break None,
            }
        },
    };
    let Some(verdict) = verdict else { return Ok(false) };
    decide::decide(context, person, &verdict, None).map(|()| true)
}

/// `None` for an empty line, the end of input or Ctrl-C.
fn read_line(question: &str, cancel: &Cancel) -> Option<String> {
    let _ = write!(std::io::stderr(), "{question}");
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
    while !cancel.is_cancelled() {
        if let Ok(line) = receiver.recv_timeout(Duration::from_millis(50)) {
            return Some(line?.ok()?.trim().to_owned()).filter(|line| !line.is_empty());
        }
    }
    None
}
