//! The three wire formats of the scripted model. A test sees every request as an OpenAI chat, and
//! answers with Pi's tool names, which are put into each agent's own.

use serde_json::{Value, json};

use super::model::{INPUT_TOKENS, OUTPUT_TOKENS};

pub const JSON: &str = "content-type: application/json";
pub const EVENTS: &str = "content-type: text/event-stream";

#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    Chat,
    Messages,
    Responses,
}

type Call = (String, Value);

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn message(role: &str, content: &Value) -> Value {
    json!({"role": role, "content": content})
}

fn offer(name: &str) -> Value {
    json!({"function": {"name": name.trim_start_matches("mcp__banyan__")}})
}

impl Wire {
    /// For the path that is posted to, and what follows it on the line.
    pub fn at(line: &str) -> Option<Self> {
        match line.split([' ', '?']).next()?.rsplit('/').next()? {
            "completions" => Some(Self::Chat),
            "messages" => Some(Self::Messages),
            "responses" => Some(Self::Responses),
            _ => None,
        }
    }

    pub fn as_chat(self, body: Value) -> Value {
        let mut messages = Vec::new();
        match self {
            Self::Chat => return body,
            Self::Messages => {
                messages.push(message("system", &body["system"]));
                for turn in items(&body["messages"]) {
                    let (role, content) = (turn["role"].as_str().unwrap(), &turn["content"]);
                    let results = items(content).filter(|part| part["type"] == "tool_result");
                    messages.extend(results.map(|part| message("tool", &part["content"])));
                    if role == "system" {
                        messages.insert(0, message(role, content));
                    } else if role != "user"
                        || content.is_string()
                        || items(content).any(|part| part["type"] == "text")
                    {
                        messages.push(message(role, content));
                    }
                }
            }
            Self::Responses => {
                messages.push(message("system", &body["instructions"]));
                for item in items(&body["input"]) {
                    messages.push(match item["role"].as_str() {
                        _ if !item["output"].is_null() => message("tool", &item["output"]),
                        _ if !item["tools"].is_null() => {
                            message("system", &item["tools"].to_string().into())
                        }
                        role => message(role.unwrap_or("assistant"), &item["content"]),
                    });
                }
            }
        }
        let tools = Vec::from_iter(
            items(&body["tools"]).filter_map(|tool| tool["name"].as_str()).map(offer),
        );
        json!({"model": body["model"], "messages": messages, "tools": tools})
    }

    pub fn limit(self, reset: i64) -> (u16, String, String) {
        let error = json!({"error": {"type": "usage_limit_reached", "message": format!("Usage limit reached; resets_at: {reset}"), "resets_at": reset}});
        let headers = format!(
            "{JSON}\r\nx-should-retry: false\r\nanthropic-ratelimit-unified-status: rejected\r\nanthropic-ratelimit-unified-reset: {reset}\r\n\
             x-codex-primary-used-percent: 100\r\nx-codex-primary-reset-at: {reset}"
        );
        (429, headers, error.to_string())
    }

    pub fn events(self, text: &str, calls: &[Call], serial: usize) -> String {
        let calls =
            calls.iter().enumerate().map(|(at, call)| (format!("call_{serial}_{at}"), call));
        let named = |events: Vec<Value>| {
            events
                .iter()
                .map(|event| {
                    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
                })
                .collect()
        };
        match self {
            Self::Chat => chat(text, calls.collect()),
            Self::Messages => named(messages(text, calls.collect(), serial)),
            Self::Responses => named(responses(text, calls.collect(), serial)),
        }
    }
}

fn chat(text: &str, calls: Vec<(String, &Call)>) -> String {
    let calls = Vec::from_iter(calls.iter().enumerate().map(|(index, (id, (name, arguments)))| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        json!({"index": index, "id": id, "type": "function", "function": function})
    }));
    let (delta, reason) = match calls.is_empty() {
        true => (json!({"content": text}), "stop"),
        false => (json!({"tool_calls": calls}), "tool_calls"),
    };
    let first = json!({"choices": [{"index": 0, "delta": delta}]});
    let last = json!({
        "choices": [{"index": 0, "delta": {}, "finish_reason": reason}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
    });
    format!("data: {first}\n\ndata: {last}\n\ndata: [DONE]\n\n")
}

fn messages(text: &str, calls: Vec<(String, &Call)>, serial: usize) -> Vec<Value> {
    let mut blocks = Vec::from_iter(calls.iter().map(|(id, (name, arguments))| {
        let (name, input) = match name.as_str() {
            "write" => (
                "Write".into(),
                json!({"file_path": arguments["path"], "content": arguments["content"]}),
            ),
            "bash" => ("Bash".into(), arguments.clone()),
            own if own.starts_with(char::is_uppercase) => (name.clone(), arguments.clone()),
            _ => (format!("mcp__banyan__{name}"), arguments.clone()),
        };
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}))
    }));
    blocks.extend(calls.is_empty().then(|| {
        (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}))
    }));
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": 1});
    let start = json!({"id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": start})];
    for (index, (block, delta)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn responses(text: &str, calls: Vec<(String, &Call)>, serial: usize) -> Vec<Value> {
    let mut items = Vec::from_iter(calls.iter().map(|(id, (name, arguments))| {
        let custom = |name: &str, input: String| json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input});
        match (name.as_str(), arguments.as_str()) {
            ("write", _) => {
                let lines = String::from_iter(arguments["content"].as_str().unwrap().lines().map(|line| format!("+{line}\n")));
                custom("apply_patch", format!("*** Begin Patch\n*** Add File: {}\n{lines}*** End Patch", arguments["path"].as_str().unwrap()))
            }
            (_, Some(input)) => custom(name, input.into()),
            _ => {
                let (space, name) = name.split_once('.').map_or((None, &**name), |(space, name)| (Some(space), name));
                json!({"type": "function_call", "call_id": id, "namespace": space, "name": name, "arguments": arguments.to_string()})
            }
        }
    }));
    let content = json!([{"type": "output_text", "text": text}]);
    items.extend(calls.is_empty().then(|| json!({"type": "message", "id": format!("msg_{serial}"), "role": "assistant", "content": content})));
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS});
    let mut events =
        vec![json!({"type": "response.created", "response": {"id": format!("resp_{serial}")}})];
    events.extend(
        items.into_iter().map(|item| json!({"type": "response.output_item.done", "item": item})),
    );
    events.push(json!({"type": "response.completed", "response": {"id": format!("resp_{serial}"), "usage": usage}}));
    events
}
