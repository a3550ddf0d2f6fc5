//! `inspect`, with which an agent finds its way.

use std::path::PathBuf;

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::cli::render;
use crate::flow::advice;
use crate::hosts::inspect::{self, Inspection};
use crate::model::{Code, Error, Result, failed};
use crate::run::Intent;

pub fn inspect(globals: &Globals, path: Option<PathBuf>) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let run = match globals.select(Intent::Read) {
        Err(error) if error.code == Code::RunNotFound && globals.run.is_none() => None,
        selected => Some(selected?.1),
    };
    let actor = globals.actor()?;
    let path = globals.start_dir()?.join(path.unwrap_or_default());
    let found = inspect::inspect(
        &workspace,
        run.as_ref(),
        &actor,
        &std::path::absolute(&path).map_err(failed("open", &path))?,
    )?;
    let next = run
        .map(|run| {
            Ok::<_, Error>(advice::for_actor(
                &run,
                &*run.state()?,
                &workspace.config()?,
                &actor,
                None,
            ))
        })
        .transpose()?;
    Ok(Reply::new(&found, describe(&found)).next(next.flatten()))
}

fn describe(found: &Inspection) -> String {
    let boundary = match &found.boundary {
        None => "none; no run binds this worktree".into(),
        Some(files) if files.is_empty() => "read-only".into(),
        Some(files) => files.join(", "),
    };
    let run = found.run_id.iter().zip(found.status).map(|(id, status)| format!("{id} ({status})"));
    let budget = found.budget.iter().map(|left| {
        format!(
            "{} children, depth {}, {} agents in the run",
            left.children, left.depth, left.agents
        )
    });
    let rows: [(&str, Vec<String>); 10] = [
        ("run", run.collect()),
        ("step", found.step.iter().map(ToString::to_string).collect()),
        ("boundary", vec![boundary]),
        ("denied", found.denial.iter().filter(|_| found.path != ".").cloned().collect()),
        ("waiting", found.waiting.iter().map(|on| on.reason.clone()).collect()),
        ("budget left", budget.collect()),
        ("stop when", found.stop_conditions.clone()),
        (
            "tests",
            vec![found.test_command.as_ref().map_or("none detected".into(), ToString::to_string)],
        ),
        ("read first", found.instructions.clone()),
        (
            "solution",
            found.solutions.iter().map(|hit| format!("{}: {}", hit.path, hit.title)).collect(),
        ),
    ];
    render::table(
        "",
        rows.into_iter().flat_map(|(name, values)| {
            values.into_iter().map(move |value| vec![name.into(), value])
        }),
    )
}
