//! One prompt to Codex, which is one turn of a thread: its notices as events, and its requests with
//! their answers.

use std::collections::BTreeMap;

use chrono::DateTime;
use serde_json::{Value, json};

use super::server::{self, Server};
use super::{CODEX, model, shell};
use crate::driver::pipe::{Pipe, text_of};
use crate::driver::supervisor::{self, Supervisor, Wire, in_time};
use crate::driver::{Action, Event, Host, Outage, Permit, Stop, Task, ToolReply, faults};
use crate::fs;
use crate::model::{self, Time, Usage};
use crate::process::Stopwatch;

pub fn run(command: &str, task: &Task, host: &Host) -> Result<String, Stop> {
    let began = Stopwatch::start();
    let go_on = || in_time(task, began);
    let mut server = go_on()
        .and_then(|()| Server::start(command, &task.cwd, &task.env))
        .map_err(Stop::Halted)?;
    if let Some(id) = server.pipe.id() {
        (host.observe)(Event::Spawned(id)).map_err(Stop::Halted)?;
    }
    server.greet(&go_on)?;
    let opened = server.open_thread(task, &go_on)?;
    let thread = opened["thread"]["id"].clone();
    task.keep_session(&thread).map_err(Stop::Halted)?;
    (host.observe)(Event::Model(model(&text_of(&opened["model"])))).map_err(Stop::Halted)?;
    let effort =
        task.profile.thinking.as_deref().map(|level| if level == "off" { "none" } else { level });
    let input = json!([{ "type": "text", "text": task.prompt }]);
    server.send("turn/start", json!({ "threadId": thread, "input": input, "effort": effort }));
    let (turn, total, words, has_called, patches, reset, error) = Default::default();
    let conversation = Conversation {
        task,
        server,
        thread,
        turn,
        total,
        words,
        has_called,
        patches,
        reset,
        error,
    };
    supervisor::follow(conversation, task, host, began)
}

struct Conversation<'a> {
    task: &'a Task,
    server: Server,
    thread: Value,
    turn: Value,
    /// The thread's tokens when they were last counted. Codex also repeats its last count.
    total: Value,
    /// Of the response that is coming in, and whether that has called a tool.
    words: String,
    has_called: bool,
    /// The paths of each patch, by its id, since the request to approve it names none.
    patches: BTreeMap<String, Vec<String>>,
    /// When the usage limits that are reached have all ended.
    reset: Option<Time>,
    error: Value,
}

impl Wire for Conversation<'_> {
    type Record = Value;

    fn pipe(&mut self) -> &mut Pipe<Value> {
        &mut self.server.pipe
    }

    fn act(&mut self, record: Value, supervisor: &mut Supervisor) -> Result<bool, Stop> {
        let (id, params) = (&record["id"], &record["params"]);
        match record["method"].as_str() {
            None if id == "turn/start" => server::refusal(&record)?,
            None => {}
            Some("turn/started") => {
                self.turn = params["turn"]["id"].clone();
                supervisor.is_stopping().then(|| self.abort());
            }
            Some("item/started") => self.begin(&params["item"], supervisor),
            Some("item/completed") if params["item"]["type"] == "agentMessage" => {
                self.words = text_of(&params["item"]["text"])
            }
            Some("item/completed") if params["item"]["type"] == "dynamicToolCall" => {
                supervisor.report(Event::Result(text_of(&params["item"]["contentItems"])))
            }
            Some("thread/tokenUsage/updated") if params["turnId"] == self.turn => {
                self.count(&params["tokenUsage"], supervisor)
            }
            Some("account/rateLimits/updated") => {
                let windows = ["primary", "secondary"].map(|name| &params["rateLimits"][name]);
                let full =
                    windows.into_iter().filter(|it| it["usedPercent"].as_f64() >= Some(100.0));
                self.reset = full
                    .filter_map(|it| DateTime::from_timestamp(it["resetsAt"].as_i64()?, 0))
                    .max();
            }
            Some("turn/completed") => {
                if !self.words.is_empty() {
                    supervisor.report(Event::Said(std::mem::take(&mut self.words)));
                }
                let turn = &params["turn"];
                if turn["status"] != "completed" {
                    self.error = json!({ "message": format!("the turn is {}", turn["status"]) });
                    turn["error"].is_object().then(|| self.error = turn["error"].clone());
                }
                return Ok(true);
            }
            Some("item/tool/call") => {
                self.call(id, &text_of(&params["tool"]), &params["arguments"], supervisor)
            }
            Some("item/fileChange/requestApproval") => {
                self.judge_patch(id, &params["itemId"], supervisor)
            }
            Some(_) if id.is_null() => {}
            Some(_) => {
                let error = json!({ "code": -32601, "message": "Banyan does not allow this." });
                self.server.pipe.send(json!({ "id": id, "error": error }));
            }
        }
        Ok(false)
    }

    fn reply(&mut self, id: Value, reply: ToolReply) {
        // An answer would start the next request before the interruption arrives.
        if !matches!(reply, ToolReply::Finish(_)) {
            let success = matches!(reply, ToolReply::Continue(_));
            let items = json!([{ "type": "inputText", "text": reply.into_text() }]);
            self.server
                .pipe
                .send(json!({ "id": id, "result": { "success": success, "contentItems": items } }));
        }
    }

    fn abort(&mut self) {
        self.server.send("turn/interrupt", json!({ "threadId": self.thread, "turnId": self.turn }));
    }

    fn judge(&mut self) -> Result<(), Stop> {
        let Some(words) = self.error["message"].as_str() else { return Ok(()) };
        let (error, kind) =
            (CODEX.error(format!("the provider failed: {words}")), &self.error["codexErrorInfo"]);
        Err(match kind.as_str() {
            Some("unauthorized") => Stop::Refused(error),
            Some("usageLimitExceeded" | "rateLimitExceeded" | "serverOverloaded")
                if !words.contains("uota") =>
            {
                Stop::Out(error, Outage::Busy(self.reset.or(faults::reset(words, model::now()))))
            }
            _ => faults::classify(error, words),
        })
    }
}

