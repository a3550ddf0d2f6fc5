//! Finds the manifests that the checkout's dependencies have not caught up with, as after a landing or
//! a pull with no install. A test that lacks its package fails whatever the code, and would be excused.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::copy::{entries, name};
use super::manifest::{Manager, changed_manifests};
use super::python;
use super::worktree::Worktree;
use crate::git::{Git, Tree};
use crate::model::RepoPath;

/// Yarn's map of packages. It leads to Yarn's cache by relative paths, so a copy of it is of no use.
const PLUG_AND_PLAY: &str = ".pnp.cjs";
/// What an install rewrites in `node_modules`, even if it adds no package there.
const MARKS: [&str; 5] =
    [".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity", ".bun"];

impl Worktree {
    /// Those that were written since the last install, and say something else than `HEAD` did then.
    pub(super) fn behind(&self, checkout: &Git) -> Vec<PathBuf> {
        let maps = self.record.folders.iter().filter(|(_, to)| name(to) == PLUG_AND_PLAY);
        let maps = maps.filter_map(|(_, to)| to.strip_prefix(self.path()).ok());
        let mut behind = Vec::from_iter(maps.map(|map| map.with_file_name("package.json")));
        for manager in [Manager::Node, Manager::Python] {
            let installed =
                self.record.folders.iter().flat_map(|(from, _)| packages(from, manager));
            let Some(installed) = installed.filter_map(|it| written(&it)).max() else { continue };
            let Some(then) = checkout.tree_at(installed) else { continue };
            let mut changed =
                changed_manifests(checkout, &then, &self.record.copied_for).unwrap_or_default();
            let asks_for_more = |path: &Path| {
                let [then, now] =
                    [&then, &self.record.copied_for].map(|tree| dependencies(checkout, tree, path));
                manager == Manager::Python || then != now
            };
            // An install may write the manifest last.
            let is_later = |path: &Path| {
                written(&checkout.top().join(path)) > Some(installed + Duration::from_secs(1))
            };
            changed
                .retain(|it| Manager::of(it) == Some(manager) && is_later(it) && asks_for_more(it));
            behind.append(&mut changed);
        }
        behind
    }
}

/// What a `package.json` asks for. `None` for any other file.
fn dependencies(git: &Git, tree: &Tree, path: &Path) -> Option<[serde_json::Value; 3]> {
    let bytes = git.read(tree, &RepoPath::new(path.as_os_str().as_encoded_bytes())).ok()??;
    let package: serde_json::Value =
        serde_json::from_slice(&bytes).ok().filter(|_| name(path) == "package.json")?;
    Some(
        ["dependencies", "devDependencies", "optionalDependencies"].map(|key| package[key].clone()),
    )
}

fn written(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

/// What only an install writes in a dependency folder.
fn packages(folder: &Path, manager: Manager) -> Vec<PathBuf> {
    let mut found = match manager {
        Manager::Node if name(folder) == "node_modules" => entries(folder),
        Manager::Python => python::site_packages(folder),
        _ => Vec::new(),
    };
    found.retain(|it| match manager {
        Manager::Python => name(it).ends_with(".dist-info"),
        _ => !name(it).starts_with('.') || MARKS.contains(&name(it)),
    });
    found
}
