//! The commands through which agents and people write to a run's ledger and files.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::args::Globals;
use super::output::Reply;
use crate::model::{Actor, Result, RunPath};
use crate::ops::{advice, artifacts, delegation, journal, lifecycle, worktrees};
use crate::run::{self, Intent, State, Tx};
use crate::workspace::Workspace;

#[derive(Args)]
pub struct Text {
    /// The words; - reads stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
}

/// One transaction by the caller on the run that is meant. `change` returns the reply's data and text.
pub fn transact(
    globals: &Globals,
    applies: fn(&State) -> bool,
    change: impl FnOnce(&mut Tx, &Actor, &Workspace) -> Result<(Value, String)>,
) -> Result<Reply> {
    let claimed = globals.actor()?;
    let (workspace, run) = globals.select(Intent::Write(applies))?;
    run.update(|tx| {
        let (mut data, text) = change(tx, &delegation::caller(&tx.state, claimed), &workspace)?;
        data["run_id"] = run.id.as_str().into();
        // Advice would only be noise under every log line, so it is in the JSON alone.
        let next = globals
            .json
            .then(|| advice::advise(&run, &tx.state, &workspace.config().unwrap_or_default()).1);
        Ok(Reply::new(data, text).next(next.flatten()))
    })
}

pub fn line(
    globals: &Globals,
    words: &Text,
    add: fn(&mut Tx, &Actor, &str) -> Result<()>,
) -> Result<Reply> {
    let text = super::text_arg(&words.text)?;
    transact(
        globals,
        |_| true,
        |tx, actor, _| add(tx, actor, &text).map(|()| (json!({ "actor": actor }), String::new())),
    )
}

#[derive(Subcommand)]
pub enum QuestionCommand {
    /// Add an open question
    #[command(after_help = "Example: banyan question add \"Which database is the target?\"")]
    Add(Text),
    /// Move an open question to the log
    #[command(after_help = "Example: banyan question resolve Q1 \"Postgres 16\"")]
    Resolve {
        /// Its id, or words that only it holds
        question: String,
        /// The answer; - reads stdin
        #[arg(allow_hyphen_values = true)]
        answer: Option<String>,
    },
}

pub fn question(globals: &Globals, command: QuestionCommand) -> Result<Reply> {
    match command {
        QuestionCommand::Add(words) => {
            let text = super::text_arg(&words.text)?;
            transact(
                globals,
                |_| true,
                |tx, actor, _| journal::ask(tx, actor, &text).map(|id| (json!({ "id": id }), id)),
            )
        }
        QuestionCommand::Resolve { question, answer } => {
            let (name, answer) =
                (super::text_arg(&question)?, answer.as_deref().map(super::text_arg).transpose()?);
            transact(
                globals,
                |_| true,
                |tx, actor, _| {
                    let question = journal::resolve(tx, actor, &name, answer.as_deref())?;
                    Ok((json!({ "question": question }), format!("Resolved {question}")))
                },
            )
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

pub fn put(globals: &Globals, args: PutArgs) -> Result<Reply> {
    let bytes = match (args.file, args.text) {
        (Some(file), _) if file.as_os_str() != "-" => {
            crate::fs::read_bytes(&file, run::ARTIFACT_LIMIT)?
        }
        (_, Some(text)) if text != "-" => (text + "\n").into_bytes(),
        _ => super::stdin_bytes(run::ARTIFACT_LIMIT)?,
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

pub fn close(globals: &Globals) -> Result<Reply> {
    transact(
        globals,
        |state| state.flow.is_none(),
        |tx, actor, _| {
            lifecycle::close(tx, actor)?;
            Ok((json!({ "status": tx.state.status }), format!("Run {}: completed", tx.run.id)))
        },
    )
}

pub fn kill(globals: &Globals, reason: &str) -> Result<Reply> {
    globals.person()?;
    let reason = super::text_arg(reason)?;
    transact(
        globals,
        |_| true,
        |tx, person, _| {
            lifecycle::kill(tx, person, &reason)?;
            let mut text =
                format!("Run {}: killed. Its changes stay in the working tree.", tx.run.id);
            for unit in &tx.state.units {
                let (id, place) = (&unit.card.id, worktrees::path(tx.run, &unit.card.id));
                if place.exists() {
                    text += &format!(
                        "\nThe work on {id} stays in {}, until you run `git worktree remove --force` on it.",
                        place.display()
                    );
                }
            }
            Ok((json!({ "status": tx.state.status }), text))
        },
    )
}
