//! Edits, each a splice of its own span.

use std::ops::Range;

use super::table::{Columns, HEADER, LEGEND};
use super::{Cells, Ledger, Row, Section};
use crate::markdown;
use crate::model::{Code, Error, Result, text};

/// Text in an edit is plain; it is escaped here.
#[derive(Debug, Clone)]
pub enum Edit {
    /// Adds bullets to the end of a section.
    Append(Section, Vec<String>),
    /// Removes the first open question that is this text, or all that start with it.
    DropQuestion {
        text: String,
        whole: bool,
    },
    /// Puts Markdown in the Plan section, in place of `old` if nobody has edited that.
    Plan {
        old: String,
        new: String,
    },
    /// Adds or changes rows. With `expected`, the first row must still be as it was read.
    PutRows {
        rows: Vec<Cells>,
        expected: Option<Cells>,
    },
    DropRow(String),
    /// Puts one line above the first section, in place of the last such.
    Summary(String),
}

const SUMMARY: &str = "> **In short:** ";

/// Text to put in place of a range.
type Splice = (Range<usize>, String);

pub fn apply(source: &str, edits: &[Edit]) -> Result<String> {
    let newline = markdown::newline(source);
    let mut text = source.to_owned();
    for edit in edits {
        let mut splices = Ledger::parse(&text).splices(edit)?;
        splices.sort_by_key(|(range, _)| range.start);
        for (range, insert) in splices.into_iter().rev() {
            text.replace_range(range, &insert.replace('\n', newline));
        }
    }
    Ok(text)
}

