//! A run in one line, for the top of its ledger and its report.

use super::{Phase, State};
use crate::model::{RunStatus, text};

impl State {
    /// `None` for a run with no workflow and no finding, whose ledger is its users' own.
    pub fn summary(&self) -> Option<String> {
        let open = self
            .findings
            .first()
            .map(|_| format!("Open findings: {}.", text::list(&self.findings, 3)));
        [open, self.standing()]
            .into_iter()
            .flatten()
            .reduce(|open, standing| format!("{open} {standing}"))
    }

    pub fn standing(&self) -> Option<String> {
        self.flow.as_ref()?;
        let landed = self.isolation().and_then(|it| it.landed.as_ref());
        let standing = match (self.status, landed, self.awaited()) {
            (_, Some(landed), _) => format!("Landed on {}", landed.branch),
            (_, _, Some(waiting)) => format!("Needs a person, since {}", waiting.reason),
            (RunStatus::Completed, ..) => "Completed".into(),
            (RunStatus::Killed, ..) => "Killed".into(),
            (RunStatus::Cancelled, ..) => "Cancelled".into(),
            (RunStatus::Failed, ..) => format!("Stopped, since {}", self.cause()),
            _ => return Some("Not finished.".into()),
        };
        let mut parts = vec![standing.trim_end_matches('.').to_owned()];
        let planned = self.units.iter().filter(|unit| unit.phase != Phase::Abandoned).count();
        let proven = self.units.in_phase(Phase::Complete).count();
        parts.extend(
            (planned > 0).then(|| format!("Proven: {proven} of {}", text::count(planned, "unit"))),
        );
        parts.extend(
            (!self.deferred.is_empty()).then(|| format!("Deferred: {}", self.deferred.len())),
        );
        parts.extend((self.usage().tokens > 0).then(|| format!("Used: {}", self.usage())));
        Some(parts.join(". ") + ".")
    }

    /// Why it last stopped, in one sentence.
    pub fn cause(&self) -> String {
        let failure = self.failure.as_ref().map_or("it was cut short", |it| &it.message);
        text::clip(failure, 240)
    }
}
