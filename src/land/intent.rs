//! The record that is written before a landing touches the checkout, so that a kill leaves something
//! to finish. It lies in the checkout's own git directory.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::fs::{self, Lock};
use crate::git::Git;
use crate::model::{Code, Error, Result};
use crate::workspace::Workspace;

/// A proven move of one branch.
#[derive(Serialize, Deserialize)]
pub struct Intent {
    /// What is landed, and its last commit.
    pub name: String,
    pub tip: String,
    /// The runs whose work that is.
    pub runs: Vec<String>,
    /// What the person let pass.
    pub accepted: Vec<String>,
    pub onto: String,
    pub from: String,
    pub to: String,
}

fn path(git: &Git) -> PathBuf {
    git.own_dir().join("banyan-landing.json")
}

pub(super) fn lock_path(git: &Git) -> PathBuf {
    git.own_dir().join("banyan-landing.lock")
}

impl Intent {
    pub(super) fn read(git: &Git) -> Result<Option<Self>> {
        let Some(json) = fs::read_if_present(&path(git), fs::MIB)? else { return Ok(None) };
        serde_json::from_slice(&json).map_err(|cause| {
            Error::new(Code::Io, format!("{} is damaged: {cause}", path(git).display()))
                .hint("Look at `git status`, delete that file, and run `banyan land` again.")
        })
    }

    pub(super) fn write(&self, git: &Git) -> Result<()> {
        fs::replace(&path(git), &serde_json::to_vec(self).unwrap_or_default())
    }

    pub(super) fn clear(git: &Git) -> Result<()> {
        fs::remove(&path(git))
    }
}

/// A sentence on the landing that was cut short in this checkout, if one was.
pub fn interrupted(workspace: &Workspace) -> Option<String> {
    let git = workspace.git().ok()?;
    describe(&git).filter(|_| !Lock::is_held(&lock_path(&git)))
}

pub(super) fn describe(git: &Git) -> Option<String> {
    let Intent { name, onto, from, to, tip, .. } = Intent::read(git).ok()??;
    let now = git.tip_of(&onto).ok()??;
    // Once the branch has moved on, the merge that was proven is no longer the one to make.
    let again = match (now == from || git.contains(&now, &to), git.contains(&to, &tip)) {
        (true, _) => String::new(),
        (false, true) => format!(" {name}"),
        (false, false) => format!(" {name} --squash"),
    };
    Some(format!(
        "the landing of {name} on {onto} was interrupted; `banyan land{again}` finishes it"
    ))
}
