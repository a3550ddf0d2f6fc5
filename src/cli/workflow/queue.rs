//! `queue add` and `queue work`.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;

use super::execute::TaskArgs;
use crate::cli::globals::Globals;
use crate::cli::input::{file_arg, text_arg};
use crate::cli::output::{self, Reply};
use crate::cli::reading::inbox::reply;
use crate::engine::queue::{self, Halt, Listener, Orders, Shift, Worker};
use crate::engine::{night, shunt};
use crate::flow::advice::Next;
use crate::flow::{lifecycle, tasks};
use crate::fs;
use crate::model::{self, Result, failed, text};
use crate::process::{Cancel, TICK};
use crate::run::{Event, Options};
use crate::view::{inbox, overview};
use crate::workspace::{self, Workspace};

#[derive(Subcommand)]
pub enum QueueCommand {
    /// Add unattended runs, to be started by a worker
    #[command(after_help = "Example: banyan queue add --file tonight.md")]
    Add(AddArgs),
    /// Work through the queue, merge what is finished, and end
    #[command(
        after_help = "Example: banyan queue work --workers 3 --for 8h --max-cost-usd 20 --detach"
    )]
    Work(WorkArgs),
}

#[derive(Args)]
pub struct AddArgs {
    /// What you want done; - reads stdin
    #[arg(required_unless_present = "file", allow_hyphen_values = true, value_parser = super::execute::objective)]
    objective: Option<String>,
    /// A Markdown list: one task for each unticked top-level item
    #[arg(long, value_name = "FILE", conflicts_with_all = ["objective", "plan"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    task: TaskArgs,
}

#[derive(Args)]
pub struct WorkArgs {
    /// Work on up to this many tasks at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
    workers: u8,
    /// Stop after this long, such as 8h; unfinished tasks stay queued
    #[arg(long = "for", value_name = "DURATION", value_parser = workspace::duration)]
    span: Option<Duration>,
    /// Stop once the night has cost this much; unfinished tasks stay queued
    #[arg(long, value_name = "X", value_parser = workspace::amount)]
    max_cost_usd: Option<f64>,
    /// Go on in the background, whatever becomes of this terminal
    #[arg(long)]
    detach: bool,
    /// This is the process that --detach started
    #[arg(long, hide = true)]
    detached: bool,
}

pub fn queue(globals: &Globals, command: QueueCommand) -> Result<Reply> {
    match command {
        QueueCommand::Add(args) => add(globals, &args),
        QueueCommand::Work(args) => work(globals, &args),
    }
}

fn add(globals: &Globals, args: &AddArgs) -> Result<Reply> {
    let (workspace, person) = (globals.workspace()?, globals.person()?);
    let config = workspace.config()?;
    let objectives = match &args.file {
        Some(path) => tasks::parse(&file_arg(path, fs::MIB)?)?,
        None => vec![text_arg(args.objective.as_deref().unwrap_or_default())?],
    };
    let options =
        Options { auto: true, unattended: true, queued: true, jobs: 1, ..Options::default() };
    // Every task is checked before the first is added.
    let flow = |objective| {
        let request = args.task.request(globals, &config, objective, options.clone(), true)?;
        request.flow(&workspace, &config, person.name())
    };
    let mut views = Vec::new();
    for flow in objectives.into_iter().map(flow).collect::<Result<Vec<_>>>()? {
        let run = lifecycle::open(&workspace, &config, person.name(), flow)?;
        views.push(overview::overview(&workspace, &run)?);
    }
    let lines = views
        .iter()
        .map(|view| format!("Queued {}: {}\n", view.run_id, text::clip(&view.objective, 70)));
    let text = if views.is_empty() {
        "No item is unticked, so nothing was queued.".into()
    } else {
        String::from_iter(lines)
    };
    let mut data = views.last().filter(|_| views.len() == 1).map_or(json!({}), |view| json!(view));
    data["runs"] = views
        .iter()
        .map(|it| json!({ "run_id": it.run_id, "objective": it.objective, "branch": it.branch }))
        .collect();
    Ok(Reply::new(data, text).next(views.pop().and_then(|view| view.next)))
}

