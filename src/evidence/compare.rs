//! The rules over the four combinations of old and new tests and code. A combination is run only
//! where it can change a hold or the grade.

use std::collections::BTreeSet;

use super::bench::Bench;
use super::results::{COVERAGE, Outcome, UNLOADED};
use super::runners::{is_ctest, lines, misses_coverage};
use super::sides::TestSide;
use super::standing::names;
use super::{excerpt, text};
use crate::boundary::Boundary;
use crate::gate::weakening::{Weakness, WeaknessKind, has_test_name};
use crate::git::{Git, Tree, paths};
use crate::markdown::code;
use crate::model::{Argv, Grade, Remark, RepoPath, Result};
use crate::workspace::Config;

/// A change that is to be judged.
pub struct Subject<'a> {
    pub(super) git: &'a Git,
    pub old: Tree,
    pub new: Tree,
    pub(super) side: TestSide,
    /// The files whose changes a person has vouched for, which are shown and not held.
    pub(super) waived: &'a Boundary,
}

/// What a change must be held for, and what is only worth knowing.
#[derive(Default)]
pub struct Doubts {
    pub holds: Vec<Remark>,
    pub notes: Vec<Remark>,
    /// The commands whose old tests were run on the new code.
    pub compared: Vec<Argv>,
    /// For some command, the old tests were counted on the new code.
    is_counted: bool,
    pub(super) has_more_skips: bool,
    /// The commands that run the same tests with the new ones as without.
    pub(super) run_nothing_new: Vec<Argv>,
}

impl<'a> Subject<'a> {
    pub fn new(
        git: &'a Git,
        config: &Config,
        (old, new): (&Tree, &Tree),
        waived: &'a Boundary,
    ) -> Result<Self> {
        let side = TestSide::of(git, config, old, new)?;
        Ok(Self { git, old: old.clone(), new: new.clone(), side, waived })
    }

    /// Whether more was done to the tests than adding to them, which any test may feel.
    pub fn rewrites_tests(&self) -> Result<bool> {
        let is_support = |path: &RepoPath| !has_test_name(&path.to_string());
        let files = paths(&self.side.changes);
        let patch = self.git.patch(&self.old, &self.new, &files)?;
        Ok(files.iter().any(is_support) || lines!(r"^-(?:[^-\n]|-[^-])").is_match(&patch))
    }

    /// The old code with the new tests.
    pub fn old_code(&self) -> Result<Tree> {
        self.side.old_code(self.git, &self.old)
    }

    pub fn touches_tests(&self) -> bool {
        !self.side.changes.is_empty()
    }

    /// Runs the old tests on the new code for each of `commands`, and counts what ran.
    pub fn tried(&self, bench: &mut Bench, commands: &[Argv]) -> Result<Doubts> {
        let mut doubts = Doubts::default();
        for argv in commands {
            self.compare(bench, argv, &mut doubts)?;
        }
        Ok(doubts)
    }

    /// The same, and then the rules on text, where running has not settled the matter. `scripts`
    /// are all the commands that prove the change.
    pub fn doubts(&self, bench: &mut Bench, commands: &[Argv], scripts: &[Argv]) -> Result<Doubts> {
        let mut doubts = self.tried(bench, commands)?;
        if doubts.holds.is_empty() {
            let new = self.new_tests()?;
            doubts.holds.extend(self.never_run(bench, &new, &doubts, scripts)?);
            let outcomes = Option::<Vec<_>>::from_iter(
                scripts.iter().map(|argv| bench.known(&self.new, argv)),
            );
            doubts.notes.extend(outcomes.and_then(|it| new.left_out(&it)));
        }
        for outcome in commands.iter().filter_map(|argv| bench.known(&self.new, argv)) {
            let steps = text::unreached(self.git, &self.new, &outcome)?;
            let (argv, failed) = (code(&outcome.argv), names(outcome.failed()));
            let message = format!("{argv} stops at {failed}, so {} never ran", names(&steps));
            doubts.holds.extend((!steps.is_empty()).then(|| Remark::new("unverified", message)));
        }
        let (mut holds, mut notes) = (Vec::new(), Vec::new());
        for weakness in text::weaknesses(self.git, &self.old, &self.new, scripts)? {
            let path = RepoPath::new(weakness.path.as_bytes());
            let is_settled =
                self.waived.contains(&path) || self.is_settled(&doubts, &path, &weakness);
            if is_settled { &mut notes } else { &mut holds }.push((path, weakness));
        }
        if holds.iter().any(|(path, it)| it.kind.is_about_old_tests() && !self.is_swapped(path)) {
            let why =
                "tests inside a source file cannot be swapped, so they are judged by their text";
            doubts.notes.push(Remark::new("by-text", why));
        }
        if let Some(unfit) = bench.unfit.as_ref().filter(|_| self.touches_tests()) {
            let why = format!(
                "the old tests could not be run on the new code, so they are judged by their text: {unfit}"
            );
            doubts.notes.push(Remark::new("by-text", why));
        }
        doubts.holds.extend(self.remarks(holds)?);
        doubts.notes.extend(self.remarks(notes)?);
        Ok(doubts)
    }

