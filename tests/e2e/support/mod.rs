//! What the tests stand on: a sealed sandbox, a sample project and a scripted model.
//!
//! A test starts with `use crate::support::*;` and reads like this:
//!
//! ```text
//! let s = Sandbox::new();
//! s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
//! s.model.queue("builder", [implement("mul"), say("Done.")]);
//! s.banyan(&["run", OBJECTIVE, "--auto"]).exits(0);
//! assert_eq!(s.unit_status("U1"), "done");
//! ```

mod agents;
mod command;
mod documents;
mod model;
mod reply;
mod sample;
mod sandbox;
mod terminal;
mod wires;

pub use agents::*;
pub use command::*;
pub use documents::*;
pub use model::*;
pub use reply::*;
pub use sample::*;
pub use sandbox::*;
pub use serde_json::{Value, json};
pub use terminal::*;

/// Asserts that `text` holds `part`.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Asserts that `text` does not hold `part`.
#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

/// One string field of every object in a JSON array.
#[track_caller]
pub fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    let rows = rows.as_array().unwrap_or_else(|| panic!("not an array: {rows}"));
    rows.iter()
        .map(|row| row[field].as_str().unwrap_or_else(|| panic!("no {field} in {row}")))
        .collect()
}
