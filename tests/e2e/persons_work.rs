//! A person works in the checkout during a run. Their changes stay theirs, and none is lost.

use crate::receipts::{act, hosted, make};
use crate::snapshots::sh;
use crate::support::*;

fn over_src() -> Value {
    with(unit("U1", "mul"), json!({"files": ["src/**", "test/**", ".gitignore"]}))
}

fn doubts(s: &Sandbox) -> String {
    s.banyan(&["report", "--json"]).exits(0).data()["doubts"].to_string()
}

#[test]
fn a_file_saved_while_a_builder_works_stays_and_is_reported() {
    let (s, latch) = (Sandbox::new(), Latch::default());
    let tests = bash("node --test");
    s.model.queue("builder", [tests, implement("mul").after(&latch), say("Done.")]);
    let mut run = s.build(&[unit("U1", "mul")], &["--commit"]).spawn();
    run.until("the builder thinks", || s.model.calls("builder") == 2);

    s.write("README.md", "# Mine\n");
    latch.open();

    run.wait().exits(0);
    assert_eq!(s.git(&["status", "--porcelain"]), " M README.md\n");
    assert_eq!(s.model.calls("builder"), 3);
    assert_has(&doubts(&s), "README.md");
}

#[test]
fn work_that_a_script_discards_stops_the_unit_and_restore_brings_it_back() {
    let s = Sandbox::new();
    let mine = source("add") + "// mine\r\n";
    s.write("src/add.mjs", &mine);
    s.write("src/draft.mjs", "// a draft\n");
    let tidy = s.script("tidy", "git checkout -- . && git clean -fd");
    s.model.queue("builder", [bash(&tidy), implement("mul"), say("Done.")]);

    s.build(&[over_src()], &[]).run().exits(3).says("discarded your uncommitted work");

    let listed = s.banyan(&["restore", "--json"]).exits(0).data();
    assert_eq!(column(&listed["files"], "path"), ["src/add.mjs", "src/draft.mjs"]);
    s.command(&["restore", "."]).cwd(s.path("src")).run().exits(0);
    s.banyan(&["approve"]).exits(0);
    assert_eq!((s.read("src/add.mjs"), s.read("src/draft.mjs")), (mine, "// a draft\n".into()));
    assert_eq!(s.model.calls("builder"), 3);
    s.banyan(&["restore", "src/never.mjs", "--json"]).exits(2).error("NOT_FOUND");
}

#[test]
fn a_hosted_unit_that_discards_work_waits_even_though_its_checks_fail() {
    let s = Sandbox::new();
    s.write("src/draft.mjs", "// a draft\n");
    hosted(&s, json!({"files": ["src/**", "test/**"]}));
    s.remove("src/draft.mjs");
    s.write("src/mul.mjs", wrong_source("mul"));

    assert_eq!(act(&s, "verify", "U1").exits(3).data()["corrections_left"], 1);

    s.banyan(&["restore", "src/draft.mjs"]).exits(0);
    assert_eq!(s.read("src/draft.mjs"), "// a draft\n");
}

