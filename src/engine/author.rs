//! Has an agent hand something in, such as a step's output, and sends bad submissions back with the reasons.

use std::sync::Mutex;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Engine;
use super::assignment::{Assignment, Duty, Ending, Submission};
use super::schemas::{brief_tool, tool};
use crate::boundary::Boundary;
use crate::driver::{Tool, ToolReply};
use crate::flow::kinds::{self, Form};
use crate::flow::{intake, mend, prompt};
use crate::history;
use crate::markdown::listed;
use crate::model::{Actor, Code, Error, Plan, Result, Step};
use crate::run::Owner;

const MOST_SUBMISSIONS: usize = 3;

#[derive(Deserialize, JsonSchema)]
struct Document {
    /// The whole document.
    markdown: String,
}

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

/// What an agent hands in, and how its last message is read if it calls no tool.
pub(super) struct Delivery<'a> {
    pub tool: fn() -> Tool,
    pub from_message: fn(&str) -> Option<Value>,
    pub accept: &'a (dyn Fn(Value) -> Result<()> + Sync),
}

impl Engine<'_> {
    pub(super) fn author(&self, at: usize) -> Result<()> {
        let context = self.context;
        let state = context.run.state()?;
        let step = &state.flow()?.workflow.steps[at];
        let assignment = Assignment {
            name: author_of(step)?,
            step: step.id.clone(),
            unit: None,
            profile: context.config.profile(step.profile_name()?)?,
            files: Boundary::new(&step.files)?,
            owner: Owner::Step(step.id.clone()),
            system: kinds::of(step.kind).system,
            duty: Duty::Report,
            cancel: self.agents.clone(),
        };
        let submit = |source: &str| {
            mend::make_room(context, source)?;
            context.run.update(|tx| intake::submit(context, tx, at, &assignment.name, source))
        };
        let as_json = |value: Value| submit(&value.to_string());
        let as_markdown = |value: Value| {
            let Document { markdown } = serde_json::from_value(value)
                .map_err(|cause| Error::new(Code::GateFailed, cause.to_string()))?;
            submit(&format!("{}\n", markdown.trim_end()))
        };
        let delivery = match kinds::output_of(step.kind).form {
            Form::Plan => Delivery {
                tool: || tool::<Plan>("submit_plan", "Submit the plan. This ends your work."),
                from_message: json_in,
                accept: &as_json,
            },
            Form::Brief => Delivery { tool: brief_tool, from_message: json_in, accept: &as_json },
            Form::Markdown => Delivery {
                tool: || {
                    tool::<Document>("submit_document", "Submit the document. This ends your work.")
                },
                from_message: document_in,
                accept: &as_markdown,
            },
        };
        self.watched(&assignment, &prompt::for_step(context, &state, at)?, &delivery)
    }

    /// Whatever the agent's tools let through, the history is read afterwards.
    pub(super) fn watched(
        &self,
        assignment: &Assignment,
        task: &str,
        delivery: &Delivery,
    ) -> Result<()> {
        let since = history::mark(self.context)?;
        self.collect(assignment, task, delivery)?;
        match history::judge(self.context)?.strays_since(since, &assignment.files) {
            paths if paths.is_empty() => Ok(()),
            paths => Err(Error::new(
                Code::OutOfBounds,
                format!("files changed during a read-only step: {}", listed(&paths)),
            )
            .hint("Undo the changes unless they are your own, then run `banyan resume`.")),
        }
    }

    pub(super) fn collect(
        &self,
        assignment: &Assignment,
        task: &str,
        delivery: &Delivery,
    ) -> Result<()> {
        let name = (delivery.tool)().name;
        let tally = Mutex::new(Tally::default());
        let locked = || tally.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let judge = |verdict: Result<()>| {
            let mut tally = locked();
            let Err(error) = verdict else {
                tally.accepted = true;
                return ToolReply::Finish("Accepted.".into());
            };
            let _ = self.context.run.note(format!("sent back to {}: {error}", assignment.name));
            let reply = format!("{error}\nCorrect it and call {name} again.");
            tally.refusals.push(error);
            if tally.is_over() { ToolReply::Finish(reply) } else { ToolReply::Refuse(reply) }
        };
        let submission =
            Submission { tool: delivery.tool, receive: &|value| judge((delivery.accept)(value)) };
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
                judge((delivery.from_message)(&said).ok_or_else(nothing).and_then(delivery.accept))
            {
                prompt = format!("{task}\n\n# Your last reply was not accepted\n\n{reply}");
            }
        }
        let mut tally = locked();
        match tally.refusals.pop().filter(|_| !tally.accepted) {
            None => Ok(()),
            Some(error) if error.code.exit_status() != 1 => Err(error),
            Some(error) => {
                let message = format!(
                    "{} made no acceptable submission in {MOST_SUBMISSIONS} tries: {error}",
                    assignment.name
                );
                Err(Error::new(error.code, message)
                    .hint("Run `banyan resume` for a fresh attempt, perhaps with another model."))
            }
        }
    }
}

/// `planner` for the step `plan`; otherwise the profile and the step, since one profile may do several.
fn author_of(step: &Step) -> Result<Actor> {
    match step.profile_name()? {
        profile if profile.starts_with(step.id.as_str()) => profile.parse(),
        profile => format!("{profile}-{}", step.id).parse(),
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

/// A message with a heading is the document itself; "Done." is not.
fn document_in(message: &str) -> Option<Value> {
    let has_heading = !crate::markdown::Outline::of(message).headings.is_empty();
    if has_heading { Some(json!({ "markdown": message })) } else { json_in(message) }
}
