//! Keeps Python from importing the checkout's code. An editable install names the checkout by its
//! full path, so a virtual environment is copied and those paths are turned. An interpreter that
//! cannot be copied, such as conda's or the system's, turns them as it starts.

use std::path::{Path, PathBuf};

use super::copy::{entries, name};
use super::worktree::Worktree;
use crate::fs;
use crate::model::Result;
use crate::process::Environment;

const HOOK: &str = include_str!("sitecustomize.py");
pub(super) const INTERPRETERS: [&str; 2] = ["python3", "python"];

pub(super) fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

/// The files of a virtual environment that can name a place outside it.
pub(super) fn leads(environment: &Path) -> Vec<PathBuf> {
    if !is_environment(environment) {
        return Vec::new();
    }
    let mut leads = entries(&environment.join("bin"));
    for path in site_packages(environment) {
        let is_path_file = [".pth", ".egg-link"].iter().any(|end| name(&path).ends_with(end));
        if name(&path).ends_with(".dist-info") {
            // Poetry records a project's files by their full paths, and a new install deletes them there.
            let files = ["direct_url.json", "RECORD"].map(|name| path.join(name));
            leads.extend(files[0].exists().then_some(files).into_iter().flatten());
        } else if is_path_file || name(&path).contains("_editable_") || path.is_symlink() {
            leads.push(path);
        }
    }
    leads
}

pub(super) fn site_packages(environment: &Path) -> Vec<PathBuf> {
    let versions = entries(&environment.join("lib"));
    versions.iter().flat_map(|version| entries(&version.join("site-packages"))).collect()
}

/// The virtual environment that a plain `python` uses in `cwd`.
pub(super) fn active(environment: &Environment, cwd: &Path) -> Option<PathBuf> {
    let on_path = INTERPRETERS.iter().find_map(|program| environment.find(program, cwd));
    let around = on_path.and_then(|program| Some(program.parent()?.parent()?.to_owned()));
    around.into_iter().chain(environment.path("VIRTUAL_ENV")).find(|it| is_environment(it))
}

/// The environment that Poetry keeps for a project outside it, under a name that no worktree shares.
pub(super) fn of_poetry(project: &Path) -> Option<PathBuf> {
    if !project.join("poetry.lock").exists() || project.join(".venv").exists() {
        return None;
    }
    let mut ask = std::process::Command::new("poetry");
    let said = ask.args(["env", "info", "--path"]).current_dir(project).output().ok()?;
    Some(PathBuf::from(String::from_utf8_lossy(&said.stdout).trim()))
        .filter(|it| it.is_absolute() && is_environment(it))
}

impl Worktree {
    /// The folder to put on `PYTHONPATH`, in a Python project.
    pub(super) fn python_hook(&self) -> Option<PathBuf> {
        self.record.has_python.then(|| self.own_folder().join("python"))
    }

    pub(super) fn write_python_hook(&self) -> Result<()> {
        let Some(folder) = self.python_hook() else { return Ok(()) };
        // A JSON list of strings is Python too.
        let moves = serde_json::to_string(self.record.redirect.pairs()).unwrap_or_default();
        let hook = HOOK.replacen("]] = []", &format!("]] = {moves}"), 1);
        fs::replace(&folder.join("sitecustomize.py"), hook.as_bytes())
    }
}
