//! The v1 contract, checked. Every fault in a document is found at once, with its line and its fix.

use std::collections::HashSet;

use serde_yaml::Value;

use super::defect::Defect;
use super::frontmatter::{Frontmatter, KeyLines};
use super::{vocabulary, yaml_traps, yaml_writer};
use crate::model::text;

/// A document of the store. `strict` holds `component` and `root_cause` to the v1 lists.
pub fn check(source: &str, strict: bool) -> Vec<Defect> {
    check_as(source, strict, false)
}

/// A document in `lessons-staging/`, where the staging keys belong.
pub fn check_candidate(source: &str, strict: bool) -> Vec<Defect> {
    check_as(source, strict, true)
}

fn check_as(source: &str, strict: bool, is_candidate: bool) -> Vec<Defect> {
    let front = match Frontmatter::of(source) {
        Ok(front) => front,
        Err(defect) => return vec![defect],
    };
    let mut defects: Vec<_> =
        front.entries.iter().flat_map(|entry| yaml_traps::find(&front, entry)).collect();
    let rules = Rules { front: &front, strict, is_candidate };
    let fields = front.entries.iter().flat_map(|entry| rules.field(entry));
    // A trap explains whatever else goes wrong on its line.
    let trapped: HashSet<_> = defects.iter().filter(|it| it.is_error).map(|it| it.line).collect();
    defects.extend(
        front.faults.iter().cloned().chain(fields).filter(|it| !trapped.contains(&it.line)),
    );
    defects.extend(rules.missing());
    if front.body().trim().is_empty() {
        let message = "nothing follows the frontmatter: write the lesson under it";
        defects.push(Defect::warning(source.lines().count(), message));
    }
    defects.sort_by_key(|defect| defect.line);
    defects
}

struct Rules<'a> {
    front: &'a Frontmatter<'a>,
    strict: bool,
    is_candidate: bool,
}

