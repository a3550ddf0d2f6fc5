//! Commits chosen files as a plain `git commit` would, leaving whatever else is staged as it is.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use super::{EVERY_SUBMODULE, Git, Side, Tree, is_repository, line, nul_joined, run};
use crate::model::{Code, Error, RepoPath, Result, failed, text};
use crate::process::Exit;

impl Git {
    /// Returns the new commit, or `None` when `paths` hold nothing to commit. The user's hooks run,
    /// and a signing key may ask for its passphrase. After an error, the index is as it was.
    pub fn commit_only(&self, paths: &[RepoPath], message: &str) -> Result<Option<String>> {
        let uncommitted = self.uncommitted()?;
        let paths: Vec<&RepoPath> =
            paths.iter().filter(|path| uncommitted.contains(path)).collect();
        if paths.is_empty() {
            return Ok(None);
        }
        self.require_recordable(&paths)?;
        let staged = self.paths(&[
            "diff-index",
            "--cached",
            "--name-only",
            "-z",
            EVERY_SUBMODULE,
            "HEAD",
            "--",
        ])?;
        let untracked = self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let new = nul_joined(paths.iter().copied().filter(|path| untracked.contains(path)));
        let on = |args: &[&str], paths: &[u8]| {
            let from_stdin = ["--pathspec-from-file=-", "--pathspec-file-nul"];
            match paths {
                [] => Ok(()),
                _ => run(self.command(args).args(from_stdin), paths).map(drop),
            }
        };
        let before = self.head()?;
        on(&["add", "--sparse", "--intent-to-add"], &new)?;
        if let Err(refused) = self.commit(&paths, message, &before) {
            on(&["reset", "--quiet"], &new)?;
            return Err(refused);
        }
        // What a hook adds goes into the commit but not into the index, from where the person's next
        // commit would undo it.
        let committed = self.committed_since(&before)?;
        let added = committed.iter().map(|it| &it.path).filter(|path| !staged.contains(path));
        on(&["reset", "--quiet"], &nul_joined(paths.into_iter().chain(added)))?;
        line(&mut self.command(["rev-parse", "--short", "HEAD"])).map(Some)
    }

    /// In a worktree where nobody else stages anything: commits `paths` as `tree` has them.
    pub fn commit_from(
        &self,
        tree: &Tree,
        paths: &[RepoPath],
        message: &str,
    ) -> Result<Option<String>> {
        let head = self.tree_of("HEAD")?;
        let mut changes = self.diff(&head, tree)?;
        changes.retain(|change| paths.contains(&change.path));
        for change in changes.iter().filter(|change| change.new.is_submodule()) {
            self.require_recordable(&[&change.path])?;
        }
        if changes.is_empty() {
            return Ok(None);
        }
        self.stage(&self.with_changes(&head, &changes)?)?;
        self.commit_staged(message).map(Some).or_else(|refusal| self.stage(&head).and(Err(refusal)))
    }

    /// Commits the index, even if that changes nothing. Returns the commit.
    pub fn commit_staged(&self, message: &str) -> Result<String> {
        let args = ["commit", "--quiet", "--allow-empty", "--message", message];
        self.commit_as_typed(&args.map(OsStr::new), &self.head()?)?;
        line(&mut self.command(["rev-parse", "--short", "HEAD"]))
    }

    /// Gives the index these sides.
    pub fn put_staged(&self, sides: &BTreeMap<RepoPath, Side>) -> Result<()> {
        self.put(&self.git_dir.join("index"), &super::snapshot::changes_to(sides.clone()))
    }

    /// A commit of chosen paths takes each as it finds it on disk, and so would leave these out.
    fn require_recordable(&self, paths: &[&RepoPath]) -> Result<()> {
        let seen = self.files()?;
        for path in paths {
            let whole = self.top.join(path.as_path());
            let Ok(meta) = whole.symlink_metadata() else { continue };
            let why = match meta.is_dir() {
                true if !is_repository(&whole) => "has become a folder",
                true if self.edited_submodule(path)?.is_some() => {
                    "is a submodule with uncommitted edits"
                }
                false if !seen.contains(path) => "is no longer tracked, but still on disk",
                _ => continue,
            };
            let message = format!("{path} {why}, which a commit of chosen files cannot record");
            return Err(Error::new(Code::Git, message).hint("Commit this change yourself."));
        }
        Ok(())
    }

    fn commit(&self, paths: &[&RepoPath], message: &str, before: &str) -> Result<()> {
        let failed = failed("create a file in", Path::new("TMPDIR"));
        // Each path says that it is literal, because hooks would inherit an option that said so.
        let literal = |path: &&RepoPath| [b":(literal)", path.as_bytes(), b"\0"].concat();
        let list = tempfile::NamedTempFile::new().map_err(&failed)?;
        std::fs::write(&list, paths.iter().flat_map(literal).collect::<Vec<_>>())
            .map_err(&failed)?;

        let args = ["commit", "--only", "--quiet", "--message", message, "--pathspec-file-nul"];
        let list = [OsStr::new("--pathspec-from-file"), list.path().as_os_str()];
        self.commit_as_typed(&[&args.map(OsStr::new)[..], &list].concat(), before)
    }

    fn commit_as_typed(&self, args: &[&OsStr], before: &str) -> Result<()> {
        let (exit, said) = self.run_as_typed(args)?;
        match exit {
            Exit::Code(0) => Ok(()),
            // It was stopped in a hook that runs once the commit is made.
            Exit::TimedOut | Exit::Code(129..) if self.head()? != before => Ok(()),
            _ if self.cancel.is_cancelled() => Err(Error::cancelled()),
            _ => Err(refusal(exit, self.patience, &said)),
        }
    }
}

fn refusal(exit: Exit, patience: Duration, said: &[u8]) -> Error {
    let words = text::tail(String::from_utf8_lossy(said).trim(), 2000);
    let (what, hint) = match exit {
        Exit::TimedOut => (
            format!("git commit did not end within {}", humantime::format_duration(patience)),
            "A hook or a signing key may be waiting for input. Unlock the key, or raise verify_timeout.",
        ),
        Exit::Code(_) => ("git refused the commit".into(), "Fix what git or its hook names."),
    };
    let message = if words.is_empty() { what } else { format!("{what}: {words}") };
    Error::new(Code::Git, message).hint(hint)
}
