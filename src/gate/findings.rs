//! Review files: every fault of one at once, and many merged into one list. A merge never makes a
//! finding milder than any reviewer said it was.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::{json, text};

/// Findings this many lines apart, or fewer, can be the same one.
const NEAR: u64 = 3;
const MOST_FINDINGS: usize = 10_000;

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
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
/// How bad a finding is, from P0, the worst.
pub enum Severity {
    #[serde(alias = "p0")]
    P0,
    #[serde(alias = "p1")]
    P1,
    #[serde(alias = "p2")]
    P2,
    #[serde(alias = "p3")]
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

/// One reviewer's file, or all that is wrong with it.
pub fn check(source: &str) -> Result<Merged, Vec<String>> {
    let Value::Object(object) = json::read(source).map_err(|fault| vec![fault])? else {
        return Err(vec!["it must be one object with reviewer and findings".into()]);
    };
    let mut faults = Vec::new();
    let mut top = Fields { object: &object, prefix: String::new(), faults: &mut faults };
    let reviewers: Vec<String> = top.text("reviewer").into_iter().collect();
    let items = top.take("findings", "a list", |value| value.as_array().cloned());
    let residual_risks = top.texts("residual_risks").unwrap_or_default();
    let testing_gaps = top.texts("testing_gaps").unwrap_or_default();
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

    fn finding(&mut self, reviewers: &[String]) -> Option<Finding> {
        let title = self.text("title");
        let severity = self.word("severity", "P0, P1, P2 or P3");
        let file = self.text("file");
        let line = self.take("line", "a whole number from 1", |it| whole(it).filter(|&n| n > 0));
        let why_it_matters = self.text("why_it_matters");
        let autofix_class = self.word("autofix_class", "gated_auto, manual or advisory");
        let owner = self.word("owner", "downstream-resolver, human or release");
        let verify = self.take("requires_verification", "true or false", Value::as_bool);
        let confidence = self.take("confidence", "0, 25, 50, 75 or 100", |value| {
            whole(value).filter(|&n| n <= 100 && n % 25 == 0)
        });
        let evidence = self.texts("evidence");
        let pre_existing = self.take("pre_existing", "true or false", Value::as_bool);
        let fix = self.object.get("suggested_fix").filter(|fix| !fix.is_null() && *fix != "");
        let suggested_fix = fix.and_then(|_| self.text("suggested_fix"));
        Some(Finding {
            title: title?,
            severity: severity?,
            file: file?.replace('\\', "/").trim_start_matches("./").into(),
            line: line?,
            why_it_matters: why_it_matters?,
            autofix_class: autofix_class?,
            owner: owner?,
            requires_verification: verify?,
            confidence: confidence?,
            evidence: evidence?,
            pre_existing: pre_existing?,
            suggested_fix,
            reviewers: reviewers.to_vec(),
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
    all.findings = groups.filter_map(|group| combine(group.iter().map(|(_, it)| it))).collect();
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
