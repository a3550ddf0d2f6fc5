//! Which run a command means.

use std::io::ErrorKind;
use std::path::Path;

use super::{Run, State};
use crate::model::{Code, Error, Result, RunId, failed, text};
use crate::workspace::Workspace;

pub enum Intent {
    Read,
    /// A change that only the runs passing this test can take.
    Write(fn(&State) -> bool),
}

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

/// The run, and a remark when a read had to pick one of several.
pub fn select(
    workspace: &Workspace,
    named: Option<&str>,
    intent: Intent,
) -> Result<(Run, Option<String>)> {
    if let Some(name) = named {
        return Ok((by_name(workspace, name)?, None));
    }
    let applies =
        |state: &State| if let Intent::Write(applies) = intent { applies(state) } else { true };
    if let Some((run, _)) = super::bound_with_state(workspace)
        .filter(|(_, state)| state.as_deref().map_or(true, applies))
    {
        return Ok((run, None));
    }
    let runs = all(workspace)?;
    let newest = runs.first().ok_or_else(|| {
        let start = "Start one with `banyan run \"<objective>\"` or `banyan new-run <slug>`.";
        let message = match workspace.git() {
            Ok(_) => "this repository has no run yet".into(),
            Err(outside) => format!("there is no run here, and {outside}"),
        };
        Error::new(Code::RunNotFound, message).hint(unless_lost(workspace, start))
    })?;
    // A run whose state cannot be read may be the one that is meant, so it stays a candidate.
    let passes = |run: &Run, test: fn(&State) -> bool| {
        run.state().map_or(true, |state| !state.status.is_final() && test(&state))
    };
    let mut open = runs.iter().filter(|run| passes(run, |_| true));
    let Intent::Write(applies) = intent else {
        let run = open.next().unwrap_or(newest);
        let remark = format!(
            "several runs are open; showing the newest, {}. Choose another with --run.",
            run.id
        );
        return Ok((run.clone(), open.next().map(|_| remark)));
    };
    let fitting: Vec<&Run> = runs.iter().filter(|run| passes(run, applies)).collect();
    match fitting[..] {
        [run] => Ok((run.clone(), None)),
        [] => match open.next() {
            // The command itself says why it does not apply.
            Some(run) => Ok((run.clone(), None)),
            None => Err(Error::new(
                Code::WrongState,
                format!("no run is open; the newest, {}, is {}", newest.id, newest.state()?.status),
            )
            .hint(unless_lost(workspace, "Start another with `banyan run` or `banyan new-run`."))),
        },
        _ => Err(ambiguous("several runs are open", &fitting)),
    }
}

fn by_name(workspace: &Workspace, name: &str) -> Result<Run> {
    let name = name.trim_end_matches('/').rsplit('/').next().unwrap_or(name);
    if let Some(run) = Run::open(workspace, name) {
        return Ok(run);
    }
    let runs = all(workspace)?;
    let fits =
        |run: &&Run| run.id.slug() == name || !name.is_empty() && run.id.as_str().starts_with(name);
    match runs.iter().filter(fits).collect::<Vec<_>>()[..] {
        [run] => Ok(run.clone()),
        [] => Err(Error::new(
            Code::RunNotFound,
            format!("no run has the id, prefix or slug {name:?}"),
        )
        .hint(unless_lost(workspace, "`banyan runs` lists them."))),
        ref several => Err(ambiguous(&format!("{name:?} fits several runs"), several)),
    }
}

fn unless_lost(workspace: &Workspace, hint: &str) -> String {
    match super::lost(workspace).first().map(|run| &run.id) {
        Some(id) => format!(
            "The open run {id} was deleted, and `banyan resume --run {id}` puts Banyan's own copy back. Otherwise: {hint}"
        ),
        None => hint.into(),
    }
}

fn ambiguous(why: &str, runs: &[&Run]) -> Error {
    Error::new(
        Code::RunAmbiguous,
        format!("{why}: {}", text::list(runs.iter().map(|run| &run.id), 20)),
    )
    .hint("Name one by its id with --run.")
}
