//! Makes a merge in a scratch worktree, and proves it there.

use super::source::{Cargo, Source};
use crate::boundary::Boundary;
use crate::evidence::{Bench, Proof, Subject, Trial};
use crate::fs;
use crate::git::{Change, Git, Tree, new_sides, old_sides};
use crate::markdown::code;
use crate::model::{Argv, Code, Error, Remark, RepoPath, Result, text};
use crate::process::Cancel;
use crate::scratch;
use crate::workspace::{Config, Workspace};

/// The checkout whose dependencies a merge's worktree gets.
pub struct Merger<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a Config,
    pub cancel: &'a Cancel,
    /// Whether a changelog keeps the new lines of both sides, whoever wrote them.
    pub mends: bool,
}

/// What kind of commit a merge becomes.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A merge commit, unless the branch can simply move forward.
    Commit,
    Squash,
    /// One that no hook sees and no branch gets, to try what comes next on.
    Scratch,
}

/// A merge that cannot land as it is.
pub struct Clash {
    pub onto: String,
    /// Its files, with git's markers where they conflict.
    pub tree: Tree,
    pub conflicts: Vec<RepoPath>,
    /// What fails; or a manifest with its markers, which `tree` has as `onto` does so that it installs.
    pub faults: Vec<Remark>,
}

/// A merge that is committed, and on no branch yet.
pub struct Merged {
    pub commit: String,
    trial: Trial,
}

impl Clash {
    /// `None` unless the proof of `merged` has a failure.
    pub fn of_failure(git: &Git, onto: &str, merged: &str, proof: &Proof) -> Result<Option<Self>> {
        let (tree, faults) = (git.tree_of(merged)?, proof.failures.clone());
        Ok((!faults.is_empty()).then(|| Self {
            onto: onto.into(),
            tree,
            conflicts: Vec::new(),
            faults,
        }))
    }

    pub fn describe(&self) -> String {
        match self.faults.first().filter(|_| self.conflicts.is_empty()) {
            Some(fault) => format!("it fails once it is merged: {}", fault.message),
            None => format!("it conflicts in {}", crate::markdown::listed(&self.conflicts)),
        }
    }
}

