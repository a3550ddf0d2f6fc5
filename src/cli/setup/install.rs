//! `install-skill`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::{self, Reply};
use crate::cli::render;
use crate::hosts::install::{self, Homes, InstallTarget};
use crate::model::{Error, Result, failed, text};

#[derive(Args)]
pub struct InstallArgs {
    /// pi, claude, codex, cursor or antigravity [default: the shared .agents/skills, with no hooks]
    #[arg(long, value_name = "HOST", value_parser = text::from_word::<InstallTarget>)]
    target: Option<InstallTarget>,
    /// Install in this repository, not for the user
    #[arg(long)]
    local: bool,
    /// Take out what the same command put in
    #[arg(long)]
    uninstall: bool,
}

pub fn user_homes() -> Result<Homes> {
    let set = |name: &str| std::env::var_os(name).filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let home = set("HOME").filter(|home| home.is_absolute()).ok_or_else(|| {
        Error::usage("HOME does not name a folder").hint("Set it, or install with --local.")
    })?;
    let mut homes = Homes::of_user(&home);
    for (name, folder) in [
        ("CLAUDE_CONFIG_DIR", &mut homes.claude),
        ("CODEX_HOME", &mut homes.codex),
        ("PI_CODING_AGENT_DIR", &mut homes.pi),
    ] {
        if let Some(named) = set(name) {
            let named = named.strip_prefix("~").map_or(named.clone(), |rest| home.join(rest));
            *folder = std::path::absolute(&named).map_err(failed("open", &named))?;
        }
    }
    Ok(homes)
}

/// What the person must still do, or know.
fn remark(target: InstallTarget, local: bool) -> &'static str {
    match target {
        InstallTarget::Codex => {
            "Restart Codex with `--add-dir \"$(git rev-parse --path-format=absolute --git-common-dir)\"`, since Banyan keeps snapshots there.\n\
             In a linked worktree, add the main checkout's .banyan folder too.\n\
             Trust the hooks with /hooks; until then Codex skips them."
        }
        InstallTarget::Pi if local => {
            "Restart Pi and trust this project; until then it skips these."
        }
        InstallTarget::Pi | InstallTarget::Claude => "Restart the agent to load them.",
        _ => "These are skills alone. The guard comes with --target pi, claude or codex.",
    }
}

pub fn install_skill(globals: &Globals, args: &InstallArgs) -> Result<Reply> {
    let target = args.target.unwrap_or(InstallTarget::Agents);
    let homes =
        if args.local { Homes::of_project(&globals.workspace()?.worktree) } else { user_homes()? };
    let work = if args.uninstall { install::uninstall } else { install::install };
    let report = work(&homes, target)?;
    let rows = report.items.iter().map(|item| {
        let reason = item.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        vec![text::word(&item.action), format!("{}{reason}", item.path)]
    });
    let mut text = render::table("", rows).trim_end().to_owned();
    if report.items.is_empty() {
        text = "Nothing of Banyan's is installed there.".into();
    } else if !args.uninstall && report.error.is_none() {
        text = format!("{text}\n{}", remark(target, args.local));
        let path = std::env::var_os("PATH").unwrap_or_default();
        if !std::env::split_paths(&path).any(|folder| folder.join("banyan").is_file()) {
            output::warn("note: banyan is not on PATH, where the skills and hooks look for it.");
        }
    }
    Ok(Reply::new(json!({ "target": target, "items": report.items }), text).failing(report.error))
}
