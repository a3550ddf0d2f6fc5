//! A page of text, made safe to print, wrapped to the screen and scrolled.

use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use crate::model::text;
use crate::view::board::Page;

/// A page as it lies on the screen.
#[derive(Default)]
pub struct Pane {
    pub page: Page,
    lines: Vec<Line<'static>>,
    /// What `lines` were wrapped to.
    width: Option<usize>,
    height: usize,
    /// `None` keeps to where the page is best read from: its start, or the end of a log.
    top: Option<usize>,
}

impl Pane {
    /// A newer version of the same page keeps the reader's place.
    pub fn show(&mut self, page: Page) {
        if (&page.title, &page.seal) != (&self.page.title, &self.page.seal) {
            self.top = None;
        }
        if page != self.page {
            (self.page, self.width) = (page, None);
        }
    }

    fn last_top(&self) -> usize {
        self.lines.len().saturating_sub(self.height)
    }

    fn top(&self) -> usize {
        self.top.unwrap_or(if self.page.grows { usize::MAX } else { 0 }).min(self.last_top())
    }

    pub fn scroll(&mut self, lines: isize) {
        let top = self.top().saturating_add_signed(lines);
        self.top = Some(top).filter(|top| !self.page.grows || *top < self.last_top());
    }

    pub fn screenful(&self) -> isize {
        self.height.saturating_sub(1).max(1) as isize
    }

    /// The lines in sight, and where they are if there are more.
    pub fn window(&mut self, width: usize, height: usize) -> (Vec<Line<'static>>, Option<String>) {
        if self.width.replace(width) != Some(width) {
            self.lines = coloured(&self.page.text, width);
        }
        self.height = height;
        let (top, all) = (self.top(), self.lines.len());
        let end = all.min(top + height);
        let place = (all > height).then(|| format!("lines {}-{end} of {all}", top + 1));
        (self.lines[top..end].to_vec(), place)
    }
}

fn coloured(page: &str, width: usize) -> Vec<Line<'static>> {
    let (mut lines, mut in_diff) = (Vec::new(), false);
    for line in page.lines() {
        in_diff = line.starts_with("diff --git ") || in_diff && !line.is_empty();
        let style = match line.chars().next() {
            Some('+') if in_diff => Style::new().fg(Color::Green),
            Some('-') if in_diff => Style::new().fg(Color::Red),
            Some('@') if in_diff => Style::new().fg(Color::Cyan),
            Some('#') => Style::new().bold(),
            _ => Style::new(),
        };
        lines.extend(wrap(line, width).into_iter().map(|part| Line::styled(part, style)));
    }
    lines
}

/// Breaks after a space where there is one, and loses no character.
pub fn wrap(line: &str, width: usize) -> Vec<String> {
    let line = text::escape_controls(&line.replace('\t', "    "), &[]);
    let (mut parts, mut start, mut used, mut space) = (Vec::new(), 0, 0, None);
    for (at, c) in line.char_indices() {
        let wide = if c.is_ascii() { 1 } else { Span::raw(c.to_string()).width() };
        while used + wide > width && at > start {
            let end = space.take().unwrap_or(at);
            parts.push(line[start..end].to_owned());
            (start, used) = (end, Span::raw(&line[end..at]).width());
        }
        used += wide;
        if c == ' ' && used > width / 2 {
            space = Some(at + 1);
        }
    }
    parts.push(line[start..].to_owned());
    parts
}
