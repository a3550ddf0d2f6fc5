//! `completions`.

use clap::ValueEnum;
use serde_json::json;

use crate::cli::output::Reply;

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn completions(mut cli: clap::Command, shell: Shell) -> Reply {
    let shell = match shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "banyan", &mut script);
    let script = String::from_utf8_lossy(&script);
    Reply::new(json!({ "shell": shell.to_string(), "script": script }), script)
}
