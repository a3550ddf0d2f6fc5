//! `runs`, `prune` and `completions`.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::time::Duration;

use clap::{Args, CommandFactory, ValueEnum};
use serde_json::json;

use super::args::{Cli, Globals};
use super::output::{self, Format, Reply};
use super::render;
use crate::model::{Result, RunStatus, text};
use crate::ops::advice::Next;
use crate::ops::overview::{self, Summary};
use crate::ops::prune::{self, Kept, Survey};
use crate::run::{self, Intent};

const PAGE: usize = 20;

#[derive(Args)]
pub struct RunsArgs {
    /// Only runs that are pending, running, waiting, completed, failed, cancelled, interrupted or
    /// killed; repeat it for several
    #[arg(long, value_delimiter = ',', value_parser = text::from_word::<RunStatus>)]
    status: Vec<RunStatus>,
    /// Runs on a page [default: 20; with --json and no --page, all]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Which page, from 1
    #[arg(long, value_name = "N")]
    page: Option<NonZeroUsize>,
}

pub fn runs(globals: &Globals, args: &RunsArgs) -> Result<Reply> {
    let all = run::all(&globals.workspace()?)?;
    let is_paged = globals.format() == Format::Text || args.page.is_some();
    let limit = args.limit.map_or(if is_paged { PAGE } else { usize::MAX }, usize::from);
    let page = args.page.map_or(1, usize::from);
    let skipped = limit.saturating_mul(page - 1);
    let is_wanted = |run: &&run::Run| {
        args.status.is_empty() || run.state().is_ok_and(|it| args.status.contains(&run.status(&it)))
    };
    let mut wanted = all.iter().filter(is_wanted).skip(skipped);
    let runs: Vec<_> = wanted.by_ref().take(limit).map(overview::summary).collect();
    let more = wanted.next().is_some();

    let mut text = render::table("", runs.iter().map(run_row));
    if all.is_empty() {
        text += "No runs yet. Start one with `banyan run \"<objective>\"`.";
    } else if runs.len() < all.len() {
        let reasons = [
            (!args.status.is_empty())
                .then(|| format!("only {} runs are listed", text::list(&args.status, 8))),
            (page > 1).then(|| format!("this is page {page}")),
            more.then(|| format!("--page {} has older ones", page + 1)),
        ];
        let reasons = reasons.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let (left_out, total) = (all.len() - runs.len(), text::count(all.len(), "run"));
        text += &format!("({left_out} of {total} left out: {reasons})");
    }
    Ok(Reply::new(json!({ "runs": runs, "total": all.len(), "page": page, "more": more }), text))
}

fn run_row(run: &Summary) -> Vec<String> {
    let status = run.status.map_or("unreadable".into(), |status| status.to_string());
    let about = run.error.clone().unwrap_or_else(|| text::clip(&run.objective, 60));
    vec![run.run_id.clone(), status, about]
}

#[derive(Args)]
pub struct PruneArgs {
    /// How long a run must have been unchanged
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = humantime::parse_duration)]
    older_than: Duration,
    /// Remove them without asking
    #[arg(long)]
    yes: bool,
}

pub fn prune(globals: &Globals, args: &PruneArgs) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let named = globals.run.as_deref().filter(|name| !name.is_empty());
    let runs = match named {
        Some(_) => vec![globals.select(Intent::Read)?.1],
        None => run::all(&workspace)?,
    };
    let mut survey = prune::survey(runs, args.older_than);
    let age = humantime::format_duration(args.older_than).to_string().replace(' ', "");
    let is_text = globals.format() == Format::Text;
    // A run that could not be listed is not removed.
    if is_text && !output::say(listing(&survey, &age).trim_end()) {
        return Ok(Reply::printed(2));
    }
    let (count, listed) = (text::count(survey.runs.len(), "run"), survey.kept.len());
    let asks = is_text && !survey.runs.is_empty() && std::io::stdin().is_terminal();
    if args.yes || asks && confirms(&format!("Remove {count}? [y/N]")) {
        let fault = survey.remove(&workspace, args.older_than)?;
        let removed = text::count(survey.runs.len(), "run");
        let text = format!("{}Removed {removed}.", kept(&survey.kept[listed..]));
        return Ok(Reply::new(&survey, text).failing(fault));
    }
    if survey.runs.is_empty() {
        return Ok(Reply::new(&survey, ""));
    }
    let argv = ["banyan", "prune", "--older-than", &age, "--yes"].into_iter();
    let argv = argv.chain(named.into_iter().flat_map(|name| ["--run", name])).map(String::from);
    let next =
        Next { argv: argv.collect(), reason: format!("remove {count} for good"), human: true };
    Ok(Reply::new(&survey, "Nothing was removed.").next(Some(next)))
}

fn listing(survey: &Survey, age: &str) -> String {
    let rows = survey.runs.iter().map(|old| {
        let changed = format!("last changed {}", old.changed.date_naive());
        vec![old.run_id.clone(), old.status.to_string(), changed]
    });
    let mut text = match survey.runs.len() {
        0 => "No run to remove.\n".into(),
        _ => format!("To remove, with their snapshots:\n{}", render::table("  ", rows)),
    };
    text += &kept(&survey.kept);
    if survey.recent > 0 {
        text += &format!("({} changed within {age})", text::count(survey.recent, "run"));
    }
    text
}

fn kept(kept: &[Kept]) -> String {
    let rows = kept.iter().map(|it| vec![it.run_id.clone(), it.reason.clone()]);
    if kept.is_empty() { String::new() } else { format!("Kept:\n{}", render::table("  ", rows)) }
}

fn confirms(question: &str) -> bool {
    output::warn(question);
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn completions(shell: Shell) -> Reply {
    let shell = match shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "banyan", &mut script);
    let script = String::from_utf8_lossy(&script);
    Reply::new(json!({ "shell": shell.to_string(), "script": script }), script)
}
