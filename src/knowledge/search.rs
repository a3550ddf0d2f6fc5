//! BM25 over every document, read afresh each time, so that there is no index to go stale.

use std::io::Read;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::search_fields::SearchFields;
use super::words::{Counter, terms};
use super::{LARGEST, Store};
use crate::model::text;

const SATURATION: f32 = 1.5;
const LENGTH_WEIGHT: f32 = 0.75;
/// What an occurrence in a field adds to the one that it has as part of the document.
const TITLE: f32 = 2.0;
const FIELDS: [(&str, f32); 4] =
    [("tags", 1.0), ("symptoms", 1.0), ("applies_when", 1.0), ("module", 0.5)];
const MOST_TERMS: usize = 64;
/// In characters, and in words.
const SNIPPET: usize = 200;
const LEAD_IN: usize = 6;

/// Whether a solution is about a bug or about a practice.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Track {
    Bug,
    Knowledge,
}

/// Narrows a search by the frontmatter.
#[derive(Default)]
pub struct Filter {
    pub track: Option<Track>,
    /// Each a key and a value that it must have.
    pub fields: Vec<(&'static str, String)>,
    /// Standing rules to rank among the solutions.
    pub rules: Vec<String>,
}

/// A solution that a search found.
#[derive(Serialize, JsonSchema)]
pub struct Hit {
    pub path: String,
    pub title: String,
    pub score: f64,
    pub snippet: String,
    /// The document's first fault, if `solutions validate` would find one.
    pub fault: Option<String>,
}

struct Counts {
    words: usize,
    /// For each term: in the whole document, and weighted in its fields.
    whole: Vec<f32>,
    fields: Vec<f32>,
    wanted: bool,
}

/// The best `limit` documents, best first.
pub fn search(store: &Store, query: &str, filter: &Filter, limit: usize) -> Vec<Hit> {
    let mut terms = terms(query);
    let mut seen = std::collections::HashSet::new();
    terms.retain(|term| seen.insert(term.clone()));
    terms.truncate(MOST_TERMS);
    let files = store.files();
    let mut counts = count_all(&files, &terms, filter);
    let mut counter = Counter::new(&terms);
    counts.extend(
        filter
            .rules
            .iter()
            .map(|rule| count(Path::new(""), rule, &mut counter, terms.len(), filter)),
    );

    let total = counts.len() as f32;
    let average = counts.iter().map(|document| document.words as f32).sum::<f32>() / total;
    let rarity = |term: usize| {
        let holders = counts
            .iter()
            .filter(|document| document.whole[term] + document.fields[term] > 0.0)
            .count() as f32;
        (1.0 + (total - holders + 0.5) / (holders + 0.5)).ln()
    };
    let rarities: Vec<f32> = (0..terms.len()).map(rarity).collect();
    let score = |document: &Counts| {
        let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * document.words as f32 / average.max(1.0);
        let term = |at: usize| {
            let frequency = document.whole[at] / length + document.fields[at];
            rarities[at] * frequency * (SATURATION + 1.0) / (frequency + SATURATION)
        };
        (0..terms.len()).map(term).sum::<f32>()
    };
    let wanted = counts.iter().enumerate().filter(|(_, document)| document.wanted);
    let mut ranked: Vec<_> = wanted
        .map(|(at, document)| (at, score(document)))
        .filter(|(_, score)| *score > 0.0)
        .collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
        .into_iter()
        .take(limit)
        .map(|(at, score)| match at.checked_sub(files.len()) {
            None => hit(store, &files[at], score, &mut counter, &rarities),
            Some(number) => Hit {
                path: store.shown(&super::rules::path(&store.checkout)),
                title: format!("Standing rule {}", number + 1),
                score: rounded(score),
                snippet: filter.rules[number].clone(),
                fault: None,
            },
        })
        .collect()
}

fn count_all(files: &[PathBuf], terms: &[String], filter: &Filter) -> Vec<Counts> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(8);
    let count_each = |share: &[PathBuf]| {
        let (mut counter, mut bytes) = (Counter::new(terms), Vec::new());
        share
            .iter()
            .map(|path| count(path, &read(path, &mut bytes), &mut counter, terms.len(), filter))
            .collect::<Vec<_>>()
    };
    std::thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(threads).max(64));
        let workers: Vec<_> = shares.map(|share| scope.spawn(move || count_each(share))).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("counting does not panic"))
            .collect()
    })
}

