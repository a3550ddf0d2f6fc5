//! Checks a unit: what changed against its files, then its commands. The receipt is the only
//! evidence that Banyan accepts.

use std::collections::BTreeMap;

use super::both_ways::Examination;
use super::{branch, checks, holds, ignored, objections, places, safekeeping};
use crate::evidence::{Outcome, text::hash_of_named};
use crate::git::{Change, Git, Tree, old_sides, paths, stamp};
use crate::history::{self, Judge, Work};
use crate::markdown::{code, listed};
use crate::model::{Actor, Code, Error, Remark, RepoPath, Result, RowStatus, UnitId, text};
use crate::run::{
    Context, Owner, Phase, Ran, Reach, Receipt, Run, Stage, Start, Tx, Unit, WaitKind,
};

/// Who asks for a verify, which decides what a failure costs.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The builder says that it is done, and a failure spends its correction.
    Claim,
    /// Banyan looks whether interrupted work happens to be done. A failure costs nothing.
    Probe,
}

/// `None` when a probe finds nothing new to check.
pub fn verify(
    context: &Context,
    actor: &Actor,
    id: &UnitId,
    mode: Mode,
) -> Result<Option<Receipt>> {
    branch::require_same(context)?;
    let state = context.run.state()?;
    started(state.unit(id)?)?;
    if state.owes_diagnosis() {
        return Err(Error::new(
            Code::GateFailed,
            "Banyan has seen no reproduction fail, so it proves no fix",
        )
        .hint("Hand one in with `banyan diagnose`."));
    }
    let context = &context.for_unit(state.unit(id)?)?;
    let receipt_id = state.unit(id)?.next_receipt_id();
    let owner = Owner::Check(Some(id.clone()));
    let check = |_: &Tree| run_commands(context, id, &receipt_id, mode);
    let (Some(checked), _) = history::during(context, owner.clone(), Reach::Everything, check)?
    else {
        return Ok(None);
    };
    history::adopt(context, owner, checked.outputs.clone())?;

    let (git, judge) = (&context.git, history::judge(context)?);
    let unit = judge.state.unit(id)?;
    let (start, work) = (started(unit)?, judge.work(unit));
    let tree_before = git.with_sides(&start.tree, &old_sides(work.own()))?;
    let tree_after = git.with_sides(&judge.now, &old_sides(&work.by_products))?;
    for tree in
        [&tree_before, &tree_after].into_iter().filter(|it| ![&start.tree, &judge.now].contains(it))
    {
        context.keep(tree)?;
    }
    let mut faults = objections::to_change(git, unit, &work, &tree_before, checked.was_idle);
    let mut examination = examination(context, &judge, unit, &work, &checked.outcomes)?;
    let may_excuse = !checked.was_idle && !work.inside.is_empty();
    let results = (&checked.commands[..], &checked.outcomes[..]);
    faults.extend(objections::to_commands(
        unit.stage(),
        results,
        may_excuse.then_some(&mut examination),
    )?);
    let uninstalled = checked.uninstalled;
    faults.extend(uninstalled.iter().map(|ran| format!("installing failed: {}", ran.describe())));
    let (passed, change_sha256) = (faults.is_empty(), work.hash());
    let is_green = passed && unit.stage() == Stage::Green;
    let same_change = |earlier: &&Receipt| {
        earlier.change_sha256 == change_sha256 && earlier.card_sha256 == unit.card_hash()
    };
    let earlier_verdict =
        unit.receipts.last().filter(same_change).and_then(|earlier| earlier.review.clone());
    let (mut holds, mut compared, mut evidence) = Default::default();
    if is_green {
        ((holds, compared), evidence) = (examination.holds()?, examination.grade()?);
        Vec::append(&mut holds, &mut objections::changed_rules(unit, &work)?);
    }
    let mut notes = std::mem::take(&mut examination.notes);
    drop(examination);
    let unknown = checked.outcomes.iter().filter(|it| it.results.is_none() && is_green);
    notes.extend(unknown.map(|it| {
        Remark::new(
            "by-exit-code",
            format!("{} names no test, so it is judged by its exit code", code(&it.argv)),
        )
    }));
    let weakened = Vec::from_iter(holds.iter().map(|hold| hold.message.clone()));
    let mut receipt = Receipt {
        id: receipt_id,
        changed: paths(&work.inside),
        strays: paths(&work.strays),
        by_products: paths(&work.by_products),
        weakened_sha256: hash_of_named(&weakened, work.beyond()),
        sensitive: objections::unapproved_security_work(context, &judge.state, unit, &work)?,
        unowned: paths(&work.unowned),
        discarded: work.discarded,
        ignored: checked.ignored,
        review: earlier_verdict.filter(|verdict| verdict.passed && is_green),
        commands: checked.commands.into_iter().chain(uninstalled).collect(),
        weakened,
        holds,
        notes,
        compared,
        evidence,
        passed,
        faults,
        ..unit.next_receipt(actor, (tree_before, tree_after), change_sha256)
    };
    safekeeping::tell_of_losses(context, unit, &receipt.ignored)?;
    receipt.ignored_but_needed = ignored::needed(context, unit, &receipt)?;
    context.run.update(|tx| {
        tx.state.unit_mut(id)?.start.iter_mut().for_each(|it| it.verified_at = Some(judge.spans));
        record(tx, id, &receipt, mode)?;
        holds::raise(tx, &context.config);
        Ok(())
    })?;
    Ok(Some(receipt))
}

