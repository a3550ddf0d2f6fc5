//! Before any model is paid, sees that the checks which pass for the person pass in a worktree too.

use super::execute::{check, unconfined};
use super::{checks, places};
use crate::boundary::Boundary;
use crate::evidence::{Outcome, Standing};
use crate::markdown::code;
use crate::model::{Argv, Code, Error, Result};
use crate::run::{Context, Ran, test_command};
use crate::scratch::Worktree;

/// Tries the repository's tests or, where it has none, the units' commands once they are known.
pub fn rehearse(home: &Context) -> Result<()> {
    let state = home.run.state()?;
    let flow = state.flow()?;
    let has_worktrees = state.jobs() > 1 || state.isolation().is_some();
    // A broken merge fails everywhere, and its two sides have been tried.
    let is_tried = flow.rehearsed || state.mending().is_some();
    if !has_worktrees || is_tried || flow.before_worktrees.is_some() {
        return Ok(());
    }
    let mut commands: Vec<&Argv> = Vec::from_iter(test_command(&home.config, flow));
    if commands.is_empty() {
        commands.extend(state.units.iter().flat_map(|unit| &unit.card.verify));
        commands.sort_by_key(|argv| &argv.0);
        commands.dedup();
    }
    for (at, &argv) in commands.iter().enumerate() {
        let name = format!("rehearsal-{}", at + 1);
        let baseline = flow.baseline.as_ref().filter(|it| it.ran.argv == *argv);
        let at_home = match baseline {
            Some(baseline) => baseline.ran.clone(),
            None => checks::observe(home, argv, &name, "before any change")?.ran,
        };
        let tried = match home.scratch()? {
            Some(worktree) => in_own_worktree(home, &worktree, &at_home, &name),
            None => beside_checkout(home, &at_home, &name),
        };
        // What is mended before `resume` changes what the tests do before any unit.
        tried.or_else(|unfit| {
            home.run
                .update(|tx| tx.state.flow_mut().map(|flow| flow.baseline = None))
                .and(Err(unfit))
        })?;
    }
    places::remove_spares(home)?;
    home.run.update(|tx| tx.state.flow_mut().map(|flow| flow.rehearsed = !commands.is_empty()))
}

/// Whether `here` fails in some way that `there` does not.
fn is_worse(here: &Outcome, there: &Outcome) -> bool {
    let is_alike = !there.is_finished() && !here.is_finished() || here.is_green();
    !is_alike && matches!(Standing::of(Some(there), here), Standing::Broken(_))
}

fn see(ran: &Ran) -> String {
    format!("Read `banyan artifact get {}`.", ran.output)
}

fn beside_checkout(home: &Context, at_home: &Ran, name: &str) -> Result<()> {
    let (trial, argv) = (places::copy_of(home)?, &at_home.argv);
    let Some(worktree) = trial.scratch()? else { return Ok(()) };
    let (ran, outcome) = check(&trial, argv, &format!("{name}-worktree"))?;
    let theirs = checks::outcome(&home.run, at_home)?;
    if !theirs.cannot_start() {
        worktree.probe(std::slice::from_ref(argv), &Boundary::default(), &home.cancel)?;
    }
    if is_worse(&outcome, &theirs) {
        Err(worktree.fails_only_here(argv, &see(&ran))?)
    } else {
        Ok(())
    }
}

/// Nothing may run in the checkout, so a failure is tried again in a copy of the worktree: with no
/// sandbox, and then with all that git ignores in the checkout.
fn in_own_worktree(home: &Context, worktree: &Worktree, ran: &Ran, name: &str) -> Result<()> {
    let (argv, outcome) = (&ran.argv, checks::outcome(&home.run, ran)?);
    let probe = || worktree.probe(std::slice::from_ref(argv), &Boundary::default(), &home.cancel);
    if !outcome.cannot_start() {
        probe()?;
    }
    let (is_sandboxed, lacks) = (home.is_sandboxed()?, worktree.lacks_ignored_files()?);
    if outcome.is_green() || !is_sandboxed && !lacks {
        return Ok(());
    }
    if outcome.ran().unwrap_or(0) == 0 {
        worktree.require_no_build_tree(argv, &outcome.output)?;
    }
    let copy = places::copy_of(home)?;
    if is_sandboxed
        && is_worse(&outcome, &unconfined(&copy, argv, &format!("{name}-unconfined"))?.1)
    {
        return Err(held_by_sandbox(ran, &outcome));
    }
    if lacks {
        worktree.bring_the_rest(copy.git.top())?;
        if is_worse(&outcome, &unconfined(&copy, argv, &format!("{name}-with-ignored"))?.1) {
            return probe().and(Err(worktree.fails_only_here(argv, &see(ran))?));
        }
    }
    Ok(())
}

fn held_by_sandbox(ran: &Ran, outcome: &Outcome) -> Error {
    let (said, line) =
        outcome.denial().map_or((String::new(), "writable: [FOLDER]".into()), |(said, line)| {
            (format!(": {said}"), line)
        });
    Error::new(Code::WorktreeUnfit, format!("{} fails only in the sandbox{said}", code(&ran.argv)))
        .hint(format!(
            "{} Let it write there with {} in .banyan/config.yaml, then run `banyan resume`.",
            see(ran),
            code(line)
        ))
}
