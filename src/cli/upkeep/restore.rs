//! `restore`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::cli::render;
use crate::history::restore::{self, Overwritten};
use crate::markdown::listed;
use crate::model::Result;
use crate::process::Cancel;
use crate::run::{Context, Intent};

#[derive(Args)]
pub struct RestoreArgs {
    /// A file or folder to put back; with none, they are only listed
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take the version in this tree of the list, in place of the newest
    #[arg(long, value_name = "TREE", requires = "paths")]
    from: Option<String>,
}

pub fn restore(globals: &Globals, args: &RestoreArgs) -> Result<Reply> {
    let (workspace, run) = globals.select(Intent::Read)?;
    let context = Context::new(&workspace, run, Cancel::default())?;
    let reply = |files: &[Overwritten], restored: &[_], text| {
        let run_id = context.run.id.as_str();
        Reply::new(json!({ "run_id": run_id, "files": files, "restored": restored }), text)
    };
    if args.paths.is_empty() {
        let files = restore::list(&context)?;
        return Ok(reply(&files, &[], listing(&context, &files)));
    }
    let wanted = restore::inside(&workspace, &globals.start_dir()?, &args.paths)?;
    let restored =
        restore::restore(&context, globals.person()?.name(), &wanted, args.from.as_deref())?;
    let text = match restored.is_empty() {
        true => "That is as you last wrote it already.".into(),
        false => format!("Restored {}. What was there is kept too.", listed(&restored)),
    };
    Ok(reply(&restore::list(&context)?, &restored, text))
}

fn listing(context: &Context, files: &[Overwritten]) -> String {
    if files.is_empty() {
        return format!("Run {} saw nothing of yours overwritten or deleted.", context.run.id);
    }
    let row = |it: &Overwritten| {
        vec![it.path.to_string(), format!("by {}", it.by), format!("tree {}", it.tree.short())]
    };
    format!(
        "Overwritten or deleted during run {}:\n{}\
         `banyan restore PATH` puts one back, and `git show TREE:PATH` shows it.",
        context.run.id,
        render::table("  ", files.iter().map(row))
    )
}
