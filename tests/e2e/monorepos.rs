//! The tests of a workspace, behind the real npm, pnpm, Yarn and Bun. Package `a` has a test that fails
//! already, and `b` has a namesake that passes.

use crate::support::*;
use crate::toolchains::tool;

fn workspace(install: &str, script: &str, b_needs: Value) -> Sandbox {
    let s = Sandbox::without_git();
    s.git(&["init", "--quiet"]);
    let top = json!({"name": "top", "private": true, "workspaces": ["a", "b", "c"], "scripts": {"test": script}});
    s.write("package.json", top.to_string());
    s.write("pnpm-workspace.yaml", "packages: [a, b, c]\n");
    s.write("c/package.json", json!({"name": "c", "version": "1.0.0"}).to_string());
    s.write(".gitignore", "node_modules\n.yarn\n.pnp.*\n");
    s.write(s.home.join(".npmrc"), "offline=true\nupdate-notifier=false\n");
    s.write(s.home.join(".yarnrc.yml"), "enableNetwork: false\nenableTelemetry: false\n");
    for (name, value, needs) in [("a", 0, json!({})), ("b", 1, b_needs)] {
        let scripts = json!({"test": "node --test --test-reporter=spec"});
        let own =
            json!({"name": name, "version": "1.0.0", "scripts": scripts, "dependencies": needs});
        s.write(format!("{name}/package.json"), own.to_string());
        set(&s, name, value);
        s.write(
            format!("{name}/it.test.js"),
            "const test = require('node:test'), assert = require('assert');
             test('works', () => assert.equal(require('./index.js'), 1));
             test('loads', () => assert.equal(typeof require('./index.js'), 'number'));",
        );
    }
    tool(&s, install, &["install"]);
    s.commit("Start");
    s
}

fn set(s: &Sandbox, package: &str, value: u8) {
    s.write(format!("{package}/index.js"), format!("module.exports = {value};\n"));
}

fn prove(s: &Sandbox, tool: &str) -> Output {
    s.command(&["prove", "--verify", &format!("{tool} run test")]).env("PATH", &TOOLCHAINS).run()
}

#[test]
fn each_packages_tests_are_told_apart() {
    for (tool, script) in [
        ("npm", "npm test --workspaces"),
        ("pnpm", "pnpm -r --no-bail test"),
        ("bun", "bun run --filter '*' test"),
    ] {
        let s = workspace(tool, script, json!({}));
        set(&s, "a", 2);
        prove(&s, tool).exits(0).says("ran 4 tests, with 1 failing");

        set(&s, "a", 1);
        set(&s, "b", 0);
        prove(&s, tool).exits(3).says("`works` now fails in another place");
    }
}

#[test]
fn an_old_failure_hides_no_package_that_it_keeps_from_running() {
    for (tool, script) in
        [("pnpm", "pnpm -r test"), ("yarn", "yarn workspaces foreach -A --exclude top run test")]
    {
        let s = workspace(tool, script, json!({"a": "workspace:*"}));
        set(&s, "b", 0);

        prove(&s, tool).exits(3).says("stops at its first failure");
    }
}

#[test]
fn an_old_failure_hides_no_package_that_fails_with_no_test_to_its_name() {
    for (tool, script) in [("npm", "npm test --workspaces"), ("pnpm", "pnpm -r --no-bail test")] {
        let s = workspace(tool, script, json!({}));
        s.write(
            "b/package.json",
            json!({"name": "b", "version": "1.0.0", "scripts": {"test": "node index.js"}})
                .to_string(),
        );
        s.commit("Only load it");
        s.write("b/index.js", "throw 1;\n");

        prove(&s, tool).exits(3).says("now also fails in `b`");
    }
}
