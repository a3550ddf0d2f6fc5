//! What makes a Markdown document unfinished, read from its structure. Nothing inside code or a
//! comment counts, and no sentence is judged by its words.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use serde::Serialize;

use super::pattern;
use crate::markdown;
use crate::model::text;

/// A line at which a document is not done, and why.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Unfinished {
    pub line: usize,
    pub message: String,
}

static FRONTMATTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\A\s*(?:---[ \t]*\n(?:(?:#.*\n)*[\w-]+:(?s:.*?)\n)??(?:---|\.\.\.)|\+\+\+\n(?s:.*?)\+\+\+)[ \t]*(?:\n|\z)",
    )
});
static MARKER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\[\s*fill\s*(?:\]|[:：][^\]\n]*\]?)|\[(?-i:FILL)\s[^\]\n]*\]?"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<!--.*?(?:-->|\z)"));
/// Two patterns, because as one, each `<code>` after an unclosed `<pre>` would scan to the end.
static HTML_PRE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?is)<pre(?-u:\b).*?</pre>"));
static HTML_CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?is)<code(?-u:\b).*?</code>"));
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"</?[a-zA-Z][^<>]*>|&nbsp;"));
static EMBED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)<(?:img|video|svg)\b"));
static BOX: LazyLock<Regex> = LazyLock::new(|| pattern(r"\A\[[ \t\u{a0}]*\](?:\s|\z)"));
static EVIDENCE_HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\A[\W\d]*evidence\b|\bevidence\W*\z"));
static EVIDENCE_LABEL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\A\s*evidence\s*[:：]"));
/// The whole of a line that only holds a place.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\A[\s\p{P}]*(?:tbd|tba|tbc|todo|n/a|none|pending|x{3,}|<[^<>:@]*>|\{\{.*\}\})?[\s\p{P}]*\z",
    )
});

const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);

/// Stands for a code span or an image in a line's text.
const OPAQUE: char = '\u{fffc}';

#[derive(Clone, Copy, PartialEq)]
enum PieceKind {
    Heading(usize),
    Prose,
    Code,
    /// The head of a table, which promises content and is none.
    Columns,
}

/// A heading, a line of prose or a code block, as a reader sees it.
struct Piece {
    kind: PieceKind,
    text: String,
    line: usize,
    /// Where the innermost list item around it ends.
    item_end: Option<usize>,
    start: usize,
}

impl Piece {
    fn is_content(&self) -> bool {
        matches!(self.kind, PieceKind::Prose | PieceKind::Code) && !self.text.trim().is_empty()
    }

    fn label_end(&self) -> Option<usize> {
        EVIDENCE_LABEL.find(&self.text).filter(|_| self.kind == PieceKind::Prose).map(|it| it.end())
    }

    fn is_evidence(&self) -> bool {
        self.is_content() && !PLACEHOLDER.is_match(&self.text[self.label_end().unwrap_or(0)..])
    }
}

/// In the order of their lines.
pub fn check(source: &str) -> Vec<Unfinished> {
    let source = text::with_line_feeds(source.trim_start_matches('\u{feff}'));
    let source = markdown::as_meant(&source);
    let mut reader = PieceReader::new(&source);
    let front = FRONTMATTER.find(&source).map_or(0, |found| found.end());
    reader.markers_in(0..front);
    reader.read(front);
    reader.evidence_columns(front);
    let PieceReader { pieces, mut faults, .. } = reader;

    let headings =
        pieces.iter().filter(|piece| matches!(piece.kind, PieceKind::Heading(_))).count();
    if headings <= 1 && !pieces.iter().any(Piece::is_content) {
        faults.push(Unfinished { line: 1, message: "the document is empty".into() });
    } else {
        for (at, piece) in pieces.iter().enumerate() {
            let message = emptiness(piece, &pieces[at + 1..], at == 0);
            faults.extend(message.map(|message| Unfinished { line: piece.line, message }));
        }
    }
    faults.sort_by_key(|fault| fault.line);
    faults
}

