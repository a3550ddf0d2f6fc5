//! What trees hold, and how two of them differ.

use std::collections::BTreeMap;

use super::{Change, EVERY_SUBMODULE, Git, Side, Tree, fields, line, run};
use crate::model::{RepoPath, Result};

impl Git {
    pub fn tree_of(&self, commit: &str) -> Result<Tree> {
        line(&mut self.command(["rev-parse", "--verify", &format!("{commit}^{{tree}}")])).map(Tree)
    }

    /// What the index holds.
    pub fn staged_tree(&self) -> Result<Tree> {
        line(&mut self.command(["write-tree", "--missing-ok"])).map(Tree)
    }

    /// A plain file with these bytes.
    pub fn store(&self, bytes: &[u8]) -> Result<Side> {
        let id = run(&mut self.command(["hash-object", "-w", "--stdin"]), bytes)?;
        Ok(Side::new(Side::FILE, String::from_utf8_lossy(&id).trim()))
    }

    /// Every path of a tree, or of a commit's.
    pub fn entries(&self, tree: &str) -> Result<BTreeMap<RepoPath, Side>> {
        let listing = run(&mut self.command(["ls-tree", "-r", "-z", "--full-tree", tree]), &[])?;
        let entry = |record: &[u8]| {
            let (head, path) = record.split_at(record.iter().position(|&byte| byte == b'\t')?);
            let mut words = str::from_utf8(head).ok()?.split(' ');
            Some((RepoPath::new(&path[1..]), Side::new(words.next()?, words.nth(1)?)))
        };
        Ok(fields(&listing).filter_map(entry).collect())
    }

    pub fn diff(&self, old: &Tree, new: &Tree) -> Result<Vec<Change>> {
        Ok(self.diff_each(&[[old.clone(), new.clone()]])?.remove(0))
    }

    /// Whether `diff_each` could answer for this pair with no process.
    pub fn knows_diff(&self, pair: &[Tree; 2]) -> bool {
        pair[0] == pair[1] || self.memory.diffs().contains_key(pair)
    }

    /// Takes in what `diff_each` gave another process.
    pub fn remember_diffs(&self, known: impl Iterator<Item = ([Tree; 2], Vec<Change>)>) {
        self.memory.diffs().extend(known);
    }

    /// The changes between the trees of each pair, from one process at most.
    pub fn diff_each(&self, pairs: &[[Tree; 2]]) -> Result<Vec<Vec<Change>>> {
        let new = Vec::from_iter(pairs.iter().filter(|pair| !self.knows_diff(pair)).cloned());
        let found = if new.is_empty() { Vec::new() } else { self.compare(&new)? };
        let mut known = self.memory.diffs();
        known.extend(new.into_iter().zip(found));
        Ok(pairs.iter().map(|pair| known.get(pair).cloned().unwrap_or_default()).collect())
    }

    fn compare(&self, pairs: &[[Tree; 2]]) -> Result<Vec<Vec<Change>>> {
        let lines = Vec::from_iter(pairs.iter().map(|[old, new]| format!("{} {}\n", old.0, new.0)));
        let args = ["diff-tree", "--stdin", "-r", "-z", "--no-renames", EVERY_SUBMODULE];
        let output = run(&mut self.command(args), lines.concat().as_bytes())?;
        let mut rest = &output[..];
        // Git repeats each line before its changes, and passes over a line whose tree is gone.
        let changes_under = |line: &String| {
            rest =
                rest.strip_prefix(line.as_bytes()).ok_or_else(|| super::missing_snapshot(line))?;
            let mut changes = Vec::new();
            while rest.starts_with(b":") {
                let mut parts = rest.splitn(3, |&byte| byte == 0);
                changes.extend(parts.next().zip(parts.next()).and_then(Change::parse));
                rest = parts.next().unwrap_or_default();
            }
            Ok(changes)
        };
        lines.iter().map(changes_under).collect()
    }
}
