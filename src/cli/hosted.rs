//! The commands with which the user's own agent works through a run: `next`, `plan submit`,
//! `review submit` and `skip`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::globals::Globals;
use super::input::{file_arg, text_arg};
use super::output::Reply;
use super::render;
use super::transact::transact;
use crate::flow::hosted::{self, Refusal};
use crate::flow::steps::{self, Need};
use crate::flow::{prompt, review};
use crate::gate::review::{Review, Verdict};
use crate::model::{Actor, Result, RunStatus, StepKind, text};
use crate::process::Cancel;
use crate::run::{Context, Intent, State};
use crate::team::delegation;
use crate::view::overview;
use crate::{fs, markdown};

const PLAN_SHAPE: &str = r#"{"decision": "build", "summary": "…", "units": [{"id": "U1", "title": "…",
  "files": ["src/calc.py", "tests/**"], "depends_on": [], "acceptance": ["…"],
  "verify": [["python3", "-m", "unittest"]], "tdd": "new-feature | modifying-tested-code | trivial"}]}"#;

const PLAN_RULES: &str = r#"`files` is all that a unit may touch. Banyan runs each `verify` command from the repository's top, with no shell.
To ask the person first, hand in {"decision": "needs_clarification", "summary": "…", "questions": ["…"], "units": []}."#;

pub fn open(globals: &Globals, applies: fn(&State) -> bool) -> Result<(Context, Actor)> {
    let (workspace, run) = globals.select(Intent::Write(applies))?;
    let actor = delegation::caller(&*run.state()?, globals.actor()?);
    Ok((Context::new(&workspace, run, Cancel::on_signals()?)?, actor))
}

/// Where the run stands, and all that its agent needs for the next piece of work.
pub fn brief(context: &Context, refusal: Refusal) -> Result<Reply> {
    let state = context.run.state()?;
    let view = overview::overview(&context.workspace, &context.run)?;
    let need = steps::need(&state, &context.config)
        .filter(|_| state.is_hosted() && !view.status.is_stopped());
    let mut output = None;
    let instructions = match &need {
        Some(Need::Output(at)) => {
            let step = &state.flow()?.workflow.steps[*at];
            let path = output.insert(context.run.path(step.output_path()?)?.display().to_string());
            step_instructions(context, &state, *at, path)?
        }
        Some(Need::Review(target)) => format!(
            "{}\n\n# How to hand in the verdict\n\nAn agent other than the author judges this, and \
             runs `banyan review submit {} --verdict pass|flag --summary TEXT --as NAME`.",
            review::prompt(context, &state, target)?.trim_end(),
            target.name(&state)
        ),
        Some(Need::Start(id) | Need::Build(id)) => {
            prompt::for_unit(context, &state, state.unit(id)?)?
        }
        _ => String::new(),
    };
    let text = match instructions.is_empty() {
        true => render::outcome(&view, overview::shown(context)?.as_deref()),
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

fn step_instructions(context: &Context, state: &State, at: usize, path: &str) -> Result<String> {
    let step = &state.flow()?.workflow.steps[at];
    // Whoever reads this carries on for whoever asked, under any name.
    let askers: BTreeMap<&str, &Actor> =
        state.consults.iter().map(|consult| (consult.asker.as_str(), &consult.asker)).collect();
    let mut task =
        askers.into_values().fold(prompt::for_step(context, state, at)?, |task, asker| {
            prompt::with_answers(&task, state, asker)
        });
    if step.kind == StepKind::Plan {
        let shape = markdown::fenced("json", PLAN_SHAPE);
        task += &format!("\n\n# The plan's shape\n\n{}\n\n{PLAN_RULES}", shape.trim_end());
    }
    let bounds = if step.files.is_empty() { "no source" } else { "only the files listed above" };
    task += &format!(
        "\n\n# How to hand it in\n\nWrite the result to {path}, and change {bounds}. Then run the next command."
    );
    if step.skippable {
        task += &format!(" To leave this step out, run `banyan skip {} --reason TEXT`.", step.id);
    }
    Ok(task)
}

pub fn go_on(context: &Context) -> Result<Reply> {
    brief(context, hosted::go_on(context)?)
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
    globals.person()?;
    let reason = text_arg(reason)?;
    transact(
        globals,
        |state| state.flow.is_some(),
        |tx, actor, _| {
            let _idle = tx.run.claim()?;
            steps::skip(tx, actor, id, &reason)
                .map(|()| (json!({ "step": id }), format!("Skipped {id}.")))
        },
    )
}
