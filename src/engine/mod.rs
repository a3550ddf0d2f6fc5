//! The driven engine: asks `flow` what the run needs, has an agent do it, and asks again. It knows
//! agents only through `AgentDriver`.

mod agent;
mod assignment;
mod author;
mod build;
mod delegate;
pub mod doctor;
pub mod eval;
pub mod execution;
pub mod landing;
mod lesson;
pub mod night;
mod notify;
mod parallel;
mod patience;
pub mod queue;
mod review;
mod schemas;
pub mod shunt;
#[cfg(test)]
mod tests;
mod tools;

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::driver::AgentDriver;
use crate::flow::steps::{self, Need};
use crate::flow::{lifecycle, mend, unattended};
use crate::history;
use crate::model::{Access, Code, Error, Profile, Result, Step, StepKind};
use crate::process::Cancel;
use crate::proof::{checks, places, rehearsal, worktrees};
use crate::run::{Context, Flow};
use crate::workspace::Config;

pub struct Engine<'a> {
    context: &'a Context,
    driver: &'a dyn AgentDriver,
    /// Stops every agent, and nothing else.
    agents: Cancel,
}

/// The profiles of the agents that are still to come, with those that may stand in for them.
fn profiles_ahead(config: &Config, flow: &Flow, has_plan: bool) -> Result<Vec<Profile>> {
    let config = &config.driven_by(flow.options.driver);
    let steps = flow.each_step();
    let ahead = steps.filter(|(step, progress)| {
        !(progress.status.is_finished() || has_plan && step.kind == StepKind::Plan)
    });
    let ahead: Vec<&Step> = ahead.map(|(step, _)| step).collect();
    for step in ahead.iter().filter(|step| step.kind == StepKind::Units) {
        let name = step.profile_name()?;
        if config.profile(name)?.workspace == Access::ReadOnly {
            return Err(Error::new(
                Code::ConfigInvalid,
                format!("step {} builds, but its profile {name} is read-only", step.id),
            )
            .hint(format!("Set profiles.{name}.workspace to read-write.")));
        }
    }
    let is_judged = flow.is_reviewed(config)
        && ahead.iter().any(|step| step.kind.is_document() || step.kind == StepKind::Units);
    let names = ahead
        .iter()
        .filter_map(|step| step.profile_name().ok())
        .chain(is_judged.then_some("reviewer"));
    let mut profiles = names.map(|name| config.profile(name)).collect::<Result<Vec<Profile>>>()?;
    for profile in profiles.clone() {
        profiles.extend(config.stand_in(&profile)?);
    }
    Ok(profiles)
}

/// A cap on money, named `cap`, is never silently ignored.
pub fn require_costs(config: &Config, flow: &Flow, cap: &str) -> Result<()> {
    let profiles = profiles_ahead(config, flow, flow.given_plan.is_some())?;
    let Some(blind) = profiles.iter().find(|profile| !profile.driver.reports_cost()) else {
        return Ok(());
    };
    let driver = crate::model::text::word(&blind.driver);
    Err(Error::new(
        Code::ConfigInvalid,
        format!("{driver} reports no cost, so {cap} cannot hold the profile {}", blind.name),
    )
    .hint("Cap tokens in its place, with budget.max_tokens in .banyan/config.yaml."))
}

/// Proves that every agent still to come can start, so that no model is paid for a run that could
/// not finish.
pub fn preflight(
    driver: &dyn AgentDriver,
    config: &Config,
    flow: &Flow,
    has_plan: bool,
) -> Result<()> {
    if config.budget().max_cost_usd.is_some() {
        require_costs(config, flow, "budget.max_cost_usd")?;
    }
    let profiles = profiles_ahead(config, flow, has_plan)?;
    // A worker starts one task after another with the same profiles.
    static PROVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let (mut proven, key) = (
        PROVEN.lock().unwrap_or_else(PoisonError::into_inner),
        format!("{}{profiles:?}", config.source),
    );
    if !proven.contains(&key) {
        driver.check(&profiles)?;
        proven.insert(key);
    }
    Ok(())
}

impl<'a> Engine<'a> {
    pub fn new(context: &'a Context, driver: &'a dyn AgentDriver) -> Self {
        Self { context, driver, agents: context.cancel.child() }
    }

    /// Goes on until the run is over or waits for a person. An error is recorded as the reason why
    /// the run stopped. The caller holds the run.
    pub fn execute(&self) -> Result<()> {
        let outcome = self.drive().map_err(|error| lifecycle::recover(self.context, error));
        if let Err(error) = &outcome {
            // If even this cannot be written, the run reads as interrupted, which resumes the same way.
            let _ = lifecycle::stop(self.context, error);
        }
        outcome.and(history::pause(self.context)).and(places::remove_spares(self.context))
    }

    fn drive(&self) -> Result<()> {
        history::take_over(self.context)?;
        let mut shift = build::Shift::default();
        loop {
            match self.step(&mut shift) {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(error) if self.context.run.state().is_err() => return Err(error),
                Err(error) => mend::after(self.context, error)?,
            }
        }
    }

    /// Meets one need. Returns false when the run has none that the engine can meet.
    fn step(&self, shift: &mut build::Shift) -> Result<bool> {
        let context = self.context;
        let side_by_side = context.run.state()?.jobs() > 1;
        if side_by_side {
            worktrees::sweep(context)?;
        }
        let need = steps::advance(context)?;
        let pays = need.unit().is_some() || matches!(need, Need::Output(_) | Need::Review(_));
        if pays && context.run.state()?.flow()?.builds() {
            checks::baseline(context)?;
            rehearsal::rehearse(context)?;
        }
        match (&need, need.unit()) {
            (_, Some(_)) if side_by_side => self.build_side_by_side()?,
            (_, Some(id)) => self.serve(&need, id, shift)?,
            (Need::Output(at), _) => self.author(*at)?,
            (Need::Review(target), _) => self.review(target)?,
            (Need::Panel, _) => self.sit()?,
            (Need::Person, _) if context.run.state()?.is_unattended() => {
                unattended::settle(context)?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
