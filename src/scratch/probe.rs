//! Looks, before anyone is paid to work in a worktree, whether its checks can start and whether
//! they would test the checkout's code instead. Each refusal names the cause and its remedy.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::copy::{entries, name};
use super::manifest::Manager;
use super::python;
use super::redirect::folded;
use super::worktree::Worktree;
use crate::boundary::Boundary;
use crate::fs;
use crate::markdown::code;
use crate::model::{Argv, Code, Error, RepoPath, Result, failed};
use crate::process::{Cancel, Check, Environment};

const IMPORTS: &str = include_str!("imports.py");
const OWN_ENVIRONMENT: &str = "Give each worktree an environment of its own in .banyan/config.yaml: `worktree_setup: [sh, -c, 'python3 -m venv .venv && .venv/bin/pip install -e .']`, and have the checks use `.venv/bin/python`.";

pub(super) fn unfit(why: String, remedy: impl Into<String>) -> Error {
    Error::new(Code::WorktreeUnfit, why).hint(remedy)
}

impl Worktree {
    /// `commands` will run in this order, after work on `files`. A program that this work or an
    /// earlier command could create need not be there yet.
    pub fn probe(&self, commands: &[Argv], files: &Boundary, cancel: &Cancel) -> Result<()> {
        let (environment, tracked) = (self.environment(), self.git.index_entries()?);
        let manifests = tracked.iter().map(|(path, _)| path);
        let manifests: Vec<&RepoPath> =
            manifests.filter(|path| Manager::of(path.as_path()).is_some()).collect();
        for path in manifests.iter().map(|path| path.as_path()) {
            if ["go.mod", "go.work", "Cargo.toml"].contains(&name(path)) {
                let text = fs::read_text(&self.path().join(path), fs::MIB).unwrap_or_default();
                self.require_relative(&code(path.display()), &text)?;
            }
        }
        let mut interpreters = BTreeSet::new();
        for (at, argv) in commands.iter().enumerate() {
            self.require_relative(&code(argv), &argv.0.join("\n"))?;
            let Some(program) = argv.0.first() else { continue };
            if let Some(file) = environment.find(program, self.path()) {
                let runs = [Some(file.clone()), interpreter(&file)].into_iter().flatten();
                runs.clone().try_for_each(|file| self.require_own(program, &file))?;
                interpreters.extend(runs.filter(|file| name(file).starts_with("python")));
                continue;
            }
            if at == 0
                && !could_come(program, self.path(), &environment, files, manifests.iter().copied())
            {
                return Err(self.missing(program));
            }
        }
        if self.record.has_python {
            let plain =
                python::INTERPRETERS.iter().find_map(|it| environment.find(it, self.path()));
            interpreters.extend(plain.filter(|_| interpreters.is_empty()));
            interpreters.iter().try_for_each(|it| self.probe_imports(it, &manifests, cancel))?;
        }
        Ok(())
    }

    /// Refuses commands that would test the checkout's code. One that cannot start is left to fail.
    pub fn require_apart(&self, commands: &[Argv], cancel: &Cancel) -> Result<()> {
        let environment = self.environment();
        let can_start = |argv: &&Argv| environment.find(&argv.0[0], self.path()).is_some();
        self.probe(
            &Vec::from_iter(commands.iter().filter(can_start).cloned()),
            &Boundary::default(),
            cancel,
        )
    }

    fn missing(&self, program: &str) -> Error {
        let found = Environment::inherited().find(program, &self.record.checkout);
        let found = found.and_then(|file| self.record.redirect.path(&file));
        match found.as_deref().and_then(|twin| twin.strip_prefix(self.path()).ok()) {
            Some(path) => unfit(
                format!(
                    "{} cannot start in a worktree, which lacks {}",
                    code(program),
                    code(path.display())
                ),
                self.how_to_bring(path),
            ),
            None => unfit(
                format!("{} cannot start: there is no such program", code(program)),
                "Install it, correct the command, or have `worktree_setup: [COMMAND]` in .banyan/config.yaml install it.",
            ),
        }
    }

    fn how_to_bring(&self, path: &Path) -> String {
        if !self.git.ignores(&RepoPath::new(path.as_os_str().as_encoded_bytes())) {
            return "Git neither has it nor ignores it. Commit it, or if it is in a folder of dependencies such as .venv, add that folder to .gitignore and commit that.".into();
        }
        format!(
            "Add the line `/{}` to .worktreeinclude, or make it with `worktree_setup: [COMMAND]` in .banyan/config.yaml.",
            path.display()
        )
    }