#[test]
fn an_older_stash_outlives_a_builders_stash_and_pop() {
    let s = Sandbox::new();
    sh(&s, "echo mine >> README.md; git stash -q");
    let stash = s.git(&["rev-parse", "stash"]);
    let shuffle = s.script("shuffle", "git stash; git stash pop; git checkout README.md");
    s.model.queue("builder", [bash(&shuffle), implement("mul"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    assert_eq!(s.git(&["rev-parse", "stash"]), stash);
    assert_has(&s.section("Log"), "stash entry");
}

#[test]
fn a_rollback_spares_what_the_unit_hid_from_git_or_carried_along() {
    let s = Sandbox::new();
    s.write(".gitignore", ".env\n");
    s.write("src/old/app.mjs", "// app\n");
    s.commit("Add the app");
    s.write("src/old/.env", "KEY=mine\n");
    s.write("src/data.db", "one\n");
    hosted(&s, over_src());
    make(&s, "mul");
    sh(&s, "echo '*.db' >> .gitignore; mv src/old src/new");
    act(&s, "verify", "U1");
    s.write("src/data.db", "two\n");

    act(&s, "rollback", "U1").exits(0);

    assert_eq!(sh(&s, "cat src/data.db src/new/.env src/old/app.mjs"), "two\nKEY=mine\n// app\n");
}

#[test]
fn a_pull_during_a_hosted_unit_is_an_outside_change() {
    let s = Sandbox::new();
    sh(&s, "git clone -q . ../other; cd ../other; echo more >> README.md; git commit -qam More");
    hosted(&s, json!({}));
    make(&s, "mul");
    s.git(&["pull", "--quiet", "--ff-only", "../other", "main"]);

    let verified = act(&s, "verify", "U1").exits(0).data();

    assert_eq!(verified["receipt"]["changed"], json!([source_path("mul"), test_path("mul")]));
    assert_has(&s.section("Log"), "brought by a pull");
}

#[test]
fn a_document_step_that_deletes_tests_is_held() {
    let s = Sandbox::new();
    let step =
        "{id: tidy, kind: document, profile: builder, output: briefs/a.md, files: ['test/**']}";
    let workflow = format!("version: 1\nname: tidy\ndescription: Tidies.\nsteps:\n  - {step}\n");
    s.write(".banyan/workflows/tidy.yaml", workflow);
    let submit = call("submit_document", json!({"markdown": document("Tidied.")}));
    s.model.queue("builder", [bash("rm test/add.test.mjs"), submit]);

    s.banyan(&["run", OBJECTIVE, "--auto", "--workflow", "tidy"]).exits(3).says("add.test.mjs");
}

#[test]
fn an_ignored_file_that_the_code_needs_is_named_and_kept() {
    for jobs in ["1", "2"] {
        let s = Sandbox::new();
        s.write(".gitignore", "*.gen.mjs\n");
        s.commit("Ignore what is generated");
        let work = bash(&format!("echo '{}' > src/mul.gen.mjs", source("mul").trim()))
            .and(write("src/mul.mjs", "export * from './mul.gen.mjs';\n"))
            .and(write(&test_path("mul"), &test_source("mul")));
        s.model.queue("builder", [work, say("Done.")]);

        s.build(&[over_src()], &["--jobs", jobs]).run().exits(3).says("mul.gen.mjs");

        s.banyan(&["approve"]).exits(0);
        assert_eq!(s.read("src/mul.gen.mjs"), source("mul"));
    }
}

#[test]
fn a_hook_that_mends_and_refuses_gets_one_more_try_and_then_stops_the_run() {
    let s = Sandbox::new();
    let mend = "grep -q tidy src/mul.mjs || { echo '// tidy' >> src/mul.mjs; exit 1; }";
    s.git_hook(
        "pre-commit",
        &format!("{mend}\n! test -e src/sub.mjs || {{ echo No sub; exit 1; }}"),
    );
    crate::parallel::builders(&s, implement);
    let units = [unit("U1", "mul"), unit("U2", "sub"), unit("U3", "pow")];

    s.build(&units, &["--commit", "--json"]).run().exits(1).error("COMMIT_REFUSED").says("No sub");

    assert_has(&s.git(&["show", "HEAD:src/mul.mjs"]), "// tidy");
    assert_eq!(s.unit_status("U3"), "pending");
}

#[test]
fn a_state_that_is_sealed_again_with_an_unknown_phase_is_unreadable() {
    let s = Sandbox::new();
    hosted(&s, json!({}));
    let state = s.read(s.run_path("state.json")).replace("\"validated\"", "\"dancing\"");
    s.write(s.run_path("state.json"), crate::stored_runs::resealed(&state));

    s.banyan(&["status", "--json"]).exits(2).error("STATE_UNREADABLE").says("dancing");
}

#[test]
fn a_clock_that_is_set_back_changes_no_verdict() {
    let s = Sandbox::new();
    let first =
        json!({"files": ["src/**", "test/**"], "verify": [["grep", "-q", "mul", "src/mul.mjs"]]});
    let second = json!({"files": ["src/**", "test/**"], "depends_on": ["U1"]});
    s.build(&[with(unit("U1", "mul"), first), with(unit("U2", "sub"), second)], &["--hosted"])
        .run()
        .exits(0);
    act(&s, "start", "U1").exits(0);
    make(&s, "mul");
    ["verify", "finish"].iter().for_each(|verb| drop(act(&s, verb, "U1").exits(0)));
    // All that has been recorded so far now lies in the future.
    let years = regex::Regex::new(r#""2\d{3}(-\d\d-\d\dT)"#).unwrap();
    let state = s.read(s.run_path("state.json"));
    let state = years.replace_all(&state, "\"2999$1");
    s.write(s.run_path("state.json"), crate::stored_runs::resealed(&state));

    act(&s, "start", "U2").exits(0);
    make(&s, "sub");
    s.write("src/mul.mjs", "export * from './times.mjs';\n");
    s.write("src/times.mjs", source("mul"));
    ["verify", "finish"].iter().for_each(|verb| drop(act(&s, verb, "U2").exits(0)));

    s.banyan(&["next"]).exits(0).says("completed");
}

#[test]
fn restoring_a_folder_does_not_undo_the_restoring_of_a_file() {
    let s = Sandbox::new();
    s.write("src/draft.mjs", "// mine\n");
    s.model
        .queue("builder", [write("src/draft.mjs", "// theirs\n"), implement("mul"), say("Done.")]);
    s.build(&[over_src()], &[]).run().exits(0);
    s.write("src/draft.mjs", "// theirs, edited\n");

    for place in ["src/draft.mjs", "src"] {
        s.banyan(&["restore", place]).exits(0);
        assert_eq!(s.read("src/draft.mjs"), "// mine\n");
    }
    s.banyan(&["restore", "src/draft.mjs"]).exits(0);
    assert_eq!(s.read("src/draft.mjs"), "// theirs, edited\n");
}

#[test]
fn ignored_files_that_a_builder_destroys_are_named_and_can_be_restored() {
    let s = Sandbox::new();
    s.write(".git/info/exclude", ".env\nlocal/\nkept.key\n");
    sh(
        &s,
        "mkdir local; echo rows > local/dev.db; echo A=1 > .env; chmod 600 .env; echo k > kept.key; ln -s ../.env local/env",
    );
    s.model
        .queue("builder", [bash("rm -r local; echo B=2 > .env"), implement("mul"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0).says("your ignored `.env`, `local/dev.db`");

    let listed = s.banyan(&["restore", "--json"]).exits(0).data();
    assert_eq!(column(&listed["ignored"], "path"), [".env", "local/dev.db", "local/env"]);
    assert_eq!(sh(&s, "find .banyan -name 'kept.key*'"), "");
    s.banyan(&["restore", ".env", "local"]).exits(0);
    assert_eq!(s.read(".env") + &s.read("local/dev.db"), "A=1\nrows\n");
    assert_eq!(sh(&s, "readlink local/env"), "../.env\n");
    assert_has(&sh(&s, "ls -l .env"), "-rw-------");
    assert_eq!(sh(&s, "cat .banyan/runs/*/ignored/replaced/1/.env.copy"), "B=2\n");
    s.banyan(&["restore"]).says("nothing of yours");
}

#[test]
fn ignored_files_too_large_or_too_many_to_copy_outlast_their_deletion_and_a_prune() {
    let s = Sandbox::new();
    s.write(".git/info/exclude", "*.bin\nphotos/\n");
    sh(
        &s,
        "head -c 70000000 /dev/zero > model.bin; mkdir photos; cd photos; seq 2100 | xargs touch",
    );
    s.model.queue("builder", [bash("rm -r photos model.bin"), implement("mul"), say("Done.")]);
    s.build(&[unit("U1", "mul")], &[]).run().exits(0).says("your ignored `model.bin`, `photos/`");
    let prune = || s.banyan(&["prune", "--older-than", "0s", "--yes"]).exits(0);

    prune().says("the only copy of your `model.bin`");
    s.banyan(&["restore", "model.bin", "photos"]).exits(0);

    assert_eq!(sh(&s, "echo $(wc -c < model.bin) $(ls photos | wc -l)"), "70000000 2100\n");
    s.banyan(&["restore"]).says("nothing of yours");
    prune().says("Removed 1 run");
}

#[test]
fn a_secret_is_copied_before_a_crowd_and_a_write_into_a_file_with_no_copy_is_admitted() {
    let s = Sandbox::new();
    s.write(".git/info/exclude", "*.bin\nlogs/\nsecrets.yml\n");
    s.write("config/secrets.yml", "mine");
    sh(&s, "head -c 70000000 /dev/zero > model.bin; mkdir logs; cd logs; seq 17000 | xargs touch");
    let clobber = bash(": > config/secrets.yml; : > model.bin");
    s.model.queue("builder", [clobber, implement("mul"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0).says("no room to copy `model.bin`");

    s.banyan(&["prune", "--older-than", "0s", "--yes"]).says("copy of your `config/secrets.yml`");
    s.banyan(&["restore", "model.bin"]).exits(2);
    s.banyan(&["restore", "config"]).exits(0);
    assert_eq!(s.read("config/secrets.yml"), "mine");
}

#[test]
fn a_run_with_the_only_copy_of_a_deleted_draft_is_pruned_only_by_name() {
    let s = Sandbox::new();
    s.write("src/draft.mjs", "// mine\n");
    sh(&s, "echo .env > .git/info/exclude; touch .env");
    s.model.queue("builder", [bash("rm src/draft.mjs"), implement("mul"), say("Done.")]);
    s.build(&[over_src()], &[]).run().exits(3);
    let id = s.status()["run_id"].as_str().unwrap().to_owned();
    s.banyan(&["kill", "--reason", "Tomorrow"]).exits(0);
    sh(&s, "rm .env");
    let prune = ["prune", "--older-than", "0s", "--yes"];

    s.banyan(&prune).exits(0).says("the only copy of your `src/draft.mjs`;");
    s.banyan(&[&prune[..], &["--run", &id]].concat()).exits(0).says("Removed 1 run");
}

#[test]
fn a_unit_in_a_linked_worktree_has_that_worktrees_ignored_files_copied() {
    let s = Sandbox::new();
    s.write(".git/info/exclude", ".env\n");
    sh(&s, "git worktree add -q ../side; echo main > .env; echo side > ../side/.env");
    s.banyan(&["new-run", "calc"]).exits(0);
    s.banyan(&["unit", "add", "U1", "--files", "src/**", "--verify", "true"]).exits(0);
    s.banyan(&["--root", "../side", "unit", "start", "U1"]).exits(0);
    sh(&s, "rm ../side/.env");

    s.banyan(&["--root", "../side", "restore", ".env"]).exits(0);

    assert_eq!(s.read(".env") + &s.read("../side/.env"), "main\nside\n");
}

#[test]
fn a_restore_is_undone_by_naming_the_tree_that_it_replaced() {
    let s = Sandbox::new();
    s.write("src/draft.mjs", "// mine\n");
    s.model
        .queue("builder", [write("src/draft.mjs", "// theirs\n"), implement("mul"), say("Done.")]);
    s.build(&[over_src()], &[]).run().exits(0);
    let tree = s.state()["units"][0]["receipts"][0]["tree_after"].as_str().unwrap().to_owned();
    s.banyan(&["restore", "src/draft.mjs"]).exits(0);

    s.banyan(&["restore", "src/draft.mjs", "--from", "deadbeef"]).exits(2).says("deadbeef");
    s.banyan(&["restore", "src/draft.mjs", "--from", &tree]).exits(0);

    assert_eq!(s.read("src/draft.mjs"), "// theirs\n");
}

#[test]
fn paths_with_spaces_between_them_are_not_taken_for_one() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "calc"]).exits(0);
    let add = |files| s.banyan(&["unit", "add", "U1", "--files", files, "--verify", "true"]);

    add("src/add.mjs test/add.test.mjs").exits(2).says("commas");
    add("src/new file.mjs").exits(0);
}
