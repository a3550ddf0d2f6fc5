//! Lines of history: where they part, merging them, and moving a checkout along one.

use std::ffi::OsStr;

use super::{Git, Tree, fields, line, run};
use crate::model::{RepoPath, Result};

/// Banyan's own bookkeeping commits are never kept, and need no identity of the user's.
const NOBODY: [&str; 4] = ["-c", "user.name=Banyan", "-c", "user.email=banyan@example.invalid"];
pub const SCRATCH: &str = "Banyan's scratch commit";
const QUIETLY: [&str; 8] = [
    "-c",
    "submodule.recurse=false",
    "-c",
    "rerere.enabled=false",
    "-c",
    "merge.conflictStyle=diff3",
    "-c",
    "core.safecrlf=false",
];

impl Git {
    /// `None` when the two share no history here, as in a shallow clone.
    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        line(&mut self.command(["merge-base", "--end-of-options", one, other])).ok()
    }

    pub fn contains(&self, descendant: &str, commit: &str) -> bool {
        line(&mut self.command(["merge-base", "--is-ancestor", commit, descendant])).is_ok()
    }

    /// The first commit of `onto` at which merging `tip` would have changed no file, as after a squash.
    /// Only the first hundred that touch the same files are tried.
    pub fn squash_of(&self, onto: &str, tip: &str) -> Result<Option<String>> {
        let Some(base) = self.merge_base(onto, tip) else { return Ok(None) };
        let changes = self.diff(&self.tree_of(&base)?, &self.tree_of(tip)?)?;
        let mut list = self.command(["rev-list", "--reverse", onto, &format!("^{tip}"), "--"]);
        let commits = line(list.args(changes.iter().take(20).map(|it| it.path.as_path())))?;
        let has_it = |commit: &&str| {
            let merged = line(&mut self.command(["merge-tree", "--write-tree", commit, tip]));
            merged.is_ok_and(|merged| self.tree_of(commit).is_ok_and(|tree| tree.id() == merged))
        };
        Ok(commits.lines().take(100).find(has_it).map(Into::into))
    }

    /// The commit of the branch that the current one follows.
    pub fn upstream(&self) -> Option<String> {
        line(&mut self.command(["rev-parse", "--verify", "--quiet", "@{upstream}"])).ok()
    }

    pub fn is_shallow(&self) -> bool {
        line(&mut self.command(["rev-parse", "--is-shallow-repository"]))
            .is_ok_and(|it| it == "true")
    }

    /// The names that the default branch may have, the likeliest first.
    pub fn default_branches(&self) -> Vec<String> {
        let ask = |args: &[&str]| line(&mut self.command(args)).ok();
        let remote = ask(&["symbolic-ref", "--short", "refs/remotes/origin/HEAD"]);
        let named = remote.as_ref().and_then(|it| it.strip_prefix("origin/")).map(String::from);
        let usual = ["main", "master", "trunk", "develop"].map(String::from);
        let names = named.into_iter().chain(ask(&["config", "init.defaultBranch"])).chain(usual);
        let exists = |name: &String| self.find(name).is_ok_and(|found| found.is_some());
        let found = names.map(|name| {
            Vec::from_iter([format!("origin/{name}"), name].into_iter().filter(exists))
        });
        found.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The messages of the commits that `tip` has and none of `others` has, newest first.
    pub fn messages(&self, tip: &str, others: &[String]) -> Result<Vec<String>> {
        let mut log =
            self.command(["log", "-z", "--topo-order", "--no-show-signature", "--format=%B", tip]);
        let output = run(log.args(others.iter().map(|other| format!("^{other}"))).arg("--"), &[])?;
        Ok(fields(&output).map(|message| String::from_utf8_lossy(message).into_owned()).collect())
    }

    /// A commit that no hook sees and no branch gets.
    pub fn bookkeeping_commit(&self, tree: &Tree, parents: &[String]) -> Result<String> {
        let mut commit = self.command(NOBODY);
        commit.args(["commit-tree", "--no-gpg-sign", "-m", SCRATCH, tree.id()]);
        line(commit.args(parents.iter().flat_map(|parent| ["-p", parent])))
    }

    /// In a scratch worktree, merges `tip` into the files and the index. Returns the conflicts.
    pub fn start_merge(&self, tip: &str) -> Result<Vec<RepoPath>> {
        let mut merge = self.command([&NOBODY[..], &QUIETLY].concat());
        let merged = line(merge.args([
            "merge",
            "--no-commit",
            "--no-ff",
            "--no-stat",
            "--no-verify-signatures",
            tip,
        ]));
        let conflicts = self.paths(&["diff", "--name-only", "-z", "--diff-filter=U"])?;
        merged.map(drop).or_else(|error| if conflicts.is_empty() { Err(error) } else { Ok(()) })?;
        Ok(conflicts.into_iter().collect())
    }

    /// Has the next commit be a merge of `tip`, or with `None`, an ordinary one.
    pub fn set_merging(&self, tip: Option<&str>) -> Result<()> {
        line(&mut self.command(["merge", "--quit"]))?;
        let Some(tip) = tip else { return Ok(()) };
        crate::fs::replace(&self.git_dir.join("MERGE_HEAD"), format!("{tip}\n").as_bytes())
    }

    /// What the user is in the middle of, if anything.
    pub fn unfinished(&self) -> Option<&'static str> {
        let marks = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        marks.into_iter().find(|(mark, _)| self.git_dir.join(mark).exists()).map(|it| it.1)
    }

    /// Has the index hold `tree`. No file changes.
    pub fn stage(&self, tree: &Tree) -> Result<()> {
        line(&mut self.command(["read-tree", "--reset", tree.id()]))?;
        self.refresh_index();
        Ok(())
    }

    /// It fails for any file that has been edited, which is no fault here.
    fn refresh_index(&self) {
        let _ = line(&mut self.command(["update-index", "-q", "--ignore-missing", "--refresh"]));
    }

    /// Points `HEAD` at a branch, or at a commit. No file changes.
    pub fn attach(&self, branch: &str) -> Result<()> {
        line(&mut self.command(["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])).map(drop)
    }

    pub fn detach(&self, commit: &str) -> Result<()> {
        line(&mut self.command(["update-ref", "--no-deref", "HEAD", commit])).map(drop)
    }

    pub fn tip_of(&self, branch: &str) -> Result<Option<String>> {
        self.find(&format!("refs/heads/{branch}"))
    }

    /// Only while it is still at `tip`, and checked out nowhere.
    pub fn delete_branch(&self, branch: &str, tip: &str) -> Result<()> {
        if self.tip_of(branch)?.as_deref() != Some(tip) {
            return Ok(());
        }
        line(&mut self.command(["branch", "--delete", "--force", "--", branch])).map(drop)
    }

    /// Takes the files and the index from one commit to another, keeping uncommitted changes or
    /// refusing. `arrived` holds the files that are as they should be already.
    pub fn carry_over(&self, from: &str, to: &str, arrived: &[super::Change]) -> Result<()> {
        self.put(&self.git_dir.join("index"), arrived)?;
        self.refresh_index();
        line(self.command(QUIETLY).args(["read-tree", "-m", "-u", from, to])).map(drop)
    }

    /// Writes those of `paths` that the index has and the disk lacks.
    pub fn write_missing(&self, paths: &[RepoPath]) -> Result<()> {
        let deleted = self.paths(&["ls-files", "-z", "--deleted"])?;
        let missing = super::nul_joined(paths.iter().filter(|path| deleted.contains(*path)));
        run(&mut self.command(["checkout-index", "-u", "-z", "--stdin"]), &missing).map(drop)
    }

    /// Fails if the user's `reference-transaction` hook would refuse the move. It moves nothing.
    pub fn try_moving(&self, branch: &str, from: &str, to: &str) -> Result<()> {
        let steps = format!("start\nupdate refs/heads/{branch} {to} {from}\nprepare\nabort\n");
        run(&mut self.with_hooks(&["update-ref", "--stdin"]), steps.as_bytes()).map(drop)
    }

    /// Fails if the branch is no longer at `from`.
    pub fn move_branch(&self, branch: &str, from: &str, to: &str, why: &str) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        line(&mut self.with_hooks(&["update-ref", "-m", why, &name, to, from]))?;
        line(&mut self.command(["update-ref", "ORIG_HEAD", from])).map(drop)
    }

    /// As after a plain merge, the hook's own failure changes nothing.
    pub fn announce_merge(&self) {
        let _ = self.run_as_typed(
            &["hook", "run", "--ignore-missing", "post-merge", "--", "0"].map(OsStr::new),
        );
    }

    /// How many files differ, and how many lines are added and removed.
    pub fn count_lines(&self, old: &Tree, new: &Tree) -> Result<(usize, usize, usize)> {
        let rows =
            line(&mut self.command(["diff-tree", "-r", "-M", "--numstat", old.id(), new.id()]))?;
        let column = |at| {
            rows.lines().filter_map(|row| row.split('\t').nth(at)?.parse::<usize>().ok()).sum()
        };
        Ok((rows.lines().count(), column(0), column(1)))
    }

    /// Settles a conflict in which each side has only added lines, by keeping both. Returns whether
    /// it was such a one.
    pub fn keep_both(&self, path: &RepoPath) -> Result<bool> {
        let [base, ours, theirs] = [1, 2, 3].map(|stage| {
            run(self.command(["cat-file", "blob"]).arg(format!(":{stage}:{path}")), &[]).ok()
        });
        let (Some(ours), Some(theirs), base) = (ours, theirs, base.unwrap_or_default()) else {
            return Ok(false);
        };
        let only_adds = |side: &Vec<u8>| {
            let mut lines = side.split(|&byte| byte == b'\n');
            base.split(|&byte| byte == b'\n').all(|old| lines.any(|it| it == old))
        };
        if !(only_adds(&ours) && only_adds(&theirs)) {
            return Ok(false);
        }
        let names =
            ["ours", "base", "theirs"].map(|name| self.git_dir.join(format!("banyan-{name}")));
        for (name, bytes) in names.iter().zip([ours, base, theirs]) {
            crate::fs::replace_unsynced(name, &bytes, 0o600)?;
        }
        let Ok(both) =
            run(self.command(["merge-file", "-p", "--union", "--diff3"]).args(&names), &[])
        else {
            return Ok(false);
        };
        crate::fs::replace(&self.top.join(path.as_path()), &both)?;
        self.resolve_as_on_disk(std::slice::from_ref(path)).map(|()| true)
    }

    pub fn resolve_as_on_disk(&self, paths: &[RepoPath]) -> Result<()> {
        let mut add =
            self.command([&QUIETLY[..], &["update-index", "--add", "--remove", "--"]].concat());
        line(add.args(paths.iter().map(RepoPath::as_path))).map(drop)
    }

    /// The patch between two trees, as `git diff --binary` prints it.
    pub fn whole_patch(&self, old: &Tree, new: &Tree) -> Result<Vec<u8>> {
        run(&mut self.command(["diff-tree", "-r", "-p", "--binary", "-M", old.id(), new.id()]), &[])
    }
}
