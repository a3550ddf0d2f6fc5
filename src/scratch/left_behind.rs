//! The ignored files that stay in the checkout, as a cause of a check's failing in a worktree.

use std::path::Path;

use super::copy::{copy, is_build_tree, name};
use super::furnish::has_parent;
use super::probe::unfit;
use super::worktree::Worktree;
use crate::fs;
use crate::markdown::code;
use crate::model::{Argv, Error, Result, text};
use crate::workspace::Workspace;

impl Worktree {
    /// The error for a command that passes in the checkout and fails here. `see` says where its
    /// output is.
    pub fn fails_only_here(&self, argv: &Argv, see: &str) -> Result<Error> {
        let why = format!("{} fails only in a worktree", code(argv));
        let setup =
            "set `worktree_setup: [COMMAND]` in .banyan/config.yaml to prepare each worktree";
        let left = self.left_behind()?;
        if let Some(remedy) = self.how_to_build(&left) {
            return Ok(unfit(why, format!("{see} {remedy}")));
        }
        Ok(match &left[..] {
            [] => unfit(
                why,
                format!("{see} If the tests need more than the checkout's files, {setup}."),
            ),
            left @ [first, ..] => unfit(
                format!("{why}, which lacks {}", text::list(left.iter().map(code), 8)),
                format!(
                    "{see} Put each ignored path that the tests need on a line of .worktreeinclude, such as `/{first}`, or {setup}."
                ),
            ),
        })
    }

    pub fn lacks_ignored_files(&self) -> Result<bool> {
        Ok(!self.left_behind()?.is_empty())
    }

    /// A line for a check that fails here whatever the tree and prints `output`, if one of them may be why.
    pub fn what_is_missing(&self, output: &str) -> Result<Option<String>> {
        let left = self.suspects(output)?;
        let files = text::list(left.iter().map(code), 5);
        let line = format!(
            "The worktree lacks your ignored {files}. If the tests need one, put it on a line of .worktreeinclude."
        );
        Ok(self.how_to_build(&left).or((!left.is_empty()).then_some(line)))
    }

    /// Refuses a command that printed `output` for want of the checkout's build tree.
    pub fn require_no_build_tree(&self, argv: &Argv, output: &str) -> Result<()> {
        let remedy = self.how_to_build(&self.suspects(output)?);
        remedy.map_or(Ok(()), |remedy| {
            Err(unfit(format!("{} fails in a worktree", code(argv)), remedy))
        })
    }

    /// Those that an error names, and the settings of which the repository reads a variable.
    fn suspects(&self, output: &str) -> Result<Vec<String>> {
        let is_error = |line: &&str| {
            ["error", "no such", "not ", "cannot", "enoent", "failed to"]
                .iter()
                .any(|it| line.to_lowercase().contains(it))
        };
        let errors = Vec::from_iter(output.lines().filter(is_error));
        let is_suspect = |path: &String| {
            let file = self.record.checkout.join(path);
            if !name(&file).starts_with(".env") {
                return errors.iter().any(|line| line.contains(name(&file)));
            }
            let settings = std::fs::read_to_string(&file).unwrap_or_default();
            let set = settings
                .lines()
                .filter_map(|line| line.split_once('=')?.0.split_whitespace().last());
            self.git.mentions("HEAD", &Vec::from_iter(set.chain([name(&file)])), "*")
        };
        Ok(self.left_behind()?.into_iter().take(200).filter(is_suspect).collect())
    }

    /// What to do if one of the `left` paths is a build tree.
    fn how_to_build(&self, left: &[String]) -> Option<String> {
        let folder = left.iter().find(|path| is_build_tree(&self.record.checkout.join(path)))?;
        Some(format!(
            "A copy of {} would build your checkout's code, so a worktree needs its own. Configure it in `worktree_setup` in .banyan/config.yaml, as `cmake -S . -B build` does, and build it there or in test_command.",
            code(folder)
        ))
    }

    /// Copies what was left behind into a copy of the worktree, to see whether a check needs it. Large folders stay out.
    pub fn bring_the_rest(&self, copy_of_it: &Path) -> Result<()> {
        for path in self.left_behind()? {
            let from = self.record.checkout.join(&path);
            let files = walkdir::WalkDir::new(&from).into_iter().flatten();
            let mut size = 0;
            let is_small = files.filter_map(|file| file.metadata().ok()).all(|file| {
                size += file.len().max(4096);
                size < 256 * fs::MIB
            });
            if is_small && !is_build_tree(&from) {
                copy(&from, &copy_of_it.join(&path), &self.record.redirect)?;
            }
        }
        Ok(())
    }

    /// What git ignores in the checkout and the worktree lacks, without caches. Small things first,
    /// since a setting is likelier to be missed than a build's output.
    fn left_behind(&self) -> Result<Vec<String>> {
        let checkout = Workspace::discover(&self.record.checkout)?.git()?;
        let generated = self.config.generated();
        let mut left = checkout.ignored_paths()?;
        left.retain(|path| {
            let is_cache = generated.is_match(path) || generated.is_match(path.join("x"));
            let there = self.path().join(path);
            !is_cache && !path.starts_with(".banyan") && has_parent(&there) && !there.exists()
        });
        left.sort_by_key(|path| {
            (!name(path).starts_with(".env"), checkout.top().join(path).is_dir())
        });
        Ok(left.iter().map(|path| path.display().to_string()).collect())
    }
}
