//! Removes finished runs past an age, with their snapshots. In doubt, a run is kept.

use std::io::ErrorKind;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::history::restore;
use crate::lessons::solutions;
use crate::markdown::listed;
use crate::model::{Code, Error, RepoPath, Result, RunStatus, Time, text};
use crate::proof::places;
use crate::run::{Bin, Context, Run};
use crate::workspace::Workspace;

#[derive(Serialize, JsonSchema)]
pub struct Old {
    pub run_id: String,
    pub status: RunStatus,
    pub changed: Time,
    /// The files of yours that nothing else has a copy of.
    pub only_copies: Vec<RepoPath>,
    #[serde(skip)]
    run: Run,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Kept")]
pub struct SparedRun {
    pub run_id: String,
    pub reason: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Survey {
    /// The runs that can go, or that went.
    pub runs: Vec<Old>,
    /// Those that are old enough, but stay.
    pub kept: Vec<SparedRun>,
    /// How many changed too recently.
    pub recent: usize,
    pub removed: bool,
}

/// Changes nothing. A run that holds the only copy of a person's file goes only if it `is_named`.
pub fn survey(workspace: &Workspace, runs: Vec<Run>, age: Duration, is_named: bool) -> Survey {
    let mut survey = Survey::default();
    for run in runs {
        match judge(&run, age) {
            Ok(None) => survey.recent += 1,
            Ok(Some(_)) if run.is_executing() => {
                survey.keep(&run, "a process is executing it".into())
            }
            Ok(Some(mut old)) => {
                // What cannot be read cannot be restored either, and keeps no run.
                let checkouts = Context::in_checkouts(workspace, &run);
                old.only_copies =
                    checkouts.iter().flat_map(restore::only_copies).flatten().collect();
                if old.only_copies.is_empty() || is_named {
                    survey.runs.push(old);
                } else {
                    let (files, id) = (listed(&old.only_copies), &run.id);
                    let ways = format!(
                        "see `banyan restore --run {id}`, or remove it with `banyan prune --run {id}`"
                    );
                    survey.keep(&run, format!("it has the only copy of your {files}; {ways}"));
                }
            }
            Err(why) => survey.keep(&run, why.message),
        }
    }
    survey
}

/// `None` for a run that changed too recently. An error says why an older one stays.
fn judge(run: &Run, age: Duration) -> Result<Option<Old>> {
    let stays = |why: String| Err(Error::new(Code::WrongState, why));
    let changed = run.changed()?;
    if !changed.elapsed().is_ok_and(|since| since >= age) {
        return Ok(None);
    }
    let status = run.status(&*run.state()?);
    run.ledger()?;
    if !status.is_final() {
        return stays(format!("it is open ({status}); `banyan kill` ends it"));
    }
    // `solutions::candidates` would read a folder that cannot be listed as an empty one.
    let lessons = run.files_in(solutions::STAGING, "md")?;
    if !lessons.is_empty() {
        return stays(format!("it has an unpromoted lesson: {}", text::list(lessons, 3)));
    }
    if crate::land::source::awaits_landing(&*run.state()?) {
        return stays(format!(
            "it has not landed; `banyan land {0}` lands it, and `banyan kill {0}` gives it up",
            run.id
        ));
    }
    for folder in places::folders(run, &*run.state()?) {
        let is_empty = match folder.read_dir() {
            Ok(mut entries) => entries.next().is_none(),
            Err(cause) => cause.kind() == ErrorKind::NotFound,
        };
        if !is_empty {
            return stays(format!(
                "work may be left in {}; `git worktree remove --force` deletes a worktree",
                folder.display()
            ));
        }
    }
    let (run_id, changed) = (run.id.to_string(), changed.into());
    Ok(Some(Old { run_id, status, changed, only_copies: Vec::new(), run: run.clone() }))
}

impl Survey {
    fn keep(&mut self, run: &Run, reason: String) {
        self.kept.push(SparedRun { run_id: run.id.to_string(), reason });
    }

    /// Removes the listed runs that still qualify, and returns the first fault that kept one.
    pub fn remove(&mut self, workspace: &Workspace, age: Duration) -> Result<Option<Error>> {
        self.removed = true;
        if !workspace.runs_dir().is_dir() {
            return Ok(None);
        }
        let (bin, git, mut fault) = (Bin::open(workspace)?, workspace.git().ok(), None);
        for old in std::mem::take(&mut self.runs) {
            // The refs go first: after a kill the run is still listed, so the next prune ends the job.
            let taken = bin.take(&old.run, || {
                judge(&old.run, age)?.ok_or_else(|| {
                    Error::new(Code::WrongState, "it changed after it was listed")
                })?;
                for empty in places::folders(&old.run, &*old.run.state()?) {
                    let _ = std::fs::remove_dir(empty);
                }
                let Some(git) = &git else { return Ok(()) };
                if let Some(landed) = old.run.state()?.isolation().and_then(|it| it.landed.as_ref())
                {
                    // One that is checked out somewhere stays.
                    let _ = git.delete_branch(&crate::run::branch_of(&old.run.id), &landed.tip);
                }
                git.release(&old.run_id)
            });
            match taken {
                Ok(()) => self.runs.push(old),
                Err(error) if !old.run.dir.exists() => {
                    self.runs.push(old);
                    // Another prune may have been first; otherwise its files are still in the bin.
                    fault = fault.or(Some(error).filter(|_| !bin.is_empty()));
                }
                Err(error) => {
                    self.keep(&old.run, error.message.clone());
                    fault =
                        fault.or(Some(error).filter(|it| matches!(it.code, Code::Io | Code::Git)));
                }
            }
        }
        Ok(fault)
    }
}
