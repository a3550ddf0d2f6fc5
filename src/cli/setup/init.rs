//! `init` and `doctor`.

use std::path::Path;

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::cli::render;
use crate::engine::doctor;
use crate::hosts::pre_commit;
use crate::model::{Result, failed};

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
