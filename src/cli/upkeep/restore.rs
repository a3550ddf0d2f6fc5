//! `restore`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::cli::render;
use crate::history::copies::{self, Copies};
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
    let reply = |files: &[Overwritten], ignored: &Copies, restored: &[_], text| {
        let copy = |(path, copy): (_, &PathBuf)| json!({ "path": path, "copy": copy.display().to_string() });
        let (run_id, ignored) = (context.run.id.as_str(), Vec::from_iter(ignored.iter().map(copy)));
        Reply::new(
            json!({ "run_id": run_id, "files": files, "ignored": ignored, "restored": restored }),
            text,
        )
    };
    if args.paths.is_empty() {
        let (files, ignored) = (restore::list(&context)?, copies::changed(&context));
        return Ok(reply(&files, &ignored, &[], listing(&context, &files, &ignored)));
    }
    let wanted = restore::inside(&workspace, &globals.start_dir()?, &args.paths)?;
    let restored =
        restore::restore(&context, globals.person()?.name(), &wanted, args.from.as_deref())?;
    let text = match restored.is_empty() {
        true => "That is as you last wrote it already.".into(),
        false => format!("Restored {}. What was there is kept too.", listed(&restored)),
    };
    Ok(reply(&restore::list(&context)?, &copies::changed(&context), &restored, text))
}

fn listing(context: &Context, files: &[Overwritten], ignored: &Copies) -> String {
    let ignored = ignored.iter().map(|(path, copy)| {
        vec![path.to_string(), "ignored by git".into(), format!("copy {}", copy.display())]
    });
    let ignored = Vec::from_iter(ignored);
    if files.is_empty() && ignored.is_empty() {
        return format!("Run {} saw nothing of yours overwritten or deleted.", context.run.id);
    }
    let row = |it: &Overwritten| {
        vec![it.path.to_string(), format!("by {}", it.by), format!("tree {}", it.tree.short())]
    };
    format!(
        "Overwritten or deleted during run {}:\n{}\
         `banyan restore PATH` puts one back, and `git show TREE:PATH` shows it.",
        context.run.id,
        render::table("  ", files.iter().map(row).chain(ignored))
    )
}
