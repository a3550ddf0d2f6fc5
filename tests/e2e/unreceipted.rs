//! A test that is lost from the user's tree, by no unit's doing, makes a driven run wait.

use crate::parallel::builders;
use crate::support::*;

const TESTS: &str = "test/add.test.mjs";

fn with_hook(body: &str) -> Sandbox {
    let s = Sandbox::new();
    s.write(TESTS, test_source("add") + "test('zero', () => assert.equal(add(0, 0), 0));\n");
    s.commit("Test zero");
    s.git_hook("pre-commit", body);
    s
}

#[track_caller]
fn assert_waits(s: &Sandbox, jobs: &str) {
    let run = s.build(&[unit("U1", "mul")], &["--jobs", jobs, "--commit"]).run();
    run.exits(3).says("outside every unit").says("deleted a test: 'zero'");
    s.banyan(&["approve"]).exits(0);
}

#[test]
fn a_hook_that_tidies_the_file_does_not_hide_the_loss() {
    let s = with_hook(&format!("echo '// tidied' >> {TESTS}"));
    let theirs = s.path(TESTS);
    builders(&s, move |name| {
        std::fs::write(&theirs, test_source("add")).unwrap();
        implement(name)
    });

    assert_waits(&s, "2");
}

#[test]
fn a_hook_may_itself_be_what_takes_the_test_out() {
    for jobs in ["1", "2"] {
        let s = with_hook(&format!("grep -v zero {TESTS} > rest; mv rest {TESTS}"));
        builders(&s, implement);

        assert_waits(&s, jobs);
    }
}
