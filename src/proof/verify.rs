//! Checks a unit: what changed against its files, then its commands. The receipt is the only
//! evidence that Banyan accepts.

use std::os::unix::fs::MetadataExt;

use super::attribution::{Attribution, Sorted, is_config, listed, paths};
use super::{branch, checks, holds, weakening};
use crate::boundary::Boundary;
use crate::gate::runner;
use crate::git::{Change, Git, Tree};
use crate::markdown::code;
use crate::model::{self, Actor, Code, Error, RepoPath, Result, RowStatus, UnitId, text};
use crate::process::CANNOT_START;
use crate::run::{Context, Phase, Ran, Receipt, Run, Stage, Start, State, Tx, Unit};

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
    let unit = state.unit(id)?;
    let (start, context) = (started(unit)?, &context.for_unit(unit)?);
    let mut attribution = Attribution::for_unit(context, &state, unit)?;
    let built = context.git.snapshot()?;
    let changes = context.git.diff(&start.tree, &built)?;
    let work = attribution.sort(changes.clone());
    let idle = work.inside.is_empty()
        || unit.red_receipt().is_some_and(|red| red.change_sha256 == work.hash());
    if mode == Mode::Probe && idle {
        return Ok(None);
    }
    let receipt_id = format!("{id}-{}", unit.receipts.len() + 1);
    let (commands, checked) =
        run_commands(context, unit, &receipt_id, &built, &work, &mut attribution)?;
    let changes =
        if checked == built { changes } else { context.git.diff(&start.tree, &checked)? };
    let sorted = attribution.sort(changes);
    let tree_after = match sorted.by_products.is_empty() {
        true => checked.clone(),
        false => context.git.with_changes(&start.tree, sorted.counted())?,
    };
    context.git.keep(context.run.id.as_str(), &tree_after)?;

    let mut faults = boundary_faults(&context.git, unit, &sorted, idle);
    faults.extend(command_faults(&context.run, unit.stage(), &commands)?);
    let (passed, change_sha256) = (faults.is_empty(), sorted.hash());
    let is_green = passed && unit.stage() == Stage::Green;
    let same_change = |earlier: &&Receipt| {
        earlier.change_sha256 == change_sha256 && earlier.card_sha256 == unit.card_hash()
    };
    let earlier_verdict =
        unit.receipts.last().filter(same_change).and_then(|earlier| earlier.review.clone());
    let receipt = Receipt {
        id: receipt_id,
        time: model::now(),
        by: actor.clone(),
        stage: unit.stage(),
        card_sha256: unit.card_hash(),
        tree_before: start.tree.clone(),
        changed: paths(&sorted.inside),
        strays: paths(&sorted.strays),
        by_products: paths(&sorted.by_products),
        weakened: if is_green {
            weakened(context, &state, unit, start, &sorted, &checked)?
        } else {
            Vec::new()
        },
        sensitive: unapproved_security_work(context, &state, unit, &sorted)?,
        review: earlier_verdict.filter(|verdict| verdict.passed && is_green),
        tree_after,
        change_sha256,
        commands,
        passed,
        faults,
    };
    context.run.update(|tx| {
        tx.state.by_products.extend(attribution.known);
        record(tx, id, &receipt, mode)?;
        holds::raise(tx, &context.config);
        Ok(())
    })?;
    Ok(Some(receipt))
}

/// Runs the card's commands, teaches `attribution` what they wrote, and returns the tree that they left.
fn run_commands(
    context: &Context,
    unit: &Unit,
    name: &str,
    built: &Tree,
    work: &Sorted,
    attribution: &mut Attribution,
) -> Result<(Vec<Ran>, Tree)> {
    let modified = |change: &Change| {
        let meta = context.git.top().join(change.path.as_path()).symlink_metadata().ok()?;
        Some((meta.ino(), meta.mtime(), meta.mtime_nsec()))
    };
    let stamps: Vec<_> = work.strays.iter().map(modified).collect();
    let run = |(at, argv)| checks::check(context, argv, &format!("{name}-{}", at + 1));
    let commands = unit.card.verify.iter().enumerate().map(run).collect::<Result<Vec<_>>>()?;
    // A builder that ran the checks itself left their files behind. The checks write them again,
    // perhaps with the same bytes, which only the file's time shows.
    let rewritten =
        work.strays.iter().zip(stamps).filter(|(stray, stamp)| modified(stray) != *stamp);
    rewritten.for_each(|(stray, _)| attribution.learn(stray));
    let (checked, builders) = (context.git.snapshot()?, paths(&work.inside));
    let written = context.git.diff(built, &checked)?;
    written
        .iter()
        .filter(|change| builders.binary_search(&change.path).is_err())
        .for_each(|change| attribution.learn(change));
    Ok((commands, checked))
}

