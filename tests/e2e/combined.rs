//! What has become of each unit's work by the end of the run.

use crate::receipts::act;
use crate::support::*;

/// A unit that puts a word into the README.
fn card(id: &str, word: &str) -> Value {
    let fields =
        json!({"files": ["README.md", "NEWS.md"], "verify": [["grep", word, "README.md"]]});
    with(unit(id, "mul"), fields)
}

fn build(s: &Sandbox, id: &str, text: &str, paths: &[&str]) {
    act(s, "start", id).exits(0);
    paths.iter().for_each(|path| s.write(path, text));
    act(s, "verify", id).exits(0);
    act(s, "finish", id).exits(0);
}

fn two_units() -> Sandbox {
    let s = Sandbox::new();
    s.build(&[card("U1", "one"), card("U2", "two")], &["--hosted"]).run().exits(0);
    s
}

#[test]
fn a_stash_that_takes_shared_files_or_part_of_a_unit_does_not_complete_the_run() {
    for (paths, why) in [
        (&["README.md"][..], "no longer in the tree"),
        (&["README.md", "NEWS.md"], "on the combined tree"),
    ] {
        let s = two_units();
        build(&s, "U1", "one\n", paths);
        build(&s, "U2", "one two\n", paths);

        s.git(&["stash"]);
        s.banyan(&["next"]).exits(1).says(why);

        s.git(&["stash", "pop"]);
        assert_eq!(s.banyan(&["next", "--json"]).exits(0).data()["status"], "completed");
    }
}

#[test]
fn a_later_unit_in_the_same_file_does_not_hide_a_stash_before_it() {
    let s = two_units();
    build(&s, "U1", "one\n", &["README.md"]);
    s.git(&["stash"]);
    build(&s, "U2", "two\n", &["README.md"]);

    s.banyan(&["next"]).exits(1).says("U1 passed alone");
}

#[test]
fn a_corrected_command_of_an_earlier_unit_must_pass_and_costs_no_second_build() {
    let s = two_units();
    build(&s, "U1", "one\n", &["README.md"]);
    build(&s, "U2", "one two three\n", &["README.md"]);

    for (word, exit) in [("four", 1), ("three", 0)] {
        let file = s.plan_file(&plan(&[card("U1", word), card("U2", "two")]));
        s.banyan(&["plan", "submit", &file]).exits(3);
        s.banyan(&["approve"]).exits(exit);
        assert_eq!(s.unit_status("U1"), "done");
    }
    assert_eq!(s.status()["status"], "completed");
    s.banyan(&["audit"]).exits(0);
}

#[test]
fn a_later_step_may_add_to_a_units_file_but_not_undo_its_work() {
    let s = Sandbox::new();
    let steps = "[{id: plan, kind: plan, profile: planner, output: briefs/plan.json},
{id: build, kind: units, profile: builder},
{id: notes, kind: document, profile: builder, output: briefs/n.md, files: [README.md]}]";
    s.write(".banyan/workflows/mine.yaml", format!("{{version: 1, name: mine, steps: {steps}}}"));
    s.build(&[card("U1", "one")], &["--hosted", "--workflow", "mine"]).run().exits(0);
    build(&s, "U1", "one\n", &["README.md"]);
    s.banyan(&["next"]).exits(0);
    s.write(s.run_path("briefs/n.md"), document("The notes are written."));

    s.write("README.md", "Notes\n");
    s.banyan(&["next"]).exits(1).says("U1 passed alone");

    s.write("README.md", "one\nNotes\n");
    s.banyan(&["next"]).exits(0).says("completed");
    s.banyan(&["report"]).exits(0).says("Nothing is unverified");
}
