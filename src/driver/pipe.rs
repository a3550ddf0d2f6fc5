//! One running agent program and its pipes, which carry a JSON value a line. Nothing here waits
//! longer than a tick, whatever the program does, and what is held of its output is bounded.
//! Dropping it ends the program's whole tree.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStderr, ChildStdout};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use regex::bytes::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Program, Stop};
use crate::process::{CANNOT_START, Kept, ProcessId, Stopwatch, TICK};

/// Many times the longest response that a model can give.
pub const LARGEST_RECORD_MB: u64 = 4;
const STDERR_TAIL: usize = 2000;

/// What came of reading one line.
pub enum Incoming<R> {
    Record(Box<R>),
    Skipped,
    /// A record that Banyan needs is past `LARGEST_RECORD_MB`.
    TooLarge,
    End,
}

/// Reads one line as a record of the program's.
type Reader<R> = fn(&mut BufReader<ChildStdout>) -> io::Result<Incoming<R>>;

/// The pipes to one process.
pub struct Pipe<R> {
    program: &'static Program,
    kept: Kept,
    commands: Sender<Value>,
    waker: SyncSender<Incoming<R>>,
    lines: Receiver<Incoming<R>>,
    stderr: Receiver<String>,
    /// When the program last wrote a line.
    pub heard: Stopwatch,
}

impl<R: Send + 'static> Pipe<R> {
    /// All three of `kept`'s streams must be piped.
    pub fn open(program: &'static Program, mut kept: Kept, read: Reader<R>) -> Self {
        let (mut stdin, stdout, stderr) = kept.pipes().expect("a launch pipes all three");
        let (commands, queued) = mpsc::channel::<Value>();
        let (line_sender, lines) = mpsc::sync_channel(2);
        let waker = line_sender.clone();
        let (tail_sender, tail) = mpsc::channel();
        thread::spawn(move || {
            queued.iter().try_for_each(|command| stdin.write_all(format!("{command}\n").as_bytes()))
        });
        thread::spawn(move || forward(stdout, &line_sender, read));
        thread::spawn(move || tail_sender.send(tail_of(stderr)));
        Self { program, kept, commands, waker, lines, stderr: tail, heard: Stopwatch::start() }
    }

    pub fn id(&self) -> Option<ProcessId> {
        self.kept.id()
    }

    pub fn send(&self, command: Value) {
        // A program that has gone is noticed by its reader.
        let _ = self.commands.send(command);
    }

    /// Makes `next` return at once, from any thread.
    pub fn waker(&self) -> impl Fn() + Send + Sync + use<R> {
        let lines = self.waker.clone();
        // A full queue wakes it just as well.
        move || drop(lines.try_send(Incoming::Skipped))
    }

    /// The next record, or `None` after a tick or a line of no interest. An error is final.
    pub fn next(&mut self) -> Result<Option<R>, Stop> {
        match self.lines.recv_timeout(TICK) {
            Ok(Incoming::Record(record)) => {
                self.heard = Stopwatch::start();
                Ok(Some(*record))
            }
            Ok(Incoming::Skipped) => {
                self.heard = Stopwatch::start();
                Ok(None)
            }
            Ok(Incoming::TooLarge) => Err(self
                .program
                .failure(format!("the agent sent a message of more than {LARGEST_RECORD_MB} MB"))),
            Ok(Incoming::End) | Err(RecvTimeoutError::Disconnected) => Err(self.exited()),
            Err(RecvTimeoutError::Timeout) => {
                // Noticing a killed keeper ends its group, which closes the pipe.
                self.kept.has_ended();
                Ok(None)
            }
        }
    }

    fn exited(&mut self) -> Stop {
        self.kept.interrupt();
        let status = self.kept.wait();
        let said = self.stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        if status == i32::from(CANNOT_START) {
            return Stop::Halted(self.program.missing(&said));
        }
        let (name, colon) = (self.program.name, if said.is_empty() { "" } else { ": " });
        self.program.failure(format!(
            "{name} exited with status {status} before the agent settled{colon}{said}"
        ))
    }
}

/// For a program whose records are read as they come. One that is too large, such as a picture that
/// a tool has read, is passed over; if it was a request, what it asked for does not happen.
pub fn read_value(source: &mut BufReader<ChildStdout>) -> io::Result<Incoming<Value>> {
    let (mut line, mut bounded) = (Vec::new(), source.take(LARGEST_RECORD_MB << 20));
    if bounded.read_until(b'\n', &mut line)? == 0 {
        return Ok(Incoming::End);
    }
    if bounded.limit() == 0 && !line.ends_with(b"\n") {
        return source.skip_until(b'\n').map(|_| Incoming::Skipped);
    }
    Ok(parse(&line).map_or(Incoming::Skipped, Incoming::Record))
}

/// A string, or the texts of a list of parts.
pub fn text_of(content: &Value) -> String {
    let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    Vec::from_iter(content.as_str().into_iter().chain(parts)).join("\n")
}

/// JavaScript writes half of a character that was cut in two as an escape, which is not Unicode.
/// Whole pairs and escaped backslashes are matched so that they are stepped over.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").expect("the pattern is valid")
});

pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Option<T> {
    match serde_json::from_slice(json) {
        Err(error) if error.is_syntax() => {
            let mended = ESCAPE.replace_all(json, |found: &Captures| match found.get(1) {
                Some(_) => br"\ufffd".to_vec(),
                None => found[0].to_vec(),
            });
            serde_json::from_slice(&mended).ok()
        }
        result => result.ok(),
    }
}

fn forward<R>(stdout: ChildStdout, lines: &SyncSender<Incoming<R>>, read: Reader<R>) {
    let mut source = BufReader::with_capacity(64 * 1024, stdout);
    loop {
        let line = read(&mut source).unwrap_or(Incoming::End);
        let is_last = matches!(line, Incoming::End | Incoming::TooLarge);
        if lines.send(line).is_err() || is_last {
            return;
        }
    }
}

fn tail_of(mut stderr: ChildStderr) -> String {
    let mut tail = Vec::new();
    while stderr.by_ref().take(64 * 1024).read_to_end(&mut tail).is_ok_and(|count| count > 0) {
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL));
    }
    String::from_utf8_lossy(&tail).trim().to_owned()
}
