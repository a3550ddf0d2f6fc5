//! What is to be landed, a run or any branch, and what its commits bring with them.

use crate::fs::Lock;
use crate::git::{Git, SCRATCH, is_repository};
use crate::markdown::code;
use crate::model::{Argv, Code, Error, RepoPath, Result, RunStatus, text};
use crate::process::Cancel;
use crate::proof::{both_ways, commit, isolation};
use crate::run::{self, Context, Deferred, Phase, Run, State, Trailers, branch_of};
use crate::workspace::{Config, Workspace};

/// A line of commits, with the run that made it if that is here.
pub struct Source {
    pub name: String,
    pub tip: String,
    pub run: Option<Run>,
    /// What the work was for.
    pub objective: Option<String>,
}

/// What the commits of a source bring to one branch.
#[derive(Default)]
pub struct Cargo {
    pub is_landed: bool,
    /// The commit that brought its work, if that was no landing.
    pub squash: Option<String>,
    /// The completed runs whose work comes along: the source's, then those that it follows.
    pub runs: Vec<Run>,
    /// Earlier commits whose work is there already, though they themselves are not.
    pub squashed: Vec<String>,
    /// The commit that a merge names as its other parent. A scratch commit never is one.
    pub parent: Option<String>,
    /// Whether the queue made it, so that nobody was there to keep changelogs apart.
    pub is_queued: bool,
    pub verify: Vec<Argv>,
    pub deferred: Vec<Deferred>,
    pub vouched: Vec<RepoPath>,
    /// The first lines of the commits, oldest first.
    pub subjects: Vec<String>,
    /// Says that commits come along which are no run's: those under a base that the branch lacks.
    pub passengers: Option<Deferred>,
}

/// Completed, on a branch of its own, and not landed.
pub fn awaits_landing(state: &State) -> bool {
    state.status == RunStatus::Completed && state.isolation().is_some_and(|it| it.landed.is_none())
}

/// Such a run is landed, and listed, as a part of the one that it repairs.
pub fn is_repair_of_a_run(state: &State) -> bool {
    state.isolation().is_some_and(|it| it.mends.is_some() && it.after.is_some())
}

/// The run, then each that it follows and that has not landed.
fn lineage(workspace: &Workspace, run: &Run) -> Vec<Run> {
    let earlier = |run: &Run| {
        let earlier = Run::open(workspace, run.state().ok()?.isolation()?.after.as_ref()?)?;
        (earlier.id < run.id && earlier.state().ok()?.isolation()?.landed.is_none())
            .then_some(earlier)
    };
    std::iter::successors(Some(run.clone()), earlier).collect()
}

impl Source {
    pub fn of(git: &Git, run: Run) -> Result<Self> {
        let state = run.state()?;
        let status = run.status(&state);
        if status != RunStatus::Completed {
            return Err(not_completed(run.id.as_str(), &format!("it is {status}")));
        }
        let tip = match state.isolation().and_then(|it| it.landed.as_ref()) {
            Some(landed) => isolation::tip(git, &run).unwrap_or(landed.tip.clone()),
            None => isolation::work(git, &run)?,
        };
        let mends = state.mending();
        let name = mends.map_or_else(|| branch_of(&run.id), |it| it.name.clone());
        Ok(Self { name, tip, objective: Some(state.flow()?.objective.clone()), run: Some(run) })
    }

    /// The same work with its merge repaired, if a run has done that since the work last changed.
    pub fn repaired(&self, workspace: &Workspace) -> Result<Option<Self>> {
        let (git, state) = (workspace.git()?, self.run.as_ref().map(Run::state).transpose()?);
        let Some(isolation) = state.as_ref().and_then(|state| state.isolation()) else {
            return Ok(None);
        };
        let repair = isolation.repair.as_ref().and_then(|id| Run::open(workspace, id));
        let repair = repair.and_then(|run| Self::of(&git, run).ok());
        let has_work = |it: &Self| {
            [&self.tip].into_iter().chain(&isolation.draft).any(|work| git.contains(&it.tip, work))
        };
        Ok(repair.filter(has_work).map(|it| Self { objective: self.objective.clone(), ..it }))
    }

    /// `typed` is a run's id, a branch or any commit, or else a run's prefix or slug.
    pub fn named(workspace: &Workspace, typed: &str) -> Result<Self> {
        let git = workspace.git()?;
        let id = typed.trim_start_matches("refs/heads/").trim_start_matches("banyan/");
        let is_branch = typed != id;
        let exact = Run::open(workspace, id)
            .filter(|run| !is_branch || run.state().is_ok_and(|it| it.isolation().is_some()));
        // A branch that was fetched has only a remote's name.
        let commit =
            git.find(typed)?.or(git.find(&format!("origin/{typed}"))?.filter(|_| is_branch));
        match (exact, commit) {
            (None, Some(tip)) => Ok(Self { name: typed.into(), tip, run: None, objective: None }),
            _ => Self::of(
                &git,
                isolation::followed(workspace, id).map_err(|mut error| {
                    if error.code == Code::RunNotFound {
                        error.message = format!("{typed:?} is neither a run nor a branch");
                    }
                    error
                })?,
            ),
        }
    }

