//! Checks a run against the conventions, from its files alone and without writing to them. A run
//! that Banyan never touched is held to the same rules.

mod evidence;
mod promise;
mod roll;
mod tree;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use self::evidence::{Testimony, name, owner};
pub use self::roll::{Presence, roll};
use self::tree::{Lineage, Node, TRUNK};
use crate::ledger::Row;
use crate::model::{self, Budget, Result, RowStatus, RunStatus, Time, text};
use crate::run::{AgentStatus, Phase, Run, State};
use crate::workspace::Workspace;

/// The result of checking one run against the conventions.
#[derive(Serialize, JsonSchema)]
pub struct Audit {
    pub run_id: String,
    /// How many delegated agents the files show.
    pub agents: usize,
    pub units: usize,
    pub findings: Vec<Breach>,
}

/// A place where a run breaks a convention.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(rename = "AuditFinding")]
pub struct Breach {
    /// From the top of the main checkout.
    pub file: String,
    pub line: usize,
    pub rule: Convention,
    pub message: String,
}

/// Names the convention that was broken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(rename = "Rule")]
#[serde(rename_all = "kebab-case")]
pub enum Convention {
    MissingEcho,
    BadEnvelope,
    OverspentBudget,
    DepthDidNotFall,
    MissingArtifact,
    DoneWithoutArtifact,
    DoneWithoutReceipt,
    SilentAgent,
    Unreadable,
}

/// A line of a file in the run's directory.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    file: String,
    line: usize,
}

impl Place {
    fn new(file: &str, line: usize) -> Self {
        Self { file: file.into(), line }
    }

    /// For what only the state records.
    fn state() -> Self {
        Self::new("state.json", 1)
    }

    fn finding(&self, rule: Convention, message: String) -> Breach {
        Breach {
            file: self.file.clone(),
            line: self.line,
            rule,
            message: text::clip(&message, 400),
        }
    }
}

pub fn audit(workspace: &Workspace, run: &Run, silent_after: Duration) -> Result<Audit> {
    let evidence = evidence::gather(run, None)?;
    let tree = tree::grow(&evidence);
    let roots = roots(workspace, &evidence);
    let budget = workspace.config()?.budget();
    let auditor = Auditor { run, roots, budget, evidence: &evidence, tree: &tree, silent_after };

    let mut findings = evidence.unreadable.clone();
    findings.extend(evidence.rows.iter().filter_map(|(row, place)| auditor.done_row(row, place)));
    findings.extend(auditor.run_budget());
    let heard = auditor.last_heard();
    for (name, node) in &tree {
        findings.extend(auditor.echo(name, node));
        findings.extend(auditor.children(name, node));
        findings.extend(auditor.depth(name, node));
        findings.extend(auditor.delivery(name, node, heard.get(name.as_str()).copied()));
    }
    let dir = run.dir.strip_prefix(&workspace.main).unwrap_or(&run.dir);
    for finding in &mut findings {
        finding.file = dir.join(&finding.file).display().to_string();
    }
    findings.sort();
    let (agents, units) = (auditor.delegated(), evidence.rows.len());
    Ok(Audit { run_id: run.id.to_string(), agents, units, findings })
}

/// Where an artifact's path may start, other than in the run's directory.
fn roots<'a>(workspace: &'a Workspace, evidence: &'a Testimony) -> Vec<&'a Path> {
    let mut roots = vec![workspace.main.as_path(), &workspace.worktree];
    roots.extend(evidence.state.flow.as_ref().and_then(|flow| flow.worktree.as_deref()));
    roots
}

struct Auditor<'a> {
    run: &'a Run,
    roots: Vec<&'a Path>,
    budget: Budget,
    evidence: &'a Testimony,
    tree: &'a Lineage<'a>,
    silent_after: Duration,
}

impl Node<'_> {
    /// Where the echo has `key`, or else where the agent was started.
    fn place(&self, key: &str) -> Place {
        let echoed = self.echo.map(|(block, file)| {
            Place::new(file, block.field(key).map_or(*block.lines.start(), |field| field.line))
        });
        echoed.or(self.spawn.clone()).unwrap_or_else(Place::state)
    }
}

