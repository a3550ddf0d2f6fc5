//! `ledger.md` as values: read from text that anyone may have written, and edited by splicing, so
//! that no byte outside an edit changes. Reading never fails; an ambiguous write is refused.

mod edit;
mod scaffold;
mod table;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::ops::Range;

pub use edit::{Edit, apply};
pub use scaffold::Scaffold;
pub use table::{Cells, Row};

use crate::markdown::{self, Line, Outline, indent};
use crate::model::{Actor, Code, Error, Result, Time, stamp};

/// One of the ledger's sections that Banyan reads or writes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Section {
    Objective,
    Plan,
    Facts,
    Units,
    Log,
    Questions,
}

impl Section {
    const ALL: [Self; 6] =
        [Self::Objective, Self::Plan, Self::Facts, Self::Units, Self::Log, Self::Questions];

    fn title(self) -> &'static str {
        match self {
            Self::Objective => "Objective",
            Self::Plan => "Plan",
            Self::Facts => "Facts / Context",
            Self::Units => "Units",
            Self::Log => "Log",
            Self::Questions => "Open questions",
        }
    }

    fn named(key: &str) -> Option<Self> {
        Some(match key.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ') {
            "objective" => Self::Objective,
            "plan" => Self::Plan,
            "facts context" | "facts and context" | "facts" => Self::Facts,
            "units" => Self::Units,
            "log" => Self::Log,
            "open questions" | "questions" => Self::Questions,
            _ => return None,
        })
    }
}

/// A bullet with its continuation lines.
pub struct Item<'a> {
    source: &'a str,
    pub range: Range<usize>,
}

impl Item<'_> {
    pub fn text(&self) -> String {
        markdown::plain(&crate::model::text::fold(self.parts().1))
    }

    /// Its marker, and the source after that.
    fn parts(&self) -> (&str, &str) {
        split_marker(&self.source[self.range.clone()]).unwrap_or_default()
    }
}

fn split_marker(line: &str) -> Option<(&str, &str)> {
    let (marker, rest) = line.trim().split_once(char::is_whitespace)?;
    markdown::is_list_marker(marker).then_some((marker, rest.trim()))
}

pub fn log_line(time: Time, actor: &Actor, message: &str) -> String {
    format!("{} {actor}: {message}", stamp(time))
}

/// The text of a ledger, with its sections found.
pub struct Ledger<'a> {
    source: &'a str,
    outline: Outline,
    /// Each heading that opens a section, by its index in the outline, in order.
    sections: Vec<(usize, Section)>,
    line_ends: OnceCell<Vec<usize>>,
}

/// Level two wins, and a `### Log` inside a section of the user's own is part of that section.
fn sections(outline: &Outline) -> Vec<(usize, Section)> {
    let mut found = Vec::new();
    let mut above: Vec<(u8, Option<Section>)> = Vec::new();
    for (at, heading) in outline.headings.iter().enumerate() {
        let named = Section::named(&heading.key);
        above.retain(|(level, _)| *level < heading.level);
        if above.last() != Some(&(2, None)) {
            found.extend(named.map(|section| (at, section)));
        }
        above.push((heading.level, named));
    }
    for section in Section::ALL {
        let is_usual = |at: usize| outline.headings[at].level == 2;
        if found.iter().any(|&(at, named)| named == section && is_usual(at)) {
            found.retain(|&(at, named)| named != section || is_usual(at));
        }
    }
    found
}

impl<'a> Ledger<'a> {
    pub fn parse(source: &'a str) -> Self {
        let outline = Outline::of(source);
        Self { source, sections: sections(&outline), outline, line_ends: OnceCell::new() }
    }

    fn headings(&self, section: Section) -> Vec<usize> {
        self.sections.iter().filter(|(_, named)| *named == section).map(|(at, _)| *at).collect()
    }

    /// The text under a heading, up to the next section of the ledger at any level.
    fn span(&self, at: usize) -> Range<usize> {
        let body = self.outline.body(at);
        let next = self.sections.get(self.sections.partition_point(|(other, _)| *other <= at));
        let next = next.map(|(next, _)| self.outline.headings[*next].range.start);
        body.start..next.map_or(body.end, |next| next.min(body.end))
    }

    fn spans(&self, section: Section) -> Vec<Range<usize>> {
        self.headings(section).into_iter().map(|at| self.span(at)).collect()
    }

    /// The one place where `section` can be written, if it exists.
    fn writable(&self, section: Section) -> Result<Option<Range<usize>>> {
        if markdown::has_bare_returns(self.source) {
            let why = "the lines end in a bare carriage return";
            return Err(self.ambiguous(0, why, "Save the file with LF or CRLF line ends"));
        }
        let headings = self.headings(section);
        if let [_, second, ..] = headings[..] {
            let why = format!("a second \"{}\" section starts here", section.title());
            let start = self.outline.headings[second].range.start;
            return Err(self.ambiguous(start, &why, "Merge the two sections"));
        }
        let span = headings.first().map(|&at| self.span(at));
        match self.outline.unclosed {
            Some(at) if span.as_ref().is_none_or(|span| at < span.end) => Err(self.ambiguous(
                at,
                "a code fence or comment opens here and never closes",
                "Close it",
            )),
            _ => Ok(span),
        }
    }

    fn ambiguous(&self, offset: usize, why: &str, remedy: &str) -> Error {
        Error::new(
            Code::LedgerAmbiguous,
            format!("ledger.md:{}: {why} (line {0})", self.line(offset)),
        )
        .hint(format!("{remedy}, then run the command again. Nothing was written."))
    }

    pub fn line(&self, offset: usize) -> usize {
        let find = || self.source.match_indices('\n').map(|(at, _)| at).collect();
        self.line_ends.get_or_init(find).partition_point(|&end| end < offset) + 1
    }

    /// The lines of `span` that are not in a code block or comment.
    fn prose(&self, span: Range<usize>) -> impl Iterator<Item = Line<'a>> {
        markdown::lines(self.source, span).filter(|line| {
            !self.outline.is_literal(line.range.start + line.text.len().saturating_sub(1))
        })
    }

    pub fn objective(&self) -> String {
        self.text(Section::Objective)
    }

    pub fn text(&self, section: Section) -> String {
        let span = self.spans(section).into_iter().next().unwrap_or_default();
        let lines = self.source[span].trim().lines().map(markdown::plain);
        lines.collect::<Vec<_>>().join("\n")
    }

    pub fn items(&self, section: Section) -> Vec<Item<'a>> {
        let mut items: Vec<Item> = Vec::new();
        for line in self.spans(section).into_iter().flat_map(|span| self.prose(span)) {
            let continues = |last: &Item| {
                last.range.end == line.range.start
                    && indent(line.text) >= indent(&self.source[last.range.clone()]) + 2
            };
            match items.last_mut() {
                Some(last) if continues(last) => {
                    last.range.end = line.range.end;
                }
                _ if split_marker(line.text).is_some() => {
                    items.push(Item { source: self.source, range: line.range });
                }
                _ => {}
            }
        }
        items
    }

    /// Open questions, without the `(none)` and `<placeholder>` bullets that templates leave.
    pub fn questions(&self) -> Vec<Item<'a>> {
        let is_filler = |item: &Item| {
            let raw = item.parts().1;
            let word = raw.trim_matches(|c: char| c.is_ascii_punctuation()).to_lowercase();
            matches!(word.as_str(), "none" | "none yet")
                || raw.starts_with('<') && raw.ends_with('>')
        };
        self.items(Section::Questions).into_iter().filter(|item| !is_filler(item)).collect()
    }
}
