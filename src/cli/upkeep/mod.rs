//! Getting back what a run overwrote, and clearing away what finished runs leave.

pub mod prune;
pub mod restore;
