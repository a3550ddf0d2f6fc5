//! The commands that only read runs.

use std::io::IsTerminal;

use clap::Subcommand;
use serde_json::json;

use super::args::{Globals, RunName};
use super::output::{self, Format, Reply};
use super::render;
use crate::model::{Result, RunPath, sha256};
use crate::ops::{Context, artifacts, definitions, overview};
use crate::run::Intent;

pub fn status(globals: &Globals) -> Result<Reply> {
    let (workspace, run) = globals.select(Intent::Read)?;
    let view = overview::overview(&workspace, &run)?;
    Ok(Reply::new(&view, render::status(&view)).next(view.next.clone()))
}

pub fn show(globals: &Globals) -> Result<Reply> {
    let (workspace, run) = globals.select(Intent::Read)?;
    let (view, ledger) = (overview::overview(&workspace, &run)?, run.ledger()?);
    let waiting = view.waiting.as_ref().map(|on| {
        Ok(render::waiting(
            on,
            overview::shown(&Context::new(&workspace, run.clone(), Default::default())?)?
                .as_deref(),
        ))
    });
    let waiting = waiting.transpose()?.unwrap_or_default();
    let text = format!(
        "{}\n\nStatus: {}\n{}\n{waiting}",
        ledger.trim_end(),
        view.status,
        render::steps(&view)
    );
    let mut reply = Reply::new(&view, text).next(view.next.clone());
    reply.data["ledger"] = ledger.into();
    reply.data["receipts"] =
        json!(run.state()?.units.iter().flat_map(|unit| &unit.receipts).collect::<Vec<_>>());
    Ok(reply)
}

#[derive(Subcommand)]
pub enum ArtifactCommand {
    /// Write one; it is then yours alone
    #[command(after_help = "Example: banyan artifact put briefs/race.md --file notes.md")]
    Put(super::write::PutArgs),
    /// List them
    #[command(after_help = "Example: banyan artifact list")]
    List(RunName),
    /// Print one
    #[command(after_help = "Example: banyan artifact get briefs/plan.json")]
    Get {
        /// A path from the run's directory, or a step's id
        path: RunPath,
    },
}

pub fn artifact(globals: &Globals, command: ArtifactCommand) -> Result<Reply> {
    match command {
        ArtifactCommand::Put(args) => super::write::put(globals, args),
        ArtifactCommand::List(run) => {
            let listed = artifacts::list(&globals.with(run).select(Intent::Read)?.1)?;
            let rows = listed.iter().map(|file| {
                let owner = file.owner.as_ref().map(ToString::to_string).unwrap_or_default();
                vec![file.path.to_string(), format!("{} bytes", file.bytes), owner]
            });
            Ok(Reply::new(json!({ "artifacts": listed }), render::table("", rows)))
        }
        ArtifactCommand::Get { path } => {
            let (path, bytes) = artifacts::get(&globals.select(Intent::Read)?.1, &path)?;
            if globals.format() == Format::Text && !std::io::stdout().is_terminal() {
                return Ok(Reply::printed(if output::bytes(&bytes) { 0 } else { 2 }));
            }
            let content = String::from_utf8_lossy(&bytes);
            Ok(Reply::new(
                json!({ "path": path, "sha256": sha256(&bytes), "content": content }),
                content,
            ))
        }
    }
}

/// Lists the workflows, or prints one to copy. A broken file is named and hides no other.
pub fn workflows(globals: &Globals, name: Option<&str>) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let (config, all) = (workspace.config()?, definitions::all(&workspace));
    if let Some(name) = name {
        let workflow = definitions::load(&workspace, &config, name)?;
        let source = all
            .iter()
            .find(|found| found.name.eq_ignore_ascii_case(name))
            .map(|found| found.source());
        return Ok(Reply::new(workflow, source.transpose()?.unwrap_or_default()));
    }
    let (mut listed, mut text, mut broken) = (Vec::new(), String::new(), None);
    for definition in &all {
        let loaded = definition.load(&config);
        let origin =
            definition.path.as_ref().map_or("built-in".into(), |path| path.display().to_string());
        let steps: Vec<String> = loaded
            .iter()
            .flat_map(|workflow| &workflow.steps)
            .map(|step| format!("{}{}", step.id, if step.skippable { " (skippable)" } else { "" }))
            .collect();
        let about = loaded
            .as_ref()
            .map_or_else(|error| error.message.clone(), |workflow| workflow.description.clone());
        text += &format!("{} ({origin})\n  {about}\n  {}\n", definition.name, steps.join(", "));
        let defined = loaded.as_ref().ok().map(|workflow| &workflow.steps);
        listed.push(json!({ "name": definition.name, "source": origin, "description": about, "steps": defined, "error": loaded.as_ref().err() }));
        broken = broken.or(loaded.err());
    }
    Ok(Reply::new(json!({ "workflows": listed }), text).failing(broken))
}
