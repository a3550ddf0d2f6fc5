//! What a parser has against a file, with the likely slip named where its own words do not.

use super::text;

pub const CURLY_QUOTES: [char; 4] = ['“', '”', '‘', '’'];

/// Why a JSON or YAML file could not be read, and at which line.
#[derive(Debug)]
pub struct Fault {
    pub line: usize,
    pub message: String,
}

impl Fault {
    /// `slip` gives the fix for a line of this format that has a common mistake.
    pub(super) fn explained(
        source: &str,
        line: usize,
        said: &str,
        slip: fn(&str) -> Option<&'static str>,
    ) -> Self {
        let typed = source.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let pasted = if typed.contains(['“', '”']) {
            Some("use straight quotes, not curly ones")
        } else {
            typed.contains('\u{a0}').then_some("replace the no-break spaces with plain ones")
        };
        // A parser quotes the whole value, however long it is.
        let said = match said.char_indices().nth(600) {
            Some(_) => text::clip(said, 200) + &text::tail(said, 200),
            None => said.to_owned(),
        };
        let fix = slip(typed).or(pasted).map(|fix| format!("; {fix}")).unwrap_or_default();
        Self { line, message: said + &fix }
    }
}
