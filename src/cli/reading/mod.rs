//! The commands that show a run and change nothing themselves.

pub mod audit;
pub mod diff;
pub mod findings;
pub mod inbox;
pub mod report;
pub mod runs;
pub mod status;
pub mod transcript;
pub mod watch;
