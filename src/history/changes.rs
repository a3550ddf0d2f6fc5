//! What each span changed. It is noted beside the run as the span closes, or every verdict would have
//! git compare all the history's trees again. Git is asked for whatever the notes lack.

use std::path::PathBuf;

use crate::fs::{self, MIB};
use crate::git::{Change, Tree};
use crate::model::Result;
use crate::run::{Context, History};

/// A line of the notes. One that a kill cut short is no JSON, and is passed over.
type Note = ([Tree; 2], Vec<Change>);

fn notes(context: &Context) -> PathBuf {
    context.run.dir.join(".changes")
}

/// The trees before and after each span, from the one with that index on.
fn pairs(history: &History, from: usize) -> Vec<[Tree; 2]> {
    let pair = |at| [at, at + 1].map(|count| history.tree_at(count).clone());
    (from..history.spans.len()).map(pair).collect()
}

/// Notes the spans from the one with that index on.
pub fn note(context: &Context, history: &History, from: usize) -> Result<()> {
    let pairs = pairs(history, from);
    let changes = context.git.diff_each(&pairs)?;
    for note in pairs.into_iter().zip(changes) {
        let line = serde_json::to_string::<Note>(&note).unwrap_or_default() + "\n";
        let _ = fs::append(&notes(context), &line);
    }
    Ok(())
}

/// Those of each span.
pub fn of(context: &Context, history: &History) -> Result<Vec<Vec<Change>>> {
    let (git, pairs) = (&context.git, pairs(history, 0));
    if !pairs.iter().all(|pair| git.knows_diff(pair)) {
        let text = fs::read_text(&notes(context), 256 * MIB).unwrap_or_default();
        git.remember_diffs(text.lines().flat_map(serde_json::from_str::<Note>));
    }
    git.diff_each(&pairs)
}