fn emptiness(piece: &Piece, rest: &[Piece], is_first: bool) -> Option<String> {
    if let PieceKind::Heading(level) = piece.kind {
        let mut body = rest
            .iter()
            .take_while(|next| !matches!(next.kind, PieceKind::Heading(it) if it <= level));
        let name = text::clip(&piece.text, 60);
        let is_title = is_first && level == 1 && !rest.is_empty();
        return if EVIDENCE_HEADING.is_match(&piece.text) {
            (!body.any(Piece::is_evidence)).then(|| format!("empty evidence under \"{name}\""))
        } else {
            (!is_title && !body.any(Piece::is_content)).then(|| format!("empty section \"{name}\""))
        };
    }
    let after = &piece.text[piece.label_end()?..];
    static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\A\p{Lu}[\w ]{0,24}:(?:\s|\z)"));
    // A bare label is answered by what comes next, unless that is the next item or the next field.
    let answers = |next: &Piece| {
        let is_field = next.kind == PieceKind::Prose
            && next.item_end == piece.item_end
            && FIELD.is_match(&next.text);
        next.is_evidence() && !is_field && piece.item_end.is_none_or(|end| next.start < end)
    };
    let next = rest.iter().find(|next| {
        matches!(next.kind, PieceKind::Heading(_) | PieceKind::Code) || next.is_content()
    });
    let is_given = piece.is_evidence() || after.trim().is_empty() && next.is_some_and(answers);
    (!is_given).then(|| "empty evidence after \"Evidence:\"".into())
}

struct PieceReader<'a> {
    source: &'a str,
    line_ends: Vec<usize>,
    pieces: Vec<Piece>,
    faults: Vec<Unfinished>,
    item_ends: Vec<usize>,
    /// The last piece takes more text.
    is_open: bool,
}

impl<'a> PieceReader<'a> {
    fn new(source: &'a str) -> Self {
        let line_ends = source.match_indices('\n').map(|(at, _)| at).collect();
        let (pieces, faults, item_ends) = Default::default();
        Self { source, line_ends, pieces, faults, item_ends, is_open: false }
    }

    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    fn fault(&mut self, offset: usize, message: String) {
        self.faults.push(Unfinished { line: self.line(offset), message });
    }

    fn open(&mut self, kind: PieceKind, start: usize) {
        let (line, item_end) = (self.line(start), self.item_ends.last().copied());
        self.pieces.push(Piece { kind, text: String::new(), line, item_end, start });
        self.is_open = true;
    }

    fn push(&mut self, text: &str, start: usize) {
        if !self.is_open {
            self.open(PieceKind::Prose, start);
        }
        self.pieces.last_mut().expect("a piece is open").text.push_str(text);
    }

    fn markers_in(&mut self, range: Range<usize>) {
        for marker in MARKER.find_iter(&self.source[range.clone()]) {
            let message = format!("unfilled marker {}", text::clip(marker.as_str(), 60));
            self.fault(range.start + marker.start(), message);
        }
    }

