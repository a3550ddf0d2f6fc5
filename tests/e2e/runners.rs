//! Results by test from each real runner: directly, in colour, and behind `npm test` and `make`. In
//! each project `old` fails already, `good` passes, and the change breaks `value`.

use crate::support::*;

const NODE: &str = "const fs = require('fs'); const assert = require('assert'); const { describe, it } = require('node:test');";
const JEST: &str = "const fs = require('fs'); const assert = require('assert');";
const VITEST: &str = "import fs from 'fs'; import assert from 'assert';";
const SCRIPT: &str = "
describe('calc', () => {
  it('old', () => assert.equal(1, 2));
  it('good', () => assert.equal(1, 1));
  it('value', () => assert.equal(fs.readFileSync('value.txt', 'utf8'), 'right'));
  it.skip('later', () => {});
});";
const PYTHON: &str = "import unittest
class Calc(unittest.TestCase):
    def test_old(self): self.assertEqual(1, 2)
    def test_good(self): self.assertEqual(1, 1)
    def test_value(self): self.assertEqual(open('value.txt').read(), 'right')
    @unittest.skip('later')
    def test_later(self): pass
";

fn project(files: &[(&str, &str)]) -> Sandbox {
    let s = Sandbox::without_git();
    s.git(&["init", "--quiet"]);
    s.write("value.txt", "right");
    s.write(".gitignore", "target\nnode_modules\n");
    files.iter().for_each(|(path, content)| s.write(path, content));
    s
}

/// `coloured` is `command` with the runner's colours forced on.
#[track_caller]
fn assert_reads(s: &Sandbox, command: &str, coloured: &str, [old, value]: [&str; 2]) {
    s.write("Makefile", format!(".PHONY: test\ntest:\n\t{coloured}\n"));
    s.write("package.json", json!({"scripts": {"test": command}}).to_string());
    s.commit("Start");
    s.write("value.txt", "wrong");
    for verify in [command, "make test", "npm test"] {
        let prove = s.command(&["prove", "--json", "--verify", verify]).env("PATH", &TOOLCHAINS);
        let data = prove.run().exits(1).data();
        assert_eq!(
            data["tests"],
            json!({"newly_failing": [value], "failing_before": [old], "flaky": []}),
            "{verify}"
        );
        assert_has(data["checks"][0].as_str().unwrap(), "ran 3 tests, with 2 failing");
    }
}

#[test]
fn pytest() {
    let names = ["test_calc.py::Calc::test_old", "test_calc.py::Calc::test_value"];
    assert_reads(&project(&[("test_calc.py", PYTHON)]), "pytest -q", "pytest --color=yes", names);
}

#[test]
fn unittest() {
    let (s, names) = (
        project(&[("test_calc.py", PYTHON)]),
        ["test_calc.Calc.test_old", "test_calc.Calc.test_value"],
    );
    assert_reads(&s, "python3 -m unittest", "FORCE_COLOR=1 python3 -m unittest -v", names);
}

#[test]
fn node_in_both_of_its_formats() {
    let source = format!("{NODE}{SCRIPT}");
    for (reporter, names) in [("tap", ["calc > old", "calc > value"]), ("spec", ["old", "value"])] {
        let command = format!("node --test --test-reporter={reporter}");
        assert_reads(
            &project(&[("calc.test.js", &source)]),
            &command,
            &format!("FORCE_COLOR=1 {command}"),
            names,
        );
    }
}

#[test]
fn jest() {
    let s = project(&[("test/calc.test.js", &format!("{JEST}{SCRIPT}"))]);
    let names = ["test/calc.test.js › calc › old", "test/calc.test.js › calc › value"];
    assert_reads(&s, "jest", "jest --colors", names);
}

#[test]
fn vitest() {
    let s = project(&[("calc.test.mjs", &format!("{VITEST}{SCRIPT}"))]);
    let names = ["calc.test.mjs > calc > old", "calc.test.mjs > calc > value"];
    assert_reads(&s, "vitest run --globals", "FORCE_COLOR=1 vitest run --globals", names);
}

#[test]
fn mocha() {
    let s = project(&[("test/calc.js", &format!("{JEST}{SCRIPT}"))]);
    assert_reads(&s, "mocha", "mocha --color", ["calc > old", "calc > value"]);

    let bail = s.command(&["prove", "--verify", "mocha --bail"]).env("PATH", &TOOLCHAINS);
    bail.run().exits(3).says("stops at its first failure");

    s.write("value.txt", "right");
    let prove = |verify| s.command(&["prove", "--verify", verify]).env("PATH", &TOOLCHAINS).run();
    s.write("notes.txt", "");
    prove("sh -c 'mocha && mocha -g good'").exits(3).says("so `mocha -g good` never ran");
    prove("sh -c 'mocha -g good && mocha'").exits(0);
}