/// Whatever can be read of the document, up to the size limit.
fn read<'a>(path: &Path, bytes: &'a mut Vec<u8>) -> std::borrow::Cow<'a, str> {
    bytes.clear();
    let _ = std::fs::File::open(path).and_then(|file| file.take(LARGEST).read_to_end(bytes));
    encoding_rs::UTF_8.decode(bytes).0
}

fn count(
    path: &Path,
    source: &str,
    counter: &mut Counter,
    terms: usize,
    filter: &Filter,
) -> Counts {
    let head = SearchFields::of(source);
    let (mut whole, mut fields) = (vec![0.0; terms], vec![0.0; terms]);
    let words = counter.count(source, 1.0, &mut whole);
    counter.count(&title(&head, path), TITLE, &mut fields);
    for (key, weight) in FIELDS {
        for value in head.values(key) {
            counter.count(value, weight, &mut fields);
        }
    }
    let plain = |value: &str| value.to_lowercase().replace([' ', '-'], "_");
    let has = |key, wanted: &str| head.values(key).any(|value| plain(value) == plain(wanted));
    let track =
        || match head.values("problem_type").any(|kind| super::vocabulary::is_bug(&plain(kind))) {
            true => Track::Bug,
            false => Track::Knowledge,
        };
    let wanted = head.values(super::revise::SUPERSEDED_BY).next().is_none()
        && filter.track.is_none_or(|wanted| wanted == track())
        && filter.fields.iter().all(|(key, value)| has(key, value));
    Counts { words, whole, fields, wanted }
}

fn title(head: &SearchFields, path: &Path) -> String {
    head.title().map_or_else(
        || path.file_stem().unwrap_or_default().to_string_lossy().replace(['-', '_'], " "),
        Into::into,
    )
}

fn hit(store: &Store, path: &Path, score: f32, counter: &mut Counter, rarities: &[f32]) -> Hit {
    let mut bytes = Vec::new();
    let source = read(path, &mut bytes);
    let head = SearchFields::of(&source);
    let paragraphs = text::with_line_feeds(head.body);
    let prose = paragraphs
        .split("\n\n")
        .map(str::trim)
        .filter(|part| !part.starts_with('#') || part.contains('\n'));
    let sentences =
        prose.flat_map(|part| part.split_inclusive(". ")).chain(head.values("symptoms"));
    let mut worth = |text: &str| -> f32 {
        let mut counts = vec![0.0; rarities.len()];
        counter.count(text, 1.0, &mut counts);
        counts
            .iter()
            .zip(rarities)
            .filter(|(count, _)| **count > 0.0)
            .map(|(_, rarity)| rarity)
            .sum()
    };
    let sentences: Vec<&str> = sentences.filter(|sentence| !sentence.trim().is_empty()).collect();
    let sentence = sentences.get(best_of(&sentences, &mut worth)).copied().unwrap_or_default();
    // A sentence that is too long to show starts shortly before its most telling word.
    let words: Vec<&str> = sentence.split_whitespace().collect();
    let is_long = text::fold(sentence).chars().count() > SNIPPET;
    let from = if is_long { best_of(&words, &mut worth).saturating_sub(LEAD_IN) } else { 0 };
    let snippet = format!("{}{}", if from > 0 { "…" } else { "" }, words[from..].join(" "));
    let fault = match super::shelf::read(path) {
        Ok(exact) => super::validate::check(&exact, false)
            .into_iter()
            .find(|finding| finding.is_error)
            .map(|first| format!("line {}: {}", first.line, first.message)),
        Err(error) => Some(error.message.replace(&path.display().to_string(), "it")),
    };
    Hit {
        path: store.shown(path),
        title: text::clip(&title(&head, path), 120),
        score: rounded(score),
        snippet: text::clip(&snippet, SNIPPET),
        fault: fault.map(|fault| text::clip(&fault, 120)),
    }
}

fn rounded(score: f32) -> f64 {
    (f64::from(score) * 1000.0).round() / 1000.0
}

/// The place of the first text that is worth most.
fn best_of(texts: &[&str], worth: &mut impl FnMut(&str) -> f32) -> usize {
    let scored = texts.iter().map(|text| worth(text)).enumerate().rev();
    scored.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(at, _)| at)
}
