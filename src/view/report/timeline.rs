//! When each step, unit and agent was at work, as shares of the run's whole time.

use crate::model::{self, RunStatus, Time, text};
use crate::run::{Receipt, State};
use crate::view::overview::Overview;

const MOST_BARS: usize = 80;

/// What a bar stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    Step,
    Unit,
    Agent,
}

/// The time that one step, unit or agent was at work.
#[derive(Clone)]
pub struct Bar {
    pub lane: Lane,
    pub name: String,
    pub status: String,
    /// From 0 at the timeline's start to 1 at its end.
    pub from: f64,
    pub to: f64,
    pub seconds: f64,
    /// When a unit was checked, and whether all its commands passed.
    pub checks: Vec<(f64, bool)>,
}

/// The bars of a run, on one scale.
#[derive(Clone, Default)]
pub struct TimeChart {
    pub start: Option<Time>,
    pub seconds: f64,
    pub bars: Vec<Bar>,
    pub left_out: usize,
}

struct Stint<'a> {
    lane: Lane,
    name: String,
    status: String,
    times: (Time, Option<Time>),
    receipts: &'a [Receipt],
}

impl TimeChart {
    pub(super) fn of(state: &State, view: &Overview) -> Self {
        let spans = spans(state, view);
        let times = spans.iter().flat_map(|span| {
            let checks = span.receipts.iter().map(|receipt| receipt.time);
            checks.chain([span.times.0]).chain(span.times.1)
        });
        let Some((start, last)) = times.clone().min().zip(times.max()) else {
            return Self::default();
        };
        let end = if view.status == RunStatus::Running { model::now().max(last) } else { last };
        let offset = |time: Time| (time - start).as_seconds_f64();
        let share = |time: Time| offset(time) / offset(end).max(0.001);
        let left_out = spans.len().saturating_sub(MOST_BARS);
        let bars = spans.into_iter().take(MOST_BARS).map(|span| {
            let (from, to) = (span.times.0, span.times.1.unwrap_or(end).max(span.times.0));
            let check = |it: &Receipt| (share(it.time), it.commands.iter().all(|ran| ran.passed()));
            Bar {
                lane: span.lane,
                name: span.name,
                status: span.status,
                from: share(from),
                to: share(to),
                seconds: offset(to) - offset(from),
                checks: span.receipts.iter().map(check).collect(),
            }
        });
        Self { start: Some(start), seconds: offset(end), bars: bars.collect(), left_out }
    }
}

fn spans<'a>(state: &'a State, view: &Overview) -> Vec<Stint<'a>> {
    let steps = state.flow.iter().flat_map(|flow| &flow.steps).zip(&view.steps);
    let steps = steps.filter_map(|(step, shown)| {
        let (name, status) = (shown.id.to_string(), shown.status.to_string());
        let times = (step.started?, step.ended.filter(|_| step.status.is_finished()));
        Some(Stint { lane: Lane::Step, name, status, times, receipts: &[] })
    });
    let units = state.units.iter().filter_map(|unit| {
        let (name, status) = (unit.card.id.to_string(), unit.row_status().to_string());
        let times = (unit.start.as_ref()?.time, unit.ended.filter(|_| !unit.is_under_way()));
        Some(Stint { lane: Lane::Unit, name, status, times, receipts: &unit.receipts })
    });
    let agents = view.agents.iter().filter_map(|shown| {
        let agent = state.agent(&shown.name)?;
        let (name, status) = (agent.name.to_string(), text::word(&shown.status));
        let times = (agent.started, agent.ended.filter(|_| !agent.is_live()));
        Some(Stint { lane: Lane::Agent, name, status, times, receipts: &[] })
    });
    steps.chain(units).chain(agents).collect()
}
