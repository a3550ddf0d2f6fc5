//! Snapshots: git trees of the working tree, written through a temporary index.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::process::Command;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Change, Git, Side, fields, line, nul_joined, run};
use crate::model::{RepoPath, Result, failed};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tree(pub(super) String);

impl Tree {
    pub fn id(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

impl Git {
    /// Every file that git does not ignore, as it is on disk.
    pub fn snapshot(&self) -> Result<Tree> {
        self.write_tree(|index| {
            // The user's index knows which files are unchanged. Its time must come along, or git
            // would trust entries that were modified in the same instant as they were recorded.
            let users = self.git_dir.join("index");
            if let Ok(modified) = users.metadata().and_then(|meta| meta.modified()) {
                std::fs::copy(&users, index)
                    .and_then(|_| File::options().write(true).open(index)?.set_modified(modified))
                    .map_err(failed("copy", &users))?;
            }
            let add = || run(&mut self.on_index(index, &["add", "--all", "--sparse"]), &[]);
            // Marks are rare, so they are looked for meanwhile.
            let (special, added) = std::thread::scope(|threads| {
                let special = threads.spawn(|| self.special_entries());
                let added = add();
                (special.join().expect("asking git does not panic"), added)
            });
            let (overlooked, submodules) = added.and(special)?;
            if !overlooked.is_empty() {
                for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                    let mut unmark = self.on_index(index, &["update-index", flag, "-z", "--stdin"]);
                    run(&mut unmark, &nul_joined(&overlooked))?;
                }
                add()?;
            }
            let edited: Result<Vec<_>> =
                submodules.into_iter().map(|path| self.edited_submodule(path)).collect();
            self.put(index, edited?.iter().flatten())
        })
    }

    /// The files on disk that the user's index marks for git to overlook, and the submodules.
    fn special_entries(&self) -> Result<(Vec<RepoPath>, Vec<RepoPath>)> {
        let listing = run(&mut self.command(["ls-files", "-z", "-v", "--stage"]), &[])?;
        let (mut marked, mut submodules) = (Vec::new(), Vec::new());
        for record in fields(&listing) {
            let path = || {
                RepoPath::new(record.splitn(2, |&byte| byte == b'\t').last().unwrap_or_default())
            };
            if record[2..].starts_with(Side::SUBMODULE.as_bytes()) {
                submodules.push(path());
            } else if record[0] == b'h'
                || b"Ss".contains(&record[0]) && self.top.join(path().as_path()).exists()
            {
                marked.push(path());
            }
        }
        Ok((marked, submodules))
    }

    /// A tree holds only a submodule's commit, so one with uncommitted edits gets the id of its own
    /// snapshot in place of that.
    fn edited_submodule(&self, path: RepoPath) -> Result<Option<Change>> {
        let mut inner = Self { top: self.top.join(path.as_path()), ..self.clone() };
        if !inner.top.join(".git").exists() || inner.uncommitted()?.is_empty() {
            return Ok(None);
        }
        inner.git_dir = line(&mut inner.command(["rev-parse", "--absolute-git-dir"]))?.into();
        let head = Tree(line(&mut inner.command(["rev-parse", "HEAD^{tree}"]))?);
        let mut edits = inner.diff(&head, &inner.snapshot()?)?;
        edits.retain(|edit| !self.generated.is_match(path.as_path().join(edit.path.as_path())));
        let new = Side::new(Side::SUBMODULE, inner.with_changes(&head, &edits)?.id());
        Ok((!edits.is_empty()).then_some(Change { path, old: Side::default(), new }))
    }

    /// Gives each path the new side of its change.
    fn put<'a>(&self, index: &Path, changes: impl IntoIterator<Item = &'a Change>) -> Result<()> {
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
        let change = |(path, side): (&RepoPath, &Side)| Change {
            path: path.clone(),
            old: Side::default(),
            new: side.clone(),
        };
        self.with_changes(base, &sides.iter().map(change).collect::<Vec<_>>())
    }

    fn write_tree(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Tree> {
        let scratch =
            tempfile::tempdir().map_err(failed("create a folder in", Path::new("TMPDIR")))?;
        let index = scratch.path().join("index");
        fill(&index)?;
        line(&mut self.on_index(&index, &["write-tree"])).map(Tree)
    }

    fn on_index(&self, index: &Path, args: &[&str]) -> Command {
        let settings = ["-c", "core.splitIndex=false", "-c", "core.safecrlf=false"];
        let mut command = self.command(settings.iter().chain(args));
        command.env("GIT_INDEX_FILE", index);
        command
    }

    /// Keeps `tree` from git's garbage collection, under `refs/banyan/<owner>/`.
    pub fn keep(&self, owner: &str, tree: &Tree) -> Result<()> {
        let name = format!("refs/banyan/{owner}/{}", tree.0);
        line(&mut self.command(["update-ref", &name, &tree.0])).map(drop)
    }

    pub fn diff(&self, old: &Tree, new: &Tree) -> Result<Vec<Change>> {
        if old == new {
            return Ok(Vec::new());
        }
        self.raw_diff(&["diff-tree", "-r", "-z", "--no-renames", &old.0, &new.0])
    }

    pub fn committed_since(&self, commit: &str) -> Result<Vec<Change>> {
        self.raw_diff(&["diff-tree", "-r", "-z", "--no-renames", commit, "HEAD", "--"])
    }

    /// What the next commit would change.
    pub fn staged(&self) -> Result<Vec<Change>> {
        self.raw_diff(&["diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames"])
    }

    fn raw_diff(&self, args: &[&str]) -> Result<Vec<Change>> {
        let output = run(&mut self.command(args), &[])?;
        let (mut fields, mut changes) = (fields(&output), Vec::new());
        while let (Some(sides), Some(path)) = (fields.next(), fields.next()) {
            let sides = String::from_utf8_lossy(&sides[1..]);
            if let [old_mode, new_mode, old_id, new_id, ..] =
                sides.split(' ').collect::<Vec<_>>()[..]
            {
                let (old, new) = (Side::new(old_mode, old_id), Side::new(new_mode, new_id));
                changes.push(Change { path: RepoPath::new(path), old, new });
            }
        }
        Ok(changes)
    }
}
