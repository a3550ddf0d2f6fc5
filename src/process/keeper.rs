//! The keeper, a small process between Banyan and one child. When the child ends, when it is told
//! to stop, or when Banyan dies, it ends everything that the child started and nothing else.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, getppid, kill_process, setpgid, setsid, wait,
};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGTERM};
use signal_hook::iterator::Signals;

use super::{TICK, system};

/// The hidden first argument that turns the binary into a keeper.
pub const KEEP_COMMAND: &str = "__keep";
/// The shell's status for a program that could not be started.
pub const CANNOT_START: u8 = 127;

/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);
/// A process of another user, or one stuck in the kernel, is given up on after this.
pub(super) const LONGEST_SWEEP: Duration = Duration::from_secs(5);
pub(super) const SWEEP_STEP: Duration = Duration::from_millis(10);

/// The time that an interactive command gets to put things back after SIGINT.
const TIDYING: Duration = Duration::from_secs(5);

/// How a keeper treats its child.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Manner {
    /// Nothing outlives it.
    Contained,
    /// As a shell would: what it leaves running on purpose stays, and it is stopped as by Ctrl-C.
    Interactive,
    /// The same, in Banyan's process group, which is the one that may read the terminal.
    OnTerminal,
    /// The same, in a session with no terminal, so that a prompt fails at once.
    Alone,
}

impl Manner {
    pub(super) fn flag(self) -> Option<&'static str> {
        match self {
            Self::Contained => None,
            Self::Interactive => Some("--interactive"),
            Self::OnTerminal => Some("--on-terminal"),
            Self::Alone => Some("--alone"),
        }
    }

    fn take_from(arguments: &[OsString]) -> (Self, &[OsString]) {
        let first = arguments.first().and_then(|first| first.to_str());
        let named = [Self::Interactive, Self::OnTerminal, Self::Alone]
            .into_iter()
            .find(|it| it.flag() == first);
        named.map_or((Self::Contained, arguments), |manner| (manner, &arguments[1..]))
    }
}

/// Takes a manner's flag, Banyan's pid and a command. Runs the command with this process's stdio,
/// and returns its status once its whole tree is gone.
pub fn keep(arguments: &[OsString], complain: fn(&str)) -> u8 {
    let (manner, arguments) = Manner::take_from(arguments);
    let [banyan, program, arguments @ ..] = arguments else {
        complain("the keeper needs Banyan's pid and a command");
        return CANNOT_START;
    };
    match Keeper::start(manner, banyan, program, arguments) {
        Ok(mut keeper) => {
            keeper.watch();
            if manner == Manner::Contained {
                keeper.sweep();
            } else if keeper.status.is_none_or(|status| status.signal().is_some()) {
                keeper.let_tidy_up();
                keeper.sweep();
            }
            keeper.status.map_or(128 + SIGKILL, shell_status) as u8
        }
        Err(cause) => {
            complain(&format!("cannot start `{}`: {cause}", program.display()));
            CANNOT_START
        }
    }
}

/// The exit code, or 128 plus the signal.
pub(super) fn shell_status(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

struct Keeper {
    banyan: Pid,
    child: Pid,
    status: Option<ExitStatus>,
    signals: Receiver<i32>,
}

impl Keeper {
    fn start(
        manner: Manner,
        banyan: &OsStr,
        program: &OsStr,
        arguments: &[OsString],
    ) -> io::Result<Self> {
        // The sweep takes in the whole group, so the group must be the keeper's own.
        if manner == Manner::Alone {
            setsid().map(drop)?
        } else {
            setpgid(None, None)?
        };
        let mut incoming = Signals::new([SIGCHLD, SIGTERM, SIGINT, SIGHUP])?;
        let (sender, signals) = mpsc::channel();
        thread::spawn(move || incoming.forever().try_for_each(|signal| sender.send(signal)));
        let mut command = Command::new(program);
        system::become_keeper(&mut command)?;
        // Any other parent has adopted the keeper.
        let banyan = getppid()
            .filter(|parent| *banyan == *parent.to_string())
            .ok_or_else(|| io::Error::other("Banyan has ended"))?;
        if manner == Manner::OnTerminal
            && let Some(group) = system::foreground_group(banyan.as_raw_pid())
        {
            command.process_group(group);
        }
        let child = Pid::from_child(&command.args(arguments).spawn()?);
        Ok(Self { banyan, child, status: None, signals })
    }

    fn is_orphaned(&self) -> bool {
        getppid() != Some(self.banyan)
    }

    fn watch(&mut self) {
        while self.status.is_none() && !self.is_orphaned() {
            if self.signals.recv_timeout(TICK).is_ok_and(|signal| signal != SIGCHLD) {
                return;
            }
            self.reap();
        }
    }

    /// Collects every child that has exited, and tells whether any is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.child => {
                    self.status.get_or_insert(ExitStatus::from_raw(status.as_raw()));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    /// Hook managers set the person's unstaged edits aside while they run. They put them back after
    /// one SIGINT, but not after SIGTERM, and a second SIGINT may cut that short.
    fn let_tidy_up(&mut self) {
        // A Ctrl-C on the terminal may have reached them all already.
        thread::sleep(TICK * 4);
        self.reap();
        if self.status.and_then(|status| status.signal()) != Some(SIGINT) {
            for pid in tree() {
                // One that read the terminal from the background is suspended.
                let _ = kill_process(pid, Signal::INT).and(kill_process(pid, Signal::CONT));
            }
        }
        let began = Instant::now();
        while (self.reap() || !tree().is_empty()) && began.elapsed() < TIDYING {
            thread::sleep(TICK);
        }
    }

    fn sweep(&mut self) {
        let began = Instant::now();
        let mut asked = HashSet::new();
        while began.elapsed() < LONGEST_SWEEP {
            let has_children = self.reap();
            let tree = tree();
            if tree.is_empty() && !has_children {
                return;
            }
            let force = self.is_orphaned() || began.elapsed() > GRACE;
            for pid in tree {
                // Many programs take a second SIGTERM as an order to skip their clean-up.
                if force || asked.insert(pid) {
                    let _ = kill_process(pid, if force { Signal::KILL } else { Signal::TERM });
                }
            }
            let _ = self.signals.recv_timeout(SWEEP_STEP);
        }
    }
}

/// The keeper's descendants and the members of its group, parents first.
fn tree() -> Vec<Pid> {
    let own = getpid().as_raw_pid();
    let mut others = system::processes();
    others.retain(|entry| entry.pid != own);
    let mut tree = vec![own];
    let mut next = 0;
    while let Some(&parent) = tree.get(next) {
        let found = others.extract_if(.., |entry| entry.parent == parent || entry.group == own);
        tree.extend(found.map(|entry| entry.pid));
        next += 1;
    }
    tree.into_iter().skip(1).filter_map(Pid::from_raw).collect()
}