fn boundary_faults(git: &Git, unit: &Unit, sorted: &Sorted, idle: bool) -> Vec<String> {
    let mut faults = Vec::new();
    if idle || sorted.inside.is_empty() {
        let since = if unit.red_receipt().is_some() { " since its tests failed" } else { "" };
        faults.push(format!("no change was made to the unit's files{since}"));
        let entries = unit.card.files.iter().take(20).map(|entry| RepoPath::new(entry.as_bytes()));
        let unseen: Vec<RepoPath> = entries.filter(|path| git.ignores(path)).collect();
        if !unseen.is_empty() {
            faults.push(format!("git ignores {}, so no change there can be seen", listed(&unseen)));
        }
    }
    if !sorted.strays.is_empty() {
        let strays = listed(&paths(&sorted.strays));
        // The stray may have overwritten uncommitted work, which only the snapshot still holds.
        let kept = unit.start.as_ref().filter(|_| !sorted.strays.iter().all(Change::is_added));
        let way_back = kept
            .map(|start| format!(" (`git show {}:PATH` has the earlier text)", start.tree.short()));
        faults.push(format!(
            "stray changes outside the unit's files: {strays}{}",
            way_back.unwrap_or_default()
        ));
    }
    faults
}

fn command_faults(run: &Run, stage: Stage, commands: &[Ran]) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for ran in commands {
        if runner::ran_no_test(&ran.argv, &checks::output(run, ran)?) {
            faults.push(format!("{} ran no test, which proves nothing", code(&ran.argv)));
        } else if !ran.passed()
            && (stage == Stage::Green
                || ran.exit_code.is_none_or(|status| status == i32::from(CANNOT_START)))
        {
            faults.push(ran.describe());
        }
    }
    if stage == Stage::Red && faults.is_empty() && commands.iter().all(Ran::passed) {
        faults.push("a new feature's tests must be seen to fail first (red), but they pass; leave only the tests, without the code".into());
    }
    Ok(faults)
}

/// Against the start for the tests that were there, and against the red tree for the new ones.
/// By-products count here, or a verify command could do the weakening.
fn weakened(
    context: &Context,
    state: &State,
    unit: &Unit,
    start: &Start,
    sorted: &Sorted,
    after: &Tree,
) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    let suite =
        state.flow.as_ref().and_then(|flow| crate::run::test_command(&context.config, flow));
    let commands: Vec<_> = unit
        .card
        .verify
        .iter()
        .chain(suite.filter(|suite| !unit.card.verify.contains(suite)))
        .cloned()
        .collect();
    let first = context.git.with_sides(&start.tree, &unit.left_behind)?;
    for before in
        [Some(&first), unit.red_receipt().map(|red| &red.tree_after)].into_iter().flatten()
    {
        let before = context.git.with_changes(before, &sorted.others)?;
        let mut found = weakening::find(&context.git, &before, after, &commands)?;
        found.retain(|line| !lines.contains(line));
        lines.append(&mut found);
    }
    let boundary = unit.boundary()?;
    let is_unplanned = |change: &&Change| {
        !boundary.names(&change.path) && unit.excused.get(&change.path) != Some(&change.new)
    };
    let config = sorted.counted().filter(|change| is_config(&change.path)).find(is_unplanned);
    lines.extend(config.map(|change| {
        format!("{} changed, and it sets the rules of these checks", code(&change.path))
    }));
    Ok(lines)
}

/// Under `--auto`, a person has seen only those of the plan's entries that were security-class.
fn unapproved_security_work(
    context: &Context,
    state: &State,
    unit: &Unit,
    sorted: &Sorted,
) -> Result<Vec<String>> {
    if !state.flow.as_ref().is_some_and(|flow| flow.options.auto) {
        return Ok(Vec::new());
    }
    let sensitive = context.config.sensitive();
    let seen =
        Boundary::new(unit.card.files.iter().filter(|entry| sensitive.class(entry).is_some()))?;
    Ok(sensitive.among(paths(&sorted.inside).into_iter().filter(|path| !seen.contains(path))))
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
    let unit = tx.state.unit_mut(id)?;
    let logged = unit.receipts.last().is_some_and(|last| last.by_products == receipt.by_products);
    unit.receipts.push(receipt.clone());
    (unit.claimed, unit.sent_back) = (false, false);
    unit.enter(Phase::Applied);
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
    tx.note(line);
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
        .filter(|ran| !ran.passed())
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
