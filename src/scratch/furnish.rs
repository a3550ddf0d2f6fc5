//! Brings into a worktree what git does not: submodules, dependency folders and the files that
//! `.worktreeinclude` names. It also mends what has since come to lead back into the checkout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::copy::{copy, entries, is_build_tree, name, repoint};
use super::manifest::Manager;
use super::python;
use super::worktree::Worktree;
use crate::fs;
use crate::git::Git;
use crate::model::{Result, failed};
use crate::process::Environment;

const INCLUDE: &str = ".worktreeinclude";
/// Names that mean dependencies only beside a certain manifest.
const BESIDE: [(&str, &str); 7] = [
    ("vendor", "composer.json"),
    ("vendor", "go.mod"),
    ("vendor", "Gemfile"),
    ("deps", "mix.exs"),
    (".yarn", "package.json"),
    (".pnp.cjs", "package.json"),
    (".pnp.loader.mjs", "package.json"),
];

impl Worktree {
    /// Leaves alone whatever is there already.
    pub(super) fn furnish(&mut self, checkout: &Git) -> Result<()> {
        let mut repositories = self.git.fill_submodules(checkout)?;
        repositories.push((self.git.clone(), checkout.clone()));
        let (locks, mut files) = (self.config.lock_files(), Vec::new());
        for (own, theirs) in &repositories {
            let ignored = theirs.ignored_paths()?;
            let pair = |path: &PathBuf| (theirs.top().join(path), own.top().join(path));
            for (from, to) in ignored.iter().map(pair).filter(|(_, to)| has_parent(to)) {
                if is_dependencies(&from) {
                    self.note_folder(from, to);
                } else if locks.is_match(&from) {
                    files.push((from, to));
                }
            }
            files.extend(included(theirs, &ignored)?.iter().map(pair));
        }
        // A hook manager such as Husky keeps its hooks in an ignored folder of each checkout.
        let hooks = checkout.hooks_dir()?;
        if hooks.is_dir() && !hooks.starts_with(checkout.common_dir()) {
            files.extend(self.record.redirect.path(&hooks).map(|twin| (hooks, twin)));
        }
        let outer = Self::at(checkout, &self.config)?.map(|outer| outer.record.included);
        let twin = |from: PathBuf| Some((from.clone(), self.record.redirect.path(&from)?));
        files.extend(outer.into_iter().flatten().filter_map(twin));
        self.record.included = files.iter().map(|(_, to)| to.clone()).collect();
        self.furnish_python(checkout)?;
        for (from, to) in files.iter().filter(|(_, to)| to.symlink_metadata().is_err()) {
            copy(from, to, &self.record.redirect)?;
        }
        Ok(())
    }

    /// Copies the active environment too if it lies outside the checkout, or a `pip install -e .`
    /// in the worktree would point the user's own at a folder that is soon gone.
    pub(super) fn furnish_python(&mut self, checkout: &Git) -> Result<()> {
        let is_python = |path: &Path| Manager::of(path) == Some(Manager::Python);
        self.record.has_python =
            self.git.index_entries()?.iter().any(|(path, _)| is_python(path.as_path()));
        let outer = Self::at(checkout, &self.config)?;
        let theirs = outer.map_or_else(Environment::inherited, |outer| outer.environment());
        if let Some(active) = python::active(&theirs, checkout.top())
            && self.record.has_python
            && !checkout.top().starts_with(fs::resolve(&active))
        {
            let copy = self.record.redirect.path(&active);
            self.note_folder(active, copy.unwrap_or_else(|| self.own_folder().join("venv")));
        }
        if self.path().join(".venv").symlink_metadata().is_err()
            && let Some(theirs) = python::of_poetry(checkout.top())
            && self.record.redirect.path(&theirs).is_none()
        {
            self.note_folder(theirs, self.path().join(".venv"));
        }
        self.mend()
    }

    fn note_folder(&mut self, from: PathBuf, to: PathBuf) {
        if self.record.folders.iter().any(|(_, known)| to.starts_with(known)) {
            return;
        }
        // Scripts and variables may know a linked folder by its real name.
        let real = fs::resolve(&from);
        if !self.record.checkout.starts_with(&real) {
            self.record.redirect.add(&real, &to);
        }
        self.record.folders.push((from, to));
    }

