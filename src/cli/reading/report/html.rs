//! A report as one page that runs no script and asks for nothing outside itself. No text from a
//! run goes into an attribute.

use super::duration;
use super::page::{Block, TableRow, lane, mark};
use crate::markdown::split_code;
use crate::model::text;
use crate::view::report::{Excerpt, TimeChart};

const STYLE: &str = include_str!("page.css");

/// The picture's measures: where its bars start, how wide they may be, and the height of a row.
const LEFT: f64 = 230.0;
const SPAN: f64 = 490.0;
const ROW: usize = 24;

pub fn render(title: &str, blocks: &[Block]) -> String {
    let body: String = blocks.iter().map(|block| spell(block) + "\n").collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>
<style>
{STYLE}</style>
</head>
<body>
{body}</body>
</html>
"#,
        escape(title)
    )
}

fn escape(raw: &str) -> String {
    let safe = text::printable(raw).replace('&', "&amp;").replace('"', "&quot;");
    safe.replace('<', "&lt;").replace('>', "&gt;")
}

/// Text with code spans.
pub fn prose(raw: &str) -> String {
    let piece = |(piece, is_code): (&str, bool)| match is_code {
        true => format!("<code>{}</code>", escape(piece.trim_matches('`').trim())),
        false => escape(piece),
    };
    let line = |line| split_code(line, false).into_iter().map(piece).collect::<String>();
    raw.trim().lines().map(line).collect::<Vec<_>>().join("<br>")
}

fn each<T: AsRef<str>>(tag: &str, items: &[T]) -> String {
    items.iter().map(|item| format!("<{tag}>{}</{tag}>", prose(item.as_ref()))).collect()
}

fn spell(block: &Block) -> String {
    match block {
        Block::Heading(level, title) => format!("<h{level}>{}</h{level}>", prose(title)),
        Block::Text(text) => format!("<p>{}</p>", prose(text)),
        Block::Aside(text) => aside(text),
        Block::List(items) => format!("<ul>{}</ul>", each("li", items)),
        Block::Doubts(title, items) if items.is_empty() => {
            format!(r#"<section class="good"><strong>{title}</strong></section>"#)
        }
        Block::Doubts(title, items) => {
            let items = each("li", items);
            format!(r#"<section class="bad"><strong>{title}</strong><ul>{items}</ul></section>"#)
        }
        Block::Table(head, rows) => {
            let (head, rows) = (each("th", head), rows.iter().map(row).collect::<String>());
            format!("<div class=\"wide\"><table><tr>{head}</tr>\n{rows}</table></div>")
        }
        Block::Listing { title, is_diff, body } => listing(title, *is_diff, body),
        Block::Entry(good, title, lines) => {
            let (tone, title, lines) =
                (good.map_or("plain", tone), prose(title), each("div", lines));
            format!(r#"<section class="{tone}"><strong>{title}</strong>{lines}</section>"#)
        }
        Block::Picture(timeline) => picture(timeline),
    }
}

fn aside(text: &str) -> String {
    format!(r#"<p class="aside">{}</p>"#, prose(text))
}

fn tone(good: bool) -> &'static str {
    if good { "good" } else { "bad" }
}

fn row(row: &TableRow) -> String {
    format!("<tr class=\"{}\">{}</tr>\n", row.good.map_or("plain", tone), each("td", &row.cells))
}

fn listing(title: &str, is_diff: bool, body: &Excerpt) -> String {
    let mut in_header = false;
    let line = |line: &str| {
        in_header = line.starts_with("diff ") || in_header && !line.starts_with("@@");
        let class = match line.chars().next() {
            _ if !is_diff => return escape(line) + "\n",
            Some('d') => "file",
            _ if in_header => "aside",
            Some('+') => "added",
            Some('-') => "removed",
            Some('@') => "aside",
            _ => "same",
        };
        format!("<span class=\"{class}\">{}\n</span>", escape(line))
    };
    let lines: String = body.text.lines().map(line).collect();
    let lines = if lines.is_empty() { lines } else { format!("<pre>{lines}</pre>") };
    let (open, remark) = (if is_diff { " open" } else { "" }, body.remark.as_deref().map(aside));
    let (title, remark) = (prose(title), remark.unwrap_or_default());
    format!("<details{open}><summary>{title}</summary>{lines}{remark}</details>")
}

fn picture(timeline: &TimeChart) -> String {
    let (bottom, x) = (timeline.bars.len() * ROW, |share: f64| LEFT + share * SPAN);
    let mut svg = format!(
        r#"<div class="wide"><svg viewBox="0 0 900 {}" role="img" aria-label="Steps, units and agents over time">"#,
        bottom + ROW
    );
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let (x, y, label) = (x(share), bottom + 16, duration(share * timeline.seconds));
        svg += &format!(
            r#"<line x1="{x}" x2="{x}" y2="{bottom}"/><text class="aside" x="{x}" y="{y}" text-anchor="middle">{label}</text>"#
        );
    }
    for (at, bar) in timeline.bars.iter().enumerate() {
        let (top, middle, base) = (at * ROW + 5, at * ROW + 12, at * ROW + 16);
        let (lane, name) = (lane(bar.lane), escape(&text::clip(&bar.name, 24)));
        let (from, width) = (x(bar.from), (x(bar.to) - x(bar.from)).max(2.0));
        let (right, about) = (x(1.0) + 16.0, format!("{}, {}", duration(bar.seconds), bar.status));
        svg += &format!(
            r#"
<text class="aside" y="{base}">{lane}</text><text x="48" y="{base}">{name}</text>
<rect class="{lane}" x="{from:.1}" y="{top}" width="{width:.1}" height="14" rx="3"/>
<text class="aside" x="{right}" y="{base}">{}</text>"#,
            escape(&about)
        );
        for &(share, passed) in &bar.checks {
            let (x, tone, mark) = (x(share), tone(passed), mark(passed));
            svg += &format!(
                r#"<circle class="{tone}" cx="{x:.1}" cy="{middle}" r="9"/><text class="mark" x="{x:.1}" y="{base}">{mark}</text>"#
            );
        }
    }
    svg + "</svg></div>"
}