    /// The one run that awaits landing.
    pub fn only(workspace: &Workspace) -> Result<Self> {
        let runs = run::all(workspace)?;
        let with = |test: fn(&State) -> bool| {
            Vec::from_iter(runs.iter().filter(|run| run.state().is_ok_and(|it| test(&it))))
        };
        let open = with(|state| state.isolation().is_some() && !state.status.is_final());
        let is_own_work = |state: &State| awaits_landing(state) && !is_repair_of_a_run(state);
        match (&with(is_own_work)[..], open.first()) {
            ([run], _) | ([], Some(run)) => Self::of(&workspace.git()?, (*run).clone()),
            ([], None) => Err(Error::new(Code::RunNotFound, "no run is waiting to be landed")
                .hint("Name a branch, or start a run with `banyan run --isolate`.")),
            (several, _) => {
                let ids = text::list(several.iter().map(|run| &run.id), 20);
                Err(Error::new(Code::RunAmbiguous, format!("several runs could be landed: {ids}"))
                    .hint("Name those that you want."))
            }
        }
    }

    /// Keeps the run from being pruned, and first commits what it could not commit itself.
    pub(super) fn hold(
        &mut self,
        workspace: &Workspace,
        config: &Config,
        cancel: &Cancel,
    ) -> Result<Option<Lock>> {
        let Some(run) = &self.run else { return Ok(None) };
        let held = run.claim()?;
        for run in lineage(workspace, run).iter().rev() {
            let state = run.state()?;
            let is_owed = commit::is_owed(&state) && state.status == RunStatus::Completed;
            let Some(path) = state.flow()?.worktree.as_ref().filter(|_| is_owed) else { continue };
            if !is_repository(path) {
                let message = format!(
                    "run {} left work uncommitted in {}, which is gone",
                    run.id,
                    path.display()
                );
                return Err(Error::new(Code::NotFound, message)
                    .hint("`banyan diff` still prints its change."));
            }
            let there = Workspace::discover(path)?;
            commit::make_up(&Context::within(there, config.clone(), run.clone(), cancel.clone())?)?;
        }
        self.tip = Self::of(&workspace.git()?, run.clone())?.tip;
        Ok(Some(held))
    }

    /// The tip of `first`, and the commit of `onto` that squashed it, as a pull request's merge does.
    /// Only the first run of a line is asked: git also sees nothing new in one that takes something back.
    fn squash_of(
        &self,
        git: &Git,
        first: &Run,
        is_source: bool,
        onto: &str,
    ) -> Result<Option<(String, String)>> {
        let tip = if is_source { Some(self.tip.clone()) } else { isolation::tip(git, first).ok() };
        let tip = tip.filter(|tip| git.contains(&self.tip, tip) && !git.contains(onto, tip));
        let Some(tip) = tip else { return Ok(None) };
        Ok(git.squash_of(onto, &tip)?.map(|squash| (tip, squash)))
    }

