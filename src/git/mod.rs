//! Everything asked of `git` itself. Paths are bytes, git 2.39 is enough, and only `commit`
//! touches the user's index or branch.

mod branch;
mod change;
mod commit;
mod content;
mod history;
mod refs;
mod restore;
mod snapshot;
mod status;
mod worktree;

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use globset::GlobSet;

pub use change::{Change, Side};
pub use restore::Exact;
pub use snapshot::Tree;
pub use status::Scope;

use crate::model::{Code, Error, RepoPath, Result, text};

#[derive(Clone)]
pub struct Git {
    top: PathBuf,
    git_dir: PathBuf,
    /// What does not make a submodule count as edited.
    generated: GlobSet,
}

impl Git {
    pub fn new(top: &Path, git_dir: &Path) -> Self {
        Self { top: top.into(), git_dir: git_dir.into(), generated: GlobSet::empty() }
    }

    pub fn with_generated(self, generated: GlobSet) -> Self {
        Self { generated, ..self }
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new("git");
        // Its own group, so that Ctrl-C on a terminal does not cut a snapshot short.
        command.current_dir(&self.top).process_group(0);
        command.args(["--no-optional-locks", "--literal-pathspecs"]).args(args);
        command
    }

    pub fn version(&self) -> Result<String> {
        line(&mut self.command(["--version"]))
    }

    /// Where git looks for hooks, which `core.hooksPath` may move.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        let args = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        line(&mut self.command(args)).map(PathBuf::from)
    }

    /// The commit that `revision` names.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        self.find(revision)?.ok_or_else(|| {
            Error::new(Code::Git, format!("{revision:?} is not a commit in this repository"))
                .hint("Check the name, or fetch it with `git fetch`.")
        })
    }

    pub fn head(&self) -> Result<String> {
        self.find("HEAD")?.ok_or_else(|| {
            Error::new(Code::NoCommit, "this repository has no commit yet")
                .hint("Make one with `git add -A && git commit -m \"First commit\"`, then run this again.")
        })
    }

    pub fn find(&self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        let mut command = self.command(["rev-parse", "--verify", "--end-of-options", &commit]);
        match line(command.env("LC_ALL", "C")) {
            Err(error) if error.message.contains("Needed a single revision") => Ok(None),
            found => found.map(Some),
        }
    }
}

fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    #[cfg(debug_assertions)]
    if command.get_args().any(|word| {
        ["update-ref", "commit", "worktree", "--reset"].iter().any(|verb| word == *verb)
    }) {
        crate::fs::fault::may_die();
    }
    let missing = |cause| {
        Error::new(Code::Git, format!("cannot run git: {cause}")).hint("Install git 2.39 or later.")
    };
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    let mut child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(missing)?;
    let output = std::thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take() {
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output().map_err(missing)
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let words = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    let words = text::tail(String::from_utf8_lossy(words).trim(), 2000);
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let hint = if says(&["No space left", "quota exceeded"]) {
        "Free some disk space, then run this again."
    } else if says(&["Read-only file system", "ermission"]) {
        "Banyan stores snapshots in the git directory, so give this user access to it (a sandbox must list it as writable), then run this again."
    } else if says(&["does not have a commit checked out"]) {
        "That folder is a repository with no commit. Commit in it, ignore it in .gitignore or remove its .git, then run this again."
    } else {
        "Mend what git names, then run this again."
    };
    Err(Error::new(Code::Git, format!("git failed: {words}")).hint(hint))
}

fn line(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&run(command, &[])?).trim().to_owned())
}

/// The fields of `-z` output.
fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

fn nul_joined<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_bytes(), b"\0"].concat()).collect()
}
