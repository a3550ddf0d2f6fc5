//! Starts a unit, and widens it.

use std::collections::BTreeMap;
use std::path::Path;

use super::{checks, holds, ignored, safekeeping, verify};
use crate::boundary::{Boundary, Reserved};
use crate::git::{Side, Tree};
use crate::ledger::Ledger;
use crate::markdown::{code, listed};
use crate::model::{self, Actor, Card, Code, Error, RepoPath, Result, Tdd, UnitId, text};
use crate::run::{self, Context, FileRequest, Phase, Start, State, Tx, Unit, require_open};
use crate::team::rows;
use crate::{gate, history, knowledge};

/// Starting a unit that is under way changes nothing: not its snapshot, and not its correction.
pub fn start(context: &Context, actor: &Actor, id: &UnitId) -> Result<()> {
    let state = context.run.state()?;
    let unit = state.unit(id)?;
    if unit.phase != Phase::Pending {
        return verify::started(unit).map(drop);
    }
    let card = check_card(context, &state, unit)?;
    let head = context.git.head()?;
    if let Some(worktree) = context.scratch()? {
        worktree.probe(&card.verify, &unit.files()?, &context.cancel)?;
    } else {
        require_programs(context, &card)?;
    }
    checks::baseline(context)?;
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
    let tree = history::take_over(context)?;
    let at = history::mark(context)?;
    let files = unit.files()?;
    if state.flow.is_none() {
        run::bind(&context.workspace, &context.run)?;
    }
    let (theirs, dirty) = take_stock(context, &tree, &files)?;
    let ignored_now = ignored::list(context, unit)?;
    safekeeping::copy_persons(context, &ignored_now)?;
    let ignored: model::RunPath = format!("receipts/{id}-ignored.json").parse()?;
    let start = Start {
        time: model::now(),
        worktree: context.workspace.place(),
        verified_at: None,
        ignored: Some(ignored.clone()),
        tree,
        head,
        at,
        theirs,
        before,
        dirty,
    };
    context.run.update(|tx| {
        let line = match text::clip(&card.title, 200).as_str() {
            "" => format!("{id} started"),
            title => format!("{id} started: {title}"),
        };
        let unit = tx.state.unit_mut(id)?;
        unit.enter(Phase::Validated);
        (unit.card, unit.start) = (card, Some(start));
        if unit.receipts.is_empty() {
            unit.give_corrections(context.config.corrections(state.is_unattended()));
        }
        if ignored_now != Default::default() || tx.run.read(&ignored)?.is_some() {
            tx.write(&ignored, serde_json::to_vec(&ignored_now).unwrap_or_default());
        }
        tx.state.flow.iter_mut().for_each(|flow| flow.combined_on = None);
        history::hand_on(context, tx);
        tx.state.failure = None;
        tx.log(actor, line);
        Ok(())
    })
}

/// The files with a person's uncommitted work, and those that a commit must leave alone.
type Stock = (BTreeMap<RepoPath, Vec<Side>>, Vec<RepoPath>);

/// Keeps the bytes of `files` before a unit may change them.
fn take_stock(context: &Context, tree: &Tree, files: &Boundary) -> Result<Stock> {
    let (state, home) = (context.run.state()?, context.home()?);
    history::keep_exact(
        context,
        context.git.entries(tree.id())?.keys().filter(|it| files.contains(it)),
    )?;
    let is_shared = state.isolation().is_none();
    let mut theirs = if is_shared { home.git.uncommitted_over()? } else { Default::default() };
    let locks = context.config.lock_files();
    let may_commit = |path: &&RepoPath| files.contains(path) || locks.is_match(path.as_path());
    let dirty = theirs.keys().filter(|_| state.commits()).filter(may_commit).cloned().collect();
    theirs.retain(|path, _| files.contains(path) || knowledge::is_stored_here(path.as_path()));
    if !theirs.is_empty() {
        let judge = history::judge(&home)?;
        theirs.retain(|path, _| judge.is_written_by_person(path));
    }
    Ok((theirs, dirty))
}

/// Holds the unit until its builder is granted more files, or refused them.
pub fn request_files(context: &Context, id: &UnitId, request: FileRequest) -> Result<()> {
    let (state, mut asked) = (context.run.state()?, Card::blank(id.clone(), Vec::new()));
    let (unit, files) = (state.unit(id)?, Boundary::new(&request.files)?);
    asked.files = files.entries();
    let mut faults = dead_entries(context.git.top(), &asked);
    faults.extend(asked.files.iter().filter_map(|it| Some(Reserved::of(it)?.refusal(code(it)))));
    faults.extend(request.reason.trim().is_empty().then(|| "give a reason".into()));
    faults.extend(
        files.beyond(&unit.files()?).is_none().then(|| "that adds no file to the unit's".into()),
    );
    for other in state.units.under_way().filter(|other| other.card.id != *id) {
        let shared = files.overlap(&other.files()?);
        faults.extend(shared.map(|it| format!("{} is changing {} now", other.card.id, code(it))));
    }
    if !faults.is_empty() {
        return Err(Error::usage(faults.join("; ")));
    }
    context.run.update(|tx| {
        tx.log(
            &unit.owner,
            format!("asked for {}: {}", listed(&asked.files), text::clip(&request.reason, 400)),
        );
        tx.state.unit_mut(id)?.request = Some(FileRequest { files: asked.files, ..request });
        holds::raise(tx, &context.config);
        Ok(())
    })
}

