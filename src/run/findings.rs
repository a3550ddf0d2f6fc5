//! A run's findings as one list: those of its review files, and those of the verdicts that stand. A file
//! with faults is named and left out; the rest still count.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Phase, Run, State};
use crate::fs;
use crate::gate::findings::{self, Finding, Merged, Shown};
use crate::model::{Result, RunPath};

const FILE_LIMIT: u64 = 8 * fs::MIB;
const MOST_IN_SHORT: usize = 10;

#[derive(Serialize, JsonSchema)]
pub struct Findings {
    pub run_id: String,
    /// The files that were merged, from the run's directory.
    pub files: Vec<String>,
    #[serde(flatten)]
    pub merged: Merged,
    pub invalid: Vec<Invalid>,
}

#[derive(Serialize, JsonSchema)]
pub struct Invalid {
    pub file: String,
    pub faults: Vec<String>,
}

impl Findings {
    pub fn open(&self) -> impl Iterator<Item = &Finding> {
        self.merged.findings.iter().filter(|finding| finding.is_open())
    }

    pub fn in_short(&self) -> Vec<String> {
        self.open().take(MOST_IN_SHORT).map(Finding::headline).collect()
    }
}

impl Run {
    pub fn findings(&self, state: &State) -> Result<Findings> {
        self.findings_with(state, &[])
    }

    /// `unwritten` are files that are about to be stored.
    pub(super) fn findings_with(
        &self,
        state: &State,
        unwritten: &[(RunPath, Vec<u8>)],
    ) -> Result<Findings> {
        let read = |file: &str| match unwritten.iter().rfind(|(path, _)| path.as_str() == file) {
            Some((_, bytes)) => fs::decode(bytes, Path::new(file)),
            None => {
                let bytes = fs::read_if_present(&self.path(&file.parse()?)?, FILE_LIMIT)?;
                fs::decode(&bytes.unwrap_or_default(), Path::new(file))
            }
        };
        let mut names = std::collections::BTreeSet::from_iter(self.files_in("findings", "json")?);
        let paths = unwritten.iter().map(|(path, _)| path.to_string());
        names.extend(paths.filter(|path| path.starts_with("findings/") && path.ends_with(".json")));

        let (mut files, mut reviews, mut invalid) = (Vec::new(), Vec::new(), Vec::new());
        for file in names {
            let source = read(&file).map_err(|error| vec![error.message]);
            let name =
                Path::new(&file).file_stem().unwrap_or_default().to_string_lossy().into_owned();
            match source.and_then(|source| findings::check(&source, &name)) {
                Ok(review) => {
                    files.push(file);
                    reviews.push(review);
                }
                Err(faults) => invalid.push(Invalid { file, faults }),
            }
        }
        let of_steps = state.flow.iter().flat_map(|flow| &flow.steps).map(|step| &step.review);
        let units = state
            .units
            .iter()
            .filter(|unit| unit.phase != Phase::Abandoned && unit.start.is_some());
        let of_units = units.filter_map(|unit| unit.receipts.last()).map(|receipt| &receipt.review);
        for verdict in of_steps.chain(of_units).flatten().filter(|it| !it.findings.is_empty()) {
            reviews.extend(findings::read(
                &verdict.findings.clone().into(),
                verdict.reviewer.as_str(),
            ));
        }

        let mut merged = findings::merge(reviews);
        for finding in &mut merged.findings {
            finding.status = finding.repro.as_ref().and_then(|repro| state.shown(repro));
            finding.confirmed = matches!(finding.status, Some(Shown::Confirmed | Shown::Fixed));
        }
        Ok(Findings { run_id: self.id.to_string(), files, merged, invalid })
    }
}

impl State {
    /// What came of the command when it was last run.
    pub fn shown(&self, repro: &crate::model::Repro) -> Option<Shown> {
        self.repros.iter().rfind(|(known, _)| known == repro).map(|(_, shown)| *shown)
    }
}
