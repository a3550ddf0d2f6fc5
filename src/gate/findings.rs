//! Findings, from a review file or a verdict: every fault of one at once, and many merged into one
//! list. A merge never makes a finding milder than any reviewer said it was.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::{Repro, json, text};

/// Findings this many lines apart, or fewer, can be the same one.
const NEAR: u64 = 3;
const MOST_FINDINGS: usize = 10_000;
const LONGEST_TITLE: usize = 160;
/// The place of a finding on the change as a whole.
pub const WHOLE: &str = ".";

/// The review files of a run as one list.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Merged {
    pub reviewers: Vec<String>,
    /// Worst first.
    pub findings: Vec<Finding>,
    pub residual_risks: Vec<String>,
    pub testing_gaps: Vec<String>,
}

/// One problem that a reviewer found in the code.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Finding {
    pub title: String,
    pub severity: Severity,
    pub file: String,
    pub line: u64,
    pub why_it_matters: String,
    pub autofix_class: AutofixClass,
    pub owner: FindingOwner,
    pub requires_verification: bool,
    pub confidence: u64,
    pub evidence: Vec<String>,
    pub pre_existing: bool,
    pub suggested_fix: Option<String>,
    /// Everyone who reported it.
    pub reviewers: Vec<String>,
    pub repro: Option<Repro>,
    /// What came of running that. Null until Banyan has.
    pub status: Option<Shown>,
    /// Whether Banyan saw its `repro` fail as it says.
    pub confirmed: bool,
}

/// What Banyan saw when it ran a finding's command.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Shown {
    Confirmed,
    NotReproduced,
    /// It was confirmed, and passes now.
    Fixed,
}

impl Finding {
    pub fn is_open(&self) -> bool {
        self.status != Some(Shown::Fixed)
    }

    /// Whether work may not go on while it stands.
    pub fn blocks(&self) -> bool {
        self.is_open() && self.severity <= Severity::P1
    }

    pub fn headline(&self) -> String {
        let status = self.status.map(|it| format!(" ({})", text::word(&it).replace('-', " ")));
        let place = if self.file == WHOLE {
            String::new()
        } else {
            format!(" {}:{}", self.file, self.line)
        };
        format!(
            "{:?}{place}: {}{}",
            self.severity,
            text::fold(&self.title),
            status.unwrap_or_default()
        )
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
/// How bad a finding is, from P0, the worst.
pub enum Severity {
    #[serde(alias = "p0", alias = "critical")]
    P0,
    #[serde(alias = "p1", alias = "high")]
    P1,
    #[serde(alias = "p2", alias = "medium")]
    P2,
    #[serde(alias = "p3", alias = "low")]
    P3,
}

/// How far a finding can be fixed without a person.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AutofixClass {
    #[serde(alias = "gated-auto")]
    GatedAuto,
    Manual,
    Advisory,
}

/// Who is to act on a finding.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Owner")]
#[serde(rename_all = "kebab-case")]
pub enum FindingOwner {
    DownstreamResolver,
    Human,
    Release,
}

/// One reviewer's file, or all that is wrong with it. `name` stands in for a reviewer that it lacks.
pub fn check(source: &str, name: &str) -> Result<Merged, Vec<String>> {
    read(&json::read(source).map_err(|fault| vec![fault])?, name)
}

/// A bare list is taken for the findings.
pub fn read(review: &Value, name: &str) -> Result<Merged, Vec<String>> {
    let object = match review {
        Value::Array(_) => &Map::from_iter([("findings".into(), review.clone())]),
        Value::Object(object) => object,
        _ => return Err(vec!["it must be one object with reviewer and findings".into()]),
    };
    let mut faults = Vec::new();
    let mut top = Fields { object, prefix: String::new(), faults: &mut faults };
    let reviewers = vec![top.optional("reviewer", Fields::text).unwrap_or(name.into())];
    let items = top.take("findings", "a list", |value| value.as_array().cloned());
    let residual_risks = top.optional("residual_risks", Fields::texts).unwrap_or_default();
    let testing_gaps = top.optional("testing_gaps", Fields::texts).unwrap_or_default();
    if items.as_ref().is_some_and(|items| items.len() > MOST_FINDINGS) {
        return Err(vec![format!("it has more findings than the limit of {MOST_FINDINGS}")]);
    }
    let mut findings = Vec::new();
    for (at, item) in items.iter().flatten().enumerate() {
        let prefix = format!("findings[{at}].");
        match item.as_object() {
            Some(object) => {
                findings.extend(Fields { object, prefix, faults: &mut faults }.finding(&reviewers));
            }
            None => faults.push(format!("findings[{at}] must be an object")),
        }
    }
    let review = Merged { reviewers, findings, residual_risks, testing_gaps };
    if faults.is_empty() { Ok(review) } else { Err(faults) }
}

struct Fields<'a> {
    object: &'a Map<String, Value>,
    prefix: String,
    faults: &'a mut Vec<String>,
}

