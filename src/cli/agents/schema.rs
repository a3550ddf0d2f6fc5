//! `schema`: JSON Schemas generated from the types that read and write the files.

use schemars::schema_for;
use serde_json::{Map, Value, json};

use crate::cli::output::{JsonReply, Reply};
use crate::gate::brief::Brief;
use crate::gate::review::Review;
use crate::hosts::inspect::Inspection;
use crate::knowledge::search::Hit;
use crate::model::{Code, Error, Plan, Result, Workflow, text};
use crate::run::Receipt;
use crate::view::{audit, overview};
use crate::workspace::Config;

pub fn schema(name: Option<&str>) -> Result<Reply> {
    let all = [
        ("plan", schema_for!(Plan)),
        ("brief", schema_for!(Brief)),
        ("review", schema_for!(Review)),
        ("receipt", schema_for!(Receipt)),
        ("config", schema_for!(Config)),
        ("workflow", schema_for!(Workflow)),
        ("reply", schema_for!(JsonReply)),
        ("status", schema_for!(overview::Overview)),
        ("run-summary", schema_for!(overview::Summary)),
        ("inbox-entry", schema_for!(crate::view::inbox::Entry)),
        ("inspect", schema_for!(Inspection)),
        ("search-result", schema_for!(Hit)),
        ("audit", schema_for!(audit::Audit)),
        ("findings", schema_for!(crate::run::Findings)),
    ];
    let all: Map<String, Value> =
        all.into_iter().map(|(name, schema)| (name.into(), schema.to_value())).collect();
    let unknown = |name| {
        Error::new(Code::NotFound, format!("there is no schema {name:?}"))
            .hint(format!("Use one of {}.", text::list(all.keys(), 20)))
    };
    let chosen =
        name.map_or(Ok(json!(all)), |name| all.get(name).cloned().ok_or_else(|| unknown(name)))?;
    Ok(Reply::new(&chosen, format!("{chosen:#}")))
}
