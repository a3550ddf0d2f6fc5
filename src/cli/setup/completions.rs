//! `completions`.

use clap::ValueEnum;
use serde_json::json;

use crate::cli::output::Reply;

/// A shell for which there is a completion script.
#[derive(Clone, Copy, ValueEnum)]
pub enum CompletionShell {
    Bash,
    Zsh,
    Fish,
}

pub fn completions(mut cli: clap::Command, shell: CompletionShell) -> Reply {
    let shell = match shell {
        CompletionShell::Bash => clap_complete::Shell::Bash,
        CompletionShell::Zsh => clap_complete::Shell::Zsh,
        CompletionShell::Fish => clap_complete::Shell::Fish,
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "banyan", &mut script);
    let script = String::from_utf8_lossy(&script);
    Reply::new(json!({ "shell": shell.to_string(), "script": script }), script)
}
