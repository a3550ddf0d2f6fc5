//! A run on its way through a workflow: what it needs next, and what moves it on.

pub mod advice;
mod approval;
mod archive;
pub mod caller;
pub mod catalog;
mod completion;
pub mod config_watch;
pub mod decide;
pub mod hosted;
pub mod intake;
pub mod kinds;
pub mod lifecycle;
pub mod mend;
pub mod new_run;
pub mod orders;
pub mod outputs;
pub mod plan;
pub mod prompt;
pub mod prove;
pub mod prune;
pub mod repair;
pub mod review;
pub mod shown;
pub mod steps;
pub mod tasks;
pub mod unattended;
pub mod unit_moves;
