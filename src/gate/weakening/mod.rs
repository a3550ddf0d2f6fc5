//! Finds where a change made the checks easier to pass. What the old tree checked is looked for
//! anywhere in the new one, so adding, moving, renaming and reformatting are never reported.

mod commands;
mod hollow;
mod inline;
mod marks;
mod source;
#[cfg(test)]
mod tests;
mod weakness;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::sync::LazyLock;

use regex::Regex;

use self::commands::{Behind, SimpleCommand};
pub use self::commands::{Read, has_word, unreached};
pub use self::marks::has_test_name;
use self::marks::{Mark, MarkKind};
use self::source::Language;
pub use self::weakness::{Weakness, WeaknessKind};
use super::pattern;
use crate::model::{Argv, Result, text};

/// A changed path, with its text on each side where it exists.
struct ChangedFile<'a> {
    path: &'a str,
    old: Option<String>,
    new: Option<String>,
}

/// In the order of their paths and lines.
pub fn find(changed: &[String], old: Read, new: Read, commands: &[Argv]) -> Result<Vec<Weakness>> {
    let (ran, runs) = (Behind::of(commands, old)?, Behind::of(commands, new)?);
    let mut files = Vec::new();
    for path in changed {
        if Language::of(path).is_some() || ran.checks.contains(path) || runs.checks.contains(path) {
            files.push(ChangedFile { path, old: old(path)?, new: new(path)? });
        }
    }
    let mut gone = BTreeSet::new();
    let named =
        ran.steps.iter().flat_map(|step| &step.words).filter_map(|it| commands::join("", it));
    for path in named.filter(|path| changed.contains(path)) {
        if new(&path)?.is_none() {
            gone.insert(path);
        }
    }

    let mut found = in_tests(&files, &ran.checks, &runs.checks);
    let reported: HashSet<_> = found.iter().map(|it| (it.path.clone(), it.line)).collect();
    let in_scripts = in_commands(&ran.steps, &runs.steps, &gone).into_iter();
    found.extend(in_scripts.filter(|it| !reported.contains(&(it.path.clone(), it.line))));
    found.extend(hollow::stubs(&files));
    found.sort();
    found.dedup();
    Ok(found)
}

/// The names of the tests in a file.
pub fn tests_in(path: &str, text: &str) -> Vec<String> {
    let tests = marks::of(path, text, false).into_iter().filter(|it| it.kind == MarkKind::Test);
    tests.map(|it| it.test).filter(|name| marks::is_plain_test(name)).collect()
}

/// Takes out of both lists the pairs that have the same `key`.
fn cancel<'m, T, K: Hash + Eq>(
    old: &mut Vec<&'m T>,
    new: &mut Vec<&'m T>,
    key: impl Fn(&'m T) -> K,
) {
    let counts = |items: &[&'m T]| {
        let mut counts = HashMap::new();
        items.iter().for_each(|item| *counts.entry(key(item)).or_insert(0_isize) += 1);
        counts
    };
    let (in_old, in_new) = (counts(old), counts(new));
    for (items, mut others) in [(old, in_new), (new, in_old)] {
        items.retain(|item| {
            let left = others.entry(key(item)).or_insert(0);
            *left -= 1;
            *left < 0
        });
    }
}

/// Takes out of both lists the pairs in which the new item `replaces` the old.
fn pair<T>(old: &mut Vec<&T>, new: &mut Vec<&T>, replaces: impl Fn(&T, &T) -> bool) {
    old.retain(|old| {
        new.iter().position(|new| replaces(old, new)).map(|at| new.remove(at)).is_none()
    });
}

