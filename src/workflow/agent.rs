//! Runs one agent through the driver: records it, holds it to its files, and retries the driver.

use std::path::Path;

use serde_json::Value;

use super::Engine;
use crate::boundary::Boundary;
use crate::driver::{Action, Event, Host, Permit, Stop, Task, Tool, ToolReply};
use crate::fs;
use crate::markdown::code;
use crate::model::{Access, Actor, Profile, RepoPath, Result, Slug, UnitId, Usage, text};
use crate::run::{self, Agent, AgentStatus};

pub struct Assignment {
    pub name: Actor,
    pub step: Slug,
    pub unit: Option<UnitId>,
    pub profile: Profile,
    /// Empty for a read-only agent.
    pub files: Boundary,
    pub system: &'static str,
}

/// The tool through which an agent hands in its work, and what receives it.
pub struct Submission<'a> {
    pub tool: fn() -> Tool,
    pub receive: &'a (dyn Fn(Value) -> ToolReply + Sync),
}

impl Engine<'_> {
    /// Returns the agent's last message. A prompt stands on its own, because a retry or a resume
    /// starts a new conversation.
    pub(super) fn converse(
        &self,
        assignment: &Assignment,
        prompt: &str,
        submission: Option<&Submission>,
    ) -> Result<String> {
        let run = &self.context.run;
        let mut retries_left = assignment.profile.retries;
        loop {
            let (attempt, before) = self.enrol(assignment)?;
            let outcome = self.attempt(assignment, attempt, prompt, submission);
            let retry = matches!(outcome, Err(Stop::Failed(_))) && retries_left > 0;
            run.update(|tx| {
                let agent = tx.state.agent_mut(&assignment.name)?;
                agent.end(if outcome.is_ok() {
                    AgentStatus::Finished
                } else {
                    AgentStatus::Stopped
                });
                let used = Usage {
                    tokens: agent.usage.tokens - before.tokens,
                    cost_usd: agent.usage.cost_usd - before.cost_usd,
                };
                let used =
                    format!("{}, {used}", agent.models.last().map_or("no model", String::as_str));
                match &outcome {
                    Ok(said) if submission.is_none() => {
                        tx.log(
                            &assignment.name,
                            format!("stopped and said \"{}\" ({used})", text::clip(said, 160)),
                        );
                        if let Some(unit) = &assignment.unit {
                            tx.state.unit_mut(unit)?.claimed = true;
                        }
                    }
                    Ok(_) => tx.log(&assignment.name, format!("finished ({used})")),
                    Err(Stop::Failed(error)) if retry => {
                        tx.note(format!("{} failed and is tried again: {error}", assignment.name))
                    }
                    Err(_) => {}
                }
                Ok(())
            })?;
            match outcome {
                Ok(said) => return Ok(said),
                Err(_) if retry => retries_left -= 1,
                Err(Stop::Failed(error) | Stop::Halted(error)) => return Err(error),
            }
        }
    }

    /// An agent that finished continues its conversation; any other gets a fresh one.
    fn enrol(&self, assignment: &Assignment) -> Result<(u32, Usage)> {
        self.context.run.update(|tx| {
            if tx.state.agent(&assignment.name).is_none() {
                tx.state.agents.push(Agent::new(
                    assignment.name.clone(),
                    Some(assignment.step.clone()),
                    assignment.unit.clone(),
                ));
            }
            let agent = tx.state.agent_mut(&assignment.name)?;
            if agent.status != AgentStatus::Finished {
                agent.attempt += 1;
            }
            (agent.status, agent.ended) = (AgentStatus::Running, None);
            Ok((agent.attempt, agent.usage))
        })
    }

    fn attempt(
        &self,
        assignment: &Assignment,
        attempt: u32,
        prompt: &str,
        submission: Option<&Submission>,
    ) -> Result<String, Stop> {
        let context = self.context;
        let task = Task {
            profile: assignment.profile.clone(),
            cwd: context.git.top().into(),
            session_dir: context.run.dir.join("sessions"),
            session_id: format!("{}-{attempt}", assignment.name),
            system: assignment.system.into(),
            prompt: prompt.into(),
            tools: submission.iter().map(|submission| (submission.tool)()).collect(),
            env: vec![
                ("BANYAN_RUN".into(), context.run.id.to_string()),
                ("BANYAN_ACTOR".into(), assignment.name.to_string()),
            ],
            cancel: context.cancel.clone(),
        };
        let host = Host {
            observe: &|event| self.observe(&assignment.name, event),
            permit: &|action| self.permit(assignment, action),
            call: &|name, arguments, _| match submission {
                Some(submission) => (submission.receive)(arguments),
                None => ToolReply::Refuse(format!("There is no tool {name}.")),
            },
        };
        self.driver.run(&task, &host)
    }

    fn observe(&self, name: &Actor, event: Event) -> Result<()> {
        let run = &self.context.run;
        match event {
            Event::Spawned(process) => {
                run.update(|tx| tx.state.agent_mut(name).map(|agent| agent.process = Some(process)))
            }
            Event::Model(model) => run.update(|tx| {
                let models = &mut tx.state.agent_mut(name)?.models;
                models.retain(|known| *known != model.name);
                models.push(model.name);
                Ok(())
            }),
            Event::Tool { name: tool, detail } => {
                let detail = text::clip(&detail, 200);
                let _ = run::heartbeat(&run.dir, name.as_str(), &format!("{tool} {detail}"));
                run.emit(&run::Event::Tool { actor: name.clone(), tool, detail });
                Ok(())
            }
            Event::Used(usage) => {
                let total = run.update(|tx| {
                    tx.state.agent_mut(name)?.usage += usage;
                    Ok(tx.state.usage())
                })?;
                run.emit(&run::Event::Usage(total));
                Ok(())
            }
        }
    }

    fn permit(&self, assignment: &Assignment, action: &Action) -> Permit {
        let Action::Write(path) = action else { return Permit::Allow };
        let top = fs::resolve(self.context.git.top());
        let inside = RepoPath::under(&top, path);
        let writable = assignment.profile.workspace == Access::ReadWrite;
        if writable && inside.as_ref().is_some_and(|path| assignment.files.contains(path)) {
            return Permit::Allow;
        }
        let shown =
            code(inside.map_or_else(|| Path::display(path).to_string(), |path| path.to_string()));
        let reason = match assignment.files.entries() {
            files if files.is_empty() || !writable => {
                format!("{shown} cannot be written: this agent is read-only")
            }
            files => format!(
                "{shown} is outside the unit's files ({})",
                text::list(files.iter().map(code), 20)
            ),
        };
        // The write is denied whether or not the denial can be logged.
        let _ = self.context.run.note(format!("denied a write by {}: {reason}", assignment.name));
        Permit::Deny(format!("Banyan denied this write: {reason}."))
    }
}
