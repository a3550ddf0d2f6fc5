//! Where git is started, in an environment that Banyan chose, and how its failures read.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Git;
use crate::model::{Code, Error, RepoPath, Result, text};
use crate::process::{Exit, Interactive, SET_BY_GIT};

const INDEX: &str = "GIT_INDEX_FILE";
/// Banyan's own bookkeeping is no event that the user's hooks wait for.
const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];
const PLUMBING: [&str; 2] = ["--no-optional-locks", "--literal-pathspecs"];

impl Git {
    /// Runs no hook, and reads every path as it is spelt.
    pub(super) fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = self.git_without(SET_BY_GIT);
        command.args(NO_HOOKS).args(PLUMBING).args(args);
        command
    }

    /// For a question about the user's hooks, and for a move of their branch.
    pub(super) fn with_hooks(&self, args: &[&str]) -> Command {
        let mut command = self.git_without(SET_BY_GIT);
        command.args(args);
        command
    }

    /// Inside a hook of `git commit -a` or `git commit PATH`, what is being committed is in another
    /// index than the usual one, which git names in the environment.
    pub(super) fn on_next_commit(&self, args: &[&str]) -> Command {
        let mut command = self.git_without(SET_BY_GIT.into_iter().filter(|name| *name != INDEX));
        command.args(NO_HOOKS).args(PLUMBING).args(args);
        command
    }

    /// Works on an index of Banyan's own.
    pub(super) fn on_index(&self, index: &Path, args: &[&str]) -> Command {
        let settings = ["core.splitIndex=false", "core.safecrlf=false", "core.fsmonitor=false"];
        let mut command = self.command(settings.into_iter().flat_map(|setting| ["-c", setting]));
        command.args(args).env(INDEX, index);
        command
    }

    /// With the user's hooks and terminal, and no setting of Banyan's that a hook would inherit.
    pub(super) fn run_as_typed(&self, args: &[&OsStr]) -> Result<(Exit, Vec<u8>)> {
        announce(args);
        let argv = &[&[OsStr::new("git")], args].concat();
        let (timeout, is_alone) = (self.patience, self.is_alone);
        Interactive { argv, cwd: &self.top, timeout, cancel: &self.cancel, is_alone }.run()
    }

    fn git_without(&self, variables: impl IntoIterator<Item = &'static str>) -> Command {
        let mut command = Command::new("git");
        // Its own group, so that Ctrl-C on a terminal does not cut a snapshot short.
        command.current_dir(&self.top).process_group(0);
        for name in variables {
            command.env_remove(name);
        }
        command
    }
}

pub(super) fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    announce(&command.get_args().collect::<Vec<_>>());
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
    Err(failure(if output.stderr.is_empty() { &output.stdout } else { &output.stderr }))
}

fn announce(args: &[&OsStr]) {
    tracing::debug!(?args, "git");
    #[cfg(debug_assertions)]
    if ["update-ref", "commit", "worktree", "--reset", "-u"]
        .iter()
        .any(|it| args.contains(&it.as_ref()))
    {
        crate::fs::fault::may_die();
    }
}

fn failure(said: &[u8]) -> Error {
    let words = text::tail(String::from_utf8_lossy(said).trim(), 2000);
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let hint = if says(&["No space left", "quota exceeded"]) {
        "Free some disk space, then run this again."
    } else if says(&["Read-only file system", "ermission"]) {
        "Banyan stores snapshots in the git directory, so give this user access to it (a sandbox must list it as writable), then run this again."
    } else if says(&["does not have a commit checked out"]) {
        "That folder is a repository with no commit. Commit in it, ignore it in .gitignore or remove its .git, then run this again."
    } else {
        "Fix what git names, then run this again."
    };
    Error::new(Code::Git, format!("git failed: {words}")).hint(hint)
}

pub(super) fn line(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&run(command, &[])?).trim().to_owned())
}

/// The fields of `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub(super) fn nul_joined<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_bytes(), b"\0"].concat()).collect()
}
