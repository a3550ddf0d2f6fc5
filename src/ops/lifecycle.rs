//! Opening a run with a workflow, stopping it, and taking it up again.

use super::new_run::Facts;
use super::{Context, changes, require_open};
use crate::model::{Actor, Code, Error, Result, RunStatus, Slug, StepKind, Workflow};
use crate::run::{
    self, AgentStatus, CORRECTIONS, Draft, Flow, Options, Phase, Run, State, StepState, Unit,
};
use crate::workspace::{Config, Workspace};

pub struct Request {
    pub objective: String,
    pub workflow: Workflow,
    pub options: Options,
    /// A plan's JSON, in place of the planner's.
    pub plan: Option<String>,
}

impl Request {
    /// Refuses what could not be carried out, before anything is made.
    pub fn flow(&self, workspace: &Workspace, config: &Config) -> Result<Flow> {
        workspace.git()?.head()?;
        let flow = Flow {
            objective: self.objective.clone(),
            workflow: self.workflow.clone(),
            options: self.options.clone(),
            worktree: Some(workspace.worktree.clone())
                .filter(|worktree| *worktree != workspace.main),
            test_command: workspace.test_command(config),
            steps: vec![StepState::default(); self.workflow.steps.len()],
            baseline: None,
            closing: None,
            read_only_since: None,
            paused_at: None,
            plan_in_ledger: format!("Plan ref: {NO_PLAN_YET}"),
        };
        if let Some(plan) = &self.plan {
            if self.workflow.steps[0].kind != StepKind::Plan {
                return Err(Error::usage(format!(
                    "{} does not start with a plan",
                    self.workflow.name
                ))
                .hint("Leave out --plan, or use the plan-build workflow."));
            }
            super::plan::check(&flow, config, plan)?;
        }
        Ok(flow)
    }
}

const NO_PLAN_YET: &str = "none yet";

pub fn open(workspace: &Workspace, actor: &Actor, flow: Flow) -> Result<Run> {
    let draft = Draft {
        date: chrono::Local::now().date_naive(),
        slug: &Slug::of(&flow.objective),
        force: false,
        actor,
        objective: &flow.objective.clone(),
        plan_ref: NO_PLAN_YET,
        facts: &Facts::gather(workspace, flow.test_command.as_ref(), None).lines(),
        rows: &[],
        first_log: &format!("run opened with the workflow {}", flow.workflow.name),
        state: State { flow: Some(flow), ..State::default() },
    };
    run::create(workspace, &draft)
}

/// Records why an execution ended early. The caller holds the run.
pub fn stop(context: &Context, error: &Error) -> Result<()> {
    context.run.update(|tx| {
        if !tx.state.status.is_final() {
            let status = if error.code == Code::Cancelled {
                RunStatus::Cancelled
            } else {
                RunStatus::Failed
            };
            tx.state.set_status(status);
            tx.state.failure = Some(error.clone());
            tx.note(if status == RunStatus::Cancelled {
                "run cancelled".into()
            } else {
                format!("run failed: {error}")
            });
        }
        Ok(())
    })
}

/// Remembers the tree as an execution leaves it, so that what a person edits next is not held
/// against a builder.
pub fn pause(context: &Context) -> Result<()> {
    if context.run.state()?.units.iter().any(Unit::is_under_way) {
        let tree = context.kept_snapshot()?;
        context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.paused_at = Some(tree)))?;
    }
    Ok(())
}

/// Clears up after whatever ended the last execution. The caller holds the run.
pub fn resume(context: &Context, person: &Actor) -> Result<()> {
    let state = context.run.state()?;
    require_open(&context.run, &state)?;
    for process in state.agents.iter().filter_map(|agent| agent.process.as_ref()) {
        process.end();
    }
    context.run.update(|tx| {
        tx.repair_ledger();
        let was = match tx.state.status {
            RunStatus::Waiting => return Ok(()),
            RunStatus::Pending | RunStatus::Running => RunStatus::Interrupted,
            stopped => stopped,
        };
        tx.log(person, format!("resumed the {was} run"));
        for agent in tx.state.agents.iter_mut().filter(|agent| agent.status == AgentStatus::Running)
        {
            agent.end(AgentStatus::Interrupted);
        }
        for at in 0..tx.state.units.len() {
            let unit = &mut tx.state.units[at];
            if was == RunStatus::Failed && unit.phase == Phase::Blocked {
                (unit.phase, unit.corrections_left) = (Phase::Applied, CORRECTIONS);
                let refilled = format!("{} has its correction again", unit.card.id);
                tx.log(person, refilled);
            }
        }
        tx.state.failure = None;
        tx.state.set_status(RunStatus::Running);
        Ok(())
    })?;
    // Nobody can tell now whether the agent or the person made these.
    changes::end_read_only(context).map(drop)
}
