//! The `lesson` commands.

use clap::Subcommand;
use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::input::text_arg;
use crate::cli::output::Reply;
use crate::knowledge::{Store, rules};
use crate::lessons::standing;
use crate::model::Result;

#[derive(Subcommand)]
pub enum LessonCommand {
    /// Add a rule that every planner and builder is given
    #[command(after_help = "Example: banyan lesson add \"Run migrations inside a transaction\"")]
    Add {
        /// The rule; - reads stdin
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// The rule that it takes the place of: its number, or words that only it holds
        #[arg(long, value_name = "RULE")]
        replace: Option<String>,
    },
    /// List the rules, numbered
    #[command(after_help = "Example: banyan lesson list")]
    List,
    /// Remove a rule
    #[command(after_help = "Example: banyan lesson retire 2")]
    Retire {
        /// Its number, or words that only it holds
        rule: String,
    },
}

pub fn lesson(globals: &Globals, command: LessonCommand) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let checkout = workspace.shared();
    let path = Store::of(checkout).shown(&rules::path(checkout));
    Ok(match command {
        LessonCommand::Add { text, replace } => {
            let rule = text_arg(&text)?;
            let added = standing::add(&workspace, &globals.actor()?, &rule, replace.as_deref())?;
            Reply::new(
                json!({ "path": path, "added": added }),
                format!("{} {path}.", if added { "Added to" } else { "Already in" }),
            )
        }
        LessonCommand::List => {
            let rules = rules::list(checkout)?;
            rules::hidden(checkout)
                .inspect(|why| crate::cli::output::warn(&format!("note: {why}")));
            let lines: String = rules
                .iter()
                .enumerate()
                .map(|(at, rule)| format!("{}. {rule}\n", at + 1))
                .collect();
            Reply::new(json!({ "path": path, "lessons": rules }), lines)
        }
        LessonCommand::Retire { rule } => {
            let name = text_arg(&rule)?;
            let rule = standing::retire(&workspace, &globals.actor()?, &name)?;
            Reply::new(json!({ "path": path, "retired": rule }), format!("Retired: {rule}"))
        }
    })
}
