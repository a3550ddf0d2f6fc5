//! Starting a run that follows a workflow, replying to it, and ending it.

mod consult;
pub mod execute;
pub mod kill;
pub mod land;
mod progress;
pub mod queue;
pub mod review;
pub mod workflows;
