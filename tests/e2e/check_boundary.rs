//! `check-boundary` reports the same changed paths as git, in every kind of repository.

use std::fs;
use std::process::Stdio;

use crate::support::*;

/// A repository on the branch `work`, which starts at `main`.
fn project() -> Sandbox {
    project_in(Sandbox::new())
}

fn project_in(s: Sandbox) -> Sandbox {
    s.write("lib/a", "a\n");
    s.write("src/b", "b\n");
    s.commit("Base");
    s.git(&["switch", "--quiet", "--create", "work"]);
    s
}

fn check(s: &Sandbox, flags: &[&str]) -> Cmd {
    s.command(&[&["check-boundary", "--base", "main", "--allow", "src/**"], flags].concat())
}

/// Asserts the report's lines, in any order, with its summary and exit code.
#[track_caller]
fn assert_reports(command: Cmd, inside: &[&str], outside: &[&str]) {
    let output = command.run().exits(i32::from(!outside.is_empty()));
    let mut lines: Vec<&str> = output.stdout.lines().collect();
    let summary = format!("boundary: {} in, {} out", inside.len(), outside.len());
    assert_eq!(lines.pop(), Some(summary.as_str()), "{output}");
    let mut expected: Vec<String> = inside.iter().map(|path| format!("IN   {path}")).collect();
    expected.extend(outside.iter().map(|path| format!("OUT  {path}")));
    lines.sort();
    expected.sort();
    assert_eq!(lines, expected);
}

#[test]
fn both_ends_of_a_rename_count_staged_or_committed() {
    let s = project();
    assert_reports(check(&s, &[]), &[], &[]);
    s.git(&["mv", "lib/a", "src/a"]);
    assert_reports(check(&s, &[]), &["src/a"], &["lib/a"]);
    s.commit("Move");
    assert_reports(check(&s, &[]), &["src/a"], &["lib/a"]);
}

#[test]
fn names_are_printed_as_typed_and_control_characters_are_escaped() {
    let s = project();
    let names = ["src/café.txt", "src/two words.txt", "src/it's \"quoted\".txt"];
    names.iter().for_each(|name| s.write(name, ""));
    assert_reports(check(&s, &[]), &names, &[]);

    s.write("src/a\nOUT  b\u{1b}[2J", "");
    let output = check(&s, &[]).run().exits(0);
    assert_eq!(output.stdout.lines().count(), 5, "{output}");
    assert_lacks(&output.stdout, "\u{1b}");
}

#[test]
fn a_staged_edit_counts_after_the_working_copy_is_put_back() {
    let s = project();
    s.write("lib/a", "changed\n");
    s.git(&["add", "lib/a"]);
    s.write("lib/a", "a\n");
    s.write("src/new", "");
    assert_reports(check(&s, &[]), &["src/new"], &["lib/a"]);
    assert_reports(check(&s, &["--staged"]), &[], &["lib/a"]);
}

#[test]
fn paths_are_from_the_top_wherever_it_is_called() {
    let s = project();
    s.write("lib/new", "");
    assert_reports(check(&s, &[]).cwd(s.path("src")), &[], &["lib/new"]);
    assert_reports(check(&s, &["--cwd", "../repo/src"]).cwd(&s.home), &[], &["lib/new"]);
}

#[test]
fn changes_run_from_the_merge_base_and_another_head_leaves_the_working_tree_out() {
    let s = project();
    s.write("src/b", "changed\n");
    s.commit("Work");
    s.git(&["switch", "--quiet", "main"]);
    s.write("lib/a", "main moved on\n");
    s.commit("Elsewhere");
    s.write("lib/untracked", "");
    assert_reports(check(&s, &["--head", "work"]), &["src/b"], &[]);
    assert_reports(check(&s, &["--head", "main"]), &[], &["lib/untracked"]);
}

#[test]
fn thirty_thousand_files_are_all_listed_and_a_closed_pipe_keeps_the_verdict() {
    let s = project();
    for n in 0..30_000 {
        fs::File::create(s.path(format!("lib/{n}"))).unwrap();
    }
    let output = check(&s, &[]).run().exits(1).says("boundary: 0 in, 30000 out");
    assert_eq!(output.stdout.lines().count(), 30_001);

    let mut child =
        check(&s, &[]).into_std().stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let cut = child.wait_with_output().unwrap();
    assert_eq!(cut.status.code(), Some(1));
    assert_lacks(&String::from_utf8_lossy(&cut.stderr), "panicked");
}

