//! Issues and closes envelopes. Admission and its record are one transaction, so racing spawns
//! cannot overspend.

use super::{artifacts, envelopes};
use crate::boundary::Boundary;
use crate::envelope::{self, Envelope, Parent, SpawnRequest};
use crate::model::{Actor, Budget, Code, Error, Result, text};
use crate::run::{Agent, AgentStatus, Phase, State, Tx, Unit, require_open};

/// What `name` has to give, by the run's records alone.
pub fn standing(state: &State, caps: &Budget, name: &Actor) -> Result<Parent> {
    let agent = state.agent(name);
    if agent.is_none() && !name.is_trunk() {
        return Err(Error::new(
            Code::UnknownParent,
            format!("{name} has no envelope in this run, so it cannot delegate"),
        )
        .hint("Its own parent must issue one first; until then, do the work inline."));
    }
    let envelope = agent.and_then(|agent| agent.envelope.as_ref());
    // In a workflow, the top-level agent holds only the files of its units.
    let is_held = |unit: &&Unit| {
        let is_approved = unit.phase == Phase::Pending && state.is_hosted() && state.is_building();
        (is_approved || matches!(unit.phase, Phase::Validated | Phase::Applied))
            && (name.is_trunk() || unit.owner == *name)
    };
    let files = match (envelope, &state.flow) {
        (Some(envelope), _) => Some(Boundary::new(&envelope.files)?),
        (None, Some(_)) => {
            Some(Boundary::new(state.units.iter().filter(is_held).flat_map(Unit::entries))?)
        }
        (None, None) => None,
    };
    Ok(Parent {
        name: name.clone(),
        depth: envelope.map_or(caps.depth, |envelope| envelope.depth),
        max_children: envelope.map_or(caps.max_children, |envelope| envelope.max_children),
        children: state.children(name).count() as u32,
        has_envelope: envelope.is_some(),
        files,
    })
}

pub fn check_room(state: &State, caps: &Budget, name: &Actor) -> Result<()> {
    standing(state, caps, name)?.check_room(caps, state.delegated())
}

/// Returns false when `parent` has spawned `child` before, which costs nothing and changes nothing.
pub fn issue(
    tx: &mut Tx,
    caps: &Budget,
    parent: &Actor,
    child: &Actor,
    request: SpawnRequest,
    fill: impl FnOnce(&mut Envelope),
) -> Result<bool> {
    require_open(tx.run, &tx.state)?;
    let request =
        SpawnRequest { artifact: artifacts::within(tx.run, &request.artifact)?, ..request };
    let giver = standing(&tx.state, caps, parent)?;
    let known = tx.state.agent(child);
    if known.is_some_and(|known| known.parent.as_ref() == Some(parent) && !known.is_live()) {
        return Err(Error::new(
            Code::WrongState,
            format!("the envelope of {child} is closed, and its artifact stays as it is"),
        )
        .hint("Choose another name and another artifact for new work."));
    }
    if known.is_some_and(|known| known.parent.as_ref() == Some(parent)) {
        return envelope::admit(&giver, caps, request).map(|_| false);
    }
    if known.is_some() || child.is_trunk() || *child == Actor::banyan() {
        let owner = known.and_then(|known| known.parent.clone()).unwrap_or_else(Actor::banyan);
        return Err(Error::new(Code::NotOwner, format!("the name {child} is taken, by {owner}"))
            .hint("Choose another name."));
    }
    let above = tx.state.agent(parent);
    if above.is_some_and(|agent| !agent.is_live()) {
        return Err(Error::new(
            Code::WrongState,
            format!("{parent} has been closed, so it cannot delegate"),
        )
        .hint("Do the work inline."));
    }
    giver.check_room(caps, tx.state.delegated())?;
    let mut envelope =
        Envelope { name: Some(child.clone()), ..envelope::admit(&giver, caps, request)? };
    fill(&mut envelope);
    artifacts::check_promise(tx, parent, child, &envelope.artifact)?;
    check_files_free(&tx.state, parent, &envelope)?;

    let step = tx.state.current_step().map(|step| step.id.clone());
    let unit = above.and_then(|agent| agent.unit.clone());
    let progress = artifacts::progress_path(child)?;
    let earlier = tx.run.read(&progress)?.unwrap_or_default();
    tx.write(
        &progress,
        [envelopes::block(tx.run, &envelope)?.as_bytes(), b"\n", &earlier].concat(),
    );
    let limits = format!("max_children {}, depth {}", envelope.max_children, envelope.depth);
    tx.log(parent, format!("spawned {child} ({limits}): {}", text::clip(&envelope.objective, 160)));
    let record = Agent::new(child.clone(), step, unit);
    tx.state.agents.push(Agent {
        parent: Some(parent.clone()),
        envelope: Some(envelope),
        ..record
    });
    Ok(true)
}

