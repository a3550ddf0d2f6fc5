//! A lesson in staging: the keys that it gains there, and what it must show to lose them.

use super::defect::Defect;
use super::frontmatter::Frontmatter;
use super::validate;
use super::{LARGEST, vocabulary};
use crate::model::{Code, Error, Result};

/// `source` with the staging keys that it lacks. An invalid one is refused with every fault.
pub fn staged(source: &str) -> Result<String> {
    let front = read(source)?;
    let defaults = vocabulary::STAGING_KEYS.into_iter().zip(["candidate", "assumed", "\"\""]);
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
        let solution = front.without(&vocabulary::STAGING_KEYS);
        require_valid(&solution, validate::check(&solution, false))?;
        let mut kept = front.values.clone();
        vocabulary::STAGING_KEYS.iter().for_each(|key| drop(kept.remove(key)));
        if read(&solution)?.values != kept {
            let why = "the staging keys cannot be taken out alone: start each key on its own line, with a letter";
            return Err(invalid(&[Defect::error(1, why)]));
        }
        let intervention = front.words("intervention");
        let is_causal = front.text("problem_type").is_some_and(vocabulary::is_bug)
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

pub fn require_valid(source: &str, mut defects: Vec<Defect>) -> Result<()> {
    if source.len() as u64 > LARGEST {
        defects.push(Defect::error(
            1,
            format!("it is larger than the limit of {} KiB: shorten it", LARGEST / 1024),
        ));
    }
    defects.retain(|defect| defect.is_error);
    if defects.is_empty() { Ok(()) } else { Err(invalid(&defects)) }
}

fn read(source: &str) -> Result<Frontmatter<'_>> {
    Frontmatter::of(source).map_err(|defect| invalid(&[defect]))
}

fn invalid(defects: &[Defect]) -> Error {
    let lines: String =
        defects.iter().map(|it| format!("\n  line {}: {}", it.line, it.message)).collect();
    Error::new(Code::GateFailed, format!("it is not a valid solution:{lines}"))
        .hint("Fix each fault and try again.")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fuzz::{self, NOISE, Shown};
    use crate::knowledge::lesson::Lesson;

    const SOLUTION: &str = "---\nmodule: auth\ndate: 2026-06-10\nproblem_type: convention\n\
        component: 'tooling'\nseverity: low\nintervention: |\n  a change\nsymptoms:\n  - \"one\"\n\
        tags: [a, b]\nextra: {k: v}\n---\nBody\n";

    #[test]
    fn a_damaged_document_is_faulted_on_its_own_lines_or_promoted_with_its_values() {
        fuzz::cases(500, |dice| {
            let source = Shown(dice.mutate(SOLUTION));
            let lines = 1..=source.0.split(['\n', '\r']).count();
            for defect in validate::check(&source.0, true) {
                assert!(lines.contains(&defect.line), "{defect:?}");
            }
            let Ok(candidate) = staged(&source.0).and_then(|it| Candidate::of(&it)) else { return };
            let (mut before, after) =
                (read(&source.0).unwrap(), read(&candidate.solution).unwrap());
            vocabulary::STAGING_KEYS.iter().for_each(|key| drop(before.values.remove(key)));
            assert_eq!((&before.values, before.body()), (&after.values, after.body()));
        });
    }

    #[test]
    fn a_key_is_not_lost_with_the_staging_key_above_it() {
        assert!(Candidate::of(SOLUTION).is_ok());
        for hidden in ["\n-symptoms", "\u{2028}symptoms"] {
            assert!(Candidate::of(&SOLUTION.replace("\nsymptoms", hidden)).is_err());
        }
    }

    #[test]
    fn a_lesson_of_any_text_is_valid_and_reads_back() {
        fuzz::cases(300, |dice| {
            let words = dice.text(NOISE, 6) + dice.pick(&["a", "no", "1"]);
            let fields = json!({
                "title": words, "module": words, "component": words, "symptoms": [words],
                "problem_type": "convention", "severity": "low", "body": "Body",
                "extra": {&words: [words]},
            });
            let source = Shown(serde_json::from_value::<Lesson>(fields.clone()).unwrap().render());
            assert_eq!(validate::check(&source.0, false), []);
            let values = serde_json::to_value(read(&source.0).unwrap().values).unwrap();
            for key in ["title", "module", "component", "symptoms", "extra"] {
                assert_eq!(values[key], fields[key]);
            }
        });
    }
}
