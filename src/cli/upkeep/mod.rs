//! Clearing away what finished runs leave.

pub mod prune;
