//! Prints a command's result as text or as one JSON object. A closed pipe changes no exit status,
//! and no control character from a file or an agent reaches the terminal.

use std::io::{ErrorKind, IsTerminal, Write};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::flow::advice::Next;
use crate::model::{Argv, Error, Result, text};

pub const PROTOCOL: &str = "banyan";
pub const VERSION: u32 = 1;

/// How a result is printed: for a person, as one JSON object, or as JSON lines.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
    Lines,
}

impl Format {
    pub fn of(json: bool, jsonl: bool) -> Self {
        match (json, jsonl) {
            (true, _) => Self::Json,
            (_, true) => Self::Lines,
            _ => Self::Text,
        }
    }
}

/// What a command has to say, in every format at once, and its exit status.
#[derive(Default)]
pub struct Reply {
    pub data: Value,
    pub text: String,
    pub next: Option<Next>,
    /// Why the answer is no, when there is data to show as well.
    pub error: Option<Error>,
    pub exit: u8,
    /// The command has printed all that it will.
    pub printed: bool,
}

impl Reply {
    pub fn new(data: impl Serialize, text: impl Into<String>) -> Self {
        Self {
            data: serde_json::to_value(data).unwrap_or_default(),
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn printed(exit: u8) -> Self {
        Self { exit, printed: true, ..Self::default() }
    }

    pub fn next(self, next: Option<Next>) -> Self {
        Self { next, ..self }
    }

    pub fn failing(self, error: Option<Error>) -> Self {
        Self {
            exit: error.as_ref().map_or(self.exit, |error| error.code.exit_status()),
            error,
            ..self
        }
    }
}

/// What `--json` prints.
#[derive(Serialize, JsonSchema)]
pub struct JsonReply<'a> {
    protocol: &'static str,
    version: u32,
    ok: bool,
    command: &'a str,
    #[serde(skip_serializing_if = "Value::is_null")]
    data: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
    next: Option<&'a Next>,
}

impl<'a> JsonReply<'a> {
    pub fn of(command: &'a str, reply: &'a Reply) -> Self {
        let (error, next) = (reply.error.as_ref(), reply.next.as_ref());
        Self {
            protocol: PROTOCOL,
            version: VERSION,
            ok: error.is_none(),
            command,
            data: &reply.data,
            error,
            next,
        }
    }
}

pub fn finish(format: Format, command: &str, result: Result<Reply>) -> u8 {
    let reply = result.unwrap_or_else(|error| Reply::default().failing(Some(error)));
    let written = match format {
        _ if reply.printed => true,
        Format::Text => print_text(&reply),
        Format::Json | Format::Lines => json(&JsonReply::of(command, &reply)),
    };
    if written || reply.exit != 0 { reply.exit } else { 2 }
}

fn print_text(reply: &Reply) -> bool {
    let written = reply.text.is_empty() || say(reply.text.trim_end());
    if let Some(error) = &reply.error {
        warn_styled("error:", &error.message);
        error.hint.iter().for_each(|hint| warn(&format!("hint: {hint}")));
    }
    if let Some(next) = &reply.next {
        say(&format!("next: {}", Argv(next.argv.clone())));
    }
    written
}

/// False when the bytes were lost, other than to a reader that has gone.
pub fn bytes(bytes: &[u8]) -> bool {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            warn(&format!("error: cannot write to stdout: {cause}"));
            false
        }
        _ => true,
    }
}

/// Markdown keeps its escapes in a file or a pipe, and loses them on a terminal.
pub fn markdown(source: &str) -> String {
    if std::io::stdout().is_terminal() {
        crate::markdown::for_screen(source)
    } else {
        source.into()
    }
}

pub fn say(line: &str) -> bool {
    bytes((text::printable(line) + "\n").as_bytes())
}

pub fn json(value: &impl Serialize) -> bool {
    let mut line = String::new();
    // JSON itself escapes only the first 32 control characters.
    for c in serde_json::to_string(value).unwrap_or_default().chars() {
        if text::is_control(c) { line += &format!("\\u{:04x}", u32::from(c)) } else { line.push(c) }
    }
    bytes((line + "\n").as_bytes())
}

pub fn warn(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text::printable(line));
}

fn warn_styled(label: &str, message: &str) {
    let coloured = std::io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
    let (on, off) = if coloured { ("\x1b[1;31m", "\x1b[0m") } else { ("", "") };
    let _ = writeln!(std::io::stderr(), "{on}{label}{off} {}", text::printable(message));
}
