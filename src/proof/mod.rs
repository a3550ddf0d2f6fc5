//! A unit from its start to its receipt, and the checks that judge it.

pub mod attribution;
pub mod branch;
pub mod checks;
pub mod combined;
mod commit;
pub mod holds;
pub mod rollback;
pub mod units;
pub mod verify;
pub mod weakening;
pub mod worktrees;
