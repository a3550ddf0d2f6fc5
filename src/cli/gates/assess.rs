//! `assess`.

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::cli::transact::transact;
use crate::model::Result;
use crate::run;
use crate::team::artifacts;
use crate::view::assess;

pub fn assess(globals: &Globals) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let brief = assess::brief(&workspace, &workspace.config()?)?;
    let saved_at = |path: std::path::PathBuf| {
        let path = path.display().to_string();
        (json!({ "path": path, "brief": brief, "run_id": null }), path)
    };
    let is_named = globals.named().is_some();
    // A run whose state cannot be read may be open, and selecting it says what is wrong.
    let is_over = |run: &run::Run| run.state().is_ok_and(|state| state.status.is_final());
    if !is_named && run::all(&workspace)?.iter().all(is_over) {
        let (data, text) = saved_at(assess::save(&workspace, &brief)?);
        return Ok(Reply::new(data, text));
    }
    transact(
        globals,
        |_| true,
        |tx, actor, _| {
            let bytes = brief.as_bytes().to_vec();
            let (path, _) = artifacts::put(tx, actor, &assess::RUN_PATH.parse()?, bytes)?;
            tx.run.path(&path).map(saved_at)
        },
    )
}
