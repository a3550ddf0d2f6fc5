//! The output of a tool that runs the tests of each package in a workspace: npm, pnpm, Yarn, Bun,
//! Turborepo, Nx or Lerna.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::{counted, lines, number};

/// The output in parts, each with the package that printed it, or with "". Only a part that
/// `has_tests` is taken for a package's.
pub(super) fn by_package(output: &str, has_tests: impl Fn(&str) -> bool) -> Vec<(&str, String)> {
    let prefixed =
        lines!(r"^(?:\[(\S+)\]|(\S+?)[ :][\w:-]*(?:test|unit|spec|check)[\w:-]*):(?: (.*))?$");
    let mut streams = BTreeMap::<&str, String>::new();
    for found in prefixed.captures_iter(output) {
        let [package, line] =
            [found.get(1).or(found.get(2)), found.get(3)].map(|it| it.map_or("", |it| it.as_str()));
        streams.entry(package).or_default().extend([line, "\n"]);
    }
    let mut parts = Vec::from_iter(streams.into_iter().filter(|(_, part)| has_tests(part)));

    // One after another, each has a heading in place of a prefix.
    let headings = Vec::from_iter(lines!(r"^> (\S+)@\S* \S").captures_iter(output));
    let starts = Vec::from_iter(
        [0].into_iter()
            .chain(headings.iter().map(|it| it.get_match().start()))
            .chain([output.len()]),
    );
    let names =
        [""].into_iter().chain(headings.iter().flat_map(|it| it.get(1)).map(|it| it.as_str()));
    let turns = Vec::from_iter(
        names.zip(starts.windows(2)).map(|(name, at)| (name, output[at[0]..at[1]].to_owned())),
    );
    match turns.len() > 2 && turns.iter().filter(|(_, part)| has_tests(part)).count() > 1 {
        true => parts.extend(turns),
        false => parts.push(("", output.into())),
    }
    parts
}

/// Whether a failure kept the tool from getting to other packages, or may have.
pub(super) fn has_left_out_packages(output: &str, top: &Path) -> bool {
    let scope = lines!(r"^Scope: (?:all )?(\d+) |Running \S+ in (\d+) packages").captures(output);
    let in_scope = scope.map_or(0, |it| number(&it, 1) + number(&it, 2));
    let script = lines!(r"Running (\S+) in \d+ packages|@\S* (\S+): `").captures(output);
    let script = script.and_then(|it| it.get(1).or(it.get(2))).map_or("test", |it| it.as_str());
    let started = match lines!(r"^Summary: (\d+ fails, \d+ passes)").captures(output) {
        Some(by_pnpm) => counted(&by_pnpm[1], &["fails", "passes"]),
        None if output.contains("ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL") => 1,
        None if lines!(r"^ *Failed: +\S+#").is_match(output) => {
            output.matches(&format!(":{script}: cache ")).count()
        }
        None => in_scope,
    };
    started < in_scope && with_script(top, script).is_none_or(|count| started < count)
        || lines!(
            r"^(?:The command failed in workspace |yarn workspaces v1\.|Tasks not run because )"
        )
        .is_match(output)
}

/// How many packages under `top` have that script, if any does.
fn with_script(top: &Path, script: &str) -> Option<usize> {
    let is_source = |it: &DirEntry| it.file_name() != "node_modules" && it.file_name() != ".git";
    let files =
        WalkDir::new(top).min_depth(1).max_depth(5).into_iter().filter_entry(is_source).flatten();
    let manifests = files.filter(|it| it.depth() > 1 && it.file_name() == "package.json");
    let read = |it: DirEntry| serde_json::from_slice::<Value>(&std::fs::read(it.path()).ok()?).ok();
    Some(manifests.filter_map(read).filter(|it| it["scripts"][script].is_string()).count())
        .filter(|it| *it > 0)
}

/// The packages that the tool says have failed. One may do so with no test to its name.
pub(in crate::evidence) fn failing_packages(output: &str) -> BTreeSet<&str> {
    let said = lines!(
        r"^npm (?:error|ERR!) workspace (\S+)@|^(\S+) \S+: Exited with code [1-9]|^\W*(?:ERROR|ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL)\]?\s+(\S+)@\S* \S+: `|^ *Failed: +(\S+#.*)$"
    );
    let lists = said.captures_iter(output).filter_map(|it| it.iter().skip(1).flatten().next());
    lists.flat_map(|list| list.as_str().split(", ")).collect()
}
