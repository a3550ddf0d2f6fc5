//! Small things done to text from users and models before anyone reads it.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Every run of white space as one space.
pub fn fold(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Every line end as a line feed, wherever the text was typed.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Whether it could drive a terminal or reorder a line.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the control characters, except `keep`.
pub fn escape_controls(text: &str, keep: &[char]) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) && !keep.contains(&c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// Safe to print as it is; lines and tabs stay.
pub fn printable(text: &str) -> String {
    escape_controls(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

/// One line of at most `most` characters.
pub fn clip(text: &str, most: usize) -> String {
    let line = fold(text);
    if line.chars().count() <= most {
        return line;
    }
    line.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// The last `most` bytes or so, where a failing command usually says why.
pub fn tail(text: &str, most: usize) -> String {
    match (text.len().saturating_sub(most)..text.len()).find(|&at| text.is_char_boundary(at)) {
        Some(at) if at > 0 => format!("…{}", &text[at..]),
        _ => text.to_owned(),
    }
}

/// `a, b, c and 4 more`.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `1 unit`, `2 units`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The word that stands for an enum's variant in JSON.
pub fn word(variant: &impl Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().to_owned()
}

/// The variant for a word as people type it: `In progress`, `in_progress`.
pub fn from_word<T: DeserializeOwned>(typed: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(fold(typed).to_lowercase().replace([' ', '_'], "-").into())
}
