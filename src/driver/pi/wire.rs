//! The records of Pi's RPC protocol that Banyan needs, and a reader that passes over all others
//! without holding them, however large they are.

use std::io::{self, BufRead, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::driver::pipe::{Incoming, LARGEST_RECORD_MB, parse};
use crate::model::Usage;

/// The title of the extension's dialogs and the name of its command.
pub const MARKER: &str = "banyan-supervisor";

/// One message from Pi, of a kind that Banyan acts on.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Record {
    Response(Response),
    ExtensionUiRequest(Dialog),
    MessageEnd {
        message: Message,
    },
    ToolExecutionStart {
        tool_name: String,
        #[serde(default)]
        args: Value,
    },
    CompactionEnd {
        result: Option<Compaction>,
    },
    EntryAppended {
        entry: Entry,
    },
    AgentSettled {
        #[serde(default)]
        aborted: bool,
    },
}

/// Pi's answer to a command.
#[derive(Deserialize)]
pub struct Response {
    pub command: String,
    pub success: bool,
    #[serde(default)]
    pub data: Value,
    #[serde(default)]
    pub error: String,
}

/// A request to Pi's user interface, which is how the extension speaks to Banyan.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Dialog {
    pub id: Value,
    pub method: String,
    pub title: Value,
    pub placeholder: Option<String>,
    pub status_key: Value,
    pub status_text: Option<String>,
}

/// A finished message of the conversation.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message {
    pub role: String,
    content: Vec<Part>,
    pub stop_reason: String,
    pub error_message: Option<String>,
    pub usage: Option<Spent>,
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
}

impl Message {
    pub fn text(&self) -> String {
        Vec::from_iter(self.content.iter().filter_map(|part| part.text.as_deref())).join("\n")
    }
}

/// The result of Pi shortening its context, which costs tokens too.
#[derive(Deserialize)]
pub struct Compaction {
    pub usage: Option<Spent>,
}

/// Something that Pi adds to its session, such as what warming the provider's cache cost.
#[derive(Deserialize)]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: String,
    pub usage: Option<Spent>,
}

/// Tokens and cost, as Pi counts them.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spent {
    // JavaScript writes a number that it lacks as null.
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    cost: Option<Cost>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Cost {
    total: Option<f64>,
}

impl From<Spent> for Usage {
    fn from(spent: Spent) -> Self {
        // A negative count would refill a budget.
        let amount = |given: Option<f64>| given.unwrap_or(0.0).max(0.0);
        let counts = [spent.input, spent.output, spent.cache_read, spent.cache_write];
        let tokens: f64 = counts.into_iter().map(amount).sum();
        Self { tokens: tokens as u64, cost_usd: amount(spent.cost.and_then(|cost| cost.total)) }
    }
}

/// What the extension asks.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Question {
    Turn,
    Other,
    Write { path: String },
    Shell { command: String },
    Call { name: String, arguments: Value },
}

/// What Banyan says back to the extension.
#[derive(Serialize)]
pub struct Answer {
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    pub last: bool,
}

impl Answer {
    pub const YES: Self = Self { ok: true, text: None, last: false };

    pub fn yes(text: String) -> Self {
        Self { text: Some(text), ..Self::YES }
    }

    pub fn no(reason: String) -> Self {
        Self { ok: false, ..Self::yes(reason) }
    }
}

