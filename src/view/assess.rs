//! A short brief of an existing repository, from file names, sizes and git alone. Whatever comes
//! from the repository is put in a code span, so that it cannot become the brief's structure.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use regex::Regex;

use crate::fs;
use crate::git::Git;
use crate::markdown::code;
use crate::model::{Actor, Code, RepoPath, Result, text};
use crate::run::{self, Tx};
use crate::team::artifacts;
use crate::workspace::{Config, Workspace};

const MOST_LISTED: usize = 12;
const COMMITS_SHOWN: usize = 8;
const COMMITS_COUNTED: usize = 200;

const LANGUAGES: &[(&str, &[&str])] = &[
    ("C", &["c", "h"]),
    ("C#", &["cs"]),
    ("C++", &["cc", "cpp", "cxx", "hpp"]),
    ("CSS", &["css", "scss"]),
    ("Dart", &["dart"]),
    ("Elixir", &["ex", "exs"]),
    ("Go", &["go"]),
    ("Haskell", &["hs"]),
    ("HTML", &["html"]),
    ("Java", &["java"]),
    ("JavaScript", &["js", "jsx", "mjs", "cjs"]),
    ("Kotlin", &["kt", "kts"]),
    ("Lua", &["lua"]),
    ("Markdown", &["md", "mdx"]),
    ("PHP", &["php"]),
    ("Python", &["py"]),
    ("Ruby", &["rb"]),
    ("Rust", &["rs"]),
    ("Scala", &["scala"]),
    ("Shell", &["sh", "bash"]),
    ("SQL", &["sql"]),
    ("Swift", &["swift"]),
    ("TypeScript", &["ts", "tsx", "mts", "cts"]),
    ("Zig", &["zig"]),
];

// Each pattern matches the end of a path, from the start of one of its parts, in any letter case.
const MANIFESTS: &str = r"Cargo\.toml | (package|composer|deno)\.json | pyproject\.toml | setup\.py
    | requirements\.txt | go\.mod | Gemfile | pom\.xml | build\.(gradle(\.kts)?|sbt|zig) | mix\.exs
    | Package\.swift | pubspec\.yaml | [^/]+\.csproj | CMakeLists\.txt | (Make|Docker|just)file";
const ENTRY_POINTS: &str = r"(main|__main__|cli|app|server|manage|program)\.(c|cpp|cs|go|java|kt|[cm]?[jt]s|py|rb|rs|swift)
    | ^(src/)?index\.([cm]?[jt]sx?|html|php) | src/lib\.rs | bin/[^/]+";
const TESTS: &str =
    r"(tests?|specs?|__tests__)/.+ | test_[^/]+\.(py|rb) | [^/]+[._](test|spec)\.\w+";
const CI: &str = r"^\.(github|forgejo)/workflows/[^/]+ | ^\.(ci|circleci|buildkite)/.+
    | \.(gitlab-ci|travis)\.yml | (azure|bitbucket)-pipelines\.yml | Jenkinsfile";
const DOCS: &str = r"(README|CONTRIBUTING|CHANGELOG|ARCHITECTURE)(\.(md|rst|txt|adoc))?
    | ^docs?/.+\.(mdx?|rst|txt|adoc)";
const INSTRUCTIONS: &str = r"(AGENTS|CLAUDE|GEMINI|copilot-instructions)\.md | \.cursorrules
    | \.cursor/rules/.+";

struct SizedFile {
    path: String,
    bytes: u64,
}

/// Keeps the brief outside any run, and returns where.
pub fn save(workspace: &Workspace, brief: &str) -> Result<PathBuf> {
    let path = workspace.shared().join(".banyan/assessment.md");
    fs::replace(&path, brief.as_bytes()).map(|()| path)
}

/// Whether the brief goes into a run: the one that is named, or any that is open.
pub fn is_for_run(workspace: &Workspace, named: Option<&str>) -> Result<bool> {
    Ok(named.is_some() || !run::nearest(workspace, &run::all(workspace)?).is_empty())
}

pub fn save_in_run(tx: &mut Tx, author: &Actor, brief: &str) -> Result<PathBuf> {
    let (path, _) = artifacts::put(tx, author, &run::ASSESSMENT.parse()?, brief.into())?;
    tx.run.path(&path)
}

