//! `assess`.

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::cli::transact::transact;
use crate::model::Result;
use crate::view::assess;

pub fn assess(globals: &Globals) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let brief = assess::brief(&workspace, &workspace.config()?)?;
    let saved_at = |path: std::path::PathBuf| {
        let path = path.display().to_string();
        (json!({ "path": path, "brief": brief, "run_id": null }), path)
    };
    if !assess::is_for_run(&workspace, globals.named())? {
        let (data, text) = saved_at(assess::save(&workspace, &brief)?);
        return Ok(Reply::new(data, text));
    }
    transact(globals, |_| true, |tx, actor, _| assess::save_in_run(tx, actor, &brief).map(saved_at))
}
