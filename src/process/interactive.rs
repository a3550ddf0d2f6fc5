//! Runs a command as if the person had typed it, except that it cannot hang for ever.

use std::ffi::OsStr;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::Stdio;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use rustix::process::getpid;

use super::keeper::{Manner, SWEEP_STEP};
use super::{Cancel, Exit, Kept, Stopwatch, system};
use crate::model::{Result, failed};

const LAST_WORDS: u64 = 16 * 1024;

type StepAside = Box<dyn Fn(bool) + Send + Sync>;
static DISPLAY: OnceLock<StepAside> = OnceLock::new();

/// `step_aside` hears `true` before a command may use the terminal, and `false` afterwards.
pub fn share_terminal(step_aside: impl Fn(bool) + Send + Sync + 'static) {
    let _ = DISPLAY.set(Box::new(step_aside));
}

/// A command that may prompt on the terminal and may leave a daemon running, as `git commit` does.
pub struct Interactive<'a> {
    pub argv: &'a [&'a OsStr],
    pub cwd: &'a Path,
    pub timeout: Duration,
    pub cancel: &'a Cancel,
    /// Nobody is there to answer a prompt.
    pub is_alone: bool,
}

impl Interactive<'_> {
    /// How it ended, and the end of what it printed. A cancelled command reads as timed out.
    pub fn run(&self) -> Result<(Exit, Vec<u8>)> {
        let failed = failed("keep a command's output in", Path::new("TMPDIR"));
        // Not a pipe, which would break under a job that a hook leaves running.
        let mut output = tempfile::tempfile().map_err(&failed)?;
        let stdout = output.try_clone().map_err(&failed)?;
        let stderr = output.try_clone().map_err(&failed)?;

        let (manner, stdin, display) = match has_terminal() {
            _ if self.is_alone => (Manner::Alone, Stdio::null(), None),
            true => (Manner::OnTerminal, Stdio::inherit(), DISPLAY.get()),
            false => (Manner::Interactive, Stdio::null(), None),
        };
        display.inspect(|step_aside| step_aside(true));
        let kept = Kept::spawn_as(manner, self.argv, self.cwd, |command| {
            command.stdin(stdin).stdout(stdout).stderr(stderr)
        });
        let exit = kept.map(|kept| self.wait_for(kept));
        display.inspect(|step_aside| step_aside(false));

        let mut said = Vec::new();
        output
            .stream_position()
            .and_then(|end| output.seek(SeekFrom::Start(end.saturating_sub(LAST_WORDS))))
            .and_then(|_| output.take(LAST_WORDS).read_to_end(&mut said))
            .map_err(&failed)?;
        Ok((exit?, said))
    }

    fn wait_for(&self, mut kept: Kept) -> Exit {
        let began = Stopwatch::start();
        while !kept.has_ended() {
            if self.cancel.is_cancelled() || began.elapsed() >= self.timeout {
                return Exit::TimedOut;
            }
            thread::sleep(SWEEP_STEP);
        }
        Exit::Code(kept.wait())
    }
}

/// A background job that read the terminal would be stopped, and Banyan with it.
fn has_terminal() -> bool {
    system::foreground_group(getpid().as_raw_pid()).is_some()
}
