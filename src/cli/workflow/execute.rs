//! The commands that execute a run: `run`, `resume`, and a person's decisions.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;

use super::consult::consult;
use super::progress::Progress;
use crate::cli::globals::Globals;
use crate::cli::input::{boundary_arg, file_arg, text_arg};
use crate::cli::output::{self, Format, Reply};
use crate::cli::reading::watch;
use crate::cli::{hosted, render};
use crate::engine::execution::Execution;
use crate::flow::decide::Ruling;
use crate::flow::panel;
use crate::flow::shown::shown;
use crate::flow::single::{self, Wishes};
use crate::flow::{catalog, lifecycle};
use crate::fs;
use crate::model::{Actor, Argv, Driver, RepoPath, Result, RunStatus};
use crate::process::Cancel;
use crate::run::{self, Isolation, Options};
use crate::view::overview;
use crate::workspace::Config;

#[derive(Args)]
pub struct RunArgs {
    /// What you want done; - reads stdin
    #[arg(allow_hyphen_values = true, value_parser = objective)]
    pub objective: String,
    #[command(flatten)]
    pub task: TaskArgs,
    /// Skip the routine approvals; a hold still waits for you
    #[arg(long)]
    pub auto: bool,
    /// Open the run for your own agent to work through, and start no agent
    #[arg(long, conflicts_with_all = ["base", "after", "driver"])]
    pub hosted: bool,
    #[command(flatten)]
    pub watch: watch::Flag,
    /// Build up to this many units at once, each in its own worktree
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
    pub jobs: u8,
    /// Commit each unit's files once it is proven
    #[arg(long)]
    pub commit: bool,
    /// Work on a branch and in a worktree of the run's own, with a commit for each unit
    #[arg(long, conflicts_with = "hosted")]
    pub isolate: bool,
    /// Work in this checkout, whatever the config says
    #[arg(long, conflicts_with_all = ["isolate", "base", "after", "unattended"])]
    pub no_isolate: bool,
    /// Work as with --isolate --auto, and never wait: `land` asks what is left open
    #[arg(long, conflicts_with = "hosted")]
    pub unattended: bool,
}

/// Text may start with a dash, as an item of a list does. A single word that does is a mistyped flag.
pub fn objective(typed: &str) -> std::result::Result<String, &'static str> {
    let is_flag = typed.len() > 1
        && typed.starts_with('-')
        && !typed.split('=').next().unwrap_or(typed).contains(char::is_whitespace);
    if is_flag { Err("there is no such flag") } else { Ok(typed.into()) }
}

// What `run` and `queue add` both take.
#[derive(Args)]
pub struct TaskArgs {
    /// The workflow to follow
    #[arg(long, value_name = "NAME", default_value = "plan-build")]
    workflow: String,
    /// Use this plan (JSON) in place of the planner's
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// With quick: what may change, as paths and dir/** with commas between, or @FILE [default: anything]
    #[arg(long, value_name = "LIST", conflicts_with = "plan")]
    files: Option<String>,
    /// With quick: the tests whose expectations are meant to change
    #[arg(long, value_name = "LIST", conflicts_with = "plan")]
    changes_tests: Option<String>,
    /// With quick: a command that proves the change [default: the repository's tests]
    #[arg(long, value_name = "CMD", conflicts_with = "plan")]
    verify: Vec<Argv>,
    /// The agent program for every profile [default: each profile's own]
    #[arg(long, value_enum, ignore_case = true)]
    driver: Option<Driver>,
    /// Start an isolated run from this commit [default: HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Follow up that isolated run: start from its branch, with its objective, plan and outcome
    #[arg(long, value_name = "RUN", conflicts_with = "base")]
    after: Option<String>,
}

impl TaskArgs {
    pub fn request(
        &self,
        globals: &Globals,
        config: &Config,
        objective: String,
        options: Options,
        isolates: bool,
    ) -> Result<lifecycle::Request> {
        let (workspace, Self { base, after, .. }) = (globals.workspace()?, self);
        let folder = RepoPath::under(&workspace.worktree, &fs::resolve(&globals.start_dir()?));
        let isolation =
            Isolation { from: base.clone(), after: after.clone(), ..Isolation::default() };
        let workflow = catalog::load(&workspace, config, &self.workflow)?;
        let list = |typed: &Option<String>| {
            typed.as_ref().map(|it| boundary_arg(it, &globals.start_dir()?)).transpose()
        };
        let wishes = Wishes {
            files: list(&self.files)?,
            changes_tests: list(&self.changes_tests)?,
            verify: self.verify.clone(),
        };
        let plan = match &self.plan {
            Some(path) => Some(file_arg(path, 4 * fs::MIB)?),
            None => single::plan(&workspace, config, &workflow, &objective, wishes)?,
        };
        Ok(lifecycle::Request {
            objective,
            isolation: (isolates || base.is_some() || after.is_some()).then_some(isolation),
            workflow,
            panel: None,
            options: Options {
                driver: self.driver,
                folder: folder.filter(|it| !it.as_bytes().is_empty()),
                ..options
            },
            plan,
        })
    }
}

