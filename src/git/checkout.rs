//! Makes a second checkout of a repository that holds the same bytes as the first, wherever the two
//! have the same file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Git, Side, Tree, fields, line, nul_joined, run};
use crate::fs;
use crate::model::{RepoPath, Result, failed};

const PLAINLY: [&str; 4] = [
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
    // A file that LFS cannot fetch may still be in the first checkout.
    "lfs.skipDownloadErrors=true",
];

impl Git {
    /// This worktree's own folder of git's files.
    pub fn own_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The folder that all worktrees share.
    pub fn common_dir(&self) -> PathBuf {
        super::layout::shared_by(&self.git_dir).unwrap_or_else(|| fs::resolve(&self.git_dir))
    }

    fn plainly(&self, args: &[&str]) -> Command {
        let settings = PLAINLY.into_iter().flat_map(|setting| ["-c", setting]);
        self.command(settings.chain(args.iter().copied()))
    }

    /// Registers a worktree with no files yet. A `branch` that does not exist is made at `commit`.
    pub fn add_empty_worktree(
        &self,
        path: &Path,
        commit: &str,
        branch: Option<&str>,
    ) -> Result<()> {
        let (how, start) = match branch {
            None => (vec!["--detach"], commit),
            Some(name) if self.find(&format!("refs/heads/{name}"))?.is_some() => (vec![], name),
            Some(name) => (vec!["--no-track", "-b", name], commit),
        };
        let mut add = self.plainly(&["worktree", "add", "--no-checkout"]);
        line(add.args(how).arg("--").arg(path).arg(start)).map(drop)
    }

    /// Writes the files of `tree`, or of `HEAD`, as they are in `model`.
    pub fn fill(&self, tree: Option<&Tree>, model: &Git) -> Result<()> {
        line(&mut self.plainly(&["read-tree", "-u", "--reset", tree.map_or("HEAD", Tree::id)]))?;
        // Line endings and filters can give one blob two forms on disk, and the size tells them apart.
        let size = |git: &Git, path: &RepoPath| {
            let found = git.top.join(path.as_path()).symlink_metadata().ok();
            found.filter(|it| it.is_file()).map(|it| it.len())
        };
        let mut unlike = self.index_entries()?;
        unlike.retain(|(path, side)| {
            side.mode() != Side::LINK
                && !path.as_bytes().contains(&b'\n')
                && size(model, path).is_some_and(|theirs| size(self, path) != Some(theirs))
        });
        if unlike.is_empty() {
            return Ok(());
        }
        let names = unlike.iter().flat_map(|(path, _)| [b"./", path.as_bytes(), b"\n"].concat());
        let mut hash = model.plainly(&["hash-object", "--stdin-paths"]);
        let ids = run(&mut hash, &Vec::from_iter(names))?;
        let mut copied = Vec::new();
        for ((path, side), id) in unlike.iter().zip(String::from_utf8_lossy(&ids).lines()) {
            if side.id() == id {
                let (from, to) = (model.top.join(path.as_path()), self.top.join(path.as_path()));
                to.parent().map_or(Ok(()), fs::create_dir)?;
                std::fs::copy(&from, to).map_err(failed("copy", &from))?;
                copied.push(path);
            }
        }
        // Git takes a file whose size is not the index's for changed, without reading it.
        let record = ["update-index", "--ignore-skip-worktree-entries", "-z", "--stdin"];
        run(&mut self.plainly(&record), &nul_joined(copied)).map(drop)
    }

    /// Every path in the index, with its mode and object.
    pub fn index_entries(&self) -> Result<Vec<(RepoPath, Side)>> {
        let listing = run(&mut self.plainly(&["ls-files", "-z", "--stage"]), &[])?;
        Ok(fields(&listing)
            .filter_map(super::scan::entry)
            .map(|(side, _, path)| (path, side))
            .collect())
    }

    /// Checks out each empty submodule from `model`'s copy of it, with no network. Returns both
    /// sides of each, nested ones too. One that `model` lacks, or lacks the commit of, stays empty.
    pub fn fill_submodules(&self, model: &Git) -> Result<Vec<(Git, Git)>> {
        let mut filled = Vec::new();
        for (path, side) in self.index_entries()? {
            if side.mode() != Side::SUBMODULE {
                continue;
            }
            let (theirs, own) = (model.inner(&path), self.inner(&path));
            let is_empty = own.top.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            if !is_empty || !theirs.git_dir.exists() {
                continue;
            }
            // A snapshot names an edited submodule by a tree, in place of a commit.
            let kind = line(&mut theirs.command(["cat-file", "-t", side.id()]));
            let (commit, tree) = match kind.as_deref() {
                Ok("commit") => (side.id().to_owned(), None),
                Ok("tree") => (theirs.head()?, Some(Tree(side.id().into()))),
                _ => continue,
            };
            own.borrow_objects(&theirs)?;
            line(&mut own.plainly(&["update-ref", "--no-deref", "HEAD", &commit]))?;
            own.fill(tree.as_ref(), &theirs)?;
            filled.extend(own.fill_submodules(&theirs)?);
            filled.push((own, theirs));
        }
        Ok(filled)
    }

    fn inner(&self, path: &RepoPath) -> Git {
        let top = self.top.join(path.as_path());
        Git::new(&top, &top.join(".git"))
    }

    /// Starts a repository that reads `lender`'s objects. A clone would have it as a remote, to
    /// which a push could write, and would share nothing with a shallow one.
    fn borrow_objects(&self, lender: &Git) -> Result<()> {
        let ask = |args: &[&str]| line(&mut lender.command([&["rev-parse"], args].concat()));
        let store = PathBuf::from(ask(&["--path-format=absolute", "--git-common-dir"])?);
        let format = format!("--object-format={}", ask(&["--show-object-format"])?);
        line(&mut self.plainly(&["init", "--quiet", "--template=", &format]))?;
        let alternates = [store.join("objects").as_os_str().as_bytes(), b"\n"].concat();
        fs::replace(&self.git_dir.join("objects/info/alternates"), &alternates)?;
        match std::fs::read(store.join("shallow")) {
            Ok(ends) => fs::replace(&self.git_dir.join("shallow"), &ends),
            Err(_) => Ok(()),
        }
    }

    /// What git ignores here. A folder stands for all that is in it.
    pub fn ignored_paths(&self) -> Result<Vec<PathBuf>> {
        self.untracked(&["--exclude-standard", "--directory"])
    }

    /// Deletes what git ignores at or under `paths`, and nothing else.
    pub fn remove_ignored(&self, paths: &[PathBuf]) -> Result<()> {
        let clean =
            |paths| run(self.plainly(&["clean", "-ffdXq", "--"]).args(paths), &[]).map(drop);
        paths.chunks(500).try_for_each(clean)
    }

    /// The untracked files that match the patterns in the file `name`, which has gitignore's syntax.
    pub fn untracked_matching(&self, name: &str) -> Result<Vec<PathBuf>> {
        self.untracked(&["--exclude-from", name])
    }

    fn untracked(&self, which: &[&str]) -> Result<Vec<PathBuf>> {
        let mut list = self.plainly(&["ls-files", "-z", "--others", "--ignored"]);
        let listing = run(list.args(which), &[])?;
        // Collecting the components drops a folder's trailing slash.
        let path = |name| Path::new(OsStr::from_bytes(name)).components().collect();
        Ok(fields(&listing).map(path).collect())
    }
}
