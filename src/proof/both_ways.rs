//! Runs the tests both ways for a unit and for a whole run, and tells whose word waives what.

use super::checks;
use crate::boundary::Boundary;
use crate::evidence::{Bench, Outcome, Standing, Subject, Trial, names, newly_failing};
use crate::git::Tree;
use crate::model::{Argv, Grade, Remark, RepoPath, Result, StepKind};
use crate::run::{self, Context, Flow, Phase, State, Unit};

/// It knows the results that the run has had where it works.
pub fn bench<'a>(context: &'a Context, state: &State) -> Result<Bench<'a>> {
    let mut bench = Bench::new(|tree| {
        let Context { workspace, config, cancel, .. } = context;
        Trial::open(workspace, config, (&context.git.head()?, Some(tree)), cancel)?
            .for_run(workspace, context.is_sandboxed()?)
    });
    let here = state.flow.iter().filter(|flow| flow.worktree == context.workspace.place());
    for suite in here.flat_map(|flow| flow.baseline.iter().chain(&flow.closing)) {
        bench.has_seen(&suite.tree, checks::outcome(&context.run, &suite.ran)?);
    }
    Ok(bench)
}

/// Whether a person wrote the unit's card, or approved the plan that has it. A planner's word
/// alone waives nothing.
fn is_a_persons(state: &State) -> bool {
    let Some(flow) = &state.flow else { return true };
    let mut steps = flow.each_step();
    let plan = steps.rfind(|(step, now)| step.kind == StepKind::Plan && now.output.is_some());
    let is_approved = |now: &run::StepState| now.approved == now.output && !state.is_unattended();
    plan.is_some_and(|(_, now)| is_approved(now) || flow.given_plan_sha256 == now.output)
}

fn waived(state: &State, unit: &Unit) -> Result<Boundary> {
    Boundary::new(unit.card.changes_tests.iter().filter(|_| is_a_persons(state)))
}

/// The unit's files whose changes to the tests need not be held a second time.
pub fn vouched(state: &State, unit: &Unit) -> Result<Vec<RepoPath>> {
    let Some(receipt) = unit.receipts.last() else { return Ok(Vec::new()) };
    let (waived, was_held) = (waived(state, unit)?, !receipt.weakened.is_empty());
    let beyond = receipt.by_products.iter().filter(|_| was_held);
    Ok(receipt
        .changed
        .iter()
        .filter(|it| was_held || waived.contains(it))
        .chain(beyond)
        .cloned()
        .collect())
}

/// The same for the whole run.
pub fn all_vouched(state: &State) -> Result<Vec<RepoPath>> {
    let mut all = state.flow()?.vouched.clone();
    for unit in state.units.in_phase(Phase::Complete) {
        all.append(&mut vouched(state, unit)?);
    }
    Ok(all)
}

/// A unit's change, between two trees that differ in nothing else.
pub struct Examination<'a> {
    context: &'a Context,
    state: &'a State,
    unit: &'a Unit,
    bench: Bench<'a>,
    trees: (Tree, Tree),
    red: Option<Tree>,
    grade: Option<Grade>,
    /// Old failures that nothing excuses, where nobody chose the command.
    unexcused: Vec<Remark>,
    pub notes: Vec<Remark>,
}

impl<'a> Examination<'a> {
    /// `outcomes` are those of the card's commands on the second of `trees`. `red` is the tree on
    /// which its new tests failed.
    pub fn new(
        context: &'a Context,
        (state, unit): (&'a State, &'a Unit),
        trees: (Tree, Tree),
        red: Option<Tree>,
        outcomes: &[Outcome],
    ) -> Result<Self> {
        let mut bench = bench(context, state)?;
        if let Some(start) = &unit.start {
            for ran in &start.before {
                bench.has_seen(&start.tree, checks::outcome(&context.run, ran)?);
            }
        }
        for (tree, receipt) in red.iter().zip(unit.red_receipt()) {
            for ran in &receipt.commands {
                bench.has_seen(tree, checks::outcome(&context.run, ran)?);
            }
        }
        outcomes.iter().for_each(|outcome| bench.has_seen(&trees.1, outcome.clone()));
        Ok(Self {
            context,
            state,
            unit,
            bench,
            trees,
            red,
            grade: None,
            unexcused: Vec::new(),
            notes: Vec::new(),
        })
    }

    fn baseline(&self) -> Result<Option<Outcome>> {
        let baseline = self.state.flow.as_ref().and_then(|flow| flow.baseline.as_ref());
        baseline.map(|suite| checks::outcome(&self.context.run, &suite.ran)).transpose()
    }