fn in_tests<'a>(
    files: &'a [ChangedFile],
    ran: &BTreeSet<String>,
    runs: &BTreeSet<String>,
) -> Vec<Weakness> {
    let read = |file: &ChangedFile<'a>, text: &Option<String>| {
        let is_run = ran.contains(file.path) || runs.contains(file.path);
        marks::of(file.path, text.as_deref().unwrap_or_default(), is_run)
    };
    let before: Vec<Mark> = files.iter().flat_map(|file| read(file, &file.old)).collect();
    let after: Vec<Mark> = files.iter().flat_map(|file| read(file, &file.new)).collect();
    let unmatched = |kind| {
        let [mut old, mut new] =
            [&before, &after].map(|all| all.iter().filter(|it| it.kind == kind).collect());
        cancel(&mut old, &mut new, |it: &Mark| (it.path, &it.test, &it.key));
        cancel(&mut old, &mut new, |it| (&it.test, &it.key));
        (old, new)
    };

    let (mut lost, mut gained) = unmatched(MarkKind::Assertion);
    cancel(&mut lost, &mut gained, |it| &it.key);
    pair(&mut lost, &mut gained, |old, new| {
        let gained_message = |call| new.key.starts_with(&format!("{call},\""));
        old.key.strip_suffix(')').is_some_and(gained_message)
    });

    let (mut deleted, mut added) = unmatched(MarkKind::Test);
    cancel(&mut deleted, &mut added, |it| (it.path, &it.test));
    cancel(&mut deleted, &mut added, |it| &it.test);
    cancel(&mut deleted, &mut added, |it| &it.key);
    let within = |mark: &Mark, test: &Mark| mark.path == test.path && mark.test == test.test;
    let in_a_test: HashSet<_> =
        after.iter().filter(|it| !it.test.is_empty()).map(|it| &it.key).collect();
    // A test whose every assertion lives on was renamed, split or merged.
    deleted.retain(|test| {
        let mut own = before
            .iter()
            .filter(|it| it.kind == MarkKind::Assertion && within(it, test))
            .peekable();
        own.peek().is_none()
            || lost.iter().any(|it| within(it, test))
            || !own.any(|it| in_a_test.contains(&it.key))
    });
    lost.retain(|mark| !deleted.iter().any(|test| within(mark, test)));

    let (mut rows, mut new_rows) = unmatched(MarkKind::Row);
    cancel(&mut rows, &mut new_rows, |it| &it.key);
    // Only a source file has rows, and a test that moves out of one takes them along.
    let is_moved = |row: &Mark| {
        let has_it = |marks: &[Mark], path: &str| {
            marks
                .iter()
                .any(|it| it.kind == MarkKind::Test && it.path == path && it.test == row.test)
        };
        !has_it(&after, row.path)
            && files.iter().any(|it| has_it(&after, it.path) && !has_it(&before, it.path))
    };
    rows.retain(|row| !deleted.iter().any(|test| within(row, test)) && !is_moved(row));

    let (mut unskipped, mut skipped) = unmatched(MarkKind::Skip);
    let names: HashSet<&str> = before.iter().map(|it| it.test.as_str()).collect();
    pair(&mut unskipped, &mut skipped, |old, new| {
        old.key == new.key && !names.contains(new.test.as_str())
    });
    // Expecting a panic turns a failing test into a passing one.
    let now_panics =
        |it: &&Mark| it.key.starts_with("#[should_panic") && names.contains(it.test.as_str());
    skipped.extend(gained.iter().copied().filter(now_panics));

    let is_on_new_test =
        |it: &mut &Mark| added.iter().any(|test| within(it, test)) && !it.key.contains(".only");
    let mut newly_skipped = Vec::from_iter(skipped.extract_if(.., is_on_new_test));
    newly_skipped.retain(|mark| !mark.is_conditional);
    let has_skip =
        |test: &Mark| after.iter().any(|it| it.kind == MarkKind::Skip && within(it, test));
    added.retain(|test| !has_skip(test));

    let (mut dropped, _) = unmatched(MarkKind::Module);
    let is_touched = |name: &str| {
        files
            .iter()
            .any(|it| it.path.split(['/', '.']).any(|part| part == name) && it.new.is_none())
    };
    dropped.retain(|module| !is_touched(&module.key));

    let tests_now = files.iter().filter(|it| marks::is_test_file(it.path)).flat_map(|it| &it.new);
    let words: HashSet<&str> =
        tests_now.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
    let is_orphaning = |test: &Mark| test.calls.iter().any(|call| !words.contains(call.as_str()));
    let mut found = hollow::empty_tests(&added, &after, files);
    found.extend(hollow::roll_calls(&added, &gained));
    for file in files.iter().filter(|file| file.new.is_none() && marks::has_test_name(file.path)) {
        let tests =
            before.iter().filter(|it| it.kind == MarkKind::Test && it.path == file.path).count();
        let all_deleted = deleted.iter().filter(|it| it.path == file.path).count() == tests;
        let is_moved =
            files.iter().any(|other| other.new == file.old && marks::has_test_name(other.path));
        if all_deleted && (tests > 0 || !is_moved && !before.iter().any(|it| it.path == file.path))
        {
            let (path, kind) = (file.path.into(), WeaknessKind::DeletedFile);
            found.push(Weakness {
                path,
                line: 1,
                kind,
                shown: String::new(),
                is_orphaning: deleted.iter().any(|it| it.path == file.path && is_orphaning(it)),
            });
            deleted.retain(|it| it.path != file.path);
            lost.retain(|it| it.path != file.path);
        }
    }
    let kinds = [
        (deleted, WeaknessKind::DeletedTest),
        (lost, WeaknessKind::LostAssertion),
        (rows, WeaknessKind::LostRow),
        (unmatched(MarkKind::Doctest).0, WeaknessKind::LostDoctest),
        (skipped, WeaknessKind::Skip),
        (newly_skipped, WeaknessKind::NewSkip),
        (dropped, WeaknessKind::DroppedModule),
    ];
    for (marks, kind) in kinds {
        found.extend(
            marks
                .iter()
                .map(|it| Weakness { is_orphaning: is_orphaning(it), ..Weakness::at(it, kind) }),
        );
    }
    found
}