impl Merger<'_> {
    /// The commit is made with the user's hooks and
    /// signing, and before the checks, since a hook may change files.
    pub fn merge(
        &self,
        onto: &str,
        source: &Source,
        cargo: &Cargo,
        form: Form,
    ) -> Result<Result<Merged, Clash>> {
        let is_forward = form != Form::Squash
            && cargo.parent.as_ref() == Some(&source.tip)
            && cargo.squashed.is_empty()
            && self.workspace.git()?.contains(&source.tip, onto);
        let start = if is_forward { &source.tip } else { onto };
        let mut trial = Trial::open(self.workspace, self.config, (start, None), self.cancel)?;
        if let Some(run) = &source.run {
            let is_sandboxed = run.state()?.isolation().is_some() && self.config.sandboxed();
            trial = trial.for_run(self.workspace, is_sandboxed)?;
        }
        if is_forward {
            return Ok(Ok(Merged { commit: source.tip.clone(), trial }));
        }
        let conflicts = self.combine(&mut trial, onto, source, cargo)?;
        if !conflicts.is_empty() {
            return self.clash(&trial.git(), onto, conflicts).map(Err);
        }
        let git = trial.git();
        if form == Form::Scratch {
            let commit =
                git.bookkeeping_commit(&git.staged_tree()?, &[onto.into(), source.tip.clone()])?;
            git.set_merging(None)?;
            return git.detach(&commit).map(|()| Ok(Merged { commit, trial }));
        }
        let parent = cargo.parent.as_deref().filter(|_| form != Form::Squash);
        git.set_merging(parent)?;
        git.commit_staged(&message(source, cargo, parent.is_some())).map_err(|refusal| {
            match refusal.code {
                Code::Cancelled => refusal,
                _ => Error { code: Code::CommitRefused, ..refusal },
            }
        })?;
        Ok(Ok(Merged { commit: git.head()?, trial }))
    }

    fn clash(&self, git: &Git, onto: &str, conflicts: Vec<RepoPath>) -> Result<Clash> {
        git.resolve_as_on_disk(&conflicts)?;
        let (marked, locks) = (git.staged_tree()?, self.config.lock_files());
        let mut manifests = git.diff(&git.tree_of(onto)?, &marked)?;
        manifests
            .retain(|it| conflicts.contains(&it.path) && scratch::is_manifest(it.path.as_path()));
        let shown = |change: &Change| {
            let text = fs::read_text(&git.top().join(change.path.as_path()), fs::MIB).ok()?;
            let message = format!(
                "{} is left as it was before the merge; merged, it reads",
                code(&change.path)
            );
            Some(Remark::new("conflict", message).showing(text))
        };
        let faults = manifests
            .iter()
            .filter(|it| !locks.is_match(it.path.as_path()))
            .filter_map(shown)
            .collect();
        Ok(Clash {
            onto: onto.into(),
            tree: git.with_sides(&marked, &old_sides(&manifests))?,
            conflicts,
            faults,
        })
    }

    /// Leaves the merge in the files and the index, on the commit `onto`. Returns the conflicts.
    fn combine(
        &self,
        trial: &mut Trial,
        onto: &str,
        source: &Source,
        cargo: &Cargo,
    ) -> Result<Vec<RepoPath>> {
        let git = trial.git();
        let ours = git.tree_of(onto)?;
        // The set-up may have changed a file that the merge changes too.
        git.fill(Some(&ours), &git)?;
        if !cargo.squashed.is_empty() {
            // Git must be told that those commits are there, or it would apply them a second time.
            git.detach(
                &git.bookkeeping_commit(
                    &ours,
                    &[&[onto.to_owned()], &cargo.squashed[..]].concat(),
                )?,
            )?;
        }
        let locks = self.config.lock_files();
        let mut conflicts = git.start_merge(&source.tip)?;
        for path in conflicts
            .clone()
            .iter()
            .filter(|it| (self.mends || cargo.is_queued) && is_changelog(it))
        {
            if git.keep_both(path)? {
                conflicts.retain(|other| other != path);
            }
        }
        git.detach(onto)?;
        if !conflicts
            .iter()
            .all(|path| locks.is_match(path.as_path()) && scratch::is_manifest(path.as_path()))
        {
            return Ok(conflicts);
        }
        // A lock file is not merged as text: ours is brought up to the merged manifests.
        let mut brought = git.diff(&ours, &git.tree_of(&source.tip)?)?;
        brought.retain(|change| conflicts.contains(&change.path));
        git.put_staged(&old_sides(&brought))?;
        let merged = git.staged_tree()?;
        trial.show(&merged)?;
        let mut renewed = git.diff(&merged, &git.snapshot()?)?;
        renewed.retain(|change| conflicts.contains(&change.path));
        git.put_staged(&new_sides(&renewed))?;
        Ok(if renewed.len() == conflicts.len() { Vec::new() } else { conflicts })
    }

    /// The units' checks and the repository's tests, against what the tests say of `onto`.
    pub fn prove(
        &self,
        merged: Merged,
        onto: &str,
        source: &Source,
        cargo: &Cargo,
    ) -> Result<Proof> {
        let (git, top) = (self.workspace.git()?, merged.trial.worktree().path().to_owned());
        let of_run = source.run.as_ref().map(|run| run.state()).transpose()?;
        let of_run = of_run.as_ref().and_then(|state| state.flow.as_ref()?.test_command.clone());
        // The branch must not choose the command that judges it, unless there is no other.
        let suite = self.workspace.test_command(self.config).or(of_run);
        let suite = suite.or(Workspace::discover(&top)?.test_command(self.config));
        let suites: Vec<Argv> = suite.into_iter().map(|suite| suite.argv).collect();
        let waived = Boundary::new(
            cargo.vouched.iter().map(|path| String::from_utf8_lossy(path.as_bytes())),
        )?;
        let trees = (&git.tree_of(onto)?, &git.tree_of(&merged.commit)?);
        let subject = Subject::new(&git, self.config, trees, &waived)?;
        let commands = [&suites[..], &cargo.verify].concat();
        merged.trial.worktree().require_apart(&commands, self.cancel)?;
        let mut bench = Bench::on(merged.trial);
        let mut proof = Proof::of(&subject, &mut bench, &suites, &cargo.verify)?;
        let state = source.run.as_ref().map(|run| run.state()).transpose()?;
        let mends = state.as_ref().and_then(|it| it.mending());
        // A repair was free to rewrite the files that conflict, so any loss of either side's tests is held.
        if let Some(mends) =
            mends.filter(|it| !it.conflicts.is_empty() && proof.failures.is_empty())
        {
            for side in [onto, &mends.tip] {
                let mut resolved = git.diff(&git.tree_of(side)?, trees.1)?;
                resolved.retain(|change| mends.conflicts.contains(&change.path));
                let (old, none) =
                    (git.with_sides(trees.1, &old_sides(&resolved))?, Boundary::default());
                let doubts = Subject::new(&git, self.config, (&old, trees.1), &none)?
                    .doubts(&mut bench, &commands, &commands)?;
                let losses = doubts
                    .holds
                    .into_iter()
                    .chain(doubts.notes.into_iter().filter(|it| it.kind != "by-text"));
                let losses = Vec::from_iter(losses.filter(|it| !proof.holds.contains(it)));
                proof.holds.extend(losses);
            }
        }
        proof.concluded().graded(&subject, &mut bench, &[&cargo.verify[..], &suites].concat())
    }
}

fn is_changelog(path: &RepoPath) -> bool {
    let name = path.as_path().file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_prose = path.as_path().extension().is_none_or(|it| {
        ["md", "rst", "txt", "adoc"].iter().any(|kind| it.eq_ignore_ascii_case(kind))
    });
    is_prose
        && ["changelog", "changes", "history", "news", "releasenotes"]
            .contains(&&*name.replace(['-', '_'], ""))
}

fn message(source: &Source, cargo: &Cargo, is_merge: bool) -> String {
    if is_merge {
        return format!("Merge branch '{}'", source.name);
    }
    let title = source.objective.as_ref().or(cargo.subjects.first()).unwrap_or(&source.name);
    let parts = String::from_iter(cargo.subjects.iter().map(|subject| format!("- {subject}\n")));
    let title = text::clip(title.lines().next().unwrap_or_default(), 72);
    text::printable(&format!("{title}\n\nSquashed from {}:\n{parts}", source.name))
}
