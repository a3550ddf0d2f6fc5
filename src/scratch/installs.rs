//! Keeps a worktree's dependencies and lock files in step with its manifests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::copy::name;
use super::manifest::{Manager, NODE_LOCKS, NPM, changed_manifests};
use super::python;
use super::redirect::folded;
use super::worktree::Worktree;
use crate::git::Git;
use crate::model::{Argv, Result};

/// Runs a command at the top of the worktree, with its variables, and tells whether it passed.
pub(super) type Runner<'a> = &'a mut dyn FnMut(&Argv) -> Result<bool>;

impl Worktree {
    /// Makes the worktree fit for a check after anything has worked in it: mends its dependency
    /// folders, and installs again if a manifest has changed. False when an install failed.
    pub fn refresh(&mut self, run: Runner) -> Result<bool> {
        self.mend()?;
        let changed = self.uninstalled()?;
        if changed.is_empty() { Ok(true) } else { self.install(&changed, run) }
    }

    /// Runs the usual installs for the `changed` manifests, and then `worktree_setup`.
    pub(super) fn install(&mut self, changed: &[PathBuf], run: Runner) -> Result<bool> {
        let commands = self.usual_installs(changed);
        let setup = self.setup().filter(|_| !self.record.setup_needs_bare);
        for command in &commands {
            // `npm ci` and its like refuse a lock file that is behind. Whether these can run at all
            // is for the user's own command to say.
            if !run(command)? && setup.is_none() {
                return Ok(false);
            }
        }
        if !commands.is_empty() {
            self.unprune()?;
        }
        let removal = self.pip_uninstall(changed)?;
        if !removal.as_ref().map_or(Ok(true), &mut *run)?
            || !setup.as_ref().map_or(Ok(true), |setup| self.set_up(setup, run))?
        {
            return Ok(false);
        }
        if !commands.is_empty() || removal.is_some() || setup.is_some() {
            self.mend()?;
            self.record.installed_for = self.git.snapshot()?;
            self.save()?;
        }
        Ok(true)
    }

    /// Installs what the checkout lacks itself. If that fails, the worktree is no worse than the checkout.
    pub(super) fn catch_up(&mut self, checkout: &Git, run: Runner) -> Result<()> {
        let commands = self.usual_installs(&self.behind(checkout));
        commands.iter().try_for_each(|command| run(command).map(drop))?;
        if commands.is_empty() { Ok(()) } else { self.unprune().and_then(|()| self.mend()) }
    }

    pub(super) fn uninstalled(&self) -> Result<Vec<PathBuf>> {
        let now = self.git.snapshot()?;
        // No ref keeps that tree, so after some weeks git may have dropped it.
        changed_manifests(&self.git, &self.record.installed_for, &now)
            .or_else(|_| changed_manifests(&self.git, &self.git.tree_of("HEAD")?, &now))
    }

    /// What a person would type after changing these files. A tool that is not installed is skipped.
    fn usual_installs(&self, changed: &[PathBuf]) -> Vec<Argv> {
        let commands: BTreeSet<Vec<String>> =
            changed.iter().filter_map(|manifest| self.usual_install(manifest)).collect();
        commands.into_iter().filter(|words| self.can_start(words)).map(Argv).collect()
    }

    fn can_start(&self, words: &[String]) -> bool {
        self.environment().find(&words[0], self.path()).is_some()
    }

    fn usual_install(&self, manifest: &Path) -> Option<Vec<String>> {
        let has = |folder: &Path, file: &str| self.path().join(folder).join(file).exists();
        let above = || manifest.ancestors().skip(1);
        let nearest = |file: &str| above().find(|folder| has(folder, file));
        match Manager::of(manifest)? {
            Manager::Node => {
                let mut packages = above().filter(|folder| has(folder, "package.json"));
                let locked = packages.clone().find_map(|folder| {
                    let (_, install, option) = NODE_LOCKS.iter().find(|it| has(folder, it.0))?;
                    Some(command(install, option, folder))
                });
                let root = packages.find(|it| has(it, "node_modules") || *it == Path::new(""));
                let unlocked = format!("{NPM} --no-package-lock");
                locked.or_else(|| Some(command(&unlocked, "--prefix", root?)))
            }
            Manager::Python => match (nearest("uv.lock"), nearest("poetry.lock")) {
                (Some(root), _) => Some(command("uv sync --inexact", "--directory", root)),
                (_, Some(root)) => self.has_own_poetry(root).then(|| {
                    command("poetry install --no-interaction --no-root", "--directory", root)
                }),
                _ => self.pip_install(manifest),
            },
            Manager::Cargo => {
                let root = nearest("Cargo.lock")?;
                let root =
                    if root == Path::new("") { root.into() } else { root.join("Cargo.toml") };
                Some(command("cargo update --workspace", "--manifest-path", &root))
            }
            // This adds what `go.sum` lacks, and unlike `go mod tidy` takes nothing away.
            Manager::Go => {
                let root = nearest("go.mod").filter(|root| !has(root, "vendor"))?;
                let list = command("go list -mod=mod -e -test ./...", "-C", root);
                nearest("go.work").is_none().then_some(list)
            }
            Manager::Other => None,
        }
    }

