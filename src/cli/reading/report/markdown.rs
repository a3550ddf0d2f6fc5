//! A report as Markdown for a pull request. Its only HTML is `<br>` in cells and the `<details>`
//! that fold listings away.

use super::page::{Block, TableRow, lane, mark};
use super::{duration, html};
use crate::cli::render;
use crate::markdown::{block, cell, fenced, inline};
use crate::model::text;
use crate::view::report::{Bar, Excerpt};

const BAR_WIDTH: usize = 40;

pub fn render(blocks: &[Block]) -> String {
    blocks.iter().map(spell).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn spell(it: &Block) -> String {
    let item = |line: &String| format!("- {}", block(&text::fold(line)));
    match it {
        Block::Heading(level, title) => format!("{} {}", "#".repeat(*level), inline(title)),
        Block::Text(text) | Block::Aside(text) => block(text),
        Block::List(items) => items.iter().map(item).collect::<Vec<_>>().join("\n"),
        Block::Doubts(title, items) => {
            let items: String = items.iter().map(|line| format!("\n> {}", item(line))).collect();
            format!("> **{title}**{items}")
        }
        Block::Table(head, rows) => {
            let rows: String = rows.iter().map(row).collect();
            format!("| {} |\n|{}{rows}", head.join(" | "), "---|".repeat(head.len()))
        }
        Block::Listing { title, is_diff, body } => listing(title, *is_diff, body),
        Block::Entry(_, title, lines) => {
            format!(
                "### {}\n\n{}",
                inline(title),
                Vec::from_iter(lines.iter().map(item)).join("\n")
            )
        }
        Block::Picture(timeline) => {
            fenced("text", &render::table("", timeline.bars.iter().map(bar)))
        }
    }
}

fn row(row: &TableRow) -> String {
    let spell = |text: &String| text.lines().map(cell).collect::<Vec<_>>().join("<br>");
    format!("\n| {} |", row.cells.iter().map(spell).collect::<Vec<_>>().join(" | "))
}

fn listing(title: &str, is_diff: bool, body: &Excerpt) -> String {
    let mut parts =
        vec![format!("<details><summary>{}</summary>", html::prose(&text::fold(title)))];
    if !body.text.is_empty() {
        parts.push(fenced(if is_diff { "diff" } else { "text" }, &body.text));
    }
    parts.extend(body.remark.as_deref().map(block));
    parts.join("\n\n") + "\n\n</details>"
}

fn bar(bar: &Bar) -> Vec<String> {
    let column = |share: f64| ((share * BAR_WIDTH as f64) as usize).min(BAR_WIDTH - 1);
    let mut cells = ['·'; BAR_WIDTH];
    cells[column(bar.from)..=column(bar.to)].fill('█');
    bar.checks.iter().for_each(|&(at, passed)| cells[column(at)] = mark(passed));
    let (name, drawn) = (text::clip(&bar.name, 28), cells.iter().collect());
    vec![lane(bar.lane).into(), name, drawn, duration(bar.seconds), bar.status.clone()]
}
