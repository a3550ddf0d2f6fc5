//! Snapshots of trees that are in motion, odd or partly absent, and where snapshots are kept.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::receipts::{act, make};
use crate::support::*;

fn open(s: &Sandbox) {
    s.build(&[unit("U1", "mul")], &["--hosted"]).run().exits(0);
}

fn prove(s: &Sandbox) {
    act(s, "start", "U1").exits(0);
    make(s, "mul");
    act(s, "verify", "U1").exits(0);
    act(s, "finish", "U1").exits(0);
}

pub fn sh(s: &Sandbox, script: &str) -> String {
    s.program("sh", &["-ec", script]).run().exits(0).stdout
}

/// The trees that the repository in `folder` keeps for Banyan.
fn kept(s: &Sandbox, folder: &str) -> Vec<String> {
    let ids = s.git(&["-C", folder, "for-each-ref", "--format=%(objectname)", "refs/banyan-*"]);
    ids.lines().map(Into::into).collect()
}

pub fn add_submodule(s: &Sandbox) {
    sh(
        s,
        "git init -q ../lib && echo one > ../lib/lib.txt
        git -C ../lib add . && git -C ../lib commit -qm Lib
        git -c protocol.file.allow=always submodule add -q ../lib lib",
    );
    s.commit("Add lib");
}

#[test]
fn a_mirror_gets_no_snapshot_not_even_one_of_an_earlier_release() {
    let s = Sandbox::new();
    let old = s.git(&["rev-parse", "HEAD:src"]).trim().to_owned();
    s.git(&["update-ref", &format!("refs/banyan/2020-01-01-001-old/{old}"), &old]);
    s.write(".env", "SECRET=1\n");
    open(&s);
    prove(&s);

    sh(&s, "git commit -q --amend -m Again; git reflog expire --expire=now --all");
    sh(&s, "git gc -q --prune=now; git init -q --bare ../mirror; git push -q --mirror ../mirror");

    s.git(&["fsck", "--no-dangling"]);
    let secret = s.git(&["hash-object", ".env"]);
    s.git(&["cat-file", "-e", secret.trim()]);
    s.program("git", &["-C", "../mirror", "cat-file", "-e", secret.trim()]).run().exits(1);
    assert_lacks(&s.git(&["-C", "../mirror", "for-each-ref"]), "banyan");
    assert!(kept(&s, ".").contains(&old));
}

#[test]
fn edits_in_a_submodule_are_seen_and_kept_whatever_git_is_told_to_ignore() {
    let s = Sandbox::new();
    add_submodule(&s);
    s.git(&["config", "--file", ".gitmodules", "submodule.lib.ignore", "all"]);
    s.git(&["config", "diff.ignoreSubmodules", "all"]);
    s.commit("Hide lib");
    s.write("lib/lib.txt", "the person's\n");
    open(&s);
    act(&s, "start", "U1").exits(0);
    make(&s, "mul");
    s.write("lib/lib.txt", "a stray\n");
    act(&s, "verify", "U1").exits(1).says("lib");

    s.git(&["-C", "lib", "gc", "--quiet", "--prune=now"]);
    let read = |tree: &String| s.git(&["-C", "lib", "show", &format!("{tree}:lib.txt")]);
    assert!(kept(&s, "lib").iter().any(|tree| read(tree) == "the person's\n"));

    s.banyan(&["restore", "lib/lib.txt"]).exits(0);
    assert_eq!(s.read("lib/lib.txt"), "the person's\n");

    let (id, tree) = (s.run_id(), s.git(&["rev-parse", "HEAD:src"]).trim().to_owned());
    s.git(&["update-ref", &format!("refs/banyan-{id}-longer-{tree}"), &tree]);
    s.banyan(&["kill", "--reason", "enough"]);
    s.git(&["update-ref", &format!("refs/banyan/{id}/{tree}"), &tree]);
    s.banyan(&["prune", "--older-than", "0s", "--yes"]).exits(0).says("Removed 1 run.");
    assert_eq!((kept(&s, "."), kept(&s, "lib")), (vec![tree], vec![]));
    assert_eq!(s.git(&["for-each-ref", "refs/banyan"]), "");
}

#[test]
fn a_snapshot_is_the_tree_that_git_add_would_make() {
    let s = Sandbox::new();
    add_submodule(&s);
    sh(
        &s,
        "mkdir linked flattened; for f in linked/f flattened/f grown nested gone marked torn dropped
        do echo $f > $f; done; git add .; git commit -qm More
        git checkout -qb other; echo theirs | tee torn > dropped; git commit -qam Theirs
        git checkout -q main; echo ours > torn; git rm -q dropped; git commit -qam Ours
        git merge -q other || rm dropped
        rm -r linked flattened grown nested gone; mkdir real grown; echo other | tee real/f > grown/f
        ln -s real linked; echo file > flattened; git clone -q ../lib nested; git clone -q ../lib new
        echo soon > intended; git add -N intended; chmod +x README.md; echo > ':(odd) *'
        git -C lib commit -q --allow-empty -m Moved
        echo edited > marked; cp .git/index ../index; git update-index --assume-unchanged marked",
    );
    let expected = sh(&s, "export GIT_INDEX_FILE=$PWD/../index; git add -A; git write-tree");

    open(&s);
    act(&s, "start", "U1").exits(0);

    assert!(kept(&s, ".").contains(&expected.trim().into()));
}

