//! A second copy of an open workflow's state, ledger and documents. It lies in the git directory,
//! out of reach of `git clean` and `rm -r .banyan`, and goes when the run is over.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::stored::Unreadable;
use super::{ARTIFACT_LIMIT, LEDGER, LOCK, Run, STATE, State};
use crate::fs::{self, Lock};
use crate::model::{Argv, Result};
use crate::workspace::Workspace;

/// Where a state that was replaced by its spare is kept.
const SET_ASIDE: &str = "state.json.refused";

impl Run {
    pub(super) fn spare_of(&self, name: &str) -> Option<PathBuf> {
        Some(self.spare.as_ref()?.join(name)).filter(|path| path.is_file())
    }

    /// Follows a write. The run is whole without its spare, so a failure here fails nothing.
    pub(super) fn keep_spare(&self, _: &Lock, state: &State, written: &[&str]) {
        let Some(spare) = self.spare.as_ref().filter(|_| state.flow.is_some()) else { return };
        if state.status.is_final() {
            return self.drop_spare();
        }
        let lacking = [LEDGER, STATE].into_iter().filter(|name| self.spare_of(name).is_none());
        for name in lacking.chain(written.iter().copied()) {
            let _ = copy(&self.dir.join(name), &spare.join(name));
        }
    }

    pub(super) fn drop_spare(&self) {
        let _ = self.spare.as_ref().map(std::fs::remove_dir_all);
    }

    /// Puts back a state that cannot be trusted, and all the documents of a run whose state or
    /// ledger is gone. Returns what it put back.
    pub fn restore(&self) -> Result<Vec<String>> {
        let Some(spare) = self.spare.as_ref().filter(|spare| spare.is_dir()) else {
            return Ok(Vec::new());
        };
        fs::create_dir(&self.dir)?;
        let _lock = Lock::acquire(&self.dir.join(LOCK))?;
        match self.load()? {
            Err(Unreadable::Newer(_)) => return Ok(Vec::new()),
            Ok(_) if self.ledger_path().is_file() => return Ok(Vec::new()),
            Err(Unreadable::Damaged(_) | Unreadable::Edited) => {
                fs::rename(&self.dir.join(STATE), &self.dir.join(SET_ASIDE))?
            }
            _ => {}
        }
        let mut restored = Vec::new();
        for entry in WalkDir::new(spare).sort_by_file_name().into_iter().flatten() {
            let name = entry.path().strip_prefix(spare).unwrap_or(entry.path());
            if entry.file_type().is_file() && !fs::is_staged(name) && !self.dir.join(name).exists()
            {
                let bytes = fs::read_bytes(entry.path(), 4 * ARTIFACT_LIMIT)?;
                fs::replace(&self.dir.join(name), &bytes)?;
                restored.push(name.display().to_string());
            }
        }
        Ok(restored)
    }
}

/// How to get back the open runs whose folders were deleted, if there are any.
pub(super) fn recovery_hint(workspace: &Workspace) -> Option<String> {
    let spares = workspace.spares_dir()?.read_dir().ok()?.flatten();
    let lost = spares.filter(|spare| !workspace.runs_dir().join(spare.file_name()).exists());
    let spare = lost.map(|spare| spare.path()).max()?;
    let word = |path: &Path| path.display().to_string();
    let make = Argv(vec!["mkdir".into(), "-p".into(), word(&workspace.runs_dir())]);
    let copy = Argv(vec!["cp".into(), "-R".into(), word(&spare), word(&workspace.runs_dir())]);
    Some(format!(
        "The folder of an open run was deleted. Put Banyan's own copy back with `{make} && {copy}`."
    ))
}

/// Whole or not at all, and with no sync: the original has had one.
fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    let staged = to.with_file_name(fs::STAGED);
    to.parent().map(std::fs::create_dir_all).transpose()?;
    std::fs::copy(from, &staged)?;
    std::fs::rename(staged, to)
}
