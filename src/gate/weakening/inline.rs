//! What else is checked inside a source file, where it is only read: the rows of a Rust test's table,
//! and the examples in Rust's and Python's documentation.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::source::MaskedSource;
use crate::gate::pattern;

/// The items with a literal in them of each array, and the cases in attributes.
pub(super) fn rows(source: &MaskedSource) -> Vec<Range<usize>> {
    static OPENS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:=|\bin)\s*&?(?:vec!)?\[|#\[((?:test_)?case)\b"));
    static LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#""|\b(?:\d|true\b|false\b)"#));
    let mut rows = Vec::new();
    for found in OPENS.captures_iter(&source.mask) {
        let mut at = found.get(1).map_or(found.get_match().end(), |it| it.start());
        loop {
            at = source.mask.len() - source.mask[at..].trim_start().len();
            let row = source.statement(at, b",");
            at = row.end + 1;
            rows.extend(LITERAL.is_match(&source.mask[row.clone()]).then_some(row));
            if source.mask.as_bytes().get(at - 1) != Some(&b',') {
                break;
            }
        }
    }
    rows
}

/// `text` with every byte blanked but those of the examples that `cargo test` runs and expects to pass.
pub(super) fn examples(text: &str) -> String {
    let (mut code, mut is_run) = (String::new(), None);
    for line in text.split_inclusive('\n') {
        let doc = ["///", "//!"].iter().find_map(|mark| line.trim_start().strip_prefix(mark));
        let fence = doc.and_then(|doc| doc.trim().strip_prefix("```"));
        let is_plain = |word: &str| matches!(word.trim(), "" | "rust") || word.contains("edition");
        is_run = match (doc, fence, is_run) {
            (Some(_), Some(words), None) => {
                Some(words.trim_start_matches('`').split(',').all(is_plain))
            }
            (Some(_), None, open) => open,
            _ => None,
        };
        let kept = doc.filter(|_| is_run == Some(true) && fence.is_none());
        let kept = kept.unwrap_or(&line[line.trim_end_matches('\n').len()..]);
        code += &(" ".repeat(line.len() - kept.len()) + kept);
    }
    code
}

/// Python's examples that print something: the line where each starts, and its code and output on one line.
pub(super) fn doctests(text: &str) -> Vec<(usize, String)> {
    let mut lines = text.lines().map(str::trim).zip(1..).peekable();
    let mut found = Vec::new();
    while let Some((first, number)) = lines.find(|(line, _)| line.starts_with(">>> ")) {
        let (mut code, mut prints) = (first.to_owned(), String::new());
        while let Some((more, _)) = lines.next_if(|(line, _)| line.starts_with("... ")) {
            code += more[3..].trim_start();
        }
        while let Some((line, _)) = lines.next_if(|it| !it.0.is_empty() && !it.0.starts_with(">>>"))
        {
            let inside = line.split_once("\"\"\"").or(line.split_once("'''"));
            prints = format!("{prints} {}", inside.map_or(line, |it| it.0));
            if inside.is_some() {
                break;
            }
        }
        found.extend((!prints.trim().is_empty()).then(|| (number, code + prints.trim_end())));
    }
    found
}
