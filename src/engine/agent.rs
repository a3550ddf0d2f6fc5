//! Runs one agent through the driver: records it, counts what it uses, holds it to its files, and
//! retries the driver.

use super::Engine;
use super::assignment::{Assignment, Duty, Ending, Submission};
use super::patience::Patience;
use super::tools::Toolbox;
use crate::boundary::Reserved;
use crate::driver::{Action, Event, Host, Permit, Stop, Task};
use crate::flow::prompt;
use crate::guard::shell;
use crate::history;
use crate::hosts::permissions::Seat;
use crate::model::{Actor, Code, RepoPath, Result, Usage, text};
use crate::process::Variables;
use crate::process::sandbox::Sandbox;
use crate::run::transcript::{self, Kind};
use crate::run::{self, Agent, AgentStatus, Call, Tx};
use crate::scratch;
use crate::team::delegation;

const UNPRICED: &str =
    "it is unpriced, so its cost reads as zero. Set budget.max_tokens, or give Pi its price";
const PUT_OFF: &str = "The provider was out for a while. Go on from where you were.";
/// Of a builder's last words, and of a tool's result in a transcript.
const MOST_KEPT: usize = 4000;

impl Engine<'_> {
    /// A prompt stands on its own, because a retry or a resume starts a new conversation.
    pub(super) fn converse(
        &self,
        assignment: &Assignment,
        prompt: &str,
        submission: Option<&Submission>,
    ) -> Result<Ending> {
        let (mut retries_left, mut patience) =
            (assignment.profile.retries, Patience::new(self, assignment)?);
        let mut was_put_off = false;
        loop {
            let assignment =
                &Assignment { profile: patience.next_profile()?, ..assignment.clone() };
            let before = self.context.run.update(|tx| self.enrol(tx, assignment, was_put_off))?;
            let toolbox = Toolbox::new(self, assignment, submission);
            let prompt = if was_put_off { &format!("{prompt}\n\n{PUT_OFF}") } else { prompt };
            let outcome = self.attempt(assignment, before.attempt, prompt, &toolbox);
            // What a tool recorded stands, however the process then ended.
            let outcome = toolbox.ending().map_or_else(|| outcome.map(Ending::Said), Ok);
            let Some(outcome) = patience.weigh(&assignment.profile, before.usage, outcome)? else {
                was_put_off = true;
                continue;
            };
            let is_open = self.context.run.state().is_ok_and(|it| !it.status.is_final());
            let retry = matches!(outcome, Err(Stop::Failed(_))) && retries_left > 0 && is_open;
            self.context
                .run
                .update(|tx| record_end(tx, assignment, before.usage, &outcome, retry))?;
            match outcome {
                Ok(ending) => return Ok(ending),
                Err(_) if retry => (retries_left, was_put_off) = (retries_left - 1, false),
                Err(Stop::Halted(error))
                    if error.code == Code::Cancelled && !self.context.cancel.is_cancelled() =>
                {
                    return self.check_spending(&*self.context.run.state()?).and(Err(error));
                }
                Err(stop) => return Err(stop.into_error()),
            }
        }
    }

    /// An agent that ended in good order, or whose provider put it off, continues its conversation.
    /// Any other gets a fresh one.
    fn enrol(&self, tx: &mut Tx, assignment: &Assignment, was_put_off: bool) -> Result<Agent> {
        crate::run::require_open(tx.run, &tx.state)?;
        self.check_spending(&tx.state)?;
        let agent = assignment.agent(tx)?;
        agent.pause = None;
        if !was_put_off && !matches!(agent.status, AgentStatus::Finished | AgentStatus::Asking) {
            agent.attempt += 1;
        }
        (agent.status, agent.ended, agent.profile) =
            (AgentStatus::Running, None, Some(assignment.profile.name.clone()));
        Ok(agent.clone())
    }

    /// A spent budget stops every running agent, not only the one that spent it.
    fn check_spending(&self, state: &run::State) -> Result<()> {
        delegation::check_spending(state, &self.context.config.budget())
            .inspect_err(|_| self.agents.cancel())
    }

    fn attempt(
        &self,
        assignment: &Assignment,
        attempt: u32,
        prompt: &str,
        toolbox: &Toolbox,
    ) -> Result<String, Stop> {
        let context = self.context;
        let state = context.run.state().map_err(Stop::Halted)?;
        let (sandbox, mut env) = self.surroundings(assignment).map_err(Stop::Halted)?;
        env.push(("BANYAN_RUN".into(), context.run.id.to_string()));
        env.push(("BANYAN_ACTOR".into(), assignment.name.to_string()));
        let limits = sandbox.as_ref().filter(|_| !assignment.is_read_only()).map(limits);
        let task = Task {
            profile: assignment.profile.clone(),
            cwd: context.git.top().into(),
            session_dir: context.run.dir.join("sessions"),
            session_id: format!("{}-{attempt}", assignment.name),
            system: match assignment.duty == Duty::Lesson {
                true => assignment.system.into(),
                false => format!(
                    "{}\n{}{}{}",
                    assignment.system,
                    prompt::WAYS_OUT,
                    if state.is_unattended() { prompt::NOBODY_THERE } else { "" },
                    limits.unwrap_or_default()
                ),
            },
            prompt: prompt::with_answers(prompt, &state, &assignment.name),
            tools: toolbox.offered(&state),
            env,
            cancel: assignment.cancel.clone(),
        };
        transcript::add(&context.run, &assignment.name, Kind::System, &task.system);
        transcript::add(&context.run, &assignment.name, Kind::Told, &task.prompt);
        let host = Host {
            observe: &|event| self.observe(&assignment.name, event),
            permit: &|action| self.permit(assignment, &state, sandbox.as_ref(), action),
            call: &|name, arguments, cancel| toolbox.call(name, arguments, cancel),
        };
        let outcome = self.driver.run(&task, &host);
        history::end_calls(context, &assignment.name).map_err(Stop::Halted).and(outcome)
    }

    /// The sandbox for the agent's shell, if it is to have one, and its variables.
    fn surroundings(&self, assignment: &Assignment) -> Result<(Option<Sandbox>, Variables)> {
        let context = self.context;
        let variables = context.scratch()?.map(|worktree| worktree.variables()).unwrap_or_default();
        if !assignment.is_read_only() || !context.config.sandboxed() {
            return Ok((context.sandbox()?, variables));
        }
        let (sandbox, moved) = scratch::read_only_sandbox(&context.workspace, &context.config)?;
        Ok((Some(sandbox), [variables, moved].concat()))
    }

    fn observe(&self, name: &Actor, event: Event) -> Result<()> {
        let run = &self.context.run;
        match event {
            Event::Spawned(process) => {
                run.update(|tx| tx.state.agent_mut(name).map(|agent| agent.process = Some(process)))
            }
            Event::Model(model) => run.update(|tx| {
                let is_new =
                    !tx.state.agents.iter().any(|agent| agent.models.contains(&model.name));
                if is_new && !model.priced && self.context.config.budget().max_cost_usd.is_some() {
                    tx.note(format!("budget.max_cost_usd cannot hold {}: {UNPRICED}", model.name));
                }
                let models = &mut tx.state.agent_mut(name)?.models;
                models.retain(|known| *known != model.name);
                models.push(model.name);
                Ok(())
            }),
            Event::Said(words) => {
                transcript::add(run, name, Kind::Said, &words);
                Ok(())
            }
            Event::Result(words) => {
                transcript::add(run, name, Kind::Got, &text::tail(&words, MOST_KEPT));
                Ok(())
            }
            Event::Tool { name: tool, arguments } => {
                transcript::add(run, name, Kind::Did, &describe_call(&tool, &arguments));
                let keys = ["command", "path", "file_path", "pattern"];
                let detail = keys.iter().find_map(|key| arguments[key].as_str());
                let detail = text::clip(detail.unwrap_or_default(), 200);
                let _ = run::heartbeat(&run.dir, name.as_str(), &format!("{tool} {detail}"));
                run.emit(&run::Event::Tool { actor: name.clone(), tool, detail });
                Ok(())
            }
            Event::Turn => history::end_calls(self.context, name),
            Event::Used(usage) => {
                let (total, within_budget) = run.update(|tx| {
                    tx.state.agent_mut(name)?.usage += usage;
                    Ok((tx.state.usage(), self.check_spending(&tx.state)))
                })?;
                run.emit(&run::Event::Usage(total));
                within_budget
            }
        }
    }

    /// A read-only agent's shell runs in its `sandbox`, where there is one. A builder's
    /// shell may stray, since it must be able to undo that, and the check afterwards finds it.
    fn permit(
        &self,
        assignment: &Assignment,
        state: &run::State,
        sandbox: Option<&Sandbox>,
        action: &Action,
    ) -> Permit {
        let context = self.context;
        let seat = Seat {
            workspace: &context.workspace,
            run: &context.run,
            state,
            names: vec![assignment.name.clone()],
            files: assignment.writable(),
            home: None,
            place: match &assignment.unit {
                Some(unit) if assignment.duty == Duty::Build => format!("unit {unit}"),
                _ => format!("the task of {}", assignment.name),
            },
        };
        let verdict = match (action, sandbox) {
            (Action::Write(path), _) => seat.write(context.git.top(), path),
            (Action::Shell(command), Some(sandbox)) if assignment.is_read_only() => {
                return Permit::Instead(sandbox.wrap(&["bash", "-c", command]));
            }
            (Action::Shell(command), _) => {
                seat.shell(&context.config, context.git.top(), command, &|_, _| false)
            }
            (Action::Other, _) => Ok(()),
        };
        let announce = || self.announce(assignment, action).map_err(|error| error.message);
        let Err(reason) = verdict.and_then(|()| announce()) else {
            return match (action, sandbox) {
                (Action::Shell(command), Some(it)) => {
                    Permit::Instead(it.wrap(&["bash", "-c", command]))
                }
                _ => Permit::Allow,
            };
        };
        // The call is denied whether or not the denial can be logged.
        let _ =
            context.run.note(format!("denied {}: {}", assignment.name, text::clip(&reason, 400)));
        let may_be_asked_for = |path| {
            RepoPath::under(context.git.top(), path)
                .is_some_and(|it| Reserved::of(it.to_string()).is_none())
        };
        let way_on = match action {
            Action::Write(path) if assignment.duty == Duty::Build && may_be_asked_for(path) => {
                "\nIf the unit needs that file, call `request_files`."
            }
            _ => "",
        };
        Permit::Deny(format!("Banyan denied this: {reason}{way_on}"))
    }

    /// Tells the history of a call that could change a file, so that the time between calls is the
    /// person's.
    fn announce(&self, assignment: &Assignment, action: &Action) -> Result<()> {
        let context = self.context;
        let call = match action {
            Action::Write(path) => RepoPath::under(context.git.top(), path).map(Call::Write),
            Action::Shell(command) => {
                let known = shell::analyse(command, &[]);
                let reads = known.objection.is_none() && known.writes.is_empty();
                (!reads).then(|| Call::Shell(command.clone()))
            }
            Action::Other => Some(Call::Shell(String::new())),
        };
        call.map_or(Ok(()), |call| {
            history::begin_call(context, &assignment.owner, &assignment.name, call)
        })
    }
}

