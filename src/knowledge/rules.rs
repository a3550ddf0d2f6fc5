//! Standing rules: the bullets of one Markdown file, which people may edit around them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::fs::{self, Lock};
use crate::markdown;
use crate::model::{Code, Error, Result, text};

/// The first is used when it exists.
pub(super) const PLACES: [&str; 2] = ["docs/lessons.md", ".banyan/lessons.md"];
const LONGEST: usize = 500;

pub fn path(checkout: &Path) -> PathBuf {
    checkout.join(PLACES[usize::from(!checkout.join(PLACES[0]).is_file())])
}

/// A word on a file of rules that is not read, since the other is there.
pub fn hidden(checkout: &Path) -> Option<String> {
    let [used, other] = PLACES;
    PLACES
        .iter()
        .all(|place| checkout.join(place).is_file())
        .then(|| format!("{other} is not read while {used} exists; move its rules there"))
}

/// Each top-level list item, with its place in the file.
fn items(source: &str) -> Vec<(Range<usize>, String)> {
    let body = &markdown::as_meant(source.trim_start_matches('\u{feff}'));
    let shift = source.len() - body.len();
    let mut items: Vec<(Range<usize>, String)> = Vec::new();
    // Only at the top is `---` the start of frontmatter; further down it is a line between rules.
    let options = match body.starts_with("---") {
        true => Options::ENABLE_YAML_STYLE_METADATA_BLOCKS,
        false => Options::empty(),
    };
    for (event, range) in Parser::new_ext(body, options).into_offset_iter() {
        if matches!(event, Event::Start(Tag::Item))
            && items.last().is_none_or(|(last, _)| last.end <= range.start + shift)
        {
            let item = body[range.clone()].trim_end();
            let end = body[range.start + item.len()..]
                .find('\n')
                .map_or(body.len(), |at| range.start + item.len() + at + 1);
            let words =
                item.trim_start().split_once(char::is_whitespace).map_or("", |(_, words)| words);
            items.push((range.start + shift..end + shift, markdown::plain(&text::fold(words))));
        }
    }
    items.retain(|(_, rule)| !rule.is_empty());
    items
}

pub fn list(checkout: &Path) -> Result<Vec<String>> {
    let path = path(checkout);
    let source = fs::decode(&fs::read_if_present(&path, fs::MIB)?.unwrap_or_default(), &path)?;
    Ok(items(&source).into_iter().map(|(_, rule)| rule).collect())
}

/// Letter case, spacing and closing punctuation make no new rule.
fn key(rule: &str) -> String {
    text::fold(rule).to_lowercase().replace('`', "").trim_end_matches(['.', '!', ' ']).into()
}

/// Returns false when the rule is there already.
pub fn add(lock: &Lock, checkout: &Path, rule: &str, replaces: Option<&str>) -> Result<bool> {
    if rule.chars().count() > LONGEST {
        return Err(Error::usage(format!("a standing rule has at most {LONGEST} characters"))
            .hint("Shorten it, or write a solution with `banyan solutions new`."));
    }
    let mut added = false;
    fs::edit(lock, &path(checkout), |source| {
        let source =
            &replaces.map_or(Ok(source.to_owned()), |name| without(source, name).map(|it| it.0))?;
        let items = items(source);
        added = items.iter().all(|(_, known)| key(known) != key(rule));
        if !added {
            return Ok(source.into());
        }
        let at = items.last().map_or(source.len(), |(range, _)| range.end);
        let marker = items
            .last()
            .and_then(|(range, _)| source[range.clone()].split_whitespace().next())
            .unwrap_or("-");
        let lead = match (source.is_empty(), source[..at].ends_with('\n'), items.is_empty()) {
            (true, ..) => "# Lessons\n\n",
            (_, true, false) => "",
            (_, false, true) => "\n\n",
            _ => "\n",
        };
        let line = format!("{lead}{marker} {}\n", markdown::block(&text::fold(rule)))
            .replace('\n', markdown::newline(source));
        Ok([&source[..at], &line, &source[at..]].concat())
    })?;
    Ok(added)
}

pub fn retire(lock: &Lock, checkout: &Path, name: &str) -> Result<String> {
    let mut retired = String::new();
    fs::edit(lock, &path(checkout), |source| {
        let (rest, rule) = without(source, name)?;
        retired = rule;
        Ok(rest)
    })?;
    Ok(retired)
}

/// `source` without the rule that has this number, this text, or alone holds these words; and that rule.
fn without(source: &str, name: &str) -> Result<(String, String)> {
    let items = items(source);
    let exact = items
        .iter()
        .enumerate()
        .find(|(at, (_, rule))| name.parse() == Ok(at + 1) || key(rule) == key(name));
    let holding = || {
        items
            .iter()
            .filter(|(_, rule)| name.parse::<usize>().is_err() && key(rule).contains(&key(name)))
            .collect()
    };
    let (range, rule) = match exact.map_or_else(holding, |(_, item)| vec![item])[..] {
        [only] => only,
        [] => {
            return Err(Error::new(Code::NotFound, format!("no standing rule fits {name:?}"))
                .hint("`banyan lesson list` numbers them."));
        }
        ref several => {
            return Err(Error::usage(format!("{name:?} fits {} rules", several.len()))
                .hint("Give its number from `banyan lesson list`."));
        }
    };
    Ok(([&source[..range.start], &source[range.end..]].concat(), rule.clone()))
}
