//! `new-run`, `check-boundary` and `heartbeat`, whose output and exit codes existing skills rely on.

pub mod check_boundary;
pub mod heartbeat;
pub mod new_run;
