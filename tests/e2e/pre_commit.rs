//! `init --hook`: the check of staged files, through real commits.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

const HOOK: &str = ".git/hooks/pre-commit";

/// U1 (`mul`) is finished, U2 (`sub`) is under way and binds the run, and U3 (`pow`) is pending.
fn at_work(s: &Sandbox) {
    s.banyan(&["new-run", "grow"]).exits(0);
    for (id, name) in [("U1", "mul"), ("U2", "sub"), ("U3", "pow")] {
        s.banyan(&["unit", "add", id, "--files", &source_path(name), "--verify", "true"]).exits(0);
    }
    s.banyan(&["unit", "start", "U1"]).exits(0);
    s.write(source_path("mul"), source("mul"));
    for step in [["verify", "U1"], ["finish", "U1"], ["start", "U2"]] {
        s.banyan(&["unit", step[0], step[1]]).exits(0);
    }
}

fn commit(s: &Sandbox, files: &[&str]) -> Output {
    for file in files {
        s.write(file, format!("// {}\n", s.git(&["rev-parse", "HEAD"])));
    }
    s.git(&["add", "--all"]);
    s.program("git", &["commit", "--quiet", "--message", "Work"]).run()
}

#[test]
fn it_is_silent_with_nothing_bound_and_warns_of_strays_alone() {
    let s = Sandbox::new();
    s.banyan(&["init", "--hook"]).exits(0).says(HOOK);
    assert_eq!(commit(&s, &["notes.txt"]).exits(0).stderr, "");
    at_work(&s);
    s.write("src/index.mjs", "");
    s.banyan(&["unit", "accept", "U2", "src/index.mjs", "--reason", "It exports sub"]).exits(0);
    let fine = ["src/sub.mjs", "package-lock.json", ".banyan/solutions/a.md"];
    assert_eq!(commit(&s, &fine).exits(0).stderr, "");
    let warned = commit(&s, &["src/sub.mjs", "src/pow.mjs", "notes.txt"]).exits(0);
    assert_lacks(&warned.says("warning").says("src/pow.mjs").says("notes.txt").stderr, "sub.mjs");
}

#[test]
fn it_blocks_when_configured_and_reads_the_index_of_the_commit() {
    let s = Sandbox::new();
    s.configure("pre_commit: block");
    s.banyan(&["init", "--hook"]).exits(0);
    at_work(&s);
    s.write("README.md", "stray\n");
    s.program("git", &["commit", "--all", "--message", "All"]).run().exits(1).says("README.md");
    commit(&s, &[]).exits(1).says("--no-verify");
    s.git(&["commit", "--message", "Only the unit's", "--", "src/mul.mjs"]);

    s.script("older/banyan", "exit 2");
    let path = format!("{}:{}", s.outside("older"), std::env::var("PATH").unwrap());
    s.program("git", &["commit", "--message", "Older"]).env("PATH", &path).run().exits(0);
}

#[test]
fn an_existing_hook_of_any_kind_still_runs_and_still_decides() {
    let node = "#!/usr/bin/env node\nconsole.error('theirs ran'); process.exit(1);\n";
    let shell = "#!/bin/sh -e\necho \"theirs ran\" >&2\nexec false\n";
    for (text, linked, mode) in
        [(shell, false, 0o755), (node, false, 0o755), (shell, true, 0o755), (shell, false, 0o644)]
    {
        let s = Sandbox::new();
        let real = if linked { s.outside("theirs") } else { s.path(HOOK).display().to_string() };
        s.write(&real, text);
        fs::set_permissions(&real, fs::Permissions::from_mode(mode)).unwrap();
        if linked {
            fs::create_dir_all(s.path(".git/hooks")).unwrap();
            symlink("../../../theirs", s.path(HOOK)).unwrap();
        }
        s.banyan(&["init", "--hook"]).exits(0);
        let once = s.read(HOOK);
        s.banyan(&["init", "--hook"]).exits(0);
        assert_eq!(s.read(HOOK), once);
        assert!(!linked || s.read(&real) == text);
        at_work(&s);
        let outcome = commit(&s, &["notes.txt"]).says("notes.txt");
        let is_on = mode == 0o755;
        assert_eq!(outcome.stderr.contains("theirs ran"), is_on, "{outcome}");
        outcome.exits(is_on.into());
    }
}

#[test]
fn it_goes_where_core_hooks_path_points() {
    let s = Sandbox::new();
    s.git(&["config", "core.hooksPath", "githooks"]);
    s.command(&["init", "--hook"]).cwd(s.path("src")).run().exits(0);
    assert!(!s.exists(HOOK));
    assert_lacks(&s.read("githooks/pre-commit"), "PATH");
    at_work(&s);
    s.git(&["add", "--all"]);
    let commit = s.program("git", &["commit", "--message", "Work"]);
    commit.env("PATH", &super::skills::path_with_banyan(&s)).run().exits(0).says("outside");
}
