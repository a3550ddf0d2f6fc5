//! The help, the man page and the generated CLI reference.

use crate::support::*;

#[test]
fn the_first_help_is_one_screen_of_groups_however_it_is_asked_for() {
    let s = Sandbox::without_git();
    let help = s.banyan(&["--help"]).exits(0).stdout;
    assert!(help.lines().count() < 24, "no line is left for the prompt:\n{help}");
    assert!(help.lines().all(|line| line.chars().count() <= 80), "too wide:\n{help}");
    assert_has(&help, "Workflow    run, approve,");
    assert_has(&help, "--root, --run, --as, --json, --jsonl");
    s.banyan(&["-h"]).exits(0).prints(&help);
    s.banyan(&["help"]).exits(0).prints(&help);
    assert_eq!(s.banyan(&[]).exits(2).stderr, help);
    assert_eq!(s.command(&[]).env("BANYAN_RUN", "add-mul").run().exits(2).stderr, help);
}

#[test]
fn a_command_has_its_own_help_with_an_example() {
    let s = Sandbox::without_git();
    for asked in [["help", "unit", "add"], ["unit", "add", "--help"]] {
        s.banyan(&asked).exits(0).says("--depends-on").says("Example: banyan unit add U1");
    }
    s.banyan(&["guard", "--help"]).exits(0).says("Example: banyan guard");
    s.banyan(&["stauts"]).exits(2).says("status");
}

#[test]
fn the_man_page_and_the_reference_are_what_the_binary_prints() {
    let s = Sandbox::without_git();
    for (file, args) in [("man/banyan.1", &["man"][..]), ("docs/cli.md", &["man", "--markdown"])] {
        let printed = s.banyan(args).exits(0).says("banyan unit rollback").stdout;
        assert!(
            printed == s.read(format!("{PROJECT}/{file}")),
            "{file} is out of date. Write both again:\n  \
             cargo run -q -- man > man/banyan.1\n  cargo run -q -- man --markdown > docs/cli.md"
        );
        assert_lacks(&printed, "shown <");
    }
}