    /// Whether Poetry would install for the project at `root` into an environment that is the worktree's alone.
    fn has_own_poetry(&self, root: &Path) -> bool {
        let environment = self.environment();
        let active =
            ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().find_map(|name| environment.path(name));
        let used = active.unwrap_or(self.path().join(root).join(".venv"));
        python::is_environment(&used) && crate::fs::resolve(&used).starts_with(self.path())
    }

    /// The worktree's own environment. No other is ever installed into.
    fn own_environment(&self) -> Option<PathBuf> {
        let active = python::active(&self.environment(), self.path());
        active.into_iter().chain(self.dependency_folders()).find(|folder| {
            python::is_environment(folder) && crate::fs::resolve(folder).starts_with(self.path())
        })
    }

    /// The start of a pip command there. An environment that uv made has no pip.
    fn pip(&self, environment: &Path, verb: &str) -> Option<Vec<String>> {
        let python = shown(&environment.strip_prefix(self.path()).ok()?.join("bin/python"));
        let settings = std::fs::read_to_string(environment.join("pyvenv.cfg")).ok()?;
        let words: &[&str] = match settings.contains("\nuv = ") {
            true => &["uv", "pip", verb, "--python", &python],
            false => &[&python, "-m", "pip", verb, "--disable-pip-version-check"],
        };
        Some(words.iter().map(|&word| word.into()).collect())
    }

    fn pip_uninstall(&self, changed: &[PathBuf]) -> Result<Option<Argv>> {
        let environment = self.own_environment().filter(|_| !changed.is_empty());
        let Some(environment) = environment else { return Ok(None) };
        let dropped = self.dropped(&environment, changed)?;

        let pip = self
            .pip(&environment, "uninstall")
            .filter(|it| !dropped.is_empty() && self.can_start(it));
        Ok(pip.map(|mut words| {
            words.extend((words[0] != "uv").then(|| "--yes".into()));
            Argv([words, dropped].concat())
        }))
    }

    fn pip_install(&self, manifest: &Path) -> Option<Vec<String>> {
        let environment = self.own_environment()?;
        let what = if name(manifest).ends_with(".txt") {
            let is_wanted = self.path().join(manifest).exists() && !is_for_a_side_tool(manifest);
            is_wanted.then(|| ["-r".into(), shown(manifest)])?
        } else {
            let project = folded(&self.path().join(manifest.parent()?));
            let url = format!("file://{}\"", project.display());
            let names_it = |file: &PathBuf| {
                name(file) == "direct_url.json"
                    && std::fs::read_to_string(file).is_ok_and(|text| text.contains(&url))
            };
            python::leads(&environment).into_iter().find(names_it)?;
            ["-e".into(), shown(manifest.parent()?)]
        };
        Some(self.pip(&environment, "install")?.into_iter().chain(what).collect())
    }
}

fn shown(path: &Path) -> String {
    Path::new(".").join(path).display().to_string()
}

/// Such requirements are not the tests', and often cannot be installed beside them.
fn is_for_a_side_tool(requirements: &Path) -> bool {
    let path = requirements.to_string_lossy().to_lowercase();
    let is_side = |word: &str| {
        matches!(
            word.trim_end_matches('s'),
            "doc" | "example" | "fuzz" | "fuzzer" | "bench" | "benchmark"
        )
    };
    path.split(|c: char| !c.is_alphanumeric()).any(is_side)
}

/// `line` as words. Unless `folder` is the top, `option` and `folder` follow the verb.
fn command(line: &str, option: &str, folder: &Path) -> Vec<String> {
    let mut words: Vec<String> = line.split(' ').map(Into::into).collect();
    if folder != Path::new("") {
        words.splice(2..2, [option.into(), format!("./{}", folder.display())]);
    }
    words
}