impl Auditor<'_> {
    /// The trunk, whoever opened the run and a workflow's own agents are handed no envelope.
    fn is_root(&self, actor: &str, node: &Node) -> bool {
        let is = |other: &model::Actor| name(other.as_str()).as_deref() == Some(actor);
        let state = &self.evidence.state;
        let builds = state.flow.is_some() && state.units.iter().any(|unit| is(&unit.owner));
        let opened = self.evidence.opener.as_deref() == Some(actor);
        let stands_alone = node.record.is_some() || node.echo.is_none() && (opened || builds);
        [TRUNK, "banyan"].contains(&actor) || node.parent.is_none() && stands_alone
    }

    /// A name that only signs a line or owns a row may be a person's.
    fn is_delegated(&self, name: &str, node: &Node) -> bool {
        !self.is_root(name, node)
            && (node.parent.is_some() || self.evidence.progress.contains_key(name))
    }

    fn delegated(&self) -> usize {
        self.tree.iter().filter(|(name, node)| self.is_delegated(name, node)).count()
    }

    /// Its `max_children` and `depth_remaining`, as far as the files tell.
    fn limits(&self, name: &str, node: &Node) -> (Option<u64>, Option<u64>) {
        let echoed = |key| node.echo.and_then(|(block, _)| block.field(key)?.number());
        match node.record.and_then(|agent| agent.envelope.as_ref()) {
            Some(given) => (Some(given.max_children.into()), Some(given.depth.into())),
            None if self.is_root(name, node) => {
                (Some(self.budget.max_children.into()), Some(self.budget.depth.into()))
            }
            None => (echoed("max_children"), echoed("depth_remaining")),
        }
    }

    fn echo(&self, name: &str, node: &Node) -> Option<Breach> {
        // Banyan admits a host's own subagent without an envelope, so it has none to echo.
        let was_given_none = node.record.is_some_and(|agent| agent.envelope.is_none());
        if was_given_none || !self.is_delegated(name, node) {
            return None;
        }
        let Some((block, file)) = node.echo else {
            let (place, why) = match self.evidence.progress.get(name) {
                Some(progress) if progress.blocks.is_none() => return None,
                Some(progress) => (Place::new(&progress.file, 1), "its progress file has none"),
                None => (node.place(""), "it has no progress file"),
            };
            let message = format!("{name} did not echo its envelope: {why}");
            return Some(place.finding(Convention::MissingEcho, message));
        };
        let texts = ["objective", "artifact_path"].into_iter();
        let mut lacks: Vec<String> =
            texts.filter(|key| block.field(key).is_none()).map(String::from).collect();
        for key in ["max_children", "depth_remaining"] {
            if block.field(key).and_then(|field| field.number()).is_none() {
                lacks.push(format!("a whole number for {key}"));
            }
        }
        lacks.extend((!block.closed).then(|| "its end marker".into()));
        let message = format!("the envelope of {name} lacks {}", lacks.join(", "));
        let place = Place::new(file, *block.lines.start());
        (!lacks.is_empty()).then(|| place.finding(Convention::BadEnvelope, message))
    }

    fn children(&self, name: &str, node: &Node) -> Option<Breach> {
        let most = self.limits(name, node).0?;
        let mut children: Vec<_> =
            self.tree.iter().filter(|(_, child)| child.parent.as_deref() == Some(name)).collect();
        children.sort_by_key(|(_, child)| &child.spawn);
        let (_, excess) = children.get(usize::try_from(most).ok()?)?;
        let (place, whose) = match node.echo {
            Some(_) => (node.place("max_children"), "its"),
            None => (excess.spawn.clone().unwrap_or_else(|| excess.place("")), "the configured"),
        };
        let message = format!(
            "{name} started {} ({}), but {whose} max_children is {most}",
            text::count(children.len(), "agent"),
            text::list(children.iter().map(|(name, _)| name), 10)
        );
        Some(place.finding(Convention::OverspentBudget, message))
    }

    fn depth(&self, name: &str, node: &Node) -> Option<Breach> {
        let (parent, above) = self.tree.get_key_value(node.parent.as_ref()?)?;
        let message = match (self.limits(parent, above).1?, self.limits(name, node).1) {
            (0, _) => format!("{name} was started by {parent}, whose depth_remaining is 0"),
            (theirs, Some(own)) if own >= theirs => format!(
                "{name} has depth_remaining {own}, which is not below the {theirs} of its parent {parent}"
            ),
            _ => return None,
        };
        Some(node.place("depth_remaining").finding(Convention::DepthDidNotFall, message))
    }

    fn run_budget(&self) -> Vec<Breach> {
        let (budget, used, agents) = (&self.budget, self.evidence.state.usage(), self.delegated());
        let mut findings = Vec::new();
        let mut over = |place: Place, what: String| {
            findings.push(place.finding(Convention::OverspentBudget, format!("the run {what}")));
        };
        if agents as u64 > budget.max_agents.into() {
            let what = format!("has {agents} agents, but max_agents is {}", budget.max_agents);
            over(Place::new("ledger.md", 1), what);
        }
        if let Some(most) = budget.max_tokens.filter(|&most| used.tokens > most) {
            over(Place::state(), format!("used {} tokens, but max_tokens is {most}", used.tokens));
        }
        if let Some(most) = budget.max_cost_usd.filter(|&most| used.cost_usd > most) {
            over(Place::state(), format!("cost ${:.4}, but max_cost_usd is {most}", used.cost_usd));
        }
        findings
    }

    fn done_row(&self, row: &Row, place: &Place) -> Option<Breach> {
        row.status().filter(|status| *status == RowStatus::Done)?;
        let id = &row.cells.unit;
        if let Some(unit) = self.evidence.state.units.find(id) {
            let passed = unit.receipts.last().is_some_and(|receipt| receipt.passed);
            let message = format!("{id} says done, but it was not finished with a passing receipt");
            return (!passed || unit.phase != Phase::Complete)
                .then(|| place.finding(Convention::DoneWithoutReceipt, message));
        }
        let fault = promise::fault(self.run, &self.roots, &row.cells.artifact)?;
        Some(place.finding(Convention::DoneWithoutArtifact, format!("{id} says done, but {fault}")))
    }

    /// An agent that waits for its children is as recent as the latest of them.
    fn last_heard(&self) -> BTreeMap<&str, Time> {
        let mut heard = BTreeMap::<&str, Time>::new();
        for (name, node) in self.tree {
            let recorded = node.record.map(|agent| agent.ended.unwrap_or(agent.started));
            let dated = node.heard.as_ref().map(|(time, _)| *time).max(recorded);
            let Some(time) = dated.or_else(|| self.evidence.progress.get(name)?.modified) else {
                continue;
            };
            let mut next = Some(name);
            // Stopping at an ancestor that is as recent also ends a circle of parents.
            while let Some(name) = next.filter(|name| heard.get(name.as_str()) < Some(&time)) {
                heard.insert(name, time);
                next = self.tree.get(name).and_then(|node| node.parent.as_ref());
            }
        }
        heard
    }

    /// A run that has no state says so only through its rows.
    fn is_over(&self) -> bool {
        let (state, rows) = (&self.evidence.state, &self.evidence.rows);
        let settled =
            |row: &Row| matches!(row.status(), Some(RowStatus::Done | RowStatus::Abandoned));
        state.status.is_final()
            || **state == State::default()
                && !rows.is_empty()
                && rows.iter().all(|(row, _)| settled(row))
    }

    /// Silence, and an artifact that is due: its agent has ended or gone silent, or the run is over.
    fn delivery(&self, name: &str, node: &Node, heard: Option<Time>) -> Vec<Breach> {
        if node.record.is_none() && self.is_root(name, node) {
            return Vec::new();
        }
        let fault = match node.record.and_then(|agent| agent.envelope.as_ref()) {
            Some(given) => promise::fault(self.run, &[], given.artifact.as_str()),
            None => node.echo.and_then(|(block, _)| {
                promise::fault(self.run, &self.roots, &block.field("artifact_path")?.value)
            }),
        };
        let rows =
            || self.evidence.rows.iter().filter(|(row, _)| owner(row).as_deref() == Some(name));
        let row = |status| rows().find(|(row, _)| row.status() == Some(status));
        let all =
            |status| row(status).is_some() && rows().all(|(row, _)| row.status() == Some(status));
        let (ended, at_work) = match node.record.map(|agent| agent.status) {
            // It was abandoned or failed, and the log says so.
            Some(AgentStatus::Stopped) => return Vec::new(),
            Some(status) => (status == AgentStatus::Finished, status == AgentStatus::Running),
            None if all(RowStatus::Abandoned) => return Vec::new(),
            None if all(RowStatus::Done) => (true, false),
            None => {
                let owes = fault.is_some() && row(RowStatus::Blocked).is_none();
                (false, owes || row(RowStatus::InProgress).is_some())
            }
        };
        let over = self.is_over();
        let expected = at_work && !over && self.evidence.state.status != RunStatus::Waiting;
        let silent_since = heard.or(self.evidence.ledger_modified).filter(|time| {
            expected && (model::now() - time).to_std().is_ok_and(|quiet| quiet > self.silent_after)
        });
        let mut findings = Vec::new();
        if let Some(time) = silent_since {
            let last = node.heard.as_ref().map(|(_, place)| place);
            let place = last.or(row(RowStatus::InProgress).map(|(_, place)| place));
            let message = format!(
                "{name} has unfinished work and has been silent since {}, for more than {}",
                model::stamp(time),
                humantime::format_duration(self.silent_after)
            );
            let place = place.cloned().unwrap_or_else(|| node.place(""));
            findings.push(place.finding(Convention::SilentAgent, message));
        }
        if let Some(fault) = fault.filter(|_| ended || over || silent_since.is_some()) {
            let message = format!("{name} owes an artifact, but {fault}");
            findings
                .push(node.place("artifact_path").finding(Convention::MissingArtifact, message));
        }
        findings
    }
}
