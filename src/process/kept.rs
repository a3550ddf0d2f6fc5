//! Banyan's handle on a keeper. Dropping it ends the kept tree.

use std::ffi::OsStr;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::keeper::{Manner, shell_status};
use super::{KEEP_COMMAND, ProcessId, SET_BY_GIT, system};
use crate::model::{Result, failed};

/// A child that runs under a keeper.
pub struct Kept {
    keeper: Child,
    status: Option<i32>,
}

impl Kept {
    /// Starts `argv` under a keeper. `prepare` sets the stdio and the environment.
    pub fn spawn(
        argv: &[impl AsRef<OsStr>],
        cwd: &Path,
        prepare: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Self> {
        Self::spawn_as(Manner::Contained, argv, cwd, prepare)
    }

    pub(super) fn spawn_as(
        manner: Manner,
        argv: &[impl AsRef<OsStr>],
        cwd: &Path,
        prepare: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Self> {
        let failed = failed("start a process in", cwd);
        // A unit test's program is the test harness, which is no keeper.
        let mut command = Command::new("env");
        if !cfg!(test) {
            command = Command::new(system::own_program().map_err(&failed)?);
            command.arg0("banyan").arg(KEEP_COMMAND).args(manner.flag());
            command.arg(std::process::id().to_string());
        }
        // Its own group keeps the terminal's Ctrl-C away, so that Banyan can stop it in order.
        if manner != Manner::Alone {
            command.process_group(0);
        }
        command.current_dir(cwd).args(argv);
        for name in SET_BY_GIT {
            command.env_remove(name);
        }
        let keeper = prepare(&mut command).spawn().map_err(failed)?;
        let argv: Vec<&OsStr> = argv.iter().map(AsRef::as_ref).collect();
        tracing::debug!(keeper = keeper.id(), ?argv, ?cwd, "start");
        Ok(Self { keeper, status: None })
    }

    /// `None` once the keeper has exited.
    pub fn id(&self) -> Option<ProcessId> {
        ProcessId::of(self.keeper.id())
    }

    /// `None` unless all three were piped.
    pub fn pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
        let keeper = &mut self.keeper;
        Some((keeper.stdin.take()?, keeper.stdout.take()?, keeper.stderr.take()?))
    }

    pub fn has_ended(&mut self) -> bool {
        if let Ok(Some(status)) = self.keeper.try_wait() {
            self.record(status);
        }
        self.status.is_some()
    }

    /// Tells the keeper to end its tree, and does not wait.
    pub fn interrupt(&mut self) {
        if !self.has_ended() {
            let pid = Pid::from_child(&self.keeper);
            let _ = kill_process(pid, Signal::TERM);
            // A child that reads the terminal gets the whole group suspended.
            let _ = kill_process(pid, Signal::CONT);
        }
    }

    /// Waits until the tree is gone, and returns the child's exit code or 128 plus its signal.
    pub fn wait(&mut self) -> i32 {
        if let Ok(status) = self.keeper.wait() {
            self.record(status);
        }
        self.status.unwrap_or(-1)
    }

    fn record(&mut self, status: ExitStatus) {
        if self.status.replace(shell_status(status)).is_some() {
            return;
        }
        tracing::debug!(keeper = self.keeper.id(), status = shell_status(status), "ended");
        // A keeper that was itself killed has swept nothing; its group can still be reached.
        if status.signal().is_some() {
            let _ = kill_process_group(Pid::from_child(&self.keeper), Signal::KILL);
        }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.interrupt();
        self.wait();
    }
}
