//! What a verify holds against a unit: faults, which fail it, and what a person must see first.

use super::both_ways::Examination;
use crate::boundary::Boundary;
use crate::evidence::Outcome;
use crate::gate::runner;
use crate::git::{Change, Git, Tree, paths};
use crate::history::{self, Work};
use crate::markdown::{code, listed};
use crate::model::{Remark, RepoPath, Result};
use crate::run::{Context, Ran, Stage, State, Unit};

pub fn to_change(git: &Git, unit: &Unit, work: &Work, before: &Tree, idle: bool) -> Vec<String> {
    let mut faults = Vec::new();
    if idle || work.inside.is_empty() {
        let since = if unit.red_receipt().is_some() { " since its tests failed" } else { "" };
        faults.push(format!("no change was made to the unit's files{since}"));
        let entries = unit.card.files.iter().take(20).map(|entry| RepoPath::new(entry.as_bytes()));
        let unseen: Vec<RepoPath> = entries.filter(|path| git.ignores(path)).collect();
        if !unseen.is_empty() {
            faults.push(format!("git ignores {}, so no change there can be seen", listed(&unseen)));
        }
    }
    if !work.strays.is_empty() {
        // The stray may have overwritten uncommitted work, which only the snapshot still holds.
        let way_back = match work.strays.iter().all(Change::is_added) {
            true => String::new(),
            false => format!(" (`git show {}:PATH` has the earlier text)", before.short()),
        };
        let strays = listed(&paths(&work.strays));
        faults.push(format!("stray changes outside the unit's files: {strays}{way_back}"));
    }
    faults
}

/// With `examination`, a test that failed already may be excused.
pub fn to_commands(
    stage: Stage,
    (commands, outcomes): (&[Ran], &[Outcome]),
    mut examination: Option<&mut Examination>,
) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for (ran, outcome) in commands.iter().zip(outcomes) {
        if runner::ran_no_test(&ran.argv, &outcome.output)
            && outcome.ran().is_none_or(|ran| ran == 0)
        {
            faults.push(format!("{} ran no test, which proves nothing", code(&ran.argv)));
        } else if ran.exit_code.is_none() || outcome.cannot_start() {
            faults.push(ran.describe());
        } else if stage == Stage::Green {
            let why = match &mut examination {
                Some(examination) => examination.fault(outcome)?,
                None => (!outcome.is_green()).then(|| outcome.describe()),
            };
            let is_plain = !ran.passed() && !why.as_ref().is_some_and(|it| it.contains("before"));
            faults.extend(why.map(|why| if is_plain { ran.describe() } else { why }));
        }
    }
    if stage == Stage::Red && faults.is_empty() && outcomes.iter().all(Outcome::is_green) {
        faults.push("a new feature's tests must be seen to fail first (red), but they pass; leave only the tests, without the code".into());
    }
    Ok(faults)
}

/// A change to the config or a workflow that the card does not name.
pub fn changed_rules(unit: &Unit, work: &Work) -> Result<Vec<Remark>> {
    let files = unit.boundary()?;
    let rules = work.inside.iter().chain(&work.rules).map(|change| &change.path);
    let unplanned = rules.filter(|path| history::is_config(path) && !files.names(path));
    let remark = |it| {
        Remark::new(
            "rules-changed",
            format!("{} changed, and it sets the rules of these checks", code(it)),
        )
    };
    Ok(unplanned.map(remark).collect())
}

/// Under `--auto`, a person has seen only those of the plan's entries that were security-class.
pub fn unapproved_security_work(
    context: &Context,
    state: &State,
    unit: &Unit,
    work: &Work,
) -> Result<Vec<String>> {
    if !state.flow.as_ref().is_some_and(|flow| flow.options.auto) {
        return Ok(Vec::new());
    }
    let sensitive = context.config.sensitive();
    let seen =
        Boundary::new(unit.card.files.iter().filter(|entry| sensitive.class(entry).is_some()))?;
    Ok(sensitive.among(paths(&work.inside).into_iter().filter(|path| !seen.contains(path))))
}
