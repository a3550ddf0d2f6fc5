//! Keeps text from becoming structure. Only what Markdown would act on is escaped, so that the
//! source still reads well; code spans pass through, since they are text already.

use std::fmt::Display;

use pulldown_cmark::{Event, Parser, Tag};

use crate::model::text;

/// One line, for the middle of a line.
pub fn inline(raw: &str) -> String {
    let line = text::escape_controls(&text::fold(raw), &[]);
    let pieces = split_code(&line, false);
    let prose = || pieces.iter().filter(|(_, is_code)| !is_code).map(|(piece, _)| *piece);
    let pairs_up = |mark| prose().map(|piece| delimiter_runs(piece, mark)).sum::<usize>() > 1;
    let marks: Vec<char> = ['*', '_', '~'].into_iter().filter(|&mark| pairs_up(mark)).collect();
    let mut out = String::with_capacity(line.len());
    for &(piece, is_code) in &pieces {
        for (at, c) in piece.char_indices() {
            let is_mark = marks.contains(&c) && is_delimiter(piece, at, c);
            if !is_code && (is_mark || is_syntax(c, &piece[at + c.len_utf8()..])) {
                out.push('\\');
            }
            out.push(c);
        }
    }
    out
}

fn is_syntax(c: char, rest: &str) -> bool {
    match c {
        '`' => true,
        '\\' => rest.chars().next().is_none_or(|next| next.is_ascii_punctuation()),
        '<' => rest.starts_with(|next: char| next.is_ascii_alphabetic() || "/!?".contains(next)),
        ']' => rest.starts_with(['(', '[', ':']),
        '&' => rest
            .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#')
            .starts_with(';'),
        _ => false,
    }
}

/// How many runs of `mark` could open or close emphasis.
fn delimiter_runs(piece: &str, mark: char) -> usize {
    let starts = piece.match_indices(mark).filter(|(at, _)| !piece[..*at].ends_with(mark));
    starts.filter(|(at, _)| is_delimiter(piece, *at, mark)).count()
}

fn is_delimiter(piece: &str, at: usize, mark: char) -> bool {
    // A long run is escaped without measuring it.
    let before = piece[..at].chars().rev().take(8).find(|&c| c != mark);
    let after = piece[at..].chars().take(8).find(|&c| c != mark);
    let between = |test: fn(char) -> bool| before.is_some_and(test) && after.is_some_and(test);
    !(between(char::is_whitespace) || mark == '_' && between(char::is_alphanumeric))
}

/// Cuts a line into prose and code spans. In `escaped` text, a backslash hides a backtick.
pub fn split_code(line: &str, escaped: bool) -> Vec<(&str, bool)> {
    let ticks = |at: usize| line[at..].bytes().take_while(|&byte| byte == b'`').count();
    let starts = line.match_indices('`').filter(|(at, _)| !line[..*at].ends_with('`'));
    let mut runs: Vec<(usize, usize)> = starts.map(|(at, _)| (ticks(at), at)).collect();
    if runs.is_empty() {
        return vec![(line, false)];
    }
    runs.sort_unstable();
    let (mut pieces, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(&byte) = line.as_bytes().get(at) {
        if byte != b'`' {
            at += if escaped && byte == b'\\' { 2 } else { 1 };
            continue;
        }
        let width = ticks(at);
        match runs.get(runs.partition_point(|run| *run < (width, at + width))) {
            Some(&(found, end)) if found == width => {
                pieces.extend([(&line[start..at], false), (&line[at..end + width], true)]);
                (start, at) = (end + width, end + width);
            }
            _ => at += width,
        }
    }
    pieces.push((&line[start..], false));
    pieces
}

pub fn cell(raw: &str) -> String {
    inline(raw).replace('|', "\\|")
}

/// Lines that may each start a line. List markers stay, because they harm nothing.
pub fn block(raw: &str) -> String {
    let escape = |line: &str| {
        let line = line.trim();
        let is_rule = !line.is_empty() && line.chars().all(|c| "-=*_+|: \t".contains(c));
        let mut rest = line;
        while let Some((marker, after)) = rest.split_once([' ', '\t'])
            && !is_rule
            && is_list_marker(marker)
        {
            rest = after.trim_start();
        }
        let body = inline(rest);
        let opens = is_rule && !body.starts_with('\\') || body.starts_with(['#', '>', '~']);
        format!("{}{}{body}", &line[..line.len() - rest.len()], if opens { "\\" } else { "" })
    };
    raw.trim().lines().map(escape).collect::<Vec<_>>().join("\n")
}

pub fn is_list_marker(word: &str) -> bool {
    let number = word.strip_suffix(['.', ')']).filter(|digits| digits.parse::<u32>().is_ok());
    matches!(word, "-" | "*" | "+") || number.is_some()
}

/// A code span that `value` cannot close.
pub fn code(value: impl Display) -> String {
    let value = text::escape_controls(&value.to_string(), &[]);
    let ticks = "`".repeat(longest_ticks(&value) + 1);
    let pad = if value.contains('`') || value.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{value}{pad}{ticks}")
}

/// A few paths or names for a line of text.
pub fn listed(values: &[impl Display]) -> String {
    text::list(values.iter().map(code), 12)
}

/// A code block that `body` cannot close.
pub fn fenced(language: &str, body: &str) -> String {
    let fence = "`".repeat(longest_ticks(body).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text::printable(body).trim_end())
}

fn longest_ticks(value: &str) -> usize {
    value.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// A whole document as a person reads it on a screen: with no escapes, and its code as it is.
pub fn for_screen(source: &str) -> String {
    let (mut out, mut from) = (String::new(), 0);
    let prose = |text: &str| String::from_iter(text.split_inclusive('\n').map(plain));
    for (event, range) in Parser::new(source).into_offset_iter() {
        if matches!(event, Event::Start(Tag::CodeBlock(_))) {
            out += &(prose(&source[from..range.start]) + &source[range.clone()]);
            from = range.end;
        }
    }
    out + &prose(&source[from..])
}

/// Undoes the escapes above.
pub fn plain(source: &str) -> String {
    let mut out = String::with_capacity(source.len());
    for (piece, is_code) in split_code(source, true) {
        let mut chars = piece.chars().peekable();
        while let Some(c) = chars.next() {
            let is_escape = c == '\\' && !is_code;
            out.push(chars.next_if(|next| is_escape && next.is_ascii_punctuation()).unwrap_or(c));
        }
    }
    out
}
