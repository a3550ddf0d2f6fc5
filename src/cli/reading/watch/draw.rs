//! Lays the view out on a screen of any size. Every text from a file passes `safe` or `wrap`.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Row, Table};

use super::pane::wrap;
use super::span;
use super::view::{List, Open, View};
use crate::model::text;
use crate::view::board;
use crate::view::overview::Overview;

pub fn draw(frame: &mut Frame, view: &mut View) {
    let message = message(view, frame.area().width.into());
    let [body, said, keys] =
        Layout::vertical([Fill(1), Length(message.len() as u16), Length(1)]).areas(frame.area());
    frame.render_widget(hints(view), keys);
    if let Some(last) = message.last().filter(|_| view.prompt.is_some() && !said.is_empty()) {
        frame.set_cursor_position((last.width() as u16, said.bottom() - 1));
    }
    frame.render_widget(Paragraph::new(message).bold().fg(Color::Yellow), said);
    // What is being decided gets the whole screen.
    let decides = view.prompt.as_ref().is_some_and(|prompt| prompt.seal.is_some());
    match &mut view.open {
        Some(open) => run(frame, body, open.zoomed || decides, open, view.silent_after),
        None => list(frame, body, &mut view.list),
    }
    if std::env::var_os("NO_COLOR").is_some_and(|set| !set.is_empty()) {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

/// One line of at most `width` characters, with no control character.
fn safe(words: &str, width: u16) -> String {
    text::clip(&text::escape_controls(&text::clip(words, width.into()), &[]), width.into())
}

fn status(word: &str) -> Span<'static> {
    let colour = match word {
        "completed" | "done" | "finished" => Color::Green,
        "running" | "in-progress" => Color::Cyan,
        "waiting" | "asking" | "cancelled" | "interrupted" | "stopped" => Color::Yellow,
        "failed" | "blocked" | "killed" | "unverified" | "unreadable" => Color::Red,
        _ => Color::Reset,
    };
    safe(word, 12).fg(colour)
}

/// `950`, `12.3k`, `2.0M`.
fn amount(tokens: u64) -> String {
    match tokens {
        ..1000 => tokens.to_string(),
        1000..999_950 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}

fn message(view: &View, width: usize) -> Vec<Line<'static>> {
    let is_working = view.errands.iter().any(|(_, errand)| !errand.has_begun());
    let words = match (&view.prompt, &view.notice) {
        (Some(prompt), _) => format!("{} {}", prompt.act.words().2, prompt.typed),
        (_, Some(notice)) => notice.clone(),
        _ if is_working => "Working…".into(),
        _ => return Vec::new(),
    };
    let lines: Vec<String> =
        words.split('\n').flat_map(|line| wrap(line, width.saturating_sub(1))).collect();
    let hidden = if view.prompt.is_some() { lines.len().saturating_sub(5) } else { 0 };
    lines.into_iter().skip(hidden).take(5).map(Line::raw).collect()
}

fn hints(view: &View) -> Line<'static> {
    let fixed: &[(&str, &str)] = match (&view.prompt, &view.open) {
        (Some(prompt), _) if prompt.act.takes_text() => {
            &[("enter", "send"), ("esc", "cancel"), ("↑↓", "scroll")]
        }
        (Some(_), _) => &[("y", "yes"), ("n", "no"), ("↑↓", "scroll")],
        (_, Some(open)) if open.zoomed => &[("↑↓", "scroll"), ("←", "back"), ("q", "quit")],
        (_, Some(_)) => &[("↑↓", "row"), ("→", "read"), ("←", "runs"), ("q", "quit")],
        (_, None) => &[("↑↓", "select"), ("→", "open"), ("q", "quit")],
    };
    let acts = view.offers().into_iter().filter(|_| view.prompt.is_none());
    let acts = acts.map(|act| (act.words().0.to_string(), act.words().1));
    let all = acts.chain(fixed.iter().map(|(key, does)| (key.to_string(), *does)));
    all.flat_map(|(key, does)| [key.bold().fg(Color::Cyan), format!(" {does}  ").into()]).collect()
}

/// Moves `top` no further than it takes to have `selected` among `height` rows.
fn keep_in_sight(top: &mut usize, selected: usize, height: usize, count: usize) {
    let lowest = (selected + 1).saturating_sub(height);
    *top = (*top).min(count.saturating_sub(height)).max(lowest).min(selected);
}

