//! A solution's frontmatter as values and as source ranges. One broken key hides no other, and an
//! edit keeps every byte outside the keys that it touches.

use std::collections::HashMap;
use std::ops::Range;

use serde_yaml::{Mapping, Value};

use super::defect::Defect;
use crate::markdown::{self, Line};
use crate::model::{Fault, yaml};

const LONGEST: usize = 64 * 1024;

/// A top-level key and the lines under it.
pub struct KeyLines<'a> {
    pub key: &'a str,
    pub line: usize,
    pub range: Range<usize>,
}

/// The YAML at the head of one solution.
pub struct Frontmatter<'a> {
    pub source: &'a str,
    pub entries: Vec<KeyLines<'a>>,
    /// The anchors that an alias refers to.
    pub anchors: Vec<&'a str>,
    /// What YAML refused. Those keys have no value.
    pub faults: Vec<Defect>,
    pub values: Mapping,
    /// The line of the closing `---`.
    closing: Range<usize>,
}

impl<'a> Frontmatter<'a> {
    pub fn of(source: &'a str) -> Result<Self, Defect> {
        let (block, closing) = locate(source)?;
        if block.len() > LONGEST {
            let limit = LONGEST / 1024;
            let message = format!(
                "the frontmatter is larger than the limit of {limit} KiB: move the long text to the body"
            );
            return Err(Defect::error(1, message));
        }
        let anchors = yaml::aliases(&source[block.clone()])
            .map_err(|fault| Defect::error(fault.line + 1, fault.message))?;
        let entries = entries(source, block.clone())?;
        let mut this =
            Self { source, entries, anchors, faults: Vec::new(), values: Mapping::new(), closing };
        match yaml::parse(&source[block]) {
            Ok(values) => this.values = values,
            Err(whole) => this.read_each(whole),
        }
        Ok(this)
    }

    fn read_each(&mut self, whole: Fault) {
        let mut first_lines = HashMap::new();
        for entry in &self.entries {
            let text = &self.source[entry.range.clone()];
            let first = *first_lines.entry(entry.key).or_insert(entry.line);
            if first != entry.line {
                let message = format!("`{}` is already set on line {first}: keep one", entry.key);
                self.faults.push(Defect::error(entry.line, message));
                continue;
            }
            match yaml::parse(text) {
                Ok(Value::Mapping(pair)) => self.values.extend(pair),
                Ok(_) => self.faults.push(Defect::error(
                    entry.line,
                    "this line is no key: write `key: value`, with a space after the colon",
                )),
                Err(fault) => {
                    let line = entry.line + fault.line.min(text.lines().count()).saturating_sub(1);
                    self.faults.push(refusal(line, &fault));
                }
            }
        }
        if self.faults.is_empty() && !self.entries.is_empty() {
            self.faults.push(refusal(whole.line + 1, &whole));
        }
    }

    pub fn entry(&self, key: &str) -> Option<&KeyLines<'a>> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// The field's text, unless it is blank or no text.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get(key)?.as_str().filter(|text| !text.trim().is_empty())
    }

    /// Every text in the field, whatever its shape.
    pub fn words(&self, key: &str) -> String {
        fn gather(value: &Value) -> String {
            match value {
                Value::String(text) => format!("{text} "),
                Value::Sequence(items) => items.iter().map(gather).collect(),
                Value::Mapping(pairs) => pairs.values().map(gather).collect(),
                _ => String::new(),
            }
        }
        self.values.get(key).map(gather).unwrap_or_default().trim().into()
    }

    pub fn lines(&self, entry: &KeyLines) -> impl Iterator<Item = (usize, Line<'a>)> + use<'a> {
        (entry.line..).zip(markdown::lines(self.source, entry.range.clone()))
    }

    pub fn body(&self) -> &'a str {
        &self.source[self.closing.end..]
    }

    /// The source with `lines` added as the last keys.
    pub fn with(&self, lines: &str) -> String {
        let (above, below) = self.source.split_at(self.closing.start);
        [above, &lines.replace('\n', markdown::newline(self.source)), below].concat()
    }

    pub fn without(&self, keys: &[&str]) -> String {
        let mut source = self.source.to_owned();
        for entry in self.entries.iter().rev().filter(|entry| keys.contains(&entry.key)) {
            source.replace_range(entry.range.clone(), "");
        }
        source
    }
}

/// What follows the frontmatter, or all of a document that has none.
pub fn body_of(source: &str) -> &str {
    locate(source).map_or(source, |(_, closing)| &source[closing.end..])
}

fn locate(source: &str) -> Result<(Range<usize>, Range<usize>), Defect> {
    let start = source.len() - source.trim_start_matches('\u{feff}').len();
    if markdown::has_bare_returns(source) {
        return Err(Defect::error(1, "lines end with a bare CR: save the file with LF or CRLF"));
    }
    let mut lines = markdown::lines(source, start..source.len());
    let is_fence = |line: &Line| line.text.trim_end() == "---";
    let Some(opening) = lines.next().filter(is_fence) else {
        // With no key under it, `---` is only a rule across the page.
        let rest = Vec::from_iter(lines.take(40));
        let has_keys = |at: &usize| {
            rest[*at..].iter().take(12).any(|line| {
                super::vocabulary::REQUIRED
                    .iter()
                    .chain(&["title"])
                    .any(|key| line.text.starts_with(&format!("{key}:")))
            })
        };
        return Err(match rest.iter().take(10).position(is_fence).filter(has_keys) {
            Some(at) => Defect::error(
                at + 2,
                "frontmatter only counts on line 1: move what is above this `---` into the body",
            ),
            None => Defect::error(
                1,
                format!(
                    "no frontmatter: start the file with {} between two `---` lines",
                    super::vocabulary::REQUIRED.join(", ")
                ),
            ),
        });
    };
    let closing = lines.find(is_fence).ok_or_else(|| {
        Defect::error(1, "the frontmatter is never closed: add a `---` line after its last key")
    })?;
    Ok((opening.range.end..closing.range.start, closing.range))
}

fn entries(source: &str, block: Range<usize>) -> Result<Vec<KeyLines<'_>>, Defect> {
    let mut entries: Vec<KeyLines> = Vec::new();
    for (line, Line { text, range }) in (2..).zip(markdown::lines(source, block)) {
        if text.trim().is_empty() || text.starts_with('#') {
            continue;
        }
        if !text.starts_with([' ', '\t', '-', '[', ']', '{', '}']) {
            let key = text.split(':').next().unwrap_or(text).trim().trim_matches(['"', '\'']);
            entries.push(KeyLines { key, line, range });
        } else if let Some(entry) = entries.last_mut() {
            entry.range.end = range.end;
        } else if !text.trim_start().starts_with('#') {
            let message =
                "the frontmatter must be `key: value` lines: start each key at the left margin";
            return Err(Defect::error(line, message));
        }
    }
    Ok(entries)
}

fn refusal(line: usize, fault: &Fault) -> Defect {
    // The parser's own line numbers count from the key, not from the top of the file.
    let why = fault.message.split(" at line ").next().unwrap_or_default();
    if why.contains("than the limit of") {
        return Defect::error(line, format!("{why}: write the value more simply"));
    }
    let fix = "quote the whole value, and indent with spaces";
    Defect::error(line, format!("YAML cannot read this ({why}): {fix}"))
}
