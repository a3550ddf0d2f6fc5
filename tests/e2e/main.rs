//! End-to-end tests of the binary, with real git and real Pi. Only the model is scripted.

pub mod support;

mod assess;
mod audit;
mod check_boundary;
mod dead_ends;
mod delegation;
mod driver;
mod envelopes;
mod eval;
mod findings;
mod gate;
mod guard;
mod heartbeat;
mod holds;
mod install;
mod layers;
mod ledger_edits;
mod lifecycle;
mod new_run;
mod own_workflows;
mod parallel;
mod plan_build;
mod proof;
mod reading;
mod receipts;
mod rollback;
mod setup;
mod solutions_validate;
mod solutions_write;
mod tdd;
mod templates;
mod weakened_tests;
mod workflows_driven;
mod workflows_hosted;
mod writing;
