//! `init`, `doctor`, and set-up faults: each gets its remedy before any model is called.

use crate::support::*;

/// Asserts that `run` refuses with a remedy and opens no run, and that `doctor` names the same fault.
#[track_caller]
fn assert_refused(s: &Sandbox, code: &str, named: &str) {
    let refused = s.banyan(&["run", OBJECTIVE, "--json"]).exits(2).error(code).says(named);
    assert!(refused.json()["error"]["hint"].is_string(), "{refused}");
    let doctor = s.banyan(&["doctor"]).says(named);
    assert!(matches!(doctor.code, Some(1 | 2)), "{doctor}");
    assert_eq!(s.model.total_calls(), 0);
    assert_eq!(s.run_ids(), [""; 0]);
}

#[test]
fn doctor_names_pi_the_models_and_the_test_command_without_calling_a_model() {
    let s = Sandbox::new();
    s.banyan(&["doctor"])
        .exits(0)
        .says("1.11.0")
        .says("scripted/builder")
        .says("node --test")
        .says("todo  night");
    s.write(CONFIG_PATH, s.read(CONFIG_PATH) + "budget: { max_cost_usd: 5 }\n");
    s.banyan(&["doctor"]).exits(0).says("ok  night");
    assert_eq!(s.model.total_calls(), 0);
}

#[test]
fn init_writes_a_valid_config_and_never_overwrites_one() {
    let s = Sandbox::new();
    let mine = s.read(CONFIG_PATH);
    s.banyan(&["init"]).exits(0);
    assert_eq!(s.read(CONFIG_PATH), mine);

    s.remove(CONFIG_PATH);
    s.commit("Drop the config");
    s.command(&["init"]).cwd(s.path("src")).run().exits(0);
    s.banyan(&["new-run", "first"]).exits(0);
    assert_eq!(s.git(&["status", "--porcelain", "-uall"]), "?? .banyan/config.yaml\n");
}

#[test]
fn a_missing_pi_gets_the_install_command() {
    let s = Sandbox::new();
    s.configure("pi: no-such-pi");
    assert_refused(&s, "DRIVER_MISSING", "npm install");
}

#[test]
fn an_old_pi_gets_the_upgrade_command() {
    let s = Sandbox::new();
    // What npm picks on Node 20 prints its version to stderr.
    s.configure(&format!("pi: '{}'", s.script("old-pi", "echo 0.74.2 >&2")));
    assert_refused(&s, "DRIVER_TOO_OLD", "0.74.2");
}

#[test]
fn a_pi_with_no_model_is_refused() {
    let s = Sandbox::new();
    s.remove(CONFIG_PATH);
    s.remove(s.agent_dir.join("models.json"));
    assert_refused(&s, "NO_MODEL", "model");
}

#[test]
fn a_misspelt_model_of_a_later_step_is_refused_before_the_first() {
    let s = Sandbox::new();
    s.configure("profiles: {builder: {model: nope}}");
    assert_refused(&s, "NO_MODEL", "nope");
}

#[test]
fn a_bad_config_names_its_line() {
    let s = Sandbox::new();
    for (config, named) in [
        ("pi: pi\n\nprofils: {}\n", "profils"),
        ("\u{feff}profiles:\r\n  builder:\r\n    timeout: soon\r\n", "soon"),
    ] {
        s.write(CONFIG_PATH, config);
        assert_refused(&s, "CONFIG_INVALID", named);
        let said = s.banyan(&["run", OBJECTIVE]).exits(2).stderr;
        assert!(said.contains("line 3") || said.contains("config.yaml:3"), "{said}");
    }
}

#[test]
fn a_run_needs_a_repository_with_a_commit() {
    let s = Sandbox::without_git();
    assert_refused(&s, "NO_REPOSITORY", "git init");
    s.git(&["init", "--quiet"]);
    assert_refused(&s, "NO_COMMIT", "git commit");
}

#[test]
fn a_builder_that_cannot_write_is_refused_before_any_model_is_called() {
    let s = Sandbox::new();
    s.configure("profiles: {builder: {workspace: read-only}}");

    s.banyan(&["run", OBJECTIVE]).exits(2).says("profiles.builder.workspace");

    assert_eq!((s.run_ids().len(), s.model.total_calls()), (0, 0));
}

#[test]
fn doctor_tells_an_old_failure_from_a_program_that_no_worktree_has() {
    let s = Sandbox::new();
    s.write("test/old.test.mjs", "import test from 'node:test'; test('old', () => { throw 1 });");
    s.commit("Add a failing test");
    s.banyan(&["doctor", "--run"]).exits(1).says("a run excuses them").says("old");

    s.configure("test_command: [tools/check]\nnotify: [no-such-program]");
    s.write("tools/check", "#!/bin/sh\n");
    s.program("chmod", &["+x", "tools/check"]).run().exits(0);
    s.banyan(&["doctor", "--run"]).exits(1).says("neither has it nor ignores it").says("`notify`");
}
