//! Finds a change whose new tests no command runs. Their import alone may fail on the old code, and
//! would pass for evidence.

use std::collections::BTreeSet;

use super::bench::Bench;
use super::compare::{Doubts, Subject};
use super::results::Outcome;
use super::sides::text;
use super::standing::names;
use crate::gate::weakening::tests_in;
use crate::git::Change;
use crate::markdown::listed;
use crate::model::{Argv, Remark, RepoPath, Result};

impl Subject<'_> {
    /// `tried` is what some of the `commands` have shown. The others run only if that leaves a doubt.
    pub(super) fn never_run(
        &self,
        bench: &mut Bench,
        tried: &Doubts,
        commands: &[Argv],
    ) -> Result<Option<Remark>> {
        let inline = self.new_inline_tests()?;
        if inline.is_empty() && tried.run_nothing_new.is_empty() {
            return Ok(None);
        }
        let mut files = self.side.with_new_tests(self.git)?;
        files.retain(|path| !self.waived.contains(path));
        let are_swapped = !files.is_empty();
        // Tests that can be swapped are missed by their count, and the others by their names.
        let misses = |doubts: &Doubts, now: &Outcome| {
            let named = now.results.iter().flat_map(|it| it.passed.iter().chain(&it.failed));
            let has =
                |(_, test): &(RepoPath, String)| named.clone().any(|name| name.contains(test));
            let names_all = now.results.as_ref().is_some_and(|it| !it.passed.is_empty());
            (!are_swapped || doubts.run_nothing_new.contains(&now.argv))
                && (inline.is_empty() || names_all && !inline.iter().any(has))
        };
        files.extend(inline.iter().map(|(path, _)| path.clone()));
        files.dedup();
        let mut known = commands.iter().filter_map(|argv| bench.known(&self.new, argv));
        if files.is_empty() || !known.any(|now| misses(tried, &now)) {
            return Ok(None);
        }
        let (all, mut idle) = (self.tried(bench, commands)?, Vec::new());
        for argv in commands {
            let Some(now) = bench.any(&self.new, argv)? else { return Ok(None) };
            if misses(&all, &now) {
                idle.push(argv);
                continue;
            }
            // One that counts no tests is a linter, or a runner that Banyan does not know.
            if now.results.is_some()
                || self.side.is_only_new(argv)
                || !all.has_more_skips
                    && bench.any(&self.old_code()?, argv)?.is_none_or(|it| !it.is_green())
            {
                return Ok(None);
            }
        }
        let (files, idle) = (listed(&files), names(idle));
        let message =
            format!("the new tests in {files} never run: they are skipped or not found by {idle}");
        Ok(Some(Remark::new("test-not-run", message)))
    }

    /// Those inside Rust's source files, each with its file.
    fn new_inline_tests(&self) -> Result<Vec<(RepoPath, String)>> {
        let (mut had, mut has) = (BTreeSet::new(), Vec::new());
        for Change { path, old, new } in self.git.diff(&self.old, &self.new)? {
            if path.as_bytes().ends_with(b".rs")
                && !self.is_swapped(&path)
                && !self.waived.contains(&path)
            {
                let tests = |side| {
                    text(self.git, side)
                        .map(|it| tests_in(&path.to_string(), &it.unwrap_or_default()))
                };
                had.extend(tests(&old)?);
                has.extend(tests(&new)?.into_iter().map(|test| (path.clone(), test)));
            }
        }
        has.retain(|(_, test)| !had.contains(test));
        Ok(has)
    }
}
