//! Starts and finishes a unit. Only `finish` makes a unit's row say `done`.

use super::attribution::{Attribution, listed, paths};
use super::{branch, checks, commit, holds, verify, worktrees};
use crate::boundary::{Boundary, Reserved};
use crate::flow::{drift, outputs, plan, review, steps};
use crate::fs::Lock;
use crate::gate;
use crate::git::Tree;
use crate::ledger::Ledger;
use crate::markdown::code;
use crate::model::{self, Actor, Card, Code, Error, RepoPath, Result, Tdd, UnitId, text};
use crate::run::{self, Context, Phase, Stage, Start, State, Tx, Unit, require_open};
use crate::team::rows;

/// Admits a command on a unit from outside the engine: by its owner, and by one process at a time.
/// The trunk may also `repair` a unit of a driven run that has stopped.
pub fn take(context: &Context, actor: &Actor, id: &UnitId, repair: bool) -> Result<Lock> {
    let (run, state) = (&context.run, context.run.state()?);
    state.unit(id)?;
    if !repair {
        require_open(run, &state)?;
    }
    let lock = if state.flow.is_some() {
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
        run.update(|tx| outputs::reopen_changed(context, tx))?;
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

/// Starting a unit that is under way changes nothing: not its snapshot, and not its correction.
pub fn start(context: &Context, actor: &Actor, id: &UnitId) -> Result<()> {
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    if unit.phase != Phase::Pending {
        return verify::started(unit).map(drop);
    }
    let card = check_card(context, &state, unit)?;
    let head = context.git.head()?;
    drift::end(context)?;
    let ran_suite = checks::baseline(context)?;
    let mut before = Vec::new();
    for (at, argv) in
        card.verify.iter().enumerate().filter(|_| card.tdd == Tdd::ModifyingTestedCode)
    {
        before.push(
            checks::observe(
                context,
                argv,
                &format!("{id}-before-{}", at + 1),
                &format!("{id} before any change"),
            )?
            .ran,
        );
    }
    if ran_suite || !before.is_empty() {
        drift::end(context)?;
    }
    // A watch that goes on has just taken the tree, and no edit may fall between it and the unit.
    let watched = context.run.state()?.flow.as_ref().and_then(|flow| flow.watched_since.clone());
    let tree = watched.map_or_else(|| context.kept_snapshot(), Ok)?;
    let boundary = Boundary::new(&card.files)?;
    let exact = context.git.exact(&tree, |path| boundary.contains(path))?;
    exact.unfiltered.iter().try_for_each(|tree| context.git.keep(context.run.id.as_str(), tree))?;
    if state.flow.is_none() {
        run::bind(&context.workspace, &context.run)?;
    }
    let uncommitted = state.commits().then(|| context.git.uncommitted()).transpose()?;
    let dirty = uncommitted.into_iter().flatten().filter(|path| boundary.contains(path)).collect();
    let start = Start {
        time: model::now(),
        head,
        worktree: context.workspace.place(),
        files: card.files.clone(),
        exact,
        earlier_receipts: unit.receipts.len(),
        before,
        dirty,
        tree,
    };
    context.run.update(|tx| {
        let line = match text::clip(&card.title, 200).as_str() {
            "" => format!("{id} started"),
            title => format!("{id} started: {title}"),
        };
        let unit = tx.state.unit_mut(id)?;
        unit.enter(Phase::Validated);
        (unit.card, unit.start) = (card, Some(start));
        if let Some(flow) = &mut tx.state.flow {
            (flow.watched_since, flow.combined_on) = (None, None);
        }
        tx.state.failure = None;
        tx.log(actor, line);
        Ok(())
    })
}

/// The card with its defaults written out, if the unit can start now.
fn check_card(context: &Context, state: &State, unit: &Unit) -> Result<Card> {
    let (id, mut card) = (&unit.card.id, unit.card.clone());
    let refuse = |why: String| Error::new(Code::WrongState, format!("{id} cannot start: {why}"));
    let tests =
        card.verify.is_empty().then(|| context.workspace.test_command(&context.config)).flatten();
    let mut faults = gate::plan::settle_card(&mut card, tests.as_ref().map(|tests| &tests.argv));
    faults.extend(plan::dead_entries(context.git.top(), &card));
    if !faults.is_empty() {
        return Err(refuse(faults.join("; ")).hint(format!(
            "Correct its card with `banyan unit set {id} --files LIST --verify CMD`."
        )));
    }
    if let Some((other, Ok(its))) = run::bound_with_state(&context.workspace)
        && its.is_hosted()
        && state.flow.is_none()
    {
        return Err(refuse(format!("the workflow of run {} holds this worktree", other.id))
            .hint("Finish that run, or start the unit in another worktree."));
    }
    let table = if card.depends_on.iter().all(|id| state.units.find(id.as_str()).is_some()) {
        Vec::new()
    } else {
        Ledger::parse(&context.run.ledger()?).rows()
    };
    let unmet = rows::unmet(state, &table, id.as_str());
    if !unmet.is_empty() {
        return Err(refuse(format!("it depends on {}", text::list(unmet, 10)))
            .hint("Finish that first; `banyan unit ready` lists what can start."));
    }
    let own = Boundary::new(&card.files)?;
    for other in state.units.under_way().filter(|other| other.is_in(&context.workspace.place())) {
        if state.flow.is_some() || own.overlap(&other.boundary()?).is_some() {
            return Err(refuse(format!("{} is under way in this worktree", other.card.id))
                .hint("Finish it or roll it back first."));
        }
    }
    Ok(card)
}

pub fn accept(tx: &mut Tx, actor: &Actor, id: &UnitId, path: &str, reason: &str) -> Result<()> {
    require_open(tx.run, &tx.state)?;
    let entry = Boundary::new([path])?.entries().concat();
    if entry.ends_with("**") {
        return Err(
            Error::usage("only single files can be accepted").hint("Accept each, with its reason.")
        );
    }
    if let Some(place) = Reserved::of(&entry) {
        return Err(Error::new(Code::OutOfBounds, place.refusal(code(entry)))
            .hint("Accept only what `banyan unit verify` lists as a stray."));
    }
    let (unit, path) = (tx.state.unit(id)?, RepoPath::new(entry.as_bytes()));
    let start = match &unit.start {
        Some(start) if unit.is_under_way() => start,
        _ => verify::started(unit)?,
    };
    for other in tx.state.units.under_way() {
        let here = other.is_in(&start.worktree);
        if here && (other.boundary()?.contains(&path) || other.accepted.contains(&path)) {
            let message = format!("{} is no stray: it belongs to {}", code(entry), other.card.id);
            return Err(Error::new(Code::WrongState, message)
                .hint("Accept only what `banyan unit verify` lists as a stray."));
        }
    }
    tx.state.unit_mut(id)?.accepted.push(path);
    tx.overrule(actor, format!("accepted the stray {} into {id}", code(entry)), reason);
    Ok(())
}

/// With `mending`, only a checkpoint stands in the way: an agent may itself undo what it was held for.
pub fn require_unheld(context: &Context, id: &UnitId, mending: bool) -> Result<()> {
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    verify::started(unit)?;
    let at_red = unit.receipts.last().is_some_and(|receipt| receipt.stage == Stage::Red);
    match holds::of(&state, &context.config, unit).filter(|_| !mending || at_red) {
        Some(hold) => {
            Err(Error::new(Code::Held, hold.reason).hint("A person must run `banyan approve`."))
        }
        None => Ok(()),
    }
}

/// Sends a unit whose receipt no longer describes it back to be verified, and refuses.
/// Otherwise returns the tree that it judged.
pub fn require_fresh(context: &Context, id: &UnitId) -> Result<Tree> {
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    let own = &context.for_unit(unit)?;
    let now = own.git.snapshot()?;
    let Some(why) = staleness(own, &state, unit, &now)? else { return Ok(now) };
    let message = format!("the receipt of {id} is stale: {why} after it was verified");
    context.run.update(|tx| {
        let unit = tx.state.unit_mut(id)?;
        if unit.phase != Phase::Verified {
            unit.red = None;
        }
        unit.enter(Phase::Applied);
        unit.claimed = true;
        tx.note(&message);
        holds::raise(tx, &context.config);
        Ok(())
    })?;
    Err(Error::new(Code::Stale, message).hint(format!("Run `banyan unit verify {id}` again.")))
}

/// Why the unit's last receipt no longer describes `now`, the tree of its worktree, if so.
pub fn staleness(
    context: &Context,
    state: &State,
    unit: &Unit,
    now: &Tree,
) -> Result<Option<String>> {
    let Some(receipt) = unit.receipts.last() else { return Ok(None) };
    if receipt.card_sha256 != unit.card_hash() {
        return Ok(Some("its card changed".into()));
    }
    let since = context.git.diff(&receipt.tree_after, now)?;
    let changed = paths(Attribution::for_unit(context, state, unit)?.sort(since).counted());
    Ok((!changed.is_empty()).then(|| format!("{} changed", listed(&changed))))
}

pub fn finish(context: &Context, id: &UnitId) -> Result<()> {
    branch::require_same(context)?;
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    let (start, own) = (verify::started(unit)?, &context.for_unit(unit)?);
    let receipt =
        unit.receipts.last().filter(|_| unit.phase == Phase::Verified).ok_or_else(|| {
            Error::new(Code::WrongState, format!("{id} is not verified"))
                .hint(format!("Run `banyan unit verify {id}`."))
        })?;
    let mut tree = require_fresh(context, id)?;
    require_unheld(context, id, false)?;
    if review::is_owed(&state, &context.config, unit) {
        return Err(review::missing(id.as_str()));
    }
    let moved = own.git.head()? != start.head;
    let isolated = worktrees::is_isolated(&context.run, unit);
    let _lock = isolated.then(|| worktrees::lock_tree(&context.run)).transpose()?;
    if isolated {
        worktrees::apply(context, own, id, receipt)?;
    }
    let context = if isolated { context } else { own };
    let (mut committed, mut rewritten) = (None, Vec::new());
    if state.commits() {
        let before = if isolated { context.git.snapshot()? } else { tree };
        let attempt = commit::attempt(context, &state, unit, (start, receipt), &before)?;
        (committed, rewritten, tree) =
            (Some(attempt.outcome), attempt.rewritten, attempt.tree_after);
    }
    let outcome = match &committed {
        None => String::new(),
        Some(Ok(commit)) => format!(", committed as {commit}"),
        Some(Err(why)) => format!(", but not committed: {why}"),
    };
    if state.is_hosted() && tree != receipt.tree_after {
        context.git.keep(context.run.id.as_str(), &tree)?;
    }
    context.run.update(|tx| {
        if !rewritten.is_empty() {
            let files = listed(&paths(&rewritten));
            tx.note(format!("a git hook rewrote {files} after {id} was verified"));
            // A path is judged from its first record. Under `--jobs` nobody has looked at the user's
            // other files yet, so a record here would hide an earlier edit from the final check.
            rewritten.retain(|change| !isolated || receipt.changed.contains(&change.path));
            tx.state.flow_mut()?.note_unreceipted(&rewritten);
        }
        if moved {
            let rule = "the unit is judged by its files, whatever was committed";
            tx.note(format!("HEAD moved while {id} was under way; {rule}"));
        }
        let unit = tx.state.unit_mut(id)?;
        unit.enter(Phase::Complete);
        unit.ended = Some(model::now());
        unit.start.iter_mut().for_each(|start| start.worktree = context.workspace.place());
        unit.commit = committed.and_then(Result::ok);
        tx.note(format!("{id} done{outcome}"));
        drift::keep_up_from(tx, tree);
        Ok(())
    })
}
