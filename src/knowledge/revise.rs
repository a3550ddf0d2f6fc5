//! What an older solution becomes when a newer one says much the same.

use super::frontmatter::{Frontmatter, body_of};
use super::yaml_writer;
use crate::markdown;
use crate::model::text;

pub(super) const SUPERSEDED_BY: &str = "superseded_by";

/// `old`, with the symptoms and the text of `new` under its own.
pub fn merged(old: &str, new: &str) -> String {
    let body = text::with_line_feeds(body_of(new));
    let outline = markdown::Outline::of(&body);
    let mut lower = body.clone();
    for heading in
        outline.headings.iter().rev().filter(|it| body[it.range.start..].starts_with('#'))
    {
        lower.insert(heading.range.start, '#');
    }
    let symptoms = Frontmatter::of(new).map(|front| front.words("symptoms")).unwrap_or_default();
    let seen = Some(symptoms)
        .filter(|it| !it.is_empty())
        .map(|it| format!("\nAlso seen as: {}\n", markdown::inline(&it)));
    let added = format!("\n\n{}\n{}", lower.trim(), seen.unwrap_or_default())
        .replace('\n', markdown::newline(old));
    // A command that was killed half-way is given again.
    if old.contains(added.trim()) { old.into() } else { old.trim_end().to_owned() + &added }
}

pub fn superseded(old: &str, by: &str) -> String {
    let line = yaml_writer::field(SUPERSEDED_BY, &by.into());
    let bare = Frontmatter::of(old).map_or(old.into(), |front| front.without(&[SUPERSEDED_BY]));
    Frontmatter::of(&bare)
        .map_or_else(|_| format!("---\n{line}---\n{old}"), |front| front.with(&line))
}
