//! The ways in which the view ends: a key, a signal, or a terminal that cannot be used.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::model::{Code, Error, Result};

/// Why the view ended.
#[derive(PartialEq)]
pub enum Leave {
    Quit,
    CtrlC,
    /// A signal came, or the terminal has gone.
    Signal,
}

/// Unlike `Cancel`, a second signal does not exit on the spot, which would skip the restoring.
pub struct Signals(Arc<AtomicBool>);

impl Signals {
    pub fn catch() -> Result<Self> {
        let caught = Arc::<AtomicBool>::default();
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
            signal_hook::flag::register(signal, caught.clone()).map_err(unusable)?;
        }
        Ok(Self(caught))
    }

    /// Whether one has come since the last look.
    pub fn take(&self) -> bool {
        self.0.swap(false, Ordering::SeqCst)
    }
}

pub fn unusable(cause: io::Error) -> Error {
    Error::new(Code::Io, format!("cannot use the terminal: {cause}"))
        .hint("`banyan watch | cat` prints plain lines.")
}
