//! Tells the test side of a change from its code, and makes the trees that mix old and new. The test
//! side is tests, fixtures, snapshots and the runners' config.

use serde_json::{Map, Value};

use super::runners::lines;
use super::text::of_side;
use crate::gate::weakening::has_test_name;
use crate::git::{Change, Git, Side, Tree};
use crate::model::{Argv, RepoPath, Result};
use crate::workspace::Config;

/// The files of a change that hold tests, or say how they run.
pub(super) struct TestSide {
    /// `new` is what the path holds with the change, and `old` what it holds with the old tests.
    pub changes: Vec<Change>,
    /// The same paths as they are with the new tests and the old code.
    on_old_code: Vec<Change>,
}

/// Rust's inline tests, and those under `src`, are part of a crate's code, and cannot be swapped.
pub(super) fn is_test_side(path: &str) -> bool {
    let folders = lines!(
        r"(?i)(?:^|/)(?:tests?|__tests__|__mocks__|__snapshots__|__fixtures__|specs?|e2e|testdata|test[-_]data|fixtures|snapshots|goldens?|[^/]*\.tests)/"
    );
    let files = lines!(
        r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|\.mocharc\.\w+|bunfig\.toml|\.nycrc\S*|\.c8rc\S*|\.rspec|phpunit\.xml\S*|nextest\.toml|\.taprc|(?:jest|vitest|karma|playwright|ava\.config|cypress\.config)\.[\w.]+|setupTests\.\w+)$|\.(?:snap|golden|ambr)$"
    );
    let is_crate_code = path.ends_with(".rs") && lines!(r"(?:^|/)src/").is_match(path);
    !is_crate_code && (has_test_name(path) || folders.is_match(path) || files.is_match(path))
}

impl TestSide {
    pub fn of(git: &Git, config: &Config, old: &Tree, new: &Tree) -> Result<Self> {
        let (listed, mut side) =
            (config.test_files(), Self { changes: Vec::new(), on_old_code: Vec::new() });
        for change in git.diff(old, new)? {
            let name = String::from_utf8_lossy(change.path.as_bytes()).into_owned();
            if is_test_side(&name)
                || listed.is_match(change.path.as_path())
                || sets_up_vitest(git, &name, &change)?
            {
                side.on_old_code.push(change.clone());
                side.changes.push(change);
            } else if let Some([old_tests, new_tests]) = blends(git, &name, &change)? {
                side.on_old_code.push(Change { new: new_tests, ..change.clone() });
                side.changes.push(Change { old: old_tests, ..change });
            }
        }
        Ok(side)
    }

    /// The new code with the old tests, except those that are to `stay` new.
    pub fn old_tests(
        &self,
        git: &Git,
        new: &Tree,
        stay: impl Fn(&RepoPath) -> bool,
    ) -> Result<Tree> {
        git.with_sides(
            new,
            &crate::git::old_sides(self.changes.iter().filter(|it| !stay(&it.path))),
        )
    }

    pub fn old_code(&self, git: &Git, old: &Tree) -> Result<Tree> {
        git.with_changes(old, &self.on_old_code)
    }

    /// Whether the command names a test that the old tests do not have, and so cannot run on them.
    pub fn is_only_new(&self, argv: &Argv) -> bool {
        let words = || argv.0.iter().flat_map(|word| word.split([' ', ':', '=']));
        self.changes.iter().filter(|change| change.is_added()).any(|change| {
            let path = change.path.as_path();
            let module = path.with_extension("").to_string_lossy().replace('/', ".");
            words().any(|word| {
                std::path::Path::new(word.trim_start_matches("./")) == path
                    || module.contains('.') && word == module
                    || argv.0[0] == "cargo" && path.file_stem().is_some_and(|stem| stem == word)
            })
        })
    }
}

/// Vitest also reads the `test` key of Vite's config. That file is a program, and cannot be blended,
/// so it is swapped whole when anything from that key on has changed.
fn sets_up_vitest(git: &Git, name: &str, change: &Change) -> Result<bool> {
    if !lines!(r"(?:^|/)vite\.config\.[cm]?[jt]s$").is_match(name) {
        return Ok(false);
    }
    let from_key = |source: String| {
        let key = lines!(r#"\btest["']?\s*[:,]"#).find(&source)?;
        Some(source[key.start()..].to_owned())
    };
    Ok(of_side(git, &change.old)?.and_then(from_key)
        != of_side(git, &change.new)?.and_then(from_key))
}

/// For a manifest that also configures the runner: the new file with the old config, and the old
/// file with the new. `None` when that config has not changed.
fn blends(git: &Git, name: &str, change: &Change) -> Result<Option<[Side; 2]>> {
    let blend = match name.rsplit('/').next().unwrap_or(name) {
        "package.json" => package,
        "pyproject.toml" | "setup.cfg" => sections,
        _ => return Ok(None),
    };
    let (Some(old), Some(new)) = (of_side(git, &change.old)?, of_side(git, &change.new)?) else {
        return Ok(None);
    };
    let (old_tests, new_tests) = (blend(&new, &old), blend(&old, &new));
    if old_tests == blend(&new, &new) {
        return Ok(None);
    }
    Ok(Some([git.store(old_tests.as_bytes())?, git.store(new_tests.as_bytes())?]))
}

/// `code` with the test scripts and runner settings of `tests`.
fn package(code: &str, of_tests: &str) -> String {
    let read = |text: &str| serde_json::from_str::<Map<String, Value>>(text).unwrap_or_default();
    let (mut blended, tests) = (read(code), read(of_tests));
    for key in ["jest", "mocha", "ava", "tap", "nyc", "c8"] {
        blended.remove(key);
        blended.extend(tests.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    if let (Some(Value::Object(own)), Some(Value::Object(theirs))) =
        (blended.get_mut("scripts"), tests.get("scripts"))
    {
        let shared = own.iter_mut().filter(|(name, _)| name.contains("test"));
        shared.for_each(|(name, script)| *script = theirs.get(name).unwrap_or(script).clone());
    }
    // The lines that are shown must be those that differ, so an unchanged file keeps its layout.
    let pretty = || serde_json::to_string_pretty(&blended).unwrap_or_default();
    [code, of_tests].into_iter().find(|text| read(text) == blended).map_or_else(pretty, Into::into)
}

/// `code` with the pytest sections of `tests`.
fn sections(code: &str, tests: &str) -> String {
    fn part(text: &str, of_tests: bool) -> impl Iterator<Item = &str> {
        let mut is_tests = false;
        text.lines().filter(move |line| {
            if line.starts_with('[') {
                is_tests = line.starts_with("[tool.pytest") || line.starts_with("[tool:pytest");
            }
            is_tests == of_tests && (!of_tests || !line.trim().is_empty())
        })
    }
    part(code, false).chain(part(tests, true)).map(|line| format!("{line}\n")).collect()
}
