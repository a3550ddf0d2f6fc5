//! The tests, assertions and skip markers of one file. Code that is not test code has none.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::inline;
use super::source::{Language, MaskedSource};
use crate::gate::pattern;
use crate::model::text;

/// What a `Mark` stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MarkKind {
    Test,
    Assertion,
    Skip,
    /// A case in the table of a Rust test.
    Row,
    /// An example in a Python docstring, with its output.
    Doctest,
    /// A Rust `mod name;` that brings tests in.
    Module,
}

/// A place in test code whose coming or going can weaken the tests.
pub struct Mark<'a> {
    pub kind: MarkKind,
    pub path: &'a str,
    pub line: usize,
    /// What is compared: a test's body, a module's name, or else the statement.
    pub key: String,
    /// The name of the test that it is, or belongs to.
    pub test: String,
    pub shown: String,
    /// For a test, the functions that it calls, without those of its framework.
    pub calls: Vec<String>,
    /// For a skip marker, that it depends on something, such as the platform.
    pub is_conditional: bool,
}

/// Matched against a mask. A test's name is the group that matched. Anything else starts at its
/// group, if it has one.
struct Syntax {
    test: Regex,
    assertion: Regex,
    skip: Regex,
}

/// In the order of `Language`.
const SYNTAX: [[&str; 3]; 7] = [
    [
        r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)\b[^{;]*?\bfn\s+(\w+)",
        r"\b(?:debug_|prop_)?assert\w*!?\s*[(\[{]|#\[should_panic",
        r"#\[\s*ignore\b|#\[cfg_attr\([^\]]*\bignore\b|#!?\[cfg\((?:any\(\)|false|not\(test\))\)|\bif\s+false\b",
    ],
    [
        r"\bdef\s+(test\w*)",
        r"\bassert\w*\b|\bself\.fail\(|\bpytest\.(?:raises|warns|fail)\b",
        r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip)\b|@(?:unittest\.)?(?:skip\w*|expectedFailure)\b|\.skipTest\(|\braise\s+(?:unittest\.)?SkipTest\b|\b__test__\s*=\s*False|\bif\s+False\b|\bexcept\s+AssertionError\b",
    ],
    [
        r#"(?:^|[^.\w]|\b(?:t|Deno)\.)[xf]?(?:test|it|specify)(?:\.\w+)*(?:\((?:[^()]|\([^()]*\))*\)|"+)?\s*\(\s*("+)"#,
        r"\b(?:assert\w*|expect)(?:\.\w+)*\(|\b\w+\.should\b|\bt\.(?:is|not|true|false|ok|same|throws\w*|\w*[eE]qual)\(|(?:^|[^.\w])((?:ok|throws|rejects|equal|(?:deep|strict|not)\w*Equal)\()",
        r#"\b(?:test|it|describe|suite|context|t|ctx|this)(?:\.\w+)*?\.(?:skip|skipIf|runIf|only|todo|fixme|fails|failing)\b|(?:^|[^.\w])((?:xit|xtest|xdescribe|fit|fdescribe)\s*\(\s*")|\b(?:test|it|describe|suite)\s*\(\s*"+\s*,\s*\{[^{}]*?\b((?:skip|only|todo)\s*:\s*[^f\s])|\bif\s*\(false\)"#,
    ],
    [
        r#"\bfunc\s+(?:\([^)]*\)\s*)?((?:Test|Fuzz|Example)\w*)|\bt\.Run\(\s*("+)"#,
        r"\b(?:t|tb|b)\.(?:Error|Fatal|Fail)\w*\(|\b(?:assert|require)\w*(?:\.\w+)?\(",
        r"\b(?:t|tb|b|T\(\))\.Skip\w*\(|\bif\s+false\b",
    ],
    [
        r#"(?:@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)\b)[^{;]*?[\s\]](?:void|fun|func|function|Task)\s+(\w+|"+)|\b(?:func|function|void)\s+(test\w+)\s*\(|\bvoid\s+(\w+)\s*\(void\)\s*\{|\bTEST(?:_[FP])?\((\w+,\s*\w+)|\b(?:TEST_CASE|test|testWidgets|it)\(\s*("+)"#,
        r"\b(?:[aA]ssert\w*(?:\.\w+)?|XCTAssert\w*|(?:TEST_|CU_|BOOST_)?(?:ASSERT|EXPECT|REQUIRE|CHECK)\w*|expect\w*|verify)\s*[({<]|\b\w+\.Should\(",
        r"@(?:Disabled\w*|Ignore)\b|\[Ignore\b|\bSkip\s*=|\b(?:GTEST_SKIP|TEST_IGNORE\w*|XCTSkip\w*|markTest(?:Skipped|Incomplete)|assume(?:True|False)|Assert\.Ignore)\(|\bDISABLED_\w+|\bskip:\s*true|\bif\s*\(false\)",
    ],
    [
        r#"\bdef\s+(test_\w+)|(?m:^)[ \t]*[xf]?(?:it|test|specify|scenario)[ (]\s*("+)"#,
        r"\b(?:assert|refute)\w*\b|\bexpect\s*[({]|\bis_expected\b",
        r"(?m)^[ \t]*((?:skip|pending|xit|xdescribe|xcontext|fit|fdescribe)\b)|@(?:module)?tag\s+:skip|\b(?:skip|focus):\s*true",
    ],
    [
        r#"@test\s+("+)|(?m:^)(?:function\s+)?(test\w+)\s*\(\)"#,
        r"(?m)^[ \t]*((?:assert\w*|refute\w*|test|diff|cmp|grep -q\w*|\[\[?)\s)",
        r"(?m)^[ \t]*(skip\b)",
    ],
];

