//! Imports go down only, and only `cli` prints or reads the environment.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::PROJECT;

/// Top row first. A module may import from its own row and from any below.
const LAYERS: &[&[&str]] = &[
    &["main", "lib"],
    &["cli"],
    &["engine"],
    &["hosts"],
    &["view"],
    &["flow", "proof", "lessons", "team", "history"],
    &["run", "knowledge", "driver", "workspace"],
    &["ledger", "envelope", "gate", "boundary", "guard", "git"],
    &["fs", "process", "markdown"],
    &["model", "references", "fuzz"],
];

fn row(module: &str) -> Option<usize> {
    LAYERS.iter().position(|row| row.contains(&module))
}

/// The first segment of each path that follows `prefix`, groups included.
fn imports(code: &str, prefix: &str) -> Vec<String> {
    let mut found = Vec::new();
    for start in Regex::new(&format!(r"(^|[^\w:]){prefix}")).unwrap().find_iter(code) {
        let (mut depth, mut expecting) = (0, true);
        for token in TOKEN.find_iter(&code[start.end()..]).map(|token| token.as_str()) {
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => expecting = depth == 1,
                name if expecting => {
                    found.push(name.to_owned());
                    expecting = false;
                }
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    found
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|[{},*]").unwrap());

/// What is wrong with one file, given by its path under `src/`.
fn faults(path: &str, text: &str) -> Vec<String> {
    let segments: Vec<&str> =
        path.trim_end_matches(".rs").trim_end_matches("/mod").split('/').collect();
    let module = segments[0];
    let Some(own) = row(module) else {
        return vec![format!("{path}: `{module}` is not in the layer table")];
    };
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines: Vec<&str> =
        product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = lines.join("\n");

    let targets =
        [imports(&code, "crate::"), imports(&code, &"super::".repeat(segments.len()))].concat();
    let mut faults: Vec<String> = targets
        .iter()
        .filter(|target| row(target).is_none_or(|row| row < own))
        .map(|target| format!("{path}: `{module}` may not import `{target}`"))
        .collect();
    // `fuzz` is compiled for tests alone.
    if !["cli", "fuzz"].contains(&module) {
        let outside = r"\b(e?print(ln)?!|dbg!|io::std(out|err|in)\(|env::(vars?|args)(_os)?\b)";
        let uses = Regex::new(outside).unwrap();
        faults.extend(
            uses.find_iter(&code)
                .map(|found| format!("{path}: only `cli` may use `{}`", found.as_str())),
        );
    }
    faults
}

#[test]
fn the_source_keeps_to_the_layer_table() {
    let src = Path::new(PROJECT).join("src");
    let files: Vec<_> = WalkDir::new(&src)
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .collect();
    assert!(!files.is_empty());
    let found: Vec<String> = files
        .iter()
        .flat_map(|path| {
            faults(
                path.strip_prefix(&src).unwrap().to_str().unwrap(),
                &fs::read_to_string(path).unwrap(),
            )
        })
        .collect();
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn the_layer_check_sees_each_kind_of_fault() {
    for (path, code) in [
        ("git.rs", "use crate::flow::open;"),
        ("git.rs", "use crate::{model::{Error, Result}, cli};"),
        ("git/mod.rs", "use super::run::Run;"),
        ("git/diff.rs", "fn f() { super::super::flow::open() }"),
        ("helpers.rs", ""),
        ("flow/open.rs", r#"fn f() { eprintln!("x") }"#),
        ("flow/open.rs", r#"fn f() { std::env::var_os("HOME") }"#),
    ] {
        assert_eq!(faults(path, code).len(), 1, "{path}: {code}");
    }
    let fine = "use crate::{boundary, model::{Code, Error}};\nuse super::status;\n// crate::cli";
    assert_eq!(faults("git/diff.rs", fine), [""; 0]);
}
