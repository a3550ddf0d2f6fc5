//! Landing: a branch is merged in a scratch worktree and proven there, and only then does the current
//! branch move. Whatever is refused changes nothing.

mod checkout;
pub mod intent;
pub mod merge;
pub mod source;
pub mod tidy;

use schemars::JsonSchema;
use serde::Serialize;

use self::intent::Intent;
use self::source::Source;
use crate::evidence::{Conclusion, Proof};
use crate::fs::Lock;
use crate::git::Git;
use crate::markdown::{code, listed};
use crate::model::{Code, Error, RepoPath, Result};
use crate::process::Cancel;
use crate::run::Deferred;
use crate::team::person::Person;
use crate::workspace::{Config, Workspace};

/// A checkout into which branches are landed. One process has it at a time.
pub struct Lander<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a Config,
    pub cancel: &'a Cancel,
    pub person: &'a Person,
    git: Git,
    _lock: Lock,
}

/// How a person wants it done.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub squash: bool,
    /// They have seen what must be looked at.
    pub accept: bool,
    /// An agent may repair the merge.
    pub repair: bool,
    /// They named no run, and asked for all that are ready.
    pub unnamed: bool,
}

/// What became of one branch.
#[derive(Default, Serialize, JsonSchema)]
pub struct Landing {
    pub run_id: Option<String>,
    /// The branch that was to be landed, and the one that was to move.
    pub branch: String,
    pub onto: String,
    pub landed: bool,
    /// Where `onto` stands after the landing.
    pub commit: Option<String>,
    pub conflicts: Vec<RepoPath>,
    pub deferred: Vec<Deferred>,
    #[serde(flatten)]
    pub proof: Proof,
    /// What else happened, such as a worktree that was kept.
    pub remarks: Vec<String>,
    /// Why it did not land.
    pub error: Option<Error>,
    #[serde(skip)]
    pub clash: Option<merge::Clash>,
}

impl<'a> Lander<'a> {
    pub fn new(
        workspace: &'a Workspace,
        config: &'a Config,
        person: &'a Person,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let git = workspace
            .git()?
            .with_generated(config.generated())
            .with_patience(config.verify_timeout(), cancel.clone());
        let _lock = Lock::try_acquire(&intent::lock_path(&git))?.ok_or_else(|| {
            Error::new(Code::CheckoutBusy, "another `banyan land` is at work in this checkout")
                .hint("Wait for it to end.")
        })?;
        Ok(Self { workspace, config, cancel, person, git, _lock })
    }

    /// Finishes a landing that was cut short, if there is one and its branch has not moved since.
    pub fn finish_interrupted(&self) -> Result<Option<Landing>> {
        let Some(intent) = Intent::read(&self.git)? else { return Ok(None) };
        let has_arrived =
            self.git.tip_of(&intent.onto)?.is_some_and(|tip| self.git.contains(&tip, &intent.to));
        let may_go_on = self.git.branch()? == intent.onto && self.git.head()? == intent.from;
        if !has_arrived && !may_go_on {
            return checkout::forget_if_traceless(&self.git, &intent).map(|()| None);
        }
        if !has_arrived {
            checkout::require_room(&self.git, &intent, true)?;
            checkout::advance(&self.git, &intent)?;
            checkout::fill_gaps(&self.git, &intent)?;
        }
        let mut landing = Landing {
            run_id: intent.runs.first().cloned(),
            branch: intent.name.clone(),
            ..Landing::default()
        };
        landing.remarks.push("This finished a landing that was cut short.".into());
        self.conclude(&intent, &mut landing).map(|()| Some(landing))
    }

    /// Refuses while a landing that could not be finished has left files in the checkout.
    pub fn require_none_interrupted(&self) -> Result<()> {
        match intent::describe(&self.git) {
            Some(words) => Err(Error::new(Code::WrongState, words)
                .hint("Some of its files are in your checkout already, uncommitted.")),
            None => Ok(()),
        }
    }

    /// A refusal is in the landing's `error`.
    pub fn land(&self, source: &mut Source, manner: Manner) -> Landing {
        let run_id = source.run.as_ref().map(|run| run.id.to_string());
        let mut landing = Landing { run_id, branch: source.name.clone(), ..Landing::default() };
        landing.error = self.try_land(source, manner, &mut landing).err();
        let repaired = landing.clash.as_ref().and_then(|_| source.repaired(self.workspace).ok()?);
        match repaired.map(|mut it| self.land_repair(&mut it, landing.run_id.clone(), manner)) {
            Some(second) if second.clash.is_none() => second,
            _ => landing,
        }
    }

    /// Lands the work of the run `of` as another run has repaired its merge.
    pub fn land_repair(
        &self,
        repaired: &mut Source,
        of: Option<String>,
        manner: Manner,
    ) -> Landing {
        let id = repaired.run.as_ref().map(|run| run.id.to_string());
        let remarks = Vec::from_iter(id.iter().map(|id| format!("Run {id} repaired the merge.")));
        let mut landing = Landing {
            run_id: of.or(id),
            branch: repaired.name.clone(),
            remarks,
            ..Landing::default()
        };
        landing.error = self.try_land(repaired, manner, &mut landing).err();
        landing
    }

