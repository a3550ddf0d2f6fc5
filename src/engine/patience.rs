//! Waits out a provider that is overloaded or has set a limit. What one agent learns of that is in a
//! file beside the runs, so that every other waits with it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use chrono::TimeDelta;

use super::Engine;
use super::assignment::{Assignment, Ending};
use crate::driver::{Outage, Stop};
use crate::fs::{self, Lock};
use crate::model::{self, Code, Error, Profile, Result, Usage, text};
use crate::process::{Stopwatch, TICK};
use crate::run::{AgentStatus, Pause};

const ATTENDED: Duration = Duration::from_secs(10 * 60);
const UNATTENDED: Duration = Duration::from_secs(8 * 3600);
const FIRST_PAUSE: Duration = Duration::from_secs(2);
/// How long a fallback is used before a provider that has named no reset is asked again.
const STAND_IN: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(5 * 60);

/// One agent's waiting.
pub struct Patience<'a> {
    engine: &'a Engine<'a>,
    assignment: &'a Assignment,
    is_unattended: bool,
    limit: Duration,
    /// Since its model last answered.
    out_since: Option<Stopwatch>,
    pause: Duration,
}

fn key(profile: &Profile) -> String {
    format!("{:?} {:?} {:?}", profile.driver, profile.provider, profile.model)
}

impl<'a> Patience<'a> {
    pub fn new(engine: &'a Engine, assignment: &'a Assignment) -> Result<Self> {
        let is_unattended = engine.context.run.state()?.is_unattended();
        let limit = assignment.profile.patience.unwrap_or(if is_unattended {
            UNATTENDED
        } else {
            ATTENDED
        });
        Ok(Self { engine, assignment, is_unattended, limit, out_since: None, pause: FIRST_PAUSE })
    }

    fn path(&self) -> PathBuf {
        self.engine.context.workspace.runs_dir().join(".outages.json")
    }

    /// Those that are not over. A file that cannot be read costs one more refused request.
    fn outages(&self) -> BTreeMap<String, Pause> {
        let json = fs::read_bytes(&self.path(), fs::MIB).unwrap_or_default();
        let mut all: BTreeMap<String, Pause> = serde_json::from_slice(&json).unwrap_or_default();
        all.retain(|_, pause| pause.until > model::now());
        all
    }

    fn left(&self) -> Duration {
        self.limit.saturating_sub(self.out_since.map_or(Duration::ZERO, Stopwatch::elapsed))
    }

    /// The agent's own profile or its fallback, as soon as the provider of either may be asked.
    pub fn next_profile(&mut self) -> Result<Profile> {
        let (own, context) = (&self.assignment.profile, self.engine.context);
        let choices =
            Vec::from_iter([own.clone()].into_iter().chain(context.config.stand_in(own)?));
        loop {
            let outages = self.outages();
            if let Some(at) = choices.iter().position(|it| !outages.contains_key(&key(it))) {
                if let Some(spare) = own.fallback.as_ref().filter(|_| at > 0) {
                    context.run.note(format!(
                        "{} uses the model of the profile {spare} meanwhile",
                        self.assignment.name
                    ))?;
                }
                return Ok(choices[at].clone());
            }
            let soonest = choices.iter().map(|it| &outages[&key(it)]).min_by_key(|it| it.until);
            // A wait that would outlast the patience is not begun: the provider has the last word.
            let Some(pause) = soonest.filter(|it| self.can_wait_until(it.until)) else {
                return Ok(own.clone());
            };
            self.wait(pause)?;
        }
    }

    fn can_wait_until(&self, time: model::Time) -> bool {
        (time - model::now()).to_std().unwrap_or_default() <= self.left() + TICK
    }

    fn wait(&mut self, pause: &Pause) -> Result<()> {
        let (assignment, run) = (self.assignment, &self.engine.context.run);
        self.out_since.get_or_insert_with(Stopwatch::start);
        run.update(|tx| {
            let agent = assignment.agent(tx)?;
            (agent.pause, agent.process) = (Some(pause.clone()), None);
            agent.profile = Some(assignment.profile.name.clone());
            tx.note(format!(
                "{} waits until {}: {}",
                assignment.name,
                model::stamp(pause.until),
                pause.reason
            ));
            Ok(())
        })?;
        while model::now() < pause.until {
            if assignment.cancel.is_cancelled() {
                run.update(|tx| assignment.agent(tx).map(|agent| agent.end(AgentStatus::Stopped)))?;
                return Err(Error::cancelled());
            }
            std::thread::sleep(TICK);
        }
        Ok(())
    }

    /// `None` when the agent is to go on once `next_profile` lets it. What is given back is no outage
    /// and no refusal. `before` is what the agent had used before this try.
    pub fn weigh(
        &mut self,
        profile: &Profile,
        before: Usage,
        outcome: Result<Ending, Stop>,
    ) -> Result<Option<Result<Ending, Stop>>> {
        let (error, reset) = match outcome {
            Err(Stop::Refused(error)) if self.is_unattended => {
                let hint = "Log in again with your agent, or correct its key; then go on.";
                return Ok(Some(Err(Stop::Halted(Error {
                    code: Code::Credentials,
                    ..error.hint(hint)
                }))));
            }
            Err(Stop::Out(error, Outage::Busy(reset))) => (error, reset),
            Err(Stop::Out(error, Outage::Unreachable)) if self.is_unattended => (error, None),
            Err(Stop::Out(error, _) | Stop::Refused(error)) => {
                return Ok(Some(Err(Stop::Failed(error))));
            }
            other => return Ok(Some(other)),
        };
        let state = self.engine.context.run.state()?;
        if state
            .agent(&self.assignment.name)
            .is_some_and(|agent| agent.usage.tokens > before.tokens)
        {
            (self.out_since, self.pause) = (None, FIRST_PAUSE);
        }
        self.out_since.get_or_insert_with(Stopwatch::start);
        let is_last_resort = profile.fallback.is_none();
        if is_last_resort && self.limit.is_zero() {
            return Ok(Some(Err(Stop::Failed(error))));
        }
        let pause = if is_last_resort { self.pause.min(self.left()) } else { STAND_IN };
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        let backoff = model::now() + TimeDelta::from_std(pause).unwrap_or_default();
        let until = reset.filter(|at| *at > model::now()).unwrap_or(backoff);
        let outages =
            self.announce(profile, Pause { reason: text::clip(&error.message, 300), until })?;
        let soonest =
            outages.get(&key(&self.assignment.profile)).map_or(until, |it| it.until.min(until));
        if !is_last_resort || !self.left().is_zero() && self.can_wait_until(soonest) {
            return Ok(None);
        }
        let limit = humantime::format_duration(self.limit);
        let reset = reset.map(|time| format!(" until {}", model::stamp(time))).unwrap_or_default();
        let message =
            format!("the provider is out{reset}, for longer than the patience of {limit}: {error}");
        let hint = "Run `banyan resume` later, or set `patience` or a `fallback` in the config.";
        Ok(Some(Err(Stop::Halted(Error::new(error.code, message).hint(hint)))))
    }

    fn announce(&self, profile: &Profile, pause: Pause) -> Result<BTreeMap<String, Pause>> {
        let _lock = Lock::acquire(&self.path().with_extension("lock"))?;
        let mut outages = self.outages();
        outages.insert(key(profile), pause);
        fs::replace(&self.path(), &serde_json::to_vec(&outages).unwrap_or_default())?;
        Ok(outages)
    }
}
