//! The files in a run's directory.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Actor, Code, Error, Result, RunPath};
use crate::run::Run;

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    pub path: RunPath,
    pub bytes: u64,
    pub owner: Option<Actor>,
}

/// Everything but the run's own bookkeeping and the agents' transcripts.
pub fn list(run: &Run) -> Result<Vec<Listed>> {
    let state = run.state()?;
    let is_shown = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let bookkeeping = ["ledger.md", "state.json", "activity.log", "sessions"].contains(&&*name);
        !(name.starts_with('.') || entry.depth() == 1 && bookkeeping)
    };
    let listed = |entry: walkdir::DirEntry| {
        let path: RunPath = entry.path().strip_prefix(&run.dir).ok()?.to_str()?.parse().ok()?;
        let bytes = entry.metadata().ok().filter(|meta| meta.is_file())?.len();
        Some(Listed {
            bytes,
            owner: state.artifacts.get(&path).map(|known| known.owner.clone()),
            path,
        })
    };
    let walk = walkdir::WalkDir::new(&run.dir).min_depth(1).sort_by_file_name();
    Ok(walk.into_iter().filter_entry(is_shown).flatten().filter_map(listed).collect())
}

/// `name` is a path, or the id of a step that has an output.
pub fn get(run: &Run, name: &RunPath) -> Result<(RunPath, Vec<u8>)> {
    let steps = run.state()?.flow.map(|flow| flow.workflow.steps).unwrap_or_default();
    let output =
        steps.into_iter().find(|step| step.id.is(name.as_str())).and_then(|step| step.output);
    let path = output.unwrap_or_else(|| name.clone());
    let bytes = run.read(&path)?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("run {} has no artifact {path}", run.id))
            .hint("`banyan artifact list` lists them.")
    })?;
    Ok((path, bytes))
}
