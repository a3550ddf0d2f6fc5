//! A `worktree_setup` that builds. Here that copies `src` to `dist`, where the tests look.

use crate::support::*;

const BUILD: &str = "mkdir -p dist && cp src/* dist";

/// The set-up runs `first`, and then builds.
fn project(first: &str) -> Sandbox {
    let s = Sandbox::new();
    s.write(".gitignore", "dist\ndata\nnode_modules\n*.out\n");
    s.write("data/rows", "mine\n");
    s.write("node_modules/left/index.js", "mine\n");
    s.write("src/value", "right\n");
    s.write("setup.sh", format!("set -e\n{first}\n{BUILD}\n"));
    s.configure("worktree_setup: sh setup.sh");
    s.commit("Build");
    s
}

fn prove(s: &Sandbox, check: &str) -> Output {
    s.banyan(&["prove", "--base", "HEAD", "--verify", &format!("sh -c '{check}'")])
}

const CHECK: &str = "grep right dist/value";

#[test]
fn each_side_has_its_own_build_and_the_checkout_is_untouched_whatever_else_the_set_up_does() {
    for first in [
        "mkdir dist",
        "ln -s \"$BANYAN_CHECKOUT/data\" data",
        "ln -s \"$BANYAN_CHECKOUT/node_modules\" node_modules",
        "rm -r node_modules; ln -s \"$BANYAN_CHECKOUT/node_modules\" node_modules",
        "mkdir node_modules/only-once",
        "touch \"$HOME/outside-the-sandbox\"",
    ] {
        let s = project(first);
        let check = format!("echo theirs > node_modules/left/index.js; {CHECK}");

        s.write("src/value", "right still\n");
        prove(&s, &check).exits(0);
        s.write("src/value", "wrong\n");
        prove(&s, &check).exits(1).says("failed with exit 1");

        let found = s.program("find", &["data", "node_modules", "-type", "l"]).run().stdout;
        assert_eq!(found + &s.read("node_modules/left/index.js"), "mine\n", "{first}");
    }
}

#[test]
fn what_was_built_from_a_deleted_file_is_gone_and_no_source_with_it() {
    let s = project("mkdir -p made; touch made/a.out");
    s.git(&["mv", "src/value", "src/other"]);
    s.write("made/source", "");

    prove(&s, CHECK).exits(1);
    prove(&s, "test -e made/source").exits(0);
}

#[test]
fn a_committed_file_that_the_set_up_would_generate_anew_is_judged_as_it_is() {
    let s = project("cp src/* generated");
    s.write("generated/value", "right\n");
    s.commit("Generate");

    s.write("src/more", "");
    prove(&s, "diff -r generated src").exits(1);
    s.write("generated/more", "");
    s.write("src/value", "new\n");
    prove(&s, "diff -r generated src").exits(1);
}

#[test]
fn a_side_that_does_not_build_fails_its_check_even_where_the_set_up_runs_only_once() {
    let s = project("mkdir node_modules/only-once; cmp src/value tests/wanted");
    s.write("tests/wanted", "right\n");
    s.commit("Want it");
    s.write("src/value", "wrong\n");
    s.write("tests/wanted", "wrong\n");

    prove(&s, "test -e dist/value").exits(3).says("the old tests fail on the new code");
}
