//! `--jobs`: units built side by side in worktrees, through real Pi.

use rustix::process::Signal;

use crate::support::*;

fn is_about(request: &Request, name: &str) -> bool {
    let prompt = request.prompt();
    prompt.rsplit("# Your unit").next().unwrap().contains(&format!("Add {name} ("))
}

/// Answers each builder with `work` for the function that its unit names, then stops it.
pub fn builders(s: &Sandbox, work: impl Fn(&str) -> Reply + Send + Sync + 'static) {
    s.model.respond("builder", move |request| {
        let name = ["mul", "sub", "pow"].into_iter().find(|name| is_about(request, name));
        if request.is_prompt() { work(name.unwrap()) } else { say("Done.") }
    });
}

fn prompts_for(s: &Sandbox, name: &str) -> usize {
    let asked = s.model.requests("builder").into_iter().filter(|request| request.is_prompt());
    asked.filter(|request| is_about(request, name)).count()
}

fn worktrees(s: &Sandbox) -> usize {
    s.git(&["worktree", "list"]).lines().count() - 1
}

#[test]
fn independent_units_overlap_and_the_others_wait_their_turn() {
    let s = Sandbox::new();
    s.configure(r#"worktree_setup: [sh, -c, 'cp "$BANYAN_CHECKOUT/local.env" .']"#);
    s.write(".gitignore", "local.env\n");
    s.write("local.env", "ignored");
    s.write("draft.txt", "uncommitted");
    let both_began = Latch::default();
    let latch = both_began.clone();
    builders(&s, move |name| implement(name).after(&latch));
    let sees_my_files = json!({"verify": [["cat", "local.env", "draft.txt", "src/sub.mjs"]]});
    let shares_a_file = json!({"files": ["src/pow.mjs", "test/**"], "verify": [["cat", "src/mul.mjs", "src/sub.mjs"]]});
    let units = [
        unit("U1", "mul"),
        with(unit("U2", "sub"), sees_my_files),
        with(unit("U3", "pow"), shares_a_file),
    ];

    let mut run = s.build(&units, &["--jobs", "3", "--commit"]).spawn();
    run.until("two builders are at work", || s.model.calls("builder") == 2);
    assert_eq!((worktrees(&s), s.unit_status("U3").as_str()), (2, "pending"));
    both_began.open();
    run.wait().exits(0);

    assert_eq!(s.read("src/pow.mjs"), source("pow"));
    assert_eq!(s.git(&["log", "-1", "--format=%s"]).trim(), "Add pow");
    assert_eq!(s.git(&["status", "--porcelain"]).trim(), "?? .gitignore\n?? draft.txt");
    assert_eq!(worktrees(&s), 0);
}

#[test]
fn units_that_pass_alone_and_fail_together_do_not_complete_the_run() {
    let s = Sandbox::new();
    builders(&s, implement);
    let alone = json!({"verify": [["test", "!", "-e", "src/sub.mjs"]]});

    let run =
        s.build(&[with(unit("U1", "mul"), alone), unit("U2", "sub")], &["--jobs", "2", "--json"]);

    run.run().exits(1).error("REGRESSION").says("combined tree");
    assert_eq!(s.status()["status"], "failed");
}

#[test]
fn a_failed_unit_blocks_only_what_depends_on_it_and_keeps_its_worktree() {
    let s = Sandbox::new();
    builders(&s, |name| if name == "mul" { botch(name) } else { implement(name) });
    let units = [
        unit("U1", "mul"),
        with(unit("U2", "pow"), json!({"depends_on": ["U1"]})),
        unit("U3", "sub"),
    ];

    s.build(&units, &["--jobs", "2"]).run().exits(1).says("banyan/worktrees");

    assert_eq!(["U1", "U2", "U3"].map(|id| s.unit_status(id)), ["blocked", "pending", "done"]);
    assert!(!s.exists("src/mul.mjs") && s.exists("src/sub.mjs"));
    assert_eq!(worktrees(&s), 1);
}

#[test]
fn a_file_that_the_user_edited_meanwhile_is_never_overwritten() {
    let s = Sandbox::new();
    let edited = Latch::default();
    let latch = edited.clone();
    builders(&s, move |name| implement(name).after(&latch));

    let mut run = s.build(&[unit("U1", "mul")], &["--jobs", "2"]).spawn();
    run.until("the builder is at work", || s.model.calls("builder") == 1);
    s.write("src/mul.mjs", "// mine\n");
    edited.open();
    run.wait().exits(3).says("banyan/worktrees").says("src/mul.mjs");

    s.banyan(&["approve"]).exits(3);
    assert_eq!(s.read("src/mul.mjs"), "// mine\n");
    assert!(!s.exists("test/mul.test.mjs"));

    s.remove("src/mul.mjs");
    s.banyan(&["approve"]).exits(0);
    assert_eq!(
        (s.read("src/mul.mjs"), prompts_for(&s, "mul"), worktrees(&s)),
        (source("mul"), 1, 0)
    );
}

#[test]
fn one_resume_recovers_from_ctrl_c_or_sigkill_without_repeating_a_unit() {
    for signal in [Signal::INT, Signal::KILL] {
        let s = Sandbox::new();
        builders(&s, |name| if name == "sub" { hang() } else { implement(name) });
        let mut run = s.build(&[unit("U1", "mul"), unit("U2", "sub")], &["--jobs", "2"]).spawn();
        run.until("one unit is done", || s.exists("src/mul.mjs") && prompts_for(&s, "sub") == 1);
        run.signal(signal);
        assert_eq!(run.wait().code, (signal == Signal::INT).then_some(130));

        builders(&s, implement);
        s.banyan(&["resume"]).exits(0);

        assert_eq!(
            (prompts_for(&s, "mul"), s.read("src/sub.mjs"), worktrees(&s)),
            (1, source("sub"), 0)
        );
    }
}

#[test]
fn a_builder_that_reaches_into_the_users_tree_is_denied_or_found() {
    let s = Sandbox::new();
    let top = s.repo.display().to_string();
    builders(&s, move |name| {
        let hidden = format!("node -e 'fs.writeFileSync(\"{top}/README.md\", \"\")'");
        implement(name).and(bash(&format!("echo x > '{top}/plain.txt'"))).and(bash(&hidden))
    });

    s.build(&[unit("U1", "mul")], &["--jobs", "2"]).run().exits(0);

    assert!(!s.exists("plain.txt"));
    assert_has(&s.section("Log"), "no receipt covers the changes to `README.md`\n");
}

#[test]
fn a_lock_file_goes_along_with_its_unit() {
    let s = Sandbox::new();
    s.write("package-lock.json", "old\n");
    s.commit("Lock");
    builders(&s, |name| implement(name).and(bash("echo new | tee package-lock.json yarn.lock")));

    s.build(&[unit("U1", "mul")], &["--jobs", "2"]).run().exits(0);

    assert_eq!([s.read("package-lock.json"), s.read("yarn.lock")], ["new\n", "new\n"]);
}

#[test]
fn work_in_a_submodule_stays_in_its_worktree_until_a_person_has_moved_it() {
    let s = Sandbox::new();
    s.git(&["clone", "--quiet", ".", "vendor"]);
    s.commit("Add a submodule");
    s.configure(r#"worktree_setup: [sh, -c, 'git clone -q "$BANYAN_CHECKOUT/vendor" vendor']"#);
    builders(&s, |_| write("vendor/README.md", "New\n"));
    let card = json!({"files": ["vendor", "vendor/**"], "verify": [["true"]]});

    s.build(&[with(unit("U1", "mul"), card)], &["--jobs", "2"]).run().exits(3).says("no submodule");
    assert_eq!(worktrees(&s), 1);

    s.write("vendor/README.md", "New\n");
    s.banyan(&["approve"]).exits(0);
    assert_eq!(worktrees(&s), 0);
}
