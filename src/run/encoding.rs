//! A state as JSON, with its version and its seal. The seal is the hash of the file with that value
//! left empty. It shows an edit, and stops no forger.

use serde::{Deserialize, Serialize};

use super::State;
use crate::model::{Code, Error, Result, sha256, sha256_of_parts};

pub(super) const VERSION: u64 = 2;

#[derive(Serialize)]
struct Stored<'a> {
    version: u64,
    seal: &'a str,
    #[serde(flatten)]
    state: &'a State,
}

#[derive(Deserialize)]
struct Head {
    version: u64,
    seal: Option<String>,
}

/// Why the file gives no state.
pub(super) enum Unreadable {
    Newer(u64),
    Damaged(String),
    Edited,
    /// It is absent, though the run had one.
    Deleted,
}

impl From<serde_json::Error> for Unreadable {
    fn from(cause: serde_json::Error) -> Self {
        Self::Damaged(cause.to_string())
    }
}

/// What Banyan writes before the seal.
fn opening() -> String {
    format!("{{\n  \"version\": {VERSION},\n  \"seal\": \"")
}

fn bears(text: &str, seal: &str) -> bool {
    text.split_once(seal).is_some_and(|(before, after)| seal == sha256_of_parts([before, after]))
}

pub(super) fn parse(bytes: &[u8]) -> Result<State, Unreadable> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let Head { version, seal } = serde_json::from_str(&text)?;
    if version > VERSION {
        return Err(Unreadable::Newer(version));
    }
    let mut state: State = serde_json::from_str(&text)?;
    if seal.is_some_and(|seal| !bears(&text, &seal)) {
        return Err(Unreadable::Edited);
    }
    if state.flow.as_ref().is_some_and(|flow| flow.steps.len() != flow.workflow.steps.len()) {
        return Err(Unreadable::Damaged("its steps do not match its workflow".into()));
    }
    if version == 1 {
        state.released = Some(serde_json::from_str(&text)?);
    }
    Ok(state)
}

impl State {
    pub(super) fn to_json(&self) -> Result<Vec<u8>> {
        let stored = Stored { version: VERSION, seal: "", state: self };
        let mut text = serde_json::to_string_pretty(&stored).map_err(|cause| {
            Error::new(Code::Io, format!("cannot store the run's state: {cause}"))
        })? + "\n";
        text.insert_str(opening().len(), &sha256(&text));
        Ok(text.into_bytes())
    }
}
