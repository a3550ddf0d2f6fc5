//! Takes a run away. It leaves the list by one rename, so no kill leaves half a run behind.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::Run;
use crate::fs::{self, Lock};
use crate::model::{Result, failed};
use crate::workspace::Workspace;

/// Where removed runs lie until they are deleted. One process has it at a time.
pub struct Bin {
    dir: PathBuf,
    _lock: Lock,
}

impl Bin {
    /// Also deletes what a killed process left in it.
    pub fn open(workspace: &Workspace) -> Result<Self> {
        let _lock = Lock::acquire(&workspace.runs_dir().join(".pruned.lock"))?;
        let bin = Self { dir: workspace.runs_dir().join(".pruned"), _lock };
        bin.empty().map(|()| bin)
    }

    pub fn is_empty(&self) -> bool {
        !self.dir.exists()
    }

    fn empty(&self) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        std::fs::remove_dir_all(&self.dir).map_err(failed("remove", &self.dir))
    }

    /// `last_look` runs while nobody can execute or change the run, and an error keeps the run.
    pub fn take(&self, run: &Run, last_look: impl FnOnce() -> Result<()>) -> Result<()> {
        let locks = (run.claim()?, Lock::acquire(&run.dir.join(super::LOCK))?);
        last_look()?;
        fs::create_dir(&self.dir)?;
        fs::rename(&run.dir, &self.dir.join(run.id.as_str()))?;
        drop(locks);
        super::stored::forget();
        self.empty()
    }
}

impl Run {
    /// When one of its files was last written. Taking a lock is no change.
    pub fn changed(&self) -> Result<SystemTime> {
        let is_lock = |path: &Path| path.to_string_lossy().ends_with(".lock");
        let latest = || {
            WalkDir::new(&self.dir).into_iter().try_fold(SystemTime::UNIX_EPOCH, |latest, entry| {
                let entry = entry?;
                if entry.file_type().is_dir() || is_lock(entry.path()) {
                    return Ok(latest);
                }
                Ok(latest.max(entry.metadata()?.modified()?))
            })
        };
        latest().map_err(failed("read", &self.dir))
    }
}