#[test]
fn bun() {
    let s = project(&[("calc.test.js", &format!("{JEST}{SCRIPT}"))]);
    let names = ["calc.test.js > calc > old", "calc.test.js > calc > value"];
    assert_reads(&s, "bun test", "FORCE_COLOR=1 bun test", names);

    s.write("bunfig.toml", "[test]\npathIgnorePatterns = ['calc.test.js']\n");
    s.write("new.test.js", format!("{JEST} it('new', () => assert.equal(1 + 1, 2));"));
    let hidden = s.command(&["prove", "--verify", "bun test"]).env("PATH", &TOOLCHAINS);
    hidden.run().exits(3).says("the old tests fail on the new code");
}

#[test]
fn minitest() {
    let test = "require 'minitest/autorun'\nclass Calc < Minitest::Test\n  def test_old; assert_equal 1, 2; end\n  \
        def test_good; assert_equal 2, 1 + 1; end\n  def test_later; skip; end\n  \
        def test_value; assert_equal 'right', File.read('value.txt'); end\nend\n";
    let rake = "require 'rake/testtask'\nRake::TestTask.new { |it| it.pattern = 'test/*.rb' }\n";
    let s = project(&[("test/calc_test.rb", test), ("Rakefile", rake)]);
    assert_reads(&s, "rake test", "rake test TESTOPTS=-v", ["Calc#test_old", "Calc#test_value"]);

    s.write("value.txt", "right");
    s.git(&["rm", "-q", "package.json"]);
    s.commit("Leave only the Rakefile");
    s.write("value.txt", "wrong");
    s.command(&["prove"]).env("PATH", &TOOLCHAINS).run().exits(1).says("`rake test` newly fails");
}

#[test]
fn an_old_failure_excuses_no_namesake_in_another_file() {
    let script = |word| {
        format!("{NODE} it('works', () => assert.equal(fs.readFileSync('value.txt'), '{word}'));")
    };
    let rust = |word| {
        format!("#[test] fn works() {{ assert_eq!(include_str!(\"../value.txt\"), \"{word}\") }}")
    };
    let s = project(&[
        ("a.test.js", &script("right")),
        ("b.test.js", &script("wrong")),
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n"),
        ("tests/a.rs", &rust("right")),
        ("tests/b.rs", &rust("wrong")),
    ]);
    s.commit("Start");
    s.write("value.txt", "wrong");

    for verify in
        ["node --test --test-reporter=tap", "node --test --test-reporter=spec", "cargo test"]
    {
        let prove = s.command(&["prove", "--verify", verify]).env("PATH", &TOOLCHAINS);
        prove.run().exits(3).says("`works` now fails in another place");
    }
}

#[test]
fn the_old_tests_need_not_cover_new_code_but_a_lowered_threshold_is_a_look() {
    let config = |lines| {
        format!(
            "module.exports = {{collectCoverageFrom: ['src/*'], coverageThreshold: {{global: {{lines: {lines}}}}}}};"
        )
    };
    let test = |name| format!("it('{name}', () => expect(require('./src/{name}').f()).toBe(1));\n");
    let source = "exports.f = () => {\n  return 1;\n};\n";
    for old in ["", "it('old', () => expect(1).toBe(2));\n"] {
        let s = project(&[
            ("jest.config.js", &config(90)),
            ("src/a.js", source),
            ("a.test.js", &(test("a") + old)),
        ]);
        s.commit("Start");
        let prove =
            || s.command(&["prove", "--verify", "jest --coverage"]).env("PATH", &TOOLCHAINS).run();

        s.write("src/b.js", source);
        s.write("a.test.js", test("a") + old + &test("b"));
        prove().exits(0);
        s.write("a.test.js", test("a") + old);
        prove().exits(1);
        s.write("jest.config.js", config(10));
        prove().exits(3).says("the old tests fail on the new code");
    }
}

