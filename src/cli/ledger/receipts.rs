//! `unit start`, `verify`, `finish`, `rollback` and `accept`.

use clap::Subcommand;
use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::input::text_arg;
use crate::cli::output::Reply;
use crate::cli::render;
use crate::flow::unit_moves::{self, UnitMove};
use crate::flow::{advice, caller, plan};
use crate::lessons::recall;
use crate::markdown::listed;
use crate::model::{RepoPath, Result, UnitId, text};
use crate::process::Cancel;
use crate::proof::verify;
use crate::run::{Intent, Stage, State, Unit};

#[derive(Subcommand)]
pub enum ReceiptCommand {
    /// Check the card and snapshot the tree
    #[command(after_help = "Example: banyan unit start U1")]
    Start(Id),
    /// Check that only the card's files changed, and run its commands
    #[command(after_help = "Example: banyan unit verify U1")]
    Verify(Id),
    /// Mark a verified unit done, if nothing has changed since
    #[command(after_help = "Example: banyan unit finish U1")]
    Finish(Id),
    /// Put the unit's files back as they were at its start
    #[command(after_help = "Example: banyan unit rollback U1")]
    Rollback(Id),
    /// Count a stray file as the unit's, for a reason that the person sees
    #[command(
        after_help = "Example: banyan unit accept U1 src/lib.rs --reason \"It must export mul\""
    )]
    Accept {
        #[command(flatten)]
        unit: Id,
        /// The file, from the repository's top
        path: String,
        /// Why the unit needs it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
    },
}

#[derive(clap::Args)]
pub struct Id {
    /// The unit's id
    id: UnitId,
}

pub fn receipt(globals: &Globals, command: &ReceiptCommand) -> Result<Reply> {
    use ReceiptCommand::*;
    let (Start(Id { id })
    | Verify(Id { id })
    | Finish(Id { id })
    | Rollback(Id { id })
    | Accept { unit: Id { id }, .. }) = command;
    let asked = match command {
        Start(_) => UnitMove::Start,
        Verify(_) => UnitMove::Verify,
        Finish(_) => UnitMove::Finish,
        Rollback(_) => UnitMove::Rollback,
        Accept { path, reason, .. } => {
            UnitMove::Accept { path: path.clone(), reason: text_arg(reason)? }
        }
    };
    let (workspace, run) = globals.select(Intent::Write(|state| !state.units.is_empty()))?;
    let (context, actor) =
        caller::seat(&workspace, run, globals.actor()?, !asked.is_repair(), Cancel::on_signals()?)?;
    let next =
        |state: &State| advice::for_actor(&context.run, state, &context.config, &actor, Some(id));
    let moved = match unit_moves::make(&context, &actor, id, &asked) {
        Ok(moved) => moved,
        Err(refusal) => {
            return Ok(Reply::default().failing(Some(refusal)).next(next(&*context.run.state()?)));
        }
    };
    let (state, unit) = (&moved.state, moved.state.unit(id)?);
    let said = moved.outcome.map(|(restored, left)| match &asked {
        UnitMove::Start => started(state, unit),
        UnitMove::Verify => verified(unit),
        UnitMove::Finish => finished(state, unit),
        UnitMove::Rollback => rolled_back(&restored, &left),
        UnitMove::Accept { path, .. } => format!("{path} counts as part of {id}."),
    });
    let data = json!({
        "run_id": context.run.id.as_str(), "id": id, "phase": unit.phase, "status": unit.row_status(),
        "corrections_left": unit.corrections_left, "receipt": unit.receipts.last(), "waiting": state.waiting,
    "worktree": unit.start.as_ref().and_then(|start| start.worktree.as_ref()),
    });
    Ok(match (moved.hold, said) {
        (Some(hold), _) => {
            let (patch, wait) =
                (verify::patch(&context.git, unit)?, render::wait_for(&hold.reason, &hold.details));
            Reply { exit: 3, ..Reply::new(data, format!("{patch}\n{wait}")) }
        }
        (_, Ok(text)) => Reply::new(data, text),
        (_, Err(error)) => Reply::new(data, "").failing(Some(error)),
    }
    .next(next(state)))
}

fn started(state: &State, unit: &Unit) -> String {
    let mut lines = vec![format!("{} has started.", unit.card.id), plan::describe_card(&unit.card)];
    let place = unit.start.iter().flat_map(|start| &start.worktree).filter(|_| state.jobs() > 1);
    lines.extend(place.map(|it| format!("Work in {}, and nowhere else.", it.display())));
    let before = unit.start.iter().flat_map(|start| &start.before);
    lines.extend(before.map(|ran| format!("Before any change, {}.", ran.describe())));
    lines.push(match unit.stage() {
        Stage::Red => "Write the tests alone first: the next verify must see them fail.".into(),
        Stage::Green => "Make the change, inside those files.".into(),
    });
    lines.join("\n")
}

fn finished(state: &State, unit: &Unit) -> String {
    let id = &unit.card.id;
    let done = match recall::intervention(unit) {
        Some(receipts) => format!(
            "{id} is done. It needed its correction; if that holds a lesson, `banyan solutions stage` it with `intervention: {receipts}`."
        ),
        None => format!("{id} is done."),
    };
    match state.commits() && unit.commit.is_none() {
        true => format!("{done} Banyan made no commit of it; `banyan status` says why."),
        false => done,
    }
}

fn rolled_back(restored: &[RepoPath], strays: &[RepoPath]) -> String {
    let mut text = match restored.len() {
        0 => "There was no file to restore.".into(),
        count => format!(
            "Restored {}: {}\nThat deletes those that were new. If any held work of yours, `banyan restore` has it.",
            text::count(count, "file"),
            listed(restored)
        ),
    };
    if !strays.is_empty() {
        text += &format!(
            "\nStrays, submodules and your own changes are left alone: {}",
            listed(strays)
        );
    }
    text
}

/// What to say of the receipt that was just written.
fn verified(unit: &Unit) -> String {
    let id = &unit.card.id;
    let Some(receipt) = unit.receipts.last() else { return String::new() };
    let results: String =
        receipt.commands.iter().map(|ran| format!("\n  {}", ran.describe())).collect();
    match receipt.stage {
        Stage::Red => format!("{id} is red, as it should be. Now make the tests pass.{results}"),
        Stage::Green => format!(
            "{id} is verified (receipt {}): {}{results}",
            receipt.id,
            listed(&receipt.changed)
        ),
    }
}
