//! Child processes. Every agent and every check runs under a keeper, so nothing that it starts
//! outlives it or Banyan, and no other process is ever signalled.

mod cancel;
mod capture;
mod check;
mod id;
mod keeper;
mod kept;
pub mod sandbox;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

use std::time::Duration;

pub use cancel::Cancel;
pub use check::{Check, Exit};
pub use id::ProcessId;
pub use keeper::{CANNOT_START, KEEP_COMMAND, keep};
pub use kept::Kept;

/// How often a wait looks at its deadline and its cancellation. Output and exits wake it at once.
pub const TICK: Duration = Duration::from_millis(50);

/// One process that has not exited.
struct Entry {
    pid: i32,
    parent: i32,
    group: i32,
}
