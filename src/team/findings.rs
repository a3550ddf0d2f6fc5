//! A run's review files as one list. A file with faults is named and left out; the rest still count.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::artifacts;
use crate::fs;
use crate::gate::findings::{self, Merged};
use crate::model::Result;
use crate::run::Run;

const FILE_LIMIT: u64 = 8 * fs::MIB;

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

pub fn collect(run: &Run) -> Result<Findings> {
    let read = |file: &str| {
        let bytes = fs::read_if_present(&run.path(&file.parse()?)?, FILE_LIMIT)?;
        fs::decode(&bytes.unwrap_or_default(), Path::new(file))
    };
    let (mut files, mut reviews, mut invalid) = (Vec::new(), Vec::new(), Vec::new());
    for file in artifacts::in_folder(run, "findings", "json")? {
        let source = read(&file).map_err(|error| vec![error.message]);
        match source.and_then(|source| findings::check(&source)) {
            Ok(review) => {
                files.push(file);
                reviews.push(review);
            }
            Err(faults) => invalid.push(Invalid { file, faults }),
        }
    }
    Ok(Findings { run_id: run.id.to_string(), files, merged: findings::merge(reviews), invalid })
}
