//! The Units table. Cells are taken from source ranges, because `<path>` would parse as HTML.

use std::ops::Range;

use super::{Ledger, Section};
use crate::markdown::{self, Line};
use crate::model::{Actor, Result, RowStatus, text};

pub(super) const HEADER: &str = "| unit | owner (lead) | status  | artifact |\n\
                                 |------|--------------|---------|----------|";
pub(super) const LEGEND: &str = "Statuses: pending | in-progress | blocked | done | abandoned";

/// What a unit's row says, as plain text.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cells {
    pub unit: String,
    pub owner: String,
    pub status: String,
    pub artifact: String,
}

impl Cells {
    pub(super) fn in_order(&self) -> [&str; 4] {
        [&self.unit, &self.owner, &self.status, &self.artifact]
    }

    /// A row for a table whose columns for these four cells are `columns`.
    pub(super) fn render(&self, columns: &Columns) -> String {
        let mut cells = vec![String::new(); columns.count];
        for ((value, at), width) in self.in_order().iter().zip(columns.of).zip([4, 12, 7, 0]) {
            if let Some(at) = at {
                cells[at] = format!("{:width$}", markdown::cell(value));
            }
        }
        format!("| {} |", cells.join(" | "))
    }
}

/// A unit's row, and where it stands in the ledger.
#[derive(Debug, Clone)]
pub struct Row {
    pub cells: Cells,
    pub range: Range<usize>,
    /// Where each cell of the line is, padding included.
    pub(super) spans: Vec<Range<usize>>,
}

impl Row {
    /// A remark may follow the name: `lead (for now)`. A row that names nobody is the trunk's.
    pub fn owner(&self) -> Actor {
        let name = self.cells.owner.split([' ', '(', ',']).next().unwrap_or_default();
        name.trim_start_matches('@').parse().unwrap_or_else(|_| Actor::trunk())
    }

    pub fn is_owned_by(&self, actor: &Actor) -> bool {
        self.owner() == *actor
    }

    /// `None` for a word that is not one of the five. A remark may follow: `done (see log)`.
    pub fn status(&self) -> Option<RowStatus> {
        let word = self.cells.status.split(['(', ':', ',']).next().unwrap_or_default();
        text::from_word(word.trim_matches(|c: char| !c.is_alphanumeric())).ok()
    }
}

/// The column of unit, owner, status and artifact.
#[derive(Clone)]
pub(super) struct Columns {
    pub of: [Option<usize>; 4],
    pub count: usize,
}

impl Columns {
    pub const USUAL: Self = Self { of: [Some(0), Some(1), Some(2), Some(3)], count: 4 };

    fn from_header(names: &[String]) -> Option<Self> {
        let find = |words: &[&str]| {
            let first_word =
                |name: &String| name.split([' ', '(']).next().unwrap_or_default().to_lowercase();
            words.iter().find_map(|word| names.iter().position(|name| first_word(name) == *word))
        };
        let of = [
            find(&["unit", "id", "units"]),
            find(&["owner", "lead"]),
            find(&["status", "state"]),
            find(&["artifact", "artifacts", "artefact"]),
        ];
        (of[0].is_some() && of[2].is_some()).then_some(Self { of, count: names.len() })
    }
}

/// One table of units, and where it stands in the ledger.
pub(super) struct Table {
    pub start: usize,
    /// The end of its last line.
    pub end: usize,
    pub columns: Columns,
    pub rows: Vec<Row>,
}

