//! After a landing: the run says where it landed, and its worktree goes unless it holds more.

use super::intent::Intent;
use crate::git::is_repository;
use crate::markdown::{code, listed};
use crate::model::{self, Actor, Result, RunStatus};
use crate::proof::{commit, ignored, isolation, places};
use crate::run::{Context, Landed, Phase, Run};
use crate::scratch;
use crate::workspace::{Config, Workspace};

/// Returns a sentence if the worktree is kept.
pub(super) fn after_landing(
    workspace: &Workspace,
    config: &Config,
    person: &Actor,
    id: &str,
    intent: &Intent,
) -> Result<Option<String>> {
    let Some(run) = Run::open(workspace, id) else { return Ok(None) };
    let home = Context::within(workspace.clone(), config.clone(), run.clone(), Default::default())?;
    let is_source = intent.runs.first().is_some_and(|first| first == id);
    let tip =
        if is_source { Some(intent.tip.clone()) } else { isolation::tip(&home.git, &run).ok() };
    // An earlier run's branch may have gone on since its follow-up left it.
    let draft = run.state()?.isolation().and_then(|it| it.draft.clone());
    let has_come =
        |tip: &String| [tip].into_iter().chain(&draft).any(|it| home.git.contains(&intent.tip, it));
    let Some(tip) = tip.filter(has_come) else { return Ok(None) };
    let repair = run.state()?.isolation().and_then(|it| it.repair.clone());
    if let Some(repair) =
        repair.filter(|it| !intent.runs.contains(it)).and_then(|it| Run::open(workspace, &it))
    {
        repair.update(|tx| {
            if std::mem::replace(&mut tx.state.status, RunStatus::Killed) != RunStatus::Killed {
                tx.note(format!("run killed: {id} has landed without this repair"));
            }
            Ok(())
        })?;
    }
    run.update(|tx| {
        let landed = &mut tx.state.isolation_mut()?.landed;
        if landed
            .as_ref()
            .is_none_or(|it| it.tip != tip || !home.git.contains(&intent.to, &it.commit))
        {
            let (branch, commit) = (intent.onto.clone(), intent.to.clone());
            *landed = Some(Landed { branch, commit, tip, time: model::now() });
            if !intent.accepted.is_empty() {
                tx.overrule(person, "landed with --accept".into(), &intent.accepted.join("; "));
            }
            tx.log(person, format!("landed on {} as {:.10}", code(&intent.onto), intent.to));
        }
        Ok(())
    })?;
    remove_worktree(&home)
}

/// For a run that has landed. Returns why the worktree stays, if it does.
pub fn remove_worktree(home: &Context) -> Result<Option<String>> {
    let state = home.run.state()?;
    let landed = state.isolation().and_then(|it| it.landed.as_ref());
    let Some((path, landed)) = state.flow()?.worktree.as_ref().zip(landed) else { return Ok(None) };
    let stays = |why: String| Ok(Some(format!("The worktree {} stays: {why}.", path.display())));
    if is_repository(path) {
        let own = home.at(path)?;
        let left = commit::left_over(&own)?;
        if !left.is_empty() {
            return stays(format!("it holds uncommitted changes to {}", listed(&left)));
        }
        if !home.git.contains(&landed.tip, &own.git.head()?) {
            return stays("it has commits that were not landed".into());
        }
        for unit in state.units.in_phase(Phase::Complete) {
            let needed =
                unit.receipts.last().map_or(&[][..], |receipt| &receipt.ignored_but_needed);
            ignored::bring_home(home, &own, unit.card.id.as_str(), needed)?;
        }
        ignored::set_aside(&own)?;
        // A kill in the middle must not leave what looks like a worktree with its files deleted.
        crate::fs::remove(&path.join(".git"))?;
    }
    scratch::remove(&home.git, path)?;
    places::remove_spares(home).map(|()| None)
}
