//! `banyan report`. `page` decides what is said, once; `markdown` and `html` only spell it.

pub mod html;
pub mod markdown;
pub mod page;

use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::json;

use crate::cli::globals::{Globals, RunName};
use crate::cli::output::{self, Reply};
use crate::model::Result;
use crate::run::Intent;
use crate::view::report;

#[derive(Args)]
pub struct ReportArgs {
    #[command(flatten)]
    run: RunName,
    /// Markdown for a pull request, or one self-contained page
    #[arg(long, value_enum, default_value = "md", ignore_case = true)]
    format: Form,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    #[value(alias = "markdown")]
    Md,
    Html,
}

pub fn report(globals: &Globals, args: ReportArgs) -> Result<Reply> {
    let (workspace, run) = globals.with(args.run).select(Intent::Read)?;
    let (home, temp) = (std::env::home_dir(), std::env::temp_dir());
    let report = report::gather(&workspace, &run, home.as_deref(), &temp)?;
    let blocks = page::blocks(&report);
    let content = match args.format {
        Form::Md => markdown::render(&blocks),
        Form::Html => html::render(run.id.as_str(), &blocks),
    };
    let doubts: Vec<_> = report.doubts.iter().map(|doubt| report.paths.hide(doubt)).collect();
    let data = json!({
        "run_id": report.view.run_id,
        "status": report.view.status,
        "doubts": doubts,
        "format": args.format,
        "content": content,
    });
    Ok(Reply::new(data, output::markdown(&content)))
}

/// `4.2 s`, `3 min 05 s`, `2 h 10 min`.
fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        0..60 => format!("{seconds:.1} s"),
        whole @ 60..3600 => format!("{} min {:02} s", whole / 60, whole % 60),
        whole => format!("{} h {:02} min", whole / 3600, whole % 3600 / 60),
    }
}
