//! `audit`.

use std::time::Duration;

use clap::Args;

use crate::cli::globals::{Globals, RunName};
use crate::cli::output::Reply;
use crate::model::text::{count, word};
use crate::model::{Code, Error, Result};
use crate::run::Intent;

#[derive(Args)]
pub struct AuditArgs {
    #[command(flatten)]
    run: RunName,
    /// How long an agent with unfinished work may say nothing, such as 90s or 2h
    #[arg(long, value_name = "DURATION", default_value = "15m")]
    #[arg(value_parser = humantime::parse_duration)]
    silent_after: Duration,
}

pub fn audit(globals: &Globals, args: AuditArgs) -> Result<Reply> {
    let (workspace, run) = globals.with(args.run).select(Intent::Read)?;
    let audit = crate::view::audit::audit(&workspace, &run, args.silent_after)?;
    if audit.findings.is_empty() {
        let (agents, units) = (count(audit.agents, "delegated agent"), count(audit.units, "unit"));
        return Ok(Reply::new(&audit, format!("{} is clean: {agents}, {units}.", run.id)));
    }
    let lines = audit.findings.iter().map(|finding| {
        format!("{}:{}: {}: {}", finding.file, finding.line, word(&finding.rule), finding.message)
    });
    let lines: Vec<String> = lines.collect();
    let message = format!("the audit of {} has {}", run.id, count(lines.len(), "finding"));
    let error = Error::new(Code::AuditFailed, message)
        .hint("Have each owner supply what is missing or correct the row, then audit again.");
    Ok(Reply::new(&audit, lines.join("\n")).failing(Some(error)))
}
