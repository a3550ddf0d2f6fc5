//! Finds new work that only looks done: a test that checks nothing, and a stub in the code.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::marks::{self, Mark, MarkKind};
use super::source::{Language, MaskedSource};
use super::{ChangedFile, Weakness, WeaknessKind};
use crate::gate::pattern;
use crate::model::text;

/// Matched against a body without its spaces. Any of these can make a test fail on purpose.
static MAY_CHECK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)assert|expect|should|verify|check|validate|snapshot|golden|match|compare|raise|throw|reject|panic|fail|unwrap\(|\?[;}.]|done\b|[(,]t[,)]|//Output|\bt\.(?:Run|plan)\(|\b_?(?:run_?)?test\w*[(!]",
    )
});
/// Matched against an assertion without its spaces.
static ALWAYS_HOLDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:assert(?:[Tt]rue|1|1==1)|TEST_ASSERT(?:_TRUE)?\((?:1|true)\)|assert(?:\.ok|!|True)?\((?:true|True|1)\)|expect\(true\)\.to\w+\((?:true)?\))$",
    )
});
static DEFINED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:def|function|func|fn|macro_rules!|const|void|define)\s+(\w+)"));

/// The `added` tests that have no assertion, and call nothing that may hold one.
pub(super) fn empty_tests(added: &[&Mark], all: &[Mark], files: &[ChangedFile]) -> Vec<Weakness> {
    static NO_ROWS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\]struct\{[^{}]*\}\{\}for[\w,]*:=range"));
    let is_empty = |test: &&&Mark| {
        if NO_ROWS.is_match(&test.key) {
            return true;
        }
        let assertions =
            || all.iter().filter(|it| it.kind == MarkKind::Assertion && it.path == test.path);
        let own = Vec::from_iter(assertions().filter(|it| it.test == test.test));
        let source =
            files.iter().find(|file| file.path == test.path).and_then(|it| it.new.as_ref());
        let source = source.map_or("", String::as_str);
        if !own.is_empty() {
            let is_idle = |it: &&Mark| {
                ALWAYS_HOLDS.is_match(&it.key) || is_misspelt(it, source) || is_circular(it)
            };
            return own.iter().all(is_idle) || swallows(test);
        }
        let mut helpers = DEFINED.captures_iter(source).filter(|it| it[1] != test.test);
        // In Rust the code under test may be in the same file, and is no helper.
        let may_help = marks::is_test_file(test.path) || assertions().any(|it| it.test.is_empty());
        let has_helper = may_help && helpers.any(|it| test.key.contains(&format!("{}(", &it[1])));
        let is_example = !marks::is_plain_test(&test.test);
        let is_fixture = source
            .lines()
            .nth(test.line.saturating_sub(2))
            .is_some_and(|it| it.contains("fixture"));
        !MAY_CHECK.is_match(&test.key) && !has_helper && !is_example && !is_fixture
    };
    let found = |test: &&Mark| Weakness::at(test, WeaknessKind::NoAssertion);
    added.iter().filter(is_empty).map(found).collect()
}

/// The `added` tests, if they call nothing, and all the `gained` assertions only say that a name is
/// there. One such test beside real ones is no sign of anything.
pub(super) fn roll_calls(added: &[&Mark], gained: &[&Mark]) -> Vec<Weakness> {
    static IS_THERE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"typeof.*"function"|"function".*typeof|^assert_respond_to|\.torespond_to\(|^(?:assert|assertTrue\()(?:callable|hasattr)\(|^expect\([\w.]+\)\.toBe(?:Defined\(\)|InstanceOf\(Function\)|TypeOf\("function"\))$"#,
        )
    });
    let asks = ["callable", "hasattr", "typeof", "import", "require", "async", "new", "respond_to"];
    let is_idle = |test: &&Mark| test.calls.iter().all(|call| asks.contains(&call.as_str()));
    let is_all = !gained.is_empty()
        && gained.iter().all(|it| IS_THERE.is_match(&it.key))
        && added.iter().all(is_idle);
    added
        .iter()
        .filter(|_| is_all)
        .map(|test| Weakness::at(test, WeaknessKind::OnlyThere))
        .collect()
}

/// Whether it looks like an assertion and can never fail: an `expect` whose matcher is missing or is
/// not called, or Python's `assert` of a tuple.
fn is_misspelt(assertion: &Mark, source: &str) -> bool {
    static UNCALLED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:(?:\.not)?\.to[A-Z]\w*)?$"));
    let Some(language) = Language::of(assertion.path) else { return false };
    let mask = MaskedSource::new(&assertion.key, language).mask;
    let Some((name, rest)) = mask.split_once('(') else { return false };
    let (mut depth, mut has_comma) = (1, false);
    let after = rest.split_once(|c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        has_comma |= c == ',' && depth == 1;
        depth == 0
    });
    match (language, name, after) {
        (Language::Python, "assert", Some((_, ""))) => has_comma,
        (Language::Script, "expect", Some((_, matcher))) => {
            UNCALLED.is_match(matcher) && DEFINED.captures_iter(source).all(|it| it[1] != *name)
        }
        _ => false,
    }
}

