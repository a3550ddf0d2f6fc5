//! Whether this repository and machine are ready, and `init`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::driver::{AgentDriver, Drivers};
use crate::evidence::{Trial, names, without_passes};
use crate::fs;
use crate::hosts::install::Homes;
use crate::model::{Argv, Code, Driver, Error, Result, text};
use crate::process::{Cancel, Environment};
use crate::workspace::{CONFIG_TEMPLATE, Config, Workspace};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Finding")]
pub struct Checkup {
    pub name: String,
    pub ok: bool,
    /// Nothing is broken, but something is worth setting up.
    pub lacking: bool,
    pub detail: String,
    pub error: Option<Error>,
}

impl Checkup {
    fn of(name: &str, result: Result<String>) -> Self {
        let detail = result.clone().unwrap_or_else(|error| error.message);
        Self { name: name.into(), ok: result.is_ok(), lacking: false, detail, error: result.err() }
    }

    fn lacking(name: &str, detail: &str) -> Self {
        Self { lacking: true, ..Self::of(name, Ok(detail.into())) }
    }
}

pub fn driver(workspace: &Workspace, config: &Config) -> Drivers {
    let commands = Driver::ALL.map(|driver| (driver, config.command(driver, workspace.shared())));
    Drivers { commands, cwd: workspace.worktree.clone() }
}

/// Calls no model and writes nothing.
pub fn examine(workspace: &Workspace, homes: &[Homes]) -> Vec<Checkup> {
    let repository = workspace.git().and_then(|git| git.head().and_then(|_| git.version()));
    let repository =
        repository.map(|version| format!("{} ({version})", workspace.worktree.display()));
    let (config, path) = (workspace.config(), workspace.config_path());
    let source =
        if path.exists() { path.display().to_string() } else { "none; the defaults apply".into() };
    let mut findings = vec![
        Checkup::of("repository", repository),
        Checkup::of("config", config.clone().map(|_| source)),
    ];
    let Ok(config) = config else { return findings };
    findings.push(match workspace.test_command(&config) {
        Some(command) => Checkup::of("tests", Ok(command.to_string())),
        None => Checkup::lacking(
            "tests",
            "none detected; set test_command, or give each unit a verify command",
        ),
    });
    let held = format!("read-only steps are held by {}", config.read_only_enforcement());
    findings.push(Checkup::of("sandbox", Ok(held)));
    let hosts = Vec::from_iter(homes.iter().flat_map(Homes::hosts));
    for (host, is_guarded) in &hosts {
        let host = text::word(host);
        let unguarded = Error::new(Code::ConfigInvalid, "it has the skills, but not the guard")
            .hint(format!("Run `banyan install-skill --target {host}` again."));
        let guarded = is_guarded.then(|| "the skills and the guard are installed".into());
        findings.push(Checkup::of(&format!("{host} as a host"), guarded.ok_or(unguarded)));
    }
    findings.push(for_a_night(workspace, &config));
    for program in Driver::ALL {
        findings.extend(of_agent(workspace, &config, program, !hosts.is_empty()));
    }
    findings
}

/// The program, and the model of each profile that it drives.
fn of_agent(
    workspace: &Workspace,
    config: &Config,
    program: Driver,
    has_host: bool,
) -> Vec<Checkup> {
    let profiles = config.profile_names().into_iter().flat_map(|name| config.profile(name));
    let (own, name) =
        (Vec::from_iter(profiles.filter(|it| it.driver == program)), text::word(&program));
    match own.first().map(|_| driver(workspace, config).check(&own)) {
        None => Vec::new(),
        // Whoever works only inside their own agent needs no driver.
        Some(Err(error))
            if error.code == Code::DriverMissing && program == Driver::Pi && has_host =>
        {
            let hint = error.hint.unwrap_or_default();
            vec![Checkup::lacking(
                &name,
                &format!("not installed, which hosted runs do not need. {hint}"),
            )]
        }
        Some(Err(error)) => vec![Checkup::of(&name, Err(error))],
        Some(Ok(ready)) => {
            let models = own.iter().zip(ready.models).map(|(profile, model)| {
                let price = if model.priced { "" } else { " (no price known)" };
                Checkup::of(&profile.name, Ok(format!("{}{price}", model.name)))
            });
            [Checkup::of(&name, Ok(ready.version))].into_iter().chain(models).collect()
        }
    }
}

/// What a night's queue would still lack.
pub fn for_a_night(workspace: &Workspace, config: &Config) -> Checkup {
    let budget = config.budget();
    let is_capped = budget.max_cost_usd.is_some() || budget.max_tokens.is_some();
    let is_missing =
        |argv: &&Argv| Environment::inherited().find(&argv.0[0], workspace.shared()).is_none();
    let lacks = [
        workspace.test_command(config).is_none().then_some("a test_command"),
        (!is_capped)
            .then_some("a cap on spending (budget.max_cost_usd, or `queue work --max-cost-usd`)"),
        (!config.sandboxed()).then_some("a sandbox"),
        config.notify().filter(is_missing).map(|_| "the program that `notify` names"),
    ];
    match text::list(lacks.into_iter().flatten(), 4) {
        lacks if lacks.is_empty() => Checkup::of("night", Ok("nothing is missing".into())),
        lacks => Checkup::lacking("night", &format!("still missing: {lacks}")),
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
        trial.worktree().probe(std::slice::from_ref(&tests.argv), &Default::default(), cancel)?;
        let outcome = trial.check(&tests.argv)?;
        if outcome.is_green() {
            return Ok(outcome.describe());
        }
        let names = names(outcome.failed());
        let what = match outcome.is_finished() && !names.is_empty() {
            true => {
                format!("If the same tests fail in your checkout, a run excuses them: {names}.")
            }
            false => text::tail(without_passes(&outcome.output).trim(), 1500),
        };
        let lead = match outcome.denial().filter(|_| config.sandboxed()) {
            Some((_, line)) => Some(format!(
                "If the sandbox refused that write, allow it with `{line}` in .banyan/config.yaml."
            )),
            None => trial.worktree().what_is_missing(&outcome.output)?,
        };
        let hint = Vec::from_iter([what].into_iter().chain(lead)).join("\n");
        Err(Error::new(Code::WorktreeUnfit, outcome.describe()).hint(hint))
    };
    Checkup::of("tests in a worktree", attempt())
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
