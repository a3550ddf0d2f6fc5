//! Child processes. Every agent and every check runs under a keeper, so nothing that it starts
//! outlives it or Banyan, and no other process is ever signalled.

mod cancel;
mod capture;
mod check;
mod environment;
mod id;
mod interactive;
mod keeper;
mod kept;
pub mod sandbox;
mod stopwatch;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

use std::time::Duration;

pub use cancel::Cancel;
pub use check::{Check, Exit};
pub use environment::{Environment, Variables};
pub use id::ProcessId;
pub use interactive::{Interactive, share_terminal};
pub use keeper::{CANNOT_START, KEEP_COMMAND, keep};
pub use kept::Kept;
pub use stopwatch::Stopwatch;

/// How often a wait looks at its deadline and its cancellation. Output and exits wake it at once.
pub const TICK: Duration = Duration::from_millis(50);

/// What git tells an alias or a hook about the command under way. Passed on, these would point every
/// later git at that repository and that index. `GIT_CONFIG_COUNT` is the user's own, and stays.
pub const SET_BY_GIT: [&str; 22] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REFLOG_ACTION",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// One process that has not exited.
struct Entry {
    pid: i32,
    parent: i32,
    group: i32,
}