pub fn run(globals: &Globals, args: RunArgs) -> Result<Reply> {
    let (workspace, person) = (globals.workspace()?, globals.person()?);
    let config = workspace.config()?;
    let by_default = config.isolates() && !args.no_isolate && !args.hosted;
    let options = Options {
        auto: args.auto || args.unattended,
        jobs: args.jobs.into(),
        hosted: args.hosted,
        commit: args.commit,
        unattended: args.unattended,
        ..Options::default()
    };
    let isolates = args.isolate || args.unattended || by_default;
    let request =
        args.task.request(globals, &config, text_arg(&args.objective)?, options, isolates)?;
    let earlier = run::bound(&workspace).filter(|_| args.hosted);
    let execution = Execution::start(&workspace, &config, person, &request, Cancel::on_signals()?)?;
    if let Some(id) = earlier.map(|run| run.id) {
        output::warn(&format!(
            "note: {id} is still open, and holds this worktree again once the new run is over"
        ));
    }
    if request.isolation.is_some() && !workspace.git()?.uncommitted()?.is_empty() {
        output::warn(
            "note: the run starts from a commit, so your uncommitted work is not included",
        );
    }
    show(globals, "run", execution)
}

pub fn resume(globals: &Globals) -> Result<Reply> {
    let (workspace, person) = (globals.workspace()?, globals.person()?);
    let execution = Execution::resume(&workspace, person, globals.named(), Cancel::on_signals()?)?;
    show(globals, "resume", execution)
}

pub fn decide(globals: &Globals, ruling: Ruling) -> Result<Reply> {
    let command = match ruling {
        Ruling::Approve => "approve",
        Ruling::Reject(_) => "reject",
        Ruling::Answer(_) => "answer",
    };
    let (workspace, person, seal) =
        (globals.workspace()?, globals.person()?, globals.shown.clone());
    let execution =
        Execution::reply(&workspace, person, globals.named(), ruling, seal, Cancel::on_signals()?)?;
    show(globals, command, execution)
}

pub(super) fn show(globals: &Globals, command: &str, execution: Execution) -> Result<Reply> {
    if execution.is_driven() {
        show_driven(globals.format(), command, execution)
    } else {
        show_hosted(globals.format(), command, execution)
    }
}

/// An execution with no agent to drive. `--jsonl` frames it as it does any other.
fn show_hosted(format: Format, command: &str, mut execution: Execution) -> Result<Reply> {
    let work = |execution: &mut Execution| {
        execution.begin()?;
        let refusal = execution.go_on()?;
        hosted::brief(&execution.context, &Actor::trunk(), refusal)
    };
    if format != Format::Lines {
        return work(&mut execution);
    }
    let progress = Progress::follow(format, command, &mut execution.context.run);
    progress.start(&execution.context.cancel);
    let reply = work(&mut execution).unwrap_or_else(|error| Reply::default().failing(Some(error)));
    let run = &execution.context.run;
    let status = if run.dir.exists() { run.status(&*run.state()?) } else { RunStatus::Failed };
    Ok(progress.finish(status, reply))
}

fn show_driven(format: Format, command: &str, mut execution: Execution) -> Result<Reply> {
    let progress = Progress::follow(format, command, &mut execution.context.run);
    execution.begin()?;
    let interactive = format == Format::Text && std::io::stdin().is_terminal();
    let failure = loop {
        progress.start(&execution.context.cancel);
        let outcome = execution.go_on();
        progress.stop();
        match outcome.and_then(|_| if interactive { consult(&execution) } else { Ok(false) }) {
            Ok(true) => {}
            over => break over.err(),
        }
    };
    let context = &execution.context;
    if !context.run.dir.exists() {
        return Ok(progress.finish(RunStatus::Failed, Reply::default().failing(failure)));
    }
    let view = overview::overview(&context.workspace, &context.run)
        .map_err(|error| failure.clone().unwrap_or(error))?;
    let (text, failure) = (
        render::outcome(&view, shown(context)?.as_deref()),
        failure.or(panel::objection(context)?),
    );
    let exit = if view.status == RunStatus::Waiting { 3 } else { 0 };
    let reply = Reply { exit, ..Reply::new(&view, text) }.next(view.next.clone()).failing(failure);
    Ok(progress.finish(view.status, reply))
}
