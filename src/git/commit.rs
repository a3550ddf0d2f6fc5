//! Commits chosen files, leaving whatever else is staged as it is.

use super::{Git, line, nul_joined, run};
use crate::model::{RepoPath, Result};

const FROM_STDIN: [&str; 2] = ["--pathspec-from-file=-", "--pathspec-file-nul"];

impl Git {
    /// Returns the new commit, or `None` when `paths` hold nothing to commit. The user's hooks run.
    pub fn commit_only(&self, paths: &[RepoPath], message: &str) -> Result<Option<String>> {
        let uncommitted = self.uncommitted()?;
        let paths: Vec<&RepoPath> =
            paths.iter().filter(|path| uncommitted.contains(path)).collect();
        if paths.is_empty() {
            return Ok(None);
        }
        let untracked = self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let new = nul_joined(paths.iter().copied().filter(|path| untracked.contains(path)));
        let on = |args: &[&str], paths: &[u8]| match paths {
            [] => Ok(()),
            _ => run(self.with_hooks(&["--literal-pathspecs"]).args(args).args(FROM_STDIN), paths)
                .map(drop),
        };
        on(&["add", "--intent-to-add"], &new)?;
        let paths = nul_joined(paths);
        if let Err(refused) = on(&["commit", "--only", "--quiet", "-m", message], &paths) {
            on(&["rm", "--cached", "--quiet", "--force"], &new)?;
            return Err(refused);
        }
        // What a hook reformats and adds goes into the commit, but not into the index.
        on(&["reset", "--quiet"], &paths)?;
        line(&mut self.command(["rev-parse", "--short", "HEAD"])).map(Some)
    }
}
