//! The rows of the Units table. Only a row's owner changes it, and the trunk can hand it over.

use super::envelopes;
use crate::boundary::Boundary;
use crate::ledger::{Cells, Edit, Ledger, Row};
use crate::model::{Actor, Card, Code, Error, Result, RowStatus, RunStatus, UnitId, text};
use crate::run::{Phase, Run, State, Tx, Unit, require_open};

pub struct NewRow {
    pub id: UnitId,
    pub owner: Actor,
    pub artifact: Option<String>,
    pub depends_on: Vec<UnitId>,
    /// With a card, the row can only become `done` through a receipt.
    pub card: Option<Card>,
}

pub fn add(tx: &mut Tx, actor: &Actor, new: NewRow) -> Result<()> {
    require_open(tx.run, &tx.state)?;
    check_artifact(tx.run, new.artifact.as_deref())?;
    let source = tx.run.ledger()?;
    let mut rows = Ledger::parse(&source).rows();
    if let [only] = &rows[..]
        && only.cells == placeholder_row(&only.cells.owner)
        && !new.depends_on.iter().any(|id| id.is(&only.cells.unit))
    {
        tx.edit(Edit::DropRow(only.cells.unit.clone()));
        rows.clear();
    }
    let find = |id: &UnitId| {
        rows.iter().find(|row| id.is(&row.cells.unit)).map(|row| row.cells.owner.clone())
    };
    // A writer killed between the state and the ledger leaves a card with no row.
    let is_cut_short = |unit: &Unit| {
        unit.card.id == new.id
            && unit.owner == new.owner
            && unit.phase == Phase::Pending
            && unit.receipts.is_empty()
    };
    if tx.state.flow.is_none() && find(&new.id).is_none() && tx.state.units.iter().any(is_cut_short)
    {
        tx.state.units.retain(|unit| !is_cut_short(unit));
        tx.repair_ledger();
    }
    if let Some(owner) =
        find(&new.id).or(tx.state.units.find(new.id.as_str()).map(|unit| unit.owner.to_string()))
    {
        return Err(Error::new(
            Code::NotOwner,
            format!("unit {} exists already, and {owner} owns it", new.id),
        )
        .hint("Choose another id, or change it with `banyan unit set`."));
    }
    if let Some(unknown) = new.depends_on.iter().find(|id| find(id).is_none()) {
        return Err(Error::new(
            Code::NotFound,
            format!("{} depends on the unknown unit {unknown}", new.id),
        )
        .hint("Add that unit first."));
    }
    tx.log(actor, format!("added unit {} for {}", new.id, new.owner));
    if let Some(card) = new.card {
        check_card(&tx.state, actor, &card)?;
        tx.state.units.push(Unit { artifact: new.artifact, ..Unit::new(card, new.owner) });
        return Ok(());
    }
    if !new.depends_on.is_empty() {
        tx.state.dependencies.insert(new.id.as_str().to_lowercase(), new.depends_on);
    }
    let cells = Cells {
        unit: new.id.to_string(),
        owner: new.owner.to_string(),
        status: RowStatus::Pending.to_string(),
        artifact: new.artifact.unwrap_or("-".into()),
    };
    tx.edit(Edit::PutRows { rows: vec![cells], expected: None });
    Ok(())
}

/// The cell may hold any words, but no path that climbs out of the run.
fn check_artifact(run: &Run, cell: Option<&str>) -> Result<()> {
    let cell = cell.unwrap_or_default();
    let path = cell.strip_prefix(&format!("{}/", run.dir.display())).unwrap_or(cell);
    if path.starts_with('/') || path.split(['/', '\\']).any(|part| part == "..") {
        return Err(Error::usage(format!("the artifact {cell:?} is outside the run directory"))
            .hint("Give a path such as briefs/notes.md."));
    }
    Ok(())
}

/// A card must not get round a plan's approval or its author's envelope.
fn check_card(state: &State, author: &Actor, card: &Card) -> Result<()> {
    if state.flow.is_some() {
        return Err(Error::new(
            Code::WrongState,
            "in a workflow, units and their cards come from the approved plan",
        )
        .hint("Edit the plan; it is then approved again."));
    }
    let Ok(envelope) = envelopes::of(state, author) else { return Ok(()) };
    match Boundary::new(&card.files)?.beyond(&Boundary::new(&envelope.files)?) {
        Some(entry) => Err(Error::new(
            Code::OutOfBounds,
            format!("{entry} is not among the files that {author} may write"),
        )
        .hint("Keep the unit inside your envelope's files.")),
        None => Ok(()),
    }
}

#[derive(Default)]
pub struct Changes {
    pub status: Option<RowStatus>,
    pub owner: Option<Actor>,
    pub artifact: Option<String>,
    pub card: Option<Card>,
}

