//! Advisory locks on permanent sidecar files. The kernel frees one when its holder dies.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use crate::model::{Error, Result, failed};

/// An exclusive lock, held until it is dropped.
pub struct Lock(File);

impl Lock {
    /// Waits for the lock.
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().map_err(failed("lock", path))?;
        Ok(Self(file))
    }

    /// Waits for a lock on a folder that exists, which leaves no file behind.
    pub fn on_folder(path: &Path) -> Result<Self> {
        let folder = File::open(path).map_err(failed("lock", path))?;
        folder.lock().map_err(failed("lock", path))?;
        Ok(Self(folder))
    }

    /// `None` when another process holds it.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        // `is_held` in another process takes the lock for an instant, which must not read as busy.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(cause)) => return Err(Error::io("lock", path, &cause)),
            }
        }
        Ok(None)
    }

    /// Waits for a lock that others may share.
    pub fn share(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock_shared().map_err(failed("lock", path))?;
        Ok(Self(file))
    }

    pub fn is_shared(path: &Path) -> bool {
        File::open(path).map(Self).is_ok_and(|probe| probe.0.try_lock().is_err())
    }

    /// Leaves a note on who holds the lock. The lock holds just as well without one.
    pub fn sign(&self, note: &[u8]) {
        let _ = self.0.set_len(0).and_then(|()| (&self.0).write_all(note));
    }

    pub fn release(&self) {
        let _ = self.0.unlock();
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).map(Self).is_ok_and(|probe| probe.0.try_lock_shared().is_err())
    }
}

fn open(path: &Path) -> Result<File> {
    File::options().append(true).create(true).open(path).map_err(failed("lock", path))
}

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is spawning shares the descriptor.
    fn drop(&mut self) {
        self.release();
    }
}
