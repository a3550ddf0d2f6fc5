//! Has a read-only agent produce a step's output, and sends bad submissions back with the reasons.

use std::sync::Mutex;

use serde_json::Value;

use super::agent::Assignment;
use super::tools::{Ending, Submission, tool};
use super::{Engine, prompt};
use crate::boundary::Boundary;
use crate::driver::{Tool, ToolReply};
use crate::model::{Code, Error, Plan, Result};
use crate::ops::{changes, plan};

const MOST_SUBMISSIONS: usize = 3;

/// How an agent's submissions have gone so far.
#[derive(Default)]
struct Tally {
    accepted: bool,
    refusals: Vec<Error>,
}

impl Tally {
    /// A refusal that the agent could not mend, such as a full disk, ends it at once.
    fn is_over(&self) -> bool {
        let unmendable = self.refusals.last().is_some_and(|error| error.code.exit_status() != 1);
        self.accepted || unmendable || self.refusals.len() >= MOST_SUBMISSIONS
    }
}

impl Engine<'_> {
    pub(super) fn author(&self, at: usize) -> Result<()> {
        let context = self.context;
        let state = context.run.state()?;
        let step = &state.flow()?.workflow.steps[at];
        let assignment = Assignment {
            name: step.profile.as_str().parse()?,
            step: step.id.clone(),
            unit: None,
            profile: context.config.profile(step.profile.as_str())?,
            files: Boundary::default(),
            system: prompt::PLANNER,
            builds: false,
            cancel: self.agents.clone(),
        };
        let tool = || tool::<Plan>("submit_plan", "Submit the plan. This ends your work.");
        let accept = |value: Value| {
            context.run.update(|tx| {
                plan::submit(tx, &context.config, &assignment.name, &value.to_string())
            })
        };
        self.read_only(|| {
            self.collect(&assignment, &prompt::for_step(context, &state, at)?, tool, &accept)
        })
    }

    /// Whatever the agent's tools let through, the tree is compared afterwards.
    fn read_only(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        changes::begin_read_only(self.context)?;
        let outcome = work();
        let changed = changes::end_read_only(self.context);
        outcome?;
        match changed? {
            paths if paths.is_empty() => Ok(()),
            paths => Err(Error::new(
                Code::OutOfBounds,
                format!("files changed during a read-only step: {}", changes::listed(&paths)),
            )
            .hint("Undo the changes unless they are your own, then run `banyan resume`.")),
        }
    }

    fn collect(
        &self,
        assignment: &Assignment,
        task: &str,
        tool: fn() -> Tool,
        accept: &(dyn Fn(Value) -> Result<()> + Sync),
    ) -> Result<()> {
        let name = tool().name;
        let tally = Mutex::new(Tally::default());
        let locked = || tally.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let judge = |verdict: Result<()>| {
            let mut tally = locked();
            let Err(error) = verdict else {
                tally.accepted = true;
                return ToolReply::Finish("Accepted.".into());
            };
            let _ = self.context.run.note(format!("sent back to {}: {error}", assignment.name));
            let reply = format!("{error}. Correct it and call {name} again.");
            tally.refusals.push(error);
            if tally.is_over() { ToolReply::Finish(reply) } else { ToolReply::Refuse(reply) }
        };
        let submission = Submission { tool, receive: &|value| judge(accept(value)) };
        let mut prompt = task.to_owned();
        while !locked().is_over() {
            let ending = self.converse(assignment, &prompt, Some(&submission))?;
            self.stop_if_blocked(assignment, &ending)?;
            let said = match ending {
                Ending::Said(said) => said,
                Ending::Submitted => break,
                _ => return Ok(()),
            };
            let nothing = || Error::new(Code::AgentFailed, "it stopped without a submission");
            if let ToolReply::Refuse(reply) =
                judge(json_in(&said).ok_or_else(nothing).and_then(accept))
            {
                prompt = format!("{task}\n\n# Your last reply was not accepted\n\n{reply}");
            }
        }
        let mut tally = locked();
        match tally.refusals.pop().filter(|_| !tally.accepted) {
            None => Ok(()),
            Some(error) if error.code.exit_status() != 1 => Err(error),
            Some(error) => Err(Error::new(
                error.code,
                format!(
                    "{} made no acceptable submission in {MOST_SUBMISSIONS} tries: {error}",
                    assignment.name
                ),
            )
            .hint("Run `banyan resume` for a fresh attempt, perhaps with another model.")),
        }
    }
}

/// The JSON object that a message is, or holds in a fence.
pub(super) fn json_in(message: &str) -> Option<Value> {
    let fenced =
        message.match_indices("```").filter_map(|(at, _)| Some(message[at..].split_once('\n')?.1));
    let first_value =
        |text: &str| serde_json::Deserializer::from_str(text).into_iter::<Value>().next()?.ok();
    [message].into_iter().chain(fenced).filter_map(first_value).filter(Value::is_object).last()
}
