//! The commands that write to a run: its log, rows, units, envelopes and files.

pub mod artifact;
pub mod close;
pub mod envelope;
pub mod journal;
mod receipts;
pub mod unit;
