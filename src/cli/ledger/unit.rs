//! The `unit` commands.

use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;

use crate::cli::globals::{Globals, RunName};
use crate::cli::output::Reply;
use crate::cli::render;
use crate::cli::transact::transact;
use crate::model::{Actor, Argv, Card, Checkpoint, Result, RowStatus, Tdd, UnitId, text};
use crate::run::Intent;
use crate::team::rows::{self, Changes, NewRow};

#[derive(Subcommand)]
pub enum UnitCommand {
    /// Add a unit; with --files or --verify it has a card, and needs a receipt to be done
    #[command(after_help = "Example: banyan unit add U1 --files 'src/**' --verify \"cargo test\"")]
    Add(AddArgs),
    /// Change a unit's status, owner or card
    #[command(after_help = "Example: banyan unit set U1 --status in-progress")]
    Set(SetArgs),
    /// List the pending units whose dependencies are done
    #[command(after_help = "Example: banyan unit ready")]
    Ready(RunName),
    #[command(flatten)]
    Receipt(super::receipts::ReceiptCommand),
}

#[derive(Args)]
pub struct AddArgs {
    /// The unit's id
    id: UnitId,
    /// Who may change the unit [default: the caller]
    #[arg(long, value_name = "ACTOR")]
    owner: Option<Actor>,
    /// Where its result will be
    #[arg(long, value_name = "PATH")]
    artifact: Option<String>,
    /// A unit that must be done first
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    depends_on: Vec<UnitId>,
    /// The tests whose expectations it is meant to change: paths and dir/** with commas between, or @FILE
    #[arg(long, value_name = "LIST", requires = "files")]
    changes_tests: Option<String>,
    #[command(flatten)]
    card: CardArgs,
}

#[derive(Args)]
#[command(group = ArgGroup::new("change").required(true).multiple(true).args(["status", "owner", "artifact", "files", "verify", "tdd", "checkpoint", "title", "acceptance"]))]
pub struct SetArgs {
    /// The unit's id
    id: String,
    /// pending, in-progress, blocked, done or abandoned
    #[arg(long, value_parser = text::from_word::<RowStatus>)]
    status: Option<RowStatus>,
    /// Hand the unit over; only the trunk may
    #[arg(long, value_name = "ACTOR")]
    owner: Option<Actor>,
    /// Where its result is
    #[arg(long, value_name = "PATH")]
    artifact: Option<String>,
    #[command(flatten)]
    card: CardArgs,
}

#[derive(Args)]
struct CardArgs {
    /// What the unit may change: paths and dir/** with commas between, or @FILE
    #[arg(long, value_name = "LIST")]
    files: Option<String>,
    /// A command that proves it; split into words, never given to a shell
    #[arg(long, value_name = "CMD")]
    verify: Vec<Argv>,
    /// new-feature, modifying-tested-code or trivial [default: trivial]
    #[arg(long, value_name = "SCENARIO", value_parser = text::from_word::<Tdd>)]
    tdd: Option<Tdd>,
    /// Wait for a person at `test` or at `done`
    #[arg(long, value_parser = text::from_word::<Checkpoint>)]
    checkpoint: Option<Checkpoint>,
    /// What the unit does
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// What can be observed once it is done
    #[arg(long, value_name = "TEXT")]
    acceptance: Vec<String>,
}

impl CardArgs {
    /// `base` with these flags, or `None` when there are none.
    fn apply(self, globals: &Globals, base: impl FnOnce() -> Result<Card>) -> Result<Option<Card>> {
        let words = self.files.is_some() || self.title.is_some() || !self.acceptance.is_empty();
        if !words && self.verify.is_empty() && self.tdd.is_none() && self.checkpoint.is_none() {
            return Ok(None);
        }
        crate::cli::input::verify_arg(&self.verify)?;
        let base = base()?;
        let files =
            self.files.map(|list| crate::cli::input::boundary_arg(&list, &globals.start_dir()?));
        Ok(Some(Card {
            title: self.title.unwrap_or(base.title),
            files: files.transpose()?.map_or(base.files, |files| files.entries()),
            acceptance: if self.acceptance.is_empty() { base.acceptance } else { self.acceptance },
            verify: if self.verify.is_empty() { base.verify } else { self.verify },
            tdd: self.tdd.unwrap_or(base.tdd),
            checkpoint: self.checkpoint.or(base.checkpoint),
            ..base
        }))
    }
}

pub fn unit(globals: &Globals, command: UnitCommand) -> Result<Reply> {
    match command {
        UnitCommand::Add(args) => transact(
            globals,
            |_| true,
            |tx, actor, _| {
                let mut blank = Card::blank(args.id.clone(), args.depends_on.clone());
                if let Some(list) = &args.changes_tests {
                    globals.person()?;
                    crate::team::person::require_undelegated(&tx.state, actor)?;
                    blank.changes_tests =
                        crate::cli::input::boundary_arg(list, &globals.start_dir()?)?.entries();
                }
                let card = args.card.apply(globals, || Ok(blank))?;
                let owner = args.owner.unwrap_or(actor.clone());
                let reply = (
                    json!({ "id": args.id, "owner": owner, "status": RowStatus::Pending }),
                    format!("Added {} for {owner}.", args.id),
                );
                rows::add(
                    tx,
                    actor,
                    NewRow {
                        id: args.id,
                        owner,
                        artifact: args.artifact,
                        depends_on: args.depends_on,
                        card,
                    },
                )
                .map(|()| reply)
            },
        ),
        UnitCommand::Set(args) => transact(
            globals,
            |_| true,
            |tx, actor, _| {
                let card = args
                    .card
                    .apply(globals, || Ok(tx.state.unit(&args.id.parse()?)?.card.clone()))?;
                let changes = Changes {
                    status: args.status,
                    owner: args.owner,
                    artifact: args.artifact,
                    card,
                };
                rows::set(tx, actor, &args.id, changes)
                    .map(|()| (json!({ "id": args.id }), format!("Changed {}.", args.id)))
            },
        ),
        UnitCommand::Receipt(command) => super::receipts::receipt(globals, &command),
        UnitCommand::Ready(run) => {
            let ready = rows::ready(&globals.with(run).select(Intent::Read)?.1)?;
            let units: Vec<_> = ready.iter().map(|row| json!({ "id": row.cells.unit, "owner": row.cells.owner, "status": RowStatus::Pending })).collect();
            let lines = ready.into_iter().map(|row| vec![row.cells.unit, row.cells.owner]);
            Ok(Reply::new(json!({ "units": units }), render::table("", lines)))
        }
    }
}