    /// Why a command of the card counts against the unit, if it does.
    pub fn fault(&mut self, now: &Outcome) -> Result<Option<String>> {
        let (argv, baseline) = (&now.argv, self.baseline()?);
        // The baseline ran where the work is done, so it outweighs a worktree that may lack something.
        let counted = baseline.as_ref().filter(|it| it.results.is_some());
        let may_be_old = !now.failed().is_empty()
            && counted.is_none_or(|it| newly_failing(Some(it), now).is_empty());
        let unmerged =
            self.state.mending().map(|it| self.context.git.tree_of(&it.onto)).transpose()?;
        let before = match may_be_old {
            true => self.bench.any(unmerged.as_ref().unwrap_or(&self.trees.0), argv)?,
            false => self.bench.known(&self.trees.0, argv).filter(|_| now.is_green()),
        };
        let before = before.or(baseline.filter(|it| it.argv == *argv && now.is_green()));
        Ok(match Standing::of(before.as_ref(), now) {
            Standing::Passes => None,
            Standing::Broken(why) => Some(why),
            // A command that stops at an old failure never reaches the unit's own tests.
            Standing::Unverified(why) => Some(why),
            Standing::Excused => {
                let old = names(now.failed());
                if unmerged.is_none() && self.grade()? != Grade::Shown {
                    let why = "failed before too, but no other test went from failing to passing";
                    let why = format!("{}: {old} {why}", now.describe());
                    // The job may have been to mend those tests, or may have nothing to do with them.
                    // With nobody there to ask, a builder that has had a correction is not stopped for them.
                    let has_tried = self.state.is_unattended() && self.unit.corrections_used > 0;
                    if (self.state.is_single() || has_tried)
                        && self.baseline()?.is_some_and(|it| it.argv == *argv)
                    {
                        self.unexcused.push(Remark::new("failing-before", why));
                        return Ok(None);
                    }
                    return Ok(Some(why));
                }
                self.notes.push(Remark::new(
                    "failing-before",
                    format!("excused, since it failed before the unit too: {old}"),
                ));
                None
            }
        })
    }

    pub fn grade(&mut self) -> Result<Grade> {
        if let Some(grade) = self.grade {
            return Ok(grade);
        }
        let (Context { git, config, .. }, none) = (self.context, Boundary::default());
        let subject = Subject::new(git, config, (&self.trees.0, &self.trees.1), &none)?;
        // Tests that lie in a source file cannot be put on the old code, but the red was just that.
        let since_red =
            self.red.as_ref().map(|red| Subject::new(git, config, (red, &self.trees.1), &none));
        let subject = since_red.transpose()?.filter(|it| !it.touches_tests()).unwrap_or(subject);
        let (grade, note) = subject.grade(&mut self.bench, &self.unit.card.verify)?;
        self.notes.extend(note);
        Ok(*self.grade.insert(grade))
    }

    /// Against the start for the tests that were there, and against the red tree for the new ones.
    /// Also returns the commands whose old tests ran on the new code.
    pub fn holds(&mut self) -> Result<(Vec<Remark>, Vec<Argv>)> {
        let (Context { git, config, .. }, own) = (self.context, &self.unit.card.verify);
        let suite = self.state.flow.as_ref().and_then(|flow| run::test_command(config, flow));
        let all = Vec::from_iter(own.iter().chain(suite.filter(|it| !own.contains(it))).cloned());
        let waived = waived(self.state, self.unit)?;
        let subject = Subject::new(git, config, (&self.trees.0, &self.trees.1), &waived)?;
        let commands = if subject.rewrites_tests()? { &all } else { own };
        let mut doubts = subject.doubts(&mut self.bench, commands, &all)?;
        if let Some(red) = &self.red {
            let none = Boundary::default();
            let later = Subject::new(git, config, (red, &self.trees.1), &none)?.doubts(
                &mut self.bench,
                own,
                &all,
            )?;
            doubts.holds.extend(later.holds);
            doubts.notes.extend(later.notes);
        }
        doubts.holds.append(&mut self.unexcused);
        self.notes.append(&mut doubts.notes);
        for remarks in [&mut doubts.holds, &mut self.notes] {
            let mut seen = std::collections::BTreeSet::new();
            remarks.retain(|remark| seen.insert(remark.message.clone()));
        }
        Ok((doubts.holds, doubts.compared))
    }
}

/// What the run as a whole must be held for, beyond what its units were: only the repository's
/// tests show what one unit's change to them does to another's code.
pub fn whole_run(context: &Context, state: &State) -> Result<Vec<Remark>> {
    let Flow { baseline: Some(before), closing: Some(after), .. } = state.flow()? else {
        return Ok(Vec::new());
    };
    let suite = std::slice::from_ref(&before.ran.argv);
    let waived =
        Boundary::new(all_vouched(state)?.iter().map(|it| String::from_utf8_lossy(it.as_bytes())))?;
    let is_whole_change = |unit: &Unit| {
        unit.receipts.last().is_some_and(|it| {
            it.compared.contains(&suite[0])
                && it.tree_before == before.tree
                && it.tree_after == after.tree
        })
    };
    // A repair's baseline lacks the branch, whose own changes to the tests are for `land` to judge.
    if state.mending().is_some() || state.units.iter().any(is_whole_change) {
        return Ok(Vec::new());
    }
    let subject =
        Subject::new(&context.git, &context.config, (&before.tree, &after.tree), &waived)?;
    Ok(subject.tried(&mut bench(context, state)?, suite)?.holds)
}
