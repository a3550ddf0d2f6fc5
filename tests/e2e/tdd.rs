//! Red, then green, as Banyan sees it for itself.

use crate::receipts::{act, follow, hosted, loose, make};
use crate::support::*;

#[test]
fn a_rust_unit_with_its_tests_in_the_source_file_goes_red_then_green() {
    let s = Sandbox::new();
    s.write("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n");
    s.write(".gitignore", "/target\n");
    s.write("src/lib.rs", "");
    s.commit("Start the crate");
    s.banyan(&["new-run", "calc"]).exits(0);
    let card =
        ["--files", "src/**", "--verify", "cargo test --lib --offline", "--tdd", "new-feature"];
    s.banyan(&[&["unit", "add", "U1"][..], &card].concat()).exits(0);
    act(&s, "start", "U1").exits(0);
    // The scratch home has no toolchain, so the one that built this test comes first.
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let path = format!("{}:{}", toolchain.display(), std::env::var("PATH").unwrap());
    let verify = || s.command(&["unit", "verify", "U1", "--json"]).env("PATH", &path).run();
    let code = "pub fn mul(a: i32, b: i32) -> i32 {\n    a * b\n}\n";
    let (zero, six) = ("    assert_eq!(mul(0, 3), 0);\n", "    assert_eq!(mul(2, 3), 6);\n");
    let test = |body: &str| format!("#[test]\nfn multiplies() {{\n{body}}}\n");

    s.write("src/lib.rs", test(&[zero, six].concat()));
    let red = verify().exits(0).data();
    assert_eq!(red["receipt"]["stage"], "red");
    assert_has(&s.read(s.run_path("receipts/U1-1-1.log")), "cannot find function `mul`");
    assert_eq!(red["receipt"]["by_products"], json!(["Cargo.lock"]));
    act(&s, "finish", "U1").exits(1);

    s.write("src/lib.rs", code.to_owned() + &test(zero));
    verify().exits(3).says("mul(2, 3), 6");

    s.write("src/lib.rs", code.to_owned() + &test(&[zero, six].concat()));
    assert_eq!(verify().exits(0).data()["corrections_left"], 1);
    act(&s, "finish", "U1").exits(0);
}

#[test]
fn a_new_feature_whose_tests_pass_at_once_or_cannot_start_is_not_red() {
    let s = Sandbox::new();
    hosted(&s, json!({"tdd": "new-feature"}));
    make(&s, "mul");
    act(&s, "verify", "U1").exits(1).says("seen to fail first");

    let s = Sandbox::new();
    loose(&s, &["--tdd", "new-feature", "--verify", "./no-such-runner"]);
    s.write(test_path("mul"), test_source("mul"));
    act(&s, "verify", "U1").exits(1).says("no-such-runner");
}

#[test]
fn a_red_does_not_carry_over_to_another_command() {
    let s = Sandbox::new();
    loose(&s, &["--tdd", "new-feature"]);
    s.write(test_path("mul"), test_source("mul"));
    act(&s, "verify", "U1").exits(0);
    s.banyan(&["unit", "set", "U1", "--verify", "true"]).exits(0);
    s.write(source_path("mul"), wrong_source("mul"));

    act(&s, "verify", "U1").exits(1).says("seen to fail first");
}

#[test]
fn tested_code_is_run_before_and_after_its_change() {
    let s = Sandbox::new();
    make(&s, "mul");
    loose(&s, &["--tdd", "modifying-tested-code"]);
    s.banyan(&["unit", "start", "U1"]).exits(0).says("Before any change").says("passed");
    assert_has(&s.read(s.run_path("receipts/U1-before-1.log")), "pass 1");
    s.write(source_path("mul"), source("mul").replace("a * b", "b * a"));

    assert_eq!(act(&s, "verify", "U1").exits(0).data()["phase"], "verified");
}

#[test]
fn the_test_checkpoint_holds_the_code_back_until_a_person_approves_the_tests() {
    let s = Sandbox::new();
    hosted(&s, json!({"tdd": "new-feature", "checkpoint": "test"}));
    s.write(test_path("mul"), test_source("mul"));
    act(&s, "verify", "U1").exits(3);
    act(&s, "verify", "U1").exits(3);

    s.banyan(&["reject", "--feedback", "Cover zero"])
        .exits(0)
        .says("Cover zero")
        .says("tests alone");
    s.write(test_path("mul"), test_source("mul") + "test('0', () => assert.ok(!mul(0, 3)));\n");
    let held = act(&s, "verify", "U1").exits(3);
    let approved = follow(&s, &held, "approve").exits(0).says("make the tests pass");

    s.write(source_path("mul"), source("mul"));
    let green = follow(&s, &approved, "unit verify U1").exits(0);
    assert_eq!(green.data()["corrections_left"], 1);
    follow(&s, &green, "unit finish U1").exits(0);
}

#[test]
fn a_driven_builder_is_asked_for_the_tests_alone_and_then_for_the_code() {
    let s = Sandbox::new();
    s.model.queue("builder", [write(&test_path("mul"), &test_source("mul")), say("Tests.")]);
    let card = with(unit("U1", "mul"), json!({"tdd": "new-feature", "checkpoint": "test"}));

    s.build(&[card], &[]).run().exits(3).says("test checkpoint").says("+test('mul'");

    assert_has(&s.model.last("builder").prompt(), "the tests alone");
    s.model.queue("builder", [write(&source_path("mul"), &source("mul")), say("Code.")]);
    s.banyan(&["approve"]).exits(0);
    assert_has(&s.model.last("builder").prompt(), "make the tests pass");
    assert_eq!(column(&s.state()["units"][0]["receipts"], "stage"), ["red", "green"]);
    assert_lacks(&s.section("Log"), "correction");
}
