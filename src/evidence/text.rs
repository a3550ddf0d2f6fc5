//! Applies the rules on text to two snapshots.

use std::collections::HashMap;

use super::results::Outcome;
use super::runners;
use crate::gate::weakening::{self, Weakness, WeaknessKind};
use crate::git::{Change, Git, Side, Tree};
use crate::model::{Argv, RepoPath, Result, sha256};

pub(super) const MOST_SHOWN: usize = 30;

/// The lines to show a person; none when nothing was weakened.
pub fn find(git: &Git, before: &Tree, after: &Tree, commands: &[Argv]) -> Result<Vec<String>> {
    let found = weaknesses(git, before, after, commands)?;
    let mut lines = Vec::from_iter(found.iter().take(MOST_SHOWN).map(Weakness::to_string));
    lines.extend(
        (found.len() > MOST_SHOWN).then(|| format!("and {} more", found.len() - MOST_SHOWN)),
    );
    Ok(lines)
}

pub(super) fn weaknesses(
    git: &Git,
    before: &Tree,
    after: &Tree,
    commands: &[Argv],
) -> Result<Vec<Weakness>> {
    let name =
        |change: Change| (String::from_utf8_lossy(change.path.as_bytes()).into_owned(), change);
    let changed: HashMap<_, _> = git.diff(before, after)?.into_iter().map(name).collect();
    let read = |tree: &Tree, name: &str| match changed.get(name) {
        Some(change) => of_side(git, if tree == before { &change.old } else { &change.new }),
        None => of_file(git, tree, name),
    };
    let mut names: Vec<String> = changed.keys().cloned().collect();
    names.sort();
    let mut found =
        weakening::find(&names, &|name| read(before, name), &|name| read(after, name), commands)?;
    let is_doctest = |it: &Weakness| it.kind == WeaknessKind::LostDoctest;
    if found.iter().any(is_doctest) && !runs_doctests(git, before, commands)? {
        found.retain(|it| !is_doctest(it));
    }
    Ok(found)
}

/// Where nothing does, an example is only documentation.
fn runs_doctests(git: &Git, tree: &Tree, commands: &[Argv]) -> Result<bool> {
    let has_word = |word| weakening::has_word(commands, &|name| of_file(git, tree, name), word);
    Ok(has_word("doctest")?
        || has_word("--doctest-modules")?
        || git.mentions(tree.id(), &["--doctest-modules", "--xdoctest"], "*")
        || git.mentions(tree.id(), &["DocTestSuite", "testmod"], "*test*.py"))
}

/// The checks of the command's script that its failing tests kept from running on `tree`.
pub(super) fn unreached(git: &Git, tree: &Tree, outcome: &Outcome) -> Result<Vec<String>> {
    if outcome.exit_code == Some(0) || outcome.failed().is_empty() {
        return Ok(Vec::new());
    }
    let read = |name: &str| of_file(git, tree, name);
    let mut steps = weakening::unreached(&outcome.argv, &read, runners::has_run(&outcome.output))?;
    // After a failure Vitest looks at coverage only if it is told to.
    let says = |words| outcome.output.contains(words);
    if says("Coverage enabled with")
        && !says("Coverage report from")
        && git.mentions(tree.id(), &["thresholds"], "*.config.*")
    {
        steps.push("the check of coverage thresholds".into());
    }
    Ok(steps)
}

pub(super) fn of_side(git: &Git, side: &Side) -> Result<Option<String>> {
    Ok(git.read_side(side)?.map(decoded))
}

fn of_file(git: &Git, tree: &Tree, name: &str) -> Result<Option<String>> {
    Ok(git.read(tree, &RepoPath::new(name.as_bytes()))?.map(decoded))
}

/// Source in another encoding still has its assertions in ASCII.
fn decoded(bytes: Vec<u8>) -> String {
    encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n")
}

/// Stands for those of `changes` that `lines` are about, however the lines are worded.
pub fn hash_of_named<'a>(
    lines: &[String],
    changes: impl IntoIterator<Item = &'a Change>,
) -> String {
    let is_named = |it: &&Change| lines.iter().any(|line| line.contains(&it.path.to_string()));
    let entry = |it: &Change| [it.path.as_bytes(), it.old.as_bytes(), it.new.as_bytes()].join(&0);
    sha256(Vec::from_iter(changes.into_iter().filter(is_named).flat_map(entry)))
}
