//! Runs one command to its end or its time limit, with its output in a file of bounded size.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::capture::Capture;
use super::{Cancel, Kept, Stopwatch, TICK};
use crate::model::{Error, Result, failed};

/// A check that itself runs Banyan must not act on the run that is checking it.
const RUN_VARIABLES: [&str; 3] = ["BANYAN_RUN", "BANYAN_ACTOR", "BANYAN_ROOT"];

/// A command to run under a keeper, with no input and a time limit.
pub struct Check<'a> {
    pub argv: &'a [String],
    pub cwd: &'a Path,
    /// Set on top of what Banyan inherited.
    pub variables: &'a [(String, String)],
    /// Receives stdout and stderr, interleaved.
    pub output: &'a Path,
    pub timeout: Duration,
    pub cancel: &'a Cancel,
}

/// How a check ended, and how long it took.
#[derive(Debug, Clone, Copy)]
pub struct Finished {
    pub exit: Exit,
    pub duration: Duration,
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// As a shell gives it: 127 when the program cannot start, 128 plus a signal.
    Code(i32),
    TimedOut,
}

impl Check<'_> {
    /// When this returns, nothing that the command started is alive.
    pub fn run(&self) -> Result<Finished> {
        if self.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let failed = failed("write", self.output);
        let mut capture = Capture::new(File::create(self.output).map_err(&failed)?);
        let (mut pipe, stdout) = io::pipe().map_err(&failed)?;
        let stderr = stdout.try_clone().map_err(&failed)?;
        let began = Stopwatch::start();
        let mut kept = Kept::spawn(self.argv, self.cwd, |command| {
            let command =
                RUN_VARIABLES.iter().fold(command, |command, name| command.env_remove(name));
            command.envs(self.variables.iter().cloned());
            command.stdin(Stdio::null()).stdout(stdout).stderr(stderr)
        })?;

        let mut buffer = vec![0; 64 * 1024];
        let mut interrupted = false;
        loop {
            if !interrupted && (self.cancel.is_cancelled() || began.elapsed() >= self.timeout) {
                interrupted = true;
                kept.interrupt();
            }
            // The end of the pipe is not enough: a process outside the tree may hold it open.
            let has_ended = kept.has_ended();
            if is_readable(&pipe) {
                let count = pipe.read(&mut buffer).map_err(&failed)?;
                capture.push(&buffer[..count]).map_err(&failed)?;
                if count == 0 || (has_ended && interrupted) {
                    break;
                }
            } else if has_ended {
                break;
            }
        }
        let status = kept.wait();
        capture.finish().map_err(&failed)?;
        if self.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let exit = if interrupted { Exit::TimedOut } else { Exit::Code(status) };
        Ok(Finished { exit, duration: began.elapsed() })
    }
}

fn is_readable(pipe: &PipeReader) -> bool {
    let tick = Timespec { tv_sec: 0, tv_nsec: TICK.subsec_nanos().into() };
    poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&tick)).is_ok_and(|ready| ready > 0)
}
