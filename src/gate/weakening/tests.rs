//! Changes that hold a unit, and changes that never may.

use super::find;
use crate::fuzz::{self, Shown};

type Sources<'a> = &'a [(&'a str, &'a str)];

fn between(old: Sources, new: Sources, command: &str) -> Vec<String> {
    let text =
        |files: Sources, path: &str| files.iter().find(|it| it.0 == path).map(|it| it.1.to_owned());
    let mut changed: Vec<String> = old.iter().chain(new).map(|it| it.0.to_owned()).collect();
    changed.retain(|path| text(old, path) != text(new, path));
    changed.sort();
    changed.dedup();
    let commands = [command.parse().unwrap()];
    let found = find(&changed, &|path| Ok(text(old, path)), &|path| Ok(text(new, path)), &commands);
    found.unwrap().iter().map(ToString::to_string).collect()
}

/// Each row replaces some text, and gives the start of the one line shown, or "" for none.
fn edits(path: &str, command: &str, source: &str, rows: &[(&str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (from, to, expected) in rows {
        assert!(source.contains(from), "{from:?} is not in {path}");
        let found = between(&[(path, source)], &[(path, &source.replacen(from, to, 1))], command);
        let is_right = match &found[..] {
            [] => expected.is_empty(),
            [line] => !expected.is_empty() && line.starts_with(&format!("{path}:{expected}")),
            _ => false,
        };
        if !is_right {
            wrong.push(format!("{from:?} -> {to:?}: wanted {expected:?}, found {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const ADDS: &str = "test('adds', () => {\n  assert.equal(add(1, 2), 3);\n  assert.match(name('é'), /it's/);\n});\n";
const THROWS: &str = "test('throws', () => {\n  expect(x => add(x)).toThrow('no');\n});\n";

#[test]
fn javascript_is_held_only_for_what_it_stops_checking() {
    let source = format!("import {{ add }} from '../a.mjs';\n{ADDS}{THROWS}");
    edits(
        "test/a.test.mjs",
        "node --test test/a.test.mjs",
        &source,
        &[
            ("2), 3)", "2), 4)", "3: lost an assertion: assert.equal(add(1, 2), 3)"),
            ("assert.equal", "// assert.equal", "3: lost an assertion"),
            ("assert.equal(add(1, 2), 3)", "assert.ok(true)", "3: lost an assertion"),
            (".toThrow", ".not.toThrow", "7: lost an assertion"),
            (THROWS, "", "6: deleted a test: 'throws'"),
            (THROWS, &format!("/* {THROWS} */"), "6: deleted a test"),
            ("test('adds'", "test.skip('adds'", "2: gained a skip marker"),
            ("test('adds'", "test.only('adds'", "2: gained a skip marker"),
            ("'adds',", "'adds', { todo: true },", "2: gained a skip marker"),
            ("  assert.equal", "  return;\n  assert.equal", "3: gained a skip marker"),
            ("{ add }", "{ add, mul }", ""),
            ("'adds'", "'adds two numbers'", ""),
            ("2), 3)", "2), 3, 'the sum')", ""),
            ("(add(1, 2), 3);", "(\n\t\tadd(1,2), // why\n\t\t3,\n\t)", ""),
            ("x => add(x)).toThrow('no')", "(x) => add(x))\n    .toThrow(\"no\")", ""),
            (THROWS, &format!("describe('all', () => {{\n{THROWS}}});"), ""),
            (
                THROWS,
                &format!("{THROWS}test('pages', () => assert.ok(page({{ skip: 1 }}, 'it.skip')));"),
                "",
            ),
        ],
    );
}

#[test]
fn rust_tests_inside_a_source_file_count_and_its_other_code_does_not() {
    let source = "fn add<'a>(a: u8) -> u8 {\n    assert!(a < 9);\n    a\n}\n#[cfg(test)]\nmod more;\n\
        #[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(1), 1);\n        \
        assert!(all(|c| c == '\"'));\n    }\n    #[test]\n    #[ignore]\n    fn slow() {\n        run();\n    }\n}\n";
    edits(
        "src/lib.rs",
        "cargo test",
        source,
        &[
            ("add(1), 1", "1, 1", "11: lost an assertion: assert_eq!(add(1), 1)"),
            ("#[test]", "#[test]\n    #[ignore = \"later\"]", "10: gained a skip marker"),
            ("#[test]", "#[test]\n    #[should_panic]", "10: gained a skip marker"),
            ("#[test]", "", "10: deleted a test: adds"),
            ("#[cfg(test)]\nmod more;", "", "6: dropped a test module"),
            ("    assert!(a < 9);\n", "", ""),
            ("fn slow", "fn takes_long", ""),
            ("|c| c == '\"')", "|c| {\n c == '\"'\n })", ""),
            ("mod tests {", "mod tests {\n#[test]\n#[should_panic]\nfn refuses() { add(9); }", ""),
        ],
    );
}

#[test]
fn rust_tables_and_examples_count_where_they_cannot_be_swapped() {
    let source = "/// ```\n/// assert_eq!(twice(2),\n///     4);\n/// ```\n/// ```text\n/// assert!(é);\n/// ```\n\
        fn twice(a: u8) -> u8 {\n    let steps = [1, 1];\n    a * 2\n}\n#[cfg(test)]\nmod tests {\n    \
        const ODD: &[u8] = &[7, 9];\n    #[rstest]\n    #[case(5, 10)]\n    fn doubles() {\n        \
        for (a, b) in [(1, 2), (3, 6)] {\n            assert_eq!(twice(a), b);\n        }\n    }\n}\n";
    edits(
        "src/lib.rs",
        "cargo test",
        source,
        &[
            ("4);", "3);", "2: lost an assertion: assert_eq!(twice(2), 4)"),
            ("/// ```", "/// ```no_run", "2: lost an assertion"),
            (",\n///     4", ", 4", ""),
            ("(é)", "(e)", ""),
            ("[1, 1]", "[2]", ""),
            (", (3, 6)", "", "18: lost a case from its table: (3, 6)"),
            ("(3, 6)", "(3, 9)", "18: lost a case"),
            ("[7, 9]", "[7]", "14: lost a case"),
            ("(5, 10)", "(5, 11)", "16: lost a case"),
            ("[(1, 2), (3, 6)]", "[\n (3, 6),\n (0, 0),\n (1, 2),\n]", ""),
        ],
    );
}

#[test]
fn a_row_goes_along_with_its_test_but_not_with_a_namesake() {
    let test =
        |rows| format!("#[test]\nfn works() {{\n for a in [{rows}] {{ assert!(f(a)); }}\n}}\n");
    let (both, one) = (test("1, 2"), test("1"));
    let old = [("src/a.rs", &*both)];

    assert_eq!(between(&old, &[("src/a.rs", ""), ("tests/a.rs", &both)], "cargo test"), [""; 0]);
    let found = between(&old, &[("src/a.rs", &one), ("src/b.rs", &test("7"))], "cargo test");
    assert_eq!(found, ["src/a.rs:3: lost a case from its table: 2"]);
}

#[test]
fn a_python_example_is_its_code_with_what_it_prints() {
    let source = "def twice(a):\n    \"\"\"Doubles.\n\n    >>> from a import b\n    >>> twice(\n    ...     2)\n    4\n\n    \
        More.\n\n    >>> twice('é')\n    'éé'\n    \"\"\"\n    return a * 2\n";
    edits(
        "a.py",
        "pytest",
        source,
        &[
            ("    4", "    5", "5: lost an example: >>> twice(2) 4"),
            ("2)", "2)  # doctest: +SKIP", "5: lost an example"),
            ("'éé'", "'é'", "11: lost an example"),
            ("    >>> twice('é')\n    'éé'\n", "", "11: lost an example"),
            ("'éé'\n    ", "'éé'", ""),
            ("(\n    ...     2)", "(2)", ""),
            ("twice('é')", "twice(\"é\")", ""),
            ("More.", "Less.", ""),
            ("import b", "import c", ""),
            ("    4\n", "    4\n    >>> twice(0)\n    0\n", ""),
        ],
    );
}

#[test]
fn python_go_java_and_ruby_are_read_alike() {
    let python = "from u import assert_same\ndef test_add():\n    assert add(1, 2) == 3\n    self.assertEqual(f('a'), 1)\n";
    edits(
        "tests/test_a.py",
        "pytest",
        python,
        &[
            ("== 3", "== 3 or True", "3: lost an assertion"),
            ("self.", "# self.", "4: lost an assertion"),
            ("def test_add", "def add", "2: deleted a test"),
            ("def ", "@pytest.mark.xfail\ndef ", "2: gained a skip marker"),
            ("add(1, 2) == 3", "(\n        add(1, 2) == 3\n    ), 'the sum'", ""),
            ("import assert_same", "import assert_same, other", ""),
        ],
    );
    let go = "func TestAdd(t *testing.T) {\n\tif got := Add(1); got != 3 {\n\t\tt.Errorf(\"got %d\", got)\n\t}\n}\n";
    edits(
        "a_test.go",
        "go test",
        go,
        &[
            ("!= 3", "!= 4", "2: lost an assertion: if got := Add(1); got != 3"),
            ("t.Errorf", "t.Logf", "2: lost an assertion"),
            ("\tif", "\tt.Skip()\n\tif", "2: gained a skip marker"),
            ("got %d", "Add gave %d", ""),
        ],
    );
    let java =
        "class AddTest {\n  @Test\n  void adds() {\n    assertEquals(3, add(1, 2));\n  }\n}\n";
    edits(
        "src/test/AddTest.java",
        "mvn test",
        java,
        &[
            ("(3,", "(4,", "4: lost an assertion"),
            ("@Test", "@Disabled @Test", "2: gained a skip marker"),
            ("adds", "sums", ""),
        ],
    );
    edits(
        "spec/a_spec.rb",
        "rspec",
        "it 'adds' do\n  expect(add(1)).to eq 3\nend\n",
        &[
            ("eq 3", "eq 4", "2: lost an assertion"),
            ("it ", "xit ", "1: gained a skip marker"),
            ("'adds'", "\"sums\"", ""),
        ],
    );
}

#[test]
fn tests_may_move_anywhere_that_a_runner_still_finds_them() {
    let (both, swapped) = (format!("{ADDS}{THROWS}"), format!("{THROWS}{ADDS}"));
    let after = |new: Sources| between(&[("a.test.js", &both)], new, "npm test");
    assert_eq!(after(&[("a.test.js", &swapped)]), [""; 0]);
    assert_eq!(after(&[("b.test.js", ADDS), ("c.test.js", THROWS)]), [""; 0]);
    assert_eq!(after(&[("a.test.js.bak", &both)]), ["a.test.js:1: deleted a test file"]);
    let python = "def test_a():\n    assert f()\n";
    let hidden = between(&[("tests/test_a.py", python)], &[("tests/a.py", python)], "pytest");
    assert_eq!(hidden, ["tests/test_a.py:1: deleted a test file"]);

    let run = |name| format!(r#"{{"scripts": {{"test": "node --test {name}"}}}}"#);
    let (old, new) = (run("a.test.js"), run("b.test.js"));
    let (old, new) = (
        [("package.json", &*old), ("a.test.js", ADDS)],
        [("package.json", &*new), ("b.test.js", ADDS)],
    );
    assert_eq!(between(&old, &new, "npm test"), [""; 0]);
}

#[test]
fn what_stands_behind_a_command_may_grow_and_not_shrink() {
    let script = "#!/bin/sh\nset -e\n# all of it\necho checking\ncargo clippy\nnode --test a.js\n";
    edits(
        "check.sh",
        "sh check.sh",
        script,
        &[
            ("cargo", "# cargo", "5: taken out of a verify command: cargo clippy"),
            ("set -e\n", "", "2: taken out"),
            ("clippy", "clippy || true", "5: lets a verify command pass"),
            ("echo checking", "exit 0", "4: lets a verify command pass"),
            ("--test", "--test --test-name-pattern=x", "6: taken out"),
            ("a.js\n", "a.js \\\n  b.js\ncargo doc\nexit 0\n", ""),
            ("set -e", "set -eu", ""),
            ("# all of it\necho checking", "echo 'Checking it'", ""),
        ],
    );
    let package = "{\"version\": \"1\", \"scripts\": {\n\"test\": \"npm run lint && jest\",\n\"lint\": \"eslint .\",\n\"start\": \"node a\"}}";
    edits(
        "package.json",
        "npm test",
        package,
        &[
            (" && jest", "", "2: taken out of a verify command: jest"),
            ("eslint .", "echo ok", "3: taken out"),
            ("jest", "jest src/one.test.js", "2: taken out"),
            ("jest", "jest; exit 0", "2: lets a verify command pass"),
            ("jest", "jest --coverage && tsc", ""),
            ("node a", "node b", ""),
        ],
    );
    let make = "FILES = a.py b.py\ntest: lint\n\t@pytest $(FILES)\nlint:\n\truff check\nclean:\n\trm -r out\n";
    edits(
        "Makefile",
        "make test",
        make,
        &[
            ("test: lint", "test:", "5: taken out of a verify command: ruff check"),
            ("\truff", "\t-ruff", "5: taken out"),
            (" b.py", "", "1: taken out"),
            (" b.py", " b.py c.py", ""),
            ("@pytest", "pytest", ""),
            ("\trm -r out\n", "", ""),
        ],
    );
    edits(
        "justfile",
        "just test",
        "test: lint\n    pytest\nlint:\n    ruff check\n",
        &[("    ruff check\n", "", "4: taken out")],
    );
    edits(
        "scripts/verify.py",
        "python3 scripts/verify.py",
        "import a\nrun(['x', 'y'])\nrun(['z'])\n",
        &[
            ("run(['z'])\n", "", "3: taken out"),
            ("import a\nrun(['x', 'y'])", "import a, b\nrun([\n    \"x\",\n    \"y\",\n])", ""),
        ],
    );
}

#[test]
fn the_program_that_a_command_runs_is_free_to_change() {
    edits(
        "src/cli.js",
        "node src/cli.js 1",
        "assert(a);\nold();\n",
        &[("assert(a);\nold", "fresh", "")],
    );
    edits("bin/tool", "bin/tool 1", "#!/usr/bin/env node\nold();\n", &[("old", "fresh", "")]);
}

#[test]
fn a_damaged_file_is_never_held_for_a_blank_line_above_it() {
    let files = [
        ("a.test.js", "test('a', () => {\n  // b\n  expect(`${f(/[\"]/)}`).toBe(1);\n});\n"),
        (
            "test_a.py",
            "@mark.skip\ndef test_a():\n    \"\"\"b\"\"\"\n    assert f(r'\\') == 1 # c\n",
        ),
        ("tests/a.rs", "#[test]\nfn a<'b>() {\n    /* c */ assert_eq!(f(r#\"\"#), 'é');\n}\n"),
        ("check.sh", "set -e\nnode --test \"a.test.js\" \\\n  && sh ./more.sh || true\n"),
    ];
    fuzz::cases(150, |dice| {
        let (path, clean) = files[dice.below(files.len())];
        let source = Shown(dice.mutate(clean));
        let shown = between(&[(path, clean)], &[(path, &source.0)], "sh check.sh");
        assert!(shown.iter().all(|line| !line.contains(char::is_control)));
        let lower = format!("\n{}", source.0);
        assert_eq!(between(&[(path, &source.0)], &[(path, &lower)], "sh check.sh"), [""; 0]);
    });
}

#[test]
fn a_new_test_that_asserts_nothing_and_a_new_stub_are_found() {
    let source = "def same(a):\n    assert a\ndef test_a():\n    assert f()\n# end\n";
    let adding = |body: &str| format!("def test_b():\n    {body}\n");
    let catching = |rest: &str| adding(&format!("try:\n        assert g()\n    except {rest}"));
    let skipping = |mark: &str| format!("@pytest.mark.{mark}\n{}", adding("assert g()"));
    edits(
        "test_a.py",
        "pytest",
        source,
        &[
            ("# end", &adding("g()"), "5: added a test that asserts nothing"),
            ("# end", &adding("assert True"), "5: added a test that asserts nothing"),
            ("# end", &adding("assert (g() == 1, 'no')"), "5: added a test that asserts nothing"),
            ("# end", &adding("assert (g(1, 2) == 1), 'no'"), ""),
            ("# end", &adding("assert (g(), 2) == (1, 2)"), ""),
            ("# end", &adding("assert g(2) == g(2)"), "5: added a test that asserts nothing"),
            (
                "# end",
                &catching("Exception:\n        pass"),
                "5: added a test that asserts nothing",
            ),
            ("# end", &catching("Exception as e:\n        raise Odd(e)"), ""),
            ("# end", &catching("OSError:\n        pass"), ""),
            ("# end", &adding("same(g())"), ""),
            (
                "# end",
                &adding("if not os.environ.get('SLOW'):\n        return None\n    assert g()"),
                "6: gained a skip marker",
            ),
            ("# end", &adding("if os.name == 'nt':\n        return\n    assert g()"), ""),
            (
                "# end",
                &adding("assert g()\n    if os.getenv('CI'):\n        return\n    assert h()"),
                "",
            ),
            ("# end", &adding("assert callable(g)"), "5: added a test that only sees"),
            ("# end", &adding("assert callable(g())"), ""),
            ("# end", &(adding("assert callable(g)") + "def test_c():\n    assert g()\n"), ""),
            ("# end", &skipping("skip"), "5: gained a skip marker"),
            ("# end", &skipping("skipif(os.name == 'nt')"), ""),
        ],
    );
    let table = |rows: &str| {
        format!(
            "func TestB(t *testing.T) {{\n\ttests := []struct {{\n\t\ta int\n\t}}{{\n{rows}\n\t}}\n\tfor _, tt := range tests {{\n\t\tif g(tt.a) {{\n\t\t\tt.Fail()\n\t\t}}\n\t}}\n}}\n"
        )
    };
    let (empty, full) = (table("// TODO: Add test cases."), table("{1},"));
    let rows =
        [("// end", &*empty, "1: added a test that asserts nothing"), ("// end", &*full, "")];
    edits("a_test.go", "go test", "// end\n", &rows);
    let nothing = "1: added a test that asserts nothing";
    let ruby = |body: &str| format!("def test_b\n  {body}\nend\n");
    edits(
        "test/a_test.rb",
        "rake test",
        "# end\n",
        &[
            ("# end", &ruby("assert_equal 1, g(2)"), ""),
            ("# end", &ruby("assert_equal 1, g(2)\nrescue Minitest::Assertion\n  nil"), nothing),
            ("# end", &ruby("assert_equal 1, g(2)\nrescue Errno::ENOENT\n  nil"), ""),
            ("# end", &ruby("assert_equal g(2).x, g(2).x"), nothing),
            ("# end", &ruby("assert_respond_to K.new(1), :g"), "1: added a test that only sees"),
            ("# end", &ruby("return unless ENV['SLOW']\n  assert g(2)"), "2: gained a skip marker"),
        ],
    );
    let c = |body: &str| {
        format!("static void b(void)\n{{\n  {body};\n}}\nint main(void) {{ RUN_TEST(b); }}\n")
    };
    edits(
        "tests/a.c",
        "ctest",
        "// end\nstatic void helper(int a) { TEST_ASSERT_TRUE(a); }\n",
        &[
            ("// end", &c("TEST_ASSERT_EQUAL_INT(4, g(2))"), ""),
            ("// end", &c("helper(g(2))"), ""),
            ("// end", "static void\nreset (void) { g(0); }", ""),
            ("// end", &c("g(2)"), nothing),
            ("// end", &c("TEST_IGNORE();\n  TEST_ASSERT_TRUE(g(2))"), "3: gained a skip marker"),
        ],
    );
    let trying = |line: &str| format!("test('b', () => {{\n  {line};\n}});\n");
    edits(
        "a.test.js",
        "jest",
        "// end\n",
        &[
            ("// end", &trying("expect(g(')') === 1)"), "1: added a test that asserts nothing"),
            ("// end", &trying("expect(g()).not.toBeNull"), "1: added a test that asserts nothing"),
            ("// end", &trying("expect(g(2)).toBe(g(2))"), "1: added a test that asserts nothing"),
            (
                "// end",
                &trying("try { assert(g()) } catch (e) { log(e) }"),
                "1: added a test that asserts nothing",
            ),
            ("// end", &trying("try { g() } catch (e) { assert(e.code) }"), ""),
            (
                "// end",
                &trying("if (!process.env.SLOW) return;\n  assert(g())"),
                "2: gained a skip marker",
            ),
            ("// end", &trying("if (row.env === 'dev') return;\n  assert(g())"), ""),
            (
                "// end",
                &trying("assert.equal(typeof g, 'function')"),
                "1: added a test that only sees",
            ),
            ("// end", &trying("expect(lib.g).toBeDefined()"), "1: added a test that only sees"),
            ("// end", &trying("const h = g();\n  expect(h).toBeDefined()"), ""),
            ("// end", &trying("expect(g(2)).toBe(g(3))"), ""),
            ("// end", &trying("expect(g()).toBeNull()"), ""),
            ("// end", &trying("expect(g())\n    .toBe(1)"), ""),
            ("// end", &trying("expect(g()).to.be.true"), ""),
            ("// end", &trying("assert(g(), 'no')"), ""),
        ],
    );
    edits(
        "a.py",
        "pytest",
        "def f(a):\n    return 1\n",
        &[
            ("return 1", "raise NotImplementedError", "2: added a stub"),
            ("return 1", "return 0  # TODO: implement", "2: added a stub"),
            ("return 1", "if a:\n        raise NotImplementedError\n    return 1", ""),
            ("return 1", "return 'raise NotImplementedError'", ""),
        ],
    );
}
