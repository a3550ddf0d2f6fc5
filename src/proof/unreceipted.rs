//! What a unit would have been held for, had it made the changes that no receipt covers.

use std::collections::BTreeSet;

use crate::evidence::text as weakening;
use crate::git::{Change, paths};
use crate::history::{Judge, Loose, is_config};
use crate::model::{RepoPath, Result, sha256};
use crate::run::{self, Context};

pub fn paths_of(loose: &[Loose]) -> Vec<RepoPath> {
    Vec::from_iter(BTreeSet::from_iter(paths(loose.iter().map(|it| &it.change))))
}

/// The lines by which `loose` weakens the tests. A path that changed more than once, with a unit's
/// work between, is read one change at a time, so that neither hides nor excuses the other.
pub fn weakened(context: &Context, judge: &Judge, loose: &[Loose]) -> Result<Vec<String>> {
    let suite = judge.state.flow.as_ref().and_then(|flow| run::test_command(&context.config, flow));
    let (git, suite) = (&context.git, Vec::from_iter(suite.cloned()));
    let (mut rest, mut lines) = (Vec::from_iter(loose.iter().map(|it| &it.change)), Vec::new());
    while !rest.is_empty() {
        let mut seen = BTreeSet::new();
        let round: Vec<&Change> = rest.extract_if(.., |it| seen.insert(it.path.clone())).collect();
        let before = git.with_sides(&judge.now, &crate::git::old_sides(round.iter().copied()))?;
        let after = git.with_changes(&judge.now, round)?;
        lines.append(&mut weakening::find(git, &before, &after, &suite)?);
    }
    Ok(lines)
}

/// What a person must see before the run completes, and the hash to which their approval is bound.
pub fn concerns(context: &Context, judge: &Judge) -> Result<(Vec<String>, String)> {
    let mut loose = judge.unreceipted();
    let is_auto = judge.state.flow()?.options.auto;
    // A stopped run asks the person to edit its config, as for a higher budget.
    let is_unseen =
        |path: &&RepoPath| is_auto && !(is_config(path) && judge.is_edited_in_waits(path));
    let sensitive = context.config.sensitive().among(paths_of(&loose).iter().filter(is_unseen));
    loose.append(&mut judge.during_other_checks());
    let lines = [weakened(context, judge, &loose)?, sensitive].concat();
    let hash = weakening::hash_of_named(&lines, loose.iter().map(|it| &it.change));
    Ok((lines, hash))
}

/// Release 0.1.0 bound an approval to the lines themselves.
pub fn is_approved(approved: Option<&String>, lines: &[String], hash: &str) -> bool {
    approved.is_some_and(|approved| approved == hash || *approved == sha256(lines.join("\n")))
}