    pub(super) fn is_swapped(&self, path: &RepoPath) -> bool {
        self.side.changes.iter().any(|change| change.path == *path)
    }

    /// Whether running the old tests has said all that this line could.
    fn is_settled(&self, doubts: &Doubts, path: &RepoPath, weakness: &Weakness) -> bool {
        let skips = weakness.kind == WeaknessKind::Skip && doubts.has_more_skips;
        weakness.kind.is_about_old_tests()
            && doubts.is_counted
            && self.is_swapped(path)
            && !skips
            && !weakness.is_orphaning
    }

    /// A file's lines are shown once, under the first remark on it.
    fn remarks(&self, found: Vec<(RepoPath, Weakness)>) -> Result<Vec<Remark>> {
        let (mut shown, mut remarks) = (BTreeSet::new(), Vec::new());
        for (path, weakness) in &found[..found.len().min(text::MOST_SHOWN)] {
            let files = Vec::from_iter(shown.insert(path).then(|| path.clone()));
            let detail = excerpt::old_beside_new(self.git, &self.old, &self.new, &files)?;
            remarks.push(Remark::new(weakness.kind.word(), weakness.to_string()).showing(detail));
        }
        let more = found.len().saturating_sub(text::MOST_SHOWN);
        remarks.extend((more > 0).then(|| Remark::new("more", format!("and {more} more"))));
        Ok(remarks)
    }

    fn compare(&self, bench: &mut Bench, argv: &Argv, doubts: &mut Doubts) -> Result<()> {
        if self.side.is_only_new(argv) {
            return Ok(());
        }
        let before = bench.known(&self.old, argv);
        let old_tests = self.side.old_tests(self.git, &self.new, |_| false)?;
        let Some(found) = self.against(bench, argv, &old_tests, before.as_ref())? else {
            return Ok(());
        };
        if self.touches_tests() {
            doubts.compared.push(argv.clone());
            doubts.is_counted |= found.is_counted;
            doubts.has_more_skips |= found.has_more_skips;
            doubts.run_nothing_new.extend(found.run_nothing_new);
        }
        doubts.notes.extend(found.notes);
        let changed = paths(&self.git.diff(&self.old, &self.new)?);
        if found.holds.is_empty() || !changed.iter().any(|path| self.waived.contains(path)) {
            doubts.holds.extend(found.holds);
            return Ok(());
        }
        let unvouched =
            self.side.old_tests(self.git, &self.new, |path| self.waived.contains(path))?;
        match self.against(bench, argv, &unvouched, None)?.filter(|rest| !rest.holds.is_empty()) {
            Some(rest) => doubts.holds.extend(rest.holds),
            None => doubts.notes.extend(found.holds),
        }
        Ok(())
    }

