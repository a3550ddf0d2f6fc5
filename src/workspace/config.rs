//! `.banyan/config.yaml`. Every key is optional, and a bad one is an error that names its line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use globset::GlobSet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Command, MOST_PATTERNS, Money, Pattern, TimeLimit, Wait, glob};
use crate::fs;
use crate::gate::security::Sensitive;
use crate::model::{Access, Argv, Budget, Code, Driver, Error, Fault, Profile, Result, text, yaml};

pub const CONFIG_TEMPLATE: &str = include_str!("../../references/templates/config.yaml");
const ROLES: [&str; 4] = ["planner", "builder", "researcher", "reviewer"];
const LOCK_FILES: &[&str] = &[
    "**/{Cargo,yarn,poetry,uv,pdm,Pipfile,Gemfile,composer,mix,flake,bun,deno,pubspec}.lock",
    "**/{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,bun.lockb,go.sum,go.work.sum}",
];
const CACHES: &[&str] = &[
    "**/{__pycache__,node_modules,.pytest_cache,.mypy_cache,.ruff_cache,.hypothesis,.tox}/**",
    "**/{.gradle,.nyc_output,.turbo,.parcel-cache,*.egg-info}/**",
    "**/{*.pyc,*.tsbuildinfo,.coverage,.eslintcache,.DS_Store}",
    "target/{debug/**,release/**,tmp/**,CACHEDIR.TAG,.rustc_info.json,.rustdoc_fingerprint.json}",
];

