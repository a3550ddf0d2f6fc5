//! What an agent may write and run right now. One policy serves driven and hosted agents; it is
//! given paths that are resolved already, and answers with a reason that says what to do instead.

pub mod commands;
pub mod hosts;
pub mod shell;

use std::path::{Path, PathBuf};

use crate::boundary::{Boundary, Reserved};
use crate::markdown::code;
use crate::model::{RepoPath, RunPath, text};

/// The guard's word on one action. A refusal says why, and what to do instead.
pub type Permission = Result<(), String>;

/// What one agent may write at one point of a run.
pub struct Policy<'a> {
    pub worktree: PathBuf,
    pub main: PathBuf,
    pub run_dir: PathBuf,
    /// The source that may be written. Empty means read-only.
    pub files: Boundary,
    /// Where the run stands, such as "step plan" or "unit U1".
    pub place: String,
    /// Whether a file of the run is this agent's to write.
    pub owns: &'a dyn Fn(&RunPath) -> Permission,
    /// Whether a path outside the repository is free for anyone's notes.
    pub is_scratch: &'a dyn Fn(&Path) -> bool,
}

impl Policy<'_> {
    pub fn is_read_only(&self) -> bool {
        self.files.entries().is_empty()
    }

    pub fn write(&self, path: &Path) -> Permission {
        self.protect(path)?;
        let inside = RepoPath::under(&self.worktree, path);
        if path.starts_with(&self.run_dir)
            || inside.is_none() && (self.is_scratch)(path)
            || inside.as_ref().is_some_and(|path| self.files.contains(path))
        {
            return Ok(());
        }
        let shown =
            code(inside.map_or_else(|| path.display().to_string(), |path| path.to_string()));
        Err(match self.files.entries() {
            files if files.is_empty() => format!(
                "{shown} cannot be written: {} is read-only. Notes and drafts go under {}",
                self.place,
                code(self.run_dir.join("briefs").display())
            ),
            files => format!(
                "{shown} is outside the files of {} ({})",
                self.place,
                text::list(files.iter().map(code), 20)
            ),
        })
    }

    /// Refuses Banyan's own records, which no boundary opens.
    pub fn protect(&self, path: &Path) -> Permission {
        if let Some(own) =
            path.strip_prefix(&self.run_dir).ok().and_then(|own| own.to_str()?.parse().ok())
        {
            return (self.owns)(&own);
        }
        let tops = [&self.worktree, &self.main];
        let Some(inside) = tops.into_iter().find_map(|top| path.strip_prefix(top).ok()) else {
            return Ok(());
        };
        Reserved::of(inside).map_or(Ok(()), |place| Err(place.refusal(code(inside.display()))))
    }
}
