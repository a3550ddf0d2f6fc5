//! Which paths changed, between commits and in the working tree.

use std::collections::{BTreeMap, BTreeSet};

use super::{EVERY_SUBMODULE, Git, Side, fields, run};
use crate::model::{Code, Error, RepoPath, Result};

const NAMES: [&str; 6] = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", EVERY_SUBMODULE];

/// Which changes `check-boundary` judges.
pub enum Scope<'a> {
    /// From the merge base to the head, and uncommitted work if the head is the current commit.
    Since {
        base: &'a str,
        head: Option<&'a str>,
    },
    Staged,
}

impl Git {
    pub fn changed(&self, scope: &Scope) -> Result<BTreeSet<RepoPath>> {
        let Scope::Since { base, head } = *scope else {
            return Ok(self.staged()?.into_iter().map(|change| change.path).collect());
        };
        let (committed, uncommitted) = std::thread::scope(|threads| {
            let committed = threads.spawn(|| self.committed(base, head.unwrap_or("HEAD")));
            let is_current = head.map_or(Ok(true), |head| Ok(self.resolve(head)? == self.head()?));
            let uncommitted = match is_current {
                Ok(true) => self.uncommitted(),
                other => other.map(|_| BTreeSet::new()),
            };
            (committed.join().expect("asking git does not panic"), uncommitted)
        });
        let mut paths = committed?;
        paths.append(&mut uncommitted?);
        Ok(paths)
    }

    fn committed(&self, base: &str, head: &str) -> Result<BTreeSet<RepoPath>> {
        let commits = [base, head].map(|revision| format!("{revision}^{{commit}}"));
        let args =
            [&NAMES[..], &["--merge-base", "--end-of-options", &commits[0], &commits[1], "--"]]
                .concat();
        // `a..b` would be read as a range, and compare something that was not asked for.
        let is_range = [base, head].iter().any(|name| name.contains("..") || name.starts_with('^'));
        let found =
            if is_range { Err(Error::usage("a range is not a commit")) } else { self.paths(&args) };
        found.or_else(|error| {
            self.head()?;
            let (from, to) = (self.resolve(base)?, self.resolve(head)?);
            match super::line(&mut self.command(["merge-base", &from, &to])) {
                // Criss-cross merges have several bases, which `--merge-base` refuses to pick from.
                Ok(fork) if !is_range => self.paths(&[&NAMES[..], &[&fork, &to]].concat()),
                Ok(_) => Err(error),
                Err(_) => Err(Error::new(Code::Git, format!("{base} and {head} have no merge base here"))
                    .hint("In a shallow clone, run `git fetch --unshallow`; otherwise give a base that shares history with the head.")),
            }
        })
    }

    pub fn ignores(&self, path: &RepoPath) -> bool {
        let mut command = self.command(["--no-literal-pathspecs", "check-ignore", "--quiet", "--"]);
        run(command.arg(std::path::Path::new(".").join(path.as_path())), &[]).is_ok()
    }

    /// Staged, unstaged and untracked paths.
    pub fn uncommitted(&self) -> Result<BTreeSet<RepoPath>> {
        Ok(self.uncommitted_over()?.into_keys().collect())
    }

    /// The same, each with what `HEAD` and the index hold there, if git tracks it.
    pub fn uncommitted_over(&self) -> Result<BTreeMap<RepoPath, Vec<Side>>> {
        let mut status = self.command(["status", "--porcelain=v2", "-z", "-uall", "--no-renames"]);
        let output = run(status.arg(EVERY_SUBMODULE), &[])?;
        let entry = |record: &[u8]| {
            let fields_before = match record[0] {
                b'1' => 8,
                b'u' => 10,
                b'?' => 1,
                _ => return None,
            };
            let words = Vec::from_iter(record.splitn(fields_before + 1, |&byte| byte == b' '));
            let word = |at: usize| String::from_utf8_lossy(words[at]);
            let sides = [(3, 6), (4, 7)].into_iter().filter(|_| record[0] == b'1');
            let sides = sides.map(|(mode, id)| Side::new(&word(mode), &word(id)));
            Some((RepoPath::new(words.last()?), sides.collect()))
        };
        Ok(fields(&output).filter_map(entry).collect())
    }

    pub(super) fn paths(&self, args: &[&str]) -> Result<BTreeSet<RepoPath>> {
        Ok(fields(&run(&mut self.command(args), &[])?).map(RepoPath::new).collect())
    }
}
