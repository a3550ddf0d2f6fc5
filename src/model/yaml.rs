//! Reads YAML within a nesting limit, with errors that know their line.

use serde::de::DeserializeOwned;

const DEEPEST: usize = 64;

pub struct Fault {
    pub line: usize,
    pub message: String,
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    // The parser's time grows with the square of the bracket depth, so it must not see a deep one.
    let mut depth = 0usize;
    for (index, line) in text.lines().enumerate() {
        for byte in line.bytes() {
            match byte {
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > DEEPEST {
                let message = format!("brackets nest deeper than the limit of {DEEPEST}");
                return Err(Fault { line: index + 1, message });
            }
        }
    }
    serde_yaml::from_str(text).map_err(|error| Fault {
        line: error.location().map_or(1, |location| location.line()),
        message: error.to_string(),
    })
}
