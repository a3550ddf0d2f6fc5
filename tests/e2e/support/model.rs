//! A streaming model on loopback, with one script for each model id. It records
//! every request, and a request that no script answers fails the test. The exception is the
//! question about a lesson, which has the script `LESSON` and is otherwise declined off the record.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use serde_json::{Value, json};

use super::wires::{EVENTS, JSON, Wire};
use super::{Reply, http_error, say};

/// The id of the script for a builder that is asked for a lesson after its correction.
pub const LESSON: &str = "lesson";
pub(super) const INPUT_TOKENS: u64 = 100;
pub(super) const OUTPUT_TOKENS: u64 = 20;
/// What every answered request uses.
pub const TOKENS_PER_REPLY: u64 = INPUT_TOKENS + OUTPUT_TOKENS;
/// At the prices in `models.json`: $1 and $2 a million.
pub const COST_PER_REPLY: f64 = (INPUT_TOKENS + 2 * OUTPUT_TOKENS) as f64 / 1e6;

/// The body of one request, as an OpenAI chat.
#[derive(Clone)]
pub struct Request(pub Value);

impl Request {
    pub fn model(&self) -> &str {
        self.0["model"].as_str().unwrap()
    }

    fn script(&self) -> &str {
        match self.model() {
            _ if self.prompt().contains("# Is there a lesson?") => LESSON,
            super::CODEX_MODEL => "builder",
            id => id,
        }
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        let tools = self.0["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
    }

    /// Every message, the system prompt included.
    pub fn text(&self) -> String {
        self.messages(|_| true).join("\n")
    }

    /// The newest user message.
    pub fn prompt(&self) -> String {
        self.messages(|role| role == "user").pop().unwrap()
    }

    /// Oldest first.
    pub fn tool_results(&self) -> Vec<String> {
        self.messages(|role| role == "tool")
    }

    /// How many times the model has answered in this conversation.
    pub fn turn(&self) -> usize {
        self.messages(|role| role == "assistant").len()
    }

    /// True when the newest message is a prompt, not a tool's result.
    pub fn is_prompt(&self) -> bool {
        self.0["messages"].as_array().unwrap().last().unwrap()["role"] == "user"
    }

    fn messages(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let messages = self.0["messages"].as_array().unwrap().iter();
        messages
            .filter(|message| wanted(message["role"].as_str().unwrap()))
            .map(|message| match &message["content"] {
                Value::Array(parts) => {
                    parts.iter().filter_map(|part| part["text"].as_str()).collect()
                }
                content => content.as_str().unwrap_or_default().to_owned(),
            })
            .collect()
    }
}

type Responder = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

#[derive(Default)]
struct Script {
    queue: VecDeque<Reply>,
    responder: Option<Responder>,
}

#[derive(Default)]
struct Shared {
    scripts: BTreeMap<String, Script>,
    requests: Vec<Request>,
    unscripted: Vec<Request>,
    closed: bool,
}

pub struct Model {
    address: SocketAddr,
    models_json: PathBuf,
    shared: Arc<Mutex<Shared>>,
}

impl Model {
    /// Serves the provider `scripted` to the Pi whose agent directory this is.
    pub(super) fn start(agent_dir: &Path) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self {
            address: listener.local_addr().unwrap(),
            models_json: agent_dir.join("models.json"),
            shared: Arc::default(),
        };
        for id in ["planner", "builder", "researcher", "reviewer"] {
            model.queue(id, []);
        }
        let shared = model.shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if shared.lock().unwrap().closed {
                    return;
                }
                let shared = shared.clone();
                // An I/O error only means that the agent was stopped.
                thread::spawn(move || serve(&stream, &shared));
            }
        });
        model
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Adds replies for a model, given in order. A new id becomes known to Pi.
    pub fn queue(&self, id: &str, replies: impl IntoIterator<Item = Reply>) {
        self.script(id, |script| script.queue.extend(replies));
    }

    /// Answers whenever the model's queue is empty. Calls may run side by side, and may block.
    pub fn respond(&self, id: &str, responder: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        self.script(id, |script| script.responder = Some(Arc::new(responder)));
    }

    /// What a model has been asked, oldest first. A request counts as soon as it arrives.
    pub fn requests(&self, id: &str) -> Vec<Request> {
        let shared = self.shared.lock().unwrap();
        shared.requests.iter().filter(|request| request.script() == id).cloned().collect()
    }

    pub fn calls(&self, id: &str) -> usize {
        self.requests(id).len()
    }

    pub fn total_calls(&self) -> usize {
        self.shared.lock().unwrap().requests.len()
    }

    #[track_caller]
    pub fn last(&self, id: &str) -> Request {
        self.requests(id).pop().expect("the model was never called")
    }

    fn script(&self, id: &str, change: impl FnOnce(&mut Script)) {
        let scripts = &mut self.shared.lock().unwrap().scripts;
        let known = scripts.contains_key(id);
        change(scripts.entry(id.into()).or_default());
        if known {
            return;
        }
        let cost = json!({"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0});
        let entry =
            |id| json!({"id": id, "contextWindow": 128_000, "maxTokens": 4096, "cost": cost});
        let provider = json!({
            "baseUrl": format!("http://{}/v1", self.address),
            "api": "openai-completions",
            "apiKey": "none",
            "models": scripts.keys().map(entry).collect::<Vec<_>>(),
        });
        fs::write(&self.models_json, json!({"providers": {"scripted": provider}}).to_string())
            .unwrap();
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let mut shared = self.shared.lock().unwrap();
        shared.closed = true;
        let unscripted = shared.unscripted.first().cloned();
        drop(shared);
        // Wakes the listener, so that it sees `closed`.
        let _ = TcpStream::connect(self.address);
        if let Some(request) = unscripted {
            eprintln!(
                "no reply was scripted for this request to {}:\n{}",
                request.model(),
                request.text()
            );
            assert!(thread::panicking(), "the model was called more often than scripted");
        }
    }
}

fn serve(mut stream: &TcpStream, shared: &Mutex<Shared>) -> io::Result<()> {
    let Some((wire, request)) = read_request(stream)? else {
        return stream
            .write_all(b"HTTP/1.1 404 Scripted\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
    };
    let (serial, queued, responder) = {
        let mut shared = shared.lock().unwrap();
        if request.script() == LESSON && !shared.scripts.contains_key(LESSON) {
            (0, Some(say("No lesson.")), None)
        } else {
            shared.requests.push(request.clone());
            let script = shared.scripts.entry(request.script().into()).or_default();
            let (queued, responder) = (script.queue.pop_front(), script.responder.clone());
            (shared.requests.len(), queued, responder)
        }
    };
    let mut reply = queued.or_else(|| Some(responder?(&request))).unwrap_or_else(|| {
        shared.lock().unwrap().unscripted.push(request);
        http_error(400, "no reply was scripted")
    });
    let (status, headers, body) = loop {
        match reply {
            Reply::After(latch, next) => {
                latch.wait();
                reply = *next;
            }
            Reply::Hang => return io::copy(&mut stream, &mut io::sink()).map(drop),
            Reply::Error(status, message) => {
                break (status, JSON.into(), json!({"error": {"message": message}}).to_string());
            }
            Reply::Limit(reset) => break wire.limit(reset),
            Reply::Text(text) => break (200, EVENTS.into(), wire.events(&text, &[], serial)),
            Reply::Calls(calls) => break (200, EVENTS.into(), wire.events("", &calls, serial)),
        }
    };
    let length = body.len();
    let head = format!("{headers}\r\ncontent-length: {length}\r\nconnection: close");
    stream.write_all(format!("HTTP/1.1 {status} Scripted\r\n{head}\r\n\r\n{body}").as_bytes())
}

/// `None` for what is no request to a model.
fn read_request(stream: &TcpStream) -> io::Result<Option<(Wire, Request)>> {
    let mut reader = BufReader::new(stream);
    let (mut length, mut wire) = (0, None);
    for line in reader.by_ref().lines() {
        let line = line?.to_ascii_lowercase();
        if line.is_empty() {
            break;
        }
        wire = wire.or(line.strip_prefix("post ").and_then(Wire::at));
        if let Some(value) = line.strip_prefix("content-length:") {
            length = value.trim().parse().unwrap();
        }
    }
    let Some(wire) = wire else { return Ok(None) };
    Ok(Some((wire, Request(wire.as_chat(serde_json::from_reader(reader.take(length))?)))))
}
