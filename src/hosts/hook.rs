//! Answers a host's hook for the run that is bound to the worktree.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::permissions::Seat;
use super::recap;
use crate::fs;
use crate::guard::hosts::{Hook, HookEvent, HookReply};
use crate::guard::{Permission, commands, shell};
use crate::history;
use crate::model::{Actor, Error, RepoPath, Result, text};
use crate::run::{self, Context, Phase, Run, State};
use crate::team::delegation;
use crate::workspace::Workspace;

/// Lines of `<session>` for the conversations that work on the run, and `<session> <unit>` for
/// each challenge made.
const SESSIONS: &str = ".sessions";

/// The run that answers for a hook call, and the worktree that it holds.
pub struct Bound {
    workspace: Workspace,
    pub run: Run,
    state: Result<Arc<State>>,
    /// The call is from another worktree and another conversation, so only a person's commands are held.
    is_bystander: bool,
}

/// An agent that has stepped into a nested repository, or out of the repository, is still bound.
/// `project` is where the host was started, if it says.
pub fn find(cwd: &Path, project: Option<&Path>, hook: &Hook) -> Option<Bound> {
    let within = |start: &Path| {
        let mut workspace =
            Workspace::discover(start.ancestors().find(|dir| dir.is_dir())?).ok()?;
        loop {
            if let Some((run, state)) = run::bound_with_state(&workspace) {
                return Some(Bound { workspace, run, state, is_bystander: false });
            }
            let above = workspace
                .worktree
                .parent()
                .filter(|_| workspace.place().is_none() && workspace.git().is_ok())?;
            workspace = Workspace::discover(above).ok().filter(|outer| outer.git().is_ok())?;
        }
    };
    within(cwd)
        .or_else(|| match &hook.event {
            HookEvent::Write(paths)
                if Workspace::discover(cwd).and_then(|here| here.git()).is_err() =>
            {
                within(&cwd.join(paths.first()?))
            }
            _ => None,
        })
        .or_else(|| {
            [cwd]
                .into_iter()
                .chain(project.filter(|it| *it != cwd))
                .find_map(|it| from_afar(it, cwd, hook))
        })
}

/// Commands find a run from any worktree of its repository, so the guard must too.
fn from_afar(start: &Path, cwd: &Path, hook: &Hook) -> Option<Bound> {
    let here = Workspace::discover(start).ok()?;
    let names_banyan =
        matches!(&hook.event, HookEvent::Shell { command, .. } if command.contains("banyan"));
    if here.place().is_none() && start == cwd && !names_banyan {
        return None;
    }
    let bound = run::hosted_anywhere(&here).into_iter().filter_map(|(run, state)| {
        let workspace =
            Workspace::discover(state.flow.as_ref()?.worktree.as_ref().unwrap_or(&here.main))
                .ok()?;
        let mut bound = Bound { workspace, run, state: Ok(state), is_bystander: false };
        let is_hosts_own = cwd.starts_with(bound.workspace.worktree.join(".claude/worktrees"));
        bound.is_bystander =
            !is_hosts_own && !bound.sessions().contains(&text::fold(&hook.session));
        Some(bound).filter(|it| names_banyan || !it.is_bystander)
    });
    bound.min_by_key(|it| it.is_bystander)
}

impl Bound {
    pub fn answer(&self, hook: &Hook, cwd: &Path, home: &Path, actor: Actor) -> HookReply {
        let state = match &self.state {
            Ok(state) => state,
            Err(error) => return undecided(&self.run, hook, error),
        };
        self.in_units_worktree(state, hook, cwd)
            .as_ref()
            .unwrap_or(self)
            .decide(state, hook, cwd, home, actor)
            .unwrap_or_else(|error| undecided(&self.run, hook, &error))
    }

    /// A host keeps its subagents in the checkout, from where they reach into a unit's worktree.
    fn in_units_worktree(&self, state: &Arc<State>, hook: &Hook, cwd: &Path) -> Option<Self> {
        let units = state.units.under_way().filter(|_| state.jobs() > 1 && !self.is_bystander);
        let mut places = units.filter_map(|unit| unit.start.as_ref()?.worktree.as_ref());
        let place = places.find(|place| match &hook.event {
            HookEvent::Write(paths) => {
                paths.iter().any(|path| fs::resolve(&cwd.join(path)).starts_with(place))
            }
            HookEvent::Shell { command, workdir } => {
                let mut words = command.split(|c: char| {
                    c.is_whitespace() && !place.to_string_lossy().contains(c)
                        || ";&|'\"".contains(c)
                });
                words.any(|word| Path::new(word).starts_with(place))
                    || workdir.as_ref().is_some_and(|it| cwd.join(it).starts_with(place))
            }
            _ => false,
        })?;
        let workspace = Workspace::discover(place).ok()?;
        Some(Self {
            workspace,
            run: self.run.clone(),
            state: Ok(state.clone()),
            is_bystander: false,
        })
    }

