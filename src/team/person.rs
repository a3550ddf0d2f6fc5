//! What only a person may do, and how an agent is told from one. A hosted trunk looks like the
//! person from here, so the guard holds that one.

use crate::model::{Actor, Code, Error, Result};
use crate::run::{self, Agent, Run, State};
use crate::workspace::Workspace;

/// A caller that no driven agent started. What only a person may do takes one of these.
#[derive(Clone)]
pub struct Person(Actor);

impl Person {
    pub fn identify(workspace: &Workspace, name: Actor) -> Result<Self> {
        require_undriven(workspace).map(|()| Self(name))
    }

    pub fn name(&self) -> &Actor {
        &self.0
    }
}

/// Refuses a caller that an agent driven in this repository started, whatever name it gives: that
/// agent may not decide for the person, nor give itself a new budget.
fn require_undriven(workspace: &Workspace) -> Result<()> {
    let is_above =
        |agent: &Agent| agent.process.as_ref().is_some_and(|process| process.is_ancestor());
    for run in run::all(workspace)?.into_iter().filter(Run::is_executing) {
        if let Some(agent) = run.state()?.agents.iter().find(|agent| is_above(agent)) {
            let message = format!(
                "only a person may do this, and {} is an agent of run {}",
                agent.name, run.id
            );
            return Err(Error::new(Code::NotOwner, message)
                .hint("Use your `delegate`, `ask` or `report_blocked` tool."));
        }
    }
    Ok(())
}

/// Refuses the name of a delegated agent.
pub fn require_undelegated(state: &State, actor: &Actor) -> Result<()> {
    if state.agent(actor).is_some_and(|agent| agent.parent.is_some()) {
        let message = format!("{actor} is an agent, and a person decides this");
        return Err(Error::new(Code::NotOwner, message).hint("Tell whoever gave you the work."));
    }
    Ok(())
}
