//! A run on its way through a workflow: what it needs next, and what moves it on.

pub mod advice;
mod archive;
pub mod branch;
pub mod catalog;
pub mod decide;
pub mod drift;
pub mod hosted;
pub mod lifecycle;
pub mod outputs;
pub mod person;
pub mod plan;
pub mod residuals;
pub mod review;
pub mod steps;
