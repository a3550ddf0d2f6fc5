//! The whole judgement of a change that has no card: every command on both trees, then the rules.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::bench::Bench;
use super::compare::Subject;
use super::excerpt;
use super::runners::is_ctest;
use super::standing::{Standing, names, newly_failing};
use crate::gate::runner;
use crate::markdown::code;
use crate::model::{Argv, Code, Error, Grade, Remark, Result};

/// What the tests say of a change.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Proof {
    pub verdict: Conclusion,
    pub evidence: Grade,
    /// Why it fails.
    pub failures: Vec<Remark>,
    /// What a person must look at.
    pub holds: Vec<Remark>,
    pub notes: Vec<Remark>,
    pub tests: TestNames,
    /// A line for each command, on the new tree.
    pub checks: Vec<String>,
}

/// The one word for a change.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    #[default]
    Pass,
    Look,
    Fail,
}

/// The tests that did not simply pass.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct TestNames {
    pub newly_failing: BTreeSet<String>,
    pub failing_before: BTreeSet<String>,
    pub flaky: BTreeSet<String>,
}

impl Proof {
    /// `suites` are compared before and after. Each of `own` proves the change itself, so it must
    /// pass, but for tests that failed already.
    pub fn of(subject: &Subject, bench: &mut Bench, suites: &[Argv], own: &[Argv]) -> Result<Self> {
        let mut proof = Self::default();
        let commands = Vec::from_iter(
            suites.iter().chain(own.iter().filter(|it| !suites.contains(it))).cloned(),
        );
        for argv in &commands {
            proof.run(subject, bench, argv, own.contains(argv), suites.contains(argv))?;
        }
        if commands.is_empty() {
            let message =
                "there is no check to run: the repository has no test command that Banyan knows";
            proof.holds.push(Remark::new("no-check", message));
        }
        if proof.failures.is_empty() {
            let mut doubts =
                subject.doubts(bench, if suites.is_empty() { own } else { suites }, &commands)?;
            proof.holds.append(&mut doubts.holds);
            proof.notes.append(&mut doubts.notes);
        }
        if !proof.tests.flaky.is_empty() {
            let message = format!("flaky, so proof of nothing: {}", names(&proof.tests.flaky));
            proof.notes.push(Remark::new("flaky", message));
        }
        Ok(proof.concluded())
    }

    /// With the grade too, which may take one more run of each command.
    pub fn graded(
        mut self,
        subject: &Subject,
        bench: &mut Bench,
        commands: &[Argv],
    ) -> Result<Self> {
        if self.verdict != Conclusion::Fail {
            let (grade, note) = subject.grade(bench, commands)?;
            self.evidence = grade;
            // A suite that does not work has said nothing of the new tests.
            let is_unverified = self.holds.iter().any(|hold| hold.kind == "unverified");
            self.notes.extend(note.filter(|_| !is_unverified));
        }
        Ok(self)
    }

    /// With the verdict that its remarks call for.
    pub fn concluded(self) -> Self {
        let verdict = match (self.failures.is_empty(), self.holds.is_empty()) {
            (false, _) => Conclusion::Fail,
            (true, false) => Conclusion::Look,
            (true, true) => Conclusion::Pass,
        };
        Self { verdict, ..self }
    }

    fn run(
        &mut self,
        subject: &Subject,
        bench: &mut Bench,
        argv: &Argv,
        is_own: bool,
        is_suite: bool,
    ) -> Result<()> {
        let Some(after) = bench.tried(&subject.new, argv)? else {
            return Err(bench
                .unfit
                .take()
                .unwrap_or(Error::new(Code::WorktreeUnfit, "no worktree could be made")));
        };
        let before =
            if is_suite || !after.is_green() { bench.tried(&subject.old, argv)? } else { None };
        self.checks.push(after.describe());
        self.tests.flaky.extend(before.iter().chain([&after]).flat_map(|it| it.flaky.clone()));
        self.tests.failing_before.extend(before.iter().flat_map(|it| it.failed()).cloned());
        let remedy =
            || match bench.trial().filter(|_| before.as_ref().is_some_and(|it| !it.is_green())) {
                Some(trial) => trial.worktree().what_is_missing(&after.output),
                None => Ok(None),
            };
        let remark = |kind, why: String| -> Result<Remark> {
            let other = after.cannot_start().then(|| {
                "Install it, or name another command with --verify or test_command.".into()
            });
            let detail = [Some(excerpt::failure(&after, before.as_ref())), other, remedy()?]
                .into_iter()
                .flatten();
            Ok(Remark::new(kind, why).showing(Vec::from_iter(detail).join("\n")))
        };
        match Standing::of(before.as_ref(), &after) {
            Standing::Broken(why) => {
                self.tests
                    .newly_failing
                    .extend(newly_failing(before.as_ref(), &after).into_iter().cloned());
                self.failures.push(remark("tests-fail", why)?);
            }
            Standing::Unverified(why) if is_own => self.failures.push(remark("tests-fail", why)?),
            Standing::Unverified(why) => self.holds.push(remark("unverified", why)?),
            Standing::Excused if after.ran() <= Some(after.failures()) => {
                let why = format!("{} passes no test, before the change or after", code(argv));
                self.holds.push(remark("unverified", why)?);
            }
            Standing::Excused => {
                let message = format!("failing before the change too: {}", names(after.failed()));
                self.notes.push(
                    Remark::new("failing-before", message).showing(remedy()?.unwrap_or_default()),
                );
            }
            Standing::Passes
                if runner::ran_no_test(argv, &after.output)
                    || is_ctest(&after.output) && after.ran() == Some(0) =>
            {
                self.holds.push(Remark::new("no-check", format!("{} ran no test", code(argv))));
            }
            Standing::Passes => {}
        }
        Ok(())
    }
}
