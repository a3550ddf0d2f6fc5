//! What a unit's worktree holds, where it lies, and how a run stops when one would not do.

use crate::parallel::builders;
use crate::support::*;

const JOBS: [&str; 2] = ["--jobs", "2"];

fn checked_by(id: &str, name: &str, script: &str) -> Value {
    with(unit(id, name), json!({"verify": [["sh", "-c", script]]}))
}

fn worktrees(s: &Sandbox) -> Vec<String> {
    let list = s.git(&["worktree", "list", "--porcelain"]);
    list.lines().filter_map(|line| Some(line.strip_prefix("worktree ")?.into())).skip(1).collect()
}

#[test]
fn worktrees_lie_outside_the_checkout_and_a_run_with_work_in_one_is_not_pruned() {
    for (config, folder) in
        [("{}", "home/.local/state/banyan/worktrees"), ("worktree_dir: ../trees", "trees")]
    {
        let s = Sandbox::new();
        s.configure(config);
        builders(&s, botch);

        s.build(&[unit("U1", "mul")], &JOBS).run().exits(1);

        let [place] = &worktrees(&s)[..] else { panic!("{:?}", worktrees(&s)) };
        assert!(place.starts_with(&s.outside(folder)), "{place}");
        s.banyan(&["kill", "--reason", "Enough"]).exits(0).says(place);
        s.banyan(&["prune", "--older-than", "0s"]).says("work may be left");
    }
}

#[test]
fn a_worktree_dir_inside_the_checkout_is_refused() {
    let s = Sandbox::new();
    s.configure("worktree_dir: trees");

    s.banyan(&["run", OBJECTIVE, "--jobs", "2"]).exits(2).says("inside the checkout");

    assert_eq!((s.model.total_calls(), s.exists("trees")), (0, false));
}

#[test]
fn tests_that_need_an_ignored_file_stop_the_run_before_any_model_until_it_is_included() {
    let s = Sandbox::new();
    s.write(".gitignore", ".env\nsecret\n");
    s.write(".env", "A=1\n");
    s.write("secret", "");
    s.configure("test_command: [cat, .env]");
    let check = checked_by("U1", "mul", "cat .env src/mul.mjs");
    s.model.queue("planner", [submit_plan(&[check])]);
    builders(&s, |name| implement(name).and(bash("ls -A")));

    let stopped = s.banyan(&["run", OBJECTIVE, "--auto", "--jobs", "2", "--json"]);
    stopped.exits(1).error("WORKTREE_UNFIT").says(".worktreeinclude, such as `/.env`");
    assert_eq!((s.model.total_calls(), worktrees(&s).len()), (0, 0));

    s.write(".worktreeinclude", "/.env\n");
    s.banyan(&["resume"]).exits(0);
    let seen = s.model.last("builder").tool_results().concat();
    assert!(seen.contains(".env") && !seen.contains("secret"), "{seen}");
}

#[test]
fn a_check_that_cannot_start_or_names_the_checkout_stops_the_unit_before_its_builder() {
    for (program, cause) in [
        ("tools/lint", "Add the line `/tools/lint` to .worktreeinclude"),
        ("no-such-program", "there is no such program"),
        ("TOP/README.md", "so it would test your checkout"),
    ] {
        let s = Sandbox::new();
        s.write(".gitignore", "/tools\n");
        s.script("repo/tools/lint", "true");
        let verify = json!({"verify": [[program.replace("TOP", s.repo.to_str().unwrap())]]});

        s.build(&[with(unit("U1", "mul"), verify)], &JOBS).run().exits(1).says(cause);

        assert_eq!((s.model.total_calls(), worktrees(&s).len()), (0, 0));
    }
}

#[test]
fn a_set_up_that_fails_stops_the_run_and_one_that_passes_runs_again_for_a_new_manifest() {
    let s = Sandbox::new();
    s.write(".gitignore", "installed\n");
    s.configure("worktree_setup: [cp, Gemfile, installed]");
    builders(&s, |_| write("Gemfile", "new\n"));
    let card = with(checked_by("U1", "mul", "grep new installed"), json!({"files": ["Gemfile"]}));

    s.build(&[card], &JOBS).run().exits(1).says("fix worktree_setup");
    assert_eq!(s.model.total_calls(), 0);

    s.write("Gemfile", "old\n");
    s.banyan(&["resume"]).exits(0);
    assert!(!s.exists("installed"));
}

#[test]
fn submodules_and_line_endings_are_as_in_the_checkout() {
    let s = Sandbox::new();
    s.git(&["clone", "--quiet", ".", "../library"]);
    s.git(&["-c", "protocol.file.allow=always", "submodule", "add", "../library", "vendor"]);
    s.write("check.sh", "grep -q Edited vendor/README.md\ncat src/mul.mjs\n");
    s.commit("Add a submodule");
    s.write("vendor/README.md", "Edited\n");
    s.git(&["config", "submodule.recurse", "true"]);
    s.git(&["config", "core.autocrlf", "true"]);
    builders(&s, implement);

    s.build(&[checked_by("U1", "mul", "sh -e check.sh")], &JOBS).run().exits(0);

    assert_eq!(
        [s.read("src/mul.mjs"), s.read("vendor/README.md")],
        [source("mul"), "Edited\n".into()]
    );
    assert_eq!(s.git(&["-C", "vendor", "status", "--porcelain"]), " M README.md\n");
}

#[test]
fn a_check_that_fails_beside_a_siblings_is_run_again_alone() {
    let s = Sandbox::new();
    let (port, refused) = (s.outside("port"), s.outside("refused"));
    // Whoever gets the port first keeps it until the other has been refused.
    let check = format!(
        "mkdir {port} || {{ touch {refused}; exit 1; }}; until [ -e {refused} ]; do sleep 0.05; done; rmdir {port}"
    );
    builders(&s, implement);

    s.build(&[checked_by("U1", "mul", &check), checked_by("U2", "sub", &check)], &JOBS)
        .run()
        .exits(0);

    assert_has(&s.section("Log"), "ran again alone");
    assert_lacks(&s.section("Log"), "is not done");
}

#[test]
fn no_unit_starts_from_a_branch_that_was_switched_to_meanwhile() {
    let s = Sandbox::new();
    s.git(&["branch", "old"]);
    s.write("new.txt", "");
    s.commit("Go on");
    let switched = Latch::default();
    let latch = switched.clone();
    builders(&s, move |name| implement(name).after(&latch));
    let units = [unit("U1", "mul"), unit("U2", "sub"), unit("U3", "pow")];

    let mut run = s.build(&units, &JOBS).spawn();
    run.until("two builders are at work", || s.model.calls("builder") == 2);
    s.git(&["checkout", "--quiet", "old"]);
    switched.open();
    run.wait().exits(1).says("the branch was switched");
    assert_eq!((s.unit_status("U3").as_str(), worktrees(&s).len()), ("pending", 2));

    s.git(&["checkout", "--quiet", "main"]);
    s.banyan(&["resume"]).exits(0);
}
