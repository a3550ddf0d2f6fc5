//! `heartbeat`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::output::{self, Reply};
use crate::{fs, run};

#[derive(Args)]
pub struct HeartbeatArgs {
    /// The run's directory; made if it is missing
    run_dir: PathBuf,
    /// Who is alive
    #[arg(value_name = "ACTOR", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// What it is doing
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    message: Vec<String>,
}

/// A heartbeat must never be what fails its caller.
pub fn heartbeat(args: &HeartbeatArgs) -> Reply {
    let appended = fs::create_dir(&args.run_dir)
        .and_then(|()| run::heartbeat(&args.run_dir, &args.name, &args.message.join(" ")));
    if let Err(error) = appended {
        output::warn(&format!("heartbeat: {error}"));
    }
    Reply::printed(0)
}
