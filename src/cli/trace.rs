//! `BANYAN_LOG=debug`: each `tracing` event as one line on stderr. Without it no subscriber is set,
//! and an event costs one comparison.

use std::fmt::{self, Write};
use std::time::Instant;

use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use super::output;
use crate::model::text;

/// A value that names no level traces nothing, so that a slip in it cannot fail a hook.
pub fn start() {
    let asked = std::env::var("BANYAN_LOG").ok().filter(|value| !value.is_empty());
    if let Some(level) = asked.and_then(|value| value.parse().ok()) {
        let _ = tracing::subscriber::set_global_default(Lines { level, began: Instant::now() });
    }
}

struct Lines {
    level: LevelFilter,
    began: Instant,
}

impl Subscriber for Lines {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && *metadata.level() <= self.level
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.level)
    }

    fn event(&self, event: &Event) {
        let seconds = self.began.elapsed().as_secs_f64();
        let mut line = format!("[{seconds:.3}s {}]", event.metadata().target());
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        output::warn(&text::escape_controls(&line, &[]));
    }

    // No span is enabled, so the rest have nothing to do.
    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