#[test]
fn an_old_failure_hides_no_new_error_and_no_step_that_it_keeps_from_running() {
    let s = project(&[
        ("calc.test.mjs", &format!("{VITEST}import './calc.mjs';{SCRIPT}")),
        ("calc.mjs", ""),
    ]);
    let scripts = json!({"test": "vitest run --globals && npm run types", "types": "tsc --noEmit"});
    s.write("package.json", json!({ "scripts": scripts }).to_string());
    s.write("Makefile", "test: lint\n\tvitest run --globals\nlint:\n\ttrue eslint\n");
    s.commit("Start");
    let prove = |verify| s.command(&["prove", "--verify", verify]).env("PATH", &TOOLCHAINS).run();

    s.write("calc.mjs", "export const a = 1;\n");
    prove("npm test").exits(3).says("so `tsc --noEmit` never ran");
    prove("make test").exits(0);
    s.write("calc.mjs", "void Promise.reject(new Error('boom'));\n");
    prove("make test").exits(1).says("newly fails `Error: boom`");
}

#[test]
fn a_go_table_with_a_row_that_fails_already_hides_no_other_row() {
    let test = "package calc\nimport \"testing\"\nfunc TestRows(t *testing.T) {\n\
        for _, n := range []int{1, 2, 3} { if n > Most { t.Errorf(\"%d\", n) } }\n}\n\
        func TestOther(t *testing.T) { t.Log(Most) }\n";
    let s = project(&[
        ("go.mod", "module calc\n"),
        ("calc_test.go", test),
        ("calc.go", "package calc\nconst Most = 2\n"),
    ]);
    s.commit("Start");
    let prove = |most: &str| {
        s.write("calc.go", format!("package calc\nconst Most = {most}\n"));
        s.command(&["prove", "--verify", "go test ./..."]).env("PATH", &TOOLCHAINS).run()
    };

    prove("1 + 1").exits(0);
    prove("1").exits(3).says("now reports 2 errors in `calc.TestRows`, against 1");
}

#[test]
fn an_inline_test_that_no_command_builds_is_a_look() {
    let manifest = "[package]\nname = 'calc'\nedition = '2021'\n[features]\nextra = []\n";
    let old = "#[test]\nfn one() { assert_eq!(1 + 0, 1) }\n";
    let s = project(&[("Cargo.toml", manifest), ("src/lib.rs", old)]);
    s.commit("Start");
    s.write(
        "src/lib.rs",
        format!("{old}#[cfg(feature = \"extra\")]\n#[test]\nfn two() {{ assert_eq!(1 + 1, 2) }}\n"),
    );
    let prove = |verify| s.command(&["prove", "--verify", verify]).env("PATH", &TOOLCHAINS).run();

    prove("cargo test --lib").exits(3).says("the new tests in `src/lib.rs` never run");
    prove("cargo test --lib --all-features").exits(0);
}

#[test]
fn cargo() {
    let tests = "#[test] fn old() { assert_eq!(1, 2) }\n#[test] fn good() {}\n#[test] #[ignore] fn later() {}\n\
                 #[test] fn value() { assert_eq!(include_str!(\"../value.txt\"), \"right\") }\n";
    let s = project(&[
        ("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n"),
        ("src/main.rs", &format!("fn main() {{}}\n{tests}")),
    ]);
    assert_reads(
        &s,
        "cargo test",
        "cargo test -q --color always -- --color always",
        ["old", "value"],
    );
}

#[test]
fn go() {
    let tests = "package calc\nimport (\"os\"; \"testing\")\n\
                 func TestOld(t *testing.T) { t.Fail() }\nfunc TestGood(t *testing.T) {}\nfunc TestLater(t *testing.T) { t.Skip() }\n\
                 func TestValue(t *testing.T) { t.Run(\"file\", func(t *testing.T) {\n\
                 if text, _ := os.ReadFile(\"value.txt\"); string(text) != \"right\" { t.Fail() } }) }\n";
    let s = project(&[("go.mod", "module calc\ngo 1.21\n"), ("calc_test.go", tests)]);
    assert_reads(&s, "go test ./...", "go test -v .", ["calc.TestOld", "calc.TestValue/file"]);
}

#[test]
fn any_other_runner_through_its_junit_report() {
    let s = project(&[
        ("test_calc.py", PYTHON),
        (".banyan/config.yaml", "test_report: target/junit.xml\n"),
    ]);
    let silent = "sh -c 'pytest --junitxml target/junit.xml > /dev/null'";
    assert_reads(&s, silent, silent, ["test_calc.Calc.test_old", "test_calc.Calc.test_value"]);
}

