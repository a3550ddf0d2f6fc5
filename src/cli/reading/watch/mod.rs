//! `watch`, and `--watch` on an execution: a live view on a terminal, and plain lines elsewhere.
//! The view only reads. Whatever it changes, it changes by running one of Banyan's own commands.

mod act;
mod draw;
mod errand;
mod keys;
mod leave;
mod pane;
mod plain;
mod terminal;
mod view;

use std::io::IsTerminal;
use std::time::Duration;

use clap::Args;

use self::errand::Errand;
use self::leave::{Leave, Signals};
use self::view::View;
use crate::cli::globals::{Globals, RunName};
use crate::cli::output::{Format, Reply};
use crate::cli::render;
use crate::engine::night;
use crate::model::{Code, Error, Result, RunStatus};
use crate::process::TICK;
use crate::run::{self, Intent, Run};
use crate::view::overview;

/// How often the run's files are looked at.
const POLL: Duration = Duration::from_millis(250);
const SILENT_AFTER: Duration = Duration::from_secs(120);

#[derive(Args)]
pub struct WatchArgs {
    #[command(flatten)]
    run: RunName,
    /// How long an agent with unfinished work may say nothing, such as 90s or 1h [default: 2m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    silent_after: Option<Duration>,
}

#[derive(Args)]
pub struct Flag {
    /// On a terminal, show the live view in place of the progress lines
    #[arg(long)]
    watch: bool,
}

impl Flag {
    pub fn applies(&self, globals: &Globals) -> bool {
        self.watch && has_terminal(globals)
    }
}

fn has_terminal(globals: &Globals) -> bool {
    globals.format() == Format::Text
        && std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub fn watch(globals: &Globals, args: WatchArgs) -> Result<Reply> {
    let (globals, silent_after) =
        (globals.with(args.run), args.silent_after.unwrap_or(SILENT_AFTER));
    let is_night = globals.named().is_none() && night::is_on(&globals.workspace()?);
    match (has_terminal(&globals), is_night) {
        (false, true) => return plain::follow_queue(&globals),
        (false, false) => return plain::follow(&globals, silent_after),
        (true, _) => {}
    }
    let mut view = View::new(&globals, silent_after)?;
    let named = globals.named();
    match run::select(&view.workspace, named, Intent::Read) {
        _ if is_night => {}
        Ok((run, others)) => {
            view.open(run);
            view.notice = others.map(|_| "Several runs are open; ← lists them.".into());
        }
        Err(error) if error.code == Code::RunNotFound && named.is_none() => {}
        Err(error) => return Err(error),
    }
    let signals = Signals::catch()?;
    let leave = terminal::show(&mut view, &signals)?;
    let refusal = view.settle(&signals, Errand::has_begun);
    let text = view.run().and_then(|run| {
        let status = overview::summary(run).status?;
        Some(format!("Run {}: {status}{}", run.id, goes_on(run, status)))
    });
    let exit = if leave == Leave::Quit { 0 } else { Code::Cancelled.exit_status() };
    Ok(Reply { exit, ..Reply::new((), text.unwrap_or_default()) }.failing(refusal))
}

/// Carries out this very command line as an errand, and shows its run.
pub fn execution(globals: &Globals) -> Result<Reply> {
    let (mut view, signals) = (View::new(globals, SILENT_AFTER)?, Signals::catch()?);
    let mut errand = Errand::start(std::env::args_os().skip(1), None)?;
    let run = loop {
        let ended = errand.ended();
        if let Some(run) = errand.run_id().and_then(|id| Run::open(&view.workspace, &id)) {
            break run;
        }
        if let Some(outcome) = ended {
            return outcome.map(|()| Reply::default());
        }
        if signals.take() {
            errand.cancel();
        }
        std::thread::sleep(TICK);
    };
    view.open(run.clone());
    view.errands.push((run.id.clone(), errand));
    let is_cancelled = terminal::show(&mut view, &signals)? == Leave::CtrlC;
    if is_cancelled {
        view.errands.iter().for_each(|(_, errand)| errand.cancel());
    }
    let refusal = view.settle(&signals, |errand| !is_cancelled && errand.has_begun());
    // A start that failed has taken its run away, and the refusal says why.
    let ending = overview::overview(&view.workspace, &run)
        .map_err(|error| refusal.clone().unwrap_or(error))?;
    let exit = match ending.status {
        RunStatus::Waiting => 3,
        RunStatus::Failed | RunStatus::Interrupted => 1,
        RunStatus::Cancelled | RunStatus::Killed => Code::Cancelled.exit_status(),
        _ => 0,
    };
    let text = render::outcome(&ending, None) + goes_on(&run, ending.status);
    let failure: Option<Error> = refusal.or(ending.failure.filter(|_| ending.status.is_stopped()));
    Ok(Reply { exit, ..Reply::new((), text) }.next(ending.next).failing(failure))
}

fn goes_on(run: &Run, status: RunStatus) -> &'static str {
    match status == RunStatus::Running && run.is_executing() {
        true => "\nIt goes on in the background; `banyan watch` shows it again.",
        false => "",
    }
}

/// `42s`, `3m05s`, `2h10m`, `9d`.
fn span(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ ..172_800 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86_400),
    }
}
