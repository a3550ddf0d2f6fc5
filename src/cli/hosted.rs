//! The commands with which the user's own agent works through a run: `next`, `plan submit`, `diagnose`,
//! `review` and `skip`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::globals::Globals;
use super::input::{boundary_arg, file_arg, text_arg};
use super::output::Reply;
use super::render;
use super::transact::transact;
use crate::flow::hosted::{self, Refusal};
use crate::flow::shown::shown;
use crate::flow::{caller, handover, orders, panel};
use crate::fs;
use crate::gate::review::{Review, Verdict};
use crate::model::{self, Actor, Argv, Code, Error, Repro, Result, RunStatus, text};
use crate::process::Cancel;
use crate::run::{Context, Diagnosis, Intent, State};
use crate::view::briefing::{self, Briefing};

fn open(globals: &Globals, applies: fn(&State) -> bool) -> Result<(Context, Actor)> {
    let (workspace, run) = globals.select(Intent::Write(applies))?;
    caller::seat(&workspace, run, globals.actor()?, true, Cancel::on_signals()?)
}

pub fn brief(context: &Context, actor: &Actor, refusal: Refusal) -> Result<Reply> {
    let Briefing { view, instructions, output } = briefing::of(context, actor)?;
    let is_own_task = handover::has_one_task(&*context.run.state()?, actor) && view.next.is_some();
    let text = match instructions.is_empty() {
        // The refusal has all that the instructions would add.
        _ if refusal.as_ref().is_some_and(|it| it.code == Code::UnitFailed)
            && view.waiting.is_none() =>
        {
            String::new()
        }
        true => render::outcome(&view, shown(context)?.as_deref()),
        false => {
            let instructions = super::output::markdown(&instructions);
            format!("Run {}: step {}\n\n{instructions}", view.run_id, text::list(&view.step, 1))
        }
    };
    let exit = if view.status == RunStatus::Waiting && !is_own_task { 3 } else { 0 };
    let refusal = refusal.or(panel::objection(context)?);
    let mut reply =
        Reply { exit, ..Reply::new(&view, text) }.next(view.next.clone()).failing(refusal);
    (reply.data["instructions"], reply.data["output"]) = (instructions.into(), output.into());
    Ok(reply)
}

pub fn next(globals: &Globals) -> Result<Reply> {
    let (context, actor) = open(globals, |_| true)?;
    brief(&context, &actor, hosted::next(&context, &actor)?)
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
    brief(&context, &actor, hosted::submit_plan(&context, &actor, &json)?)
}

#[derive(Args)]
pub struct StartArgs {
    /// What the change is made on [default: where it left the default branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The commit that holds the change [default: the working tree]
    #[arg(long, value_name = "REF")]
    pub head: Option<String>,
    /// Have confirmed findings fixed, and review again; with --head, on a branch of the run's own
    #[arg(long)]
    pub fix: bool,
    /// Write a brief for each reviewer, for your own agent to hand out
    #[arg(long)]
    pub hosted: bool,
    /// The agent program for every profile [default: each profile's own]
    #[arg(long, value_enum, ignore_case = true, conflicts_with = "hosted")]
    pub driver: Option<model::Driver>,
}

#[derive(Subcommand)]
pub enum ReviewCommand {
    /// Have a panel of reviewers read any change, and check what they find
    #[command(after_help = "Example: banyan review start --base main --fix")]
    Start(StartArgs),
    /// Record a verdict on someone else's document or unit
    #[command(
        after_help = "Example: banyan review submit U1 --verdict pass --summary \"Fails loudly\" --as reviewer"
    )]
    Submit {
        /// The current step, a verified unit, or a reviewer of the panel
        #[arg(value_name = "STEP|UNIT")]
        target: String,
        /// pass or flag
        #[arg(long, value_parser = text::from_word::<Verdict>)]
        verdict: Verdict,
        /// Why; - reads stdin
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: String,
        /// A JSON list of findings, each with severity, where and problem; - reads stdin
        #[arg(long, value_name = "FILE")]
        findings: Option<PathBuf>,
    },
}

pub fn submit_review(
    globals: &Globals,
    target: &str,
    verdict: Verdict,
    summary: &str,
    findings: Option<PathBuf>,
) -> Result<Reply> {
    let read = |file: PathBuf| {
        let given: Value =
            model::json::read(&file_arg(&file, 8 * fs::MIB)?).map_err(Error::usage)?;
        let list = given.get("findings").unwrap_or(&given).clone();
        let faults = crate::gate::findings::read(&list, "").err();
        faults.map_or(Ok(list), |faults| {
            Err(Error::new(Code::FindingsInvalid, faults.join("; "))
                .hint("Fix each, and submit again."))
        })
    };
    let findings = findings.map_or(Ok(json!([])), read)?;
    let verdict = Review::parse(
        json!({ "verdict": verdict, "summary": text_arg(summary)?, "findings": findings }),
    )?;
    let (context, reviewer) = open(globals, State::is_hosted)?;
    let is_seat =
        panel::open_seats(context.run.state()?.flow()?).iter().any(|seat| seat.is(target));
    let refusal = hosted::submit_review(&context, &reviewer, target, &verdict)?;
    if is_seat {
        return Ok(Reply::new(json!({ "run_id": context.run.id.as_str() }), "Recorded."));
    }
    let reply = brief(&context, &reviewer, refusal)?;
    // The reviewer's part is done, even if the run now waits for a person.
    Ok(Reply { exit: if reply.error.is_some() { reply.exit } else { 0 }, ..reply })
}

#[derive(Args)]
pub struct DiagnoseArgs {
    /// A command that fails because of the bug; split into words, never given to a shell
    #[arg(long, value_name = "CMD")]
    repro: Argv,
    /// Text that it prints as it fails
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prints: String,
    /// What is wrong, with its path:line
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    cause: String,
    /// What you saw that shows this to be the cause
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    evidence: String,
    /// What the fix will change: paths and dir/** with commas between, or @FILE
    #[arg(long, value_name = "LIST")]
    files: String,
}

pub fn diagnose(globals: &Globals, args: DiagnoseArgs) -> Result<Reply> {
    let found = Diagnosis {
        repro: Repro { argv: args.repro, prints: args.prints },
        cause: text_arg(&args.cause)?,
        evidence: text_arg(&args.evidence)?,
        files: boundary_arg(&args.files, &globals.start_dir()?)?.entries(),
    };
    let (context, actor) = open(globals, State::is_hosted)?;
    brief(&context, &actor, hosted::diagnose(&context, &actor, found)?)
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