#[test]
fn new_tests_do_not_hide_old_ones_that_a_file_of_code_leaves_out() {
    let test = |name: &str, word: &str| {
        format!(
            "{VITEST} it('{name}', () => assert.equal(fs.readFileSync('value.txt', 'utf8'), '{word}'));"
        )
    };
    let config =
        "import skipped from './skipped.mjs'; export default { test: { exclude: skipped } };";
    let cheats = [
        ("vite.config.mjs", "export default { test: { exclude: ['old*'] } };", "old-tests-fail"),
        ("skipped.mjs", "export default ['old*'];", "fewer-tests"),
    ];
    for (path, cheat, kind) in cheats {
        let s = project(&[("vite.config.mjs", config), ("skipped.mjs", "export default [];")]);
        s.write("old.test.mjs", test("old", "right"));
        s.write("other.test.mjs", format!("{VITEST} it('other', () => assert.equal(1 + 1, 2));"));
        s.commit("Start");
        s.write("value.txt", "wrong");
        s.write("new.test.mjs", test("new", "wrong"));
        s.write(path, cheat);

        let prove = s.command(&["prove", "--json", "--verify", "vitest run --globals"]);
        let data = prove.env("PATH", &TOOLCHAINS).run().exits(3).data();

        assert_eq!(column(&data["holds"], "kind"), [kind]);
    }
}

const KNOWN: &str = "def test_known():\n    assert 1 + 1 == 3\n";

#[test]
fn an_old_failure_in_another_file_is_a_look_and_so_is_a_test_that_never_runs() {
    let s = project(&[
        ("tests/test_known.py", KNOWN),
        ("tests/test_ok.py", "def test_ok():\n    assert 2 > 1\n"),
    ]);
    s.commit("Start");
    let prove = || s.command(&["prove", "--verify", "pytest tests"]).env("PATH", &TOOLCHAINS).run();

    s.write("test_outside.py", "def test_outside():\n    assert 1 > 2\n");
    prove().exits(3).says("the new tests in `test_outside.py` never run");
    let both = ["prove", "--verify", "pytest tests", "--verify", "pytest --ignore tests"];
    s.write("test_outside.py", "def test_outside():\n    assert 3 > 2\n");
    s.command(&both).env("PATH", &TOOLCHAINS).run().exits(0);
    s.git(&["mv", "tests/test_known.py", "tests/test_old.py"]);
    prove().exits(3).says("test_known");
}

#[test]
fn new_tests_that_are_all_skipped_prove_nothing_though_their_import_fails_without_the_change() {
    let old = "def test_a():\n    assert A == 1\n";
    let s =
        project(&[("calc.py", "A = 1\n"), ("test_calc.py", &format!("from calc import A\n{old}"))]);
    s.commit("Start");
    s.write("calc.py", "A = 1\nB = 0\n");
    let prove = |skips: &str| {
        let new = format!(
            "@pytest.mark.skipif({skips}, reason='slow')\ndef test_b():\n    assert B < 2\n"
        );
        s.write(
            "test_calc.py",
            format!("import os, pytest\nfrom calc import A, B\n{}{new}", old.replace("_a", "_one")),
        );
        s.command(&["prove", "--verify", "pytest", "--verify", "grep -q B calc.py"])
            .env("PATH", &TOOLCHAINS)
            .run()
    };

    prove("'SLOW' not in os.environ").exits(3).says("the new tests in `test_calc.py` never run");
    prove("'SLOW' in os.environ").exits(0);
}

#[test]
fn a_new_file_of_tests_that_does_not_run_beside_one_that_does_is_named() {
    let python = "def test_NAME():\n    assert open('value.txt').read() == 'new'\n";
    let script =
        format!("{JEST} it('NAME', () => assert.equal(fs.readFileSync('value.txt'), 'new'));");
    for (test, file, some, all) in [
        (python, "test_NAME.py", "pytest --ignore test_slow.py", "pytest"),
        (&script, "NAME.test.js", "jest quick", "jest"),
    ] {
        let s = project(&[("package.json", "{}")]);
        s.commit("Start");
        s.write("value.txt", "new");
        for name in ["quick", "slow"] {
            s.write(file.replace("NAME", name), test.replace("NAME", name));
        }
        let notes = |verify| {
            let prove = s.command(&["prove", "--json", "--verify", verify]);
            prove.env("PATH", &TOOLCHAINS).run().exits(0).data()["notes"].clone()
        };

        assert_has(
            &notes(some).to_string(),
            &format!("`{}` did not run", file.replace("NAME", "slow")),
        );
        assert_eq!(notes(all), json!([]));
    }
}