/// The settings in `.banyan/config.yaml`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Pi's command or path.
    pi: Option<String>,
    /// Claude Code's command or path.
    claude: Option<String>,
    /// Codex's command or path.
    codex: Option<String>,
    /// The driver of every profile that names none; `pi` when left out.
    driver: Option<Driver>,
    /// Detected when left out.
    test_command: Option<Command>,
    /// How long one check may run; 10m when left out.
    verify_timeout: Option<TimeLimit>,
    /// By-products that are never strays, beside lock files and common caches.
    generated: Option<Vec<Pattern>>,
    /// More paths on the test side: tests, fixtures, snapshots and runner config.
    test_files: Option<Vec<Pattern>>,
    /// The JUnit XML that the test command writes: a file, or a folder of them.
    test_report: Option<String>,
    /// Whether `run` works on a branch of its own, as with --isolate.
    isolate: Option<bool>,
    /// The semantic gate; on when left out.
    review: Option<bool>,
    /// The panel, by name. Left out, it is chosen from the diff, and a unit gets one reviewer.
    reviewers: Option<Vec<String>>,
    /// Prepares each scratch worktree, and runs again when a manifest changes there.
    worktree_setup: Option<Command>,
    /// Where scratch worktrees go; under the user's state directory when left out.
    worktree_dir: Option<String>,
    /// More places that a sandboxed command may write.
    writable: Option<Vec<String>>,
    /// More commands that a read-only step may run, each by its first words.
    read_only_commands: Option<Vec<Command>>,
    /// Whether Landlock, where it exists, holds read-only agents and isolated runs; on when left out.
    sandbox: Option<bool>,
    /// More paths that `--auto` leaves to a person.
    sensitive: Option<Vec<Pattern>>,
    /// Paths that only look like security-class work.
    not_sensitive: Option<Vec<Pattern>>,
    /// What the hook of `init --hook` does about strays; `warn` when left out.
    pre_commit: Option<PreCommit>,
    /// How often a unit may fall short and be mended; 1 when left out, and 3 when unattended.
    corrections: Option<u32>,
    /// How long a provider's outage or limit is waited out; 10m when left out, and 8h when unattended.
    patience: Option<Wait>,
    /// Gets a JSON object on stdin when a run ends or waits, and when the queue ends.
    notify: Option<Command>,
    budget: Option<BudgetConfig>,
    profiles: Option<BTreeMap<String, Option<ProfileConfig>>>,
    /// The text that all this was read from.
    #[serde(skip)]
    pub source: String,
    /// From `--driver`.
    #[serde(skip)]
    only_driver: Option<Driver>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct BudgetConfig {
    max_children: Option<u32>,
    depth: Option<u32>,
    max_agents: Option<u32>,
    max_tokens: Option<u64>,
    max_cost_usd: Option<Money>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ProfileConfig {
    driver: Option<Driver>,
    provider: Option<String>,
    model: Option<String>,
    thinking: Option<Thinking>,
    tools: Option<Vec<String>>,
    extensions: Option<Vec<String>>,
    workspace: Option<Access>,
    timeout: Option<TimeLimit>,
    idle_timeout: Option<TimeLimit>,
    max_turns: Option<std::num::NonZeroU32>,
    retries: Option<u32>,
    /// The profile to use while this one's provider is out.
    fallback: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PreCommit {
    Warn,
    Block,
}

#[derive(Debug, Clone, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Thinking {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Config {
    pub(super) fn load(path: &Path) -> Result<Self> {
        let Some(bytes) = fs::read_if_present(path, yaml::LARGEST)? else {
            let misnamed = path.with_extension("yml");
            if misnamed.exists() {
                let message = format!("{} is not read under that name", misnamed.display());
                return Err(
                    Error::new(Code::ConfigInvalid, message).hint("Rename it to config.yaml.")
                );
            }
            return Ok(Self::default());
        };
        Self::read(&fs::decode(&bytes, path)?, path)
    }

    /// `path` is where `source` is from.
    pub fn read(source: &str, path: &Path) -> Result<Self> {
        Self::parse(source).map_err(|fault| {
            Error::new(
                Code::ConfigInvalid,
                format!("{}:{}: {}", path.display(), fault.line, fault.message),
            )
            .hint(format!("Correct line {} or remove it; every key is optional.", fault.line))
        })
    }

    fn parse(source: &str) -> Result<Self, Fault> {
        let config = yaml::read::<Option<Self>>(source)?.unwrap_or_default();
        for (key, patterns) in [
            ("generated", &config.generated),
            ("test_files", &config.test_files),
            ("sensitive", &config.sensitive),
            ("not_sensitive", &config.not_sensitive),
        ] {
            if patterns.as_ref().is_some_and(|patterns| patterns.len() > MOST_PATTERNS) {
                return Err(Fault {
                    line: yaml::line_of(&Vec::from_iter(source.lines()), 0, key),
                    message: format!("{key} has more patterns than the limit of {MOST_PATTERNS}"),
                });
            }
        }
        let spares =
            config.profiles.iter().flatten().filter_map(|(_, it)| it.as_ref()?.fallback.as_ref());
        if let Some(error) = spares.filter_map(|name| config.profile(name).err()).next() {
            let line = source.lines().position(|line| line.contains("fallback")).unwrap_or(0) + 1;
            return Err(Fault { line, message: format!("fallback: {error}") });
        }
        Ok(Self { source: source.into(), ..config })
    }

    /// A relative path is taken from the checkout that holds the config.
    pub fn command(&self, driver: Driver, checkout: &Path) -> String {
        let named = match driver {
            Driver::Pi => &self.pi,
            Driver::Claude => &self.claude,
            Driver::Codex => &self.codex,
        };
        match named.as_deref().unwrap_or(&text::word(&driver)) {
            path if path.contains('/') => checkout.join(path).to_string_lossy().into_owned(),
            command => command.to_owned(),
        }
    }

    /// With every profile on that driver, if one is given.
    pub fn driven_by(&self, only_driver: Option<Driver>) -> Self {
        Self { only_driver, ..self.clone() }
    }

    pub fn test_command(&self) -> Option<&Argv> {
        self.test_command.as_ref().map(|command| &command.0)
    }

    pub fn verify_timeout(&self) -> Duration {
        TimeLimit::or(self.verify_timeout, 10)
    }

    pub fn review(&self) -> bool {
        self.review.unwrap_or(true)
    }

    pub fn reviewers(&self) -> Option<&[String]> {
        self.reviewers.as_deref().filter(|names| !names.is_empty())
    }

    pub fn corrections(&self, is_unattended: bool) -> u32 {
        self.corrections.unwrap_or(if is_unattended { 3 } else { 1 })
    }

    pub fn notify(&self) -> Option<&Argv> {
        self.notify.as_ref().map(|command| &command.0)
    }

    pub fn blocks_commits(&self) -> bool {
        matches!(self.pre_commit, Some(PreCommit::Block))
    }

    pub fn sensitive(&self) -> Sensitive {
        Sensitive { also: set(&self.sensitive), except: set(&self.not_sensitive) }
    }

    pub fn test_files(&self) -> GlobSet {
        set(&self.test_files)
    }

    pub fn test_report(&self) -> Option<&str> {
        self.test_report.as_deref()
    }

    pub fn isolates(&self) -> bool {
        self.isolate.unwrap_or(false)
    }

    pub fn read_only_commands(&self) -> Vec<Vec<String>> {
        self.read_only_commands.iter().flatten().map(|command| command.0.0.clone()).collect()
    }

    /// Whether the kernel holds a driven read-only agent's shell. If not, the parser does.
    pub fn sandboxed(&self) -> bool {
        self.sandbox.unwrap_or(true) && crate::process::sandbox::is_available()
    }

    pub fn read_only_enforcement(&self) -> &'static str {
        match self.sandboxed() {
            true => "the Landlock sandbox, and the tree is compared afterwards",
            false => {
                "the shell parser, with no kernel sandbox, and the tree is compared afterwards"
            }
        }
    }

    pub fn worktree_setup(&self) -> Option<&Argv> {
        self.worktree_setup.as_ref().map(|command| &command.0)
    }

    pub fn worktree_dir(&self, checkout: &Path) -> Option<PathBuf> {
        self.worktree_dir.as_deref().map(|typed| located(typed, checkout))
    }

    pub fn writable(&self, checkout: &Path) -> Vec<PathBuf> {
        self.writable.iter().flatten().map(|typed| located(typed, checkout)).collect()
    }

    pub fn budget(&self) -> Budget {
        let set = self.budget.clone().unwrap_or_default();
        Budget {
            max_children: set.max_children.unwrap_or(8),
            depth: set.depth.unwrap_or(3),
            max_agents: set.max_agents.unwrap_or(32),
            max_tokens: set.max_tokens,
            max_cost_usd: set.max_cost_usd.map(|money| money.0),
        }
    }

    pub fn lock_files(&self) -> GlobSet {
        GlobSet::new(LOCK_FILES.iter().filter_map(|pattern| glob(pattern).ok())).unwrap_or_default()
    }

    pub fn generated(&self) -> GlobSet {
        let defaults = LOCK_FILES.iter().chain(CACHES).filter_map(|pattern| glob(pattern).ok());
        let own = self.generated.iter().flatten().map(|pattern| pattern.0.clone());
        GlobSet::new(defaults.chain(own)).unwrap_or_default()
    }

    /// The four roles, then the user's own profiles.
    pub fn profile_names(&self) -> Vec<&str> {
        let own = self.profiles.iter().flatten().map(|(name, _)| name.as_str());
        ROLES.into_iter().chain(own.filter(|name| !ROLES.contains(name))).collect()
    }

    /// The profile as it is while its own provider is out, if it has a fallback.
    pub fn stand_in(&self, profile: &Profile) -> Result<Option<Profile>> {
        profile.fallback.as_ref().map(|name| Ok(profile.played_by(self.profile(name)?))).transpose()
    }

    pub fn profile(&self, name: &str) -> Result<Profile> {
        let name = &*name.to_lowercase();
        let set = self.profiles.as_ref().and_then(|profiles| profiles.get(name));
        if set.is_none() && !ROLES.contains(&name) {
            return Err(Error::new(Code::ConfigInvalid, format!("there is no profile {name:?}"))
                .hint(format!(
                    "Use one of {}, or add it under `profiles` in .banyan/config.yaml.",
                    self.profile_names().join(", ")
                )));
        }
        let mut set = set.cloned().flatten().unwrap_or_default();
        // A provider's name says that the profile was written for Pi.
        let meant = set.driver.or(self.driver).or(set.provider.as_ref().map(|_| Driver::Pi));
        let driver = self.only_driver.or(meant).unwrap_or_default();
        if meant.is_some_and(|meant| meant != driver) {
            (set.provider, set.model) = (None, None);
        }
        let edits = set.tools.iter().flatten().any(|tool| tool == "edit" || tool == "write");
        let usual = if name == "builder" || edits { Access::ReadWrite } else { Access::ReadOnly };
        let workspace = set.workspace.unwrap_or(usual);
        let tools: &[&str] = match workspace {
            Access::ReadWrite => &["read", "bash", "edit", "write"],
            Access::ReadOnly => &["read", "bash"],
        };
        Ok(Profile {
            name: name.into(),
            driver,
            provider: set.provider,
            model: set.model,
            thinking: set.thinking.as_ref().map(text::word),
            tools: set.tools.unwrap_or_else(|| tools.iter().map(|&tool| tool.into()).collect()),
            extensions: set.extensions.unwrap_or_default(),
            workspace,
            timeout: TimeLimit::or(set.timeout, 30),
            idle_timeout: TimeLimit::or(set.idle_timeout, 5),
            max_turns: set.max_turns.map_or(200, Into::into),
            retries: set.retries.unwrap_or(1),
            // Whoever has counted out the retries does not expect a wait on top of them.
            patience: self.patience.map(|it| it.0).or(set.retries.map(|_| Duration::ZERO)),
            fallback: set.fallback,
        })
    }
}

/// `~` is the home directory, and a relative path starts at the checkout that holds the config.
fn located(typed: &str, checkout: &Path) -> PathBuf {
    let at_home = Path::new(typed).strip_prefix("~").ok().zip(std::env::home_dir());
    fs::resolve(&at_home.map_or_else(|| checkout.join(typed), |(rest, home)| home.join(rest)))
}

fn set(patterns: &Option<Vec<Pattern>>) -> GlobSet {
    GlobSet::new(patterns.iter().flatten().map(|pattern| &pattern.0)).unwrap_or_default()
}
