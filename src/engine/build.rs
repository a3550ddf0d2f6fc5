//! Takes a unit forward: start it, have a builder work, check the claim, review it, finish it.

use super::Engine;
use super::assignment::{Assignment, Duty, Ending};
use super::author::{Delivery, json_in};
use super::schemas::tool;
use crate::boundary::Boundary;
use crate::flow::review::Target;
use crate::flow::steps::Need;
use crate::flow::{diagnosis, kinds, mend, prompt};
use crate::history;
use crate::model::{Code, Error, Result, UnitId};
use crate::proof::verify::{Mode, verify};
use crate::proof::{finish, units, worktrees};
use crate::run::{AgentStatus, Diagnosis, Owner, Unit};

/// A unit whose receipt goes stale is verified again, but not for ever if something keeps writing.
const MOST_STALE: u32 = 2;

/// What one execution remembers of its work on units.
#[derive(Default)]
pub struct Shift {
    seen: Vec<UnitId>,
    stale: u32,
}

impl Engine<'_> {
    /// Meets one need of a unit.
    pub(super) fn serve(&self, need: &Need, id: &UnitId, shift: &mut Shift) -> Result<()> {
        let state = self.context.run.state()?;
        let unit = state.unit(id)?;
        let taken_over = !shift.seen.contains(id);
        shift.seen.push(id.clone());
        let context = self.context.for_unit(unit)?;
        let there = Engine { context: &context, driver: self.driver, agents: self.agents.clone() };
        match need {
            Need::Start(_) if state.jobs() > 1 => worktrees::start(self.context, unit),
            Need::Start(_) => units::start(self.context, &unit.owner, id),
            Need::Build(_) if taken_over && !state.owes_diagnosis() => {
                there.check_interrupted(unit)
            }
            Need::Build(_) => there.build(unit),
            Need::Review(_) => there.review(&Target::Unit(id.clone())),
            _ => match finish::finish(self.context, id) {
                Err(error) if matches!(error.code, Code::Held | Code::ReviewNeeded) => Ok(()),
                Err(error) if error.code == Code::Stale && shift.stale < MOST_STALE => {
                    shift.stale += 1;
                    Ok(())
                }
                Err(error) if error.code == Code::CommitRefused && state.is_unattended() => {
                    mend::refused_commit(self.context, id, &error)
                }
                finished => {
                    shift.stale = 0;
                    finished.and_then(|()| self.ask_for_lesson(id))
                }
            },
        }
    }

    fn build(&self, unit: &Unit) -> Result<()> {
        let context = self.context;
        let state = context.run.state()?;
        if let Some(step) = state.flow()?.current_step().filter(|_| !unit.claimed) {
            let assignment = Assignment {
                name: unit.owner.clone(),
                step: step.id.clone(),
                unit: Some(unit.card.id.clone()),
                profile: context.config.profile(step.profile_name()?)?,
                files: Boundary::new(state.writable(unit))?,
                owner: Owner::Unit(unit.card.id.clone()),
                system: kinds::of(step.kind).system,
                duty: Duty::Build,
                cancel: self.agents.clone(),
            };
            let prompt = prompt::for_unit(context, &state, unit)?;
            if state.owes_diagnosis() {
                return self.diagnose(Assignment { duty: Duty::Report, ..assignment }, &prompt);
            }
            let ending = self.converse(&assignment, &prompt, None)?;
            if !matches!(ending, Ending::Said(_)) {
                return self.stop_if_blocked(&assignment, &ending);
            }
        }
        verify(context, &unit.owner, &unit.card.id, Mode::Claim).map(drop)
    }

    fn diagnose(&self, assignment: Assignment, prompt: &str) -> Result<()> {
        let accept = |value| {
            let found = serde_json::from_value(value)
                .map_err(|cause| Error::new(Code::GateFailed, cause.to_string()))?;
            history::end_calls(self.context, &assignment.name)?;
            diagnosis::submit(self.context, &assignment.name, found)
        };
        let tool = || {
            tool::<Diagnosis>(
                "submit_diagnosis",
                "Submit the reproduction and the cause. The fix comes afterwards.",
            )
        };
        self.collect(
            &assignment,
            prompt,
            &Delivery { tool, from_message: json_in, accept: &accept },
        )
    }

    /// A builder may have finished just before Banyan died, or a person may have mended the work,
    /// so the checks run before a builder is paid again. One that was seen to stop part-way has not
    /// finished, whatever the checks would say.
    fn check_interrupted(&self, unit: &Unit) -> Result<()> {
        let status = self.context.run.state()?.agent(&unit.owner).map(|agent| agent.status);
        let cut_short = matches!(status, Some(AgentStatus::Stopped | AgentStatus::Asking));
        if !cut_short && !unit.claimed && !unit.sent_back {
            verify(self.context, &unit.owner, &unit.card.id, Mode::Probe)?;
        }
        Ok(())
    }
}
