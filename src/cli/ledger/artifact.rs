//! The `artifact` commands.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::globals::{Globals, RunName};
use crate::cli::input::stdin_bytes;
use crate::cli::output::{self, Format, Reply};
use crate::cli::render;
use crate::cli::transact::transact;
use crate::model::{Result, RunPath, sha256};
use crate::run::{self, Intent};
use crate::team::artifacts;

#[derive(Subcommand)]
pub enum ArtifactCommand {
    /// Write an artifact, which only you may then change
    #[command(after_help = "Example: banyan artifact put briefs/race.md --file notes.md")]
    Put(PutArgs),
    /// List the run's artifacts
    #[command(after_help = "Example: banyan artifact list")]
    List(RunName),
    /// Print an artifact
    #[command(after_help = "Example: banyan artifact get briefs/plan.json")]
    Get {
        /// A path from the run's directory, or a step's id
        path: RunPath,
    },
}

pub fn artifact(globals: &Globals, command: ArtifactCommand) -> Result<Reply> {
    match command {
        ArtifactCommand::Put(args) => put(globals, args),
        ArtifactCommand::List(run) => {
            let listed = artifacts::list(&globals.with(run).select(Intent::Read)?.1)?;
            let rows = listed.iter().map(|file| {
                let owner = file.owner.as_ref().map(ToString::to_string).unwrap_or_default();
                vec![file.path.to_string(), format!("{} bytes", file.bytes), owner]
            });
            Ok(Reply::new(json!({ "artifacts": listed }), render::table("", rows)))
        }
        ArtifactCommand::Get { path } => {
            let (path, bytes) = artifacts::get(&globals.select(Intent::Read)?.1, &path)?;
            if globals.format() == Format::Text && !std::io::stdout().is_terminal() {
                return Ok(Reply::printed(if output::bytes(&bytes) { 0 } else { 2 }));
            }
            let content = String::from_utf8_lossy(&bytes);
            Ok(Reply::new(
                json!({ "path": path, "sha256": sha256(&bytes), "content": content }),
                content,
            ))
        }
    }
}

#[derive(Args)]
pub struct PutArgs {
    /// A path from the run's directory
    path: RunPath,
    /// The content [default: stdin]
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// Take the content from this file
    #[arg(long, conflicts_with = "text")]
    file: Option<PathBuf>,
}

fn put(globals: &Globals, args: PutArgs) -> Result<Reply> {
    let bytes = match (args.file, args.text) {
        (Some(file), _) if file.as_os_str() != "-" => {
            crate::fs::read_bytes(&file, run::ARTIFACT_LIMIT)?
        }
        (_, Some(text)) if text != "-" => (text + "\n").into_bytes(),
        _ => stdin_bytes(run::ARTIFACT_LIMIT)?,
    };
    transact(
        globals,
        |_| true,
        |tx, actor, _| {
            let (path, hash) = artifacts::put(tx, actor, &args.path, bytes)?;
            Ok((json!({ "path": path, "sha256": hash }), tx.run.path(&path)?.display().to_string()))
        },
    )
}