fn syntax(language: Language) -> &'static Syntax {
    static COMPILED: [std::sync::OnceLock<Syntax>; 7] = [const { std::sync::OnceLock::new() }; 7];
    COMPILED[language as usize].get_or_init(|| {
        let [test, assertion, skip] = SYNTAX[language as usize].map(pattern);
        Syntax { test, assertion, skip }
    })
}

static TEST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:^|/)(?:test[-_][^/]*|tests?|[^/]*(?:[-_.](?:tests?|spec)|Tests?|Spec))\.\w+$|\.bats$",
    )
});
static TEST_DIRECTORY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)(?:^|/)(?:tests?|__tests__|spec|e2e|[^/]*\.tests)/|conftest\.py$")
});

/// Stands for the name of the test that an example in documentation is.
const EXAMPLE: &str = "an example";

pub fn has_test_name(path: &str) -> bool {
    TEST_NAME.is_match(path)
}

pub fn is_test_file(path: &str) -> bool {
    has_test_name(path) || TEST_DIRECTORY.is_match(path)
}

/// Whether `of` can find anything at this path.
fn may_hold_tests(path: &str) -> bool {
    Language::of(path).is_some_and(|language| language == Language::Rust || is_test_file(path))
}

/// Whether the runner takes it for a test that can fail. Go's other kinds need not be.
pub fn is_plain_test(name: &str) -> bool {
    !name.starts_with("Example") && !name.starts_with("Fuzz") && name != "TestMain"
}

fn group<'h>(found: &regex::Captures<'h>) -> regex::Match<'h> {
    found.iter().skip(1).flatten().next().unwrap_or_else(|| found.get_match())
}

struct Test {
    name: String,
    declared: usize,
    body: Range<usize>,
}

fn tests(source: &MaskedSource, language: Language) -> Vec<Test> {
    let test = |found: regex::Captures| {
        let name = group(&found);
        let is_call =
            name.as_str().starts_with('"') && !matches!(language, Language::Ruby | Language::Shell);
        let end = match is_call {
            true => source.statement(name.start(), b"").end,
            false => {
                source.statement(source.mask[..name.start()].trim_end_matches('(').len(), b";").end
            }
        };
        // Ruby's `rescue` is no deeper than its `def`.
        let rest = source.mask[end.max(name.end())..].trim_start();
        let end = match language == Language::Ruby && rest.starts_with("rescue") {
            true => source.statement(source.mask.len() - rest.len(), b"").end,
            false => end,
        };
        let body = name.end()..end.max(name.end());
        Test { name: source.key(name.range()).replace('"', ""), declared: name.start(), body }
    };
    // In C a function is a test by being listed.
    let is_listed = |test: &Test| {
        !source.mask[test.body.start..].trim_start().starts_with("(void)")
            || source.mask.contains(&format!("RUN_TEST({})", test.name))
            || test.name.starts_with("test")
    };
    syntax(language).test.captures_iter(&source.mask).map(test).filter(is_listed).collect()
}