#[test]
fn what_git_cannot_read_stops_nothing_and_hides_no_deletion() {
    let s = Sandbox::new();
    sh(&s, "mkfifo pipe; echo x > locked");
    std::fs::set_permissions(s.path("locked"), Permissions::from_mode(0o0)).unwrap();
    std::os::unix::net::UnixListener::bind(s.path("socket")).unwrap();
    symlink("/dev/null", s.path("null")).unwrap();
    open(&s);
    act(&s, "start", "U1").exits(0);
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);

    sh(&s, "rm README.md; mkfifo README.md");
    act(&s, "verify", "U1").exits(1).says("README.md");
}

#[test]
fn a_snapshot_outlasts_a_vanishing_file_and_garbage_collection_at_any_moment() {
    for (moment, mishap) in [
        ("update-index", "rm brief.tmp"),
        ("write-tree", "git gc -q --prune=now"),
        ("update-ref", "git gc -q --prune=now"),
    ] {
        let s = Sandbox::new();
        open(&s);
        s.write("brief.tmp", "here for a moment\n");
        s.write("notes.txt", "the person's\n");

        let path = s.before_git(moment, mishap);
        s.command(&["unit", "start", "U1"]).env("PATH", &path).run().exits(0);

        let has_notes = |tree: &String| s.git(&["ls-tree", tree]).contains("notes.txt");
        assert!(kept(&s, ".").iter().any(has_notes), "{moment}");
        s.git(&["fsck", "--no-dangling"]);
    }
}

#[test]
fn a_check_may_collect_garbage() {
    let s = Sandbox::new();
    s.write("notes.txt", "the person's\n");
    let card = with(unit("U1", "mul"), json!({"verify": [["git", "gc", "-q", "--prune=now"]]}));
    s.build(&[card], &["--hosted"]).run().exits(0);

    prove(&s);

    s.banyan(&["report"]).exits(0).says("src/mul.mjs");
}

#[test]
fn a_blobless_sparse_clone_downloads_nothing() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let s = Sandbox::new();
        s.write("far/away.txt", "never checked out\n");
        s.write(".gitattributes", "*.mjs text eol=crlf\n");
        s.commit("Add a far folder");
        s.git(&["config", "uploadpack.allowFilter", "true"]);
        sh(
            &s,
            &format!(
                "cd ..; mv repo origin; git clone -q --sparse --filter=blob:none file://$PWD/origin repo
                git -C repo sparse-checkout set {index} src test .banyan"
            ),
        );
        let missing = || sh(&s, "git rev-list --objects --missing=print HEAD | grep '^?'");
        let before = missing();

        s.build(
            &[with(unit("U1", "mul"), json!({"files": ["src/**", "test/**", "far/**"]}))],
            &["--hosted", "--commit"],
        )
        .run()
        .exits(0);
        prove(&s);

        assert_eq!(missing(), before);
    }
}

#[test]
fn snapshots_run_none_of_the_users_hooks() {
    let s = Sandbox::new();
    for hook in ["post-index-change", "reference-transaction"] {
        s.git_hook(hook, "touch ../hooked");
    }
    open(&s);
    prove(&s);
    assert!(!s.exists("../hooked"));
}

#[test]
fn a_large_by_product_is_not_stored_yet_reaches_a_units_worktree() {
    let s = Sandbox::new();
    s.configure("generated: ['data/**']");
    let files = ["data/big.db", "data/named.db", "Cargo.lock"];
    files.iter().for_each(|file| s.write(file, file.repeat(10_000)));
    let card = json!({
        "files": [source_path("mul"), test_path("mul"), "data/named.db"],
        "verify": [["sh", "-c", "test -s data/big.db && node --test test/mul.test.mjs"]],
    });
    s.model.queue("builder", [implement("mul"), say("Done.")]);

    s.build(&[with(unit("U1", "mul"), card)], &["--jobs", "2"]).run().exits(0);

    let is_stored = |file| {
        let id = s.git(&["hash-object", file]);
        s.program("git", &["cat-file", "-e", id.trim()]).run().code == Some(0)
    };
    assert_eq!(files.map(is_stored), [false, true, true]);
    assert_eq!(s.read(files[0]), files[0].repeat(10_000));
}
