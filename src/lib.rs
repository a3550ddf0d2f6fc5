//! Banyan coordinates coding agents through plain files. Its interface is its command line, its
//! JSON and its files, so the crate exports only its entry point.

mod boundary;
mod cli;
mod driver;
mod envelope;
mod fs;
#[cfg(test)]
mod fuzz;
mod gate;
mod git;
mod guard;
mod knowledge;
mod ledger;
mod markdown;
mod model;
mod ops;
mod process;
mod references;
mod run;
mod workflow;
mod workspace;

pub use cli::main;