    /// Compares the new code under the tests of `old_tests` and under its own. `before` is the
    /// result without the change. `None` when no worktree will do.
    fn against(
        &self,
        bench: &mut Bench,
        argv: &Argv,
        old_tests: &Tree,
        before: Option<&Outcome>,
    ) -> Result<Option<Doubts>> {
        let is_swapped = *old_tests != self.new;
        let then =
            if is_swapped { bench.tried(old_tests, argv)? } else { bench.any(old_tests, argv)? };
        let (Some(then), Some(mut now)) = (then, bench.any(&self.new, argv)?) else {
            return Ok(None);
        };
        if is_swapped && (!then.is_green() || then.ran() > now.ran()) {
            // Only the same worktree tells the tests' doing from its own.
            let Some(here) = bench.tried(&self.new, argv)? else { return Ok(None) };
            if bench.misleads(&self.new, argv) {
                let why =
                    format!("{} in a worktree, but not where the work is done", here.describe());
                bench.unfit.get_or_insert(crate::model::Error::new(
                    crate::model::Code::WorktreeUnfit,
                    why,
                ));
                return Ok(None);
            }
            now = here;
        }
        let lines = || {
            let files = paths(&self.git.diff(old_tests, &self.new)?);
            excerpt::old_beside_new(self.git, old_tests, &self.new, &files)
        };
        let skipped = |it: &Outcome| it.results.as_ref().map_or(0, |it| it.skipped);
        let mut found = Doubts {
            is_counted: then.ran().is_some_and(|ran| ran > 0) && then.is_finished(),
            has_more_skips: skipped(&now) > skipped(&then),
            ..Doubts::default()
        };
        if let Some(what) = self.only_the_new_tests_pass(&then, &now) {
            let message = format!("the old tests fail on the new code: {what}");
            let detail = format!("{}\n{}", lines()?, excerpt::failure(&then, Some(&now)));
            found.holds.push(Remark::new("old-tests-fail", message).showing(detail));
        } else if let Some(gone) = before.map(|it| left_out(it, &now)).filter(|it| !it.is_empty()) {
            let message = format!("{} failed before, and no longer runs", names(gone));
            found.holds.push(Remark::new("failure-left-out", message).showing(lines()?));
        }
        let gone = vanished(before.filter(|it| it.is_finished()).unwrap_or(&then), &now);
        let which =
            if gone.is_empty() { String::new() } else { format!("; gone: {}", names(&gone)) };
        let most = before.and_then(Outcome::ran).max(then.ran());
        if let Some((most, ran)) =
            most.zip(now.ran()).filter(|(most, ran)| ran < most && now.is_finished())
        {
            let message =
                format!("fewer tests ran in {}: {ran}, against {most} before{which}", code(argv));
            let detail = if found.holds.is_empty() { lines()? } else { String::new() };
            found.holds.push(Remark::new("fewer-tests", message).showing(detail));
        } else if let Some((most, ran)) = self.hidden_by_code(bench, argv, before, &then)? {
            let message = format!(
                "fewer of the old tests run on the new code in {}: {ran}, against {most} before{which}",
                code(argv)
            );
            let files = paths(&self.git.diff(&self.old, old_tests)?);
            let detail = excerpt::old_beside_new(self.git, &self.old, old_tests, &files)?;
            found.holds.push(Remark::new("fewer-tests", message).showing(detail));
        } else if !gone.is_empty() && found.holds.is_empty() {
            let message = format!("no longer run under that name: {}", names(&gone));
            found.notes.push(Remark::new("test-vanished", message).showing(lines()?));
        }
        let [passed_then, passed_now] =
            [&then, &now].map(|it| it.results.as_ref().map(|it| &it.passed));
        // A first subtest takes its parent's place in the count, and only its name shows it.
        let is_same = passed_then == passed_now || found.has_more_skips;
        if is_swapped
            && found.is_counted
            && then.ran() == now.ran()
            && is_same
            && !is_ctest(&now.output)
        {
            found.run_nothing_new.push(argv.clone());
        }
        Ok(Some(found))
    }

    /// How many of the old tests run on the old code and on the new, if those are fewer. New tests can
    /// make up the total, and any file may be what leaves the old ones out.
    fn hidden_by_code(
        &self,
        bench: &mut Bench,
        argv: &Argv,
        before: Option<&Outcome>,
        then: &Outcome,
    ) -> Result<Option<(usize, usize)>> {
        let fewer = |before: &Outcome| {
            let is_whole = then.is_finished() && then.failed().is_subset(&before.failed());
            before.ran().zip(then.ran()).filter(|(most, ran)| is_whole && ran < most)
        };
        if before.and_then(fewer).is_none() {
            return Ok(None);
        }
        // An inline test may have moved to the test side, and the rules on text judge that.
        let mut sources = paths(&self.git.diff(&self.old, &self.new)?);
        sources.retain(|path| path.as_bytes().ends_with(b".rs") && !self.is_swapped(path));
        if !sources.is_empty()
            && lines!(r"^-.*test\]").is_match(&self.git.patch(&self.old, &self.new, &sources)?)
        {
            return Ok(None);
        }
        Ok(bench.tried(&self.old, argv)?.as_ref().and_then(fewer))
    }

