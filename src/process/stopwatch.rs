//! Time as a limit should count it: without the stretches for which Banyan was suspended.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const BEAT: Duration = Duration::from_millis(100);
/// A longer gap between two beats means that the process was stopped, as by Ctrl-Z.
const LONGEST_GAP: Duration = Duration::from_millis(500);

/// The last beat, and the time awake until then. A thread keeps it beating, so that a caller who is
/// merely busy for a long time is not taken for suspended.
static CLOCK: LazyLock<Mutex<(Instant, Duration)>> = LazyLock::new(|| {
    thread::spawn(|| {
        loop {
            thread::sleep(BEAT);
            awake();
        }
    });
    Mutex::new((Instant::now(), Duration::ZERO))
});

fn awake() -> Duration {
    let mut clock = CLOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let ((last, so_far), now) = (*clock, Instant::now());
    *clock = (now, so_far + (now - last).min(LONGEST_GAP));
    clock.1
}

/// Measures the time that Banyan has been awake since a moment. A later start is greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stopwatch(Duration);

impl Stopwatch {
    pub fn start() -> Self {
        Self(awake())
    }

    pub fn elapsed(self) -> Duration {
        awake() - self.0
    }
}