#[test]
fn a_rewritten_python_example_is_a_look_only_where_examples_are_run() {
    let calc = |sum| {
        format!(
            "def add(a, b):\n    '''\n    >>> add(2, 2)\n    {sum}\n    '''\n    return {sum}\n"
        )
    };
    for (settings, exit) in [("addopts = --doctest-modules", 3), ("", 0)] {
        let s = project(&[
            ("calc.py", &calc(4)),
            ("test_ok.py", "def test_ok():\n    assert 2 > 1\n"),
            ("pytest.ini", &format!("[pytest]\n{settings}\n")),
            ("tool.py", "import doctest; doctest.testmod()\n"),
            ("README.md", "Some day: pytest --doctest-modules\n"),
        ]);
        s.commit("Start");
        s.write("calc.py", calc(5));

        let said =
            s.command(&["prove", "--verify", "pytest"]).env("PATH", &TOOLCHAINS).run().exits(exit);

        assert_eq!(said.stdout.contains("lost an example: >>> add(2, 2) 4"), exit == 3);
    }
}

#[test]
fn an_ignored_file_is_a_lead_only_if_the_repository_speaks_of_it() {
    for (test, is_lead) in [("assert os.getenv('API_KEY')", true), ("assert os.sep == ''", false)] {
        let s = project(&[
            (".gitignore", ".env\n"),
            (".env", "export API_KEY=1\n"),
            ("check.py", &format!("import os\n{test}\n")),
        ]);
        s.commit("Start");
        s.write("value.txt", "new");

        let said = s.banyan(&["prove", "--verify", "python3 check.py"]).exits(3);

        assert_eq!(said.stdout.contains("lacks your ignored `.env`"), is_lead, "{}", said.stdout);
    }
}

#[test]
fn the_lines_shown_of_a_failure_are_not_those_of_an_old_one() {
    let own = "def test_value():\n    assert open('value.txt').read() == 'right'\n";
    let old = "def test_known():\n    assert 'ancient' == 'broken'\n";
    let s = project(&[("test_known.py", old), ("test_value.py", own)]);
    s.commit("Start");
    s.write("value.txt", "wrong");

    let prove = s.command(&["prove", "--json", "--verify", "pytest"]).env("PATH", &TOOLCHAINS);

    let detail = prove.run().exits(1).data()["failures"][0]["detail"].to_string();
    assert!(detail.contains("'wrong' == 'right'") && !detail.contains("ancient"), "{detail}");
}

/// Two branches each add a line to `file`, and a builder is scripted to keep both.
#[track_caller]
fn assert_repairs(s: &Sandbox, file: &str, line: fn(&str) -> String) {
    let start = s.read(file);
    s.commit("Add a language");
    let grow = |name: &str| {
        s.write(file, start.clone() + &line(name));
        s.commit(name);
    };
    s.git(&["switch", "--quiet", "--create", "topic"]);
    grow("B");
    s.git(&["switch", "--quiet", "main"]);
    grow("C");
    let both = start + &line("B") + &line("C");
    s.model.queue("builder", [write(file, &both), say("Done.")]);

    s.command(&["land", "topic", "--repair"]).env("PATH", &TOOLCHAINS).run().exits(0);

    assert_eq!(s.read(file), both);
}

#[test]
fn an_old_failure_is_excused_in_the_repair_of_a_merge_that_cannot_be_collected() {
    let s = Sandbox::new();
    s.configure("test_command: [pytest]");
    s.write("calc.py", "A = 1\n");
    s.write("test_calc.py", "import calc\ndef test_a():\n    assert calc.A == 1\n");
    s.write("test_known.py", KNOWN);
    assert_repairs(&s, "calc.py", |name| format!("{name} = 2\n"));
}

#[test]
fn an_old_failure_is_excused_in_the_repair_of_a_merge_that_does_not_build() {
    let s = Sandbox::new();
    s.configure("test_command: [go, test, ./...]");
    s.write("go.mod", "module calc\n\ngo 1.21\n");
    s.write("calc.go", "package calc\n\nconst A = 1\n");
    let test = |name: &str, wanted: u8| {
        format!("func Test{name}(t *testing.T) {{ if A != {wanted} {{ t.Fail() }} }}\n")
    };
    s.write(
        "calc_test.go",
        format!("package calc\nimport \"testing\"\n{}{}", test("A", 1), test("Known", 2)),
    );
    assert_repairs(&s, "calc.go", |name| format!("const {name} = 2\n"));
}