/// `is_run` says that a command names the file, which makes it test code whatever its path.
pub fn of<'a>(path: &'a str, text: &str, is_run: bool) -> Vec<Mark<'a>> {
    static TEST_ITEM: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"#\[cfg\((?:all\()?test\b[^\]]*\]\s*(?:#\[[^\]]*\]\s*)*"));
    static MODULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bmod\s+(\w+)\s*;"));
    static RETURN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\A[^{\n]*[{:\n]\s*(return\b[ \t]*(?:Ok\(\(\)\)|None|null|undefined)?)[ \t]*[;\r\n]",
        )
    });
    static RETURN_BY_SETTING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\b(?:if|let Ok)\b[^\n]*(?:os\.environ\b|[gG]etenv\(|LookupEnv\(|(?:process|meta|Deno|Bun)\.env\b|env::(?:var))[^\n;]*?[{:)]\s*return\b[ \t]*(?:Ok\(\(\)\)|None|null|undefined)?[ \t]*[;}\n]|\b(?:return|next) (?:if|unless) [^\n]*\bENV\b[^\n]*\n",
        )
    });
    static NOT_A_CALL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\b(?:fn|def|func|function|void|import|as)\s+$|^\s*(?:from|import)\s")
    });

    static CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\w+)\("));
    static FRAMEWORK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)assert|expect|equal|^(?:(?-i:to[A-Z]|Fatal|Error|Fail)\w*|ok|is|throws|raises|run|func|function|if|for|len)$",
        )
    });
    static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)skip_?(?:if|unless)|runIf|importorskip|cfg_attr|\bif\b[ (!]*[^ (!f]|skip\s*:\s*[^t\x22\s]|[?&]",
        )
    });

    let mut marks = doctests(path, text);
    let Some(language) = Language::of(path).filter(|_| is_run || may_hold_tests(path)) else {
        return marks;
    };
    let source = MaskedSource::new(text, language);
    let mut tests = tests(&source, language);
    // These runners collect tests by the file's name.
    if matches!(language, Language::Python | Language::Go) && !is_run && !has_test_name(path) {
        tests.clear();
    }
    let item = |it: regex::Match| it.start()..source.statement(it.end(), b";").end;
    let items: Vec<_> = TEST_ITEM.find_iter(&source.mask).map(item).collect();
    let is_all_tests = language != Language::Rust || is_test_file(path);
    let owner = |at: usize| {
        let next = tests.partition_point(|test| test.declared <= at);
        let around = tests[..next].last().filter(|test| at < test.body.end);
        let is_near = |test: &&Test| !source.mask[at..test.declared].contains(['{', '}', ';']);
        around.or(tests.get(next).filter(is_near))
    };
    let is_test_code =
        |at: usize| is_all_tests || owner(at).is_some() || items.iter().any(|it| it.contains(&at));
    let mark = |kind, range: Range<usize>, key| Mark {
        kind,
        path,
        line: source.line(range.start),
        key,
        test: owner(range.start).map(|test| test.name.clone()).unwrap_or_default(),
        calls: Vec::new(),
        is_conditional: kind == MarkKind::Skip && {
            let above = source.line_start(source.line_start(range.start).saturating_sub(1));
            CONDITION.is_match(&source.mask[above..range.end])
        },
        shown: text::clip(&text[range], 120),
    };

    for test in &tests {
        let name = test.declared..test.body.start;
        let called = CALL.captures_iter(&source.mask[test.body.clone()]);
        let calls =
            called.map(|it| it[1].to_owned()).filter(|it| !FRAMEWORK.is_match(it)).collect();
        marks.push(Mark { calls, ..mark(MarkKind::Test, name, source.key(test.body.clone())) });
        if let Some(found) = RETURN.captures(&source.mask[test.body.clone()]) {
            let at = test.body.start + group(&found).start();
            marks.push(mark(MarkKind::Skip, at..at + "return".len(), "return".into()));
        }
        // No runner counts this as a skip, so the test passes with nothing checked. A Go test that
        // only stands in for a child process is written so.
        let body = &source.mask[test.body.clone()];
        let unchecked = syntax(language).assertion.find(body).map_or(0, |first| first.start());
        if let Some(found) = RETURN_BY_SETTING.find(&body[..unchecked])
            && !test.name.contains("Helper")
        {
            let range = test.body.start + found.start()..test.body.start + found.end() - 1;
            let skip = mark(MarkKind::Skip, range.clone(), source.key(range));
            marks.push(Mark { is_conditional: false, ..skip });
        }
    }
    for found in syntax(language).assertion.captures_iter(&source.mask) {
        let start = group(&found).start();
        let lead = &source.mask[source.line_start(start)..start];
        if is_test_code(start) && !NOT_A_CALL.is_match(lead) {
            let range = assertion(&source, language, start);
            marks.push(mark(MarkKind::Assertion, range.clone(), source.key(range)));
        }
    }
    for found in syntax(language).skip.captures_iter(&source.mask) {
        let at = group(&found);
        if is_test_code(at.start()) {
            let end = text[at.start()..].find('\n').map_or(text.len(), |end| at.start() + end);
            marks.push(mark(MarkKind::Skip, at.start()..end, source.key(at.range())));
        }
    }
    for found in MODULE.captures_iter(&source.mask).filter(|it| is_test_code(group(it).start())) {
        marks.push(mark(MarkKind::Module, found.get_match().range(), found[1].to_owned()));
    }
    if !is_all_tests {
        let loops = |at: usize| {
            owner(at).is_none_or(|test| {
                at < test.declared || source.mask[test.body.clone()].contains("for")
            })
        };
        let rows = inline::rows(&source).into_iter();
        let rows = rows.filter(|row| is_test_code(row.start) && loops(row.start));
        marks.extend(rows.map(|row| mark(MarkKind::Row, row.clone(), source.key(row))));

        let examples = inline::examples(text);
        let examples = MaskedSource::new(&examples, language);
        for found in syntax(language).assertion.find_iter(&examples.mask) {
            let range = assertion(&examples, language, found.start());
            let (shown, key) =
                (text::clip(&examples.text[range.clone()], 120), examples.key(range.clone()));
            marks.push(Mark {
                shown,
                test: EXAMPLE.into(),
                ..mark(MarkKind::Assertion, range, key)
            });
        }
    }
    marks
}