/// Only the new child's own ancestors may hold its files too.
fn check_files_free(state: &State, parent: &Actor, envelope: &Envelope) -> Result<()> {
    let wanted = Boundary::new(&envelope.files)?;
    for other in
        state.agents.iter().filter(|other| other.is_live() && !state.descends(parent, &other.name))
    {
        let held = Boundary::new(other.envelope.iter().flat_map(|envelope| &envelope.files))?;
        if let Some(entry) = wanted.overlap(&held) {
            return Err(Error::new(
                Code::NotOwner,
                format!("{entry} overlaps the files that {} holds", other.name),
            )
            .hint(format!(
                "Close it first with `banyan envelope close {}`, or do the work inline.",
                other.name
            )));
        }
    }
    Ok(())
}

/// Frees the child's files. Its spawn stays spent.
pub fn close(tx: &mut Tx, actor: &Actor, child: &Actor, abandon: Option<&str>) -> Result<()> {
    let artifact = envelopes::of(&tx.state, child)?.artifact.clone();
    if !tx.state.descends(child, actor) {
        let parent = tx
            .state
            .agent(child)
            .and_then(|agent| agent.parent.clone())
            .unwrap_or_else(Actor::trunk);
        return Err(Error::new(Code::NotOwner, format!("{child} belongs to {parent}"))
            .hint("Only an agent itself, or one above it, closes its envelope."));
    }
    // Closing forgets the process, by which `caller` knows the agent.
    if tx
        .state
        .agent(child)
        .is_some_and(|agent| agent.process.as_ref().is_some_and(|id| id.is_alive()))
    {
        return Err(Error::new(
            Code::WrongState,
            format!("{child} is still running, and Banyan closes it when it stops"),
        )
        .hint("End your turn with your report, or stop the run with Ctrl-C."));
    }
    let delivered = tx.run.read(&artifact)?.is_some_and(|bytes| !bytes.trim_ascii().is_empty());
    if !delivered && abandon.is_none() {
        return Err(Error::new(Code::ArtifactMissing, format!("the artifact {artifact} that {child} owes is missing or empty"))
            .hint(format!("Write it with `banyan artifact put {artifact} --as {child}`, or give up on it with --abandon REASON.")));
    }
    let agent = tx.state.agent_mut(child)?;
    if agent.is_live() {
        agent.end(if abandon.is_some() { AgentStatus::Stopped } else { AgentStatus::Finished });
        tx.log(
            actor,
            abandon.map_or(format!("closed {child}: {artifact}"), |reason| {
                format!("abandoned {child}: {reason}")
            }),
        );
    }
    Ok(())
}

/// Closes a child whose work Banyan has seen, with `report` unless it wrote its own.
pub fn close_with(tx: &mut Tx, child: &Actor, report: String) -> Result<()> {
    let artifact = envelopes::of(&tx.state, child)?.artifact.clone();
    if tx.run.read(&artifact)?.is_none() {
        tx.put_artifact(&artifact, child, report.into_bytes());
    }
    tx.state.agent_mut(child)?.end(AgentStatus::Finished);
    tx.note(format!("closed {child}: {artifact}"));
    Ok(())
}

