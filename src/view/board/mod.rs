//! A run as one tree of steps, units and agents, for a live view. It only reads, and a `BoardStamp`
//! tells cheaply whether reading again could show anything new.

pub mod activity;
mod page;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use page::{Page, page};

use super::audit::{self, Presence};
use super::overview::{self, Overview};
use crate::model::{self, Result, RunStatus, StepKind, Time, Usage, text};
use crate::run::{Agent, Run, State};
use crate::workspace::{Config, Workspace};

/// What a row stands for. It stays the same while rows come and go around it.
#[derive(Clone, PartialEq)]
pub enum Key {
    Run,
    Step(usize),
    Unit(String),
    /// By its name in lower case.
    Agent(String),
    Ledger,
}

/// One line of the board: the run, a step, a unit or an agent.
pub struct BoardRow {
    pub key: Key,
    pub level: usize,
    pub name: String,
    pub status: String,
    pub started: Option<Time>,
    /// `None` while its clock runs.
    pub ended: Option<Time>,
    pub usage: Usage,
    /// The children that it has started, and how many more it may.
    pub children: Option<(u32, u32)>,
    pub note: String,
    quiet_since: Option<Time>,
}

/// A run at one moment, as the live view shows it.
pub struct Board {
    pub view: Overview,
    pub state: Arc<State>,
    pub rows: Vec<BoardRow>,
    activity: String,
}

/// Differs from an earlier one when the run is worth reading again.
#[derive(PartialEq)]
pub struct BoardStamp(Vec<Option<(u64, SystemTime)>>, bool);

impl BoardStamp {
    /// Covers what a run's status and objective are read from.
    pub fn of_summary(run: &Run) -> Self {
        Self::of(run, Vec::new())
    }

    /// Covers the board, and the documents of its steps.
    pub fn of_board(workspace: &Workspace, run: &Run, board: Option<&Board>) -> Self {
        let mut paths = vec![run.dir.join("activity.log"), workspace.config_path()];
        let progress = run.dir.join("progress").read_dir().into_iter().flatten().flatten();
        paths.extend(progress.map(|entry| entry.path()));
        let steps = board.iter().flat_map(|board| &board.view.steps);
        paths.extend(steps.filter_map(|step| Some(run.dir.join(step.output.as_ref()?.as_str()))));
        Self::of(run, paths)
    }

    fn of(run: &Run, mut paths: Vec<PathBuf>) -> Self {
        paths.extend([run.dir.join("state.json"), run.ledger_path()]);
        let mark = |path: &PathBuf| {
            let meta = path.metadata().ok()?;
            Some((meta.len(), meta.modified().ok()?))
        };
        Self(paths.iter().map(mark).collect(), run.is_executing())
    }
}

impl BoardRow {
    fn new(key: Key, level: usize, name: impl ToString, status: impl ToString) -> Self {
        Self {
            key,
            level,
            name: name.to_string(),
            status: status.to_string(),
            started: None,
            ended: None,
            usage: Usage::default(),
            children: None,
            note: String::new(),
            quiet_since: None,
        }
    }

    pub fn elapsed(&self) -> Option<Duration> {
        Some((self.ended.unwrap_or_else(model::now) - self.started?).to_std().unwrap_or_default())
    }

    /// How long an agent with unfinished work has said nothing, if that is more than `limit`.
    pub fn silence(&self, limit: Duration) -> Option<Duration> {
        (model::now() - self.quiet_since?).to_std().ok().filter(|quiet| *quiet > limit)
    }
}

pub fn board(workspace: &Workspace, run: &Run) -> Result<Board> {
    let (view, state) = (overview::overview(workspace, run)?, run.state()?);
    let activity = activity::since(run, 0)?.0;
    let budget = view.budget.unwrap_or(Config::default().budget());
    let mut roll = audit::roll(workspace, run, budget, &activity)?;
    let last_word = roll.iter().filter_map(|one| Some(one.said.as_ref()?.0)).max();
    roll.retain(|one| match one.name.as_str() {
        // In a driven run the trunk is the person.
        "trunk" => !state.is_driven(),
        // The owner of a unit that has not started is only a name so far.
        name => {
            one.said.is_some()
                || one.parent.is_some()
                || one.quiet_since.is_some()
                || state.agents.iter().any(|agent| agent.name.is(name))
        }
    });
    let mut tree = RowBuilder { view: &view, state: &state, roll, rows: Vec::new() };
    tree.grow();
    let mut rows = tree.rows;
    if view.status != RunStatus::Running {
        let times = rows.iter().flat_map(|row| [row.started, row.ended]);
        let stopped = times.max().flatten().max(last_word);
        for row in &mut rows {
            (row.ended, row.quiet_since) = (row.ended.or(stopped), None);
        }
    }
    Ok(Board { view, state, rows, activity })
}

