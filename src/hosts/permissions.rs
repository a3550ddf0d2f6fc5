//! Builds the guard's policy from a run's state, and applies it to a write or a shell command.

use std::path::{Component, Path, PathBuf};

use crate::boundary::Boundary;
use crate::fs;
use crate::guard::shell::{Discard, Loss};
use crate::guard::{Permission, Policy, commands, hosts, shell};
use crate::markdown::code;
use crate::model::{Actor, Result, RunPath};
use crate::process::Environment;
use crate::run::{Phase, Run, State, Unit};
use crate::team::artifacts;
use crate::workspace::{Config, Workspace};

/// One agent's place in a run.
pub struct Seat<'a> {
    pub workspace: &'a Workspace,
    pub run: &'a Run,
    pub state: &'a State,
    /// Every name that the agent may be working under.
    pub names: Vec<Actor>,
    pub files: Boundary,
    pub place: String,
    /// Set for the user's own agent, which keeps notes there and in the temporary folder.
    pub home: Option<PathBuf>,
}

impl<'a> Seat<'a> {
    /// The seat of the user's own agent. A host does not say which envelope a subagent holds, so
    /// one may write the run files of any live child.
    pub fn hosted(
        workspace: &'a Workspace,
        run: &'a Run,
        state: &'a State,
        actor: Actor,
        is_subagent: bool,
    ) -> Result<Self> {
        let is_open_here = |unit: &&Unit| {
            let here = unit.is_in(&workspace.place());
            here && matches!(unit.phase, Phase::Validated | Phase::Applied | Phase::Verified)
        };
        let units: Vec<&Unit> =
            state.units.open().filter(is_open_here).filter(|_| state.is_building()).collect();
        let step = state.current_step();
        let listed = step.iter().flat_map(|step| step.files.clone());
        let mut files =
            Boundary::new(units.iter().flat_map(|unit| state.writable(unit)).chain(listed))?;
        let mut place = match (units.first(), step) {
            (Some(unit), _) => format!("unit {}", unit.card.id),
            (None, Some(step)) if !state.is_building() => format!("step {}", step.id),
            _ => "the run, until `banyan unit start ID`,".into(),
        };
        // An agent may undo a weakened test by itself; any other wait is the person's turn.
        if state.flow.is_some()
            && state.waiting.as_ref().is_some_and(|on| {
                let is_others = state.jobs() > 1
                    && on.unit.as_ref().is_some_and(|id| units.iter().all(|it| it.card.id != *id));
                on.kind != crate::run::WaitKind::Weakened && !is_others
            })
        {
            (files, place) = (Boundary::default(), "a run that waits for a person".into());
        }
        if let Some(envelope) = state.agent(&actor).and_then(|agent| agent.envelope.as_ref()) {
            let own = Boundary::new(&envelope.files)?;
            if own.beyond(&files).is_none() {
                (files, place) = (own, format!("the envelope of {actor}"));
            }
        }
        let children =
            state.agents.iter().filter(|agent| agent.is_live()).map(|agent| agent.name.clone());
        let names = if is_subagent && actor.is_trunk() { children.collect() } else { vec![actor] };
        Ok(Self { workspace, run, state, names, files, place, home: None })
    }

    fn with_policy<T>(&self, apply: impl FnOnce(&Policy) -> T) -> T {
        apply(&Policy {
            worktree: self.workspace.worktree.clone(),
            main: self.workspace.main.clone(),
            run_dir: fs::resolve(&self.run.dir),
            files: self.files.clone(),
            place: self.place.clone(),
            owns: &|path| self.owns(path),
            is_scratch: &|path| self.is_scratch(path),
        })
    }

