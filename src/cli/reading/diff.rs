//! `diff`.

use std::io::IsTerminal;

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::{self, Format, Reply};
use crate::git::paths;
use crate::model::Result;
use crate::run::Intent;
use crate::view::change;

pub fn diff(globals: &Globals) -> Result<Reply> {
    let (workspace, run) = globals.select(Intent::Read)?;
    let (git, (old, new)) = (workspace.git()?, change::trees(&workspace, &run)?);
    let patch = git.whole_patch(&old, &new)?;
    // `git apply` needs every byte, and a terminal must get no control character.
    if globals.format() == Format::Text && !std::io::stdout().is_terminal() {
        return Ok(Reply::printed(if output::bytes(&patch) { 0 } else { 2 }));
    }
    let patch = String::from_utf8_lossy(&patch);
    let data =
        json!({ "run_id": run.id.as_str(), "files": paths(&git.diff(&old, &new)?), "diff": patch });
    Ok(Reply::new(data, patch))
}
