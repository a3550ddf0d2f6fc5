//! One prompt to Claude Code: its records as events, and its requests with their answers.

use chrono::DateTime;
use serde_json::{Value, json};

use super::launch::{self, SERVER};
use super::{CLAUDE, model};
use crate::driver::pipe::{self, Pipe};
use crate::driver::supervisor::{self, Supervisor, Wire, in_time};
use crate::driver::{Action, Event, Host, Outage, Permit, Stop, Task, ToolReply, faults};
use crate::fs;
use crate::model::{Time, Usage};
use crate::process::Stopwatch;

const READERS: [&str; 3] = ["Read", "Grep", "Glob"];

pub fn run(command: &str, task: &Task, host: &Host) -> Result<String, Stop> {
    let began = Stopwatch::start();
    in_time(task, began).map_err(Stop::Halted)?;
    let kept =
        launch::spawn(command, task, task.known_session().as_deref()).map_err(Stop::Halted)?;
    let pipe = Pipe::open(&CLAUDE, kept, pipe::read_value);
    if let Some(id) = pipe.id() {
        (host.observe)(Event::Spawned(id)).map_err(Stop::Halted)?;
    }
    let (counted, words, batch, reset, result) = Default::default();
    let conversation = Conversation { task, pipe, counted, words, batch, reset, result };
    conversation.ask("start", launch::initialize(task));
    supervisor::follow(conversation, task, host, began)
}

struct Conversation<'a> {
    task: &'a Task,
    pipe: Pipe<Value>,
    /// Its totals include earlier prompts of the conversation. `None` until this one is sent.
    counted: Option<Usage>,
    /// Of the response that is coming in.
    words: String,
    /// The hook that holds its next request back until the last has been counted.
    batch: Option<Value>,
    /// When a usage limit that was reached ends.
    reset: Option<Time>,
    result: Value,
}

impl Wire for Conversation<'_> {
    type Record = Value;

    fn pipe(&mut self) -> &mut Pipe<Value> {
        &mut self.pipe
    }

    fn act(&mut self, record: Value, supervisor: &mut Supervisor) -> Result<bool, Stop> {
        let parts = record["message"]["content"].as_array().into_iter().flatten();
        match record["type"].as_str().unwrap_or_default() {
            "control_request" => self.serve(&record["request_id"], &record["request"], supervisor),
            "control_response" => return self.hear(&record["response"], supervisor),
            "system" if record["subtype"] == "init" => {
                self.task.keep_session(&record["session_id"]).map_err(Stop::Halted)?;
                supervisor
                    .report(Event::Model(model(record["model"].as_str().unwrap_or("default"))));
            }
            "assistant" => self.words.extend(parts.filter_map(|part| part["text"].as_str())),
            "stream_event" if record["event"]["type"] == "message_stop" => {
                supervisor.report(Event::Said(std::mem::take(&mut self.words)))
            }
            "user" => {
                for part in parts.filter(|part| part["type"] == "tool_result") {
                    supervisor.report(Event::Result(pipe::text_of(&part["content"])));
                }
            }
            "rate_limit_event" => {
                let limit =
                    Some(&record["rate_limit_info"]).filter(|it| it["status"] == "rejected");
                self.reset =
                    limit.and_then(|it| DateTime::from_timestamp(it["resetsAt"].as_i64()?, 0));
            }
            "result" => {
                if !self.words.is_empty() && record["is_error"] != true {
                    supervisor.report(Event::Said(std::mem::take(&mut self.words)));
                }
                self.count(&record["total_cost_usd"], &record["modelUsage"], supervisor);
                self.result = record;
                return Ok(true);
            }
            _ => {}
        }
        Ok(false)
    }

    fn reply(&mut self, id: Value, reply: ToolReply) {
        let is_error = matches!(reply, ToolReply::Refuse(_));
        let content = json!([{ "type": "text", "text": reply.into_text() }]);
        self.answer_server(&id[0], &id[1], json!({ "content": content, "isError": is_error }));
    }

    fn abort(&mut self) {
        self.ask("stop", json!({ "subtype": "interrupt" }));
    }

    fn judge(&mut self) -> Result<(), Stop> {
        if self.result["stop_reason"] == "max_tokens" {
            return Err(
                CLAUDE.failure("the model's response was cut off at its output length limit")
            );
        }
        // A provider's failure has the subtype `success` too.
        if self.result["is_error"] != true && self.result["subtype"] == "success" {
            return Ok(());
        }
        let words = self.result["result"]
            .as_str()
            .map_or_else(|| self.result["errors"].to_string(), Into::into);
        let error = CLAUDE.error(format!("the provider failed: {words}"));
        Err(match self.reset {
            Some(reset) => Stop::Out(error, Outage::Busy(Some(reset))),
            None => {
                faults::classify(error, &format!("{} {words}", self.result["api_error_status"]))
            }
        })
    }
}

