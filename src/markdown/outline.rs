//! A document's headings, and the ranges in which text is not structure.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

/// A heading, and where it stands in the source.
#[derive(Debug, PartialEq)]
pub struct Heading {
    pub level: u8,
    /// Lower-case words alone, so that `**Facts / Context** (shared)` is `facts context`.
    pub key: String,
    pub range: Range<usize>,
}

/// The structure of a document, found once.
#[derive(Debug, Default, PartialEq)]
pub struct Outline {
    /// Those at the top level, not inside a list or a quote.
    pub headings: Vec<Heading>,
    /// Code blocks and HTML comments, in order.
    pub literal: Vec<Range<usize>>,
    /// Where a fence or comment opens that swallows the rest of the document.
    pub unclosed: Option<usize>,
    len: usize,
}

impl Outline {
    pub fn of(source: &str) -> Self {
        let body = source.trim_start_matches('\u{feff}');
        let shift = source.len() - body.len();
        let mut outline = Self { len: source.len(), ..Self::default() };
        let mut depth = 0;
        // A `<placeholder>` is not HTML, which would swallow the heading under it.
        let masked = as_meant(body).replace('<', "\u{1}").replace("\u{1}!--", "<!--");
        for (event, range) in Parser::new_ext(&masked, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(tag) => {
                    let range = range.start + shift..range.end + shift;
                    outline.note(&tag, &source[range.clone()], range, depth == 0);
                    depth += 1;
                }
                Event::End(_) => depth -= 1,
                _ => {}
            }
        }
        outline
    }

    fn note(&mut self, tag: &Tag, text: &str, range: Range<usize>, top_level: bool) {
        let text = text.trim();
        let closed = match tag {
            Tag::Heading { level, .. } if top_level => {
                let title = text.split('(').next().unwrap_or_default();
                let words = title.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty());
                let key = words.collect::<Vec<_>>().join(" ").to_lowercase();
                return self.headings.push(Heading { level: *level as u8, key, range });
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(_)) => {
                let mark = if text.starts_with('~') { '~' } else { '`' };
                let fence = &text[..text.len() - text.trim_start_matches(mark).len()];
                text.rsplit_once('\n').is_some_and(|(_, last)| {
                    last.trim().starts_with(fence) && last.trim().chars().all(|c| c == mark)
                })
            }
            Tag::HtmlBlock if text.starts_with("<!--") => text.contains("-->"),
            _ => return,
        };
        if top_level && !closed {
            self.unclosed = Some(range.start);
        }
        self.literal.push(range);
    }

    /// What lies under heading `index`, its subsections included.
    pub fn body(&self, index: usize) -> Range<usize> {
        let heading = &self.headings[index];
        let next = self.headings[index + 1..].iter().find(|next| next.level <= heading.level);
        heading.range.end..next.map_or(self.len, |next| next.range.start)
    }

    pub fn is_literal(&self, offset: usize) -> bool {
        let at = self.literal.partition_point(|range| range.end <= offset);
        self.literal.get(at).is_some_and(|range| range.contains(&offset))
    }
}

/// One line, and where it stands in the source.
pub struct Line<'a> {
    /// Without its line end.
    pub text: &'a str,
    /// With its line end.
    pub range: Range<usize>,
}

pub fn lines(source: &str, within: Range<usize>) -> impl Iterator<Item = Line<'_>> {
    let mut start = within.start;
    let end = if has_bare_returns(source) { '\r' } else { '\n' };
    source[within].split_inclusive(end).map(move |line| {
        let range = start..start + line.len();
        start = range.end;
        Line { text: line.trim_end_matches(['\r', '\n']), range }
    })
}

/// In columns.
pub fn indent(line: &str) -> usize {
    let blanks = line.chars().take_while(|c| matches!(c, ' ' | '\t'));
    blanks.map(|c| if c == ' ' { 1 } else { 4 }).sum()
}

pub fn line_number(source: &str, offset: usize) -> usize {
    source.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1
}

/// The line end that `source` uses.
pub fn newline(source: &str) -> &'static str {
    match source.split_once('\n') {
        Some((first, _)) if first.ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// Whether every line ends in a carriage return alone.
pub fn has_bare_returns(source: &str) -> bool {
    !source.contains('\n') && source.trim_end().contains('\r')
}

/// `source` for a parser, with every offset kept: a bare carriage return ends a line, and a
/// no-break space after the mark of a heading or an item is a space.
pub fn as_meant(source: &str) -> Cow<'_, str> {
    if !source.contains('\r') && !source.contains('\u{a0}') {
        return source.into();
    }
    let mut meant = String::with_capacity(source.len());
    for (at, c) in source.char_indices() {
        match c {
            '\r' if !source[at..].starts_with("\r\n") => meant.push('\n'),
            '\u{a0}' if meant.ends_with(['#', '-', '*', '+', '.', ')']) => meant.push_str("  "),
            _ => meant.push(c),
        }
    }
    meant.into()
}
