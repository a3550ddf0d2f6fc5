//! Makes a merge in a scratch worktree, and proves it there.

use super::source::{Cargo, Source};
use crate::boundary::Boundary;
use crate::evidence::{Bench, Proof, Subject, Trial};
use crate::git::{new_sides, old_sides};
use crate::model::{Argv, Code, Error, RepoPath, Result, text};
use crate::process::Cancel;
use crate::scratch;
use crate::workspace::{Config, Workspace};

/// The checkout whose dependencies a merge's worktree gets.
pub struct Merger<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a Config,
    pub cancel: &'a Cancel,
}

/// What kind of commit a merge becomes.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A merge commit, unless the branch can simply move forward.
    Commit,
    Squash,
}

/// A merge that is committed, and on no branch yet.
pub struct Merged {
    pub commit: String,
    trial: Trial,
}

impl Merger<'_> {
    /// The inner error holds the files that conflict. The commit is made with the user's hooks and
    /// signing, and before the checks, since a hook may change files.
    pub fn merge(
        &self,
        onto: &str,
        source: &Source,
        cargo: &Cargo,
        form: Form,
    ) -> Result<Result<Merged, Vec<RepoPath>>> {
        let is_forward = form == Form::Commit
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
            return Ok(Err(conflicts));
        }
        let git = trial.git();
        git.set_merging(Some(&*source.tip).filter(|_| form != Form::Squash))?;
        git.commit_staged(&message(source, cargo, form)?).map_err(|refusal| {
            match refusal.code {
                Code::Cancelled => refusal,
                _ => Error { code: Code::CommitRefused, ..refusal },
            }
        })?;
        Ok(Ok(Merged { commit: git.head()?, trial }))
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
        let conflicts = git.start_merge(&source.tip)?;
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
        Proof::of(&subject, &mut bench, &suites, &cargo.verify)?.graded(
            &subject,
            &mut bench,
            &[&cargo.verify[..], &suites].concat(),
        )
    }
}

fn message(source: &Source, cargo: &Cargo, form: Form) -> Result<String> {
    if form != Form::Squash {
        return Ok(format!("Merge branch '{}'", source.name));
    }
    let objective =
        source.run.as_ref().map(|run| run.state()?.flow().map(|flow| flow.objective.clone()));
    let title =
        objective.transpose()?.or(cargo.subjects.first().cloned()).unwrap_or(source.name.clone());
    let parts = String::from_iter(cargo.subjects.iter().map(|subject| format!("- {subject}\n")));
    let title = text::clip(title.lines().next().unwrap_or_default(), 72);
    Ok(text::printable(&format!("{title}\n\nSquashed from {}:\n{parts}", source.name)))
}