impl Fields<'_> {
    fn take<T>(&mut self, key: &str, rule: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let value = self.object.get(key);
        let taken = value.and_then(read);
        if taken.is_none() {
            let is = value.map_or("missing".into(), |value| text::clip(&value.to_string(), 60));
            self.faults.push(format!("{}{key} is {is}; it must be {rule}", self.prefix));
        }
        taken
    }

    fn text(&mut self, key: &str) -> Option<String> {
        self.take(key, "text that is not blank", |value| {
            value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(String::from)
        })
    }

    /// One text stands for a list of one.
    fn texts(&mut self, key: &str) -> Option<Vec<String>> {
        self.take(key, "a list of texts", |value| match value {
            Value::String(one) => Some(vec![one.clone()]),
            _ => Vec::deserialize(value).ok(),
        })
    }

    fn word<T: DeserializeOwned>(&mut self, key: &str, rule: &str) -> Option<T> {
        self.take(key, rule, |value| text::from_word(value.as_str()?).ok())
    }

    fn optional<T>(&mut self, key: &str, read: impl Fn(&mut Self, &str) -> Option<T>) -> Option<T> {
        self.object.get(key).filter(|value| !value.is_null() && *value != "")?;
        read(self, key)
    }

    /// The first of `keys` that is given, or else the first.
    fn one_of(&self, keys: &[&'static str]) -> &'static str {
        let is_given = |key: &&&str| self.object.get(**key).is_some_and(|it| !it.is_null());
        keys.iter().find(is_given).unwrap_or(&keys[0])
    }

    /// `file` and `line`, or `path:line` in one.
    fn place(&mut self) -> Option<(String, u64)> {
        let typed = self.text(self.one_of(&["file", "place", "where"]));
        let line = self.optional("line", |it, key| {
            it.take(key, "a whole number from 1", |it| whole(it).filter(|&n| n > 0))
        });
        let typed = typed?.replace('\\', "/");
        let typed = typed.trim_matches('`').trim_start_matches("./");
        let mut splits = typed.match_indices(':').filter_map(|(at, _)| {
            Some((&typed[..at], typed[at + 1..].split(['-', ':', ' ', ',']).next()?.parse().ok()?))
        });
        let (file, inside) = splits.next().unwrap_or((typed, 1));
        Some((file.into(), line.unwrap_or(inside)))
    }

    fn repro(&mut self, key: &str) -> Option<Repro> {
        let repro = self.take(key, "argv, a list of words, and prints, a text", |it| {
            Repro::deserialize(it).ok()
        })?;
        self.faults.extend(repro.fault().map(|fault| format!("{}{key}: {fault}", self.prefix)));
        Some(repro)
    }

    /// Only the severity, the place and the problem are needed.
    fn finding(&mut self, reviewers: &[String]) -> Option<Finding> {
        let truth = |it: &mut Self, key: &str| it.take(key, "true or false", Value::as_bool);
        let title = self.text(self.one_of(&["problem", "title"]));
        let severity = self.word("severity", "P0, P1, P2 or P3");
        let place = self.place();
        let why_it_matters = self.optional("why_it_matters", Self::text);
        let autofix_class = self
            .optional("autofix_class", |it, key| it.word(key, "gated_auto, manual or advisory"));
        let owner =
            self.optional("owner", |it, key| it.word(key, "downstream-resolver, human or release"));
        let verify = self.optional("requires_verification", truth);
        let confidence = self.optional("confidence", |it, key| {
            it.take(key, "0, 25, 50, 75 or 100", |it| {
                whole(it).filter(|&n| n <= 100 && n % 25 == 0)
            })
        });
        let evidence = self.optional("evidence", Self::texts);
        let pre_existing = self.optional("pre_existing", truth);
        let suggested_fix = self.optional("suggested_fix", Self::text);
        let repro = self.optional("repro", Self::repro);
        let (problem, (file, line)) = (title?, place?);
        Some(Finding {
            title: if why_it_matters.is_some() {
                problem.clone()
            } else {
                text::clip(&problem, LONGEST_TITLE)
            },
            severity: severity?,
            file,
            line,
            why_it_matters: why_it_matters.unwrap_or(problem),
            autofix_class: autofix_class.unwrap_or(AutofixClass::Manual),
            owner: owner.unwrap_or(FindingOwner::Human),
            requires_verification: verify.unwrap_or(false),
            confidence: confidence.unwrap_or(50),
            evidence: evidence.unwrap_or_default(),
            pre_existing: pre_existing.unwrap_or(false),
            suggested_fix,
            reviewers: reviewers.to_vec(),
            repro,
            status: None,
            confirmed: false,
        })
    }
}

/// `12`, `12.0` or `"12"`.
fn whole(value: &Value) -> Option<u64> {
    let written = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
    written.trim_end_matches(".0").parse().ok()
}

pub fn merge(reviews: impl IntoIterator<Item = Merged>) -> Merged {
    let mut all = Merged::default();
    let mut titled = Vec::new();
    for review in reviews {
        all.reviewers.extend(review.reviewers);
        all.residual_risks.extend(review.residual_risks);
        all.testing_gaps.extend(review.testing_gaps);
        titled.extend(review.findings.into_iter().map(|it| (normalised(&it.title), it)));
    }
    [&mut all.reviewers, &mut all.residual_risks, &mut all.testing_gaps]
        .into_iter()
        .for_each(dedup);
    titled.sort_by(|(a, one), (b, other)| {
        (&one.file, a, one.line).cmp(&(&other.file, b, other.line))
    });
    let groups = titled.chunk_by(|(a, one), (b, next)| {
        a == b && one.file == next.file && next.line - one.line <= NEAR
    });
    for finding in groups.filter_map(|group| combine(group.iter().map(|(_, it)| it))) {
        // However they are worded, two that one command shows in one file are the same.
        let is_same = |it: &&mut Finding| it.file == finding.file && it.repro == finding.repro;
        match finding.repro.as_ref().and_then(|_| all.findings.iter_mut().find(is_same)) {
            Some(twin) => *twin = combine([&*twin, &finding].into_iter()).unwrap_or(finding),
            None => all.findings.push(finding),
        }
    }
    all.findings.sort_by_key(|finding| (rank(finding), finding.file.clone(), finding.line));
    all
}

fn rank(finding: &Finding) -> (Severity, Reverse<u64>) {
    (finding.severity, Reverse(finding.confidence))
}

/// The worst report speaks for the group, with everyone's evidence.
fn combine<'a>(group: impl Iterator<Item = &'a Finding> + Clone) -> Option<Finding> {
    let mut kept = group.clone().min_by_key(|finding| rank(finding))?.clone();
    for other in group {
        kept.confidence = kept.confidence.max(other.confidence);
        kept.requires_verification |= other.requires_verification;
        kept.pre_existing &= other.pre_existing;
        kept.suggested_fix = kept.suggested_fix.or_else(|| other.suggested_fix.clone());
        kept.repro = kept.repro.or_else(|| other.repro.clone());
        kept.evidence.extend_from_slice(&other.evidence);
        kept.reviewers.extend_from_slice(&other.reviewers);
    }
    dedup(&mut kept.evidence);
    dedup(&mut kept.reviewers);
    kept.reviewers.sort();
    Some(kept)
}

/// Without letter case, punctuation and spacing, unless that is all there is.
fn normalised(title: &str) -> String {
    let words = text::fold(&title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
    if words.is_empty() { title.into() } else { words }
}

fn dedup(texts: &mut Vec<String>) {
    let mut seen = std::collections::HashSet::new();
    texts.retain(|item| !item.trim().is_empty() && seen.insert(text::fold(item)));
}