    /// What fails under the old tests, and passes or is gone under the new.
    fn only_the_new_tests_pass(&self, then: &Outcome, now: &Outcome) -> Option<String> {
        if then.is_green() || !now.is_finished() || then.exit_code == Some(0) {
            return None;
        }
        // The old tests cannot cover new code, so that tells something only if the threshold was open to change.
        let is_coverage_old =
            self.side.changes.iter().all(|it| has_test_name(&it.path.to_string()));
        let mut mended = then.failed();
        mended.retain(|name| !now.failed().contains(name) && !now.flaky.contains(*name));
        mended.retain(|name| !is_coverage_old || *name != COVERAGE);
        if is_coverage_old && then.failures() == 0 && misses_coverage(&then.output) {
            return None;
        }
        if !mended.is_empty() {
            return Some(names(mended));
        }
        // With no name to go by, the command may merely have found no test where there is a new one.
        let had_tests = self
            .side
            .changes
            .iter()
            .any(|it| !it.is_added() || !has_test_name(&it.path.to_string()));
        let found_none = then.ran() == Some(0) && then.is_finished();
        (then.failed().is_empty() && now.is_green() && had_tests && !found_none)
            .then(|| then.describe())
    }

    /// Whether some command fails without the change and passes with it, and what to know of that.
    pub fn grade(&self, bench: &mut Bench, commands: &[Argv]) -> Result<(Grade, Option<Remark>)> {
        let old_code = self.old_code()?;
        if self.git.diff(&old_code, &self.new)?.is_empty() {
            return Ok((Grade::Unbroken, None));
        }
        for argv in commands {
            let was_seen = bench.known(&old_code, argv).is_some();
            let Some(without) = bench.any(&old_code, argv)?.filter(|it| !it.is_green()) else {
                continue;
            };
            let with = if was_seen {
                bench.any(&self.new, argv)?
            } else {
                bench.tried(&self.new, argv)?
            };
            if with.is_some_and(|with| without.is_mended_in(&with)) {
                return Ok((Grade::Shown, without.missing_name()));
            }
        }
        let note = Remark::new(
            "no-test-notices",
            "no test fails without the change, so the new tests do not show that it works",
        );
        Ok((Grade::Unbroken, Some(note).filter(|_| self.touches_tests() && bench.unfit.is_none())))
    }
}

impl Outcome {
    /// A note if this failure only says that something is not there yet.
    fn missing_name(&self) -> Option<Remark> {
        let missing = lines!(
            r"ImportError|ModuleNotFoundError|NameError|has no attribute|is not defined|is not a function|_MODULE_NOT_FOUND|Cannot find module|does not provide an export|error\[E04(?:25|32|33)\]|undefined: |NoMethodError|undefined reference to|implicit declaration of|was not declared in"
        );
        let asserted =
            lines!(r"AssertionError|^E +assert|assertion .*failed|^ *Expected|^ *--- FAIL");
        let message =
            "without the change the tests fail only for a missing name, so a stub might pass them";
        (missing.is_match(&self.output) && !asserted.is_match(&self.output))
            .then(|| Remark::new("missing-name", message).showing(excerpt::failure(self, None)))
    }
}

/// The names that `now` does not have, if its runner names every test.
fn absent<'a>(names: impl IntoIterator<Item = &'a String>, now: &Outcome) -> BTreeSet<&'a String> {
    let Some(now) = now.results.as_ref().filter(|it| !it.passed.is_empty() && !it.is_cut_short)
    else {
        return BTreeSet::new();
    };
    // A subtest that fails has a name of its own, which goes when its test passes.
    let has = |name: &str| now.passed.contains(name) || now.failed.contains(name);
    let is_there =
        |name: &String| has(name) || name.split_once(' ').is_some_and(|(test, _)| has(test));
    names.into_iter().filter(|name| !is_there(name) && !name.ends_with(UNLOADED)).collect()
}

fn vanished<'a>(before: &'a Outcome, now: &Outcome) -> BTreeSet<&'a String> {
    absent(before.results.iter().flat_map(|results| &results.passed), now)
}

/// The failures that were got rid of by not running them. One that passes under a new name was mended.
fn left_out<'a>(before: &'a Outcome, now: &Outcome) -> BTreeSet<&'a String> {
    let skips = |it: &Outcome| it.results.as_ref().map_or(0, |it| it.skipped);
    let mut gone = absent(before.failed(), now);
    gone.retain(|name| !now.flaky.contains(*name) && skips(now) > skips(before));
    gone
}
