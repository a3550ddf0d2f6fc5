//! `new-run`.

use std::path::PathBuf;

use chrono::NaiveDate;
use clap::Args;

use crate::cli::globals::Globals;
use crate::cli::input::text_arg;
use crate::cli::output::{self, Reply};
use crate::flow::new_run;
use crate::model::{Actor, Error, Result, text};

#[derive(Args)]
pub struct NewRunArgs {
    /// Lower-case words joined by hyphens; not needed to reuse a run
    slug: Option<String>,
    /// The date in the run's id [default: today]
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = parse_date)]
    date: Option<NaiveDate>,
    /// Reuse this open run
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    /// Reuse the run that this file lies under or mentions
    #[arg(long, value_name = "PATH")]
    input: Vec<PathBuf>,
    /// What the run is for; - reads stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    objective: Option<String>,
    /// Where the plan is
    #[arg(long, value_name = "REF")]
    plan_ref: Option<String>,
    /// A line for Facts / Context
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    fact: Vec<String>,
    /// A row: "unit|owner|status|artifact"
    #[arg(long, value_name = "ROW")]
    unit: Vec<String>,
    /// The same as --as
    #[arg(long = "actor", value_name = "NAME")]
    opener: Option<String>,
    /// The session probe's result: {located, complete, path, reason}
    #[arg(long, value_name = "JSON")]
    locate: Option<String>,
    /// Replace the newest run with this date and slug, moving it to runs/.replaced/
    #[arg(long)]
    force: bool,
}

fn parse_date(typed: &str) -> Result<NaiveDate, &'static str> {
    let date = typed
        .parse::<NaiveDate>()
        .ok()
        .filter(|date| typed.len() == 10 && date.to_string() == typed);
    date.ok_or("not a calendar date in the form YYYY-MM-DD")
}

pub fn new_run(globals: &Globals, args: NewRunArgs) -> Reply {
    let open = || {
        let workspace = globals.workspace()?;
        let objective = args.objective.filter(|typed| !typed.trim().is_empty());
        let request = new_run::NewRunRequest {
            slug: args.slug,
            date: args.date.unwrap_or_else(|| chrono::Local::now().date_naive()),
            run_id: args.run_id,
            inputs: args.input.iter().map(|input| workspace.worktree.join(input)).collect(),
            objective: objective.as_deref().map(text_arg).transpose()?,
            plan_ref: args.plan_ref,
            facts: args.fact,
            units: args.unit,
            actor: args.opener.map_or_else(|| globals.actor(), Actor::try_from)?,
            locate: args.locate,
            force: args.force,
        };
        new_run::new_run(&workspace, &request)
    };
    match open() {
        Ok(opened) => Reply::printed(u8::from(!output::json(&opened))),
        Err(error) => new_run_error(&error),
    }
}

pub fn new_run_error(error: &Error) -> Reply {
    let hint = error.hint.as_ref().map(|hint| format!(". {hint}")).unwrap_or_default();
    output::warn(&text::fold(&format!("new-run: {error}{hint}")));
    Reply::printed(1)
}
