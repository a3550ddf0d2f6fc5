//! Git as people have it: hooks, signing, aliases, allow-lists and what sandboxes leave behind.

use crate::receipts::{act, make};
use crate::snapshots::{add_submodule, sh};
use crate::support::*;

/// A hosted `--commit` run whose one unit is verified, with something of the person's staged.
fn verified(s: &Sandbox) {
    s.write("staged.txt", "the person's\n");
    s.git(&["add", "staged.txt"]);
    s.build(&[unit("U1", "mul")], &["--hosted", "--commit"]).run().exits(0);
    act(s, "start", "U1").exits(0);
    make(s, "mul");
    act(s, "verify", "U1").exits(0);
}

fn is_committed(s: &Sandbox) -> bool {
    s.git(&["log", "--format=%s"]).contains("Add mul")
}

fn pid_in(s: &Sandbox, file: &str) -> i32 {
    s.read(file).trim().parse().unwrap()
}

#[test]
fn a_hook_sees_what_it_sees_under_a_plain_commit_and_its_refusal_changes_nothing() {
    let s = Sandbox::new();
    verified(&s);
    let look = "env | grep ^GIT_ | cut -d= -f1 | sort > ../variables";
    s.git_hook("pre-commit", &format!("{look}; git diff --cached --name-only -- '*.mjs'; exit 1"));
    s.program("git", &["commit", "-m", "Plain", "staged.txt"]).run().exits(1);
    let (variables, index) = (s.read("../variables"), s.git(&["ls-files", "--stage"]));

    act(&s, "finish", "U1");

    assert_has(&s.section("Log"), "git refused the commit: src/mul.mjs");
    assert_eq!((s.read("../variables"), s.git(&["ls-files", "--stage"])), (variables, index));
}

#[test]
fn what_a_hook_adds_to_the_commit_is_not_left_staged_in_reverse() {
    let s = Sandbox::new();
    verified(&s);
    s.git_hook("pre-commit", "echo mul >> README.md; git add README.md");

    act(&s, "finish", "U1");

    assert_has(&s.git(&["show", "HEAD:README.md"]), "mul");
    assert_eq!(s.git(&["status", "--porcelain"]), "A  staged.txt\n");
}

#[test]
fn a_change_is_committed_whole_or_leaves_the_branch_and_the_index_as_they_were() {
    for (change, why) in [
        ("echo two > lib/lib.txt", "lib is a submodule with uncommitted edits"),
        ("git rm -q --cached old/key; echo key > .gitignore", "old/key is no longer tracked"),
        ("rm old/key; mkdir old/key; touch old/key/new", "old/key has become a folder"),
        ("rm -r old; touch old", "the hook says no"),
    ] {
        let s = Sandbox::new();
        s.write("old/key", "a key\n");
        add_submodule(&s);
        s.git_hook("pre-commit", "echo the hook says no; exit 1");
        let files = ["src/**", "test/**", "lib", "old", "old/**", ".gitignore"];
        let card = with(unit("U1", "mul"), json!({"files": files}));
        s.build(&[card], &["--hosted", "--commit"]).run().exits(0);
        act(&s, "start", "U1").exits(0);
        make(&s, "mul");
        sh(&s, change);
        act(&s, "verify", "U1").exits(0);
        let index = s.git(&["ls-files", "--stage"]);

        act(&s, "finish", "U1");

        assert_has(&s.section("Log"), why);
        assert_eq!(s.git(&["ls-files", "--stage"]), index, "{change}");
    }
}

#[test]
fn a_hook_that_hangs_may_tidy_up_and_leaves_no_process_and_no_lock() {
    for (hook, commits) in [("pre-commit", false), ("post-commit", true)] {
        let s = Sandbox::new();
        s.configure("verify_timeout: 5s");
        verified(&s);
        s.git_hook(hook, "trap 'touch ../tidied' INT; echo $$ > ../pid; sleep 600");

        act(&s, "finish", "U1");

        assert_eq!(is_committed(&s), commits);
        assert_eq!(s.section("Log").contains("did not end within 5s"), !commits);
        assert!(s.exists("../tidied") && !alive(pid_in(&s, "../pid")));
        assert!(!s.exists(".git/index.lock"));
    }
}

