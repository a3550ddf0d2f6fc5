//! Makes a run: numbered under a lock, built aside, and renamed into place whole.

use std::os::unix::fs::PermissionsExt;

use chrono::NaiveDate;

use super::{ACTIVITY, LEDGER, Run, STATE, State, activity_line, folders};
use crate::fs;
use crate::ledger::{self, Cells, Scaffold};
use crate::model::{self, Result, RunId, Slug, failed};
use crate::workspace::Workspace;

const FOLDERS: [&str; 10] = [
    "progress",
    "findings",
    "briefs",
    "lessons-staging",
    "consults/asks",
    "consults/answers",
    "consults/chains",
    "consults/absorbed",
    "consults/aborts",
    "consults/metrics",
];

/// All that a new run starts with.
pub struct Draft<'a> {
    pub date: NaiveDate,
    pub slug: &'a Slug,
    /// Take the place of the newest run with this date and slug, which is moved to `.replaced/`.
    pub force: bool,
    pub actor: &'a model::Actor,
    pub objective: &'a str,
    pub plan_ref: &'a str,
    pub facts: &'a [String],
    pub rows: &'a [Cells],
    pub first_log: &'a str,
    pub state: State,
}

pub fn create(workspace: &Workspace, draft: &Draft) -> Result<Run> {
    let _lock = workspace.lock_runs()?;
    let runs = workspace.runs_dir();
    let mut same_day = folders::ids_in(&runs)?;
    same_day.retain(|id| id.date == draft.date);
    let replaced = same_day.iter().find(|id| draft.force && draft.slug.is(id.slug()));
    // A run that was deleted by hand keeps its number, and with that its spare.
    let lost = super::lost(workspace);
    let taken = same_day.iter().chain(lost.iter().map(|run| &run.id));
    let newest = taken.filter(|id| id.date == draft.date).map(|id| id.number).max();
    let number = newest.map_or(1, |number| number.saturating_add(1));
    let run =
        Run::at(workspace, replaced.cloned().unwrap_or(RunId::new(draft.date, number, draft.slug)));

    let aside = tempfile::Builder::new()
        .permissions(std::fs::Permissions::from_mode(0o777))
        .tempdir_in(&runs)
        .map_err(failed("write to", &runs))?;
    for folder in FOLDERS {
        fs::create_dir(&aside.path().join(folder))?;
    }
    let scaffold = Scaffold {
        objective: draft.objective,
        plan_ref: draft.plan_ref,
        facts: draft.facts,
        rows: draft.rows,
        first_log_line: &ledger::log_line(model::now(), draft.actor, draft.first_log),
    };
    fs::append(
        &aside.path().join(ACTIVITY),
        &activity_line(draft.actor.as_str(), draft.first_log),
    )?;
    super::home::record(workspace, &draft.state, aside.path())?;
    if draft.state != State::default() {
        fs::replace(&aside.path().join(STATE), &draft.state.to_json()?)?;
    }
    fs::replace(&aside.path().join(LEDGER), scaffold.render(&run.id).as_bytes())?;

    if replaced.is_some() {
        let _idle = run.claim()?;
        let shelf = runs.join(".replaced");
        fs::create_dir(&shelf)?;
        let mut places = (1..).map(|copy| shelf.join(format!("{}.{copy}", run.id)));
        fs::rename(&run.dir, &places.find(|place| !place.exists()).unwrap_or(shelf.clone()))?;
    }
    run.drop_spare();
    fs::rename(aside.path(), &run.dir)?;
    let _ = aside.keep();
    Ok(run)
}