pub fn brief(workspace: &Workspace, config: &Config) -> Result<String> {
    let git = workspace.git()?;
    // A path that git lists may be deleted, or outside a sparse checkout.
    let present = |path: RepoPath| {
        let bytes = git.top().join(path.as_path()).symlink_metadata().ok()?.len();
        Some(SizedFile { path: path.to_string(), bytes })
    };
    let mut files: Vec<SizedFile> =
        git.files()?.into_iter().filter(is_project).filter_map(present).collect();
    files.sort_by_key(|file| file.path.matches('/').count());
    let named = |label: &str, pattern| format!("- {label}: {}", listed(matching(&files, pattern)));
    let tests = BTreeSet::from_iter(matching(&files, TESTS));
    let mut entry_points = matching(&files, ENTRY_POINTS);
    entry_points.retain(|path| !tests.contains(path));
    let command = workspace.test_command(config).map_or("none detected".into(), |command| {
        format!("{}, from {}; it was not run", code(&command.argv), code(&command.source))
    });
    let uncommitted: Vec<_> = git.uncommitted()?.into_iter().filter(is_project).collect();
    let sections = [
        (
            "Languages and size",
            vec![
                format!(
                    "{} in all.\n",
                    size(files.len(), files.iter().map(|file| file.bytes).sum())
                ),
                grouped(&files, language),
            ],
        ),
        (
            "Layout",
            vec![match files.is_empty() {
                true => "There are no files yet.".into(),
                false => grouped(&files, folder),
            }],
        ),
        (
            "Manifests and entry points",
            vec![
                named("Manifests", MANIFESTS),
                format!("- Likely entry points: {}", listed(entry_points)),
            ],
        ),
        (
            "Tests and CI",
            vec![format!("- Test command: {command}"), named("Test files", TESTS), named("CI", CI)],
        ),
        (
            "Docs and agent instructions",
            vec![named("Docs", DOCS), named("Agent instructions", INSTRUCTIONS)],
        ),
        ("Recent history", history(&git, &files)?),
        (
            "Uncommitted work",
            vec![match uncommitted.len() {
                0 => "The working tree is clean.".into(),
                count => format!("{}: {}", text::count(count, "path"), listed(uncommitted)),
            }],
        ),
    ];
    let section = |(title, lines): (&str, Vec<String>)| {
        format!("\n## {title}\n\n{}\n", lines.join("\n").trim_end())
    };
    Ok(format!(
        "# Repository assessment\n\nBanyan made this from file names, sizes and git, with no model. \
         It leaves out ignored files and `.banyan/`.\n{}",
        sections.map(section).concat()
    ))
}

fn is_project(path: &RepoPath) -> bool {
    !path.as_path().starts_with(".banyan")
}

fn language(file: &SizedFile) -> String {
    let extension = file.path.rsplit_once('.').map(|(_, ending)| ending.to_lowercase());
    let known = LANGUAGES.iter().find(|(_, endings)| {
        extension.as_deref().is_some_and(|extension| endings.contains(&extension))
    });
    known.map_or("Other", |(name, _)| name).into()
}

fn folder(file: &SizedFile) -> String {
    file.path.split_once('/').map_or("At the top".into(), |(top, _)| code(format!("{top}/")))
}

/// One bullet for each group, largest first.
fn grouped(files: &[SizedFile], group: fn(&SizedFile) -> String) -> String {
    let mut totals = BTreeMap::<String, (usize, u64)>::new();
    for file in files {
        let (count, bytes) = totals.entry(group(file)).or_default();
        (*count, *bytes) = (*count + 1, *bytes + file.bytes);
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, (_, bytes))| Reverse(*bytes));
    let rest = totals.split_off(MOST_LISTED.min(totals.len()));
    let bullet = |(name, (count, bytes))| format!("- {name}: {}\n", size(count, bytes));
    let more = (!rest.is_empty()).then(|| format!("- And {} more\n", rest.len()));
    totals.into_iter().map(bullet).chain(more).collect()
}

fn size(files: usize, bytes: u64) -> String {
    format!("{}, {} KiB", text::count(files, "file"), bytes.div_ceil(1024))
}

fn matching<'a>(files: &'a [SizedFile], pattern: &str) -> Vec<&'a str> {
    let pattern = Regex::new(&format!("(?ix)(^|/)({pattern})$")).expect("the patterns are valid");
    files.iter().map(|file| file.path.as_str()).filter(|path| pattern.is_match(path)).collect()
}

fn listed(paths: Vec<impl std::fmt::Display>) -> String {
    if paths.is_empty() {
        return "none found".into();
    }
    text::list(paths.iter().map(code), MOST_LISTED)
}

fn history(git: &Git, files: &[SizedFile]) -> Result<Vec<String>> {
    match git.head() {
        Err(error) if error.code == Code::NoCommit => {
            return Ok(vec!["There is no commit yet.".into()]);
        }
        other => other?,
    };
    let commits = git.recent_commits(COMMITS_SHOWN)?;
    let mut lines: Vec<_> =
        commits.iter().map(|commit| format!("- {}", code(text::clip(commit, 120)))).collect();
    let present: BTreeSet<&String> = files.iter().map(|file| &file.path).collect();
    let mut changes = BTreeMap::<String, usize>::new();
    for path in git.recently_changed(COMMITS_COUNTED)? {
        *changes.entry(path.to_string()).or_default() += 1;
    }
    changes.retain(|path, times| *times > 1 && present.contains(path));
    let mut hot = Vec::from_iter(changes);
    hot.sort_by_key(|(_, times)| Reverse(*times));
    let hot: Vec<_> = hot
        .iter()
        .take(MOST_LISTED)
        .map(|(path, times)| format!("{} ({times})", code(path)))
        .collect();
    let hot = if hot.is_empty() { "no file changed twice".into() } else { hot.join(", ") };
    lines.push(format!("\nChanged most often, in up to {COMMITS_COUNTED} recent commits: {hot}."));
    Ok(lines)
}