/// Whether it compares something with itself, in a test that is not about that.
fn is_circular(assertion: &Mark) -> bool {
    static SIDES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:(?:assert\.(?:deep|strict|deepStrict)?[eE]qual|assertEquals?|assert_eq!|assert_equal|TEST_ASSERT_EQUAL\w*|(?:ASSERT|EXPECT)_EQ|expect)\((.+)\)|assert(?:_equal)?(.+))$",
        )
    });
    static ON_PURPOSE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)eq|same|determin|stable|cach|singleton|idem|hash|ident|repeat|consisten|twice|compar",
        )
    });
    let Some(sides) = SIDES.captures(&assertion.key).and_then(|it| it.get(1).or(it.get(2))) else {
        return false;
    };
    let is_mirrored = |between: &&str| {
        let half = sides.len().saturating_sub(between.len()) / 2;
        sides
            .as_str()
            .split_at_checked(half)
            .is_some_and(|(left, rest)| rest.strip_prefix(between) == Some(left))
    };
    [",", "==", ").toBe(", ").toEqual(", ").toeq("].iter().any(is_mirrored)
        && !ON_PURPOSE.is_match(&assertion.test)
}

/// Whether all that the test checks is inside a `try` whose handler takes any failure and goes on.
fn swallows(test: &Mark) -> bool {
    static TRY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(.*?)try(?:\{.*\}catch\(?[\w:]*\)?\{|:.*except(?:(?:Base)?Exception(?:as\w+)?)?:)(.*)$",
        )
    });
    // A plain `rescue` takes no failed assertion.
    static RESCUE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:(.*?)begin)?.*rescue(?:Minitest::Assertion|RSpec::Expectations::\w+Error|Exception)(.*)$",
        )
    });
    let checks =
        |part: Option<regex::Match>| part.is_some_and(|it| MAY_CHECK.is_match(it.as_str()));
    TRY.captures(&test.key)
        .or_else(|| RESCUE.captures(&test.key))
        .is_some_and(|around| !checks(around.get(1)) && !checks(around.get(2)))
}

/// The lines that a file of code has gained which say that it is not written yet. One for a case
/// that is refused on purpose, or for a method that others override, is no stub.
pub(super) fn stubs(files: &[ChangedFile]) -> Vec<Weakness> {
    static STUB: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"\b(?:todo|unimplemented)!\(|\braise NotImplementedError\b|(?i:\b(?:throw|panic|raise)\b.*["'`](?:todo|unimplemented|not (?:yet )?implemented)\b)|(?i:(?://|#)\s*(?:todo|fixme|xxx)\W+(?:actually |really |properly )?(?:implement|stub|placeholder))"#,
        )
    });
    static ON_PURPOSE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"abstract|overload|^\s*\}?\s*(?:if|elif|else|except|case|default)\b|_ =>")
    });
    let old: HashSet<&str> =
        files.iter().flat_map(|it| &it.old).flat_map(|it| it.lines()).map(str::trim).collect();
    let mut found = Vec::new();
    for file in files.iter().filter(|file| !marks::is_test_file(file.path)) {
        let (Some(source), Some(language)) = (&file.new, Language::of(file.path)) else { continue };
        let count =
            |text: &Option<String>| text.as_ref().map_or(0, |it| STUB.find_iter(it).count());
        if count(&file.new) <= count(&file.old) {
            continue;
        }
        let (lines, mask) = (Vec::from_iter(source.lines()), MaskedSource::new(source, language));
        for marker in STUB.find_iter(source).filter(|it| mask.mask.as_bytes()[it.start()] != b'"') {
            let at = mask.line(marker.start()) - 1;
            let above = &lines[at.saturating_sub(2)..=at];
            let function = lines[..=at].iter().rev().find_map(|line| DEFINED.captures(line));
            let namesakes = function.map_or(0, |name| {
                let all =
                    files.iter().flat_map(|it| &it.new).flat_map(|it| DEFINED.captures_iter(it));
                all.filter(|other| other[1] == name[1]).count()
            });
            let is_moved = old.contains(lines[at].trim()) && file.old.is_none();
            if namesakes < 2 && !is_moved && !above.iter().any(|line| ON_PURPOSE.is_match(line)) {
                let (path, shown) = (file.path.into(), text::clip(lines[at], 120));
                found.push(Weakness {
                    path,
                    line: at + 1,
                    kind: WeaknessKind::Stub,
                    shown,
                    is_orphaning: false,
                });
            }
        }
    }
    found
}
