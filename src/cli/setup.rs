//! `init`, `pre-commit` and `doctor`.

use std::path::Path;

use serde_json::json;

use super::args::Globals;
use super::output::{self, Reply};
use super::render;
use crate::engine::doctor;
use crate::hosts::pre_commit;
use crate::model::{Code, Error, Result, failed};
use crate::process::Cancel;
use crate::proof::attribution;
use crate::run;
use crate::run::Context;

pub fn init(globals: &Globals, hook: bool) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let created = doctor::init(&workspace)?;
    let path = workspace.config_path().display().to_string();
    let text = format!(
        "{} {path}\nRuns stay out of git. Check the rest with `banyan doctor`.",
        if created { "Wrote" } else { "Kept" }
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

pub fn pre_commit(globals: &Globals) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let Some(run) = run::bound(&workspace) else {
        return Ok(Reply::new(json!({ "run_id": null, "strays": [] }), ""));
    };
    let context = Context::new(&workspace, run, Cancel::default())?;
    let strays = pre_commit::strays(&context)?;
    let id = context.run.id.as_str();
    let reply = Reply::new(json!({ "run_id": id, "strays": strays }), "");
    if strays.is_empty() {
        return Ok(reply);
    }
    let message = format!(
        "staged outside the started and finished units of run {id}: {}",
        attribution::listed(&strays)
    );
    if !context.config.blocks_commits() {
        output::warn(&format!("banyan: warning: {message}"));
        return Ok(reply);
    }
    let hint = "Unstage them, or have a unit accept them. A person can commit anyway with `git commit --no-verify`.";
    Ok(reply.failing(Some(Error::new(Code::OutOfBounds, message).hint(hint))))
}

pub fn doctor(globals: &Globals) -> Result<Reply> {
    let findings = doctor::examine(&globals.workspace()?);
    let rows = findings.iter().map(|finding| {
        let hint = finding.error.as_ref().and_then(|error| error.hint.as_ref());
        let detail = format!(
            "{}{}",
            finding.detail,
            hint.map(|hint| format!(". {hint}")).unwrap_or_default()
        );
        vec![if finding.ok { "ok" } else { "FAIL" }.into(), finding.name.clone(), detail]
    });
    let first_error = findings.iter().find_map(|finding| finding.error.clone());
    Ok(Reply::new(json!({ "checks": findings }), render::table("", rows)).failing(first_error))
}
