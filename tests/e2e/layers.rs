//! Imports go down only and never in a circle, and only `cli` prints or reads the environment.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::iter::Peekable;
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
    &["flow"],
    &["land"],
    &["proof", "lessons"],
    &["team", "history", "evidence"],
    &["run", "knowledge", "driver", "workspace", "scratch"],
    &["ledger", "envelope", "gate", "boundary", "guard", "git"],
    &["fs", "process", "markdown"],
    &["model", "references", "fuzz"],
];

/// A path from the crate's root, in segments.
type Segments<'a> = Vec<&'a str>;

/// The product's code in each module, without comments and unit tests.
struct Crate<'a>(BTreeMap<Segments<'a>, &'a str>);

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|::|\S").unwrap());
static USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(pub\S* )?use [^;]*;").unwrap());

fn product_code(text: &str) -> String {
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = product.lines().filter(|line| !line.trim_start().starts_with("//"));
    lines.collect::<Vec<_>>().join("\n")
}

/// Reads the rest of a path that has got as far as `path`. A group in braces makes several.
fn expand<'a>(
    mut path: Segments<'a>,
    first: &'a str,
    tokens: &mut Peekable<impl Iterator<Item = &'a str>>,
) -> Vec<Segments<'a>> {
    match first {
        "{" => {
            let mut paths = Vec::new();
            while let Some(token) = tokens.next().filter(|token| *token != "}") {
                paths.extend(expand(path.clone(), token, tokens));
                while tokens.next_if(|token| ![",", "}"].contains(token)).is_some() {}
                tokens.next_if_eq(&",");
            }
            return paths;
        }
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" => {}
        name => path.push(name),
    }
    match tokens.next_if_eq(&"::").and_then(|_| tokens.next()) {
        Some(next) => expand(path, next, tokens),
        None => vec![path],
    }
}

impl<'a> Crate<'a> {
    /// From each file's path under `src/`, and its code.
    fn of(files: &'a [(String, String)]) -> Self {
        let module = |path: &'a str| path.trim_end_matches(".rs").trim_end_matches("/mod");
        Self(
            files.iter().map(|(path, code)| (module(path).split('/').collect(), &**code)).collect(),
        )
    }

    /// The paths into this crate that `code`, a part of `module`, names.
    fn paths(&self, module: &[&'a str], code: &'a str) -> Vec<Segments<'a>> {
        let mut tokens = TOKEN.find_iter(code).map(|token| token.as_str()).peekable();
        let (mut paths, mut before) = (Vec::new(), "");
        while let Some(token) = tokens.next() {
            let is_ours = || {
                ["crate", "super", "self"].contains(&token)
                    || self.0.contains_key(&[module, &[token]].concat())
            };
            if before != "::" && tokens.peek() == Some(&"::") && is_ours() {
                paths.extend(expand(module.to_vec(), token, &mut tokens));
            }
            before = token;
        }
        paths
    }

