//! Lists the runs on disk, from the names of their folders, and the files in one.

use std::io::ErrorKind;
use std::path::Path;

use super::Run;
use crate::model::{Result, RunId, failed};
use crate::workspace::Workspace;

/// Every directory that is named like a run, newest first.
pub(super) fn ids_in(dir: &Path) -> Result<Vec<RunId>> {
    let entries = match dir.read_dir() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(failed("read", dir))?,
    };
    let mut ids: Vec<RunId> =
        entries.flatten().filter_map(|entry| RunId::parse(entry.file_name().to_str()?)).collect();
    ids.sort_by(|a, b| b.cmp(a));
    Ok(ids)
}

/// The live runs, newest first.
pub fn all(workspace: &Workspace) -> Result<Vec<Run>> {
    let runs = ids_in(&workspace.runs_dir())?.into_iter().map(|id| Run::at(workspace, id));
    Ok(runs.filter(|run| run.ledger_path().is_file()).collect())
}

impl Run {
    /// The files directly in `folder` that have this extension, in order, as paths from the run.
    pub fn files_in(&self, folder: &str, extension: &str) -> Result<Vec<String>> {
        let dir = self.dir.join(folder);
        let entries = match dir.read_dir() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(failed("read", &dir))?,
        };
        let fits = |name: &String| {
            let ending = name.rsplit_once('.').map(|(_, ending)| ending);
            !name.starts_with('.') && ending.is_some_and(|it| it.eq_ignore_ascii_case(extension))
        };
        let names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
        let mut paths: Vec<_> = names.filter(fits).map(|name| format!("{folder}/{name}")).collect();
        paths.sort();
        Ok(paths)
    }
}