/// `gone` holds the files that no longer exist: what became of those is judged by their content.
fn in_commands(
    old: &[SimpleCommand],
    new: &[SimpleCommand],
    gone: &BTreeSet<String>,
) -> Vec<Weakness> {
    let (mut removed, mut added) = (old.iter().collect(), new.iter().collect());
    cancel(&mut removed, &mut added, |step: &SimpleCommand| {
        (&step.path, &step.words, step.escapes)
    });
    cancel(&mut removed, &mut added, |step| (&step.words, step.escapes));
    pair(&mut removed, &mut added, |old, new| !new.escapes && extends(old, new, gone));
    added.retain(|step| step.escapes);
    removed
        .retain(|old| !old.escapes && !added.iter().any(|new| new.words.starts_with(&old.words)));
    let found = |step: &SimpleCommand, kind| {
        let shown = text::clip(&step.words.join(" "), 120);
        Weakness { path: step.path.clone(), line: step.line, kind, shown, is_orphaning: false }
    };
    let removed = removed.into_iter().map(|step| found(step, WeaknessKind::TakenOut));
    removed.chain(added.into_iter().map(|step| found(step, WeaknessKind::Escape))).collect()
}

/// Whether `new` is `old` with more files, or with options that select nothing.
fn extends(old: &SimpleCommand, new: &SimpleCommand, gone: &BTreeSet<String>) -> bool {
    static NARROWS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^[|&]|^-[kmtgnp]$|^--?(?:.*(?:skip|ignore|exclude|select|filter|grep|pattern|only|pass|shard|dry)|(?:no-)?run|list|help|version|lib|doc|co\b|lf)",
        )
    });
    let is_gone =
        |word: &&String| commands::join("", word).is_some_and(|path| gone.contains(&path));
    let is_file = |word: &String| !word.starts_with('-') && word.contains(['/', '.']);
    let lists_files = old.words.iter().any(is_file);
    let mut kept = old.words.iter().filter(|word| !is_gone(word)).peekable();
    let is_harmless = |word: &String| {
        // `-eu` still holds `-e`.
        let is_in_cluster = |flag: &&String| {
            old.words[0] == "set" && flag.starts_with('-') && word.starts_with(*flag)
        };
        kept.next_if(|old| *old == word || is_in_cluster(old)).is_some()
            || old.words[0] == "set" && word == "pipefail"
            || word.starts_with('-') && !NARROWS.is_match(word) && *word != new.words[0]
            || lists_files && is_file(word) && !word.contains("::") && !word.starts_with('-')
    };
    new.words.iter().all(is_harmless) && kept.next().is_none()
}
