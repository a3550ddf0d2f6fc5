//! Unquoted text that YAML cuts short, takes for something else or refuses. The parsed value no
//! longer shows what was lost, so this reads the raw lines.

use super::defect::Defect;
use super::frontmatter::{Frontmatter, KeyLines};
use super::{vocabulary, yaml_writer};
use crate::model::text;

/// Fields of one word, after which ` # …` can only be a comment.
const ONE_WORD: [&str; 6] =
    ["date", "problem_type", "severity", "resolution_type", "status", "claim_type"];

pub fn find(front: &Frontmatter, entry: &KeyLines) -> Vec<Defect> {
    let mut defects = Vec::new();
    // Lines indented past this continue a block, a quoted text or a bracketed list.
    let mut continues_past = None;
    for (number, line) in front.lines(entry) {
        let content = line.text.trim();
        let indent = line.text.len() - line.text.trim_start().len();
        let continues = continues_past.is_some_and(|past| indent > past);
        if content.is_empty() || content.starts_with('#') || continues {
            continue;
        }
        let item = content.strip_prefix("- ").map(str::trim_start);
        let pair = split_pair(item.unwrap_or(content));
        let is_record = |key: &str| {
            vocabulary::most_items(entry.key).is_none()
                && key
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c))
        };
        let (value, may_start_a_value) = match (item, pair) {
            (Some(_), Some((key, value))) if is_record(key) => (value, true),
            (Some(item), _) => (item, true),
            (None, Some((_, value))) => (value, true),
            (None, None) => (content, false),
        };
        let is_enclosed = value.starts_with(['"', '\'', '[', '{', '|', '>']);
        continues_past = (is_enclosed && may_start_a_value).then_some(indent);
        if !is_enclosed {
            let anchors = may_start_a_value.then_some(&front.anchors[..]);
            defects.extend(trap(number, entry.key, value, anchors));
        }
    }
    defects
}

fn split_pair(text: &str) -> Option<(&str, &str)> {
    let key_end = match text.chars().next()? {
        quote @ ('"' | '\'') => text[1..].find(quote)? + 2,
        '[' | '{' => return None,
        _ => text.find(": ").or(text.strip_suffix(':').map(str::len))?,
    };
    Some((&text[..key_end], text[key_end..].strip_prefix(':')?.trim_start()))
}

/// `anchors` is `None` on a line that continues a value, whose first character means nothing.
fn trap(line: usize, key: &str, value: &str, anchors: Option<&[&str]>) -> Option<Defect> {
    let first = value.chars().next()?;
    let fix = || format!("quote it, as in {}", yaml_writer::quoted(&text::clip(value, 120)));
    if let Some(anchors) = anchors.filter(|_| "`*@%!&".contains(first)) {
        let name = value[1..].split(' ').next().unwrap_or_default();
        let is_meant = "*&".contains(first) && anchors.contains(&name);
        let message =
            format!("YAML does not read a value that starts with {first} as text: {}", fix());
        return (!is_meant).then(|| Defect::error(line, message));
    }
    let hash =
        value.match_indices('#').find(|(at, _)| *at == 0 || value[..*at].ends_with([' ', '\t']));
    let (kept, lost) = value.split_at(hash.map_or(value.len(), |(at, _)| at));
    if kept.contains(": ") || kept.trim_end().ends_with(':') {
        return Some(Defect::error(
            line,
            format!("YAML reads the colon as the start of a map: {}", fix()),
        ));
    }
    let is_error = lost.len() > 1 && !lost.starts_with("# ");
    let is_comment = lost.is_empty() || kept.is_empty() && !is_error || ONE_WORD.contains(&key);
    let message = format!("YAML drops everything from the #: {}", fix());
    (!is_comment).then_some(Defect { line, is_error, message })
}