impl Conversation<'_> {
    fn begin(&mut self, item: &Value, supervisor: &mut Supervisor) {
        let (name, arguments) = match item["type"].as_str() {
            Some("dynamicToolCall") => (text_of(&item["tool"]), item["arguments"].clone()),
            Some("fileChange") => {
                let changes = item["changes"].as_array().into_iter().flatten();
                let paths = changes
                    .clone()
                    .flat_map(|it| [&it["path"], &it["kind"]["move_path"]])
                    .filter_map(Value::as_str);
                let paths = Vec::from_iter(paths.map(String::from));
                self.patches.insert(text_of(&item["id"]), paths.clone());
                let diff = String::from_iter(changes.filter_map(|it| it["diff"].as_str()));
                ("apply_patch".into(), json!({ "path": paths.join(", "), "diff": diff }))
            }
            _ => return,
        };
        self.has_called = true;
        supervisor.report(Event::Tool { name, arguments });
    }

    /// Codex counts a response once its tools have run.
    fn count(&mut self, usage: &Value, supervisor: &mut Supervisor) {
        if std::mem::replace(&mut self.total, usage["total"].clone()) == self.total {
            return;
        }
        let tokens = usage["last"]["totalTokens"].as_u64().unwrap_or(0);
        supervisor.report(Event::Said(std::mem::take(&mut self.words)));
        supervisor.report(Event::Used(Usage { tokens, cost_usd: 0.0 }));
        if std::mem::take(&mut self.has_called) {
            supervisor.next_turn();
        }
    }

    fn call(&mut self, id: &Value, name: &str, arguments: &Value, supervisor: &mut Supervisor) {
        let is_own = self.task.tools.iter().any(|tool| tool.name == name);
        let is_shell =
            name == shell::NAME && self.task.profile.tools.iter().any(|tool| tool == name);
        let refusal = match arguments["command"].as_str() {
            _ if supervisor.is_stopping() => return,
            _ if is_own => return supervisor.call(id.clone(), name.into(), arguments.clone()),
            Some(command) if is_shell => match supervisor.permit(&Action::Shell(command.into())) {
                Permit::Allow => {
                    return supervisor.work(
                        id.clone(),
                        shell_work(vec!["bash".into(), "-c".into(), command.into()]),
                    );
                }
                Permit::Instead(argv) => return supervisor.work(id.clone(), shell_work(argv)),
                Permit::Deny(reason) => reason,
            },
            None if is_shell => "Give the command as one string.".into(),
            _ => format!("This agent has no `{name}` tool now."),
        };
        self.reply(id.clone(), ToolReply::Refuse(refusal));
    }

    fn judge_patch(&mut self, id: &Value, patch: &Value, supervisor: &mut Supervisor) {
        let paths = self.patches.get(&text_of(patch)).cloned().unwrap_or_default();
        let may_write =
            self.task.profile.tools.iter().any(|tool| tool == "edit" || tool == "write");
        let judge = |path: &String| {
            supervisor
                .permit(&Action::Write(fs::resolve(&self.task.cwd.join(path))))
                .command_line()
                .map(drop)
        };
        let verdict = match may_write && !paths.is_empty() {
            true => paths.iter().try_for_each(judge),
            false => Err("This agent cannot change files.".into()),
        };
        // Its sandbox lets it write the approved files, but not make a folder for one.
        let make_room =
            |path: &String| self.task.cwd.join(path).parent().map_or(Ok(()), fs::create_dir);
        let verdict = verdict
            .and_then(|()| paths.iter().try_for_each(make_room).map_err(|error| error.message));
        // The answer cannot carry a reason, so that goes in as a message of its own.
        if let Err(reason) = &verdict {
            let input = json!([{ "type": "text", "text": reason }]);
            self.server.send(
                "turn/steer",
                json!({ "threadId": self.thread, "expectedTurnId": self.turn, "input": input }),
            );
            supervisor.report(Event::Result(reason.clone()));
        }
        let decision = if verdict.is_ok() { "accept" } else { "decline" };
        self.server.pipe.send(json!({ "id": id, "result": { "decision": decision } }));
    }
}

fn shell_work(
    argv: Vec<String>,
) -> impl FnOnce(&Task, &crate::process::Cancel) -> ToolReply + Send + 'static {
    move |task, cancel| shell::run(task, &argv, cancel)
}
