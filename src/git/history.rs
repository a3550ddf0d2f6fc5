//! What a repository holds, and what has lately happened to it.

use std::collections::BTreeSet;

use super::{Git, fields, run};
use crate::model::{RepoPath, Result};

impl Git {
    /// Tracked files, and untracked ones that are not ignored.
    pub fn files(&self) -> Result<BTreeSet<RepoPath>> {
        self.paths(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    }

    /// Whether a file of `tree` that matches `among` has one of these as a word. Prose and ignore rules do not count.
    pub fn mentions(&self, tree: &str, words: &[&str], among: &str) -> bool {
        let mut grep = self.command(["--no-literal-pathspecs", "grep", "-qIwF"]);
        grep.args(words.iter().flat_map(|word| ["-e", word])).args([tree, "--", among]);
        run(grep.args([":!*.md", ":!*.rst", ":!*ignore"]), &[]).is_ok()
    }

    /// Short hash, date and subject, newest first.
    pub fn recent_commits(&self, most: usize) -> Result<Vec<String>> {
        let output = self.log(most, &["--format=%h %as %s"])?;
        Ok(fields(&output).map(|line| String::from_utf8_lossy(line).into_owned()).collect())
    }

    /// A path once for each of the last `commits` commits that changed it.
    pub fn recently_changed(&self, commits: usize) -> Result<Vec<RepoPath>> {
        let output = self.log(commits, &["--format=", "--name-only", "--no-renames", "--root"])?;
        Ok(fields(&output).map(RepoPath::new).collect())
    }

    fn log(&self, most: usize, options: &[&str]) -> Result<Vec<u8>> {
        let mut command = self.command(["log", "-z", "--no-show-signature", "--no-color", "-n"]);
        run(command.arg(most.to_string()).args(options), &[])
    }
}