#[test]
fn a_base_that_cannot_be_compared_is_exit_2_and_never_a_clean_report() {
    let s = project();
    s.banyan(&["check-boundary", "--base", "nope", "--allow", "src/**"])
        .exits(2)
        .says("nope")
        .prints("");
    s.banyan(&["check-boundary", "--base=--output=x", "--allow", "src/**"]).exits(2).prints("");

    s.commit("Work");
    s.git(&["switch", "--quiet", "main"]);
    s.commit("Elsewhere");
    let (url, shallow) = (format!("file://{}", s.repo.display()), s.outside("shallow"));
    s.git(&["clone", "--quiet", "--depth=1", "--no-single-branch", &url, &shallow]);
    check(&s, &["--head", "origin/work"]).cwd(shallow).run().exits(2).says("git fetch").prints("");
}

#[test]
fn a_boundary_is_exact_paths_and_whole_directories_only() {
    let s = project();
    for name in ["app/[id].ts", "app/i.ts", "src/c", "src2/c"] {
        s.write(name, "");
    }
    s.write("../allow.txt", "\u{feff}# pages\r\n\r\n./app/[id].ts\r\nsrc\\**\r\n");
    s.write("../empty.txt", "# nothing\n");
    let allow = |list| s.command(&["check-boundary", "--base", "main", "--allow", list]);

    for list in ["app/[id].ts,./src/**", "@../allow.txt"] {
        assert_reports(allow(list), &["app/[id].ts", "src/c"], &["app/i.ts", "src2/c"]);
    }
    for list in ["src/*.js", "**", "src/**/a", "/etc/**", "", "@../empty.txt", "@../absent.txt"] {
        allow(list).run().exits(2).prints("");
    }
    s.banyan(&["check-boundary", "--allow", "src/**"]).exits(2);
}

#[test]
fn json_names_the_paths_and_keeps_the_exit_code() {
    let s = project();
    s.write("lib/new", "");
    assert_has(&check(&s, &["--json"]).run().exits(1).json().to_string(), "\"lib/new\"");
}

#[test]
fn files_left_out_by_a_sparse_checkout_are_not_changes() {
    let s = project();
    s.git(&["sparse-checkout", "set", "--sparse-index", "src"]);
    assert!(!s.exists("lib/a"));
    s.write("src/b", "changed\n");
    assert_reports(check(&s, &[]), &["src/b"], &[]);
}

/// LFS is a clean and smudge filter, so any such filter shows the same behaviour.
#[test]
fn a_filtered_file_is_a_change_only_when_its_content_changed() {
    let s = Sandbox::new();
    s.git(&["config", "filter.lfs.clean", "tr a-z A-Z"]);
    s.git(&["config", "filter.lfs.smudge", "tr A-Z a-z"]);
    s.write(".gitattributes", "lib/* filter=lfs\n");
    let s = project_in(s);

    s.write("lib/a", "a\n");
    assert_reports(check(&s, &[]), &[], &[]);
    s.write("lib/a", "b\n");
    assert_reports(check(&s, &[]), &[], &["lib/a"]);
}

#[test]
fn a_linked_worktree_reports_its_own_changes() {
    let s = project();
    s.git(&["worktree", "add", "--quiet", &s.outside("linked")]);
    s.write("lib/only-in-main", "");
    s.write("../linked/src/b", "changed\n");
    assert_reports(check(&s, &[]).cwd(s.outside("linked")), &["src/b"], &[]);
}

/// Git before 2.45 has no reftable and ignores the variable. SHA-256 and the split index
/// exist in every git that Banyan supports.
#[test]
fn reftable_sha256_and_split_index_repositories_give_the_same_paths() {
    for (name, value) in [("GIT_DEFAULT_REF_FORMAT", "reftable"), ("GIT_DEFAULT_HASH", "sha256")] {
        let s = Sandbox::without_git();
        s.program("git", &["init", "--quiet"]).env(name, value).run().exits(0);
        if value == "sha256"
            || s.program("git", &["init", "-h"]).run().stdout.contains("ref-format")
        {
            assert_has(&s.read(".git/config"), value);
        }
        s.git(&["config", "core.splitIndex", "true"]);
        let s = project_in(s);
        s.write("src/b", "changed\n");
        s.commit("Work");
        s.write("lib/a", "changed\n");
        assert_reports(check(&s, &[]), &["src/b"], &["lib/a"]);
        s.banyan(&["new-run", "here"]).exits(0);
    }
}

#[test]
fn a_listed_name_that_looks_decorated_counts_when_the_file_exists() {
    let s = Sandbox::new();
    let names = ["docs/a, b.md", "docs/Track #12.md", "1. Intro.md"];
    names.iter().for_each(|name| s.write(name, ""));
    s.write("../list", names.join("\n"));

    s.banyan(&["check-boundary", "--base", "main", "--allow", "@../list"]).exits(0).says("3 in");
}
