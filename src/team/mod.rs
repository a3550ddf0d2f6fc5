//! Many agents on one run: who owns what, and who may hand work to whom.

pub mod artifacts;
pub mod consults;
pub mod delegation;
pub mod envelopes;
pub mod journal;
pub mod person;
pub mod residuals;
pub mod rows;
