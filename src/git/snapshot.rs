//! Snapshots: git trees of the working tree, written through a temporary index.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::process::Command;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Change, EVERY_SUBMODULE, Git, Side, fields, is_repository, line, nul_joined, run};
use crate::model::{RepoPath, Result, failed};

const TRIES: usize = 5;

/// The id of a git tree: all the files of a worktree at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Tree(pub(super) String);

impl Tree {
    pub fn id(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

/// A file can vanish while git reads it, and `git gc` can prune what was written a moment ago.
/// Git's words for these differ by version and language, so every failure gets further tries.
fn persistently<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    (1..TRIES).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))
}

impl Git {
    /// Every file that git does not ignore, as it is on disk. One that cannot be read, or that is
    /// [`unstored`](Self::unstored), is as the index has it. Until it is kept, `git gc` may take it.
    pub fn snapshot(&self) -> Result<Tree> {
        persistently(|| self.try_snapshot())
    }

    /// A snapshot that outlives git's garbage collection.
    pub fn kept_snapshot(&self, owner: &str) -> Result<Tree> {
        persistently(|| {
            let tree = self.try_snapshot()?;
            self.keep(owner, &tree).map(|()| tree)
        })
    }

    /// The large by-products whose present content is in no snapshot.
    pub fn unstored(&self) -> Result<Vec<RepoPath>> {
        Ok(self.scan(&self.git_dir.join("index"))?.unstored)
    }

    /// Gives another worktree the files that no snapshot brings there.
    pub fn copy_unstored(&self, worktree: &Path) -> Result<()> {
        for path in self.unstored()? {
            let (from, to) = (self.top.join(path.as_path()), worktree.join(path.as_path()));
            crate::fs::create_dir(to.parent().unwrap_or(worktree))?;
            // The snapshot may have a link there, which a copy would write through.
            crate::fs::remove(&to)?;
            std::fs::copy(&from, &to).map_err(failed("copy", &from))?;
        }
        Ok(())
    }

    fn try_snapshot(&self) -> Result<Tree> {
        let mut edited = Vec::new();
        let tree = self.tree_from(&["write-tree"], |index| {
            self.copy_index(index)?;
            let scan = self.scan(index)?;
            let update = |flags: &[&str], paths: Vec<u8>| {
                let args = [&["update-index"], flags, &["-z", "--stdin"]].concat();
                match paths.is_empty() {
                    true => Ok(()),
                    false => run(&mut self.on_index(index, &args), &paths).map(drop),
                }
            };
            update(&["--no-assume-unchanged"], nul_joined(&scan.overlooked))?;
            update(&["--no-skip-worktree"], nul_joined(&scan.overlooked))?;
            self.put(index, &changes_to(scan.settled))?;
            update(&["--add", "--remove", "--replace"], nul_joined(&scan.changed))?;
            for path in scan.submodules {
                edited.extend(self.edited_submodule(&path)?.map(|tree| (path, tree)));
            }
            let link = |(path, tree): &(RepoPath, Tree)| {
                (path.clone(), Side::new(Side::SUBMODULE, tree.id()))
            };
            self.put(index, &changes_to(edited.iter().map(link)))
        })?;
        self.memory.note(&tree, edited);
        Ok(tree)
    }

    /// The user's index knows which files are unchanged. Its time must come along, or git would
    /// trust entries that were modified in the same instant as they were recorded.
    fn copy_index(&self, copy: &Path) -> Result<()> {
        let users = self.git_dir.join("index");
        let Ok(modified) = users.metadata().and_then(|meta| meta.modified()) else { return Ok(()) };
        std::fs::copy(&users, copy)
            .and_then(|_| File::options().write(true).open(copy)?.set_modified(modified))
            .map_err(failed("copy", &users))
    }

    /// A tree holds only a submodule's commit, so one with uncommitted edits gets the id of its own
    /// snapshot in place of that.
    pub(super) fn edited_submodule(&self, path: &RepoPath) -> Result<Option<Tree>> {
        let top = self.top.join(path.as_path());
        if !is_repository(&top) || (Self { top, ..self.clone() }).uncommitted()?.is_empty() {
            return Ok(None);
        }
        let inner = self.submodule(path)?;
        let head = Tree(line(&mut inner.command(["rev-parse", "HEAD^{tree}"]))?);
        let whole = inner.try_snapshot()?;
        let mut edits = inner.diff(&head, &whole)?;
        edits.retain(|edit| !self.generated.is_match(path.as_path().join(edit.path.as_path())));
        let tree = inner.with_changes(&head, &edits)?;
        self.memory.note(&tree, self.memory.submodules_of(&whole));
        Ok(Some(tree).filter(|_| !edits.is_empty()))
    }

    /// Gives each path the new side of its change.
    pub(super) fn put<'a>(
        &self,
        index: &Path,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> Result<()> {
        let entry = |change: &Change| {
            [change.new.as_bytes(), b"\t", change.path.as_bytes(), b"\0"].concat()
        };
        let entries: Vec<u8> = changes.into_iter().flat_map(entry).collect();
        if entries.is_empty() {
            return Ok(());
        }
        let args = ["update-index", "--add", "--replace", "-z", "--index-info"];
        run(&mut self.on_index(index, &args), &entries).map(drop)
    }

    /// `base` with the new side of each change.
    pub fn with_changes<'a>(
        &self,
        base: &Tree,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> Result<Tree> {
        let mut changes = changes.into_iter().peekable();
        if changes.peek().is_none() {
            return Ok(base.clone());
        }
        self.write_tree(|index| {
            run(&mut self.on_index(index, &["read-tree", &base.0]), &[])?;
            self.put(index, changes)
        })
    }

    /// `base` with each path given this side of a change.
    pub fn with_sides(&self, base: &Tree, sides: &BTreeMap<RepoPath, Side>) -> Result<Tree> {
        self.with_changes(base, &changes_to(sides.clone()))
    }

    /// The tree of the index that `fill` makes. Git would download each blob that a partial clone
    /// lacks, only to see that it exists, so it is told not to look.
    pub(super) fn write_tree(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Tree> {
        self.tree_from(&["write-tree", "--missing-ok"], fill)
    }

    fn tree_from(&self, write: &[&str], fill: impl FnOnce(&Path) -> Result<()>) -> Result<Tree> {
        let scratch =
            tempfile::tempdir().map_err(failed("create a folder in", Path::new("TMPDIR")))?;
        let index = scratch.path().join("index");
        fill(&index)?;
        line(&mut self.on_index(&index, write)).map(Tree)
    }

    pub fn committed_since(&self, commit: &str) -> Result<Vec<Change>> {
        self.raw_diff(self.command(["diff-tree", "-r"]), &[commit, "HEAD", "--"])
    }

    /// What the next commit would change.
    pub fn staged(&self) -> Result<Vec<Change>> {
        self.raw_diff(self.on_next_commit(&["diff", "--cached", "--raw", "--no-abbrev"]), &[])
    }

    fn raw_diff(&self, mut diff: Command, sides: &[&str]) -> Result<Vec<Change>> {
        let output = run(diff.args(["-z", "--no-renames", EVERY_SUBMODULE]).args(sides), &[])?;
        let (mut fields, mut changes) = (fields(&output), Vec::new());
        while let (Some(sides), Some(path)) = (fields.next(), fields.next()) {
            changes.extend(Change::parse((sides, path)));
        }
        Ok(changes)
    }
}

pub(super) fn changes_to(sides: impl IntoIterator<Item = (RepoPath, Side)>) -> Vec<Change> {
    sides.into_iter().map(|(path, new)| Change { path, old: Side::default(), new }).collect()
}
