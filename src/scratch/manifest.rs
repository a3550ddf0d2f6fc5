//! Knows the package managers' files, and which changes to them call for an install.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::copy::name;
use crate::git::{Change, Git, Tree};
use crate::model::Result;

/// The parts of a manifest that bear on what is installed. An edit elsewhere needs no network.
const PACKAGE_KEYS: &str = "name version bin workspaces dependencies devDependencies \
    optionalDependencies peerDependencies overrides resolutions pnpm";
const PYPROJECT_TABLES: [&str; 7] = [
    "project",
    "build-system",
    "dependency-groups",
    "tool.poetry",
    "tool.uv",
    "tool.pdm",
    "options",
];
/// Each lock file with its tool's install command and that tool's option for a folder.
pub(super) const NODE_LOCKS: [(&str, &str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm install --no-frozen-lockfile", "--dir"),
    ("yarn.lock", "yarn install", "--cwd"),
    ("bun.lock", "bun install", "--cwd"),
    ("bun.lockb", "bun install", "--cwd"),
    ("package-lock.json", NPM, "--prefix"),
    ("npm-shrinkwrap.json", NPM, "--prefix"),
];
pub(super) const NPM: &str = "npm install --no-audit --no-fund --prefer-offline";

/// Whose manifest or lock file a path is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Manager {
    Node,
    Python,
    Cargo,
    Go,
    /// One that only `worktree_setup` can install for.
    Other,
}

impl Manager {
    pub fn of(path: &Path) -> Option<Self> {
        let is_requirements = |part: &Path| name(part).starts_with("requirements");
        match name(path) {
            _ if path.iter().any(|part| part == "node_modules" || part == "site-packages") => None,
            "package.json" | "pnpm-workspace.yaml" => Some(Self::Node),
            lock if NODE_LOCKS.iter().any(|(known, ..)| lock == *known) => Some(Self::Node),
            "pyproject.toml" | "setup.py" | "setup.cfg" | "uv.lock" | "poetry.lock"
            | "pdm.lock" | "Pipfile" | "Pipfile.lock" => Some(Self::Python),
            list if list.ends_with(".txt") && path.ancestors().take(2).any(is_requirements) => {
                Some(Self::Python)
            }
            "Cargo.toml" | "Cargo.lock" => Some(Self::Cargo),
            "go.mod" | "go.sum" | "go.work" => Some(Self::Go),
            "Gemfile" | "Gemfile.lock" | "composer.json" | "composer.lock" | "mix.exs"
            | "mix.lock" | "pubspec.yaml" | "pubspec.lock" | "deno.json" | "deno.lock" => {
                Some(Self::Other)
            }
            _ => None,
        }
    }
}

/// Whether a package manager reads the file. Its lock file counts.
pub fn is_manifest(path: &Path) -> bool {
    Manager::of(path).is_some()
}

/// Whether what was installed for `old` may not do for `new`. Cargo and Go are left out, since they
/// keep nothing in a checkout and fetch what they lack.
pub fn dependencies_differ(git: &Git, old: &Tree, new: &Tree) -> Result<bool> {
    let installs =
        |path: &PathBuf| !matches!(Manager::of(path), Some(Manager::Cargo | Manager::Go));
    Ok(changed_manifests(git, old, new)?.iter().any(installs))
}

pub(super) fn changed_manifests(git: &Git, old: &Tree, new: &Tree) -> Result<Vec<PathBuf>> {
    let mut changed = Vec::new();
    for Change { path, old, new } in git.diff(old, new)? {
        let path = path.as_path();
        let gist = |side| git.read_side(side).map(|bytes| gist(path, &bytes.unwrap_or_default()));
        if Manager::of(path).is_some() && gist(&old)? != gist(&new)? {
            changed.push(path.to_owned());
        }
    }
    Ok(changed)
}

fn gist(path: &Path, bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    match name(path) {
        "package.json" => {
            let package: Value = serde_json::from_str(&text).unwrap_or_default();
            PACKAGE_KEYS.split_whitespace().map(|key| package[key].to_string()).collect()
        }
        "pyproject.toml" | "setup.cfg" => {
            let mut matters = false;
            let lines = text.lines().filter(|line| {
                if let Some(table) = line.strip_prefix('[').map(|it| it.trim_start_matches('[')) {
                    matters = PYPROJECT_TABLES.iter().any(|known| table.starts_with(known));
                }
                matters
            });
            lines.map(str::trim).collect()
        }
        _ => text.into_owned(),
    }
}
