//! A tree of cancellation flags, with the terminal's signals at its root.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use crate::model::{Code, Error, Result};

/// Tells work under way to stop.
#[derive(Clone, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    parent: Option<Arc<Cancel>>,
}

impl Cancel {
    /// Cancelled by the first SIGINT, SIGTERM or, unless under `nohup`, SIGHUP. A second one exits at once, which the
    /// keepers answer by killing their trees.
    pub fn on_signals() -> Result<Self> {
        let cancel = Self::default();
        let status = Code::Cancelled.exit_status().into();
        for signal in [SIGINT, SIGTERM].into_iter().chain((!ignores_hangup()).then_some(SIGHUP)) {
            // Handlers run in this order, so the exit sees only the flag of an earlier signal.
            flag::register_conditional_shutdown(signal, status, cancel.flag.clone())
                .and_then(|_| flag::register(signal, cancel.flag.clone()))
                .map_err(|cause| Error::new(Code::Io, format!("cannot handle signals: {cause}")))?;
        }
        Ok(cancel)
    }

    /// A token that is cancelled with this one, and can also be cancelled alone.
    pub fn child(&self) -> Self {
        Self { flag: Arc::default(), parent: Some(Arc::new(self.clone())) }
    }

    pub fn cancel(&self) {
        self.flag.store(true, Ordering::SeqCst);
    }

    pub fn is_cancelled(&self) -> bool {
        self.flag.load(Ordering::SeqCst) || self.parent.as_deref().is_some_and(Self::is_cancelled)
    }
}

fn ignores_hangup() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