    fn read(&mut self, from: usize) {
        // Text that is not code, a comment or the text of a link; neighbours are joined.
        let mut prose: Vec<Range<usize>> = Vec::new();
        let (mut in_code, mut item_starts) = (false, false);

        for (event, range) in Parser::new_ext(&self.source[from..], OPTIONS).into_offset_iter() {
            let range = range.start + from..range.end + from;
            if item_starts && !matches!(event, Event::Start(Tag::Paragraph)) {
                item_starts = false;
                if matches!(event, Event::Text(_)) && BOX.is_match(&self.source[range.start..]) {
                    let line = self.source[range.start..].lines().next().unwrap_or_default();
                    self.fault(range.start, format!("unticked box {}", text::clip(line, 60)));
                }
            }
            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    self.open(PieceKind::Heading(level as usize), range.start);
                }
                Event::Start(Tag::CodeBlock(_)) => {
                    self.open(PieceKind::Code, range.start);
                    in_code = true;
                }
                Event::Start(Tag::TableHead) => self.open(PieceKind::Columns, range.start),
                Event::Start(Tag::Item) => {
                    self.item_ends.push(range.end);
                    (item_starts, self.is_open) = (true, false);
                }
                Event::Start(Tag::HtmlBlock) => self.html(range, &mut prose),
                Event::Start(Tag::Image { .. }) => self.push(&OPAQUE.to_string(), range.start),
                Event::Code(code) => {
                    let is_heading = self.is_open
                        && self.pieces.last().is_some_and(|it| it.kind != PieceKind::Prose);
                    let shown = is_heading || PLACEHOLDER.is_match(&code);
                    self.push(&if shown { code.to_string() } else { OPAQUE.into() }, range.start);
                }
                Event::InlineHtml(html) if EMBED.is_match(&html) => {
                    self.push(&OPAQUE.to_string(), range.start);
                }
                Event::Text(words) => {
                    self.push(&words, range.start);
                    match prose.last_mut() {
                        _ if in_code => {}
                        // A backslash that escapes a bracket lies between two pieces of text.
                        Some(last)
                            if matches!(
                                self.source.get(last.end..range.start),
                                Some("" | "\\")
                            ) =>
                        {
                            last.end = range.end;
                        }
                        _ => prose.push(range),
                    }
                }
                Event::End(TagEnd::Item) => {
                    self.item_ends.pop();
                    self.is_open = false;
                }
                Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough)
                | Event::End(TagEnd::Link | TagEnd::Image | TagEnd::TableCell) => {}
                Event::Start(Tag::Paragraph | Tag::List(_))
                | Event::End(_)
                | Event::SoftBreak
                | Event::HardBreak => (in_code, self.is_open) = (false, false),
                _ => {}
            }
        }
        prose.into_iter().for_each(|range| self.markers_in(range));
    }

    fn evidence_columns(&mut self, from: usize) {
        let (mut wanted, mut in_head, mut column, mut cell) = (Vec::new(), false, 0, String::new());
        for (event, range) in Parser::new_ext(&self.source[from..], OPTIONS).into_offset_iter() {
            match event {
                Event::Start(Tag::TableHead) => (wanted, in_head) = (Vec::new(), true),
                Event::Start(Tag::TableRow) => (in_head, column) = (false, 0),
                Event::Start(Tag::TableCell) => cell.clear(),
                Event::Text(words) | Event::Code(words) => cell += &words,
                Event::Start(Tag::Image { .. }) => cell.push(OPAQUE),
                Event::End(TagEnd::TableCell) if in_head => {
                    wanted.push(EVIDENCE_HEADING.is_match(&cell))
                }
                Event::End(TagEnd::TableCell) => {
                    if wanted.get(column) == Some(&true) && PLACEHOLDER.is_match(&cell) {
                        // A cell that the row leaves out is placed after the row's end.
                        self.fault(
                            (from + range.start).saturating_sub(1),
                            "empty evidence in a table".into(),
                        );
                    }
                    column += 1;
                }
                _ => {}
            }
        }
    }

    fn html(&mut self, range: Range<usize>, prose: &mut Vec<Range<usize>>) {
        let blank = |found: &regex::Captures| " ".repeat(found[0].len());
        let visible = COMMENT.replace_all(&self.source[range.clone()], blank);
        let outside_pre = HTML_PRE.replace_all(&visible, blank);
        let outside_code = HTML_CODE.replace_all(&outside_pre, blank);
        let shifted = |it: regex::Match| range.start + it.start()..range.start + it.end();
        prose.extend(MARKER.find_iter(&outside_code).map(shifted));
        self.is_open = false;
        self.push(&TAG.replace_all(&EMBED.replace_all(&visible, "\u{fffc}$0"), ""), range.start);
    }
}