/// What running a card's commands showed.
struct Checked {
    commands: Vec<Ran>,
    outcomes: Vec<Outcome>,
    /// The install that the unit's manifests called for, if it failed.
    uninstalled: Option<Ran>,
    /// Before the commands, the unit had made no change, or none since its red.
    was_idle: bool,
    /// The strays that turned out to be the commands' own, each with the span that first wrote it.
    outputs: BTreeMap<RepoPath, usize>,
    ignored: Vec<RepoPath>,
}

/// `None` when a probe finds nothing new to check.
fn run_commands(context: &Context, id: &UnitId, name: &str, mode: Mode) -> Result<Option<Checked>> {
    let judge = history::judge(context)?;
    let unit = judge.state.unit(id)?;
    let work = judge.work(unit);
    let was_idle =
        !work.is_made || unit.red_receipt().is_some_and(|red| red.change_sha256 == work.hash());
    if mode == Mode::Probe && was_idle {
        return Ok(None);
    }
    let mut ignored = ignored::written(context, unit)?;
    let mut suspects = paths(work.strays.iter().chain(&work.unowned));
    // A formatter rewrites source too, and that makes it no output.
    let is_source = |path: &RepoPath| {
        let kind = path.as_path().extension();
        kind.is_some() && work.inside.iter().any(|own| own.path.as_path().extension() == kind)
    };
    suspects.retain(|path| judge.may_be_output(unit, path) && !is_source(path));
    let stamp_of = |path: &RepoPath| context.git.on_disk(path).map(|meta| stamp(&meta));
    let stamps =
        BTreeMap::from_iter(suspects.iter().chain(&ignored).map(|it| (it.clone(), stamp_of(it))));

    let uninstalled = places::refresh(context, name)?;
    let run = |(at, argv)| checks::check(context, argv, &format!("{name}-{}", at + 1));
    let (commands, outcomes) =
        unit.card.verify.iter().enumerate().map(run).collect::<Result<_>>()?;

    // A builder that ran the checks itself left their files behind. The checks write them again,
    // perhaps with the same bytes, which only the file's time shows.
    let is_rewritten = |path: &RepoPath| stamps[path] != stamp_of(path);
    let files = unit.files()?;
    ignored.retain(|path| !is_rewritten(path) || files.names(path));
    let outputs = suspects.into_iter().filter(is_rewritten);
    let outputs = outputs.filter_map(|path| Some((path.clone(), judge.first_edit(unit, &path)?)));
    Ok(Some(Checked {
        commands,
        outcomes,
        uninstalled,
        was_idle,
        outputs: outputs.collect(),
        ignored,
    }))
}

/// By-products count as the unit's here, or a verify command could do the weakening.
fn examination<'a>(
    context: &'a Context,
    judge: &'a Judge,
    unit: &'a Unit,
    work: &Work,
    outcomes: &[Outcome],
) -> Result<Examination<'a>> {
    let git = &context.git;
    let is_kept = |change: &&Change| !change.is_added() || !judge.is_litter(&change.path);
    let now =
        git.with_sides(&judge.now, &old_sides(work.by_products.iter().filter(|it| !is_kept(it))))?;
    let first = git.with_sides(&now, &old_sides(work.inside.iter().chain(work.beyond())))?;
    let others = || work.others.iter().chain(&work.unowned);
    let red = unit.red_receipt().map(|red| git.with_changes(&red.tree_after, others()));
    Examination::new(context, (&judge.state, unit), (first, now), red.transpose()?, outcomes)
}

