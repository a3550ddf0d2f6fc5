//! Banyan coordinates coding agents through plain files. Its interface is its command line, its
//! JSON and its files, so the crate exports only its entry point.

mod boundary;
mod cli;
mod driver;
mod engine;
mod envelope;
mod evidence;
mod flow;
mod fs;
#[cfg(test)]
mod fuzz;
mod gate;
mod git;
mod guard;
mod history;
mod hosts;
mod knowledge;
mod land;
mod ledger;
mod lessons;
mod markdown;
mod model;
mod process;
mod proof;
mod references;
mod run;
mod scratch;
mod team;
mod view;
mod workspace;

pub use cli::main;
