//! `new-run`: adopts the live run that the caller points at, or makes one with no workflow.

use std::collections::BTreeSet;
use std::path::PathBuf;

use chrono::NaiveDate;
use serde::Serialize;
use serde_json::Value;

use crate::fs;
use crate::ledger::Cells;
use crate::model::{Actor, Code, Error, Result, RowStatus, Slug, text};
use crate::run::{self, Draft, Run, State};
use crate::workspace::{TestCommand, Workspace};

pub struct NewRunRequest {
    pub slug: Option<String>,
    pub date: NaiveDate,
    pub run_id: Option<String>,
    /// Absolute.
    pub inputs: Vec<PathBuf>,
    pub objective: Option<String>,
    pub plan_ref: Option<String>,
    pub facts: Vec<String>,
    pub units: Vec<String>,
    pub actor: Actor,
    pub locate: Option<String>,
    pub force: bool,
}

#[derive(Serialize)]
pub struct Opened {
    created: bool,
    reason: &'static str,
    run_id: String,
    run_dir: String,
    ledger_path: String,
    facts: Facts,
}

#[derive(Serialize)]
pub struct Facts {
    repo_root: String,
    test_command: String,
    test_source: String,
    resume_mode: &'static str,
    session_path: String,
    resume_reason: String,
}

pub fn new_run(workspace: &Workspace, request: &NewRunRequest) -> Result<Opened> {
    let test_command = workspace.test_command(&workspace.config()?);
    let facts = Facts::gather(workspace, test_command.as_ref(), request.locate.as_deref());
    let (adopted, reason) = adopt(workspace, request)?;
    let created = adopted.is_none();
    let run = match adopted {
        Some(run) => run,
        None => create(workspace, request, &facts)?,
    };
    Ok(Opened {
        created,
        reason,
        run_id: run.id.to_string(),
        run_dir: run.dir.display().to_string(),
        ledger_path: run.ledger_path().display().to_string(),
        facts,
    })
}

fn adopt(workspace: &Workspace, request: &NewRunRequest) -> Result<(Option<Run>, &'static str)> {
    if let Some(id) = &request.run_id {
        let missing = || {
            Error::new(Code::RunNotFound, format!("--run-id {id:?} names no live run"))
                .hint("`banyan runs` lists them.")
        };
        return Ok((Some(Run::open(workspace, id).ok_or_else(missing)?), "explicit-run-id"));
    }
    let pick = |ids: BTreeSet<String>, one, several| {
        let mut live: Vec<Run> = ids.iter().filter_map(|id| Run::open(workspace, id)).collect();
        match live.len() {
            0 => None,
            1 => Some((live.pop(), one)),
            _ => Some((None, several)),
        }
    };
    let stores = [workspace.runs_dir(), workspace.worktree.join(".banyan/runs")]
        .map(|dir| fs::resolve(&dir));
    let above = |input: &PathBuf| {
        let input = fs::resolve(input);
        let inside = stores.iter().find_map(|store| input.strip_prefix(store).ok())?;
        Some(inside.iter().next()?.to_str()?.to_owned())
    };
    let under = request.inputs.iter().filter_map(above).collect();
    if let Some(decided) = pick(under, "input-under-run", "ambiguous-input-run") {
        return Ok(decided);
    }
    // An input need not be text, or exist yet.
    let texts = request.inputs.iter().filter_map(|input| fs::read_text(input, 16 * fs::MIB).ok());
    let mentioned = texts.flat_map(|text| mentions(&text)).collect();
    Ok(pick(mentioned, "input-mentioned-run", "ambiguous-mentioned-run")
        .unwrap_or((None, "no-live-run")))
}

fn mentions(text: &str) -> Vec<String> {
    let id = |rest: &str| {
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '-').unwrap_or(rest.len());
        rest[..end].trim_end_matches('-').to_owned()
    };
    text.replace('\\', "/").split(".banyan/runs/").skip(1).map(id).collect()
}

fn create(workspace: &Workspace, request: &NewRunRequest, facts: &Facts) -> Result<Run> {
    let slug: Slug = match &request.slug {
        Some(slug) => slug.parse()?,
        None => {
            return Err(Error::usage("a new run needs a slug")
                .hint("For example: banyan new-run add-oauth-login"));
        }
    };
    let mut rows = request.units.iter().map(|unit| row(unit)).collect::<Result<Vec<_>>>()?;
    let mut seen = BTreeSet::new();
    if let Some(twice) = rows.iter().find(|row| !seen.insert(row.unit.to_lowercase())) {
        return Err(Error::usage(format!("--unit names {} twice", twice.unit))
            .hint("Give each unit its own id."));
    }
    if rows.is_empty() {
        rows.push(crate::team::rows::placeholder_row(request.actor.as_str()));
    }
    let draft = Draft {
        date: request.date,
        slug: &slug,
        force: request.force,
        actor: &request.actor,
        objective: request.objective.as_deref().unwrap_or("Not stated."),
        plan_ref: request.plan_ref.as_deref().unwrap_or("none -- ad hoc run"),
        facts: &[facts.lines(), request.facts.clone()].concat(),
        rows: &rows,
        first_log: "run scaffolded",
        state: State::default(),
    };
    run::create(workspace, &draft)
}

fn row(typed: &str) -> Result<Cells> {
    let refuse = |why: &str| {
        Error::usage(format!("--unit {typed:?} {why}"))
            .hint("For example: --unit \"U1|trunk|pending|briefs/plan.md\"")
    };
    let cells: Vec<&str> = typed.splitn(4, '|').map(str::trim).collect();
    let [unit, owner, status, artifact] = cells[..] else {
        return Err(refuse("is not unit|owner|status|artifact"));
    };
    if unit.is_empty() || owner.is_empty() {
        return Err(refuse("lacks its unit or its owner"));
    }
    let status: RowStatus =
        text::from_word(status).map_err(|cause| refuse(&format!("has an {cause}")))?;
    Ok(Cells {
        unit: unit.into(),
        owner: owner.into(),
        status: status.to_string(),
        artifact: artifact.into(),
    })
}

impl Facts {
    pub fn gather(
        workspace: &Workspace,
        tests: Option<&TestCommand>,
        locate: Option<&str>,
    ) -> Self {
        let probe = locate
            .and_then(|json| serde_json::from_str::<Value>(json).ok())
            .filter(Value::is_object);
        let flag = |name| probe.as_ref().is_some_and(|probe| probe[name] == true);
        let word = |name| {
            probe.as_ref().and_then(|probe| probe[name].as_str()).filter(|word| !word.is_empty())
        };
        let (resume_mode, reason) = match (&probe, flag("located"), flag("complete")) {
            (None, ..) => ("checkpoint", "no-probe-result"),
            (_, true, true) => ("transcript", "located-and-complete"),
            (_, true, false) => ("checkpoint", "located-but-incomplete"),
            (_, false, _) => ("checkpoint", "not-locatable"),
        };
        let none = || "none detected".to_owned();
        Self {
            repo_root: workspace.main.display().to_string(),
            test_command: tests.map_or_else(none, |tests| tests.argv.to_string()),
            test_source: tests.map_or_else(none, |tests| tests.source.clone()),
            resume_mode,
            session_path: word("path").unwrap_or("none (checkpoint mode)").into(),
            resume_reason: word("reason").unwrap_or(reason).into(),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        vec![
            format!("Repo root: {}", self.repo_root),
            format!("Test command: {} (source: {})", self.test_command, self.test_source),
            format!("Resume mode: {} (reason: {})", self.resume_mode, self.resume_reason),
            format!("Session path: {}", self.session_path),
        ]
    }
}
