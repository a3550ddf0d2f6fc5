//! The store of solutions, and the standing rules.

mod curate;
pub mod lesson;
pub mod solutions;
