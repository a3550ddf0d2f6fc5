//! Git may take an uncommitted config from under a run. A person's own edit of it is another matter.

use crate::support::*;

fn set_budget(s: &Sandbox, tokens: u64) {
    let rest = s.read(CONFIG_PATH);
    let rest = rest.split("budget:").next().unwrap();
    s.write(CONFIG_PATH, format!("{rest}budget: {{max_tokens: {tokens}}}\n"));
}

fn start(s: &Sandbox, flags: &[&str]) {
    let plan = s.plan_file(&plan(&[unit("U1", "mul")]));
    s.model.queue("builder", [implement("mul"), say("Done.")]);
    s.banyan(&[&["run", OBJECTIVE, "--plan", &plan], flags].concat()).exits(3);
}

#[test]
fn a_run_whose_untracked_config_was_stashed_spends_nothing_until_it_is_back() {
    let s = Sandbox::new();
    s.git(&["rm", "--quiet", "--cached", CONFIG_PATH]);
    s.git(&["commit", "--quiet", "--message", "Keep the config to myself"]);
    start(&s, &[]);
    let state = s.state();

    s.git(&["stash", "--include-untracked"]);

    for command in ["approve", "resume"] {
        s.banyan(&[command, "--json"]).exits(1).error("STALE").says("is gone").says("stash pop");
    }
    assert_eq!((s.state(), s.model.total_calls()), (state, 0));
    s.git(&["stash", "pop"]);
    s.banyan(&["approve"]).exits(0);
}

#[test]
fn edits_that_a_run_took_in_on_its_way_are_missed_too() {
    let s = Sandbox::new();
    start(&s, &["--hosted"]);
    set_budget(&s, 900_000);
    s.banyan(&["approve"]).exits(0);

    s.git(&["checkout", "--", CONFIG_PATH]);

    for words in [&["next"][..], &["unit", "start", "U1"]] {
        s.banyan(words).exits(1).says("has lost its uncommitted edits").says("make any edit");
    }
    s.write(CONFIG_PATH, s.read(CONFIG_PATH) + "# As it was.\n");
    s.banyan(&["unit", "start", "U1"]).exits(0);
}

#[test]
fn a_raised_budget_counts_whether_or_not_it_is_committed() {
    let s = Sandbox::new();
    set_budget(&s, 700_000);
    start(&s, &[]);

    set_budget(&s, 800_000);
    s.banyan(&["resume"]).exits(3);
    set_budget(&s, 900_000);
    s.commit("Raise the budget");

    assert_eq!(s.banyan(&["approve", "--json"]).exits(0).data()["budget"]["max_tokens"], 900_000);
}
