//! Whether this repository and machine are ready, and `init`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::driver::{AgentDriver, Drivers};
use crate::fs;
use crate::model::{Driver, Error, Result, text};
use crate::workspace::{CONFIG_TEMPLATE, Config, Workspace};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Finding")]
pub struct Checkup {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    pub error: Option<Error>,
}

pub fn driver(workspace: &Workspace, config: &Config) -> Drivers {
    let commands = Driver::ALL.map(|driver| (driver, config.command(driver, workspace.shared())));
    Drivers { commands, cwd: workspace.worktree.clone() }
}

/// Calls no model and writes nothing.
pub fn examine(workspace: &Workspace) -> Vec<Checkup> {
    let mut findings = Vec::new();
    let mut add = |name: &str, result: Result<String>| {
        let detail = result.clone().unwrap_or_else(|error| error.message);
        findings.push(Checkup {
            name: name.into(),
            ok: result.is_ok(),
            detail,
            error: result.err(),
        });
    };
    let repository = workspace.git().and_then(|git| git.head().and_then(|_| git.version()));
    add(
        "repository",
        repository.map(|version| format!("{} ({version})", workspace.worktree.display())),
    );
    let config = workspace.config();
    let path = workspace.config_path();
    let source =
        if path.exists() { path.display().to_string() } else { "none; the defaults apply".into() };
    add("config", config.clone().map(|_| source));
    let Ok(config) = config else { return findings };
    let none = "none detected; set test_command, or give each unit a verify command";
    add(
        "tests",
        Ok(workspace.test_command(&config).map_or(none.into(), |command| command.to_string())),
    );
    add("sandbox", Ok(format!("read-only steps are held by {}", config.read_only_enforcement())));
    let profiles =
        Vec::from_iter(config.profile_names().iter().flat_map(|name| config.profile(name)));
    for program in Driver::ALL {
        let own = Vec::from_iter(profiles.iter().filter(|it| it.driver == program).cloned());
        match own.first().map(|_| driver(workspace, &config).check(&own)) {
            None => {}
            Some(Err(error)) => add(&text::word(&program), Err(error)),
            Some(Ok(ready)) => {
                add(&text::word(&program), Ok(ready.version));
                for (profile, model) in own.iter().zip(ready.models) {
                    let price = if model.priced { "" } else { " (no price known)" };
                    add(&profile.name, Ok(format!("{}{price}", model.name)));
                }
            }
        }
    }
    findings
}

/// Returns whether the config had to be made.
pub fn init(workspace: &Workspace) -> Result<bool> {
    workspace.git()?;
    let _lock = workspace.lock_runs()?;
    let missing = !workspace.config_path().exists();
    if missing {
        fs::replace(&workspace.config_path(), CONFIG_TEMPLATE.as_bytes())?;
    }
    Ok(missing)
}
