//! A process's identity, safe to keep on disk: a reused pid is never mistaken for it.

use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keeper::{LONGEST_SWEEP, SWEEP_STEP};
use super::system;

/// A process, told apart from any later one with the same pid.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessId {
    pub pid: u32,
    /// The start time, in the system's own unit.
    pub started: u64,
}

impl ProcessId {
    pub fn current() -> Option<Self> {
        Self::of(std::process::id())
    }

    pub(super) fn of(pid: u32) -> Option<Self> {
        Some(Self { pid, started: system::started(pid.try_into().ok()?)? })
    }

    pub fn is_alive(&self) -> bool {
        Self::of(self.pid).as_ref() == Some(self)
    }

    /// Whether the running process descends from this one.
    pub fn is_ancestor(&self) -> bool {
        if !self.is_alive() {
            return false;
        }
        let table = system::processes();
        let parent =
            |pid: &i32| table.iter().find(|entry| entry.pid == *pid).map(|entry| entry.parent);
        let line = std::iter::successors(Some(std::process::id() as i32), parent);
        line.take(table.len()).any(|pid| pid == self.pid as i32)
    }

    /// Asks the process to stop, and does not wait.
    pub fn interrupt(&self) {
        self.signal(kill_process, Signal::TERM);
    }

    /// Ends a keeper and its whole tree, and waits for that.
    pub fn end(&self) {
        self.interrupt();
        // A suspended keeper could not act on the request.
        self.signal(kill_process, Signal::CONT);
        if !self.ends_within(LONGEST_SWEEP * 2) {
            self.signal(kill_process_group, Signal::KILL);
            self.ends_within(LONGEST_SWEEP);
        }
    }

    fn ends_within(&self, limit: Duration) -> bool {
        let began = Instant::now();
        while self.is_alive() {
            if began.elapsed() > limit {
                return false;
            }
            thread::sleep(SWEEP_STEP);
        }
        true
    }

    fn signal(&self, send: fn(Pid, Signal) -> rustix::io::Result<()>, signal: Signal) {
        if self.is_alive()
            && let Some(pid) = Pid::from_raw(self.pid as i32)
        {
            // It may have gone since the look, which is all that was wanted.
            let _ = send(pid, signal);
        }
    }
}