    fn try_land(&self, source: &mut Source, manner: Manner, landing: &mut Landing) -> Result<()> {
        let (git, onto) = (&self.git, checkout::current_branch(&self.git, source)?);
        landing.onto = onto.clone();
        let _held = source.hold(self.workspace, self.config, self.cancel)?;
        let from = git.head()?;
        let cargo = source.cargo(self.workspace, &from)?;
        let mut intent = Intent {
            name: source.name.clone(),
            tip: source.tip.clone(),
            runs: cargo.runs.iter().map(|run| run.id.to_string()).collect(),
            accepted: Vec::new(),
            onto,
            to: from.clone(),
            from,
        };
        if cargo.is_landed {
            let since =
                cargo.squash.map(|it| format!(", since commit {it:.10}")).unwrap_or_default();
            landing.remarks.push(format!("{} had it already{since}.", code(&intent.onto)));
            return self.conclude(&intent, landing);
        }
        landing.deferred = cargo.deferred.clone();
        match cargo.passengers.clone() {
            Some(passengers) if manner.unnamed => landing.deferred.push(passengers),
            passengers => {
                landing.remarks.extend(passengers.map(|it| format!("Note: {}.", it.message)))
            }
        }
        let site = merge::Merger {
            workspace: self.workspace,
            config: self.config,
            cancel: self.cancel,
            mends: manner.repair,
        };
        let form = if manner.squash { merge::Form::Squash } else { merge::Form::Commit };
        let merged = match site.merge(&intent.from, source, &cargo, form)? {
            Ok(merged) => merged,
            Err(clash) => {
                (landing.conflicts, landing.clash) = (clash.conflicts.clone(), Some(clash));
                return Err(conflict(landing));
            }
        };
        intent.to = merged.commit.clone();
        checkout::require_room(git, &intent, false)?;
        landing.proof = site.prove(merged, &intent.from, source, &cargo)?;
        landing.clash = merge::Clash::of_failure(git, &intent.from, &intent.to, &landing.proof)?;
        require_proven(landing, manner)?;

        if git.branch()? != intent.onto || git.head()? != intent.from {
            return Err(Error::new(
                Code::Stale,
                format!("{} moved while the merge was being proven", code(&intent.onto)),
            )
            .hint("Nothing of it was landed. Run the same command again."));
        }
        checkout::require_room(git, &intent, false)?;
        let seen = landing
            .deferred
            .iter()
            .map(|it| &it.message)
            .chain(landing.proof.holds.iter().map(|it| &it.message));
        intent.accepted = seen.cloned().collect();
        git.try_moving(&intent.onto, &intent.from, &intent.to)?;
        intent.write(git)?;
        checkout::advance(git, &intent)
            .or_else(|error| checkout::give_up(git, &intent).and(Err(error)))?;
        self.conclude(&intent, landing)
    }

    /// Follows the branch's move. Doing it twice is harmless.
    fn conclude(&self, intent: &Intent, landing: &mut Landing) -> Result<()> {
        (landing.landed, landing.onto, landing.commit) =
            (true, intent.onto.clone(), Some(intent.to.clone()));
        for id in &intent.runs {
            landing.remarks.extend(tidy::after_landing(
                self.workspace,
                self.config,
                self.person.name(),
                id,
                intent,
            )?);
        }
        let trees = [&intent.from, &intent.to].map(|commit| self.git.tree_of(commit));
        if let [Ok(old), Ok(new)] = &trees
            && crate::scratch::dependencies_differ(&self.git, old, new)?
        {
            landing
                .remarks
                .push("The dependencies have changed, so install them in your checkout.".into());
        }
        Intent::clear(&self.git)?;
        if intent.from != intent.to {
            self.git.announce_merge();
        }
        Ok(())
    }
}

fn conflict(landing: &Landing) -> Error {
    let Landing { branch, onto, conflicts, .. } = landing;
    Error::new(
        Code::Conflict,
        format!("{} conflicts with {} in {}", code(branch), code(onto), listed(conflicts)),
    )
    .hint(format!("Nothing of it was landed. Add --repair to have an agent resolve it, or use `git merge {branch}`."))
}

fn require_proven(landing: &Landing, manner: Manner) -> Result<()> {
    let (branch, proof) = (code(&landing.branch), &landing.proof);
    if let Some(failure) = proof.failures.first() {
        let message = format!(
            "{branch} fails once it is merged into {}: {}",
            code(&landing.onto),
            failure.message
        );
        return Err(Error::new(Code::Regression, message).hint(
            "Nothing of it was landed. Add --repair to have an agent fix it, or fix it on the branch.",
        ));
    }
    if !manner.accept && (proof.verdict == Conclusion::Look || !landing.deferred.is_empty()) {
        let name = landing.run_id.as_ref().unwrap_or(&landing.branch);
        let squash = if manner.squash { " --squash" } else { "" };
        return Err(Error::new(Code::Held, format!("{branch} needs a look before it lands")).hint(
            format!(
                "Nothing of it was landed. If all that is right, run `banyan land {name}{squash} --accept`."
            ),
        ));
    }
    Ok(())
}
