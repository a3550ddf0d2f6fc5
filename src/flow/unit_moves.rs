//! One move on a unit by whoever works on it by hand: a hosted agent, or a person.

use std::sync::Arc;

use super::{intake, steps};
use crate::fs::Lock;
use crate::model::{Actor, Code, Error, RepoPath, Result, UnitId};
use crate::proof::holds::{self, Hold};
use crate::proof::verify::{self, Mode};
use crate::proof::{branch, checks, finish, rehearsal, rollback, units, worktrees};
use crate::run::{Context, Phase, State, WaitKind, require_open};
use crate::team::{delegation, rows};

/// What is asked of a unit.
pub enum UnitMove {
    Start,
    Verify,
    Finish,
    Rollback,
    Accept { path: String, reason: String },
}

impl UnitMove {
    /// Whether it mends the unit, and takes the run no further.
    pub fn is_repair(&self) -> bool {
        matches!(self, Self::Rollback | Self::Accept { .. })
    }
}

/// How a move went, and where it left the run.
pub struct Moved {
    /// For a rollback, the files that it restored and those that it left alone.
    pub outcome: Result<(Vec<RepoPath>, Vec<RepoPath>)>,
    /// What a person must now look at, unless the move failed for another reason.
    pub hold: Option<Hold>,
    pub state: Arc<State>,
}

/// An error means that the caller may not touch the unit now.
pub fn make(context: &Context, actor: &Actor, id: &UnitId, asked: &UnitMove) -> Result<Moved> {
    let _held = take(context, actor, id, asked.is_repair())?;
    let (no_files, is_apart) = (|()| Default::default(), context.run.state()?.jobs() > 1);
    let outcome = match asked {
        UnitMove::Start if is_apart => start_apart(context, id).map(no_files),
        UnitMove::Start => units::start(context, actor, id).map(no_files),
        UnitMove::Verify => claim(context, actor, id).map(no_files),
        UnitMove::Finish => finish::finish(context, id).and_then(|()| tidy(context)).map(no_files),
        UnitMove::Rollback => rollback::rollback(context, actor, id),
        UnitMove::Accept { path, reason } => {
            context.run.update(|tx| units::accept(tx, actor, id, path, reason)).map(no_files)
        }
    };
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    let has_failed = outcome.as_ref().is_err_and(|error| error.code != Code::Held);
    // A person's lost work outweighs whatever else went wrong.
    let is_shown = |hold: &Hold| !has_failed || hold.kind == WaitKind::Discarded;
    let hold = holds::of(&state, &context.config, unit)
        .filter(|hold| unit.phase != Phase::Blocked && !asked.is_repair() && is_shown(hold));
    Ok(Moved { outcome, hold, state })
}

/// With `--jobs`, in a worktree of its own, which the run then binds as well.
fn start_apart(home: &Context, id: &UnitId) -> Result<()> {
    let _one_at_a_time = Lock::acquire(&home.run.dir.join(".start.lock"))?;
    let state = home.run.state()?;
    let unit = state.unit(id)?;
    if unit.phase != Phase::Pending {
        return verify::started(unit).map(drop);
    }
    let unmet =
        rows::unmet(&state, &[], id.as_str()).first().map(|it| format!("it depends on {it}"));
    if let Some(why) = unmet.or(worktrees::obstacle(&state, unit)) {
        return Err(Error::new(Code::WrongState, format!("{id} cannot start: {why}"))
            .hint("`banyan next` says what can be done now."));
    }
    checks::baseline(home)?;
    rehearsal::rehearse(home)?;
    worktrees::start(home, unit)?;
    crate::run::bind(&home.for_unit(home.run.state()?.unit(id)?)?.workspace, &home.run)
}

/// Closes the envelopes, and removes the worktrees, whose units are done.
fn tidy(context: &Context) -> Result<()> {
    context.run.update(delegation::close_fulfilled)?;
    if context.run.state()?.jobs() > 1 { worktrees::sweep(context) } else { Ok(()) }
}

/// Admits a command on a unit from outside the engine: by its owner, and by one process at a time.
/// The trunk may also `repair` a unit of a driven run that has stopped.
fn take(context: &Context, actor: &Actor, id: &UnitId, repair: bool) -> Result<Lock> {
    let (run, state) = (&context.run, context.run.state()?);
    state.unit(id)?;
    if !repair {
        require_open(run, &state)?;
    }
    let lock = if state.flow.is_some() && (state.is_driven() || state.jobs() == 1) {
        run.claim()?
    } else {
        Lock::acquire(&run.dir.join(format!(".unit-{}.lock", id.as_str().to_lowercase())))?
    };
    branch::require_same(context)?;
    match (state.is_driven(), repair && actor.is_trunk()) {
        (true, true) => return Ok(lock),
        (true, false) => {
            return Err(Error::new(Code::WrongState, "Banyan drives this run's units itself")
                .hint("Go on with `banyan resume`."));
        }
        _ => rows::require_owner(&rows::row(run, id.as_str())?, actor)?,
    }
    if state.flow.is_some() {
        run.update(|tx| intake::reopen_changed(context, tx))?;
        if !repair && !run.state()?.is_building() {
            steps::advance(context)?;
        }
        if !repair && !run.state()?.is_building() {
            return Err(Error::new(Code::WrongState, "no approved plan covers this unit now")
                .hint("`banyan next` says what the run needs first."));
        }
    }
    Ok(lock)
}

/// Verifies the unit, and fails with the evidence unless its new receipt passes.
pub(super) fn claim(context: &Context, actor: &Actor, id: &UnitId) -> Result<()> {
    finish::require_unheld(context, id, true)?;
    verify::verify(context, actor, id, Mode::Claim)?;
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    if unit.receipts.last().is_some_and(|receipt| receipt.passed) {
        return Ok(());
    }
    let hint = match unit.phase {
        Phase::Blocked => "No correction is left. Stop, and tell the person.",
        _ if unit.corrections_used + unit.corrections_left > 1 => {
            "Each verify spends a correction, so fix all of this first."
        }
        _ => "The next verify is its one correction, so fix all of this first.",
    };
    let message =
        format!("{} is not verified:\n{}", unit.card.id, verify::evidence(&context.run, unit)?);
    let has_strays = unit.receipts.last().is_some_and(|receipt| !receipt.strays.is_empty());
    let way_out = has_strays.then(|| format!(" If a stray is the person's, or must stay, run `banyan unit accept {id} PATH --reason TEXT`."));
    Err(Error::new(Code::UnitFailed, message).hint(hint.to_owned() + &way_out.unwrap_or_default()))
}
