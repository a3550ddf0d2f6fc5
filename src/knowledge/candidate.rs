//! A lesson in staging: the keys that it gains there, and what it must show to lose them.

use super::frontmatter::Frontmatter;
use super::validate::{self, Finding};
use super::{LARGEST, contract};
use crate::model::{Code, Error, Result};

/// `source` with the staging keys that it lacks. An invalid one is refused with every fault.
pub fn staged(source: &str) -> Result<String> {
    let front = read(source)?;
    let defaults = contract::STAGING_KEYS.into_iter().zip(["candidate", "assumed", "\"\""]);
    let missing = defaults.filter(|(key, _)| front.entry(key).is_none());
    let staged =
        front.with(&missing.map(|(key, value)| format!("{key}: {value}\n")).collect::<String>());
    require_valid(&staged, validate::check_candidate(&staged, false))?;
    Ok(staged)
}

/// A valid candidate.
pub struct Candidate {
    /// The document as the store will hold it.
    pub solution: String,
    pub intervention: String,
    /// What the causal rule has against it.
    pub unproven: Option<String>,
}

impl Candidate {
    pub fn of(source: &str) -> Result<Self> {
        require_valid(source, validate::check_candidate(source, false))?;
        let front = read(source)?;
        let solution = front.without(&contract::STAGING_KEYS);
        require_valid(&solution, validate::check(&solution, false))?;
        let intervention = front.words("intervention");
        let is_causal = front.text("problem_type").is_some_and(contract::is_bug)
            || front.text("root_cause").is_some();
        let claim = front.text("claim_type").unwrap_or("assumed");
        let is_empty = ["", "-", "none", "n/a"].contains(&intervention.to_lowercase().as_str());
        let lacks = [
            (claim != "tested").then(|| format!("its claim_type is {claim}, not tested")),
            is_empty.then(|| "it cites no intervention".to_owned()),
        ];
        let lacks: Vec<_> = lacks.into_iter().flatten().collect();
        let unproven = (is_causal && !lacks.is_empty())
            .then(|| format!("it names a cause, but {}", lacks.join(" and ")));
        Ok(Self { solution, intervention, unproven })
    }
}

pub fn require_valid(source: &str, mut findings: Vec<Finding>) -> Result<()> {
    if source.len() as u64 > LARGEST {
        findings.push(Finding::error(
            1,
            format!("it is larger than the limit of {} KiB: shorten it", LARGEST / 1024),
        ));
    }
    findings.retain(|finding| finding.is_error);
    if findings.is_empty() { Ok(()) } else { Err(invalid(&findings)) }
}

fn read(source: &str) -> Result<Frontmatter<'_>> {
    Frontmatter::of(source).map_err(|finding| invalid(&[finding]))
}

fn invalid(findings: &[Finding]) -> Error {
    let lines: String =
        findings.iter().map(|it| format!("\n  line {}: {}", it.line, it.message)).collect();
    Error::new(Code::GateFailed, format!("it is not a valid solution:{lines}"))
        .hint("Mend each fault and try again.")
}
