//! Reads YAML within limits on nesting and aliases, with errors that know their line.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde_yaml::Deserializer;

use super::Fault;
use super::typed::Typed;

/// The size limit of a config or a workflow.
pub const LARGEST: u64 = 256 * 1024;
const DEEPEST: usize = 64;
/// A closing bracket in quotes hides depth from the count, so the opening ones are limited too.
const MOST_BRACKETS: usize = 1000;
/// Each alias can multiply the work of the ones before it.
const MOST_ALIASES: usize = 8;

/// Exactly as YAML defines it, for a file that other programs read too.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    within_limits(text, |parser| T::deserialize(parser))
}

/// As people type it, for a file of Banyan's own. It may still have the fence it was copied with.
pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    let lines = text.split_inclusive('\n');
    let bare: String =
        lines.map(|line| if line.starts_with("```") { "\n" } else { line }).collect();
    within_limits(&bare, |parser| T::deserialize(Typed::new(parser)))
}

fn within_limits<T>(
    text: &str,
    read: impl FnOnce(Deserializer) -> Result<T, serde_yaml::Error>,
) -> Result<T, Fault> {
    brackets(text)?;
    aliases(text)?;
    read(Deserializer::from_str(text)).map_err(|error| {
        let second_document = || {
            let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
            let mut later = lines.filter(|(_, line)| !line.starts_with('#')).skip(1);
            later.find(|(_, line)| line.starts_with("---")).map(|(number, _)| number)
        };
        let line = error.location().map(|at| at.line()).or_else(second_document).unwrap_or(1);
        // The fault has its line, and whoever shows it gives that.
        let place =
            error.location().map(|at| format!(" at line {} column {}", at.line(), at.column()));
        let said = error.to_string().replacen(&place.unwrap_or_default(), "", 1);
        Fault::explained(text, line, &said, slip)
    })
}

fn slip(line: &str) -> Option<&'static str> {
    if line.trim_start_matches(' ').starts_with('\t') {
        Some("indent with spaces, not tabs")
    } else if ["[*", ", *", "- *", ": *"].iter().any(|opening| line.contains(opening)) {
        Some("put a value that starts with * in quotes")
    } else {
        line.starts_with("---").then_some("remove this line")
    }
}

fn fault_at(text: &str, offset: usize, message: String) -> Fault {
    Fault { line: text[..offset].matches('\n').count() + 1, message }
}

/// The parser's time grows with the square of the bracket depth, so it must not see a deep one.
fn brackets(text: &str) -> Result<(), Fault> {
    let (mut depth, mut opened) = (0usize, 0);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'[' | b'{' => (depth, opened) = (depth + 1, opened + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > DEEPEST {
            let message = format!("brackets nest deeper than the limit of {DEEPEST}");
            return Err(fault_at(text, at, message));
        }
        if opened > MOST_BRACKETS {
            let message = format!("more brackets open than the limit of {MOST_BRACKETS}");
            return Err(fault_at(text, at, message));
        }
    }
    Ok(())
}

/// The anchors that an alias refers to.
pub fn aliases(text: &str) -> Result<Vec<&str>, Fault> {
    let (mut defined, mut used) = (HashSet::new(), Vec::new());
    for (at, mark) in text.match_indices(['&', '*']) {
        let ends = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-';
        match text[at + 1..].split(ends).next().unwrap_or_default() {
            "" => {}
            name if mark == "&" => drop(defined.insert(name)),
            name => used.extend(defined.contains(name).then_some(name)),
        }
        if used.len() > MOST_ALIASES {
            let message =
                format!("more YAML aliases than the limit of {MOST_ALIASES}: write the values out");
            return Err(fault_at(text, at, message));
        }
    }
    Ok(used)
}

/// The line, counted from 1, on which `key` is first set at or after index `from`.
pub fn line_of(lines: &[&str], from: usize, key: &str) -> usize {
    let holds = |at: &usize| {
        let typed = lines[*at].split_once(':').map_or("", |(typed, _)| typed);
        typed.trim_matches([' ', '-', '"', '\'']).eq_ignore_ascii_case(key)
    };
    (from..lines.len()).find(holds).unwrap_or(from) + 1
}