    /// A host's own plans and memory, and temporary files that belong to no repository.
    fn is_scratch(&self, path: &Path) -> bool {
        let Some(home) = self.home.as_ref().filter(|_| !path.starts_with(&self.workspace.main))
        else {
            return false;
        };
        let claude = fs::resolve(
            &Environment::inherited().path("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
        );
        let parts = Vec::from_iter(
            path.strip_prefix(&claude).into_iter().flatten().filter_map(|part| part.to_str()),
        );
        let temp = fs::resolve(&tempfile::env::temp_dir());
        let is_temporary = path.starts_with(&temp)
            && (temp.starts_with(home) || !path.starts_with(home) && !path.starts_with(&claude))
            && !path.ancestors().any(crate::git::is_repository);
        is_temporary || matches!(parts[..], ["plans", _, ..] | ["projects", _, "memory", _, ..])
    }

    fn owns(&self, path: &RunPath) -> Permission {
        let steps = self.state.flow.iter().flat_map(|flow| &flow.workflow.steps);
        let is_output = |step: &&crate::model::Step| {
            step.output
                .as_ref()
                .is_some_and(|output| output.as_str().eq_ignore_ascii_case(path.as_str()))
        };
        if let Some(step) = steps.into_iter().find(is_output) {
            let current = self.state.current_step();
            return match self.state.is_hosted() && current == Some(step) {
                true => Ok(()),
                false => Err(format!(
                    "{} is the output of step {}, which is not yours to write now",
                    code(path),
                    step.id
                )),
            };
        }
        match artifacts::owner(self.state, path) {
            Some(owner) if owner == Actor::banyan() => Err(format!(
                "{} is never written directly: use `banyan log`, `fact`, `question` or `unit`",
                code(path)
            )),
            Some(owner) if !self.names.contains(&owner) => {
                Err(format!("{} belongs to {owner}; write a file of your own", code(path)))
            }
            _ => Ok(()),
        }
    }

    pub fn write(&self, cwd: &Path, path: &Path) -> Permission {
        self.with_policy(|policy| {
            landings(cwd, path).iter().try_for_each(|path| policy.write(path))
        })
    }

    /// In a read-only place only known forms pass. Elsewhere any program may run, and `stray` has
    /// the last word on a literal write outside the files, given whether it is a removal.
    pub fn shell(
        &self,
        config: &Config,
        cwd: &Path,
        command: &str,
        stray: &dyn Fn(&Path, bool) -> bool,
    ) -> Permission {
        let mut harmless = config.read_only_commands();
        // The tree is compared afterwards, and neither of these changes the source.
        if let Some(flow) = self.state.flow.as_ref().filter(|flow| flow.options.hosted) {
            harmless.extend(crate::run::test_command(config, flow).map(|tests| tests.0.clone()));
            harmless.extend(
                self.state
                    .units
                    .iter()
                    .filter(|_| self.state.is_building())
                    .flat_map(|it| &it.card.verify)
                    .map(|it| it.0.clone()),
            );
        }
        let words = shlex::split(command).filter(|_| self.state.is_hosted()).unwrap_or_default();
        if let ["git", "switch", "-c", name]
        | ["git", "checkout", "-b", name]
        | ["git", "branch", name] = Vec::from_iter(words.iter().map(String::as_str))[..]
            && name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "-_/.".contains(c))
        {
            return Ok(());
        }
        let mut analysis = shell::analyse(command, &harmless);
        if analysis.objection.is_some() && analysis.banyan.is_empty() {
            analysis.banyan.extend(commands::mentioned(command));
        }
        // A driven agent is known by its process, so those commands refuse it themselves.
        analysis
            .banyan
            .iter()
            .filter(|_| !self.state.is_driven())
            .try_for_each(|arguments| commands::check(arguments, self.run.id.as_str()))?;
        if command.contains("apply_patch") {
            analysis.writes.extend(hosts::patched_paths(command).into_iter().map(PathBuf::from));
        }
        self.with_policy(|policy| {
            for typed in &analysis.writes {
                for path in landings(cwd, typed) {
                    policy.protect(&path)?;
                    let crosses =
                        path.starts_with(&policy.main) && !path.starts_with(&policy.worktree);
                    let is_refused = || {
                        policy.is_read_only()
                            || crosses
                            || stray(&path, analysis.removes.contains(typed))
                    };
                    policy
                        .write(&path)
                        .or_else(|why| if is_refused() { Err(why) } else { Ok(()) })?;
                }
            }
            match analysis.objection.filter(|_| policy.is_read_only()) {
                Some(objection) => Err(format!("{} is read-only. {objection}", self.place)),
                None => analysis.discards.iter().try_for_each(|it| self.discard(cwd, it)),
            }
        })
    }

    /// Git cannot tell the agent's uncommitted work from the person's, so it may throw away only
    /// what is in a worktree of the unit's own, or in an unrelated repository.
    fn discard(&self, cwd: &Path, discard: &Discard) -> Permission {
        let Workspace { worktree, main, .. } = self.workspace;
        let place = discard.directory.as_ref().map(|typed| fs::resolve(&cwd.join(typed)));
        let is_isolated = self.state.is_own_worktree(&self.workspace.place());
        let is_own = is_isolated && place.as_ref().is_some_and(|it| it.starts_with(worktree));
        let is_unrelated = place.as_ref().is_some_and(|place| {
            let is_linked = || Workspace::discover(place).is_ok_and(|other| other.main == *main);
            !place.starts_with(worktree) && !place.starts_with(main) && !is_linked()
        });
        let is_absent = |name| place.as_ref().is_some_and(|it| !it.join(name).exists());
        let why = match &discard.loss {
            _ if is_unrelated => return Ok(()),
            Loss::Edits | Loss::EditsIfPath(_) if is_own => return Ok(()),
            Loss::EditsIfPath(name) if is_absent(name) => return Ok(()),
            Loss::Edits | Loss::EditsIfPath(_) => {
                "could discard the person's uncommitted work. Undo your own edits by editing, and delete your own files by name with `rm`. \
                 If a file is yours to write and held no edits of theirs, `git show REV:PATH > PATH` puts it back"
            }
            Loss::Stash => {
                "changes the stash, which is the person's. Read an earlier version with `git show HEAD:PATH`, or copy a file aside"
            }
            Loss::Shared => {
                "could discard the person's branch, history or worktree. Leave it as it is"
            }
        };
        Err(format!("{} {why}", discard.call))
    }
}

/// Tools differ on whether `..` is folded before symlinks are followed, so both readings must pass.
fn landings(cwd: &Path, path: &Path) -> [PathBuf; 2] {
    let whole = cwd.join(path);
    let mut folded = PathBuf::new();
    for part in whole.components() {
        if part == Component::ParentDir {
            folded.pop();
        } else {
            folded.push(part);
        }
    }
    [fs::resolve(&whole), fs::resolve(&folded)]
}
