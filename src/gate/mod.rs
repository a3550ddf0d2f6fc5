//! The mechanical gates. Each takes values and returns what is wrong with them.

pub mod document;
pub mod findings;
pub mod plan;
pub mod review;
pub mod runner;
pub mod weakening;

use regex::Regex;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
pub mod brief;
pub mod contract;
pub mod security;
pub mod workflow;
