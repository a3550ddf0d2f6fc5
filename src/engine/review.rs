//! Has reviewers judge a document, a unit or a whole change, side by side where there are several.

use std::sync::{Mutex, PoisonError};

use super::Engine;
use super::assignment::{Assignment, Duty};
use super::author::{Delivery, json_in};
use super::schemas::review_tool;
use crate::boundary::Boundary;
use crate::flow::panel;
use crate::flow::review::{self, Target};
use crate::gate::review::{Review, SYSTEM};
use crate::history;
use crate::model::{Actor, Code, Result, UnitId};
use crate::proof::execute;
use crate::run::{Owner, Panel};

const MOST_AT_ONCE: usize = 8;

impl Engine<'_> {
    pub(super) fn review(&self, target: &Target) -> Result<()> {
        let (context, state) = (self.context, self.context.run.state()?);
        let name: Actor = format!("reviewer-of-{}", target.name(&state)).parse()?;
        let unit = if let Target::Unit(id) = target { Some(id) } else { None };
        let (briefs, given) = (review::briefs(context, &state, target)?, Mutex::new(Vec::new()));
        let accept = |verdict: Review| {
            review::examine(context, target, &verdict)?;
            let mut given = given.lock().unwrap_or_else(PoisonError::into_inner);
            given.push(verdict);
            match given.iter().cloned().reduce(Review::and).filter(|_| given.len() == briefs.len())
            {
                Some(all) => {
                    context.run.update(|tx| review::submit(context, tx, &name, target, &all))
                }
                None => Ok(()),
            }
        };
        side_by_side(&briefs, |(seat, brief)| {
            let name =
                if briefs.len() == 1 { name.clone() } else { format!("{name}.{seat}").parse()? };
            self.hear(name, unit, brief, &accept)
        })
    }

    /// Its reviewers work in a worktree, if the change is not what the run's files hold.
    pub(super) fn sit(&self) -> Result<()> {
        let (home, state) = (self.context, self.context.run.state()?);
        let Some(panel) = &state.flow()?.panel else { return Ok(()) };
        let is_elsewhere = home.git.snapshot()? != panel.new;
        let trial =
            is_elsewhere.then(|| execute::trial(home, &panel.commit, &panel.new)).transpose()?;
        let context =
            &trial.as_ref().map_or(Ok(home.clone()), |trial| home.at(trial.worktree().path()))?;
        let there = Engine { context, driver: self.driver, agents: self.agents.clone() };
        let outcome = side_by_side(&panel.seats, |seat| {
            let name: Actor =
                format!("reviewer-{}", if seat.is("reviewer") { "of-all" } else { seat.as_str() })
                    .parse()?;
            let brief = home.run.read(&Panel::brief(seat)?)?.unwrap_or_default();
            there.hear(name.clone(), None, &String::from_utf8_lossy(&brief), &|verdict| {
                panel::submit(home, &name, seat, &verdict)
            })
        });
        if is_elsewhere {
            home.run.update(|tx| {
                history::forget(tx, &context.workspace.place());
                Ok(())
            })?;
        }
        match outcome {
            Err(error)
                if state.is_unattended()
                    && matches!(
                        error.code,
                        Code::GateFailed | Code::AgentFailed | Code::LimitReached | Code::Blocked
                    ) =>
            {
                panel::give_up(home, &error)
            }
            outcome => outcome,
        }
    }

    fn hear(
        &self,
        name: Actor,
        unit: Option<&UnitId>,
        brief: &str,
        accept: &(dyn Fn(Review) -> Result<()> + Sync),
    ) -> Result<()> {
        let state = self.context.run.state()?;
        let Some(step) = state.flow()?.current_step() else { return Ok(()) };
        let profile =
            step.profile_name().ok().filter(|_| step.kind == crate::model::StepKind::Review);
        let assignment = Assignment {
            name,
            step: step.id.clone(),
            unit: unit.cloned(),
            profile: self.context.config.profile(profile.unwrap_or("reviewer"))?,
            files: Boundary::default(),
            owner: Owner::Step(step.id.clone()),
            system: SYSTEM,
            duty: Duty::Report,
            cancel: self.agents.clone(),
        };
        let accept = |value| accept(Review::parse(value)?);
        self.watched(
            &assignment,
            brief,
            &Delivery { tool: review_tool, from_message: json_in, accept: &accept },
        )
    }
}

/// Lets each that has begun end, and returns the first error.
fn side_by_side<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    items.chunks(MOST_AT_ONCE).try_for_each(|items| {
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(items.iter().map(|item| scope.spawn(|| work(item))));
            threads.into_iter().try_for_each(|it| {
                it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    })
}
