//! `new-run`, `check-boundary` and `heartbeat`, whose output and exit codes existing skills rely on.

use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use clap::Args;
use serde_json::json;

use super::args::Globals;
use super::output::{self, Format, Reply};
use crate::boundary::Boundary;
use crate::flow::new_run;
use crate::fs;
use crate::git::Scope;
use crate::model::{Actor, Code, Error, RepoPath, Result, UnitId, text};
use crate::proof::attribution::{self, paths};
use crate::run::{self, Context, Intent};
use crate::workspace::Workspace;

#[derive(Args)]
pub struct NewRunArgs {
    /// Lower-case words joined by hyphens; not needed to adopt a run
    slug: Option<String>,
    /// The date in the run's id [default: today]
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = parse_date)]
    date: Option<NaiveDate>,
    /// Adopt this live run
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    /// Adopt the run that this file lies under or mentions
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
        let request = new_run::Request {
            slug: args.slug,
            date: args.date.unwrap_or_else(|| chrono::Local::now().date_naive()),
            run_id: args.run_id,
            inputs: args.input.iter().map(|input| workspace.worktree.join(input)).collect(),
            objective: objective.as_deref().map(super::text_arg).transpose()?,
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

#[derive(Args)]
pub struct CheckBoundaryArgs {
    /// Compare from the merge base with this commit
    #[arg(long, value_name = "REF", required_unless_present_any = ["unit", "staged"])]
    base: Option<String>,
    /// Compare up to this commit [default: HEAD, with uncommitted work]
    #[arg(long, value_name = "REF")]
    head: Option<String>,
    /// Exact paths and dir/**, separated by commas; or @FILE, one a line
    #[arg(long, value_name = "LIST", required_unless_present = "unit")]
    allow: Option<String>,
    /// Run as if in this directory
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Take the base and the boundary from this unit
    #[arg(long, value_name = "ID", conflicts_with_all = ["base", "head", "allow"])]
    unit: Option<UnitId>,
    /// Look at the index only
    #[arg(long, conflicts_with = "head")]
    staged: bool,
}

/// A comma-separated list, or `@FILE` from `dir`.
pub fn boundary_arg(list: &str, dir: &Path) -> Result<Boundary> {
    match list.strip_prefix('@') {
        Some(file) => {
            let top = Workspace::discover(dir)?.worktree;
            Boundary::from_lines(&fs::read_text(&dir.join(file), 4 * fs::MIB)?, |path| {
                top.join(path).exists()
            })
        }
        None => Boundary::from_list(list),
    }
}

pub fn check_boundary(globals: &Globals, args: &CheckBoundaryArgs) -> Result<Reply> {
    let globals = Globals {
        root: args.cwd.clone().map(Into::into).or(globals.root.clone()),
        ..globals.clone()
    };
    let (boundary, changed) = match &args.unit {
        Some(id) => unit_changes(&globals, id, args.staged)?,
        None => {
            let dir = globals.start_dir()?;
            let boundary = boundary_arg(args.allow.as_deref().unwrap_or_default(), &dir)?;
            let scope = match &args.base {
                Some(base) if !args.staged => Scope::Since { base, head: args.head.as_deref() },
                _ => Scope::Staged,
            };
            (boundary, Workspace::discover(&dir)?.git()?.changed(&scope)?.into_iter().collect())
        }
    };
    let (inside, outside): (Vec<&RepoPath>, Vec<&RepoPath>) =
        changed.iter().partition(|path| boundary.contains(path));
    if globals.format() != Format::Text {
        let message = format!("{} outside the boundary", text::count(outside.len(), "path"));
        let error = (!outside.is_empty()).then(|| {
            Error::new(Code::OutOfBounds, message)
                .hint("Undo those changes, or widen the boundary.")
        });
        return Ok(Reply::new(json!({ "in": inside, "out": outside }), "").failing(error));
    }
    let line = |path: &RepoPath| {
        format!("{} {path}\n", if boundary.contains(path) { "IN  " } else { "OUT " })
    };
    let lines: String = changed.iter().map(line).collect();
    let text = format!("{lines}boundary: {} in, {} out", inside.len(), outside.len());
    Ok(Reply { text, exit: u8::from(!outside.is_empty()), ..Reply::default() })
}

fn unit_changes(globals: &Globals, id: &UnitId, staged: bool) -> Result<(Boundary, Vec<RepoPath>)> {
    let (workspace, run) = globals.select(Intent::Read)?;
    let context = Context::new(&workspace, run, Default::default())?;
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    if staged {
        return Ok((unit.boundary()?, context.git.changed(&Scope::Staged)?.into_iter().collect()));
    }
    if unit.start.is_none() {
        return Ok((unit.boundary()?, context.git.uncommitted()?.into_iter().collect()));
    }
    let sorted = attribution::so_far(&context.for_unit(unit)?, &state, unit)?;
    Ok((unit.boundary()?, [paths(&sorted.inside), paths(&sorted.strays)].concat()))
}

#[derive(Args)]
pub struct HeartbeatArgs {
    /// The run's directory; made if it is missing
    run_dir: PathBuf,
    /// Who is alive
    #[arg(value_name = "ACTOR", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// What it is doing
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    message: Vec<String>,
}

/// A heartbeat must never be what fails its caller.
pub fn heartbeat(args: &HeartbeatArgs) -> Reply {
    let appended = fs::create_dir(&args.run_dir)
        .and_then(|()| run::heartbeat(&args.run_dir, &args.name, &args.message.join(" ")));
    if let Err(error) = appended {
        output::warn(&format!("heartbeat: {error}"));
    }
    Reply::printed(0)
}
