//! Banyan's own tools for one agent. The doc comments on their arguments are what the model reads.

use std::sync::{OnceLock, RwLock};

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Engine;
use super::assignment::{Assignment, BlockerReport, Duty, Ending, Submission};
use super::delegate::Delegate;
use super::schemas::tool;
use crate::driver::{Tool, ToolReply};
use crate::knowledge::lesson::Lesson;
use crate::model::{Code, Error, Result, text};
use crate::process::Cancel;
use crate::proof::units;
use crate::run::{FileRequest, State};
use crate::team::{consults, delegation, residuals};

#[derive(Deserialize, JsonSchema)]
struct Ask {
    question: String,
    /// What you would do with no answer.
    #[serde(default)]
    recommendation: String,
}

pub struct Toolbox<'a> {
    engine: &'a Engine<'a>,
    assignment: &'a Assignment,
    submission: Option<&'a Submission<'a>>,
    ending: OnceLock<Ending>,
    /// Shared by read-only children, and held alone by one that writes.
    children: RwLock<()>,
}

impl<'a> Toolbox<'a> {
    pub fn new(
        engine: &'a Engine,
        assignment: &'a Assignment,
        submission: Option<&'a Submission>,
    ) -> Self {
        Self { engine, assignment, submission, ending: OnceLock::new(), children: RwLock::new(()) }
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending.get().cloned()
    }

    pub fn offered(&self, state: &State) -> Vec<Tool> {
        let mut tools: Vec<Tool> =
            self.submission.iter().map(|submission| (submission.tool)()).collect();
        tools.push(tool::<BlockerReport>(
            "report_blocked",
            "Stop because the work cannot be done safely or honestly.",
        ));
        tools.push(tool::<Ask>(
            "ask",
            "Stop to ask whoever gave you this work. You go on once it is answered.",
        ));
        let stage = tool::<Lesson>(
            "stage_lesson",
            "Propose a lasting lesson about this repository, for later runs.",
        );
        if self.assignment.duty == Duty::Lesson {
            return vec![stage];
        }
        // A small job pays for no tool that it would not use.
        tools.extend((!state.is_single()).then_some(stage));
        if self.assignment.duty == Duty::Build {
            let description = "Stop to ask for files that your unit needs and does not list. You go on once that is settled.";
            tools.push(tool::<FileRequest>("request_files", description));
        }
        let name = &self.assignment.name;
        let has_room =
            delegation::check_room(state, &self.engine.context.config.budget(), name).is_ok();
        if has_room && !state.is_single() || state.children(name).next().is_some() {
            let description = "Hand part of the work to a child agent, and get back a verdict and the path of its report. \
                               Each child spends budget. Read-only children called together run side by side.";
            tools.push(Tool { parallel: true, ..tool::<Delegate>("delegate", description) });
        }
        tools
    }

    pub fn call(&self, name: &str, arguments: Value, cancel: &Cancel) -> ToolReply {
        let end = |ending| {
            let _ = self.ending.set(ending);
            ToolReply::Finish("Recorded.".into())
        };
        let run = &self.engine.context.run;
        let reply = match (name, self.submission) {
            ("report_blocked", _) => parse(arguments).map(|report| end(Ending::Blocked(report))),
            ("ask", _) => parse(arguments)
                .and_then(|ask: Ask| {
                    run.update(|tx| {
                        consults::ask(tx, &self.assignment.name, &ask.question, &ask.recommendation)
                    })
                })
                .map(|()| end(Ending::Asked)),
            ("request_files", _) => parse(arguments)
                .and_then(|request| {
                    let id = self
                        .assignment
                        .unit
                        .as_ref()
                        .ok_or_else(|| Error::usage("you have no unit"))?;
                    units::request_files(self.engine.context, id, request)
                })
                .map(|()| end(Ending::Asked)),
            ("stage_lesson", _) => {
                self.engine.stage_lesson(self.assignment, arguments).map(ToolReply::Continue)
            }
            ("delegate", _) => parse(arguments)
                .and_then(|request| {
                    self.engine.delegate(self.assignment, request, &self.children, cancel)
                })
                .map(ToolReply::Continue)
                .map_err(|error| match error.code {
                    Code::BudgetSpent => error,
                    code => {
                        Error::new(code, format!("{error}; correct the call or do the work inline"))
                    }
                }),
            (_, Some(submission)) => Ok(match (submission.receive)(arguments) {
                ToolReply::Finish(_) => end(Ending::Submitted),
                other => other,
            }),
            (_, None) => Err(Error::usage(format!("there is no tool {name}"))),
        };
        reply.unwrap_or_else(|error| ToolReply::Refuse(format!("Refused: {error}.")))
    }
}

impl Engine<'_> {
    /// A top-level agent that is blocked stops the run, with its own words in `residuals.md`.
    pub(super) fn stop_if_blocked(&self, assignment: &Assignment, ending: &Ending) -> Result<()> {
        let Ending::Blocked(report) = ending else { return Ok(()) };
        self.context.run.update(|tx| {
            let attempted = format!("None; {} reported it.", assignment.name);
            let mut blocker = residuals::blocker(
                &tx.state,
                report.class,
                &report.reason,
                &attempted,
                &report.next_safe_action,
            );
            blocker.unit = assignment.unit.clone();
            if let Some(id) = &assignment.unit {
                tx.state.unit_mut(id)?.marked = Some(crate::model::RowStatus::Blocked);
            }
            residuals::record(tx, blocker)
        })?;
        Err(Error::new(
            Code::Blocked,
            format!("{} is blocked: {}", assignment.name, text::clip(&report.reason, 600)),
        )
        .hint(format!(
            "It suggests: {} Then run `banyan resume`.",
            text::clip(&report.next_safe_action, 400)
        )))
    }
}

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_json::from_value(arguments).map_err(|cause| Error::usage(cause.to_string()))
}
