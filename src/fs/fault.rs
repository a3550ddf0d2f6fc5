//! Lets a test kill Banyan, or fill its disk, at a chosen write. Only debug builds have it.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::io::Errno;
use rustix::process::{Signal, getpid, kill_process};

/// Holds `kill@N` or `full@N`.
pub const VARIABLE: &str = "BANYAN_FAULT";

static FAULT: OnceLock<(String, u32)> = OnceLock::new();
static WRITES: AtomicU32 = AtomicU32::new(0);

pub fn arm(fault: &str) {
    let (kind, at) = fault.split_once('@').unwrap_or_default();
    let _ = at.parse().map(|at| FAULT.set((kind.into(), at)));
}

fn strikes(wanted: &str) -> bool {
    let is_due = |at: &u32| WRITES.fetch_add(1, Ordering::SeqCst) + 1 >= *at;
    FAULT.get().is_some_and(|(kind, at)| kind == wanted && is_due(at))
}

/// Comes before each change that outlives the process.
pub fn may_die() {
    if strikes("kill") {
        let _ = kill_process(getpid(), Signal::KILL);
    }
}

/// Comes before each write that takes space.
pub fn may_fill() -> io::Result<()> {
    if strikes("full") { Err(Errno::NOSPC.into()) } else { Ok(()) }
}
