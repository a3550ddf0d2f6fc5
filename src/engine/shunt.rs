//! The end of a night: the finished runs are merged in the order in which they will land, on scratch
//! commits, and each merge is proven and, if need be, repaired. No branch of the user's moves.

use super::queue::Worker;
use crate::flow::{lifecycle, repair};
use crate::fs::Lock;
use crate::land::Landing;
use crate::land::merge::{Clash, Form, Merger};
use crate::land::source::{Source, awaits_landing, is_repair_of_a_run};
use crate::model::{Code, Result, sha256};
use crate::run::{self, Fit, Run};

/// A merge that passes, and why it needs a look if it does.
type Passed = (String, Option<String>);

pub fn line_up(worker: &Worker) -> Result<()> {
    let (workspace, config) = (&worker.workspace, worker.workspace.config()?);
    let _alone = Lock::acquire(&workspace.runs_dir().join(".merge.lock"))?;
    let merger = Merger { workspace, config: &config, cancel: &worker.cancel, mends: false };
    let mut runs = run::all(workspace)?;
    // A repair made now would be paid for again once an older task is in the line. Whoever works on
    // that one lines up the rest.
    let is_in_flight = |run: &Run| run.state().is_ok_and(|it| it.is_queued()) && run.is_executing();
    runs.drain(..runs.iter().rposition(is_in_flight).unwrap_or(0));
    runs.retain(|run| run.state().is_ok_and(|it| awaits_landing(&it) && !is_repair_of_a_run(&it)));
    let (mut onto, mut line) = (workspace.git()?.head()?, Vec::from_iter(runs.into_iter().rev()));
    // Those that need a look come after all that do not, since `land --ready` passes over them.
    for takes_looks in [false, true] {
        for run in std::mem::take(&mut line) {
            match fit(worker, &merger, &run, &onto, takes_looks) {
                Ok(Place::In(merged)) => onto = merged,
                Ok(Place::Later) => line.push(run),
                Ok(Place::Out) => {}
                Err(error) if error.code == Code::Cancelled => return Err(error),
                Err(error) => record(
                    &run,
                    Fit { of: String::new(), merges: false, problem: Some(error.message) },
                )?,
            }
        }
    }
    Ok(())
}

/// Where a run stands in the line.
enum Place {
    In(String),
    Later,
    Out,
}

fn fit(
    worker: &Worker,
    merger: &Merger,
    run: &Run,
    onto: &str,
    takes_looks: bool,
) -> Result<Place> {
    let (workspace, git) = (merger.workspace, merger.workspace.git()?);
    let source = Source::of(&git, run.clone())?;
    let cargo = source.cargo(workspace, onto)?;
    if !takes_looks && (!cargo.deferred.is_empty() || cargo.passengers.is_some()) {
        return Ok(Place::Later);
    }
    if cargo.is_landed {
        return Ok(Place::Out);
    }
    let state = run.state()?;
    let key = || -> Result<String> {
        let repaired = source.repaired(workspace)?.map(|it| it.tip);
        Ok(sha256(format!("{} {} {repaired:?}", git.tree_of(onto)?.id(), source.tip)))
    };
    let known = state.isolation().and_then(|it| it.fit.as_ref());
    let known = known.filter(|fit| key().is_ok_and(|key| fit.of == key));
    let mut outcome = either(merger, &source, onto, known)?;
    let was_tried = known.is_some() && state.isolation().is_some_and(|it| it.repair.is_some());
    if let Err(clash) = &outcome
        && state.is_unattended()
        && !was_tried
        && worker.may_go_on()
    {
        let request = repair::request(workspace, merger.config, &source, clash, true)?;
        let flow = request.flow(workspace, merger.config, worker.person.name())?;
        let mending = lifecycle::open(workspace, merger.config, worker.person.name(), flow)?;
        repair::attach(workspace, &source, &mending)?;
        worker.drain(Some(&mending))?;
        if let Some(repaired) = source.repaired(workspace)? {
            outcome = attempt(merger, &repaired, onto, None)?;
        }
    }
    let (merges, problem) = match &outcome {
        Ok((_, look)) => (true, look.clone()),
        Err(clash) => (false, Some(clash.describe())),
    };
    record(run, Fit { of: key()?, merges, problem })?;
    Ok(match outcome {
        Ok((_, Some(_))) if !takes_looks => Place::Later,
        Ok((merged, _)) => Place::In(merged),
        Err(_) => Place::Out,
    })
}

/// The work as it is, or else as it has been repaired.
fn either(
    merger: &Merger,
    source: &Source,
    onto: &str,
    known: Option<&Fit>,
) -> Result<Result<Passed, Clash>> {
    let Some(repaired) = source.repaired(merger.workspace)? else {
        return attempt(merger, source, onto, known);
    };
    match attempt(merger, source, onto, None)? {
        Ok(passed) => Ok(Ok(passed)),
        Err(clash) => Ok(attempt(merger, &repaired, onto, known)?.map_err(|_| clash)),
    }
}

/// A merge that is `known` to pass is not proven again.
fn attempt(
    merger: &Merger,
    source: &Source,
    onto: &str,
    known: Option<&Fit>,
) -> Result<Result<Passed, Clash>> {
    let cargo = source.cargo(merger.workspace, onto)?;
    let merged = match merger.merge(onto, source, &cargo, Form::Scratch)? {
        Ok(merged) => merged,
        Err(clash) => return Ok(Err(clash)),
    };
    let commit = merged.commit.clone();
    if let Some(fit) = known.filter(|fit| fit.merges) {
        return Ok(Ok((commit, fit.problem.clone())));
    }
    let proof = merger.prove(merged, onto, source, &cargo)?;
    let clash = Clash::of_failure(&merger.workspace.git()?, onto, &commit, &proof)?;
    let deferred = cargo.deferred.iter().chain(&cargo.passengers).map(|it| &it.message);
    let mut looks = proof.holds.iter().map(|it| &it.message).chain(deferred);
    Ok(clash.map_or(Ok((commit, looks.next().cloned())), Err))
}

/// Takes a run that `land` refused out of the inbox's ready ones. One that has a place in the line
/// keeps it, unless it was refused `in_turn`.
pub fn record_refusal(run: &Run, landing: &Landing, in_turn: bool) -> Result<()> {
    let Some(error) = &landing.error else { return Ok(()) };
    let has_place = run.state()?.isolation().is_some_and(|it| it.fit.is_some());
    let (merges, problem) = match error.code {
        Code::Conflict | Code::Regression if in_turn || !has_place => (false, &error.message),
        Code::Held if in_turn => {
            let deferred = landing.deferred.first().map_or(&error.message, |it| &it.message);
            (true, landing.proof.holds.first().map_or(deferred, |it| &it.message))
        }
        _ => return Ok(()),
    };
    record(run, Fit { of: String::new(), merges, problem: Some(problem.clone()) })
}

fn record(run: &Run, fit: Fit) -> Result<()> {
    run.update(|tx| {
        let words = match (&fit.problem, fit.merges) {
            (Some(problem), false) => {
                format!("it does not land after the runs before it: {problem}")
            }
            _ => "it merges with the runs before it, and passes".into(),
        };
        if tx.state.isolation_mut()?.fit.replace(fit.clone()) != Some(fit) {
            tx.note(words);
        }
        Ok(())
    })
}