impl Ledger<'_> {
    pub fn rows(&self) -> Vec<Row> {
        let tables = self.spans(Section::Units).into_iter().flat_map(|span| self.tables(span).0);
        tables.flat_map(|table| table.rows).collect()
    }

    /// The row for `unit`. Two of them are ambiguous.
    pub fn row(&self, unit: &str) -> Result<Option<Row>> {
        let mut rows =
            self.rows().into_iter().filter(|row| row.cells.unit.eq_ignore_ascii_case(unit));
        let first = rows.next();
        match rows.next() {
            // A row may only seem to be missing, and then the cause is named.
            None if first.is_none() => {
                let span = self.writable(Section::Units)?;
                span.map(|span| self.writable_table(span)).transpose().map(|_| None)
            }
            None => Ok(first),
            Some(second) => {
                let why = format!("unit {unit} has a second row here");
                Err(self.ambiguous(second.range.start, &why, "Remove or rename one of them"))
            }
        }
    }

    /// The one table that rows can be written to, if there is one.
    pub(super) fn writable_table(&self, span: Range<usize>) -> Result<Option<Table>> {
        let (mut tables, foreign) = self.tables(span);
        match (tables.get(1), foreign) {
            (Some(second), _) => Err(self.ambiguous(
                second.start,
                "a second table of units starts here",
                "Merge the tables",
            )),
            (None, Some(at)) if tables.is_empty() => {
                let why = "this table has no header with `unit` and `status` columns";
                Err(self.ambiguous(at, why, "Name its columns unit, owner, status and artifact"))
            }
            _ => Ok(tables.pop()),
        }
    }

    /// The tables of units in `span`, and where the first table of another kind starts.
    fn tables(&self, span: Range<usize>) -> (Vec<Table>, Option<usize>) {
        let (mut tables, mut foreign) = (Vec::<Table>::new(), None);
        let mut inside = false;
        let mut lines = self.prose(span).filter(|line| !line.text.trim().is_empty()).peekable();
        while let Some(line) = lines.next() {
            let spans = cell_spans(&line);
            let piped = line.text.trim_start().starts_with('|');
            let follows = tables.last().is_some_and(|table| table.end == line.range.start);
            let is_header = !is_delimiter(line.text)
                && lines.peek().is_some_and(|next| is_delimiter(next.text));
            if spans.len() < 2
                || !(piped || is_header || follows)
                || line.text.starts_with("Statuses:")
            {
                continue;
            }
            let read = |span: &Range<usize>| value(&self.source[span.clone()]);
            let names = (is_header || !inside).then(|| spans.iter().map(read).collect::<Vec<_>>());
            let header = names.and_then(|names| Columns::from_header(&names));
            match (header, tables.last_mut()) {
                (Some(columns), _) => {
                    inside = true;
                    // Even a broken line of dashes must stay right below its header.
                    let last =
                        lines.next_if(|_| is_header).map_or(line.range.end, |it| it.range.end);
                    tables.push(Table {
                        start: line.range.start,
                        end: last,
                        columns,
                        rows: Vec::new(),
                    });
                }
                // A row of dashes, left as a placeholder, makes no header of the row above it.
                (_, Some(table)) if inside && (follows || !is_header) => {
                    table.end = line.range.end;
                    let cell = |at: Option<usize>| at.and_then(|at| spans.get(at)).map(read);
                    let [unit, owner, status, artifact] =
                        table.columns.of.map(|at| cell(at).unwrap_or_default());
                    if !unit.is_empty() && !is_delimiter(line.text) {
                        let cells = Cells { unit, owner, status, artifact };
                        table.rows.push(Row { cells, range: line.range, spans });
                    }
                }
                _ => {
                    inside = false;
                    foreign.get_or_insert(line.range.start);
                }
            }
        }
        (tables, foreign)
    }
}

fn is_delimiter(line: &str) -> bool {
    line.chars().all(|c| matches!(c, '|' | '-' | ':' | ' ' | '\t'))
        && line.contains('-')
        && line.contains('|')
}

fn cell_spans(line: &Line) -> Vec<Range<usize>> {
    let bars = line.text.bytes().enumerate().filter(|(_, byte)| *byte == b'|').map(|(at, _)| at);
    let ends = bars.filter(|&at| !line.text[..at].ends_with('\\')).chain([line.text.len()]);
    let (mut spans, mut start) = (Vec::new(), 0);
    for end in ends {
        let at_edge = start == 0 || end == line.text.len();
        if !(at_edge && line.text[start..end].trim().is_empty()) {
            spans.push(line.range.start + start..line.range.start + end);
        }
        start = end + 1;
    }
    spans
}

/// A cell's text without padding, escapes, or the bold or code marks around it.
fn value(cell: &str) -> String {
    let mut cell = cell.trim();
    for mark in ["**", "`"] {
        let inner = cell.strip_prefix(mark).and_then(|rest| rest.strip_suffix(mark));
        cell = inner
            .filter(|it| !it.trim_matches('*').is_empty() && !it.contains(mark))
            .unwrap_or(cell);
    }
    if cell.contains('\\') { markdown::plain(&cell.replace("\\|", "|")) } else { cell.into() }
}
