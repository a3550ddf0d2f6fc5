//! `unit start`, `verify`, `finish`, `rollback` and `accept`.

use clap::Subcommand;
use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::input::text_arg;
use crate::cli::output::Reply;
use crate::cli::{hosted, render};
use crate::flow::{advice, plan};
use crate::lessons::recall;
use crate::model::{Code, Error, RepoPath, Result, UnitId, text};
use crate::proof::attribution::listed;
use crate::proof::verify::{self, Mode};
use crate::proof::{holds, rollback, units};
use crate::run::{Context, Phase, Stage, Unit};

#[derive(Subcommand)]
pub enum ReceiptCommand {
    /// Check the card and snapshot the tree
    #[command(after_help = "Example: banyan unit start U1")]
    Start(Id),
    /// Record the change, check the boundary, and run the commands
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
    let (context, actor) = hosted::open(globals, |state| !state.units.is_empty())?;
    let repairs = matches!(command, Rollback(_) | Accept { .. });
    let _held = match units::take(&context, &actor, id, repairs) {
        Ok(held) => held,
        Err(refusal) => {
            let next =
                advice::for_unit(&context.run, &*context.run.state()?, &context.config, id).1;
            return Ok(Reply::default().failing(Some(refusal)).next(next));
        }
    };
    let said = match command {
        Start(_) => units::start(&context, &actor, id)
            .and_then(|()| Ok(started(context.run.state()?.unit(id)?))),
        Verify(_) => units::require_unheld(&context, id, true)
            .and_then(|()| verify::verify(&context, &actor, id, Mode::Claim))
            .and_then(|_| verified(&context, context.run.state()?.unit(id)?)),
        Finish(_) => {
            units::finish(&context, id).and_then(|()| Ok(finished(context.run.state()?.unit(id)?)))
        }
        Rollback(_) => rollback::rollback(&context, &actor, id)
            .map(|(restored, strays)| rolled_back(&restored, &strays)),
        Accept { path, reason, .. } => {
            let reason = text_arg(reason)?;
            context
                .run
                .update(|tx| units::accept(tx, &actor, id, path, &reason))
                .map(|()| format!("{path} counts as part of {id}."))
        }
    };
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    let hold = holds::of(&state, &context.config, unit)
        .filter(|_| unit.phase != Phase::Blocked && !repairs);
    let data = json!({
        "run_id": context.run.id.as_str(), "id": id, "phase": unit.phase, "status": unit.row_status(),
        "corrections_left": unit.corrections_left, "receipt": unit.receipts.last(), "waiting": state.waiting,
    });
    let next = advice::for_unit(&context.run, &state, &context.config, id).1;
    Ok(match (hold, said) {
        (Some(hold), Ok(_) | Err(Error { code: Code::Held, .. })) => {
            let (patch, wait) =
                (verify::patch(&context.git, unit)?, render::wait_for(&hold.reason, &hold.details));
            Reply { exit: 3, ..Reply::new(data, format!("{patch}\n{wait}")) }
        }
        (_, Ok(text)) => Reply::new(data, text),
        (_, Err(error)) => Reply::new(data, "").failing(Some(error)),
    }
    .next(next))
}

fn started(unit: &Unit) -> String {
    let mut lines = vec![format!("{} has started.", unit.card.id), plan::describe_card(&unit.card)];
    let before = unit.start.iter().flat_map(|start| &start.before);
    lines.extend(before.map(|ran| format!("Before any change, {}.", ran.describe())));
    lines.push(match unit.stage() {
        Stage::Red => "Write the tests alone first: the next verify must see them fail.".into(),
        Stage::Green => "Make the change, inside those files.".into(),
    });
    lines.join("\n")
}

fn finished(unit: &Unit) -> String {
    let id = &unit.card.id;
    match recall::intervention(unit) {
        Some(receipts) => format!(
            "{id} is done. It needed its correction; if that holds a lesson, `banyan solutions stage` it with `intervention: {receipts}`."
        ),
        None => format!("{id} is done."),
    }
}

fn rolled_back(restored: &[RepoPath], strays: &[RepoPath]) -> String {
    let mut text = match restored.len() {
        0 => "There was no file to restore.".into(),
        count => format!("Restored {}: {}", text::count(count, "file"), listed(restored)),
    };
    if !strays.is_empty() {
        text += &format!("\nStrays and submodules are left alone: {}", listed(strays));
    }
    text
}

/// What to say of the receipt that was just written.
fn verified(context: &Context, unit: &Unit) -> Result<String> {
    let id = &unit.card.id;
    let Some(receipt) = unit.receipts.last().filter(|receipt| receipt.passed) else {
        let hint = match unit.phase {
            Phase::Blocked => "No correction is left. Stop, and tell the person.",
            _ => "The next verify is its one correction, so mend all of this first.",
        };
        return Err(Error::new(
            Code::UnitFailed,
            format!("{id} is not verified:\n{}", verify::evidence(&context.run, unit)?),
        )
        .hint(hint));
    };
    let results: String =
        receipt.commands.iter().map(|ran| format!("\n  {}", ran.describe())).collect();
    Ok(match receipt.stage {
        Stage::Red => format!("{id} is red, as it should be. Now make the tests pass.{results}"),
        Stage::Green => format!(
            "{id} is verified (receipt {}): {}{results}",
            receipt.id,
            listed(&receipt.changed)
        ),
    })
}
