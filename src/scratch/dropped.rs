//! Finds the Python packages that a change no longer asks for. An install only adds, so they would
//! stay in the worktree's environment, and let tests pass that fail after a fresh one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use encoding_rs::UTF_8;
use regex::Regex;

use super::copy::name;
use super::manifest::Manager;
use super::python::site_packages;
use super::worktree::Worktree;
use crate::gate::pattern;
use crate::model::{RepoPath, Result};

type Names = BTreeSet<String>;

/// An environment may have these without being asked.
const INSTALLERS: [&str; 3] = ["pip", "setuptools", "wheel"];

fn normal(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// Whatever begins a line or a string as a requirement does. Only an installed name counts for anything.
fn named_in(text: &str) -> Names {
    static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?m)(?:^[ \t]*|["'])(\w[\w.-]*)[ \t]*(?:[\[(<>=!~;@#"'\r]|$)"#)
    });
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(|line| REQUIREMENT.captures_iter(line)).map(|it| normal(&it[1])).collect()
}

/// Each installed package, with those that it cannot do without.
fn installed(environment: &Path) -> BTreeMap<String, Names> {
    let read = |folder: PathBuf| {
        let (package, _) = name(&folder).strip_suffix(".dist-info")?.split_once('-')?;
        let metadata = std::fs::read_to_string(folder.join("METADATA")).ok()?;
        let needs = metadata.lines().filter_map(|line| line.strip_prefix("Requires-Dist:"));
        let needs = needs.filter(|line| !line.contains("extra ==")).flat_map(named_in);
        Some((normal(package), needs.collect()))
    };
    site_packages(environment).into_iter().filter_map(read).collect()
}

impl Worktree {
    /// Those that a `changed` manifest named when it was last installed, and that nothing needs now.
    pub(super) fn dropped(&self, environment: &Path, changed: &[PathBuf]) -> Result<Vec<String>> {
        let is_python = |path: &Path| Manager::of(path) == Some(Manager::Python);
        let mut dropped = Names::new();
        for path in changed.iter().filter(|path| is_python(path)) {
            let path = RepoPath::new(path.as_os_str().as_encoded_bytes());
            let old = self.git.read(&self.record.installed_for, &path).ok().flatten();
            dropped.append(&mut named_in(&UTF_8.decode(&old.unwrap_or_default()).0));
        }
        for path in self.git.files()?.iter().filter(|path| is_python(path.as_path())) {
            let now = std::fs::read(self.path().join(path.as_path())).unwrap_or_default();
            dropped = &dropped - &named_in(&UTF_8.decode(&now).0);
        }
        let installed = installed(environment);
        dropped.retain(|it| installed.contains_key(it) && !INSTALLERS.contains(&it.as_str()));
        loop {
            let staying = installed.iter().filter(|(package, _)| !dropped.contains(*package));
            let needed = Names::from_iter(staying.flat_map(|(_, needs)| needs.clone()));
            if dropped.is_disjoint(&needed) {
                return Ok(Vec::from_iter(dropped));
            }
            dropped = &dropped - &needed;
        }
    }
}
