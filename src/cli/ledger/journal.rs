//! `log`, `fact`, `progress` and `question`.

use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::input::text_arg;
use crate::cli::output::Reply;
use crate::cli::transact::transact;
use crate::model::{Actor, Code, Result};
use crate::run::{Intent, Tx};
use crate::team::journal;

#[derive(Args)]
pub struct TextArg {
    /// The words; - reads stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub fn line(
    globals: &Globals,
    words: &TextArg,
    add: fn(&mut Tx, &Actor, &str) -> Result<()>,
) -> Result<Reply> {
    let text = text_arg(&words.text)?;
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
    Add(TextArg),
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
            let text = text_arg(&words.text)?;
            transact(
                globals,
                |_| true,
                |tx, actor, _| journal::ask(tx, actor, &text).map(|id| (json!({ "id": id }), id)),
            )
        }
        QuestionCommand::Resolve { question, answer } => {
            let (name, answer) =
                (text_arg(&question)?, answer.as_deref().map(text_arg).transpose()?);
            // The last questions are often settled once the work is done.
            let named = match globals.select(Intent::Write(|_| true)) {
                Err(error) if error.code == Code::WrongState => globals.select(Intent::Read),
                selected => selected,
            };
            transact(
                &Globals { run: Some(named?.1.id.to_string()), ..globals.clone() },
                |_| true,
                |tx, actor, _| {
                    let question = journal::resolve(tx, actor, &name, answer.as_deref())?;
                    Ok((json!({ "question": question }), format!("Resolved {question}")))
                },
            )
        }
    }
}
