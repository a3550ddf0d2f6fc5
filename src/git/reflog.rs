//! What git's logs of `HEAD` and of the stash say happened.

use serde::{Deserialize, Serialize};

use super::{Git, Tree, fields, line, run};
use crate::model::Result;

/// How far back the log of `HEAD` is read. A rebase adds an entry for each of its commits.
const MOST_MOVES: &str = "--max-count=2000";

/// One entry of the stash.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stash {
    pub commit: String,
    pub message: String,
}

impl Git {
    /// Newest first: the commit that each entry moved to, and its message.
    fn reflog(&self, name: &str) -> Result<Vec<(String, String)>> {
        let mut log = self.command(["log", "--walk-reflogs", "-z", "--no-show-signature"]);
        let output =
            run(log.args(["--format=%H %gs", "--ignore-missing", MOST_MOVES, name, "--"]), &[])?;
        let entry = |record: &[u8]| {
            let record = String::from_utf8_lossy(record);
            record.split_once(' ').map(|(commit, message)| (commit.into(), message.into()))
        };
        Ok(fields(&output).filter_map(entry).collect())
    }

    /// The pulls, merges and rebases since `HEAD` was last at `commit`, oldest first: each with the
    /// commit before it and the one after.
    pub fn pulls_since(&self, commit: &str) -> Result<Vec<(String, String)>> {
        let log = self.reflog("HEAD")?;
        // A rebase passes through commits at which HEAD has been before.
        let is_start = |(to, message): &(String, String)| {
            to == commit && !message.contains("(start)") && !message.contains("(pick)")
        };
        let since = log.iter().position(is_start).map_or(&[][..], |at| &log[..=at]);
        let mut pulls: Vec<(String, String)> = Vec::new();
        for [(to, message), (from, _)] in since.windows(2).rev().flat_map(<&[_; 2]>::try_from) {
            let verbs = ["pull", "merge", "rebase", "commit (merge)"];
            match pulls.last_mut() {
                _ if !verbs.iter().any(|verb| message.starts_with(verb)) => {}
                Some((_, end)) if end == from => *end = to.clone(),
                _ => pulls.push((from.clone(), to.clone())),
            }
        }
        Ok(pulls)
    }

    /// The files of the commit that `HEAD` was on at that time, or as near to it as its log goes.
    pub fn tree_at(&self, time: std::time::SystemTime) -> Option<Tree> {
        self.tree_of(&format!("HEAD@{{{}}}", humantime::format_rfc3339_seconds(time))).ok()
    }

    /// Newest first.
    pub fn stash(&self) -> Result<Vec<Stash>> {
        let entries = self.reflog("refs/stash")?.into_iter();
        Ok(entries.map(|(commit, message)| Stash { commit, message }).collect())
    }

    /// Puts an entry on top of the stash.
    pub fn store_stash(&self, entry: &Stash) -> Result<()> {
        let mut update = self.command(["update-ref", "--create-reflog", "-m", &entry.message]);
        line(update.args(["refs/stash", &entry.commit])).map(drop)
    }
}
