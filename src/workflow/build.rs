//! Has a builder work on a unit, then checks its claim.

use super::agent::Assignment;
use super::tools::Ending;
use super::{Engine, prompt};
use crate::model::{Result, UnitId};
use crate::ops::verify::{Mode, verify};
use crate::run::AgentStatus;

impl Engine<'_> {
    pub(super) fn build(&self, id: &UnitId) -> Result<()> {
        let context = self.context;
        let state = context.run.state()?;
        let unit = state.unit(id)?;
        if let Some(step) = state.flow()?.current_step().filter(|_| !unit.claimed) {
            let assignment = Assignment {
                name: unit.owner.clone(),
                step: step.id.clone(),
                unit: Some(id.clone()),
                profile: context.config.profile(step.profile_name()?)?,
                files: unit.boundary()?,
                system: prompt::system(step.kind),
                builds: true,
                cancel: self.agents.clone(),
            };
            let ending =
                self.converse(&assignment, &prompt::for_unit(context, &state, unit)?, None)?;
            if !matches!(ending, Ending::Said(_)) {
                return self.stop_if_blocked(&assignment, &ending);
            }
        }
        verify(context, &unit.owner, id, Mode::Claim).map(drop)
    }

    /// A builder may have finished just before Banyan died, or a person may have mended the work,
    /// so the checks run before a builder is paid again. One that was seen to stop part-way has not
    /// finished, whatever the checks would say.
    pub(super) fn check_interrupted(&self, id: &UnitId) -> Result<()> {
        let state = self.context.run.state()?;
        let unit = state.unit(id)?;
        let cut_short = state.agent(&unit.owner).is_some_and(|agent| {
            matches!(agent.status, AgentStatus::Stopped | AgentStatus::Asking)
        });
        if !cut_short && !unit.claimed && !unit.sent_back {
            verify(self.context, &unit.owner, id, Mode::Probe)?;
        }
        Ok(())
    }
}
