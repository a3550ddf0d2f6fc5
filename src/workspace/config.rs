//! `.banyan/config.yaml`. Every key is optional, and a bad one is an error that names its line.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use globset::{Glob, GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use crate::fs;
use crate::gate::security::Sensitive;
use crate::model::{
    Access, Argv, Budget, CURLY_QUOTES, Code, Error, Fault, Profile, Result, Scalar, text, yaml,
};

pub const CONFIG_TEMPLATE: &str = include_str!("../../references/templates/config.yaml");
const ROLES: [&str; 4] = ["planner", "builder", "researcher", "reviewer"];
/// Within these, a list of patterns always compiles.
const MOST_PATTERNS: usize = 200;
const LONGEST_PATTERN: usize = 256;
const MOST_BRACES: usize = 16;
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
    budget: Option<BudgetConfig>,
    profiles: Option<BTreeMap<String, Option<ProfileConfig>>>,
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
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Driver {
    Pi,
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
        Self::parse(&fs::decode(&bytes, path)?).map_err(|fault| {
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
        Ok(config)
    }

    /// A relative path is taken from the checkout that holds the config.
    pub fn pi(&self, checkout: &Path) -> String {
        match self.pi.as_deref().unwrap_or("pi") {
            path if path.contains('/') => checkout.join(path).to_string_lossy().into_owned(),
            command => command.to_owned(),
        }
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
        let set = set.cloned().flatten().unwrap_or_default();
        let edits = set.tools.iter().flatten().any(|tool| tool == "edit" || tool == "write");
        let usual = if name == "builder" || edits { Access::ReadWrite } else { Access::ReadOnly };
        let workspace = set.workspace.unwrap_or(usual);
        let tools: &[&str] = match workspace {
            Access::ReadWrite => &["read", "bash", "edit", "write"],
            Access::ReadOnly => &["read", "bash"],
        };
        Ok(Profile {
            name: name.into(),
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

fn glob(pattern: &str) -> Result<Glob, globset::Error> {
    let pattern = pattern.trim().trim_start_matches("./").trim_start_matches('/');
    let whole = if pattern.ends_with('/') { format!("{pattern}**") } else { pattern.into() };
    GlobBuilder::new(&whole).literal_separator(true).build()
}

fn scalar<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    what: &'static str,
    parse: fn(&str) -> Result<T, String>,
) -> Result<T, D::Error> {
    deserializer.deserialize_str(Scalar(what, |text: &str| {
        parse(text).map_err(|why| format!("{text:?} is not {what}: {why}"))
    }))
}

#[derive(Debug, Clone, Copy, JsonSchema)]
struct TimeLimit(#[schemars(with = "String")] Duration);

impl TimeLimit {
    fn or(set: Option<Self>, minutes: u64) -> Duration {
        set.map_or(Duration::from_secs(60 * minutes), |span| span.0)
    }
}

impl<'de> Deserialize<'de> for TimeLimit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, "a duration such as 90s or 30m", |text| {
            // To humantime, `30M` is thirty months.
            match humantime::parse_duration(&text.to_lowercase())
                .map_err(|cause| cause.to_string())?
            {
                Duration::ZERO => Err("it must be longer than zero".into()),
                span => Ok(Self(span.min(Duration::from_secs(u32::MAX.into())))),
            }
        })
    }
}

#[derive(Debug, Clone, Copy, JsonSchema)]
struct Money(f64);

impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, "an amount such as 2.50", |text| {
            let amount =
                text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
            amount.map(Self).ok_or("give a plain number that is not negative".into())
        })
    }
}

#[derive(Debug, Clone, JsonSchema)]
struct Pattern(#[schemars(with = "String")] Glob);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, "a path pattern", |text| {
            if text.len() > LONGEST_PATTERN || text.matches('{').count() > MOST_BRACES {
                Err(format!(
                    "the limit is {LONGEST_PATTERN} bytes and {MOST_BRACES} pairs of braces"
                ))
            } else if text.trim().is_empty() || text.starts_with('!') {
                // YAML takes an unquoted `!name` for a tag on an empty text.
                Err("it cannot be empty or start with `!`".into())
            } else if text.starts_with(CURLY_QUOTES) {
                Err("its quotes are curly".into())
            } else {
                glob(text).map(Self).map_err(|cause| cause.kind().to_string())
            }
        })
    }
}

/// A list of words, or one line that is split as a shell would split it.
#[derive(Debug, Clone, JsonSchema)]
struct Command(Argv);

impl<'de> Deserialize<'de> for Command {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Words;

        fn checked<E: de::Error>(argv: Argv) -> Result<Command, E> {
            let curly = argv.0.iter().find(|word| word.starts_with(CURLY_QUOTES));
            let fault =
                curly.map(|word| format!("the quotes of {word} are curly")).or(argv.fault());
            fault.map_or(Ok(Command(argv)), |fault| Err(E::custom(fault)))
        }

        impl<'de> Visitor<'de> for Words {
            type Value = Command;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a command such as [cargo, test]")
            }

            fn visit_str<E: de::Error>(self, line: &str) -> Result<Command, E> {
                checked(line.parse().map_err(E::custom)?)
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, words: A) -> Result<Command, A::Error> {
                checked(Argv(Vec::deserialize(de::value::SeqAccessDeserializer::new(words))?))
            }
        }

        deserializer.deserialize_any(Words)
    }
}
