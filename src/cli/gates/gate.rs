//! `gate FILE`: the mechanical gate for one document. It needs no run and no repository.

use std::path::Path;

use serde_json::json;

use crate::cli::input::file_arg;
use crate::cli::output::Reply;
use crate::fs;
use crate::gate::document;
use crate::model::{Code, Error, Result, text};

pub fn gate(file: &Path) -> Result<Reply> {
    let faults = document::check(&file_arg(file, 4 * fs::MIB)?);
    let path = if file == Path::new("-") { "stdin".into() } else { file.to_string_lossy() };
    let data = json!({ "path": path, "passed": faults.is_empty(), "faults": faults });
    let path = text::escape_controls(&path, &[]);
    if faults.is_empty() {
        return Ok(Reply::new(data, format!("{path} passes the gate")));
    }
    let lines = faults.iter().map(|fault| format!("{path}:{}: {}\n", fault.line, fault.message));
    let count = text::count(faults.len(), "fault");
    let error = Error::new(Code::GateFailed, format!("{path} has {count}"))
        .hint("Finish the lines named, then run this again.");
    Ok(Reply::new(data, lines.collect::<String>()).failing(Some(error)))
}
