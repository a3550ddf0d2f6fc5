//! `guard`. A host reads exit 2 as "deny" and a timeout as "allow", so this always exits 0, ignores
//! flags that it does not know, and keeps its own deadline.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Once};
use std::time::Duration;

use crate::cli::input::stdin_bytes;
use crate::cli::output;
use crate::guard::hosts::{Hook, HookHost, HookReply};
use crate::hosts::hook;
use crate::model::{Actor, Error, text};

const DEADLINE: Duration = Duration::from_secs(8);

pub fn guard(arguments: &[OsString]) -> u8 {
    let words: Vec<&str> = arguments
        .iter()
        .filter_map(|word| word.to_str())
        .flat_map(|word| word.splitn(2, '='))
        .collect();
    let value = |flag: &str| {
        words.iter().position(|word| *word == flag).and_then(|at| words.get(at + 1).copied())
    };
    let Some(host) = value("--host").and_then(|name| text::from_word::<HookHost>(name).ok()) else {
        output::warn("banyan guard: --host must be claude, codex or pi, so nothing was checked");
        return 0;
    };
    let hook = Arc::new(Hook::parse(host, &stdin_bytes(64 * crate::fs::MIB).unwrap_or_default()));
    let root =
        value("--root").map(PathBuf::from).or(std::env::var_os("BANYAN_ROOT").map(Into::into));
    let Ok(cwd) = std::path::absolute(hook.cwd.clone().or(root).unwrap_or(".".into())) else {
        return 0;
    };
    let project = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    let Some(bound) = hook::find(&cwd, project.as_deref(), &hook) else {
        tracing::debug!(cwd = %cwd.display(), "the guard is silent: no run binds this call");
        return 0;
    };

    let named = value("--as").map(String::from).or(std::env::var("BANYAN_ACTOR").ok());
    let actor = named.and_then(|name| name.parse().ok()).unwrap_or_else(Actor::trunk);
    let home = std::env::home_dir().unwrap_or("/".into());
    let (run, asked) = (bound.run.clone(), hook.clone());
    std::thread::spawn(move || {
        std::thread::sleep(DEADLINE);
        say_once(host, &hook::undecided(&run, &asked, &no_verdict()));
        std::process::exit(0)
    });
    let answer = catch_unwind(AssertUnwindSafe(|| bound.answer(&hook, &cwd, &home, actor)));
    say_once(host, &answer.unwrap_or_else(|_| hook::undecided(&bound.run, &hook, &no_verdict())));
    0
}

fn no_verdict() -> Error {
    Error::usage("it failed, or ran out of time").hint("Try the call again.")
}

/// The verdict and the deadline may come together, and the host must read one whole answer.
fn say_once(host: HookHost, answer: &HookReply) {
    static SAID: Once = Once::new();
    SAID.call_once(|| {
        let json = answer.to_json(host);
        tracing::debug!(answer = %json.clone().unwrap_or_default(), "the guard answers");
        if let Some(json) = json {
            output::json(&json);
        }
    });
}
