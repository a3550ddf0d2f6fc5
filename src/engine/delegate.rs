//! The `delegate` tool: starts a child under the same admission rule as `envelope issue`, and gives
//! the parent a verdict and a path, never a transcript.

use std::sync::{OnceLock, RwLock};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Engine;
use super::assignment::{Assignment, Duty, Ending, Submission};
use super::schemas::{brief_tool, review_tool};
use crate::boundary::Boundary;
use crate::driver::ToolReply;
use crate::envelope::{Effort, SpawnRequest};
use crate::flow::{kinds, prompt};
use crate::gate::review::Review;
use crate::history;
use crate::markdown::listed;
use crate::model::{Access, Actor, Code, Error, RepoPath, Result, Slug, text};
use crate::process::Cancel;
use crate::run::{Agent, AgentStatus, State, Tx};
use crate::team::{consults, delegation, envelopes};

#[derive(Deserialize, JsonSchema)]
pub struct Delegate {
    /// researcher, reviewer, builder, or a profile from the config.
    profile: String,
    /// All that the child is told. With `child`, your answer to its question.
    objective: String,
    /// What the child may write, from among your own files. Left out, it is read-only.
    #[serde(default)]
    #[schemars(with = "Option<Vec<String>>")]
    files: Option<Files>,
    /// Only to answer a child that asked you a question: its name. This spends nothing.
    #[serde(default)]
    child: Option<Actor>,
}

/// Models also give a boundary the way the command line takes it.
#[derive(Deserialize)]
#[serde(untagged)]
enum Files {
    Each(Vec<String>),
    List(String),
}

