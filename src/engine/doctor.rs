//! Whether this repository and machine are ready, and `init`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::driver::{AgentDriver, Drivers};
use crate::evidence::Trial;
use crate::fs;
use crate::hosts::install::Homes;
use crate::model::{Code, Driver, Error, Result, text};
use crate::process::Cancel;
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
pub fn examine(workspace: &Workspace, homes: &[Homes]) -> Vec<Checkup> {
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
    let hosts = Vec::from_iter(homes.iter().flat_map(Homes::hosts));
    for (host, is_guarded) in &hosts {
        let host = text::word(host);
        let unguarded = Error::new(Code::ConfigInvalid, "it has the skills, but not the guard")
            .hint(format!("Run `banyan install-skill --target {host}` again."));
        let guarded = is_guarded.then(|| "the skills and the guard are installed".into());
        add(&format!("{host} as a host"), guarded.ok_or(unguarded));
    }
    add("night", Ok(for_a_night(workspace, &config)));
    let profiles =
        Vec::from_iter(config.profile_names().iter().flat_map(|name| config.profile(name)));
    for program in Driver::ALL {
        let own = Vec::from_iter(profiles.iter().filter(|it| it.driver == program).cloned());
        match own.first().map(|_| driver(workspace, &config).check(&own)) {
            None => {}
            // Whoever works only inside their own agent needs no driver.
            Some(Err(error))
                if error.code == Code::DriverMissing
                    && program == Driver::Pi
                    && !hosts.is_empty() =>
            {
                add(
                    "pi",
                    Ok(format!(
                        "not installed, which hosted runs do not need. {}",
                        error.hint.unwrap_or_default()
                    )),
                )
            }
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

/// What a night's queue would still lack.
pub fn for_a_night(workspace: &Workspace, config: &Config) -> String {
    let budget = config.budget();
    let is_capped = budget.max_cost_usd.is_some() || budget.max_tokens.is_some();
    let lacks = [
        workspace.test_command(config).is_none().then_some("a test_command"),
        (!is_capped)
            .then_some("a cap on spending (budget.max_cost_usd, or `queue work --max-cost-usd`)"),
        (!config.sandboxed()).then_some("a sandbox"),
    ];
    match text::list(lacks.into_iter().flatten(), 3) {
        lacks if lacks.is_empty() => "nothing is missing".into(),
        lacks => format!("still missing: {lacks}"),
    }
}

/// Runs the repository's tests where an isolated run would, and leaves nothing behind.
pub fn try_tests(workspace: &Workspace, cancel: &Cancel) -> Checkup {
    let attempt = || {
        let config = workspace.config()?;
        let tests = workspace.test_command(&config).ok_or_else(|| {
            Error::new(Code::ConfigInvalid, "there is no test command")
                .hint("Set test_command in .banyan/config.yaml.")
        })?;
        let trial = Trial::open(workspace, &config, (&workspace.git()?.head()?, None), cancel)?
            .for_run(workspace, config.sandboxed())?;
        trial.worktree().require_apart(std::slice::from_ref(&tests.argv), cancel)?;
        let outcome = trial.check(&tests.argv)?;
        if outcome.is_green() {
            return Ok(outcome.describe());
        }
        let hint = trial
            .worktree()
            .what_is_missing()?
            .unwrap_or_else(|| text::tail(outcome.output.trim(), 1500));
        Err(Error::new(Code::WorktreeUnfit, outcome.describe()).hint(hint))
    };
    let result = attempt();
    let detail = result.clone().unwrap_or_else(|error| error.message);
    Checkup { name: "tests in a worktree".into(), ok: result.is_ok(), detail, error: result.err() }
}

/// Returns whether the config had to be made.
pub fn init(workspace: &Workspace) -> Result<bool> {
    workspace.git()?;
    let _lock = workspace.lock_runs()?;
    let missing = !workspace.config_path().exists();
    if missing {
        // The default driver is Pi, so a machine that has only another gets that one.
        let other = driver(workspace, &Config::default())
            .installed()
            .first()
            .copied()
            .filter(|it| *it != Driver::Pi);
        let choice = other.map(|it| format!("\ndriver: {}\n", text::word(&it))).unwrap_or_default();
        fs::replace(&workspace.config_path(), (CONFIG_TEMPLATE.to_owned() + &choice).as_bytes())?;
    }
    Ok(missing)
}