fn work(globals: &Globals, args: &WorkArgs) -> Result<Reply> {
    if args.detached {
        let _ = rustix::process::setsid();
    }
    let (workspace, person) = (globals.workspace()?, globals.person()?);
    let (budget, cap) = (workspace.config()?.budget(), night::cap(&workspace, args.max_cost_usd));
    workspace.git()?.head()?;
    queue::require_held(&workspace, &crate::run::all(&workspace)?, cap)?;
    if cap.is_none() && budget.max_cost_usd.is_none() && budget.max_tokens.is_none() {
        output::warn(
            "warning: there is no cap on spending. Pass --max-cost-usd, or set a budget in the config.",
        );
    }
    if args.detach && !args.detached {
        return detach(&workspace);
    }
    let deadline = args
        .span
        .and_then(|span| chrono::TimeDelta::from_std(span).ok())
        .map(|span| model::now() + span);
    let orders = Orders { workers: args.workers.into(), deadline, cap };
    let worker =
        Worker::new(&workspace, person, orders, Cancel::on_signals()?, listener(cap.is_some()))?;
    let summary = |shift: &Shift| {
        format!(
            "{} Inbox: {}.",
            ending(shift),
            inbox::tally(&inbox::gather(&workspace).unwrap_or_default())
        )
    };
    let shift = worker.work(shunt::line_up, summary)?;
    let mut reply = reply(&inbox::gather(&workspace)?);
    reply.text = format!("{}\n{}", ending(&shift), reply.text);
    let (stopped, fault) = match shift.halt {
        None => (None, None),
        Some(Halt::Deadline) => (Some("deadline"), None),
        Some(Halt::Cap) => (Some("cap"), None),
        Some(Halt::Fault(error)) => (Some("fault"), Some(error)),
    };
    (reply.data["stopped"], reply.data["cost_usd"]) = (json!(stopped), json!(shift.cost_usd));
    Ok(reply.failing(fault))
}

fn ending(shift: &Shift) -> String {
    let how = match &shift.halt {
        None => "The queue has ended".into(),
        Some(Halt::Deadline) => "The queue has stopped at its deadline".into(),
        Some(Halt::Cap) => "The queue has stopped at its cap on money".into(),
        Some(Halt::Fault(error)) => {
            format!("The queue has stopped, since {}", text::clip(&error.message, 200))
        }
    };
    format!("{}. It spent ${:.2}.", how.trim_end_matches('.'), shift.cost_usd)
}

fn listener(has_cap: bool) -> Listener {
    let is_priced = AtomicBool::new(true);
    Arc::new(move |id, event| match event {
        Event::Log { actor, message } => {
            output::warn(&format!("[{id}] {actor}: {}", text::clip(message, 400)))
        }
        Event::Usage(used)
            if has_cap
                && used.tokens > 0
                && used.cost_usd == 0.0
                && is_priced.swap(false, Ordering::SeqCst) =>
        {
            output::warn(
                "warning: a model has no price, so --max-cost-usd cannot hold it. Set budget.max_tokens.",
            )
        }
        _ => {}
    })
}

/// Starts this same command again, in a session of its own, and returns once it is at work.
fn detach(workspace: &Workspace) -> Result<Reply> {
    drop(workspace.lock_runs()?);
    let log = workspace.runs_dir().join("queue.log");
    let start = || {
        let file = std::fs::File::options().create(true).append(true).open(&log)?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).arg("--detached");
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn()
    };
    let mut child = start().map_err(failed("start a worker that writes to", &log))?;
    let pid = child.id();
    while matches!(child.try_wait(), Ok(None)) && !night::is_on(workspace) {
        std::thread::sleep(TICK / 5);
    }
    let text = format!(
        "A worker goes on in the background, as process {pid}; `kill {pid}` stops it.\nIts output: {}",
        log.display()
    );
    let next = Next {
        argv: ["banyan", "inbox"].map(Into::into).into(),
        reason: "it shows how far the queue is".into(),
        human: false,
    };
    Ok(Reply::new(json!({ "pid": pid, "log": log }), text).next(Some(next)))
}