#[test]
fn what_a_hook_leaves_running_on_purpose_lives_on() {
    let s = Sandbox::new();
    verified(&s);
    s.git_hook("post-commit", "sleep 60 & echo $! > ../pid");

    act(&s, "finish", "U1").exits(0);

    assert!(alive(pid_in(&s, "../pid")));
    signal(pid_in(&s, "../pid"), Signal::KILL);
}

#[test]
fn a_signing_key_asks_on_the_terminal_where_ctrl_c_works_too() {
    for (keys, exit) in [("sesame\n", 0), ("\x03", 130)] {
        let s = Sandbox::new();
        let signer = s.script(
            "signer",
            "cat > /dev/null; printf 'Passphrase: ' > /dev/tty; read word < /dev/tty
            [ $word = sesame ] && printf '\\n[GNUPG:] SIG_CREATED \\n' >&2 && echo signature",
        );
        s.git(&["config", "gpg.program", &signer]);
        s.git(&["config", "commit.gpgSign", "true"]);
        s.model.queue("builder", [implement("mul"), say("Done.")]);

        let mut terminal = s.build(&[unit("U1", "mul")], &["--commit"]).on_terminal();
        terminal.shows(&["Passphrase:"]).press(keys).exits(exit);

        assert_eq!(is_committed(&s), exit == 0);
        assert_eq!(s.git(&["ls-files", "src/mul.mjs"]).is_empty(), exit != 0);
        assert!(!s.exists(".git/index.lock"));
    }
}

#[test]
fn started_from_an_alias_or_a_hook_it_behaves_as_from_a_shell() {
    let s = Sandbox::new();
    add_submodule(&s);
    s.write("README.md", "# Staged\n");
    s.git(&["add", "README.md"]);
    let index = s.git(&["ls-files", "--stage"]);
    let clean = "! env | grep -E '^GIT_(DIR|INDEX_FILE|WORK_TREE|GLOB_PATHSPECS)='";
    let check = format!("{clean} && node --test test/mul.test.mjs");
    s.model.queue(
        "builder",
        [bash(&format!("{clean} && echo $((6 * 707))")), implement("mul"), say("Done.")],
    );

    s.build(&[with(unit("U1", "mul"), json!({"verify": [["sh", "-c", check]]}))], &["--jobs", "2"])
        .env("GIT_DIR", &s.outside("repo/.git"))
        .env("GIT_INDEX_FILE", &s.outside("repo/.git/index"))
        .env("GIT_WORK_TREE", &s.outside("repo"))
        .env("GIT_GLOB_PATHSPECS", "1")
        .run()
        .exits(0);

    assert_has(&s.model.last("builder").text(), "4242");
    assert_eq!(s.git(&["ls-files", "--stage"]), index);
}

#[test]
fn an_empty_git_folder_is_no_repository() {
    let s = Sandbox::new();
    std::fs::create_dir(s.path("src/.git")).unwrap();
    s.build(&[unit("U1", "mul")], &["--hosted"]).cwd(s.path("src")).run().exits(0);
    assert_eq!(s.run_ids().len(), 1);

    let s = Sandbox::without_git();
    std::fs::create_dir(s.path(".git")).unwrap();
    s.banyan(&["run", OBJECTIVE, "--hosted", "--json"]).error("NO_REPOSITORY");
}

#[test]
fn an_allow_list_lets_no_file_of_a_run_in() {
    let s = Sandbox::new();
    s.write(".gitignore", "*\n!*/\n!*.md\n!*.mjs\n!*.json\n!*.txt\n!.gitignore\n");
    s.commit("Allow only some files");
    verified(&s);
    act(&s, "finish", "U1").exits(0);
    assert_eq!(s.git(&["status", "--porcelain"]), "A  staged.txt\n");
}