/// Closes each child whose units are all done.
pub fn close_fulfilled(tx: &mut Tx) -> Result<()> {
    for agent in tx.state.agents.clone().iter().filter(|agent| agent.is_live()) {
        let units = agent.envelope.as_ref().map_or(&[][..], |envelope| &envelope.units);
        let is_done = |id: &crate::model::UnitId| {
            tx.state.unit(id).is_ok_and(|unit| unit.phase == Phase::Complete)
        };
        if !units.is_empty() && units.iter().all(is_done) {
            close_with(tx, &agent.name, format!("Proven: {}.\n", text::list(units, usize::MAX)))?;
        }
    }
    Ok(())
}

/// Names the children whose artifact nobody has accepted or given up on.
pub fn unclosed(state: &State) -> Option<String> {
    let open = state.agents.iter().filter(|agent| agent.is_live() && agent.envelope.is_some());
    let names = Vec::from_iter(open.map(|agent| &agent.name));
    (!names.is_empty()).then(|| format!("envelopes still open: {}", text::list(names, 20)))
}

/// Refuses once the whole tree has used its tokens or its money.
pub fn check_spending(state: &State, caps: &Budget) -> Result<()> {
    let earlier = state.mending().map(|it| it.spent);
    let used = earlier.into_iter().chain([state.usage()]).sum();
    let Some((key, limit)) = caps.spent_by(used) else { return Ok(()) };
    Err(Error::new(
        Code::BudgetSpent,
        format!("the run has used {used}, and its budget.{key} is {limit}"),
    )
    .hint(format!("Raise budget.{key} in .banyan/config.yaml, then run `banyan resume`.")))
}

/// A process that a driven agent started acts as that agent, whatever its environment says.
pub fn caller(state: &State, claimed: Actor) -> Actor {
    let above =
        |agent: &&Agent| agent.process.as_ref().is_some_and(|process| process.is_ancestor());
    match state.agents.iter().find(above) {
        Some(agent) if !state.descends(&claimed, &agent.name) => agent.name.clone(),
        _ => state.agent(&claimed).map_or(claimed, |known| known.name.clone()),
    }
}

/// Counts a spawn that a host is about to make. One that carries an issued envelope was counted
/// when that was issued. `parent` is `None` for a subagent, whose depth only an envelope can tell.
pub fn admit_hosts_spawn(
    tx: &mut Tx,
    caps: &Budget,
    parent: Option<&Actor>,
    call: &str,
    prompt: &str,
) -> Result<()> {
    let state = &tx.state;
    if state.host_spawns.contains_key(call) {
        return Ok(());
    }
    let is_carried = |agent: &&Agent| {
        let promised = agent.envelope.as_ref().is_some_and(|envelope| {
            prompt.contains(&format!("{}/{}", tx.run.id, envelope.artifact))
        });
        let fits = parent.is_some() || agent.parent.as_ref().is_some_and(|above| !above.is_trunk());
        promised
            && fits
            && agent.is_live()
            && !state.host_spawns.values().any(|started| *started == agent.name)
    };
    let name = match (state.agents.iter().find(is_carried), parent) {
        (Some(agent), _) => agent.name.clone(),
        (None, None) => {
            let message = "a subagent spawns only with an envelope from `banyan envelope issue CHILD --as ITSELF` in the prompt; otherwise do the work inline";
            return Err(Error::new(Code::UnknownParent, message));
        }
        (None, Some(parent)) => {
            check_room(state, caps, parent)?;
            let name: Actor = format!("host-agent.{}", state.agents.len() + 1).parse()?;
            let mut agent =
                Agent { parent: Some(parent.clone()), ..Agent::new(name.clone(), None, None) };
            // It has no envelope, so it owes nothing and can give nothing.
            agent.end(AgentStatus::Finished);
            tx.state.agents.push(agent);
            tx.log(parent, format!("started {name} through the host: {}", text::clip(prompt, 120)));
            name
        }
    };
    let call =
        if call.is_empty() { format!("#{}", tx.state.host_spawns.len()) } else { call.into() };
    tx.state.host_spawns.insert(call, name);
    Ok(())
}
