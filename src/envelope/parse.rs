//! Reads envelope blocks out of any text, as Banyan, models and people write them. Reading never
//! fails: a block holds whatever fields it has. Anything indented under a field is that field's
//! text, even when it looks like a key or a marker.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^[#*` ]*=+\s*(?<end>end\s+)?(banyan\s+)?envelope\s*=+[*` ]*$"));
static KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:- )?\**([A-Za-z][\w -]{0,30}?)\**\s*:\**(.*)$"));
static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?i)(max[_ -]children|depth[_ -]remaining)[*`"]*\s*[:=]\**\s*([^,}]*)"#)
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern")
}

/// An envelope as some text has it, however incomplete.
#[derive(Debug, Clone)]
pub struct EnvelopeBlock {
    /// From marker to marker, counted from 1.
    pub lines: RangeInclusive<usize>,
    /// False when the end marker is missing.
    pub closed: bool,
    fields: Vec<Field>,
}

/// One `key: value` of a block, and its line.
#[derive(Debug, Clone)]
pub struct Field {
    key: String,
    pub value: String,
    pub line: usize,
}

impl Field {
    fn new(key: &str, value: &str, line: usize) -> Self {
        Self { key: key.to_lowercase().replace([' ', '-'], "_"), value: value.trim().into(), line }
    }

    /// A remark may follow the number: `2 (one spare)`.
    pub fn number(&self) -> Option<u64> {
        let word = self.value.split_whitespace().next()?;
        word.trim_matches(['`', '"', '*', ',', ';', '.']).parse().ok()
    }
}

impl EnvelopeBlock {
    /// The first field with this key that has a value. The budget's keys count as fields.
    pub fn field(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.key == key && !field.value.is_empty())
    }
}

pub fn blocks(text: &str) -> Vec<EnvelopeBlock> {
    let margin = |line: &str| line.len() - line.trim_start_matches([' ', '\t', '>']).len();
    let marker = |line: &str| MARKER.captures(line.trim_end()).map(|it| it.name("end").is_some());
    let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines()).peekable();
    let mut blocks = Vec::new();
    while let Some((first, opening)) = lines.next() {
        let base = margin(opening);
        if marker(&opening[base..]) != Some(false) {
            continue;
        }
        let opens =
            |line: &str| margin(line) <= base && marker(&line[margin(line)..]) == Some(false);
        let mut body = Vec::new();
        let mut block = EnvelopeBlock { lines: first..=first, closed: false, fields: Vec::new() };
        while let Some((number, line)) = lines.next_if(|(_, line)| !block.closed && !opens(line)) {
            let (indent, content) = (margin(line), &line[margin(line)..]);
            block.lines = first..=number;
            block.closed = indent <= base && marker(content) == Some(true);
            if !block.closed && !line[indent.min(base)..].trim().is_empty() {
                body.push((number, indent, line));
            }
        }
        block.fields = fields(&body);
        blocks.push(block);
    }
    blocks
}

/// `body` holds each line's number, indentation and text. Keys stand where the first line does.
fn fields(body: &[(usize, usize, &str)]) -> Vec<Field> {
    let is_fence = |indent: usize, line: &str| line[indent..].starts_with("```");
    let first = body.iter().find(|&&(_, indent, line)| !is_fence(indent, line));
    let column = first.map_or(0, |&(_, indent, _)| indent);
    let (mut fields, mut limits) = (Vec::<Field>::new(), Vec::new());
    for &(number, indent, line) in body {
        if indent <= column && is_fence(indent, line) {
            continue;
        }
        let content = &line[indent.min(column)..];
        match (KEY.captures(content).filter(|_| indent <= column), fields.last_mut()) {
            (Some(found), _) => fields.push(Field::new(&found[1], &found[2], number)),
            (None, Some(last)) => {
                last.value.extend((!last.value.is_empty()).then_some('\n'));
                last.value.push_str(content.trim());
            }
            (None, None) => {}
        }
        if fields.last().is_some_and(|field| field.key == "budget") {
            limits
                .extend(LIMIT.captures_iter(content).map(|it| Field::new(&it[1], &it[2], number)));
        }
    }
    fields.extend(limits);
    fields
}