    /// The same item where it is defined, if `path` names it through a `use` in another module.
    fn origin(&self, path: Segments<'a>) -> Segments<'a> {
        let known = (1..=path.len()).rev().find(|&len| self.0.contains_key(&path[..len]));
        let (module, rest) = path.split_at(known.unwrap_or(path.len()));
        let Some((name, rest)) = rest.split_first() else { return path };
        let uses = USE.find_iter(self.0[module]).filter(|found| found.as_str().contains(name));
        let mut imported = uses.flat_map(|found| self.paths(module, found.as_str()));
        match imported.find(|source| source.last() == Some(name)) {
            Some(source) => self.origin([&source[..], rest].concat()),
            None => path.clone(),
        }
    }

    /// Each import, as the two siblings at which the importer's path and the imported one part. What
    /// a folder's own `mod.rs` defines is common ground for the files in that folder.
    fn imports(&self) -> BTreeSet<(String, String)> {
        let mut imports = BTreeSet::new();
        for (module, code) in &self.0 {
            for path in self.paths(module, code).into_iter().map(|path| self.origin(path)) {
                if let Some(at) = module.iter().zip(&path).position(|(a, b)| a != b) {
                    imports.insert((module[..=at].join("/"), path[..=at].join("/")));
                }
            }
        }
        imports
    }

    fn faults(&self) -> Vec<String> {
        let (imports, mut faults) = (self.imports(), Vec::new());
        for (from, to) in &imports {
            if row(from).is_some_and(|own| row(to).is_none_or(|row| row < own)) {
                faults.push(format!("`{from}` may not import `{to}`"));
            } else if leads(&imports, to, from) {
                faults.push(format!("`{from}` imports `{to}`, which leads back to it"));
            }
        }
        let outside = r"\b(e?print(ln)?!|dbg!|io::std(out|err|in)\(|env::(vars?|args)(_os)?\b)";
        let outside = Regex::new(outside).unwrap();
        for (module, code) in &self.0 {
            let (top, name) = (module[0], module.join("/"));
            if row(top).is_none() {
                faults.push(format!("`{name}` is not in the layer table"));
            }
            // `fuzz` is compiled for tests alone, and what a child inherits is read in one file.
            let may = ["cli", "fuzz"].contains(&top) || name == "process/environment";
            for found in outside.find_iter(code).filter(|_| !may) {
                faults.push(format!("`{name}` uses `{}`, which only `cli` may", found.as_str()));
            }
        }
        faults
    }
}

fn row(module: &str) -> Option<usize> {
    LAYERS.iter().position(|row| row.contains(&module))
}

fn leads(imports: &BTreeSet<(String, String)>, start: &str, goal: &str) -> bool {
    let (mut seen, mut ahead) = (BTreeSet::new(), vec![start]);
    while let Some(module) = ahead.pop() {
        let next = imports.iter().filter(|(from, _)| from == module).map(|(_, to)| to.as_str());
        ahead.extend(next.filter(|to| seen.insert(*to)));
    }
    seen.contains(goal)
}

#[test]
fn the_source_keeps_to_the_layer_table() {
    let src = Path::new(PROJECT).join("src");
    let files: Vec<_> = WalkDir::new(&src)
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .map(|path| {
            let code = product_code(&fs::read_to_string(&path).unwrap());
            (path.strip_prefix(&src).unwrap().display().to_string(), code)
        })
        .collect();
    assert!(!files.is_empty());
    let found = Crate::of(&files).faults();
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

fn faults(files: &[(&str, &str)]) -> Vec<String> {
    let files = files.iter().map(|(path, text)| (path.to_string(), product_code(text)));
    Crate::of(&files.collect::<Vec<_>>()).faults()
}

#[test]
fn the_layer_check_sees_each_kind_of_fault() {
    for (path, code) in [
        ("git.rs", "use crate::flow::open;"),
        ("git.rs", "use crate::{model::{Error as Failure, Result}, cli};"),
        ("git/mod.rs", "use super::run::Run;"),
        ("git/diff.rs", "fn f() { super::super::flow::open() }"),
        ("helpers.rs", ""),
        ("flow/open.rs", r#"fn f() { eprintln!("x") }"#),
        ("flow/open.rs", r#"fn f() { std::env::var_os("HOME") }"#),
    ] {
        assert_eq!(faults(&[(path, code)]).len(), 1, "{path}: {code}");
    }
    let fine = "use crate::{boundary, model::{Code, Error}};\nuse super::status;\n// crate::cli";
    assert_eq!(faults(&[("git/diff.rs", fine)]), [""; 0]);
}

#[test]
fn a_circle_is_seen_at_any_depth_and_through_a_re_export() {
    let folder = ("git/mod.rs", "pub use diff::{Diff, Hunk};\npub struct Git;");
    for circle in [
        &[("git.rs", "use crate::gate;"), ("gate/plan.rs", "use crate::git::Git;")][..],
        &[("git/a/b.rs", "use super::c;"), ("git/a/c.rs", "use crate::git::a::b::B;")],
        &[("git/diff.rs", "use super::a::b;"), ("git/a/b.rs", "use super::super::Hunk;")],
        &[("git/a.rs", "super::b"), ("git/b.rs", "super::c"), ("git/c.rs", "super::a")],
    ] {
        let files = [&[folder, ("git/diff.rs", "")], circle].concat();
        assert_eq!(faults(&files).len(), circle.len(), "{circle:?}");
        assert_eq!(faults(&files[..files.len() - 1]), [""; 0], "{circle:?}");
    }
    assert_eq!(faults(&[folder, ("git/diff.rs", "use super::Git;")]), [""; 0]);
}
