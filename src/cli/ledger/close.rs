//! `close`.

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::cli::transact::transact;
use crate::flow::lifecycle;
use crate::model::Result;
use crate::team::delegation;

pub fn close(globals: &Globals) -> Result<Reply> {
    transact(
        globals,
        |state| state.flow.is_none(),
        |tx, actor, _| {
            lifecycle::close(tx, actor)?;
            let rest = delegation::unclosed(&tx.state).map(|unclosed| format!("; {unclosed}"));
            let text = format!("Run {}: completed{}", tx.run.id, rest.unwrap_or_default());
            Ok((json!({ "status": tx.state.status }), text))
        },
    )
}
