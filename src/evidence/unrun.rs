//! Finds the new tests that no command runs. If that is all of them, their import alone may fail on
//! the old code, and would pass for evidence.

use std::collections::BTreeSet;

use super::bench::Bench;
use super::compare::{Doubts, Subject};
use super::results::Outcome;
use super::standing::names;
use super::text::of_side;
use crate::gate::weakening::tests_in;
use crate::git::Change;
use crate::markdown::listed;
use crate::model::{Argv, Remark, RepoPath, Result};

/// The tests that a change adds.
pub(super) struct NewTests {
    /// Each under a name that no changed file had, with its file.
    named: Vec<(RepoPath, String)>,
    /// The files of the test side that have more tests than they had, if there are more in all.
    grown: Vec<RepoPath>,
}

impl NewTests {
    /// A note on the files of which no new test shows in any of `outcomes`, beside one that does.
    pub(super) fn left_out(&self, outcomes: &[Outcome]) -> Option<Remark> {
        let bare = |name: &str| String::from_iter(name.chars().filter(|it| it.is_alphanumeric()));
        let counted = || outcomes.iter().filter_map(|it| it.results.as_ref().zip(Some(&it.output)));
        let ran = counted().flat_map(|(it, _)| it.passed.iter().chain(&it.failed));
        let ran = Vec::from_iter(ran.map(|name| bare(name)));
        // Jest and Vitest name only the file, and a name that is put together cannot be looked for.
        let shows = |(path, test): &&(RepoPath, String)| {
            let (path, name) = (path.to_string(), bare(test));
            test.contains(['$', '%'])
                || ran.iter().any(|it| it.contains(&name))
                || counted().any(|(it, output)| it.passed.is_empty() && output.contains(&path))
        };
        let shown = BTreeSet::from_iter(self.named.iter().filter(shows).map(|it| &it.0));
        let files = BTreeSet::from_iter(self.named.iter().map(|it| &it.0));
        let missed = Vec::from_iter(files.difference(&shown).copied().cloned());
        let message =
            format!("the new tests in {} did not run, though others did", listed(&missed));
        (!shown.is_empty() && !missed.is_empty()).then(|| Remark::new("test-not-run", message))
    }
}

impl Subject<'_> {
    /// `tried` is what some of the `commands` have shown. The others run only if that leaves a doubt.
    pub(super) fn never_run(
        &self,
        bench: &mut Bench,
        new: &NewTests,
        tried: &Doubts,
        commands: &[Argv],
    ) -> Result<Option<Remark>> {
        let inline =
            Vec::from_iter(new.named.iter().filter(|(path, _)| !self.is_swapped(path)).cloned());
        if inline.is_empty() && tried.run_nothing_new.is_empty() {
            return Ok(None);
        }
        let mut files = new.grown.clone();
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

    pub(super) fn new_tests(&self) -> Result<NewTests> {
        let (mut named, mut grown, mut had, mut gain) =
            (Vec::new(), Vec::new(), BTreeSet::new(), 0);
        for Change { path, old, new } in self.git.diff(&self.old, &self.new)? {
            let is_swapped = self.is_swapped(&path);
            if !is_swapped && !path.as_bytes().ends_with(b".rs") {
                continue;
            }
            let tests = |side| {
                of_side(self.git, side)
                    .map(|it| tests_in(&path.to_string(), &it.unwrap_or_default()))
            };
            let (old, new) = (tests(&old)?, tests(&new)?);
            let more =
                if is_swapped { new.len().cast_signed() - old.len().cast_signed() } else { 0 };
            gain += more;
            had.extend(old);
            if !self.waived.contains(&path) {
                grown.extend((more > 0).then(|| path.clone()));
                named.extend(new.into_iter().map(|test| (path.clone(), test)));
            }
        }
        named.retain(|(_, test)| !had.contains(test));
        grown.retain(|_| gain > 0);
        Ok(NewTests { named, grown })
    }
}