fn marked(row: Row<'static>, is_selected: bool) -> Row<'static> {
    if is_selected { row.style(Style::new().reversed()) } else { row }
}

fn list(frame: &mut Frame, area: Rect, list: &mut List) {
    let [title, body] = Layout::vertical([Length(2), Fill(1)]).areas(area);
    if list.runs.is_empty() {
        let words = "No runs yet. Start one with `banyan run \"<objective>\"`; it appears here.";
        return frame.render_widget(words, area);
    }
    let place = format!("  {} of {}, newest first", list.selected + 1, list.runs.len());
    frame.render_widget(Line::from(vec!["Runs".bold(), place.into()]), title);
    keep_in_sight(&mut list.top, list.selected, body.height.into(), list.runs.len());
    let selected = list.selected - list.top;
    let runs: Vec<_> = list.summaries(body.height.into()).collect();
    let longest = runs.iter().map(|run| run.run_id.len()).max().unwrap_or_default();
    let id = (longest as u16).min(area.width / 2);
    let rows = runs.iter().enumerate().map(|(at, run)| {
        let word = run.status.map_or("unreadable".into(), |status| status.to_string());
        let about = safe(&run.objective, area.width.saturating_sub(id + 13));
        marked(
            Row::new([safe(&run.run_id, id).into(), status(&word), about.into()]),
            at == selected,
        )
    });
    frame.render_widget(Table::new(rows, [Length(id), Length(11), Fill(1)]), body);
}

fn spending(view: &Overview) -> String {
    let of = |most: Option<String>| most.map(|most| format!(" of {most}")).unwrap_or_default();
    let budget = view.budget.as_ref();
    format!(
        "{}{} tokens · ${:.4}{} · {}{} agents delegated",
        amount(view.usage.tokens),
        of(budget.and_then(|budget| budget.max_tokens).map(amount)),
        view.usage.cost_usd,
        of(budget.and_then(|budget| budget.max_cost_usd).map(|most| format!("${most}"))),
        view.delegated,
        of(budget.map(|budget| budget.max_agents.to_string())),
    )
}

fn run(frame: &mut Frame, area: Rect, zoomed: bool, open: &mut Open, silent_after: Duration) {
    let view = open.board.as_ref().ok().map(|board| &board.view);
    let word = view.map_or("unreadable".into(), |view| view.status.to_string());
    let id = safe(open.run.id.as_str(), area.width.saturating_sub(26));
    let silent = open.rows().iter().filter(|row| row.silence(silent_after).is_some()).count();
    let mut head = vec![Line::from(vec![id.bold(), "  ".into(), status(&word).bold()])];
    if silent > 0 {
        head[0].push_span(format!("  {silent} silent").fg(Color::Red));
    }
    let mut tree = 0;
    if let Some(view) = view.filter(|_| !zoomed) {
        head.extend([safe(&view.objective, area.width).into(), spending(view).into()]);
        tree = (open.rows().len() + 1).min(usize::from(area.height.saturating_sub(3) / 2)) as u16;
    }
    let [top, table, rule, page] =
        Layout::vertical([Length(head.len() as u16), Length(tree), Length(1), Fill(1)]).areas(area);
    frame.render_widget(Paragraph::new(head), top);
    if tree > 0 {
        rows(frame, table, open, silent_after);
    }
    let (lines, place) = open.pane.window(page.width.into(), page.height.into());
    let title = format!("─ {} ", safe(&open.pane.page.title, area.width / 2));
    let place = place.map(|place| format!(" {place}, PgUp PgDn ─")).unwrap_or_default();
    let border = Block::new().borders(Borders::TOP).title(title.bold());
    frame.render_widget(border.title(Line::raw(place).right_aligned()), rule);
    frame.render_widget(Paragraph::new(lines), page);
}

fn rows(frame: &mut Frame, area: Rect, open: &mut Open, silent_after: Duration) {
    let (selected, count, height) =
        (open.position(), open.rows().len(), usize::from(area.height) - 1);
    keep_in_sight(&mut open.top, selected, height, count);
    let wanted = open.rows().iter().map(|row| row.level + row.name.chars().count()).max();
    let name = wanted.unwrap_or_default().max(12).min(usize::from(area.width / 4)) as u16;
    let widths = [name, 12, 6, 6, 6];
    let rest = area.width.saturating_sub(widths.iter().map(|width| width + 1).sum());
    let right = |words: String| Line::raw(words).right_aligned();
    let cells = |row: &board::BoardRow| {
        let indent = (row.level as u16).min(name / 2);
        let state = match row.silence(silent_after) {
            Some(time) => format!("silent {}", span(time)).fg(Color::Red),
            None => status(&row.status),
        };
        let children = row.children.filter(|(spent, left)| spent + left > 0);
        [
            Line::raw(" ".repeat(indent.into()) + &safe(&row.name, name - indent)),
            state.into(),
            right(row.elapsed().map(span).unwrap_or_default()),
            right(if row.usage.tokens > 0 { amount(row.usage.tokens) } else { String::new() }),
            right(
                children
                    .map(|(spent, left)| format!("{spent}/{}", spent + left))
                    .unwrap_or_default(),
            ),
            safe(&row.note, rest).into(),
        ]
    };
    let in_sight = open.rows().iter().enumerate().skip(open.top).take(height);
    let rows = in_sight.map(|(at, row)| marked(Row::new(cells(row)), at == selected));
    let place =
        if count > height { format!("row {}/{count}", selected + 1) } else { String::new() };
    let header =
        Row::new([&place, "STATUS", "  TIME", "TOKENS", "SPAWNS", "NOW"].map(String::from));
    let widths = widths.map(Length).into_iter().chain([Fill(1)]);
    frame.render_widget(Table::new(rows, widths).header(header.dim()), area);
}