pub fn set(tx: &mut Tx, actor: &Actor, id: &str, changes: Changes) -> Result<()> {
    require_open(tx.run, &tx.state)?;
    check_artifact(tx.run, changes.artifact.as_deref())?;
    let row = row(tx.run, id)?;
    let hands_over =
        actor.is_trunk() && changes.owner.as_ref().is_some_and(|owner| !row.is_owned_by(owner));
    if !hands_over {
        require_owner(&row, actor)?;
    }
    let mut cells = row.cells.clone();
    let mut said = Vec::new();
    if let Some(status) = changes.status {
        cells.status = status.to_string();
        said.push(format!("is {status}"));
    }
    if let Some(owner) = &changes.owner {
        cells.owner = owner.to_string();
        said.push(format!("goes from {} to {owner}", row.cells.owner));
    }
    if let Some(artifact) = &changes.artifact {
        cells.artifact = artifact.clone();
        said.push(format!("has the artifact {artifact}"));
    }
    if let Some(card) = &changes.card {
        check_card(&tx.state, actor, card)?;
        said.push("has a new card".into());
    }
    tx.log(actor, format!("{} {}", cells.unit, text::list(said, 4)));
    let waits_for_it = tx.state.waiting.iter().flat_map(|on| &on.unit).any(|unit| unit.is(id));
    if waits_for_it && changes.status == Some(RowStatus::Abandoned) {
        tx.state.set_status(RunStatus::Running);
    }
    let in_workflow = tx.state.flow.is_some();
    tx.edit(Edit::PutRows { rows: vec![cells], expected: Some(row.cells) });
    match tx.state.units.find_mut(id) {
        Some(unit) => set_carded(unit, changes, in_workflow),
        None => Ok(()),
    }
}

fn set_carded(unit: &mut Unit, changes: Changes, in_workflow: bool) -> Result<()> {
    let id = unit.card.id.clone();
    let refuse =
        |message: String, hint: String| Err(Error::new(Code::WrongState, message).hint(hint));
    match (unit.phase, changes.status) {
        (Phase::Complete, status)
            if status.is_some_and(|status| status != RowStatus::Done) || changes.card.is_some() =>
        {
            return refuse(
                format!("{id} is finished"),
                "Add another unit for further work.".into(),
            );
        }
        (Phase::Complete, _) | (_, None) => {}
        (_, Some(RowStatus::Done)) => {
            let hint =
                format!("Use `banyan unit start {id}`, `unit verify {id}` and `unit finish {id}`.");
            return refuse(format!("{id} has a card, so only a receipt makes it done"), hint);
        }
        (_, Some(RowStatus::Abandoned)) if in_workflow => {
            return refuse(
                format!("{id} is part of the approved plan"),
                "Edit the plan, or end the run with `banyan kill`.".into(),
            );
        }
        (_, status) => unit.marked = status,
    }
    unit.owner = changes.owner.unwrap_or(unit.owner.clone());
    unit.artifact = changes.artifact.or(unit.artifact.take());
    unit.card = changes.card.unwrap_or(unit.card.clone());
    Ok(())
}

pub fn row(run: &Run, id: &str) -> Result<Row> {
    Ledger::parse(&run.ledger()?).row(id)?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("run {} has no unit {id}", run.id))
            .hint("`banyan status` lists its units.")
    })
}

pub fn require_owner(row: &Row, actor: &Actor) -> Result<()> {
    if row.is_owned_by(actor) {
        return Ok(());
    }
    let (unit, owner) = (&row.cells.unit, row.owner());
    Err(Error::new(Code::NotOwner, format!("unit {unit} belongs to {owner}, not to {actor}"))
        .hint(format!("Ask its owner, or have the trunk hand it over with `banyan unit set {unit} --owner {actor}`.")))
}

/// A row's status, where `done` on a unit with a card counts only with its receipt.
pub fn true_status(state: &State, row: &Row) -> Option<RowStatus> {
    match (state.units.find(&row.cells.unit), row.status()) {
        (Some(unit), Some(RowStatus::Done)) => Some(unit.row_status()),
        (_, status) => status,
    }
}

/// Those dependencies of `id` that are not done.
pub fn unmet<'a>(state: &'a State, rows: &[Row], id: &str) -> Vec<&'a UnitId> {
    let of_card = state.units.find(id).map(|unit| &unit.card.depends_on);
    let is_done = |id: &UnitId| match state.units.find(id.as_str()) {
        Some(unit) => unit.phase == Phase::Complete,
        None => {
            rows.iter().any(|row| id.is(&row.cells.unit) && row.status() == Some(RowStatus::Done))
        }
    };
    of_card
        .or(state.dependencies.get(&id.to_lowercase()))
        .into_iter()
        .flatten()
        .filter(|id| !is_done(id))
        .collect()
}

/// The pending rows whose dependencies are all done.
pub fn ready(run: &Run) -> Result<Vec<Row>> {
    let (state, rows) = (run.state()?, Ledger::parse(&run.ledger()?).rows());
    let is_ready = |row: &&Row| {
        true_status(&state, row) == Some(RowStatus::Pending)
            && unmet(&state, &rows, &row.cells.unit).is_empty()
    };
    Ok(rows.iter().filter(is_ready).cloned().collect())
}

/// What a ledger shows until it has a unit.
pub fn placeholder_row(owner: &str) -> Cells {
    Cells {
        unit: "U1".into(),
        owner: owner.into(),
        status: "pending".into(),
        artifact: "(to be planned)".into(),
    }
}