/// Before a request is granted, so that a person's work in those files is as safe as in the card's.
pub fn prepare_grant(context: &Context, id: &UnitId) -> Result<()> {
    let unit = context.run.state()?.unit(id)?.clone();
    let Some(request) = &unit.request else { return Ok(()) };
    let own = context.for_unit(&unit)?;
    let (mut theirs, mut dirty) =
        take_stock(&own, &history::take_over(&own)?, &Boundary::new(&request.files)?)?;
    let had = unit.files()?;
    theirs.retain(|path, _| !had.contains(path));
    dirty.retain(|path| theirs.contains_key(path));
    context.run.update(|tx| {
        if let Some(start) = &mut tx.state.unit_mut(id)?.start {
            start.theirs.extend(theirs);
            start.dirty.extend(dirty);
        }
        Ok(())
    })
}

/// Settles the unit's request: it gets the files, unless there is a `refusal`.
pub fn answer_request(unit: &mut Unit, refusal: Option<&String>) {
    let Some(FileRequest { files, .. }) = unit.request.take() else { return };
    let named = text::list(files.iter().map(code), usize::MAX);
    unit.notices.push(match refusal {
        Some(words) => format!("The person does not grant you {named}: {words}"),
        None => format!("Your request is granted: you may also change {named}."),
    });
    unit.granted.extend(files.into_iter().filter(|_| refusal.is_none()));
}

/// The card with its defaults written out, if the unit can start now.
fn check_card(context: &Context, state: &State, unit: &Unit) -> Result<Card> {
    let (id, mut card) = (&unit.card.id, unit.card.clone());
    let refuse = |why: String| Error::new(Code::WrongState, format!("{id} cannot start: {why}"));
    let tests =
        card.verify.is_empty().then(|| context.workspace.test_command(&context.config)).flatten();
    let mut faults = gate::plan::settle_card(&mut card, tests.as_ref().map(|tests| &tests.argv));
    faults.extend(dead_entries(context.git.top(), &card));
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

/// Refuses a unit whose first command could never start, before anyone is paid to build it. A later
/// command may be made by an earlier one, and any by an install.
fn require_programs(context: &Context, card: &Card) -> Result<()> {
    let (top, files) = (context.git.top(), Boundary::new(&card.files)?);
    let Some(program) = card.verify.first().and_then(|argv| argv.0.first()) else { return Ok(()) };
    if crate::scratch::could_start(program, top, &files, &context.git.files()?) {
        return Ok(());
    }
    let message = format!(
        "{} cannot start: there is no program {}, and its files could not create one",
        card.id,
        code(program)
    );
    Err(Error::new(Code::PlanInvalid, message)
        .hint("Install it, or correct the unit's verify command, and go on."))
}

/// Entries that name no path which git could report, as the unit would learn by spending its
/// correction. To git, a submodule is one file.
pub fn dead_entries(top: &Path, card: &Card) -> Vec<String> {
    let is_listed = |entry: String| card.files.contains(&entry);
    let is_submodule =
        |path: &&Path| *path != Path::new("") && crate::git::is_repository(&top.join(path));
    let fault =
        |entry: &String| match Path::new(entry).ancestors().find(is_submodule).map(Path::display) {
            Some(outer) => (!is_listed(outer.to_string()))
                .then(|| format!("{entry} is inside the submodule {outer}; list {outer} too")),
            None => {
                let is_folder = top.join(entry).symlink_metadata().is_ok_and(|meta| meta.is_dir());
                (is_folder && !is_listed(format!("{entry}/**")))
                    .then(|| format!("{entry} is a directory; write {entry}/**"))
            }
        };
    card.files.iter().filter_map(fault).map(|fault| format!("{}: {fault}", card.id)).collect()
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
        if here && other.files()?.contains(&path) {
            let message = format!("{} is no stray: it belongs to {}", code(entry), other.card.id);
            return Err(Error::new(Code::WrongState, message)
                .hint("Accept only what `banyan unit verify` lists as a stray."));
        }
    }
    tx.state.unit_mut(id)?.accepted.push(path);
    tx.overrule(actor, format!("accepted the stray {} into {id}", code(entry)), reason);
    Ok(())
}
