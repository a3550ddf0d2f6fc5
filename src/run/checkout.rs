//! One driven execution at a time in a checkout, since two would each take the other's edits for
//! strays. The lock lies in the worktree's own git directory, out of reach of `git clean`.

use super::Run;
use crate::fs::{self, Lock};
use crate::model::{Code, Error, Result};
use crate::workspace::Workspace;

const NAME: &str = "banyan-execution.lock";

/// The right to drive a run in one worktree, until it is dropped or its process dies.
pub struct CheckoutLock(Lock);

impl CheckoutLock {
    pub fn claim(workspace: &Workspace) -> Result<Self> {
        workspace.git()?;
        let path = workspace.git_dir().unwrap_or(&workspace.worktree).join(NAME);
        if let Some(lock) = Lock::try_acquire(&path)? {
            // The last holder's name must not stand for this one.
            lock.sign(b"");
            return Ok(Self(lock));
        }
        let holder = match fs::read_text(&path, fs::MIB).unwrap_or_default().as_str() {
            "" => "another run is starting".into(),
            id => format!("run {id} is executing"),
        };
        Err(Error::new(Code::CheckoutBusy, format!("{holder} in {}", workspace.worktree.display()))
            .hint("Wait for it to end, stop it with Ctrl-C where it runs, or work in another checkout from `git worktree add`."))
    }

    /// Tells whoever is refused which run is in the way.
    pub fn sign(&self, run: &Run) {
        self.0.sign(run.id.as_str().as_bytes());
    }
}