impl Conversation<'_> {
    fn ask(&self, id: &str, request: Value) {
        self.pipe.send(json!({ "type": "control_request", "request_id": id, "request": request }));
    }

    fn ask_for_usage(&self) {
        self.ask("usage", json!({ "subtype": "get_usage", "skip_behaviors": true }));
    }

    fn answer(&self, id: &Value, response: Value) {
        let response = json!({ "subtype": "success", "request_id": id, "response": response });
        self.pipe.send(json!({ "type": "control_response", "response": response }));
    }

    fn answer_server(&self, id: &Value, call: &Value, result: Value) {
        let call = if call.is_null() { &json!(0) } else { call };
        self.answer(
            id,
            json!({ "mcp_response": { "jsonrpc": "2.0", "id": call, "result": result } }),
        );
    }

    /// Takes in the answer to one of Banyan's requests. Returns whether there is nothing to wait for.
    fn hear(&mut self, response: &Value, supervisor: &mut Supervisor) -> Result<bool, Stop> {
        let (asked, body) =
            (response["request_id"].as_str().unwrap_or_default(), &response["response"]);
        match asked {
            "start" if body["hooks_applied"] != true => {
                let why = response["error"].as_str().unwrap_or("a managed setting may forbid them");
                return Err(Stop::Halted(
                    CLAUDE.error(format!("Claude Code did not take Banyan's hooks: {why}")),
                ));
            }
            "start" => self.ask_for_usage(),
            "usage" => {
                let is_first = self.counted.is_none();
                self.count(
                    &body["session"]["total_cost_usd"],
                    &body["session"]["model_usage"],
                    supervisor,
                );
                if is_first && supervisor.is_stopping() {
                    return Ok(true);
                }
                if is_first {
                    let message = json!({ "role": "user", "content": self.task.prompt_as_text() });
                    self.pipe.send(json!({ "type": "user", "message": message }));
                }
                if let Some(hook) = self.batch.take() {
                    self.answer(&hook, json!({ "continue": supervisor.next_turn() }));
                }
            }
            _ => {}
        }
        Ok(false)
    }

    fn count(&mut self, cost: &Value, by_model: &Value, supervisor: &mut Supervisor) {
        const KINDS: [&str; 4] =
            ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
        let counts = by_model
            .as_object()
            .into_iter()
            .flatten()
            .flat_map(|(_, used)| KINDS.map(|kind| used[kind].as_u64()));
        let total =
            Usage { tokens: counts.flatten().sum(), cost_usd: cost.as_f64().unwrap_or(0.0) };
        let before = *self.counted.get_or_insert(total);
        if total.tokens > before.tokens {
            let cost_usd = (total.cost_usd - before.cost_usd).max(0.0);
            self.counted = Some(total);
            supervisor
                .report(Event::Used(Usage { tokens: total.tokens - before.tokens, cost_usd }));
        }
    }

    fn serve(&mut self, id: &Value, request: &Value, supervisor: &mut Supervisor) {
        let (input, message) = (&request["input"], &request["message"]);
        let what = [&request["callback_id"], &message["method"], &request["subtype"]];
        match what.into_iter().find_map(Value::as_str).unwrap_or_default() {
            "PreToolUse" => {
                let mut verdict = self.admit(input, supervisor);
                verdict["hookEventName"] = "PreToolUse".into();
                self.answer(id, json!({ "hookSpecificOutput": verdict }));
            }
            "PostToolBatch" => {
                self.batch = Some(id.clone());
                self.ask_for_usage();
            }
            // A compaction puts a summary in place of the prompt, and the prompt holds the agent's card.
            "SessionStart" if input["source"] == "compact" => {
                let context = json!({ "hookEventName": "SessionStart", "additionalContext": self.task.prompt });
                self.answer(id, json!({ "hookSpecificOutput": context }));
            }
            // It asks once more about a few places, such as `.vscode`, after the hook has admitted the call.
            "can_use_tool" => {
                self.answer(id, json!({ "behavior": "allow", "updatedInput": input }))
            }
            "tools/call" if !supervisor.is_stopping() => {
                let (name, arguments) =
                    (&message["params"]["name"], &message["params"]["arguments"]);
                supervisor.call(json!([id, message["id"]]), pipe::text_of(name), arguments.clone());
            }
            method if request["subtype"] == "mcp_message" => {
                self.answer_server(id, &message["id"], self.describe(method, message))
            }
            _ => self.answer(id, json!({})),
        }
    }

    /// Banyan's own tools, as an MCP server presents them.
    fn describe(&self, method: &str, message: &Value) -> Value {
        let tools = self.task.tools.iter().map(|tool| {
            // It runs calls side by side only if they have this hint.
            let hints = json!({ "readOnlyHint": tool.parallel });
            json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.parameters, "annotations": hints })
        });
        match method {
            "initialize" => json!({
                "protocolVersion": message["params"]["protocolVersion"],
                "capabilities": { "tools": {} },
                "serverInfo": { "name": SERVER, "version": env!("CARGO_PKG_VERSION") },
            }),
            "tools/list" => json!({ "tools": Value::from_iter(tools) }),
            _ => json!({ "content": [] }),
        }
    }

    fn admit(&self, call: &Value, supervisor: &mut Supervisor) -> Value {
        let (name, mut input) =
            (call["tool_name"].as_str().unwrap_or_default(), call["tool_input"].clone());
        let own = name.strip_prefix(&format!("mcp__{SERVER}__"));
        supervisor
            .report(Event::Tool { name: own.unwrap_or(name).into(), arguments: input.clone() });
        let path = ["file_path", "notebook_path"].into_iter().find(|key| input[key].is_string());
        let permit = match (name, path) {
            _ if supervisor.is_stopping() => supervisor.permit(&Action::Other),
            _ if own.is_some() || READERS.contains(&name) => Permit::Allow,
            ("Bash", _) => supervisor.permit(&Action::Shell(pipe::text_of(&input["command"]))),
            ("Write" | "Edit" | "NotebookEdit", Some(key)) => {
                // It gets the path that was judged, so it cannot read the typed one in another way.
                let real = fs::resolve(&self.task.cwd.join(pipe::text_of(&input[key])));
                input[key] = real.to_string_lossy().into();
                supervisor.permit(&Action::Write(real))
            }
            ("WebFetch" | "WebSearch", _) => supervisor.permit(&Action::Other),
            _ => Permit::Deny(format!("This agent has no `{name}` tool.")),
        };
        match permit.command_line() {
            Ok(line) => {
                line.into_iter().for_each(|line| input["command"] = line.into());
                json!({ "permissionDecision": "allow", "updatedInput": input })
            }
            Err(reason) => {
                json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })
            }
        }
    }
}
