//! Checks that stand by themselves, outside any workflow.

pub mod assess;
pub mod eval;
pub mod gate;
pub mod pre_commit;
pub mod prove;
