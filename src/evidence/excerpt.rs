//! The few lines that show a person what happened: old beside new, and why a test failed.

use std::collections::BTreeSet;
use std::path::Path;

use super::results::Outcome;
use super::runners::lines;
use crate::git::{Git, Tree};
use crate::model::{RepoPath, Result, text};

const MOST_LINES: usize = 12;
const WIDEST: usize = 160;

/// Without the lines that only name a passing test, which would push the failures out of sight.
pub fn without_passes(output: &str) -> String {
    let passes = lines!(
        r"^(?:PASSED \S.*|=== RUN .*\n(?:(?:[^=\-\n].*)?\n)*--- PASS: .*|=== (?:RUN|PAUSE|CONT|NAME) .*| *--- PASS: .*)\n"
    );
    passes.replace_all(output, "").into_owned()
}

impl Outcome {
    /// The line that says that a write was refused, and the line of config that would allow it.
    pub fn denial(&self) -> Option<(String, String)> {
        let line = lines!(r"^.*(?:ermission denied|EACCES).*$").find(&self.output)?.as_str();
        // A program names itself first.
        let places = line
            .split([' ', '\'', '"', '`', ':', ','])
            .skip(1)
            .filter(|word| word.starts_with('/'));
        let folder =
            places.last().and_then(|place| Path::new(place).ancestors().find(|it| it.is_dir()));
        let folder = folder.map_or("FOLDER".into(), |it| it.display().to_string());
        Some((text::clip(line, 200), format!("writable: [{folder}]")))
    }
}

fn shortened<'a>(lines: impl Iterator<Item = &'a str>, most: usize) -> String {
    let lines = lines.take(most).map(|line| text::clip(line, WIDEST));
    Vec::from_iter(lines).join("\n")
}

/// The lines that say what was expected and what came, or else the last ones. Those that `other` has
/// too are about a test that fails either way, and are left out if any remain.
pub(super) fn failure(outcome: &Outcome, other: Option<&Outcome>) -> String {
    let telling = lines!(
        r"^E  +\S|^\s*(?:(?:# )?\w*Error\b|[Ee]xpected\b.*:|[Rr]eceived\b.*:|actual:|left:|right:|assertion |error(?:\[E\d+\])?: [^|]|\S+\.go:\d+:|\S+ (?:- )?error TS\d+:|ERROR: Coverage|Jest: )"
    );
    let output = without_passes(&outcome.output);
    let mut lines = Vec::from_iter(output.lines().filter(|line| telling.is_match(line)));
    let old = BTreeSet::from_iter(other.iter().flat_map(|it| it.output.lines()));
    if lines.iter().any(|line| !old.contains(line)) {
        lines.retain(|line| !old.contains(line));
    }
    if lines.is_empty() {
        lines = output.lines().filter(|line| !line.trim().is_empty()).collect();
        lines.drain(..lines.len().saturating_sub(6));
    }
    lines.dedup();
    shortened(lines.into_iter(), 6)
}

/// The changed lines of `paths`. Edits come before mere additions, since they are what is in doubt.
pub(super) fn old_beside_new(
    git: &Git,
    old: &Tree,
    new: &Tree,
    paths: &[RepoPath],
) -> Result<String> {
    let patch = git.patch(old, new, paths)?;
    let mut hunks = Vec::new();
    for file in patch.split("diff --git a/").skip(1) {
        let name =
            file.lines().next().and_then(|line| line.rsplit(" b/").next()).unwrap_or_default();
        for hunk in file.split("\n@@ ").skip(1) {
            let changed = hunk.lines().skip(1).filter(|line| line.starts_with(['+', '-']));
            hunks.push((name, Vec::from_iter(changed.filter(|line| !line[1..].trim().is_empty()))));
        }
        if !file.contains("\n@@ ") {
            hunks.push((name, vec!["(not text)"]));
        }
    }
    hunks.sort_by_key(|(_, lines)| !lines.iter().any(|line| line.starts_with('-')));
    let (mut shown, mut last) = (Vec::new(), "");
    for (name, lines) in &hunks {
        shown.extend((std::mem::replace(&mut last, name) != *name).then_some(*name));
        let of =
            |sign| lines.iter().filter(move |line| line.starts_with(sign)).take(MOST_LINES / 3);
        shown.extend(of('-').chain(of('+')).chain(of('(')));
    }
    Ok(shortened(shown.into_iter(), MOST_LINES))
}