/// The tool's name, and each argument under its own.
fn describe_call(tool: &str, arguments: &serde_json::Value) -> String {
    let fields = arguments.as_object().into_iter().flatten().map(|(key, value)| {
        format!("\n{key}: {}", value.as_str().map_or_else(|| value.to_string(), Into::into))
    });
    tool.to_owned() + &fields.collect::<String>()
}

/// What an agent that may write is told of its sandbox.
fn limits(sandbox: &Sandbox) -> String {
    let places = text::list(
        sandbox.places().map(|place| crate::markdown::code(place.display())),
        usize::MAX,
    );
    format!(
        "\nYour shell is in a sandbox. It can write only in `$TMPDIR` and under {places}. Git's refs, hooks and config are read-only: Banyan commits for you.\n"
    )
}

fn record_end(
    tx: &mut Tx,
    assignment: &Assignment,
    before: Usage,
    outcome: &Result<Ending, Stop>,
    retry: bool,
) -> Result<()> {
    let name = &assignment.name;
    let agent = tx.state.agent_mut(name)?;
    agent.end(match outcome {
        Ok(Ending::Asked) => AgentStatus::Asking,
        Ok(Ending::Blocked(_)) | Err(_) => AgentStatus::Stopped,
        Ok(_) => AgentStatus::Finished,
    });
    let used = Usage {
        tokens: agent.usage.tokens - before.tokens,
        cost_usd: agent.usage.cost_usd - before.cost_usd,
    };
    let used = format!("{}, {used}", agent.models.last().map_or("no model", String::as_str));
    match (outcome, &assignment.unit) {
        (Ok(Ending::Said(said)), Some(unit)) if assignment.duty == Duty::Build => {
            tx.log(name, format!("stopped and said \"{}\" ({used})", text::clip(said, 160)));
            let unit = tx.state.unit_mut(unit)?;
            (unit.claimed, unit.said) = (true, said.trim().chars().take(MOST_KEPT).collect());
        }
        (Ok(Ending::Blocked(report)), _) => tx.log(
            name,
            format!(
                "is blocked ({}): {}",
                text::word(&report.class),
                text::clip(&report.reason, 400)
            ),
        ),
        (Ok(_), _) => tx.log(name, format!("stopped ({used})")),
        (Err(Stop::Failed(error)), _) if retry => {
            tx.note(format!("{name} failed and is tried again: {error}"))
        }
        (Err(_), _) => {}
    }
    Ok(())
}