    /// Copies each dependency folder that is missing or has become a link to the user's, and points
    /// the links and scripts in them at the worktree.
    pub(super) fn mend(&mut self) -> Result<()> {
        fs::create(&self.own_folder().join(".gitignore"), b"*\n")?;
        for to in entries(self.path()) {
            let from = self.record.checkout.join(name(&to));
            // A link that git tracks is the project's own, and so is a folder that is one.
            let is_borrowed = to.is_symlink() && fs::resolve(&to) == from;
            if is_borrowed && is_dependencies(&from) {
                self.note_folder(from, to);
            }
        }
        let record = &mut self.record;
        for (from, to) in record.folders.iter().filter(|(from, to)| from.exists() && has_parent(to))
        {
            if to.is_symlink() && fs::resolve(to) == fs::resolve(from) {
                fs::remove(to)?;
            }
            if to.symlink_metadata().is_err() {
                record.installed_for = record.copied_for.clone();
                // Half a folder must not pass for a whole one after a kill.
                let staged = to.with_file_name(format!(".banyan-copy-{}", name(to)));
                let _ = std::fs::remove_dir_all(&staged);
                copy(from, &staged, &record.redirect)?;
                std::fs::rename(&staged, to).map_err(failed("create", to))?;
            }
        }
        for folder in self.dependency_folders() {
            // Through a link, a repair would be made to the user's own files.
            let is_own = |path: &&PathBuf| {
                path.parent().is_some_and(|parent| fs::resolve(parent).starts_with(self.path()))
            };
            let leads = [packages(&folder), python::leads(&folder)].concat();
            for path in leads.iter().filter(is_own) {
                repoint(path, &self.record.redirect)?;
            }
        }
        self.write_python_hook()?;
        self.save()
    }

    /// An install also prunes what no manifest ever named, such as a linked package, which the tests may need.
    pub(super) fn unprune(&self) -> Result<()> {
        let is_named = |package: &str| {
            ["*package.json", "*lock*"]
                .iter()
                .any(|among| self.git.mentions(self.record.copied_for.id(), &[package], among))
        };
        for (from, to) in self.record.folders.iter().filter(|(_, to)| name(to) == "node_modules") {
            let members =
                |it: PathBuf| if name(&it).starts_with('@') { entries(&it) } else { vec![it] };
            for package in
                entries(from).into_iter().flat_map(members).filter(|it| !name(it).starts_with('.'))
            {
                let inner = package.strip_prefix(from).unwrap_or(&package);
                if to.join(inner).symlink_metadata().is_err() && !is_named(&inner.to_string_lossy())
                {
                    copy(&package, &to.join(inner), &self.record.redirect)?;
                }
            }
        }
        Ok(())
    }

    /// Those that were copied, and those at the top that came some other way.
    pub(super) fn dependency_folders(&self) -> BTreeSet<PathBuf> {
        let copied = self.record.folders.iter().map(|(_, to)| to.clone());
        copied.chain(entries(self.path()).into_iter().filter(|it| is_dependencies(it))).collect()
    }
}

pub(super) fn has_parent(path: &Path) -> bool {
    path.parent().is_some_and(Path::is_dir)
}

pub fn is_dependencies(path: &Path) -> bool {
    let is_beside = |(own, manifest): &(&str, &str)| {
        name(path) == *own && path.with_file_name(manifest).is_file()
    };
    name(path) == "node_modules"
        || name(path).ends_with(".egg-info")
        || path.parent().is_some_and(|parent| name(parent) == ".yarn")
        || path.ends_with("vendor/bundle")
        || python::is_environment(path)
        || BESIDE.iter().any(is_beside)
}

fn included(checkout: &Git, ignored: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if !checkout.top().join(INCLUDE).is_file() {
        return Ok(Vec::new());
    }
    let ignored: BTreeSet<&Path> = ignored.iter().map(PathBuf::as_path).collect();
    let mut named = checkout.untracked_matching(INCLUDE)?;
    // Dependency folders come whole. Runs and build trees stay in the main checkout.
    let is_passed_over = |part: &Path| {
        ignored.contains(part) && is_dependencies(&checkout.top().join(part))
            || part == Path::new(".banyan/runs")
            || is_build_tree(&checkout.top().join(part))
    };
    named.retain(|path| {
        path.ancestors().any(|part| ignored.contains(part)) && !path.ancestors().any(is_passed_over)
    });
    Ok(named)
}

/// The packages and programs of a `node_modules`.
fn packages(folder: &Path) -> Vec<PathBuf> {
    if name(folder) != "node_modules" {
        return Vec::new();
    }
    let (groups, plain): (Vec<_>, Vec<_>) =
        entries(folder).into_iter().partition(|it| name(it).starts_with('@') || name(it) == ".bin");
    let links = plain.into_iter().filter(|it| it.is_symlink());
    let members = groups.iter().flat_map(|group| entries(group));
    links.chain(groups.iter().cloned()).chain(members).collect()
}
