//! Settles two lessons that say much the same, so that the store keeps one.

use std::path::Path;

use super::solutions;
use crate::fs;
use crate::knowledge::{self, Store, revise, shelf};
use crate::model::{Actor, Code, Error, Result, RunPath};
use crate::run::Run;
use crate::workspace::Workspace;

/// What becomes of the old one.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    /// It keeps its path, and takes the new text.
    Update,
    /// It gains the new text.
    Merge,
    /// It stays as history, and no search finds it.
    Supersede,
}

/// The newer lesson.
pub enum Newer<'a> {
    Staged(Run, RunPath),
    Stored(&'a Path),
}

/// What became of the two.
pub struct Settled {
    pub stands: String,
    /// Where the old one's text is kept.
    pub earlier: String,
    /// The newer one, if it has left the store, and where it is kept whole.
    pub removed: Option<(String, String)>,
}

pub fn settle(
    workspace: &Workspace,
    actor: &Actor,
    old: &Path,
    newer: &Newer,
    fate: Fate,
) -> Result<Settled> {
    let run = if let Newer::Staged(run, _) = newer { Some(run) } else { None };
    solutions::require_curator(workspace, run, actor)?;
    let (_lock, store) = (solutions::lock_store(workspace)?, Store::of(workspace.shared()));
    let stored = |path: &Path| {
        // Search prints paths from the top of the main checkout.
        let named =
            path.canonicalize().or_else(|_| workspace.shared().join(path).canonicalize()).ok();
        let found = store
            .files()
            .into_iter()
            .find(|file| named.is_some() && file.canonicalize().ok() == named);
        found.ok_or_else(|| {
            Error::new(Code::NotFound, format!("{} is not in the store", path.display()))
                .hint("`banyan solutions search` prints the paths.")
        })
    };
    let old = stored(old)?;
    let (earlier, other) = (
        shelf::read(&old)?,
        if let Newer::Stored(path) = newer { Some(stored(path)?) } else { None },
    );
    if other.as_ref() == Some(&old) {
        return Err(Error::usage("that names one solution twice")
            .hint("Give the older first, and then the newer."));
    }
    let later = match newer {
        Newer::Stored(path) => shelf::read(path)?,
        Newer::Staged(run, path) => solutions::admit(run, &*run.state()?, path).map_err(|why| {
            Error::new(Code::GateFailed, format!("{path} is held back: {why}"))
                .hint("Edit it where it is, then run this again.")
        })?,
    };

    // Git may have neither text.
    let keep = |text: &str| {
        let copy =
            workspace.runs_dir().join(format!(".replaced/{:.12}.md", crate::model::sha256(text)));
        fs::replace(&copy, text.as_bytes()).map(|()| store.shown(&copy))
    };
    let (kept, stem) = (keep(&earlier)?, shelf::stem(None, &later));
    let (kept_later, mut removed) = (keep(&later)?, None);
    let (stands, text) = match fate {
        Fate::Update => (old.clone(), later),
        Fate::Merge => (old.clone(), revise::merged(&earlier, &later)),
        Fate::Supersede => {
            let shelf = shelf::Shelf::of(&store);
            let place = match other.as_deref().or(shelf.holding(&later)) {
                Some(place) => place.to_owned(),
                None => shelf.add(&stem, &later)?,
            };
            let marked = revise::superseded(&earlier, &store.shown(&place));
            (place, marked)
        }
    };
    if text.len() as u64 > knowledge::LARGEST {
        return Err(Error::usage("together they are larger than a solution may be")
            .hint("Supersede the old one, or shorten it."));
    }
    fs::replace(&fs::resolve(&old), text.as_bytes())?;
    match (newer, other) {
        (Newer::Staged(run, path), _) => {
            solutions::retire(run, actor, path, &stem, &store.shown(&stands))?
        }
        (_, Some(other)) if fate != Fate::Supersede => {
            fs::remove(&other)?;
            removed = Some((store.shown(&other), kept_later));
        }
        _ => {}
    }
    Ok(Settled { stands: store.shown(&stands), earlier: kept, removed })
}