impl Rules<'_> {
    fn required(&self) -> impl Iterator<Item = &'static str> {
        let is_bug = self.front.text("problem_type").is_some_and(vocabulary::is_bug);
        vocabulary::REQUIRED
            .into_iter()
            .chain(vocabulary::REQUIRED_FOR_BUGS.into_iter().filter(move |_| is_bug))
    }

    fn missing(&self) -> impl Iterator<Item = Defect> {
        self.required().filter(|key| self.front.entry(key).is_none()).map(|key| {
            let track = if vocabulary::REQUIRED.contains(&key) {
                ""
            } else {
                ", which the bug track needs"
            };
            let keys: Vec<_> = self.front.entries.iter().map(|entry| entry.key).collect();
            match nearest(key, &keys).and_then(|typed| self.front.entry(typed)) {
                Some(typo) => Defect::error(
                    typo.line,
                    format!("missing `{key}`{track}: rename `{}` to it", typo.key),
                ),
                None => {
                    Defect::error(1, format!("missing `{key}`{track}: add {}", self.wanted(key)))
                }
            }
        })
    }

    fn choices(&self, key: &str) -> Option<Vec<&'static str>> {
        Some(match key {
            "problem_type" => vocabulary::problem_types(),
            "severity" => vocabulary::SEVERITIES.into(),
            "resolution_type" => vocabulary::RESOLUTION_TYPES.into(),
            "component" if self.strict => vocabulary::COMPONENTS.into(),
            "root_cause" if self.strict => vocabulary::ROOT_CAUSES.into(),
            "claim_type" => vocabulary::CLAIM_TYPES.into(),
            "status" => vec!["candidate"],
            _ => return None,
        })
    }

    fn wanted(&self, key: &str) -> String {
        match (key, self.choices(key)) {
            (_, Some(choices)) => format!("one of {}", choices.join(", ")),
            ("date", _) => "a real date as YYYY-MM-DD".into(),
            ("module", _) => "the part of the project that it is about".into(),
            ("component", _) => "the kind of code, such as database or tooling".into(),
            ("root_cause", _) => "the kind of cause, such as config_error".into(),
            ("symptoms", _) => "a list of 1 to 5 things that were seen".into(),
            ("rails_version", _) => "a version as X.Y.Z".into(),
            _ => "one quoted text".into(),
        }
    }

    fn field(&self, entry: &KeyLines) -> Vec<Defect> {
        let (key, line) = (entry.key, entry.line);
        let Some(known) = vocabulary::keys().find(|known| known.eq_ignore_ascii_case(key)) else {
            return Vec::new();
        };
        // A required key in another case is reported as missing.
        if known != key && self.required().all(|required| required != known) {
            let message = format!("`{key}` is not read as `{known}`: write it in lower case");
            return vec![Defect { line, is_error: self.is_candidate, message }];
        }
        let is_first = self.front.entry(key).is_some_and(|first| first.line == line);
        let Some(value) = self.front.values.get(key).filter(|_| is_first) else {
            return Vec::new();
        };
        if vocabulary::STAGING_KEYS.contains(&key) && !self.is_candidate {
            return vec![leaked(entry, value)];
        }
        if is_blank(value) {
            let is_required = self.required().any(|required| required == key);
            let fault = Defect::error(line, format!("`{key}` is empty: give {}", self.wanted(key)));
            return is_required.then_some(fault).into_iter().collect();
        }
        match (key, vocabulary::most_items(key)) {
            (_, Some(most)) => self.list(entry, value, most),
            (
                "module" | "date" | "problem_type" | "component" | "severity" | "root_cause"
                | "resolution_type" | "rails_version" | "framework_version" | "status"
                | "claim_type",
                _,
            ) => self.scalar(entry, value).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn scalar(&self, entry: &KeyLines, value: &Value) -> Option<Defect> {
        let (key, line) = (entry.key, entry.line);
        let Some(typed) = scalar_text(value) else {
            return Some(Defect::error(
                line,
                format!("`{key}` holds more than one value: give {}", self.wanted(key)),
            ));
        };
        let choices = self.choices(key);
        let is_valid = match key {
            "date" => typed
                .parse::<chrono::NaiveDate>()
                .is_ok_and(|date| typed.len() == 10 && date.to_string() == typed),
            "rails_version" => {
                let is_number =
                    |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
                typed.split('.').count() == 3 && typed.split('.').all(is_number)
            }
            _ => choices.as_ref().is_none_or(|choices| choices.contains(&typed.as_str())),
        };
        if is_valid {
            return self.not_text(entry, line, value);
        }
        let fix = match nearest(&typed, &choices.unwrap_or_default()) {
            Some(meant) => format!("did you mean {meant}?"),
            None => format!("use {}", self.wanted(key)),
        };
        Some(Defect::error(line, format!("`{key}` cannot be {}: {fix}", shown(&typed))))
    }

    fn list(&self, entry: &KeyLines, value: &Value, most: usize) -> Vec<Defect> {
        let key = entry.key;
        let Some(items) = value.as_sequence() else {
            let message =
                format!("`{key}` is not a list: put each item on its own line, after `  - `");
            return vec![Defect::error(entry.line, message)];
        };
        let mut defects = Vec::new();
        if items.len() > most {
            let message = format!("`{key}` has {} items: keep at most {most}", items.len());
            defects.push(Defect::error(entry.line, message));
        }
        let dashes =
            self.front.lines(entry).filter(|(_, line)| line.text.trim_start().starts_with('-'));
        let lines = dashes.map(|(number, _)| number).chain(std::iter::repeat(entry.line));
        for (item, line) in items.iter().zip(lines) {
            defects.extend(match scalar_text(item) {
                _ if is_blank(item) => Some(Defect::error(
                    line,
                    format!("an item of `{key}` is empty: fill it in or remove it"),
                )),
                None => Some(Defect::error(
                    line,
                    format!("YAML reads an item of `{key}` as a map or a list: quote it"),
                )),
                Some(tag) if key == "tags" && tag != as_tag(&tag) => Some(Defect::error(
                    line,
                    format!(
                        "the tag {} is not lower-case and hyphenated: write {}",
                        shown(&tag),
                        shown(&as_tag(&tag))
                    ),
                )),
                Some(_) => self.not_text(entry, line, item),
            });
        }
        defects
    }

    /// `7.10` is the number 7.1, and to YAML 1.1 `no` is false.
    fn not_text(&self, entry: &KeyLines, line: usize, value: &Value) -> Option<Defect> {
        let is_bare = |word: &str| {
            let raw = &self.front.source[entry.range.clone()];
            !raw.contains(&format!("\"{word}\"")) && !raw.contains(&format!("'{word}'"))
        };
        let misread =
            value.as_str().is_none_or(|word| yaml_writer::is_not_text(word) && is_bare(word));
        let typed = scalar_text(value).filter(|_| misread)?;
        let message = format!(
            "YAML can read {typed} in `{}` as a number or a truth value: quote it",
            entry.key
        );
        Some(Defect::warning(line, message))
    }
}

fn leaked(entry: &KeyLines, value: &Value) -> Defect {
    let stale = "staleness goes in the body, under `## Status`";
    match (entry.key, value.as_str().map(str::to_lowercase).as_deref()) {
        ("status", Some("stale")) => Defect::error(entry.line, format!("remove `status`: {stale}")),
        ("status", word) if word != Some("candidate") => Defect::warning(
            entry.line,
            format!("`status` is a staging key: remove or rename it; {stale}"),
        ),
        (key, _) => Defect::error(
            entry.line,
            format!("`{key}` is a staging key, which the store never holds: remove it"),
        ),
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str().is_some_and(|text| text.trim().is_empty())
        || value.as_sequence().is_some_and(Vec::is_empty)
}

fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(truth) => Some(truth.to_string()),
        _ => None,
    }
}

fn shown(typed: &str) -> String {
    yaml_writer::quoted(&typed.chars().take(60).collect::<String>())
}

fn as_tag(typed: &str) -> String {
    let words = typed.replace(|c: char| !c.is_alphanumeric(), " ");
    text::fold(&words).to_lowercase().replace(' ', "-")
}

/// The choice that `typed` is a slip for, if one is close enough.
fn nearest<'a>(typed: &str, choices: &[&'a str]) -> Option<&'a str> {
    let plain = |word: &str| as_tag(&text::clip(word, 60));
    let typed = plain(typed);
    let distances =
        choices.iter().map(|choice| (strsim::osa_distance(&typed, &plain(choice)), *choice));
    distances
        .min()
        .filter(|(distance, _)| *distance <= (typed.len() / 4).max(1))
        .map(|(_, choice)| choice)
}
