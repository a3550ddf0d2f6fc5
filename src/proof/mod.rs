//! A unit from its start to its receipt, and the checks that judge it.

pub mod both_ways;
pub mod branch;
pub mod checks;
pub mod combined;
pub mod commit;
pub mod execute;
pub mod finish;
pub mod holds;
pub mod ignored;
pub mod isolation;
pub mod merge;
mod objections;
pub mod places;
pub mod rehearsal;
pub mod rollback;
mod safekeeping;
pub mod units;
pub mod unreceipted;
pub mod verify;
pub mod worktrees;
