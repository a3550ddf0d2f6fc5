//! One of Banyan's own commands, run for the view in a session of its own, so that it outlives
//! both the view and the terminal. What it says is read from its `--jsonl` records.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, setsid};
use serde_json::Value;

use crate::model::{Code, Error, Result};

/// A command that the view has started, and the file that takes its output.
pub struct Errand {
    child: Child,
    /// A file with no name. A pipe would fill, or break when the view leaves.
    output: File,
}

impl Errand {
    /// With no `input`, the command reads the caller's stdin if it is told to.
    pub fn start(
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: Option<&str>,
    ) -> Result<Self> {
        let start = || -> io::Result<Self> {
            let output = tempfile::tempfile()?;
            let mut command = Command::new(std::env::current_exe()?);
            command.arg("--jsonl").args(args).stdout(output.try_clone()?).stderr(Stdio::null());
            if let Some(input) = input {
                let mut file = tempfile::tempfile()?;
                file.write_all(input.as_bytes())?;
                file.rewind()?;
                command.stdin(file);
            }
            // SAFETY: the closure makes one system call, which is async-signal-safe.
            unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
            Ok(Self { child: command.spawn()?, output })
        };
        start().map_err(|cause| Error::new(Code::Io, format!("cannot start banyan: {cause}")))
    }

    /// The whole records among `length` bytes. The child's own position in the file stays put.
    fn records(&self, from: u64, length: u64) -> Vec<Value> {
        let mut bytes = vec![0; length as usize];
        let read = self.output.read_at(&mut bytes, from).unwrap_or_default();
        let lines = bytes[..read].split(|&byte| byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    pub fn run_id(&self) -> Option<String> {
        Some(self.records(0, 4096).first()?["run_id"].as_str()?.into())
    }

    /// Whether it has changed its run, and so is past refusing to.
    pub fn has_begun(&self) -> bool {
        const ENOUGH: u64 = 8192;
        self.output.metadata().is_ok_and(|meta| meta.len() > ENOUGH)
            || self.records(0, ENOUGH).len() > 1
    }

    /// `None` while it runs.
    pub fn ended(&mut self) -> Option<Result<()>> {
        let status = self.child.try_wait().ok()??;
        let size = self.output.metadata().map_or(0, |meta| meta.len());
        let from = size.saturating_sub(16 * crate::fs::MIB);
        let mut last = self.records(from, size - from).pop().unwrap_or_default();
        Some(match serde_json::from_value(last["error"].take()) {
            Ok(error) => Err(error),
            Err(_) if last["ok"] == true => Ok(()),
            Err(_) => Err(Error::new(Code::Cancelled, format!("banyan ended early ({status})"))),
        })
    }

    /// What Ctrl-C would do to it. The caller has not seen it end, so its pid is still its own.
    pub fn cancel(&self) {
        let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
    }
}
