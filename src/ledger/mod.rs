//! `ledger.md` as values: read from text that anyone may have written, and edited by splicing, so
//! that no byte outside an edit changes. Reading never fails; an ambiguous write is refused.

mod edit;
mod scaffold;
mod table;

use std::ops::Range;

pub use edit::{Edit, apply};
pub use scaffold::Scaffold;
pub use table::{Cells, Row};

use crate::markdown::{self, Line, Outline};
use crate::model::{Actor, Code, Error, Result, Time, stamp};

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

fn indent(line: &str) -> usize {
    let blanks = line.chars().take_while(|c| matches!(c, ' ' | '\t'));
    blanks.map(|c| if c == ' ' { 1 } else { 4 }).sum()
}

pub fn log_line(time: Time, actor: &Actor, message: &str) -> String {
    format!("{} {actor}: {message}", stamp(time))
}

pub struct Ledger<'a> {
    source: &'a str,
    outline: Outline,
}

impl<'a> Ledger<'a> {
    pub fn parse(source: &'a str) -> Self {
        Self { source, outline: Outline::of(source) }
    }

    /// The headings for `section`. Level two wins, and a `### Log` inside a section of the user's
    /// own is part of that section.
    fn headings(&self, section: Section) -> Vec<usize> {
        let all = &self.outline.headings;
        let named = (0..all.len()).filter(|&at| Section::named(&all[at].key) == Some(section));
        let (usual, mut others): (Vec<usize>, Vec<usize>) =
            named.partition(|&at| all[at].level == 2);
        others.retain(|&at| {
            let parent = all[..at].iter().rfind(|above| above.level < all[at].level);
            parent.is_none_or(|parent| parent.level != 2 || Section::named(&parent.key).is_some())
        });
        if usual.is_empty() { others } else { usual }
    }

    /// The text under a heading, up to the next section of the ledger at any level.
    fn span(&self, at: usize) -> Range<usize> {
        let body = self.outline.body(at);
        let later = Section::ALL.into_iter().flat_map(|section| self.headings(section));
        let starts =
            later.filter(|&other| other > at).map(|i| self.outline.headings[i].range.start);
        body.start..starts.fold(body.end, usize::min)
    }

    fn spans(&self, section: Section) -> Vec<Range<usize>> {
        self.headings(section).into_iter().map(|at| self.span(at)).collect()
    }

    /// The one place where `section` can be written, if it exists.
    fn writable(&self, section: Section) -> Result<Option<Range<usize>>> {
        if !self.source.contains('\n') && self.source.trim_end().contains('\r') {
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
        markdown::line_number(self.source, offset)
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