    fn decide(
        &self,
        state: &State,
        hook: &Hook,
        cwd: &Path,
        home: &Path,
        actor: Actor,
    ) -> Result<HookReply> {
        let mut seat =
            Seat::hosted(&self.workspace, &self.run, state, actor.clone(), hook.from_subagent)?;
        seat.home = Some(fs::resolve(home));
        let (verdict, works) = match &hook.event {
            HookEvent::Write(paths) => {
                (paths.iter().try_for_each(|path| seat.write(cwd, &typed_path(path, home))), true)
            }
            HookEvent::Shell { command, .. }
                if hook.may_ask && !hook.from_subagent && commands::is_plain_reply(command) =>
            {
                let what = state.waiting.as_ref().map_or("it has stopped", |on| &on.reason);
                let details = state
                    .waiting
                    .iter()
                    .flat_map(|on| &on.details)
                    .take(10)
                    .map(|line| format!("\n{line}"));
                let question = format!(
                    "Banyan: only you can decide this for run {}, where {what}.",
                    self.run.id
                );
                return Ok(HookReply::Ask(text::printable(
                    &(question + &String::from_iter(details)),
                )));
            }
            HookEvent::Shell { command, .. } if self.is_bystander => {
                let analysis = shell::analyse(command, &[]);
                let is_decision = |words: &&Vec<Option<String>>| {
                    words.iter().flatten().any(|it| commands::DECISIONS.contains(&&**it))
                };
                let hidden = commands::mentioned(command)
                    .filter(|_| analysis.banyan.is_empty() && analysis.objection.is_some());
                let mut decisions = analysis.banyan.iter().chain(&hidden).filter(is_decision);
                (
                    decisions.try_for_each(|words| commands::check(words, self.run.id.as_str())),
                    false,
                )
            }
            HookEvent::Escape(why) => (Err((*why).into()), false),
            HookEvent::Shell { command, workdir } => {
                let cwd = cwd.join(workdir.as_deref().unwrap_or("."));
                let works = command.contains("banyan")
                    && ["unit ", "next", "plan ", "diagnose "]
                        .iter()
                        .any(|verb| command.contains(verb))
                    || !seat.files.entries().is_empty()
                        && !shell::analyse(command, &[]).writes.is_empty();
                let stray = |path: &Path, removes| self.is_new_stray(state, &seat, path, removes);
                (seat.shell(&self.workspace.config()?, &cwd, command, &stray), works)
            }
            HookEvent::Spawn { id, prompt, name } => {
                let is_named = |agent: &&run::Agent| {
                    agent.name.as_str().replace('-', "_") == name.replace('-', "_")
                };
                let envelope =
                    state.agents.iter().find(is_named).and_then(|agent| agent.envelope.as_ref());
                let prompt = envelope
                    .map_or(prompt.clone(), |it| format!("{}/{}", self.run.id, it.artifact));
                (self.admit(&actor, hook.from_subagent, id, &prompt)?, false)
            }
            HookEvent::SessionStart => {
                return Ok(HookReply::Context(recap::of(
                    &self.workspace,
                    &self.run,
                    state,
                    &seat,
                )?));
            }
            HookEvent::Stop { again } => {
                return Ok(if *again { HookReply::Silence } else { self.challenge(state, hook) });
            }
            HookEvent::Unreadable(why) => return Err(Error::usage(why.clone())),
            HookEvent::Other => (Ok(()), false),
        };
        self.enrol(hook, works && verdict.is_ok());
        let Err(reason) = verdict else { return Ok(HookReply::Silence) };
        // The call is denied whether or not the denial can be logged.
        let _ = self.run.note(format!("denied {actor}: {}", text::clip(&reason, 240)));
        Ok(HookReply::Deny(format!("Banyan: {reason}")))
    }

