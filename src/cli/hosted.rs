//! The commands with which the user's own agent works through a run: `next`, `plan submit`,
//! `review submit` and `skip`.

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::globals::Globals;
use super::input::{file_arg, text_arg};
use super::output::Reply;
use super::render;
use super::transact::transact;
use crate::flow::hosted::{self, Refusal};
use crate::flow::shown::shown;
use crate::flow::{caller, orders};
use crate::fs;
use crate::gate::review::{Review, Verdict};
use crate::model::{Actor, Result, RunStatus, text};
use crate::process::Cancel;
use crate::run::{Context, Intent, State};
use crate::view::briefing::{self, Briefing};

fn open(globals: &Globals, applies: fn(&State) -> bool) -> Result<(Context, Actor)> {
    let (workspace, run) = globals.select(Intent::Write(applies))?;
    caller::seat(&workspace, run, globals.actor()?, true, Cancel::on_signals()?)
}

pub fn brief(context: &Context, refusal: Refusal) -> Result<Reply> {
    let Briefing { view, instructions, output } = briefing::of(context)?;
    let text = match instructions.is_empty() {
        true => render::outcome(&view, shown(context)?.as_deref()),
        false => {
            format!("Run {}: step {}\n\n{instructions}", view.run_id, text::list(&view.step, 1))
        }
    };
    let exit = if view.status == RunStatus::Waiting { 3 } else { 0 };
    let mut reply =
        Reply { exit, ..Reply::new(&view, text) }.next(view.next.clone()).failing(refusal);
    (reply.data["instructions"], reply.data["output"]) = (instructions.into(), output.into());
    Ok(reply)
}

pub fn next(globals: &Globals) -> Result<Reply> {
    let (context, actor) = open(globals, |_| true)?;
    brief(&context, hosted::next(&context, &actor)?)
}

#[derive(Subcommand)]
pub enum PlanCommand {
    /// Check a plan, and wait for its approval
    #[command(after_help = "Example: banyan plan submit - < plan.json")]
    Submit {
        /// The plan's JSON, also from the run's directory; - reads stdin
        file: PathBuf,
    },
}

pub fn plan(globals: &Globals, PlanCommand::Submit { file }: PlanCommand) -> Result<Reply> {
    let (context, actor) = open(globals, State::is_hosted)?;
    let in_run = Some(context.run.dir.join(&file)).filter(|path| !file.exists() && path.is_file());
    let json = file_arg(&in_run.unwrap_or(file), 4 * fs::MIB)?;
    brief(&context, hosted::submit_plan(&context, &actor, &json)?)
}

#[derive(Subcommand)]
pub enum ReviewCommand {
    /// Record a verdict on someone else's document or unit
    #[command(
        after_help = "Example: banyan review submit U1 --verdict pass --summary \"Fails loudly\" --as reviewer"
    )]
    Submit {
        /// The current step, or a verified unit
        #[arg(value_name = "STEP|UNIT")]
        target: String,
        /// pass or flag
        #[arg(long, value_parser = text::from_word::<Verdict>)]
        verdict: Verdict,
        /// Why; - reads stdin
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: String,
    },
}

pub fn review(
    globals: &Globals,
    ReviewCommand::Submit { target, verdict, summary }: ReviewCommand,
) -> Result<Reply> {
    let verdict = Review { verdict, summary: text_arg(&summary)?, findings: Vec::new() };
    let (context, reviewer) = open(globals, State::is_hosted)?;
    let reply = brief(&context, hosted::submit_review(&context, &reviewer, &target, &verdict)?)?;
    // The reviewer's part is done, even if the run now waits for a person.
    Ok(Reply { exit: if reply.error.is_some() { reply.exit } else { 0 }, ..reply })
}

pub fn skip(globals: &Globals, id: &str, reason: &str) -> Result<Reply> {
    let person = globals.person()?;
    let reason = text_arg(reason)?;
    transact(
        globals,
        |state| state.flow.is_some(),
        |tx, _, _| {
            orders::skip(tx, &person, id, &reason)
                .map(|()| (json!({ "step": id }), format!("Skipped {id}.")))
        },
    )
}
