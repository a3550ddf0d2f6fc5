//! Finds the command that runs a repository's tests.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Config, Workspace};
use crate::fs;
use crate::model::{Argv, text};
use crate::process::Environment;

const DOCS: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "README.md", "scripts/README.md"];
const WELL_KNOWN: &[&str] = &[
    "npm test",
    "npm run test",
    "pnpm test",
    "pnpm run test",
    "yarn test",
    "bun test",
    "deno test",
    "node --test",
    "cargo test",
    "cargo nextest run",
    "go test ./...",
    "python -m pytest",
    "python3 -m pytest",
    "uv run pytest",
    "poetry run pytest",
    "pytest",
    "python -m unittest",
    "python3 -m unittest",
    "make test",
    "make check",
    "just test",
    "mvn test",
    "./gradlew test",
    "gradle test",
    "dotnet test",
    "mix test",
    "swift test",
    "bundle exec rspec",
    "bundle exec rake test",
    "bin/rails test",
];

/// The command that runs a repository's tests, and where it was found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestCommand {
    pub argv: Argv,
    pub source: String,
}

impl fmt::Display for TestCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (source: {})", self.argv, self.source)
    }
}

impl Workspace {
    pub fn test_command(&self, config: &Config) -> Option<TestCommand> {
        if let Some(argv) = config.test_command() {
            return Some(TestCommand { argv: argv.clone(), source: ".banyan/config.yaml".into() });
        }
        TestCommand::found_in(&self.worktree)
    }
}

impl TestCommand {
    pub fn found_in(top: &Path) -> Option<Self> {
        let text = |name: &str| fs::read_text(&top.join(name), fs::MIB).ok();
        let manifest =
            |name, command: &str| top.join(name).is_file().then(|| (command.into(), name));
        let bundled = if top.join("Gemfile.lock").is_file() { "bundle exec " } else { "" };
        let (command, source) = DOCS
            .into_iter()
            .find_map(|name| Some((named_in(&text(name)?)?.to_owned(), name)))
            .or_else(|| {
                Some((package_script(top, &text("package.json")?)?, "package.json scripts.test"))
            })
            .or_else(|| manifest("Cargo.toml", "cargo test"))
            .or_else(|| manifest("go.mod", "go test ./..."))
            .or_else(|| from_test_files(top))
            .or_else(|| manifest(".rspec", &format!("{bundled}rspec")))
            .or_else(|| {
                manifest("Rakefile", &format!("{bundled}rake test"))
                    .filter(|_| top.join("test").is_dir())
            })?;
        Some(TestCommand {
            argv: in_own_environment(top, command.parse().ok()?),
            source: source.into(),
        })
    }
}

/// A project's virtual environment has its dependencies, even when nobody has activated it.
fn in_own_environment(top: &Path, mut argv: Argv) -> Argv {
    let is_active =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().any(|it| Environment::inherited().get(it).is_some());
    let mut own = [".venv", "venv"].into_iter().map(|folder| format!("{folder}/bin/{}", argv.0[0]));
    if let Some(program) =
        own.find(|it| argv.0[0].starts_with("py") && !is_active && top.join(it).exists())
    {
        argv.0[0] = program;
    }
    argv
}

/// The first well-known command in `doc` that is not part of something else, such as
/// `npm run test:e2e`, `pytest.ini` or `pip install pytest`.
fn named_in(doc: &str) -> Option<&'static str> {
    let joins = |c: char| c.is_alphanumeric() || "-_/:.".contains(c);
    let stands_alone = |at: usize, command: &str| {
        let (before, after) = (&doc[..at], &doc[at + command.len()..]);
        // Looking back only so far keeps one huge line from costing its square.
        let near = text::tail(before, 500);
        let phrase = near.rsplit(['\n', '`', '&', ';', ',']).next().unwrap_or_default();
        !before.ends_with(joins)
            && !after.trim_start_matches(['.', ':']).starts_with(joins)
            && !phrase.split(' ').any(|word| word == "install" || word == "import")
    };
    let first = |command: &'static str| {
        let mut places = doc.match_indices(command).map(|(at, _)| at);
        Some((places.find(|&at| stands_alone(at, command))?, command))
    };
    WELL_KNOWN.iter().copied().filter_map(first).min().map(|(_, command)| command)
}

fn package_script(top: &Path, manifest: &str) -> Option<String> {
    let manifest: serde_json::Value = serde_json::from_str(manifest).ok()?;
    let script = manifest["scripts"]["test"].as_str()?;
    let manager = manifest["packageManager"].as_str().and_then(|named| named.split('@').next());
    // npm runs any script, but Yarn's Plug'n'Play and Bun's own programs are found only through their tool.
    let own = [(".pnp.cjs", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
    let is_used = |(file, tool): &(&str, &str)| {
        top.join(file).exists() && Environment::inherited().find(tool, top).is_some()
    };
    let command = match manager.or(own.into_iter().find(is_used).map(|it| it.1)) {
        Some(manager @ ("pnpm" | "yarn")) => format!("{manager} test"),
        // `bun test` is Bun's own runner and would ignore the script.
        Some("bun") => "bun run test".into(),
        _ => "npm test".into(),
    };
    (!script.trim().is_empty() && !script.contains("no test specified")).then_some(command)
}

fn from_test_files(top: &Path) -> Option<(String, &'static str)> {
    let is_source = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let foreign = ["node_modules", "target", "vendor", "venv", "dist"].contains(&&*name);
        entry.depth() == 0 || !(name.starts_with('.') || foreign)
    };
    let mut node = false;
    for entry in
        walkdir::WalkDir::new(top).max_depth(6).into_iter().filter_entry(is_source).flatten()
    {
        let name = entry.file_name().to_string_lossy();
        let Some((stem, extension)) = name.rsplit_once('.') else { continue };
        let python = stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest";
        if extension == "py" && python || name == "pytest.ini" {
            return Some(("pytest".into(), "pytest files"));
        }
        node |= stem.ends_with(".spec")
            || stem.ends_with(".test") && ["js", "mjs", "cjs"].contains(&extension);
    }
    node.then(|| ("node --test".into(), "test files"))
}
