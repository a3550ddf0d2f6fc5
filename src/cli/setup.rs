//! `init` and `doctor`.

use serde_json::json;

use super::args::Globals;
use super::output::Reply;
use super::render;
use crate::model::Result;
use crate::ops::doctor;

pub fn init(globals: &Globals) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let created = doctor::init(&workspace)?;
    let path = workspace.config_path().display().to_string();
    let text = format!(
        "{} {path}\nRuns stay out of git. Check the rest with `banyan doctor`.",
        if created { "Wrote" } else { "Kept" }
    );
    Ok(Reply::new(json!({ "config": path, "created": created }), text))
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