impl Engine<'_> {
    pub(super) fn delegate(
        &self,
        parent: &Assignment,
        request: Delegate,
        siblings: &RwLock<()>,
        cancel: &Cancel,
    ) -> Result<String> {
        let run = &self.context.run;
        if request.objective.trim().is_empty() {
            return Err(Error::usage("the objective is empty"));
        }
        let files = match (&request.child, &request.files) {
            (Some(child), _) => Boundary::new(&envelopes::of(&*run.state()?, child)?.files)?,
            (_, Some(Files::Each(entries))) => Boundary::new(entries)?,
            (_, Some(Files::List(list))) if !list.trim().is_empty() => Boundary::from_list(list)?,
            _ => Boundary::default(),
        };
        let writes = !files.entries().is_empty();
        let _turn = (writes.then(|| siblings.write()), (!writes).then(|| siblings.read()));
        // What the parent did just before is not the child's.
        history::end_calls(self.context, &parent.name)?;
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let child =
            run.update(|tx| self.admit(tx, parent, &request, &files)).inspect_err(|refusal| {
                let _ = run.note(format!("refused a spawn by {}: {refusal}", parent.name));
            })?;
        let state = run.state()?;
        let envelope = envelopes::of(&state, &child.name)?;
        let path = run.path(&envelope.artifact)?;
        let verdict = if child.status == AgentStatus::Finished && path.exists() {
            "done".into()
        } else {
            let assignment = Assignment {
                name: child.name.clone(),
                profile: self
                    .context
                    .config
                    .profile(child.profile.as_ref().unwrap_or(&request.profile))?,
                files,
                system: prompt::CHILD,
                duty: Duty::Report,
                cancel: cancel.clone(),
                ..parent.clone()
            };
            self.run_child(&assignment, &envelopes::block(run, envelope)?)?
        };
        Ok(format!("child: {}\nverdict: {verdict}\nartifact: {}", child.name, path.display()))
    }

    fn admit(
        &self,
        tx: &mut Tx,
        parent: &Assignment,
        request: &Delegate,
        files: &Boundary,
    ) -> Result<Agent> {
        let attempt = tx.state.agent_mut(&parent.name)?.attempt;
        if let Some(child) = &request.child {
            if !tx.state.children(&parent.name).any(|own| own.name == *child) {
                return Err(Error::new(Code::NotOwner, format!("{child} is not your child")));
            }
            consults::answer(tx, Some(child), &parent.name, &request.objective)?;
            return tx.state.agent_mut(child).cloned();
        }
        let profile = self.context.config.profile(&request.profile).map_err(|error| {
            Error::usage(format!(
                "{error}; use one of {}",
                self.context.config.profile_names().join(", ")
            ))
        })?;
        if profile.workspace == Access::ReadOnly && !files.entries().is_empty() {
            return Err(Error::usage(format!(
                "the profile {} is read-only, so it takes no files",
                profile.name
            )));
        }
        // After a retry or a resume the parent asks again for what it had asked before.
        let is_repeat = |child: &&Agent| {
            let same = child.envelope.as_ref().is_some_and(|old| {
                old.objective == request.objective && old.files == files.entries()
            });
            same && child.parent_attempt < attempt && child.profile.as_ref() == Some(&profile.name)
        };
        let repeated =
            tx.state.children(&parent.name).find(is_repeat).map(|child| child.name.clone());
        let name = match repeated {
            Some(name) => name,
            None => self.spawn(tx, parent, request, files)?,
        };
        let child = tx.state.agent_mut(&name)?;
        (child.parent_attempt, child.profile) = (attempt, Some(profile.name));
        Ok(child.clone())
    }

    fn spawn(
        &self,
        tx: &mut Tx,
        parent: &Assignment,
        request: &Delegate,
        files: &Boundary,
    ) -> Result<Actor> {
        let caps = self.context.config.budget();
        delegation::check_spending(&tx.state, &caps)?;
        let mut names = (1..)
            .filter_map(|number| format!("{}.{number}", Slug::of(&request.profile)).parse().ok());
        let name: Actor =
            names.find(|name| tx.state.agent(name).is_none()).unwrap_or_else(Actor::trunk);
        let wanted = SpawnRequest {
            objective: request.objective.clone(),
            artifact: format!("briefs/{name}.md").parse()?,
            files: files.clone(),
            max_children: None,
            depth: None,
            effort: Some(Effort::Standard),
            inputs: None,
            output_format: None,
            tool_guidance: None,
        };
        delegation::issue(tx, &caps, &parent.name, &name, wanted, |_| {}).map(|_| name)
    }

    /// A researcher or a reviewer has its own tool as a child too; what it submits is its report.
    fn hear_report(&self, assignment: &Assignment, prompt: &str) -> Result<Ending> {
        let report = OnceLock::new();
        let take = |page: Result<String>| match page {
            Ok(page) => ToolReply::Finish(
                report
                    .set(page)
                    .map_or_else(|_| "Already submitted.".into(), |()| "Accepted.".into()),
            ),
            Err(error) => ToolReply::Refuse(error.message),
        };
        let brief = |value: Value| {
            take(kinds::research::check(self.context, "the brief", &value.to_string()))
        };
        let review = |value| {
            take(Review::parse(value).map(|review| {
                format!(
                    "Verdict: {}\n\n{}\n",
                    text::word(&review.verdict),
                    crate::markdown::block(&review.reasons().join("\n- "))
                )
            }))
        };
        let submission = match assignment.profile.name.as_str() {
            "researcher" => Some(Submission { tool: brief_tool, receive: &brief }),
            "reviewer" => Some(Submission { tool: review_tool, receive: &review }),
            _ => None,
        };
        let ending = self.converse(assignment, prompt, submission.as_ref())?;
        Ok(report.get().cloned().map_or(ending, Ending::Said))
    }

    /// Stores what the child has to say as its artifact, and returns the verdict.
    fn run_child(&self, assignment: &Assignment, envelope: &str) -> Result<String> {
        let context = self.context;
        let artifact = envelopes::of(&*context.run.state()?, &assignment.name)?.artifact.clone();
        let (since, earlier) = (history::mark(context)?, context.run.read(&artifact)?);
        let ending = self.hear_report(assignment, &format!("Your envelope:\n\n{envelope}"));
        let strays = history::judge(context)?.strays_since(since, &assignment.files);
        context.run.update(|tx| {
            let name = &assignment.name;
            let report = match &ending {
                Ok(Ending::Said(said)) if !said.trim().is_empty() => Some(said.clone()),
                _ => None,
            };
            let verdict = verdict(&tx.state, name, ending, &strays).or_else(|why| {
                tx.state.agent_mut(name)?.end(AgentStatus::Stopped);
                Ok::<_, Error>(format!("failed: {why}"))
            })?;
            // A report that the child stored itself is worth more than its parting words.
            let is_own =
                |now: &Vec<u8>| Some(now) != earlier.as_ref() && !now.trim_ascii().is_empty();
            let own = context.run.read(&artifact)?.filter(is_own);
            let said = report.unwrap_or_else(|| crate::markdown::block(&verdict));
            tx.put_artifact(&artifact, name, own.unwrap_or(said.into_bytes()));
            tx.log(name, format!("returned {artifact}: {}", text::clip(&verdict, 300)));
            Ok(verdict)
        })
    }
}

/// What the parent is told, or why the child has failed.
fn verdict(
    state: &State,
    child: &Actor,
    ending: Result<Ending>,
    strays: &[RepoPath],
) -> Result<String, String> {
    if !strays.is_empty() {
        let strays = listed(strays);
        return Err(format!("it changed {strays} outside its files, which you must undo"));
    }
    match ending.map_err(|error| format!("{error}; do the work inline"))? {
        Ending::Said(said) if !said.trim().is_empty() => Ok("done".into()),
        Ending::Asked => {
            let asked = state.consults.iter().rfind(|consult| consult.asker == *child);
            let question = text::clip(asked.map_or("", |consult| &consult.question), 2000);
            Ok(format!(
                "question: {question}\nTo answer, call delegate with child \"{child}\" and your answer as the objective."
            ))
        }
        Ending::Blocked(report) => Ok(format!(
            "blocked ({}): {} Next safe action: {}",
            text::word(&report.class),
            text::clip(&report.reason, 600),
            text::clip(&report.next_safe_action, 400)
        )),
        Ending::Said(_) | Ending::Submitted => {
            Err("it stopped with no report; do the work inline".into())
        }
    }
}
