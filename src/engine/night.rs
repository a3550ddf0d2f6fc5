//! What a night has cost, over all its workers and across their kills. The file goes when the last
//! worker ends in good order.

use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::fs::{self, Lock};
use crate::model::{self, Result, Time};
use crate::run::Run;
use crate::workspace::Workspace;

/// One worker's share in the night.
pub struct Night {
    workspace: Workspace,
    pub cap: Option<f64>,
    presence: Lock,
}

#[derive(Serialize, Deserialize)]
struct Record {
    began: Time,
    cap: Option<f64>,
    /// What each of its runs had cost before it.
    before: BTreeMap<String, f64>,
}

fn path(workspace: &Workspace) -> PathBuf {
    workspace.runs_dir().join(".night.json")
}

fn presence(workspace: &Workspace) -> PathBuf {
    workspace.runs_dir().join(".workers.lock")
}

/// Whether a `queue work` is alive.
pub fn is_on(workspace: &Workspace) -> bool {
    Lock::is_shared(&presence(workspace))
}

fn read(workspace: &Workspace) -> Option<Record> {
    serde_json::from_slice(&fs::read_bytes(&path(workspace), fs::MIB).ok()?).ok()
}

/// The night that a kill cut short, or that another worker is in.
fn unfinished(workspace: &Workspace) -> Option<Record> {
    read(workspace).filter(|it| is_on(workspace) || model::now() - it.began < TimeDelta::days(1))
}

/// The cap that a worker would have: its own, or else the unfinished night's.
pub fn cap(workspace: &Workspace, given: Option<f64>) -> Option<f64> {
    given.or_else(|| unfinished(workspace)?.cap)
}

fn write(workspace: &Workspace, record: &Record) -> Result<()> {
    fs::replace(&path(workspace), &serde_json::to_vec(record).unwrap_or_default())
}

impl Night {
    pub fn join(workspace: &Workspace, given: Option<f64>) -> Result<Self> {
        let _lock = workspace.lock_runs()?;
        let (cap, new) = (
            cap(workspace, given),
            Record { began: model::now(), cap: None, before: BTreeMap::new() },
        );
        write(workspace, &Record { cap, ..unfinished(workspace).unwrap_or(new) })?;
        Ok(Self { workspace: workspace.clone(), cap, presence: Lock::share(&presence(workspace))? })
    }

    /// From now on, what the run spends is the night's.
    pub fn enlist(&self, run: &Run) -> Result<()> {
        let _lock = self.workspace.lock_runs()?;
        let Some(mut record) = read(&self.workspace) else { return Ok(()) };
        record.before.entry(run.id.to_string()).or_insert(run.state()?.usage().cost_usd);
        write(&self.workspace, &record)
    }

    pub fn spent(&self) -> f64 {
        let cost = |(id, before): (String, f64)| {
            Some(Run::open(&self.workspace, &id)?.state().ok()?.usage().cost_usd - before)
        };
        read(&self.workspace)
            .into_iter()
            .flat_map(|it| it.before)
            .filter_map(cost)
            .fold(0.0, |sum, it| sum + it)
    }

    pub fn is_spent(&self) -> bool {
        self.cap.is_some_and(|cap| self.spent() >= cap)
    }

    pub fn leave(&self) -> Result<()> {
        let _lock = self.workspace.lock_runs()?;
        self.presence.release();
        if is_on(&self.workspace) { Ok(()) } else { fs::remove(&path(&self.workspace)) }
    }
}
