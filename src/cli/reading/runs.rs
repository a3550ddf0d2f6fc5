//! `runs`.

use std::num::NonZeroUsize;

use clap::Args;
use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::{self, Format, Reply};
use crate::cli::render;
use crate::model::{Result, RunStatus, text};
use crate::run;
use crate::view::listing::{self, Listing};
use crate::view::overview::Summary;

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
    let workspace = globals.workspace()?;
    for id in run::lost(&workspace).iter().map(|run| &run.id) {
        output::warn(&format!("note: {id} was deleted; `banyan resume --run {id}` puts it back"));
    }
    let is_paged = globals.format() == Format::Text || args.page.is_some();
    let limit = args.limit.map_or(if is_paged { PAGE } else { usize::MAX }, usize::from);
    let page = args.page.map_or(1, usize::from);
    let Listing { runs, total, more } = listing::page(&workspace, &args.status, limit, page)?;

    let mut text = render::table("", runs.iter().map(run_row));
    if total == 0 {
        text += "No runs yet. Start one with `banyan run \"<objective>\"`.";
    } else if runs.len() < total {
        let reasons = [
            (!args.status.is_empty())
                .then(|| format!("only {} runs are listed", text::list(&args.status, 8))),
            (page > 1).then(|| format!("this is page {page}")),
            more.then(|| format!("--page {} has older ones", page + 1)),
        ];
        let reasons = reasons.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let (left_out, total) = (total - runs.len(), text::count(total, "run"));
        text += &format!("({left_out} of {total} left out: {reasons})");
    }
    Ok(Reply::new(json!({ "runs": runs, "total": total, "page": page, "more": more }), text))
}

fn run_row(run: &Summary) -> Vec<String> {
    let status = run.status.map_or("unreadable".into(), |status| status.to_string());
    let about = run.error.clone().unwrap_or_else(|| text::clip(&run.objective, 60));
    vec![run.run_id.clone(), status, about]
}