    /// A shell may write outside the repository and to ignored files, and may undo a stray.
    fn is_new_stray(&self, state: &State, seat: &Seat, path: &Path, removes: bool) -> bool {
        let Some(inside) = RepoPath::under(&self.workspace.worktree, path) else {
            return false;
        };
        let harmless = || {
            let context = Context::new(&self.workspace, self.run.clone(), Default::default())?;
            let generated = &context.generated;
            // A path that is not there yet may be meant as a folder.
            let as_folder = RepoPath::new(&[inside.as_bytes(), b"/"].concat());
            let may_be_folder = || {
                seat.files.reaches_into(&as_folder)
                    || generated.is_match(inside.as_path().join("any"))
                    || context.git.ignores(&as_folder)
            };
            if path.is_dir() && !removes
                || !path.exists() && (removes || may_be_folder())
                || context.git.ignores(&inside)
            {
                return Ok(true);
            }
            let mut touched =
                if path.is_dir() { context.git.files()? } else { [inside.clone()].into() };
            touched.retain(|file| {
                file.as_path().starts_with(inside.as_path())
                    && !seat.files.contains(file)
                    && !generated.is_match(file.as_path())
            });
            if touched.is_empty() || state.units.under_way().next().is_none() {
                return Ok(touched.is_empty());
            }
            let judge = history::judge(&context)?;
            for work in judge.state.units.under_way().map(|unit| judge.work(unit)) {
                for change in work.strays.iter().chain(&work.by_products) {
                    touched.remove(&change.path);
                }
            }
            // What has changed since the last snapshot will be a stray at the next.
            for path in context.git.differing(&judge.now, &touched)? {
                touched.remove(&path);
            }
            Ok::<_, Error>(touched.is_empty())
        };
        harmless() != Ok(true)
    }

    fn admit(
        &self,
        actor: &Actor,
        from_subagent: bool,
        id: &str,
        prompt: &str,
    ) -> Result<Permission> {
        let caps = self.workspace.config()?.budget();
        let admitted = self.run.update(|tx| {
            delegation::admit_hosts_spawn(tx, &caps, (!from_subagent).then_some(actor), id, prompt)
        });
        match admitted {
            Err(error) if error.code.exit_status() == 1 => Ok(Err(error.message)),
            other => other.map(Ok),
        }
    }

    fn sessions(&self) -> Vec<String> {
        fs::read_text(&self.run.dir.join(SESSIONS), fs::MIB)
            .unwrap_or_default()
            .lines()
            .map(Into::into)
            .collect()
    }

    /// A conversation is the run's once it `works` on it, and not for reading.
    fn enrol(&self, hook: &Hook, works: bool) {
        let session = text::fold(&hook.session);
        if works && !session.is_empty() && !self.sessions().contains(&session) {
            let _ = fs::append(&self.run.dir.join(SESSIONS), &format!("{session}\n"));
        }
    }

    fn challenge(&self, state: &State, hook: &Hook) -> HookReply {
        let (known, session) = (self.sessions(), text::fold(&hook.session));
        let here = |unit: &&run::Unit| unit.is_in(&self.workspace.place());
        let unproven = state
            .units
            .open()
            .filter(here)
            .find(|unit| matches!(unit.phase, Phase::Validated | Phase::Applied));
        let Some(id) = unproven
            .filter(|_| state.waiting.is_none() && known.contains(&session))
            .map(|unit| &unit.card.id)
        else {
            return HookReply::Silence;
        };
        let mark = format!("{session} {id}");
        if known.contains(&mark)
            || fs::append(&self.run.dir.join(SESSIONS), &format!("{mark}\n")).is_err()
        {
            return HookReply::Silence;
        }
        HookReply::KeepGoing(format!(
            "Banyan: unit {id} is not verified, so it is not done. Run `banyan unit verify {id} --run {}`, or tell the person plainly that it is unfinished.",
            self.run.id
        ))
    }
}

/// With no way to decide, whatever could write is denied, and whatever only looks stays usable.
pub fn undecided(run: &Run, hook: &Hook, why: &Error) -> HookReply {
    let only_looks = |command: &str| {
        let analysis = shell::analyse(command, &[]);
        let allowed = analysis
            .banyan
            .iter()
            .all(|arguments| commands::check(arguments, run.id.as_str()).is_ok());
        allowed && analysis.objection.is_none() && analysis.writes.is_empty()
    };
    let trouble = format!("{why}. {}", why.hint.as_deref().unwrap_or_default());
    match &hook.event {
        HookEvent::Other | HookEvent::Stop { .. } => HookReply::Silence,
        HookEvent::Shell { command, .. } if only_looks(command) => HookReply::Silence,
        HookEvent::SessionStart => {
            HookReply::Context(format!("Banyan run {} binds this worktree, but: {trouble}", run.id))
        }
        _ => HookReply::Deny(format!(
            "Banyan cannot decide, so it denies this: {trouble} Reading, `banyan status` and `banyan doctor` still work. \
             The person can fix it, or release the worktree by deleting the .bound- file in .banyan/runs."
        )),
    }
}

fn typed_path(typed: &str, home: &Path) -> PathBuf {
    let path = Path::new(typed.strip_prefix("file://").unwrap_or(typed));
    path.strip_prefix("~").map_or_else(|_| path.into(), |rest| home.join(rest))
}
