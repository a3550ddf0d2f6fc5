//! `state.json` on disk. An absent file is an empty state; an unreadable, edited or newer one is an
//! error, because starting afresh would refill the budgets.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::{Run, STATE, State};
use crate::fs;
use crate::model::{Argv, Code, Error, Result, sha256};

const VERSION: u64 = 1;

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
    /// The hash of the file with this value left empty. It shows an edit, and stops no forger.
    seal: Option<String>,
}

/// The bytes of a file, and their meaning.
type Seen = (Vec<u8>, Arc<State>);

/// What this process last read or wrote. One command reads a state many times, and comparing the
/// file costs far less than parsing or copying it.
fn last_seen() -> MutexGuard<'static, Option<Seen>> {
    static LAST_SEEN: Mutex<Option<Seen>> = Mutex::new(None);
    LAST_SEEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Why the file gives no state.
pub(super) enum Unreadable {
    Newer(u64),
    Damaged(String),
    Edited,
    /// It is absent, though the run had one.
    Deleted,
}

impl Run {
    pub fn state(&self) -> Result<Arc<State>> {
        self.load()?.map_err(|why| self.refuse(&why))
    }

    pub(super) fn load(&self) -> Result<Result<Arc<State>, Unreadable>> {
        Ok(match fs::read_if_present(&self.dir.join(STATE), 256 * fs::MIB)? {
            Some(bytes) => parse_once(bytes),
            None if self.spare_of(STATE).is_some() => Err(Unreadable::Deleted),
            None => Ok(Arc::default()),
        })
    }

    fn refuse(&self, why: &Unreadable) -> Error {
        let path = self.dir.join(STATE).display().to_string();
        let restore = match self.spare_of(STATE) {
            Some(spare) => {
                let copy = Argv(vec!["cp".into(), spare.display().to_string(), path.clone()]);
                format!("Put Banyan's own copy back with `{copy}`.")
            }
            None => "Restore or correct the file.".into(),
        };
        let never = "It is never reset, because that would refill the run's budgets.";
        let (message, hint) = match why {
            Unreadable::Newer(version) => (
                format!("has version {version}, which is newer than this Banyan reads ({VERSION})"),
                "Upgrade Banyan.".into(),
            ),
            Unreadable::Damaged(how) => {
                (format!("is damaged: {how}"), format!("{restore} {never}"))
            }
            Unreadable::Deleted => ("was deleted".into(), format!("{restore} {never}")),
            Unreadable::Edited => (
                "was edited outside Banyan".into(),
                format!("{restore} To keep an edit of your own, delete the file's `seal` line."),
            ),
        };
        Error::new(Code::StateUnreadable, format!("{path} {message}")).hint(hint)
    }
}

fn parse_once(bytes: Vec<u8>) -> Result<Arc<State>, Unreadable> {
    let mut last = last_seen();
    if let Some((_, state)) = last.as_ref().filter(|(seen, _)| *seen == bytes) {
        return Ok(state.clone());
    }
    let state = Arc::new(parse(&bytes)?);
    *last = Some((bytes, state.clone()));
    Ok(state)
}

fn parse(bytes: &[u8]) -> Result<State, Unreadable> {
    let damaged = |cause: serde_json::Error| Unreadable::Damaged(cause.to_string());
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let Head { version, seal } = serde_json::from_str(&text).map_err(damaged)?;
    if version > VERSION {
        return Err(Unreadable::Newer(version));
    }
    let state: State = serde_json::from_str(&text).map_err(damaged)?;
    if seal.is_some_and(|seal| seal != sha256(text.replacen(&seal, "", 1))) {
        return Err(Unreadable::Edited);
    }
    match &state.flow {
        Some(flow) if flow.steps.len() != flow.workflow.steps.len() => {
            Err(Unreadable::Damaged("its steps do not match its workflow".into()))
        }
        _ => Ok(state),
    }
}

impl State {
    pub(super) fn to_json(&self) -> Result<Vec<u8>> {
        let stored = Stored { version: VERSION, seal: "", state: self };
        let mut text = serde_json::to_string_pretty(&stored).map_err(|cause| {
            Error::new(Code::Io, format!("cannot store the run's state: {cause}"))
        })? + "\n";
        let seal_at = text.find("\"\"").expect("the seal is the first string") + 1;
        text.insert_str(seal_at, &sha256(&text));
        Ok(text.into_bytes())
    }

    /// Spares the next read from parsing `json`, which is this state's.
    pub(super) fn remember(self, json: Vec<u8>) {
        *last_seen() = Some((json, Arc::new(self)));
    }
}
