//! The mechanical gates. Each takes values and returns what is wrong with them.

pub mod brief;
pub mod contract;
pub mod document;
pub mod findings;
pub mod panel;
pub mod plan;
pub mod review;
pub mod runner;
pub mod security;
#[cfg(test)]
mod tests;
pub mod weakening;
pub mod workflow;

use regex::Regex;

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
