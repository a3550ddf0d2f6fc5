//! Runs a command to its end or in the background, and asserts on what it left. A failed
//! assertion shows the whole transcript, and no wait is endless.

use std::fmt;
use std::fs;
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process, test_kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

/// Turns a hang into a failure; far above what a loaded machine needs.
const PATIENCE: Duration = Duration::from_secs(180);

pub(super) fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(eventually(condition), "gave up waiting until {what}");
}

/// Whether the process still runs. One that only waits to be reaped does not.
pub fn alive(pid: i32) -> bool {
    let zombie =
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    test_kill_process(Pid::from_raw(pid).unwrap()).is_ok() && !zombie
}

pub fn signal(pid: i32, signal: Signal) {
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

/// A command that has not started yet.
pub struct Cmd(pub(super) Command);

impl Cmd {
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn cwd(mut self, directory: impl AsRef<Path>) -> Self {
        self.0.current_dir(directory);
        self
    }

    pub fn stdin(self, text: &str) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file.rewind().unwrap();
        self.stdin_from(file)
    }

    pub fn stdin_from(mut self, source: impl Into<Stdio>) -> Self {
        self.0.stdin(source);
        self
    }

    /// The sealed command itself, for a test that wires its own pipes.
    pub fn into_std(self) -> Command {
        self.0
    }

    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }

    pub fn spawn(mut self) -> Running {
        // Files, not pipes: a process that outlives the command cannot hold the test up.
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let argv =
            format!("{:?} {:?}", self.0.get_program(), self.0.get_args().collect::<Vec<_>>());
        self.0.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).process_group(0);
        let child = self.0.spawn().unwrap_or_else(|error| panic!("cannot start {argv}: {error}"));
        Running { argv, child, stdout, stderr }
    }
}

/// A command in the background. Dropping it kills it.
pub struct Running {
    argv: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn signal(&self, which: Signal) {
        signal(self.pid(), which);
    }

    /// What it has printed so far.
    pub fn output(&mut self) -> Output {
        let text =
            |file: &NamedTempFile| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        Output {
            argv: self.argv.clone(),
            code: self.child.try_wait().unwrap().and_then(|status| status.code()),
            stdout: text(&self.stdout),
            stderr: text(&self.stderr),
        }
    }

    /// Waits for the condition, and fails at once if the command ends without it.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut condition: impl FnMut() -> bool) {
        eventually(|| condition() || self.ended());
        assert!(condition(), "it never happened that {what}\n{}", self.output());
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        assert!(eventually(|| self.ended()), "the command never ended\n{}", self.output());
        self.output()
    }

    fn ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Output {
    argv: String,
    /// `None` when a signal ended it, or it still runs.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit {code}\n{self}");
        self
    }

    /// Asserts that stdout or stderr holds `part`.
    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(
            self.stdout.contains(part) || self.stderr.contains(part),
            "expected {part:?}\n{self}"
        );
        self
    }

    /// Asserts that stdout is exactly `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout == text, "expected stdout {text:?}\n{self}");
        self
    }

    /// Stdout, which must be exactly one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.stdout);
        assert!(parsed.is_ok(), "stdout is not one JSON value\n{self}");
        parsed.unwrap()
    }

    /// Stdout, which must be one JSON value a line.
    #[track_caller]
    pub fn jsonl(&self) -> Vec<Value> {
        let parsed: Result<_, _> = self.stdout.lines().map(serde_json::from_str).collect();
        assert!(parsed.is_ok(), "stdout is not JSON lines\n{self}");
        parsed.unwrap()
    }

    /// The `data` of a `--json` answer.
    #[track_caller]
    pub fn data(&self) -> Value {
        let data = self.json()["data"].take();
        assert!(!data.is_null(), "the answer has no data\n{self}");
        data
    }

    /// Asserts that the `--json` answer is an error with this code.
    #[track_caller]
    pub fn error(self, code: &str) -> Self {
        let answer = self.json();
        assert!(
            answer["ok"] == false && answer["error"]["code"] == code,
            "expected {code}\n{self}"
        );
        self
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { argv, code, stdout, stderr } = self;
        write!(
            f,
            "$ {argv}\nexit: {code:?}\n--- stdout\n{stdout:.8000}\n--- stderr\n{stderr:.8000}"
        )
    }
}
