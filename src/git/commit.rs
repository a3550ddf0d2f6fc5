//! Commits chosen files as a plain `git commit` would, leaving whatever else is staged as it is.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use super::{Git, line, nul_joined, run};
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
        let untracked = self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let new = nul_joined(paths.iter().copied().filter(|path| untracked.contains(path)));
        let on = |args: &[&str], paths: &[u8]| {
            let from_stdin = ["--pathspec-from-file=-", "--pathspec-file-nul"];
            match paths {
                [] => Ok(()),
                _ => run(self.command(args).args(from_stdin), paths).map(drop),
            }
        };
        on(&["add", "--sparse", "--intent-to-add"], &new)?;
        if let Err(refused) = self.commit(&paths, message) {
            on(&["rm", "--sparse", "--cached", "--quiet", "--force"], &new)?;
            return Err(refused);
        }
        // What a hook reformats and adds goes into the commit, but not into the index.
        on(&["reset", "--quiet"], &nul_joined(paths))?;
        line(&mut self.command(["rev-parse", "--short", "HEAD"])).map(Some)
    }

    fn commit(&self, paths: &[&RepoPath], message: &str) -> Result<()> {
        let failed = failed("create a file in", Path::new("TMPDIR"));
        // Each path says that it is literal, because hooks would inherit an option that said so.
        let literal = |path: &&RepoPath| [b":(literal)", path.as_bytes(), b"\0"].concat();
        let list = tempfile::NamedTempFile::new().map_err(&failed)?;
        std::fs::write(&list, paths.iter().flat_map(literal).collect::<Vec<_>>())
            .map_err(&failed)?;

        let before = self.head()?;
        let args = ["commit", "--only", "--quiet", "--message", message, "--pathspec-file-nul"];
        let list = [OsStr::new("--pathspec-from-file"), list.path().as_os_str()];
        let (exit, said) = self.run_as_typed(&[&args.map(OsStr::new)[..], &list].concat())?;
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
        Exit::Code(_) => ("git refused the commit".into(), "Mend what git or its hook names."),
    };
    let message = if words.is_empty() { what } else { format!("{what}: {words}") };
    Error::new(Code::Git, message).hint(hint)
}
