//! `--jobs`: runs ready units side by side, each as far as it can go. A unit that fails or waits
//! holds up only those that depend on it.

use std::sync::mpsc;

use super::Engine;
use super::build::Shift;
use crate::flow::steps;
use crate::flow::steps::Need;
use crate::model::{Code, Error, Result, UnitId};
use crate::proof::worktrees;
use crate::run::{Phase, State, Unit};
use crate::team::{consults, delegation};

impl Engine<'_> {
    pub(super) fn build_side_by_side(&self) -> Result<()> {
        let context = self.context;
        let (sender, receiver) = mpsc::channel();
        let (mut running, mut tried, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        let mut errors: Vec<Error> = Vec::new();
        std::thread::scope(|scope| {
            loop {
                let state = context.run.state()?;
                while running.len() < state.jobs() && !self.agents.is_cancelled() {
                    let Some(id) = self.pick(&state, &running, &tried, &failed)? else { break };
                    tried.push(id.clone());
                    running.push(id.clone());
                    let sender = sender.clone();
                    scope.spawn(move || {
                        let carry = std::panic::AssertUnwindSafe(|| self.carry(&id));
                        let outcome = std::panic::catch_unwind(carry).unwrap_or_else(|_| {
                            Err(Error::new(Code::Io, format!("Banyan crashed while building {id}")))
                        });
                        sender.send((id, outcome))
                    });
                }
                let Some((id, outcome)) = running.first().and_then(|_| receiver.recv().ok()) else {
                    return Ok(());
                };
                running.retain(|other| *other != id);
                if let Err(error) = outcome {
                    if error.code != Code::Cancelled {
                        context.run.note(format!("{id} stopped: {error}"))?;
                    }
                    failed.push(id);
                    errors.push(error);
                }
            }
        })?;
        worktrees::sweep(context)?;
        if context.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        delegation::check_spending(&*context.run.state()?, &context.config.budget())
            .or_else(|spent| if self.agents.is_cancelled() { Err(spent) } else { Ok(()) })?;
        errors.into_iter().next().map_or(Ok(()), Err)
    }

    /// The next unit that can move, and shares no file with one whose work is still to be applied.
    fn pick(
        &self,
        state: &State,
        running: &[UnitId],
        tried: &[UnitId],
        failed: &[UnitId],
    ) -> Result<Option<UnitId>> {
        let holds_files = |other: &&Unit| {
            let id = &other.card.id;
            running.contains(id)
                || other.is_under_way() && other.phase != Phase::Blocked && !failed.contains(id)
        };
        // A kill may have left half of such a unit in the tree that a new worktree would copy.
        let is_merging = state.units.iter().any(|unit| {
            let need = steps::unit_need(state, &self.context.config, unit);
            matches!(need, Some(Need::Finish(id)) if !failed.contains(&id))
        });
        for unit in state.units.iter().filter(|unit| {
            !tried.contains(&unit.card.id) && steps::can_move(state, &self.context.config, unit)
        }) {
            let (own, mut free) = (unit.boundary()?, unit.phase != Phase::Pending || !is_merging);
            for other in
                state.units.iter().filter(holds_files).filter(|_| unit.phase == Phase::Pending)
            {
                free &= own.overlap(&other.files()?).is_none();
            }
            if free {
                return Ok(Some(unit.card.id.clone()));
            }
        }
        Ok(None)
    }

    fn carry(&self, id: &UnitId) -> Result<()> {
        let mut shift = Shift::default();
        loop {
            if self.agents.is_cancelled() {
                return Err(Error::cancelled());
            }
            let state = self.context.run.state()?;
            match steps::unit_need(&state, &self.context.config, state.unit(id)?) {
                Some(need) if !consults::is_asking(&state, id) => {
                    self.serve(&need, id, &mut shift)?
                }
                _ => return Ok(()),
            }
        }
    }
}
