//! `pre-commit`.

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::{self, Reply};
use crate::hosts::commit_check;
use crate::model::Result;

pub fn pre_commit(globals: &Globals) -> Result<Reply> {
    let found = commit_check::check(&globals.workspace()?)?;
    found.warning.iter().for_each(|warning| output::warn(&format!("banyan: warning: {warning}")));
    let data = json!({ "run_id": found.run_id, "strays": found.strays });
    Ok(Reply::new(data, "").failing(found.refusal))
}
