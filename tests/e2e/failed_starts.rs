//! A run that fails before any work leaves nothing behind.

use crate::support::*;

/// A required filter that fails, so that no snapshot can be taken.
fn without_snapshots() -> Sandbox {
    let s = Sandbox::new();
    s.write(".git/info/attributes", "*.bin filter=broken\n");
    s.git(&["config", "filter.broken.clean", "false"]);
    s.git(&["config", "filter.broken.required", "true"]);
    s.write("data.bin", "data\n");
    s
}

#[test]
fn a_start_whose_first_snapshot_fails_leaves_no_run() {
    let s = without_snapshots();
    let plan = s.plan_file(&plan(&[unit("U1", "mul")]));
    for flags in [&["--hosted"][..], &[], &["--auto", "--plan", &plan]] {
        let start = [&["run", OBJECTIVE], flags].concat();

        s.banyan(&start).exits(2).says("No run was kept");
        let last = s.banyan(&[&start[..], &["--jsonl"]].concat()).exits(2).jsonl().pop().unwrap();

        assert_eq!([&last["type"], &last["status"]], ["run.finished", "failed"]);
        assert_eq!(s.run_ids(), [""; 0]);
        assert_lacks(&s.banyan(&["runs"]).exits(0).stderr, "was deleted");
        assert_eq!(s.banyan(&["pre-commit", "--json"]).data()["run_id"], Value::Null);
    }
    assert_eq!(s.model.total_calls(), 0);
    s.remove("data.bin");
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
}

#[test]
fn a_failed_start_leaves_the_tree_to_the_run_that_had_it() {
    let s = without_snapshots();
    s.remove("data.bin");
    s.banyan(&["run", "Earlier", "--hosted"]).exits(0);
    let earlier = s.run_id();
    s.write("data.bin", "data\n");

    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(2);

    assert_eq!(s.banyan(&["pre-commit", "--json"]).data()["run_id"], earlier);
    assert_eq!(s.run_ids(), [earlier]);
}
