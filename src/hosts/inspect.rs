//! Tells an agent, in one call, what it may do here.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::permissions::Seat;
use crate::knowledge::search::Hit;
use crate::lessons::recall;
use crate::model::{Actor, Argv, Result, RunStatus, Slug};
use crate::run::{self, Run, Waiting};
use crate::team::delegation;
use crate::view::overview;
use crate::workspace::Workspace;

/// What an agent may do at one path, and what it should know first.
#[derive(Serialize, JsonSchema)]
pub struct Inspection {
    pub path: String,
    pub run_id: Option<String>,
    pub status: Option<RunStatus>,
    pub step: Option<Slug>,
    /// Whether the run binds this worktree, so that the guard holds an agent to `boundary`.
    pub bound: bool,
    /// The source that may be written; null when nothing restricts it.
    pub boundary: Option<Vec<String>>,
    pub writable: bool,
    /// Why `path` may not be written.
    pub denial: Option<String>,
    pub budget: Option<BudgetLeft>,
    pub waiting: Option<Waiting>,
    pub stop_conditions: Vec<String>,
    pub test_command: Option<Argv>,
    /// The nearest `AGENTS.md` or `FLOW.md`.
    pub instructions: Vec<String>,
    pub solutions: Vec<Hit>,
}

/// What an agent may still start and spend.
#[derive(Serialize, JsonSchema)]
pub struct BudgetLeft {
    pub children: u32,
    pub depth: u32,
    pub agents: u32,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

/// `path` is absolute.
pub fn inspect(
    workspace: &Workspace,
    run: Option<&Run>,
    actor: &Actor,
    path: &Path,
) -> Result<Inspection> {
    let (config, path) = (workspace.config()?, crate::fs::resolve(path));
    let shown =
        |path: &Path| path.strip_prefix(&workspace.worktree).unwrap_or(path).display().to_string();
    let guides = |dir: &Path| {
        ["AGENTS.md", "FLOW.md"]
            .iter()
            .map(|name| dir.join(name))
            .filter(|file| file.is_file())
            .map(|file| shown(&file))
            .collect::<Vec<_>>()
    };
    let folders = path.ancestors().take_while(|dir| dir.starts_with(&workspace.worktree));
    let objective = run.map(|run| overview::summary(run).objective).unwrap_or_default();
    let mut found = Inspection {
        path: Some(shown(&path)).filter(|path| !path.is_empty()).unwrap_or(".".into()),
        run_id: run.map(|run| run.id.to_string()),
        status: None,
        step: None,
        bound: run.is_some_and(|run| run::bound(workspace).is_some_and(|bound| bound.id == run.id)),
        boundary: None,
        writable: true,
        denial: None,
        budget: None,
        waiting: None,
        stop_conditions: Vec::new(),
        test_command: workspace.test_command(&config).map(|command| command.argv),
        instructions: folders.map(guides).find(|files| !files.is_empty()).unwrap_or_default(),
        solutions: recall::related(workspace, &format!("{} {objective}", shown(&path))),
    };
    let Some(run) = run else { return Ok(found) };
    let (state, caps) = (run.state()?, config.budget());
    found.status = Some(run.status(&state));
    found.step = state.current_step().map(|step| step.id.clone());
    if found.bound {
        let seat = Seat::hosted(workspace, run, &state, actor.clone(), false)?;
        found.denial = seat.write(&workspace.worktree, &path).err();
        (found.writable, found.boundary) = (found.denial.is_none(), Some(seat.files.entries()));
    }
    found.budget = delegation::standing(&state, &caps, actor).ok().map(|standing| BudgetLeft {
        children: standing.children_left(),
        depth: standing.depth,
        agents: caps.max_agents.saturating_sub(state.delegated()),
        tokens: caps.max_tokens.map(|most| most.saturating_sub(state.usage().tokens)),
        cost_usd: caps.max_cost_usd.map(|most| (most - state.usage().cost_usd).max(0.0)),
    });
    found.stop_conditions = [
        "a command exits 3, or the next command is a person's",
        "the work needs a file outside the boundary",
    ]
    .map(Into::into)
    .to_vec();
    for unit in state.units.under_way() {
        let times = if unit.corrections_left > 0 { "twice" } else { "once more" };
        found.stop_conditions.push(format!("`unit verify {}` fails {times}", unit.card.id));
    }
    found.waiting = state.waiting.clone();
    Ok(found)
}