struct RowBuilder<'a> {
    view: &'a Overview,
    state: &'a State,
    /// The agents that have no row yet.
    roll: Vec<Presence>,
    rows: Vec<BoardRow>,
}

impl<'a> RowBuilder<'a> {
    fn grow(&mut self) {
        let (view, flow) = (self.view, self.state.flow.as_ref());
        let kind = match &view.workflow {
            Some(name) if self.state.is_hosted() => format!("{name}, hosted"),
            Some(name) => name.to_string(),
            None => "no workflow".into(),
        };
        self.rows.push(BoardRow {
            started: flow.and_then(|flow| flow.steps.iter().find_map(|step| step.started)),
            usage: view.usage,
            note: view.waiting.as_ref().map_or(kind, |on| on.reason.clone()),
            ..BoardRow::new(Key::Run, 0, "run", view.status)
        });
        let defined = flow.iter().flat_map(|flow| flow.each_step());
        let building = defined.clone().position(|(step, _)| step.kind == StepKind::Units);
        for (at, (step, (_, progress))) in view.steps.iter().zip(defined).enumerate() {
            self.rows.push(BoardRow {
                started: progress.started,
                ended: progress.ended.filter(|_| step.status.is_finished()),
                usage: step.usage,
                note: step.output.as_ref().map(ToString::to_string).unwrap_or_default(),
                ..BoardRow::new(Key::Step(at), 1, &step.id, step.status)
            });
            if building == Some(at) {
                self.units(2);
            }
            self.agents_of(2, |agent| agent.step.as_ref() == Some(&step.id));
        }
        if building.is_none() {
            self.units(1);
        }
        // The trunk first, then other roots, then whoever names a parent in a circle.
        let rank = |one: &Presence| (one.name != "trunk", one.parent.is_some());
        while let Some(at) = (0..self.roll.len()).min_by_key(|&at| rank(&self.roll[at])) {
            self.agent(at, 1);
        }
        self.rows.push(BoardRow::new(Key::Ledger, 1, "ledger.md", ""));
    }

    fn units(&mut self, level: usize) {
        for unit in &self.view.units {
            let record = self.state.units.find(&unit.id);
            let is_its = |agent: &Agent| agent.unit.as_ref().is_some_and(|id| id.is(&unit.id));
            let agents = self.state.agents.iter().filter(|agent| is_its(agent));
            self.rows.push(BoardRow {
                started: record.and_then(|record| Some(record.start.as_ref()?.time)),
                ended: record.filter(|record| !record.is_under_way()).and_then(|record| {
                    record.ended.or(record.receipts.last().map(|receipt| receipt.time))
                }),
                usage: agents.map(|agent| agent.usage).sum(),
                note: unit.title.clone().unwrap_or(format!("{}: {}", unit.owner, unit.artifact)),
                ..BoardRow::new(Key::Unit(unit.id.clone()), level, &unit.id, &unit.status)
            });
            self.agents_of(level + 1, is_its);
        }
    }

    fn agents_of(&mut self, level: usize, belongs: impl Fn(&Agent) -> bool) {
        for agent in self.state.agents.iter().filter(|one| one.parent.is_none() && belongs(one)) {
            if let Some(at) = self.roll.iter().position(|one| agent.name.is(&one.name)) {
                self.agent(at, level);
            }
        }
    }

    /// Adds its row, and those of everyone below it.
    fn agent(&mut self, at: usize, level: usize) {
        let Presence { name, said, quiet_since, .. } = self.roll.remove(at);
        let record = self.state.agents.iter().find(|agent| agent.name.is(&name));
        let view = self.view.agents.iter().find(|agent| agent.name.is(&name));
        let status = match view {
            Some(view) => text::word(&view.status),
            None if quiet_since.is_some() => "running".into(),
            None => String::new(),
        };
        let written = view.map_or(name.as_str(), |view| view.name.as_str());
        // Without a state, nothing has counted the trunk's children.
        let counted = view.filter(|_| !self.state.agents.is_empty());
        self.rows.push(BoardRow {
            started: record.map(|agent| agent.started),
            ended: record.and_then(|agent| agent.ended),
            usage: view.map(|view| view.usage).unwrap_or_default(),
            children: counted.map(|view| (view.children, view.children_left)),
            note: said.map(|(_, message)| message).unwrap_or_default(),
            quiet_since,
            ..BoardRow::new(Key::Agent(name.clone()), level, written, status)
        });
        while let Some(at) = self.roll.iter().position(|one| one.parent.as_ref() == Some(&name)) {
            self.agent(at, level + 1);
        }
    }
}
