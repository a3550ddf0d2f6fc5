//! `unit rollback` puts a unit's files back exactly, and overwrites nobody's later work.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::receipts::{act, add, loose, make};
use crate::support::*;

pub fn chmod(s: &Sandbox, path: &str, mode: u32) {
    fs::set_permissions(s.path(path), Permissions::from_mode(mode)).unwrap();
}

/// Every entry under a directory, with its mode and its bytes or target.
pub fn listing(s: &Sandbox, directory: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in s.path(directory).read_dir().unwrap().flatten() {
        let (path, meta) = (entry.path(), entry.metadata().unwrap());
        if meta.is_dir() {
            lines.extend(listing(s, path.to_str().unwrap()));
        }
        let content = (fs::read_link(&path).ok(), fs::read_to_string(&path).ok());
        lines.push(format!("{path:?} {:o} {content:?}", meta.permissions().mode()));
    }
    lines.sort();
    lines
}

#[test]
fn rollback_restores_bytes_modes_links_and_uncommitted_edits_and_nothing_else() {
    let s = Sandbox::new();
    s.write(".gitattributes", "*.bat text eol=crlf\n*.txt text\n");
    for name in
        ["run.bat", "dos.txt", "tool.sh", "private", "old/gone", "plain", "spot", "../top.bat"]
    {
        s.write(format!("src/{name}"), "one\r\ntwo\r\n");
    }
    chmod(&s, "src/tool.sh", 0o755);
    chmod(&s, "src/private", 0o600);
    symlink("add.mjs", s.path("src/link")).unwrap();
    s.commit("Add files of every kind");
    s.write("src/add.mjs", "// staged\n");
    s.git(&["add", "src/add.mjs"]);
    s.write("src/add.mjs", "// mine\n");
    s.write("src/draft é.txt", "mixed\r\nends\n");
    let before = listing(&s, "src");
    s.banyan(&["new-run", "calc"]).exits(0);
    s.banyan(&["unit", "add", "U1", "--files", "src/**", "--verify", "true"]).exits(0);
    act(&s, "start", "U1").exits(0);

    fs::remove_dir_all(s.path("src/old")).unwrap();
    ["src/link", "src/plain", "src/private", "src/spot"].iter().for_each(|path| s.remove(path));
    for name in ["run.bat", "dos.txt", "add.mjs", "draft é.txt", "link", "new/deep/a", "spot/a"] {
        s.write(format!("src/{name}"), "changed\n");
    }
    chmod(&s, "src/tool.sh", 0o644);
    symlink("../README.md", s.path("src/plain")).unwrap();
    s.write("top.bat", "changed\r\n");
    s.banyan(&["unit", "accept", "U1", "top.bat", "--reason", "It calls run.bat"]).exits(0);
    s.write("notes.md", "not the unit's\n");
    act(&s, "verify", "U1").exits(1);

    s.banyan(&["unit", "rollback", "U1"]).exits(0).says("left alone: `notes.md`");

    assert_eq!(listing(&s, "src"), before);
    assert_eq!([s.read("top.bat"), s.read("README.md")], ["one\r\ntwo\r\n", "# Calculator\n"]);
    assert_eq!(s.git(&["show", ":src/add.mjs"]), "// staged\n");
    assert!(s.exists("notes.md"));
    assert_eq!(s.unit_status("U1"), "pending");
}

#[test]
fn rollback_refuses_to_overwrite_an_edit_made_after_the_change_was_recorded() {
    let s = Sandbox::new();
    loose(&s, &[]);
    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);
    s.write("src/mul.mjs", "// the user's\n");

    act(&s, "rollback", "U1").exits(1).error("STALE").says("src/mul.mjs");

    assert_eq!(s.read("src/mul.mjs"), "// the user's\n");
    assert!(s.exists("test/mul.test.mjs"));

    make(&s, "mul");
    act(&s, "rollback", "U1").exits(0);
    act(&s, "start", "U1").exits(0);
    s.write("src/mul.mjs", "// a second attempt, which the first receipt says nothing about\n");
    act(&s, "rollback", "U1").exits(0);
    assert_eq!(s.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_finished_unit_is_rolled_back_only_after_the_units_that_build_on_it() {
    let s = Sandbox::new();
    loose(&s, &[]);
    add(&s, "U2", "sub", &["--depends-on", "U1"]);
    act(&s, "start", "U2").exits(1).says("depends on U1");
    make(&s, "mul");
    for (verb, id) in [("verify", "U1"), ("finish", "U1"), ("start", "U2")] {
        act(&s, verb, id).exits(0);
    }

    act(&s, "rollback", "U1").exits(1).says("U2 builds on it");

    act(&s, "rollback", "U2").exits(0);
    act(&s, "rollback", "U1").exits(0);
    assert!(!s.exists("src/mul.mjs"));
    assert_eq!(s.unit_status("U1"), "pending");
}

#[test]
fn rollback_spares_a_file_that_the_unit_unignored_and_never_writes_through_a_link() {
    let s = Sandbox::new();
    s.write("src/.gitignore", "local.cfg\n");
    s.write("src/local.cfg", "mine\n");
    s.banyan(&["new-run", "calc"]).exits(0);
    s.banyan(&["unit", "add", "U1", "--files", "src/**,test/add.test.mjs", "--verify", "true"])
        .exits(0);
    act(&s, "start", "U1").exits(0);
    s.write("src/.gitignore", "");
    fs::remove_dir_all(s.path("test")).unwrap();
    symlink("src", s.path("test")).unwrap();

    act(&s, "rollback", "U1").exits(1).says("no longer a directory");
    s.remove("test");
    act(&s, "rollback", "U1").exits(0);

    assert_eq!([s.read("src/.gitignore"), s.read("src/local.cfg")], ["local.cfg\n", "mine\n"]);
    assert_eq!(s.read(test_path("add")), test_source("add"));
}

#[test]
fn a_submodule_is_one_file_whose_caches_do_not_count_and_whose_edits_stay() {
    let s = Sandbox::new();
    s.git(&["clone", "--quiet", ".", "vendor"]);
    s.commit("Add a submodule");
    s.banyan(&["new-run", "calc"]).exits(0);
    s.banyan(&["unit", "add", "U1", "--files", "vendor/**", "--verify", "true"]).exits(0);
    s.banyan(&["unit", "start", "U1"]).exits(1).says("list vendor too");
    s.banyan(&["unit", "set", "U1", "--files", "vendor,vendor/**,new/**"]).exits(0);
    s.banyan(&["unit", "start", "U1"]).exits(0);
    s.write("vendor/__pycache__/m.pyc", "");
    s.banyan(&["unit", "verify", "U1"]).exits(1).says("no change");

    s.write("vendor/README.md", "Edited\n");
    s.write("new/a.txt", "");
    s.git(&["clone", "--quiet", ".", "new/clone"]);
    s.banyan(&["unit", "verify", "U1"]).exits(0);

    let undone = s.banyan(&["unit", "rollback", "U1"]).exits(0);
    undone.says("Restored 1 file: `new/a.txt`").says("left alone: `new/clone`, `vendor`");
}
