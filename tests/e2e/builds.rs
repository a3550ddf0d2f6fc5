//! A project whose tests run what a build made, with the real CMake and CTest. Its "compiler" copies
//! `value.txt` into the build tree, and refuses a file that is empty.

use crate::support::*;
use crate::toolchains::tool;

const LISTS: &str = r#"cmake_minimum_required(VERSION 3.20)
project(calc NONE)
add_custom_target(value ALL test -s ${CMAKE_SOURCE_DIR}/value.txt COMMAND cp ${CMAKE_SOURCE_DIR}/value.txt built.txt)
option(TESTS "" ON)
if(TESTS)
  enable_testing()
endif()
add_test(NAME good COMMAND true)
add_test(NAME value COMMAND sh ${CMAKE_SOURCE_DIR}/tests/value.sh)
"#;
const BUILD: &str = "cmake -S . -B build && cmake --build build";

fn project(config: &str) -> Sandbox {
    let s = Sandbox::new();
    s.write("CMakeLists.txt", LISTS);
    s.write("tests/value.sh", "! sed -n 's/^wrong/FAIL: /p' built.txt | grep .\n");
    s.write("value.txt", "right\n");
    s.write(".gitignore", "/build\n");
    s.configure(config);
    s.commit("Use CMake");
    s
}

fn prove(s: &Sandbox) -> Output {
    s.command(&["prove", "--base", "HEAD"]).env("PATH", &TOOLCHAINS).run()
}

fn built_by_the_set_up() -> Sandbox {
    project(&format!(
        "test_command: ctest --test-dir build\nworktree_setup: [sh, -c, 'mkdir build && {BUILD}']"
    ))
}

#[test]
fn what_the_set_up_builds_is_built_again_for_each_side() {
    let s = built_by_the_set_up();
    s.write("value.txt", "wrong\n");

    prove(&s).exits(1).says("newly fails `value`");
}

#[test]
fn a_unit_is_checked_on_a_build_of_its_own_work() {
    let s = built_by_the_set_up();
    s.model.queue(
        "builder",
        [write("value.txt", ""), say("Done."), write("value.txt", "wrong\n"), say("Done.")],
    );
    let card = with(
        unit("U1", "mul"),
        json!({"files": ["value.txt"], "verify": [["ctest", "--test-dir", "build"]]}),
    );

    s.build(&[card], &["--isolate"])
        .env("PATH", &TOOLCHAINS)
        .run()
        .exits(1)
        .says("failed with exit 8");

    assert_has(&s.model.last("builder").prompt(), "worktree_setup failed when it ran again");
}

#[test]
fn a_build_tree_of_the_checkouts_is_never_copied() {
    let s = project("test_command: [sh, -c, 'cmake --build build && ctest --test-dir build']");
    s.write(".worktreeinclude", "/build\n");
    s.commit("Take the build along");
    tool(&s, "sh", &["-c", BUILD]);
    s.write("value.txt", "wrong\n");
    let why = "A copy of `build` would build your checkout's code";

    prove(&s).exits(3).says(why);
    s.command(&["run", OBJECTIVE, "--isolate"]).env("PATH", &TOOLCHAINS).run().says(why);

    assert_eq!((s.read("build/built.txt"), s.model.calls("planner")), ("right\n".into(), 0));
}

#[test]
fn ctest_hides_neither_a_new_error_in_an_old_failure_nor_the_loss_of_all_tests() {
    let s = project(&format!("test_command: [sh, -c, '{BUILD} && ctest --test-dir build']"));
    s.write("value.txt", "wrong\n");
    s.commit("Break it");

    s.write("value.txt", "wrong\nright\n");
    s.write("tests/more.c", "void test_more(void) { TEST_ASSERT_TRUE(more()); }\n");
    prove(&s).exits(0).says("ran 2 tests, with 1 failing");
    s.write("value.txt", "wrong\nwrong\n");
    prove(&s).exits(3).says("errors in `value`");
    s.write("value.txt", "wrong\n");
    s.write(
        "CMakeLists.txt",
        format!("{LISTS}add_test(NAME dies COMMAND sh -c \"kill -ABRT $$\")\n"),
    );
    prove(&s).exits(1).says("newly fails `dies`");
    s.write("CMakeLists.txt", LISTS.replace(" ON)", " OFF)"));
    prove(&s).exits(1).says("no longer");
}
