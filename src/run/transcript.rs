//! What each driven agent was told, said and did, in one form for every driver. It is for people to
//! read: no verdict rests on it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::fs;
use crate::model::{self, Actor, Result, Time};

/// One thing that happened in an agent's conversation.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub time: Time,
    pub kind: Kind,
    pub text: String,
}

/// Whose words a line holds.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    System,
    Told,
    Said,
    Did,
    Got,
}

fn path(run: &Run, agent: &Actor) -> PathBuf {
    run.dir.join(format!("sessions/transcripts/{agent}.jsonl"))
}

/// A line that cannot be written is no reason to stop an agent.
pub fn add(run: &Run, agent: &Actor, kind: Kind, text: &str) {
    let (path, line) = (path(run, agent), Line { time: model::now(), kind, text: text.into() });
    if let (Some(folder), Ok(json)) = (path.parent(), serde_json::to_string(&line))
        && !text.trim().is_empty()
        && run.dir.exists()
    {
        let _ = fs::create_dir(folder).and_then(|()| fs::append(&path, &(json + "\n")));
    }
}

/// A line that a kill cut short is left out.
pub fn read(run: &Run, agent: &Actor) -> Result<Vec<Line>> {
    let bytes = fs::read_if_present(&path(run, agent), super::ARTIFACT_LIMIT)?.unwrap_or_default();
    Ok(bytes.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice).collect())
}
