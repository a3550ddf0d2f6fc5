//! What the scripted model can answer.

use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

#[derive(Clone)]
pub enum Reply {
    Text(String),
    /// One turn's tool calls, as name and arguments.
    Calls(Vec<(String, Value)>),
    Error(u16, String),
    /// A usage limit that ends at this second since 1970, as each provider states it.
    Limit(i64),
    /// Holds the connection open and says nothing.
    Hang,
    After(Latch, Box<Reply>),
}

/// A final message.
pub fn say(text: &str) -> Reply {
    Reply::Text(text.into())
}

pub fn call(tool: &str, arguments: Value) -> Reply {
    Reply::Calls(vec![(tool.into(), arguments)])
}

pub fn write(path: &str, content: &str) -> Reply {
    call("write", json!({"path": path, "content": content}))
}

pub fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

pub fn http_error(status: u16, message: &str) -> Reply {
    Reply::Error(status, message.into())
}

pub fn hang() -> Reply {
    Reply::Hang
}

impl Reply {
    /// The tool calls of both, in one turn.
    pub fn and(self, other: Reply) -> Reply {
        match (self, other) {
            (Reply::Calls(first), Reply::Calls(second)) => Reply::Calls([first, second].concat()),
            _ => panic!("only tool calls can share a turn"),
        }
    }

    /// Held back until the latch opens.
    pub fn after(self, latch: &Latch) -> Reply {
        Reply::After(latch.clone(), Box::new(self))
    }
}

/// Lets a test act while an agent waits for the model. Once open, it stays open.
#[derive(Clone, Default)]
pub struct Latch(Arc<(Mutex<bool>, Condvar)>);

impl Latch {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub fn wait(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |open| !*open).unwrap());
    }
}