    fn require_own(&self, program: &str, file: &Path) -> Result<()> {
        let real = fs::resolve(file);
        // A tool that git ignores is none of the code under test.
        if self.record.redirect.path(&real).is_some_and(|twin| twin.exists())
            && !name(&real).starts_with("python")
        {
            return Err(unfit(
                format!("{} would run {}, in your checkout", code(program), real.display()),
                "Name it in the command by its path from the top of the repository.",
            ));
        }
        Ok(())
    }

    fn require_relative(&self, what: &str, text: &str) -> Result<()> {
        let ends = |c: char| c.is_whitespace() || "'\";:&|()".contains(c);
        let checkouts = self.record.redirect.pairs().iter().filter(|(_, to)| to == self.path());
        for checkout in checkouts.filter_map(|(from, _)| from.to_str()) {
            for (at, _) in text.match_indices(checkout) {
                let rest = text[at + checkout.len()..].split(ends).next().unwrap_or_default();
                let starts_word = at == 0 || text[..at].ends_with(|c| ends(c) || c == '=');
                let twin = self.record.redirect.path(Path::new(&format!("{checkout}{rest}")));
                if starts_word && twin.is_some_and(|twin| twin.exists()) {
                    return Err(unfit(
                        format!(
                            "{what} names {checkout}{rest}, so it would test your checkout and not the worktree"
                        ),
                        "Write that path as a relative one.",
                    ));
                }
            }
        }
        Ok(())
    }

    /// Asks the interpreter itself, since any package can install a finder of its own.
    fn probe_imports(&self, python: &Path, manifests: &[&RepoPath], cancel: &Cancel) -> Result<()> {
        let projects = manifests.iter().map(|path| path.as_path());
        let projects = projects.filter(|path| Manager::of(path) == Some(Manager::Python));
        let roots: BTreeSet<PathBuf> = projects
            .filter_map(|manifest| Some(self.path().join(manifest.parent()?)))
            .flat_map(|project| ["", "src", "lib", "python"].map(|inner| project.join(inner)))
            .collect();
        let files: Vec<PathBuf> = roots.iter().flat_map(|root| entries(root)).collect();
        let modules = files.iter().map(|file| name(file).trim_end_matches(".py"));
        let modules: BTreeSet<&str> = modules.filter(|module| !module.contains('.')).collect();
        let python = python.to_string_lossy();
        let argv = [&*python, "-B", "-c", IMPORTS].into_iter().chain(modules).map(String::from);
        let output = tempfile::NamedTempFile::new()
            .map_err(failed("create a file in", Path::new("TMPDIR")))?;
        let check = Check {
            argv: &Vec::from_iter(argv),
            cwd: self.path(),
            variables: &self.variables(),
            output: output.path(),
            timeout: self.config.verify_timeout(),
            cancel,
        };
        check.run()?;
        let said = fs::read_bytes(output.path(), 16 * fs::MIB)?;
        let leads_back = |(_, file): &(&str, &str)| {
            !file.contains("/site-packages/")
                && self.record.redirect.path(Path::new(file)).is_some_and(|twin| twin.exists())
        };
        let said = String::from_utf8_lossy(&said);
        match said.lines().filter_map(|line| line.split_once('\t')).find(leads_back) {
            Some((module, file)) => Err(unfit(
                format!(
                    "in a worktree, {python} would import {} from your checkout: {file}",
                    code(module)
                ),
                OWN_ENVIRONMENT,
            )),
            None => Ok(()),
        }
    }
}

/// Whether the program is there in the checkout at `top`, or work on `files` could bring it.
pub fn could_start(
    program: &str,
    top: &Path,
    files: &Boundary,
    known: &BTreeSet<RepoPath>,
) -> bool {
    let environment = Environment::inherited();
    let manifests = known.iter().filter(|path| Manager::of(path.as_path()).is_some());
    environment.find(program, top).is_some()
        || could_come(program, top, &environment, files, manifests)
}

fn could_come<'a>(
    program: &str,
    top: &Path,
    environment: &Environment,
    files: &Boundary,
    mut manifests: impl Iterator<Item = &'a RepoPath>,
) -> bool {
    let folders = environment.get("PATH").filter(|_| !program.contains('/')).unwrap_or("");
    let place = |folder| RepoPath::under(top, &folded(&top.join(folder).join(program)));
    let may_install = manifests.any(|path| files.contains(path));
    folders.split(':').filter_map(place).any(|path| may_install || files.contains(&path))
}

/// The program that a script's first line names.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let head = BufReader::new(std::fs::File::open(script).ok()?.take(512));
    let first = head.lines().next()?.ok()?;
    first.strip_prefix("#!")?.split_whitespace().next().map(PathBuf::from)
}