impl Ledger<'_> {
    fn splices(&self, edit: &Edit) -> Result<Vec<Splice>> {
        match edit {
            Edit::Append(section, items) => Ok(vec![self.append(*section, items)?]),
            Edit::DropQuestion { text, whole } => {
                let is_meant =
                    |found: String| if *whole { found == *text } else { found.starts_with(text) };
                let meant =
                    self.items(Section::Questions).into_iter().filter(|item| is_meant(item.text()));
                Ok(meant
                    .take(if *whole { 1 } else { usize::MAX })
                    .map(|item| (item.range, String::new()))
                    .collect())
            }
            Edit::Plan { old, new } => {
                let span = self.writable(Section::Plan)?.unwrap_or_default();
                let old = old.replace('\n', markdown::newline(self.source));
                Ok(vec![match self.source[span.clone()].find(&old).map(|at| span.start + at) {
                    Some(at) => (at..at + old.len(), new.clone()),
                    None => self.add_block(Section::Plan, new)?,
                }])
            }
            Edit::PutRows { rows, expected } => self.put_rows(rows, expected.as_ref()),
            Edit::Summary(words) => Ok(Vec::from_iter(self.summarise(words))),
            Edit::DropRow(unit) => {
                Ok(self.row(unit)?.map(|row| (row.range, String::new())).into_iter().collect())
            }
        }
    }

    fn summarise(&self, words: &str) -> Option<Splice> {
        let first = self.outline.headings[self.sections.first()?.0].range.start;
        let line = format!("{SUMMARY}{}", markdown::inline(words));
        Some(match markdown::lines(self.source, 0..first).find(|it| it.text.starts_with(SUMMARY)) {
            Some(old) => (old.range, line + "\n"),
            None => self.insert_lines(first, &(line + "\n")),
        })
    }

    fn append(&self, section: Section, items: &[String]) -> Result<Splice> {
        let span = self.writable(section)?;
        let last = self.items(section).pop().filter(|_| span.is_some());
        // Another marker would start a second list.
        let marker = last.as_ref().map_or("-", |item| item.parts().0);
        let bullet = |item: &String| format!("{marker} {}", markdown::block(&text::fold(item)));
        let bullets = items.iter().map(bullet).collect::<Vec<_>>().join("\n");
        let ends_section = |item: &super::Item| {
            let rest = &self.source[item.range.end..span.as_ref().map_or(0, |span| span.end)];
            rest.trim().is_empty() || rest.trim_start_matches(' ').starts_with(['\r', '\n', '#'])
        };
        match last.as_ref().filter(|item| ends_section(item)) {
            Some(item) => Ok(self.insert_lines(item.range.end, &bullets)),
            None => self.add_block(section, &bullets),
        }
    }

    fn line_at(&self, start: usize) -> &str {
        self.source[start..].lines().next().unwrap_or_default().trim()
    }

    fn insert_lines(&self, at: usize, lines: &str) -> Splice {
        let before = self.source[..at].trim_start_matches('\u{feff}');
        let start = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
        (at..at, format!("{start}{lines}\n"))
    }

    /// Adds a paragraph to the end of a section, which is made in its usual place if missing.
    fn add_block(&self, section: Section, block: &str) -> Result<Splice> {
        if let Some(span) = self.writable(section)? {
            let lines = markdown::lines(self.source, span.clone());
            let last = lines.filter(|line| !line.text.trim().is_empty()).last();
            let end = last.map_or(span.start, |line| line.range.end);
            // A blank line that is there already is used, or each drop and append would add one.
            let blank = markdown::lines(self.source, end..span.end).next();
            let (at, lead) = blank.map_or((end, "\n"), |line| (line.range.end, ""));
            let gap = if self.line_at(at).is_empty() { "" } else { "\n" };
            return Ok(self.insert_lines(at, &format!("{lead}{block}{gap}")));
        }
        let later = Section::ALL.into_iter().skip_while(|other| *other != section);
        let next = later.flat_map(|other| self.headings(other)).min();
        let whole = format!("## {}\n\n{block}", section.title());
        Ok(match next.map(|at| self.outline.headings[at].range.start) {
            Some(at) => self.insert_lines(at, &format!("{whole}\n")),
            None => self.insert_lines(self.source.len(), &format!("\n{whole}")),
        })
    }

    fn put_rows(&self, rows: &[Cells], expected: Option<&Cells>) -> Result<Vec<Splice>> {
        let span = self.writable(Section::Units)?;
        let Some(table) = span.map(|span| self.writable_table(span)).transpose()?.flatten() else {
            let lines: String = rows.iter().map(|row| row.render(&Columns::USUAL) + "\n").collect();
            return Ok(vec![
                self.add_block(Section::Units, &format!("{HEADER}\n{lines}\n{LEGEND}"))?,
            ]);
        };
        let (mut splices, mut added) = (Vec::new(), Vec::new());
        for cells in rows {
            let mut same =
                table.rows.iter().filter(|row| row.cells.unit.eq_ignore_ascii_case(&cells.unit));
            let old = same.next();
            if same.next().is_some() {
                self.row(&cells.unit)?;
            }
            if expected.is_some_and(|expected| old.is_none_or(|old| old.cells != *expected)) {
                let message = format!("someone changed the row of {} just now", cells.unit);
                return Err(Error::new(Code::WrongState, message)
                    .hint("Read it again, then repeat the command."));
            }
            let was = old.map_or(["", "trunk", "", "-"], |old| old.cells.in_order());
            let is_lost =
                |at: usize| table.columns.of[at].is_none() && was[at] != cells.in_order()[at];
            let is_asked = expected.is_some();
            if is_lost(1) && (is_asked || old.is_none()) || is_lost(3) && is_asked {
                let why = format!(
                    "this table has no `{}` column",
                    if is_lost(1) { "owner" } else { "artifact" }
                );
                return Err(self.ambiguous(table.start, &why, "Add the column"));
            }
            match old {
                Some(old) => splices.extend(self.change_row(old, cells, &table.columns)?),
                None => added.push(cells.render(&table.columns)),
            }
        }
        if !added.is_empty() {
            // An underline right below would make a heading of the new rows.
            let gap = if self.line_at(table.end).starts_with(['-', '=']) { "\n" } else { "" };
            splices.push(self.insert_lines(table.end, &(added.join("\n") + gap)));
        }
        Ok(splices)
    }

    fn change_row(&self, old: &Row, new: &Cells, columns: &Columns) -> Result<Vec<Splice>> {
        let refuse = |why| {
            self.ambiguous(old.range.start, why, "Give the row one cell for each of unit, owner, status and artifact, with `\\|` for a pipe")
        };
        if old.spans.len() > columns.count {
            return Err(refuse("this row has more cells than its table's header"));
        }
        let pairs = old.cells.in_order().into_iter().zip(new.in_order()).zip(columns.of);
        let mut splices = Vec::new();
        for ((_, value), column) in pairs.skip(1).filter(|((old, new), _)| old != new) {
            // A table with no such column does not track that value.
            let Some(column) = column else { continue };
            let span = old.spans.get(column).ok_or_else(|| refuse("this row lacks a cell"))?;
            let cell = &self.source[span.clone()];
            let indent = if cell.trim().is_empty() {
                cell.len().min(1)
            } else {
                cell.len() - cell.trim_start().len()
            };
            let start = span.start + indent;
            // A backslash would escape the bar right after it.
            let pad = if value.trim_end().ends_with('\\') { " " } else { "" };
            // At the start of a line, the value could open a heading or a fence.
            let opens_line =
                span.start == old.range.start && !value.starts_with(char::is_alphabetic);
            let bar = if opens_line { "| " } else { "" };
            let text = format!("{bar}{}{pad}", markdown::cell(value));
            splices.push((start..start + cell.trim().len(), text));
        }
        Ok(splices)
    }
}