/// The opening of a record that is worth reading past its first bytes. Pi writes `type` first,
/// after the `id` of a response, and a message's `role` first.
static NEEDED: LazyLock<Regex> = LazyLock::new(|| {
    let types = "response|extension_ui_request|tool_execution_start|compaction_end|agent_settled";
    let message = r#"message_end",\s*"message":\s*\{\s*"role":\s*"(assistant|toolResult)"#;
    Regex::new(&format!(r#"^\{{\s*("id":[^,]*,\s*)?"type":\s*"({types}|{message})""#))
        .expect("the pattern is valid")
});

/// Reads one line. Only LF ends it.
pub fn read(source: &mut impl BufRead) -> io::Result<Incoming<Record>> {
    let mut line = Vec::new();
    if source.take(64 * 1024).read_until(b'\n', &mut line)? == 0 {
        return Ok(Incoming::End);
    }
    if !line.ends_with(b"\n") {
        if !NEEDED.is_match(&line) {
            source.skip_until(b'\n')?;
            return Ok(Incoming::Skipped);
        }
        let mut rest = source.take(LARGEST_RECORD_MB << 20);
        rest.read_until(b'\n', &mut line)?;
        if rest.limit() == 0 {
            // A tool's result may be a large image, and the agent goes on without Banyan reading it.
            let is_result = NEEDED.captures(&line).and_then(|found| found.get(3));
            if is_result.is_none_or(|role| role.as_bytes() != b"toolResult") {
                return Ok(Incoming::TooLarge);
            }
            return source.skip_until(b'\n').map(|_| Incoming::Skipped);
        }
    }
    // Streaming deltas are nearly all of the traffic.
    if line.starts_with(br#"{"type":"message_update""#) {
        return Ok(Incoming::Skipped);
    }
    // Read as a `Record`, a tool call's arguments would be held, and deep ones would hide the usage.
    if line.starts_with(br#"{"type":"message_end""#) {
        #[derive(Deserialize)]
        struct Ended {
            message: Message,
        }
        let record = parse(&line).map(|Ended { message }| Record::MessageEnd { message });
        return Ok(record.map(Box::new).map_or(Incoming::Skipped, Incoming::Record));
    }
    Ok(parse(&line).map_or(Incoming::Skipped, Incoming::Record))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::{self, Shown};

    const RECORDS: [&str; 6] = [
        r#"{"id":"1","type":"response","command":"prompt","success":true,"data":{"a":["é𝄞"]}}"#,
        r#"{"type":"extension_ui_request","id":"2","method":"input","placeholder":"\ud83d \\ud83d"}"#,
        r#"{"type":"message_update","delta":"a"}"#,
        r#"{"type":"message_end","message":{"role":"assistant","content":[{"text":"é\u2028"}],"usage":{"input":7,"output":2,"cost":{"total":0.5}}}}"#,
        r#"{"type":"tool_execution_start","toolName":"bash","args":{"command":"ls"}}"#,
        r#"{"type":"agent_settled"}"#,
    ];

    fn all(mut source: impl BufRead) -> Vec<String> {
        let next = || match read(&mut source).unwrap() {
            Incoming::End => None,
            Incoming::Skipped => Some("skipped".into()),
            Incoming::TooLarge => Some("too large".into()),
            Incoming::Record(record) => Some(match *record {
                Record::Response(response) => response.data.to_string(),
                Record::ExtensionUiRequest(dialog) => dialog.placeholder.unwrap_or_default(),
                Record::MessageEnd { message } => {
                    format!("{} {}", message.text(), Usage::from(message.usage.unwrap_or_default()))
                }
                Record::ToolExecutionStart { args, .. } => args.to_string(),
                Record::CompactionEnd { .. } => "compacted".into(),
                Record::EntryAppended { .. } => "appended".into(),
                Record::AgentSettled { .. } => "settled".into(),
            }),
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn a_stream_split_at_any_byte_reads_the_same() {
        let stream = (RECORDS.join("\n") + "\n").into_bytes();
        let whole = all(&stream[..]);
        assert_eq!(whole.iter().filter(|line| *line == "skipped").count(), 1);
        for at in 0..stream.len() {
            assert_eq!(all(stream[..at].chain(&stream[at..])), whole);
        }
    }

    #[test]
    fn a_damaged_record_takes_no_other_with_it() {
        fuzz::cases(500, |dice| {
            let record = dice.pick(&RECORDS);
            let damaged = Shown(dice.mutate(record));
            let stream = format!("{}\n{}\n", damaged.0, RECORDS[5]);
            let found = all(io::BufReader::with_capacity(1 + dice.below(9), stream.as_bytes()));
            assert_eq!(found, all(stream.as_bytes()));
            assert_eq!(found.len(), stream.lines().count());
            assert_eq!(found.last().unwrap(), "settled");
        });
    }

    #[test]
    fn usage_is_counted_whatever_else_a_message_holds() {
        let deep = format!(r#"{{"arguments":{}{}}},{{"text""#, "[".repeat(500), "]".repeat(500));
        let long = |bytes: usize| format!(r#"{{"thinking":"{}"}},{{"text""#, "a".repeat(bytes));
        let fills = 64 * 1024 - RECORDS[3].len() - long(0).len() + r#"{"text""#.len();
        let odd = [deep, long(fills - 1), long(fills), long(fills + 1)];
        let parts = odd.iter().map(|part| (r#"{"text""#, part.as_str()));
        let counts = [r#""cacheRead":null,"input""#, r#""cacheRead":-5,"input""#];
        for (old, new) in parts.chain(counts.map(|count| (r#""input""#, count))) {
            let line = RECORDS[3].replace(old, new) + "\n";
            assert_eq!(all(line.as_bytes()), ["é\u{2028} 9 tokens, $0.5000"]);
        }
    }
}
