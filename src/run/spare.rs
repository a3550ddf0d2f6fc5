//! A second copy of an open workflow's state, ledger and documents, and of the ignored files that it
//! keeps. It lies in the git directory, out of reach of `git clean` and `rm -r .banyan`, and goes when
//! the run is over.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::encoding::Unreadable;
use super::{ARTIFACT_LIMIT, IGNORED, LEDGER, LOCK, Run, STATE, State};
use crate::fs::{self, Lock};
use crate::model::{Result, failed};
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

    /// Where `file`, which is in the run's folder, has its place in the spare.
    fn twin(&self, file: &Path) -> Option<PathBuf> {
        let spare = self.spare.as_ref().filter(|spare| spare.is_dir())?;
        Some(spare.join(file.strip_prefix(&self.dir).ok()?))
    }

    /// Gives a file under `IGNORED` a second name in the spare, which takes no room.
    pub fn link_spare(&self, file: &Path) {
        let _ = self.twin(file).map(|twin| link(file, &twin));
    }

    pub fn remove_with_spare(&self, file: &Path) -> Result<()> {
        let _ = self.twin(file).map(std::fs::remove_file);
        fs::remove(file)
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
            let to = self.dir.join(name);
            if !entry.file_type().is_file() || fs::is_staged(name) || to.exists() {
                continue;
            }
            if name.starts_with(IGNORED) {
                link(entry.path(), &to).map_err(failed("put back", &to))?;
            } else {
                fs::replace(&to, &fs::read_bytes(entry.path(), 4 * ARTIFACT_LIMIT)?)?;
                restored.push(name.display().to_string());
            }
        }
        Ok(restored)
    }
}

/// The open runs whose folder or ledger was deleted, newest first.
pub fn lost(workspace: &Workspace) -> Vec<Run> {
    let ids = workspace.spares_dir().and_then(|dir| super::folders::ids_in(&dir).ok());
    let runs = ids.into_iter().flatten().map(|id| Run::at(workspace, id));
    runs.filter(|run| !run.ledger_path().exists()).collect()
}

fn link(from: &Path, to: &Path) -> std::io::Result<()> {
    to.parent().map(std::fs::create_dir_all).transpose()?;
    std::fs::hard_link(from, to)
}

/// Whole or not at all, and with no sync: the original has had one.
fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    let staged = to.with_file_name(fs::STAGED);
    to.parent().map(std::fs::create_dir_all).transpose()?;
    std::fs::copy(from, &staged)?;
    std::fs::rename(staged, to)
}
