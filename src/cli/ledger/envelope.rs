//! `envelope issue`, `show` and `close`.

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::cli::globals::Globals;
use crate::cli::input::text_arg;
use crate::cli::output::Reply;
use crate::cli::transact::transact;
use crate::envelope::{Effort, SpawnRequest};
use crate::flow::caller;
use crate::flow::handover::{self, Task};
use crate::model::{Actor, Result, RunPath, UnitId, text};
use crate::process::Cancel;
use crate::run::{Intent, Run, State};
use crate::team::{delegation, envelopes};

#[derive(Subcommand)]
pub enum EnvelopeCommand {
    /// Count a child against the budget, and print its envelope
    #[command(
        after_help = "Example: banyan envelope issue scout --objective \"Find the race\" --artifact briefs/race.md"
    )]
    Issue(Box<IssueArgs>),
    /// Print a child's envelope again
    #[command(after_help = "Example: banyan envelope show scout")]
    Show {
        /// The child's name
        child: Actor,
    },
    /// Take a child's artifact and free its files
    #[command(after_help = "Example: banyan envelope close scout")]
    Close {
        /// The child's name
        child: Actor,
        /// Close it without its artifact, for this reason
        #[arg(long, value_name = "REASON")]
        abandon: Option<String>,
    },
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("task").conflicts_with_all(["objective", "artifact", "files", "max_children", "depth", "effort", "inputs", "output_format", "tool_guidance"]))]
pub struct IssueArgs {
    /// The child's name; repeating one costs nothing
    child: Actor,
    /// Start this unit of a hosted plan, and hand it to the child
    #[arg(long, value_name = "ID", group = "task")]
    unit: Option<UnitId>,
    /// Hand the child all of a hosted plan, to lead
    #[arg(long, group = "task")]
    plan: bool,
    /// Hand the child the review of this unit
    #[arg(long, value_name = "ID", group = "task")]
    review: Option<UnitId>,
    /// What the child is to do; - reads stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present = "task")]
    objective: Option<String>,
    /// The file that it owes, from the run's directory
    #[arg(long, value_name = "PATH", required_unless_present = "task")]
    artifact: Option<RunPath>,
    /// What it may write [default: nothing]
    #[arg(long, value_name = "LIST")]
    files: Option<String>,
    /// How many children it may have [default: 0, or 1, 3 or 6 by --effort]
    #[arg(long, value_name = "N")]
    max_children: Option<u32>,
    /// Its depth [default: yours minus one]
    #[arg(long, value_name = "N")]
    depth: Option<u32>,
    /// lightweight, standard or deep
    #[arg(long, value_parser = text::from_word::<Effort>)]
    effort: Option<Effort>,
    /// What it should read
    #[arg(long, value_name = "TEXT")]
    inputs: Option<String>,
    /// The form of its artifact
    #[arg(long, value_name = "TEXT")]
    output_format: Option<String>,
    /// Which tools it should use
    #[arg(long, value_name = "TEXT")]
    tool_guidance: Option<String>,
}

pub fn envelope(globals: &Globals, command: EnvelopeCommand) -> Result<Reply> {
    match command {
        EnvelopeCommand::Issue(args) => issue(globals, *args),
        EnvelopeCommand::Show { child } => {
            let (_, run) = globals.select(Intent::Read)?;
            shown(&run, &*run.state()?, &child).map(|(data, text)| Reply::new(data, text))
        }
        EnvelopeCommand::Close { child, abandon } => {
            let abandon = abandon.as_deref().map(text_arg).transpose()?;
            transact(
                globals,
                |_| true,
                |tx, actor, _| {
                    delegation::close(tx, actor, &child, abandon.as_deref())?;
                    Ok((json!({ "child": child }), format!("Closed {child}.")))
                },
            )
        }
    }
}

fn issue(globals: &Globals, args: IssueArgs) -> Result<Reply> {
    let task = args.unit.map(Task::Unit).or(args.review.map(Task::Review)).unwrap_or(Task::Plan);
    let Some((objective, artifact)) = args.objective.zip(args.artifact) else {
        return hand_over(globals, &args.child, &task);
    };
    let optional = |typed: Option<String>| typed.as_deref().map(text_arg).transpose();
    let files =
        args.files.map(|list| crate::cli::input::boundary_arg(&list, &globals.start_dir()?));
    let request = SpawnRequest {
        objective: text_arg(&objective)?,
        artifact,
        files: files.transpose()?.unwrap_or_default(),
        max_children: args.max_children,
        depth: args.depth,
        effort: args.effort,
        inputs: optional(args.inputs)?,
        output_format: optional(args.output_format)?,
        tool_guidance: optional(args.tool_guidance)?,
    };
    transact(
        globals,
        |_| true,
        |tx, parent, workspace| {
            let is_new = caller::delegate(workspace, tx, parent, &args.child, request, |_| {})?;
            let (mut data, text) = shown(tx.run, &tx.state, &args.child)?;
            data["repeated"] = (!is_new).into();
            Ok((data, text))
        },
    )
}

fn hand_over(globals: &Globals, child: &Actor, task: &Task) -> Result<Reply> {
    let (workspace, run) = globals.select(Intent::Write(State::is_hosted))?;
    let (context, parent) =
        caller::seat(&workspace, run, globals.actor()?, true, Cancel::on_signals()?)?;
    let is_new = handover::issue(&context, &parent, child, task)?;
    let (mut data, text) = shown(&context.run, &*context.run.state()?, child)?;
    (data["repeated"], data["run_id"]) = ((!is_new).into(), context.run.id.as_str().into());
    Ok(Reply::new(data, text))
}

fn shown(run: &Run, state: &State, child: &Actor) -> Result<(Value, String)> {
    let envelope = envelopes::of(state, child)?;
    let block = envelopes::block(run, envelope)?;
    Ok((json!({ "child": child, "envelope": envelope, "block": block }), block))
}
