//! The files in a run's directory. Each has one writer: whoever wrote it first.

use schemars::JsonSchema;
use serde::Serialize;

use super::residuals;
use crate::model::{Actor, Code, Error, Result, RunPath};
use crate::run::{Run, State, Tx, require_open};

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    pub path: RunPath,
    pub bytes: u64,
    pub owner: Option<Actor>,
}

/// Everything but the run's own bookkeeping and the agents' transcripts.
pub fn list(run: &Run) -> Result<Vec<Listed>> {
    let state = run.state()?;
    let is_shown = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let bookkeeping = ["ledger.md", "state.json", "activity.log", "sessions"].contains(&&*name);
        !(name.starts_with('.') || entry.depth() == 1 && bookkeeping)
    };
    let listed = |entry: walkdir::DirEntry| {
        let path: RunPath = entry.path().strip_prefix(&run.dir).ok()?.to_str()?.parse().ok()?;
        let bytes = entry.metadata().ok().filter(|meta| meta.is_file())?.len();
        Some(Listed {
            bytes,
            owner: state.artifacts.get(&path).map(|known| known.owner.clone()),
            path,
        })
    };
    let walk = walkdir::WalkDir::new(&run.dir).min_depth(1).sort_by_file_name();
    Ok(walk.into_iter().filter_entry(is_shown).flatten().filter_map(listed).collect())
}

/// `name` is a path, or the id of a step that has an output.
pub fn get(run: &Run, name: &RunPath) -> Result<(RunPath, Vec<u8>)> {
    let state = run.state()?;
    let mut steps = state.flow.iter().flat_map(|flow| &flow.workflow.steps);
    let output = steps.find(|step| step.id.is(name.as_str())).and_then(|step| step.output.clone());
    let path = output.map_or_else(|| within(run, name), Ok)?;
    let bytes = run.read(&path)?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("run {} has no artifact {path}", run.id))
            .hint("`banyan artifact list` lists them.")
    })?;
    Ok((path, bytes))
}

/// An envelope spells its artifact from the repository's top, and agents copy that.
pub fn within(run: &Run, path: &RunPath) -> Result<RunPath> {
    let prefix = format!(".banyan/runs/{}/", run.id);
    path.as_str().strip_prefix(&prefix).unwrap_or(path.as_str()).parse()
}

pub fn progress_path(actor: &Actor) -> Result<RunPath> {
    format!("progress/{actor}.md").parse()
}

/// Whose a path is, whether or not it has been written. Letter case makes no new file.
pub fn owner(state: &State, path: &RunPath) -> Option<Actor> {
    let lower = path.as_str().to_lowercase();
    let (top, rest) = lower.split_once('/').unwrap_or((&lower, ""));
    let same = |other: &RunPath| other.as_str().to_lowercase() == lower;
    match top {
        "ledger.md" | "state.json" | "activity.log" | "receipts" | "sessions" => {
            Some(Actor::banyan())
        }
        _ if lower.starts_with('.') || lower.contains("/.") => Some(Actor::banyan()),
        residuals::PATH => Some(Actor::trunk()),
        "progress" => Some(
            rest.strip_suffix(".md")
                .and_then(|name| name.parse().ok())
                .unwrap_or_else(Actor::banyan),
        ),
        _ => state
            .artifacts
            .iter()
            .find(|(known, _)| same(known))
            .map(|(_, artifact)| artifact.owner.clone())
            .or_else(|| {
                let promised = |agent: &&crate::run::Agent| {
                    agent.envelope.as_ref().is_some_and(|envelope| same(&envelope.artifact))
                };
                state.agents.iter().rfind(promised).map(|agent| agent.name.clone())
            }),
    }
}

fn not_yours(path: &RunPath, owner: &Actor) -> Error {
    Error::new(Code::NotOwner, format!("{path} belongs to {owner}"))
        .hint("Write to a path of your own.")
}

/// An envelope may only promise a file that is nobody else's.
pub fn check_promise(tx: &Tx, parent: &Actor, child: &Actor, path: &RunPath) -> Result<()> {
    let path = &tx.run.landing(path)?;
    let exists = tx.run.dir.join(path.as_str()).exists();
    let gave_up =
        |owner: &Actor| !exists && tx.state.agent(owner).is_some_and(|agent| !agent.is_live());
    match owner(&tx.state, path) {
        Some(owner) if owner != *child && !gave_up(&owner) => Err(not_yours(path, &owner)),
        None if exists && !parent.is_trunk() => Err(not_yours(path, &Actor::trunk())),
        _ => Ok(()),
    }
}

/// Returns the path and its hash.
pub fn put(
    tx: &mut Tx,
    actor: &Actor,
    path: &RunPath,
    mut bytes: Vec<u8>,
) -> Result<(RunPath, String)> {
    require_open(tx.run, &tx.state)?;
    let path = tx.run.landing(&within(tx.run, path)?)?;
    let exists = tx.run.dir.join(path.as_str()).exists();
    let is_progress = path.as_str().to_lowercase().starts_with("progress/");
    match owner(&tx.state, &path) {
        Some(owner) if owner == *actor => {}
        // A parent may deliver what its child still owes.
        Some(owner)
            if !exists
                && !is_progress
                && tx.state.agent(&owner).is_some()
                && tx.state.descends(&owner, actor) => {}
        Some(owner) => return Err(not_yours(&path, &owner)),
        None if exists && !actor.is_trunk() => return Err(not_yours(&path, &Actor::trunk())),
        None => {}
    }
    if is_progress && let Ok(envelope) = super::envelopes::of(&tx.state, actor) {
        let echo = super::envelopes::block(tx.run, envelope)?;
        if !bytes.starts_with(echo.as_bytes()) {
            bytes = [echo.as_bytes(), b"\n", &bytes].concat();
        }
    }
    if path.as_str() == residuals::PATH {
        residuals::announce(tx, actor, residuals::is_active(&String::from_utf8_lossy(&bytes)));
    }
    tx.activity(actor, format!("wrote {path}"));
    let hash = tx.put_artifact(&path, actor, bytes);
    Ok((path, hash))
}
