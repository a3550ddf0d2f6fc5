//! A unit from its start to its receipt, and the checks that judge it.

pub mod branch;
pub mod checks;
pub mod combined;
mod commit;
mod execute;
pub mod finish;
pub mod holds;
mod ignored;
mod merge;
pub mod places;
pub mod rehearsal;
pub mod rollback;
pub mod units;
pub mod unreceipted;
pub mod verify;
pub mod weakening;
pub mod worktrees;
