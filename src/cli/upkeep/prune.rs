//! `prune`.

use std::io::IsTerminal;
use std::time::Duration;

use clap::Args;

use crate::cli::globals::Globals;
use crate::cli::output::{self, Format, Reply};
use crate::cli::render;
use crate::flow::advice::Next;
use crate::flow::prune::{self, SparedRun, Survey};
use crate::markdown::listed;
use crate::model::{Result, text};
use crate::run::{self, Intent};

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
    let named = globals.named();
    let runs = match named {
        Some(_) => vec![globals.select(Intent::Read)?.1],
        None => run::all(&workspace)?,
    };
    let mut survey = prune::survey(&workspace, runs, args.older_than, named.is_some());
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
        let mut changed = format!("last changed {}", old.changed.date_naive());
        if !old.only_copies.is_empty() {
            changed += &format!(", with the only copy of your {}", listed(&old.only_copies));
        }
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

fn kept(kept: &[SparedRun]) -> String {
    let rows = kept.iter().map(|it| vec![it.run_id.clone(), it.reason.clone()]);
    if kept.is_empty() { String::new() } else { format!("Kept:\n{}", render::table("  ", rows)) }
}

fn confirms(question: &str) -> bool {
    output::warn(question);
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}
