//! `init` and `doctor`.

use std::path::Path;

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::cli::render;
use crate::engine::doctor;
use crate::hosts::install::Homes;
use crate::hosts::pre_commit;
use crate::model::{Result, failed, text};
use crate::process::Cancel;

pub fn init(globals: &Globals, hook: bool) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let created = doctor::init(&workspace)?;
    let path = workspace.config_path().display().to_string();
    let config = workspace.config().unwrap_or_default();
    let agents =
        text::list(doctor::driver(&workspace, &config).installed().iter().map(text::word), 3);
    let text = format!(
        "{} {path}\nAgents: {}\nTests: {}\nFor a night, {}.\nRuns stay out of git. Check the rest with `banyan doctor --run`.",
        if created { "Wrote" } else { "Kept" },
        if agents.is_empty() { "none is installed; `banyan prove` needs none" } else { &agents },
        workspace.test_command(&config).map_or("none found".into(), |it| it.to_string()),
        doctor::for_a_night(&workspace, &config).detail,
    );
    let mut reply = Reply::new(json!({ "config": path, "created": created }), text);
    if hook {
        let binary = std::env::current_exe().map_err(failed("find", Path::new("banyan")))?;
        let (path, added) = pre_commit::install(&workspace, binary.parent().unwrap_or(&binary))?;
        let done = if added { "Added the check to" } else { "The check is already in" };
        reply.text = format!("{done} {}\n{}", path.display(), reply.text);
        reply.data["hook"] = path.display().to_string().into();
    }
    Ok(reply)
}

pub fn doctor(globals: &Globals, run: bool) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let homes =
        super::install::user_homes().into_iter().chain([Homes::of_project(&workspace.worktree)]);
    let mut findings = doctor::examine(&workspace, &Vec::from_iter(homes));
    if run {
        findings.push(doctor::try_tests(&workspace, &Cancel::on_signals()?));
    }
    let first_error = findings.iter().find_map(|finding| finding.error.clone());
    let rows = findings.iter().map(|finding| {
        // The first error is printed under the table, with its hint.
        let later = finding.error.as_ref().filter(|_| finding.error != first_error);
        let hint = later.and_then(|error| error.hint.as_ref()).map(|hint| format!(". {hint}"));
        let detail = finding.detail.clone() + &hint.unwrap_or_default();
        let mark = match (finding.ok, finding.lacking) {
            (false, _) => "FAIL",
            (true, true) => "todo",
            (true, false) => "ok",
        };
        vec![mark.into(), finding.name.clone(), detail]
    });
    let table = render::table("", rows);
    Ok(Reply::new(json!({ "checks": findings }), table).failing(first_error))
}
