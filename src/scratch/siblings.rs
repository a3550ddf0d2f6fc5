//! Worktrees have their own files, but they share the machine's ports and databases. So a check that
//! fails while another worktree's check runs is run again alone.

use super::worktree::Worktree;
use crate::fs::Lock;
use crate::model::{Error, Result};
use crate::process::{Cancel, TICK};

/// Held by whoever is next to start, so that one who waits to be alone is not passed for ever.
const QUEUE: &str = "banyan-checks-queue.lock";
/// Shared by the checks that run. It grows by a byte for each that joins another.
const FLOOR: &str = "banyan-checks.lock";

impl Worktree {
    /// Calls `check`, and tells whether another worktree's ran at the same time.
    pub fn beside_siblings<T>(
        &self,
        cancel: &Cancel,
        check: impl FnOnce() -> Result<T>,
    ) -> Result<(T, bool)> {
        let [queue, floor] = self.locks();
        let joined = || floor.metadata().map_or(0, |file| file.len());
        let turn = patiently(cancel, || Lock::try_acquire(&queue))?;
        let (before, is_crowded) = (joined(), Lock::is_shared(&floor));
        let _place = Lock::share(&floor)?;
        if is_crowded {
            crate::fs::append(&floor, ".")?;
        }
        drop(turn);
        Ok((check()?, joined() != before))
    }

    /// Calls `check` with no other worktree's running.
    pub fn alone<T>(&self, cancel: &Cancel, check: impl FnOnce() -> Result<T>) -> Result<T> {
        let [queue, floor] = self.locks();
        let _turn = patiently(cancel, || Lock::try_acquire(&queue))?;
        let _alone = patiently(cancel, || Lock::try_acquire(&floor))?;
        check()
    }

    fn locks(&self) -> [std::path::PathBuf; 2] {
        [QUEUE, FLOOR].map(|name| self.git.common_dir().join(name))
    }
}

fn patiently(cancel: &Cancel, attempt: impl Fn() -> Result<Option<Lock>>) -> Result<Lock> {
    while !cancel.is_cancelled() {
        match attempt()? {
            Some(lock) => return Ok(lock),
            None => std::thread::sleep(TICK),
        }
    }
    Err(Error::cancelled())
}