pub fn started(unit: &Unit) -> Result<&Start> {
    let id = &unit.card.id;
    let (why, hint) = match (&unit.start, unit.phase) {
        _ if unit.marked == Some(RowStatus::Abandoned) => (
            "is abandoned",
            format!("Take it up again with `banyan unit set {id} --status in-progress`."),
        ),
        (Some(start), Phase::Validated | Phase::Applied | Phase::Verified) => return Ok(start),
        (_, Phase::Blocked) => (
            "is blocked, with no correction left",
            "Only a person gives it another, with `banyan approve`.".into(),
        ),
        (_, Phase::Complete | Phase::Abandoned) => {
            ("is finished", "`banyan status` says what comes next.".into())
        }
        _ => ("has not started", format!("Run `banyan unit start {id}`.")),
    };
    Err(Error::new(Code::WrongState, format!("{id} {why}")).hint(hint))
}

fn record(tx: &mut Tx, id: &UnitId, receipt: &Receipt, mode: Mode) -> Result<()> {
    crate::run::require_open(tx.run, &tx.state)?;
    if tx.state.is_unattended() {
        // What was deferred of an earlier version is found again, if it still holds.
        let kinds =
            [WaitKind::Weakened, WaitKind::Security, WaitKind::Unseen].map(|it| text::word(&it));
        tx.state.deferred.retain(|it| it.unit.as_ref() != Some(id) || !kinds.contains(&it.kind));
        tx.state.unit_mut(id)?.approved.clear();
    }
    let unit = tx.state.unit_mut(id)?;
    let logged = unit.receipts.last().is_some_and(|last| last.by_products == receipt.by_products);
    unit.receipts.push(receipt.clone());
    (unit.claimed, unit.sent_back, unit.would_lose) = Default::default();
    unit.enter(Phase::Applied);
    // The person is asked first, and what they put back may be all that was missing.
    let mode = if holds::has_discarded(unit) { Mode::Probe } else { mode };
    let (faults, results) =
        (receipt.faults.join("; "), text::list(receipt.commands.iter().map(Ran::describe), 5));
    let line = match (receipt.passed, receipt.stage, mode) {
        (true, Stage::Red, _) => {
            unit.red = Some(receipt.id.clone());
            format!("{id} is red, as it should be: changed {}; {results}", listed(&receipt.changed))
        }
        (true, Stage::Green, _) => {
            unit.enter(Phase::Verified);
            format!(
                "{id} verified on tree {}: changed {}; {results}",
                receipt.tree_after.short(),
                listed(&receipt.changed)
            )
        }
        (false, _, Mode::Probe) => format!("{id} is not done yet: {faults}"),
        (false, _, Mode::Claim) => format!("{id} is not done{}: {faults}", unit.fall_short()),
    };
    if !logged && !receipt.by_products.is_empty() {
        tx.note(format!("{id} by-products, not counted: {}", listed(&receipt.by_products)));
    }
    if !receipt.ignored.is_empty() {
        tx.note(format!(
            "git ignores {}, so the receipt of {id} leaves that out",
            listed(&receipt.ignored)
        ));
    }
    tx.note(line);
    let worth_knowing =
        receipt.notes.iter().filter(|it| !["by-exit-code", "missing-name"].contains(&&*it.kind));
    worth_knowing.take(5).for_each(|note| tx.note(format!("{id}, a note: {}", note.message)));
    Ok(())
}

/// Why the unit is not done, with the output of the commands that failed.
pub fn evidence(run: &Run, unit: &Unit) -> Result<String> {
    let mut parts: Vec<String> = unit.faults().iter().map(|fault| format!("- {fault}")).collect();
    for ran in unit
        .receipts
        .last()
        .iter()
        .flat_map(|receipt| &receipt.commands)
        .filter(|ran| !ran.passed() || ran.tests.as_ref().is_some_and(|it| it.failures > 0))
    {
        let output = text::tail(&checks::output(run, ran)?, 6000);
        parts.push(format!(
            "\nOutput of {}:\n{}",
            code(&ran.argv),
            crate::markdown::fenced("", &output)
        ));
    }
    Ok(parts.join("\n"))
}

/// The change that the unit's last receipt recorded.
pub fn patch(git: &Git, unit: &Unit) -> Result<String> {
    match unit.receipts.last().filter(|receipt| !receipt.changed.is_empty()) {
        Some(receipt) => git.patch(&receipt.tree_before, &receipt.tree_after, &receipt.changed),
        None => Ok(String::new()),
    }
}