fn doctests<'a>(path: &'a str, text: &str) -> Vec<Mark<'a>> {
    let mark = |(line, example): (usize, String)| Mark {
        kind: MarkKind::Doctest,
        path,
        line,
        key: example.replace(' ', "").replace('"', "'"),
        test: String::new(),
        shown: text::clip(&example, 120),
        calls: Vec::new(),
        is_conditional: false,
    };
    let python = Some(text).filter(|_| Language::of(path) == Some(Language::Python));
    python.into_iter().flat_map(inline::doctests).map(mark).collect()
}

/// The part of the assertion at `start` that says what is expected.
fn assertion(source: &MaskedSource, language: Language, start: usize) -> Range<usize> {
    let rest = &source.mask[start..];
    if rest.starts_with("#[") {
        return start..start + rest.find(']').map_or(rest.len(), |end| end + 1);
    }
    if language == Language::Go && !rest.starts_with("assert") && !rest.starts_with("require") {
        // `t.Errorf` only reports: the condition above it is what checks.
        if let Some(brace) = source.mask[..start].rfind('{') {
            let line = source.mask[source.line_start(brace)..brace].trim_start();
            if !line.contains("func") {
                return brace - line.len()..brace;
            }
        }
    }
    let stops: &[u8] = match language {
        Language::Python => b";:,",
        // Its arguments need no brackets.
        Language::Ruby => b";",
        _ => b";,",
    };
    source.statement(start, stops)
}