    /// A run that is here speaks for its own commits. Any other commit speaks through its trailers.
    pub fn cargo(&self, workspace: &Workspace, onto: &str) -> Result<Cargo> {
        let (git, mut cargo) = (workspace.git()?, Cargo::default());
        let (mut next, mut known, mut is_on_scratch) = (self.run.clone(), Vec::new(), false);
        cargo.parent = Some(self.tip.clone());
        while let Some(run) = next.take() {
            let state = run.state()?;
            let Some(isolation) = state.isolation() else { break };
            if let Some(landed) =
                isolation.landed.as_ref().filter(|it| git.contains(onto, &it.commit))
            {
                cargo.runs.extend(known.is_empty().then(|| run.clone()));
                cargo.is_landed |= known.is_empty() && landed.tip == self.tip;
                let is_under =
                    git.contains(&self.tip, &landed.tip) && !git.contains(onto, &landed.tip);
                cargo.squashed.extend(is_under.then(|| landed.tip.clone()));
                cargo
                    .squashed
                    .extend(isolation.draft.clone().filter(|it| git.contains(&self.tip, it)));
                break;
            }
            cargo.add(&state)?;
            let mends = isolation.mends.as_ref();
            cargo
                .squashed
                .extend(mends.map(|it| it.onto.clone()).filter(|it| !git.contains(onto, it)));
            if is_on_scratch || known.is_empty() && isolation.is_on_scratch {
                is_on_scratch = isolation.is_on_scratch;
                cargo.parent = match is_on_scratch {
                    true => mends.filter(|_| isolation.after.is_none()).map(|it| it.tip.clone()),
                    false => isolation::tip(&git, &run).ok(),
                };
            }
            known.push(run.id.to_string());
            if let Some(base) =
                isolation.base.as_ref().filter(|_| isolation.after.is_none() && mends.is_none())
            {
                cargo.passengers = passengers(&git, base, onto)?;
                let is_review = state.flow()?.is_asked_review();
                cargo.deferred.extend(cargo.passengers.take_if(|_| is_review));
                let is_source = known.len() == 1;
                if let Some((tip, squash)) = self.squash_of(&git, &run, is_source, onto)? {
                    cargo.is_landed |= is_source;
                    cargo.squash = Some(squash);
                    cargo.squashed.push(tip);
                }
            }
            next = isolation
                .after
                .as_ref()
                .and_then(|id| Run::open(workspace, id))
                .filter(|it| !known.contains(&it.id.to_string()));
            match state.status {
                RunStatus::Completed => cargo.runs.push(run),
                _ => cargo.deferred.push(unfinished(&run)),
            }
        }
        cargo.is_landed |= git.contains(onto, &self.tip);
        cargo.parent.take_if(|parent| git.contains(onto, parent));
        if git.merge_base(onto, &self.tip).is_none() {
            return Err(Error::new(
                Code::Git,
                format!("{} shares no history with this branch here", code(&self.name)),
            )
            .hint("In a shallow clone, run `git fetch --unshallow`."));
        }
        let messages =
            git.messages(&self.tip, &[&[onto.to_owned()], &cargo.squashed[..]].concat())?;
        cargo.subjects = messages
            .iter()
            .rev()
            .filter_map(|it| it.lines().next())
            .filter(|it| *it != SCRATCH)
            .map(Into::into)
            .collect();
        let all = Vec::from_iter(messages.iter().map(|message| Trailers::parse(message)));
        if let Some(Trailers { run: Some(id), units_left, .. }) =
            all.iter().find(|it| it.run.is_some()).filter(|_| self.run.is_none())
        {
            let here = Run::open(workspace, id).filter(|run| {
                isolation::tip(&git, run).is_ok_and(|tip| git.contains(&self.tip, &tip))
            });
            if *units_left > 0
                || here
                    .map(|run| run.state())
                    .transpose()?
                    .is_some_and(|it| it.status != RunStatus::Completed)
            {
                return Err(not_completed(id, "its branch holds only part of its work"));
            }
        }
        for trailers in
            all.into_iter().rev().filter(|it| it.run.as_ref().is_none_or(|id| !known.contains(id)))
        {
            cargo.verify.extend(trailers.verify);
            cargo.deferred.extend(trailers.deferred);
            cargo.vouched.extend(trailers.vouched);
        }
        let mut seen = std::collections::BTreeSet::new();
        cargo.verify.retain(|argv| seen.insert(argv.0.clone()));
        Ok(cargo)
    }
}

impl Cargo {
    fn add(&mut self, state: &State) -> Result<()> {
        // A later unit may have been meant to break an earlier one's command.
        let together = &state.flow()?.together;
        let was_superseded =
            |argv: &&Argv| together.iter().any(|(_, ran)| ran.argv == **argv && !ran.passed());
        let commands = state.units.in_phase(Phase::Complete).flat_map(|unit| &unit.card.verify);
        self.verify.extend(commands.filter(|argv| !was_superseded(argv)).cloned());
        self.deferred.extend(state.deferred.iter().cloned());
        self.is_queued |= state.flow()?.options.queued;
        // A repair was compared with a broken merge, which says nothing of what it did to either side.
        if state.isolation().is_some_and(|it| it.mends.is_none()) {
            self.vouched.append(&mut both_ways::all_vouched(state)?);
        }
        Ok(())
    }
}

/// What the branch's upstream has is on its way to the branch in any case.
fn passengers(git: &Git, base: &str, onto: &str) -> Result<Option<Deferred>> {
    if git.contains(onto, base) {
        return Ok(None);
    }
    let had = Vec::from_iter([onto.to_owned()].into_iter().chain(git.upstream()));
    let messages = git.messages(base, &had)?;
    let count = text::count(messages.len(), "commit");
    let message = format!("it began on {count} that this branch lacks, and brings that along");
    let details =
        messages.iter().take(10).filter_map(|it| it.lines().next()).map(Into::into).collect();
    Ok((!messages.is_empty()).then(|| Deferred { details, ..Deferred::new("base", message) }))
}

pub fn unfinished(run: &Run) -> Deferred {
    Deferred::new("unfinished", format!("it builds on run {}, which did not complete", run.id))
}

fn not_completed(id: &str, why: &str) -> Error {
    Error::new(Code::WrongState, format!("run {id} has not completed: {why}"))
        .hint(format!("`banyan status {id}` says what it needs."))
}
