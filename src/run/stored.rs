//! `state.json` on disk. An absent file is an empty state; an unreadable, edited or newer one is an
//! error, because starting afresh would refill the budgets.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::encoding::{self, Unreadable, VERSION};
use super::{Run, STATE, State};
use crate::fs::{self, Lock, Stamp};
use crate::model::{Argv, Code, Error, Result};

struct Seen {
    bytes: Vec<u8>,
    state: Arc<State>,
    /// Taken just before the file was last found to hold those bytes.
    stamp: Option<Stamp>,
}

/// What this process last read or wrote. One command asks for a state many times, and parses it once.
fn last_seen() -> MutexGuard<'static, Option<Seen>> {
    static LAST_SEEN: Mutex<Option<Seen>> = Mutex::new(None);
    LAST_SEEN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Run {
    pub fn state(&self) -> Result<Arc<State>> {
        self.load()?.map_err(|why| self.refuse(&why))
    }

    /// A write rests on the file's bytes, and not on its stamp.
    pub(super) fn state_to_change(&self, _: &Lock) -> Result<Arc<State>> {
        last_seen().iter_mut().for_each(|seen| seen.stamp = None);
        self.state()
    }

    pub(super) fn load(&self) -> Result<Result<Arc<State>, Unreadable>> {
        let (path, mut last) = (self.dir.join(STATE), last_seen());
        let stamp = Stamp::of(&path);
        if let (Some(seen), Some(now)) = (last.as_mut(), &stamp)
            && (seen.stamp == stamp || now.holds(&seen.bytes))
        {
            seen.stamp = stamp;
            return Ok(Ok(seen.state.clone()));
        }
        let Some(bytes) = fs::read_if_present(&path, 256 * fs::MIB)? else {
            return Ok(self
                .spare_of(STATE)
                .map_or(Ok(Arc::default()), |_| Err(Unreadable::Deleted)));
        };
        let state = encoding::parse(&bytes).map(Arc::new);
        Ok(state.inspect(|state| *last = Some(Seen { bytes, state: state.clone(), stamp })))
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

/// Closes the file that was last read. On NFS, its folder cannot be deleted before that.
pub(super) fn forget() {
    *last_seen() = None;
}

impl State {
    /// Spares the next read from parsing `json`, which is this state's.
    pub(super) fn remember(self, json: Vec<u8>) {
        *last_seen() = Some(Seen { bytes: json, state: Arc::new(self), stamp: None });
    }
}
