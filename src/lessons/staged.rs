//! Which run's staged lessons a command means, and what a file there is held to.

use std::path::Path;

use super::solutions::{self, STAGING};
use crate::knowledge::{Defect, shelf, validate};
use crate::model::{Code, Error, Result, RunPath, text};
use crate::run::{self, Intent, Run};
use crate::workspace::Workspace;

/// Checks a file as a candidate if it lies in staging, and otherwise as a solution.
pub fn validate(file: &Path, strict: bool) -> Vec<Defect> {
    let is_candidate =
        file.canonicalize().is_ok_and(|real| real.iter().any(|part| part == STAGING));
    let check = if is_candidate { validate::check_candidate } else { validate::check };
    shelf::read(file).map(|source| check(&source, strict)).unwrap_or_else(|error| {
        vec![Defect::error(1, format!("{error}. {}", error.hint.as_deref().unwrap_or_default()))]
    })
}

/// The run to stage a lesson in. One is often written once its run is over.
pub fn run_for_new(workspace: &Workspace, named: Option<&str>) -> Result<Run> {
    let (run, _) = match run::select(workspace, named, Intent::Write(|_| true)) {
        Err(error) if error.code == Code::WrongState => run::select(workspace, named, Intent::Read),
        selected => selected,
    }?;
    Ok(run)
}

/// The run that is named, or else the open one that has candidates, or else the newest that has.
pub fn waiting_run(workspace: &Workspace, named: Option<&str>) -> Result<Option<Run>> {
    if named.is_some() {
        return Ok(Some(run::select(workspace, named, Intent::Read)?.0));
    }
    let runs = run::all(workspace)?;
    let has_candidates = |run: &&Run| !solutions::candidates(run).is_empty();
    let is_open = |run: &&Run| run.state().is_ok_and(|state| !state.status.is_final());
    let near = run::nearest(workspace, &runs).into_iter().filter(is_open);
    match near.filter(has_candidates).collect::<Vec<_>>()[..] {
        [] => Ok(runs.iter().filter(has_candidates).find(|run| !is_open(run)).cloned()),
        [run] => Ok(Some(run.clone())),
        ref open => {
            let ids = text::list(open.iter().map(|run| &run.id), 20);
            Err(Error::new(Code::RunAmbiguous, format!("several open runs have lessons: {ids}"))
                .hint("Name one by its id with --run."))
        }
    }
}

/// The candidate at `file`, or else the one that `typed` names in the waiting run.
pub fn find(
    workspace: &Workspace,
    named: Option<&str>,
    typed: &Path,
    file: &Path,
) -> Result<(Run, RunPath)> {
    let in_run =
        |run: Run, file: &Path| solutions::candidate_at(&run, file).map(|path| (run, path));
    if let Some(found) = run::all(workspace)?.into_iter().find_map(|run| in_run(run, file)) {
        return Ok(found);
    }
    let by_name = waiting_run(workspace, named)?.and_then(|run| {
        let file = run.dir.join(STAGING).join(typed.strip_prefix(STAGING).unwrap_or(typed));
        in_run(run, &file)
    });
    by_name.ok_or_else(|| {
        let message = format!("{} is not waiting in a run's {STAGING}/", typed.display());
        Error::new(Code::NotFound, message)
            .hint("Stage it first, with `banyan solutions stage FILE`.")
    })
}
