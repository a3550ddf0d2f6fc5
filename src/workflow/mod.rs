//! The driven engine: asks `ops` what the run needs, has an agent do it, and asks again. It knows
//! agents only through `AgentDriver`.

mod agent;
mod author;
mod build;
mod delegate;
pub mod eval;
mod lesson;
pub mod prompt;
mod tools;

use crate::driver::AgentDriver;
use crate::model::{Code, Profile, Result, Step, StepKind};
use crate::ops::steps::{self, Need};
use crate::ops::{Context, lifecycle, units, watch};
use crate::process::Cancel;
use crate::run::Flow;
use crate::workspace::Config;

pub struct Engine<'a> {
    context: &'a Context,
    driver: &'a dyn AgentDriver,
    /// Stops every agent, and nothing else.
    agents: Cancel,
}

/// Proves that every agent still to come can start, so that no model is paid for a run that could
/// not finish.
pub fn preflight(
    driver: &dyn AgentDriver,
    config: &Config,
    flow: &Flow,
    has_plan: bool,
) -> Result<()> {
    let steps = flow.workflow.steps.iter().zip(&flow.steps);
    let ahead = steps.filter(|(step, progress)| {
        !(progress.status.is_finished() || has_plan && step.kind == StepKind::Plan)
    });
    let ahead: Vec<&Step> = ahead.map(|(step, _)| step).collect();
    let is_judged = config.review()
        && ahead.iter().any(|step| step.kind.is_document() || step.kind == StepKind::Units);
    let names = ahead
        .iter()
        .filter_map(|step| step.profile_name().ok())
        .chain(is_judged.then_some("reviewer"));
    driver
        .check(&names.map(|name| config.profile(name)).collect::<Result<Vec<Profile>>>()?)
        .map(drop)
}

impl<'a> Engine<'a> {
    pub fn new(context: &'a Context, driver: &'a dyn AgentDriver) -> Self {
        Self { context, driver, agents: context.cancel.child() }
    }

    /// Goes on until the run is over or waits for a person. An error is recorded as the reason why
    /// the run stopped. The caller holds the run.
    pub fn execute(&self) -> Result<()> {
        let outcome = self.drive();
        if let Err(error) = &outcome {
            // If even this cannot be written, the run reads as interrupted, which resumes the same way.
            let _ = lifecycle::stop(self.context, error);
        }
        outcome.and(watch::pause(self.context))
    }

    fn drive(&self) -> Result<()> {
        let context = self.context;
        watch::unpause(context)?;
        let mut begun_here = Vec::new();
        let mut stale = 0;
        loop {
            match steps::advance(context)? {
                Need::Nothing | Need::Person => return Ok(()),
                Need::Output(at) => self.author(at)?,
                Need::Review(target) => self.review(&target)?,
                Need::Start(id) => {
                    units::start(context, &context.run.state()?.unit(&id)?.owner, &id)?;
                    begun_here.push(id);
                }
                Need::Build(id) if begun_here.contains(&id) => self.build(&id)?,
                Need::Build(id) => {
                    self.check_interrupted(&id)?;
                    begun_here.push(id);
                }
                Need::Finish(id) => match units::finish(context, &id) {
                    // The unit is verified again, but not for ever if something keeps writing.
                    Err(error) if error.code == Code::Stale && stale < 2 => stale += 1,
                    other => stale = other.and_then(|()| self.ask_for_lesson(&id)).map(|()| 0)?,
                },
            }
        }
    }
}
