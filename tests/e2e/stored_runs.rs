//! Runs stored by earlier releases still open, and the open ones can be finished. Each is restored
//! at a new path, so these are also runs whose repository has moved.

use std::fs;

use crate::example::{assert_neutral, shipped_files};
use crate::support::*;

const CALC: &str = "export const add = (a, b) => a + b;\nexport const mul = (a, b) => a * b;\n";

/// The run of this name from each release, restored and seen to read as `status`.
fn stored(name: &str, status: &str) -> Vec<Sandbox> {
    let releases = fs::read_dir(format!("{PROJECT}/tests/fixtures/runs")).unwrap();
    let folders = releases.map(|release| release.unwrap().path().join(name));
    let restore = |folder: std::path::PathBuf| {
        let s = Sandbox::without_git();
        s.git(&["init", "--quiet", "--object-format=sha1"]);
        let bundle = folder.join("git.bundle");
        s.git(&["fetch", "--quiet", "--update-head-ok", bundle.to_str().unwrap(), "refs/*:refs/*"]);
        s.git(&["read-tree", "--reset", "-u", "refs/uncommitted"]);
        s.git(&["reset", "--quiet"]);
        s.git(&["update-ref", "-d", "refs/uncommitted"]);
        s.write(".git/info/exclude", "/.banyan/runs/\n");
        let files = shipped_files(folder.join("runs"));
        assert_neutral(&files);
        files.iter().for_each(|(name, text)| s.write(format!(".banyan/runs/{name}"), text));
        restore_worktrees(&s);
        assert_reads(&s, status);
        s
    };
    let sandboxes: Vec<Sandbox> = folders.filter(|folder| folder.is_dir()).map(restore).collect();
    assert!(!sandboxes.is_empty(), "no release has a stored run called {name}");
    sandboxes
}

/// A linked worktree is stored by its absolute path, which is put right here, under a new seal.
fn restore_worktrees(s: &Sandbox) {
    for id in s.git(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/worktrees"]).lines() {
        let (path, top) = (s.run_path("state.json"), s.repo.parent().unwrap().to_str().unwrap());
        let state = s.read(&path).replace("\"/example", &format!("\"{top}"));
        let place = state.split('"').find(|it| it.starts_with(top) && it.ends_with(id)).unwrap();
        s.git(&["worktree", "add", "--quiet", "--detach", place]);
        s.git(&["-C", place, "read-tree", "--reset", "-u", &format!("refs/worktrees/{id}")]);
        s.write(&path, resealed(&state));
    }
}

/// A state's seal is the hash of the file with the seal left empty.
pub fn resealed(state: &str) -> String {
    use sha2::Digest;
    let seal = regex::Regex::new(r#""seal": "\w*""#).unwrap();
    let hash = sha2::Sha256::digest(seal.replace(state, r#""seal": """#).as_bytes());
    let hash: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
    seal.replace(state, format!(r#""seal": "{hash}""#)).into_owned()
}

#[track_caller]
fn assert_reads(s: &Sandbox, status: &str) {
    assert_eq!(s.status()["status"], status);
    assert_eq!(column(&s.banyan(&["runs", "--json"]).exits(0).data()["runs"], "status"), [status]);
    let objective = s.section("Objective");
    for command in [&["show"][..], &["report"], &["report", "--format", "html"]] {
        s.banyan(command).exits(0).says(objective.trim());
    }
    // However long ago the run was stored, its agents do not count as silent.
    s.banyan(&["audit", "--silent-after", "100years"]).exits(0);
}

/// Scripts the rest of the unit, gives the command that goes on, and expects no second plan.
fn finish_driven(s: &Sandbox, command: &str, first: Vec<Reply>) {
    let (tokens, log) = (s.status()["usage"]["tokens"].as_u64().unwrap(), s.section("Log"));
    s.model.queue("builder", first.into_iter().chain([write("src/calc.mjs", CALC), say("Done.")]));
    let verdict = json!({"verdict": "pass", "summary": "It multiplies"});
    s.model.queue("reviewer", [call("submit_review", verdict)]);

    s.banyan(&[command]).exits(0);

    assert_reads(s, "completed");
    assert_eq!(s.unit_status("U1"), "done");
    assert_eq!(s.read("src/calc.mjs"), CALC);
    assert_eq!(s.model.calls("planner"), 0);
    assert_has(&s.section("Log"), log.trim());
    let spent = s.model.total_calls() as u64 * TOKENS_PER_REPLY;
    assert!(s.status()["usage"]["tokens"].as_u64().unwrap() >= tokens + spent);
}

#[test]
fn a_completed_run_keeps_its_proof_and_its_lesson() {
    for s in stored("completed", "completed") {
        assert_eq!(s.unit_status("U1"), "done");
        s.banyan(&["report"]).exits(0).says("node --test test/mul.test.mjs").says("mul multiplies");
        s.banyan(&["solutions", "validate", "--strict"]).exits(0);
        s.banyan(&["solutions", "search", "operator"]).exits(0).says("copied from add");
    }
}

#[test]
fn a_waiting_run_is_approved_and_built() {
    for s in stored("waiting", "waiting") {
        let test = test_source("mul").replace("src/mul.mjs", "src/calc.mjs");
        finish_driven(&s, "approve", vec![write(&test_path("mul"), &test), say("It is red.")]);
    }
}

#[test]
fn a_failed_run_is_resumed() {
    for s in stored("failed", "failed") {
        finish_driven(&s, "resume", Vec::new());
        assert_eq!(s.section("Open questions").trim(), "");
    }
}

#[test]
fn an_interrupted_run_is_resumed() {
    for s in stored("interrupted", "interrupted") {
        finish_driven(&s, "resume", Vec::new());
    }
}

#[test]
fn a_hosted_run_still_holds_its_unit_and_finishes_it() {
    for s in stored("hosted", "running") {
        assert_eq!(s.status()["next_verb"], "unit-verify");
        s.write("src/calc.mjs", CALC);
        s.write("stray.txt", "");
        s.banyan(&["check-boundary", "--unit", "U1"]).exits(1).says("stray.txt");
        s.remove("stray.txt");

        s.banyan(&["unit", "verify", "U1"]).exits(0);
        let verdict = ["--verdict", "pass", "--summary", "It multiplies", "--as", "reviewer"];
        s.banyan(&[&["review", "submit", "U1"][..], &verdict].concat()).exits(0);
        s.banyan(&["unit", "finish", "U1"]).exits(0);
        s.banyan(&["next"]).exits(0);

        assert_reads(&s, "completed");
    }
}

#[test]
fn a_run_with_no_workflow_keeps_its_envelopes_and_is_closed() {
    for s in stored("no-workflow", "running") {
        let block = s.banyan(&["envelope", "show", "tester"]).exits(0).says("List the tests");
        assert_lacks(&block.stdout, "/example/");
        s.banyan(&["envelope", "close", "tester"]).exits(1);
        s.banyan(&["artifact", "put", "briefs/scout.md", "Mine", "--as", "tester"]).exits(1);

        s.banyan(&["artifact", "put", "briefs/tester.md", "One test", "--as", "tester"]).exits(0);
        s.banyan(&["unit", "set", "tester-brief", "--status", "done", "--as", "tester"]).exits(0);
        s.banyan(&["envelope", "close", "tester"]).exits(0);
        s.banyan(&["question", "resolve", "Q1", "No"]).exits(0);
        s.banyan(&["close"]).exits(0);

        assert_reads(&s, "completed");
    }
}

/// No unit was verified again, and no model was asked.
#[track_caller]
fn assert_nothing_was_repeated(s: &Sandbox) {
    assert_reads(s, "completed");
    let receipts = s.banyan(&["show", "--json"]).data()["receipts"].take();
    assert!(column(&receipts, "id").iter().all(|id| id.ends_with("-1")), "{receipts}");
    assert_eq!((s.model.total_calls(), s.read("src/calc.mjs")), (0, CALC.into()));
}

#[test]
fn a_verified_unit_keeps_its_receipt_its_verdict_and_its_approval() {
    for s in stored("verified", "running") {
        assert_lacks(&s.banyan(&["report"]).stdout, "is stale");

        s.banyan(&["unit", "finish", "U1"]).exits(0);
        s.banyan(&["next"]).exits(0);

        assert_nothing_was_repeated(&s);
        // It was reviewed under a name that no agent had.
        let doubts = s.banyan(&["report", "--json"]).data()["doubts"].clone();
        assert_eq!(doubts.as_array().unwrap().len(), 1, "{doubts}");
        assert_has(&doubts.to_string(), "No independent review");
    }
}

#[test]
fn an_approval_outlives_another_verify_of_the_same_change() {
    for s in stored("verified", "running") {
        s.banyan(&["unit", "verify", "U1"]).exits(0);
        s.banyan(&["unit", "finish", "U1"]).exits(0);
    }
}

#[test]
fn a_unit_at_its_checkpoint_in_a_worktree_is_approved_and_applied() {
    for s in stored("checkpoint", "waiting") {
        s.banyan(&["approve"]).exits(0);

        assert_nothing_was_repeated(&s);
        assert_eq!(s.git(&["worktree", "list"]).lines().count(), 1);
        s.banyan(&["report"]).says("Nothing is unverified");
    }
}

#[test]
fn an_outside_edit_stays_uncommitted_and_is_still_reported() {
    for s in stored("outside-edit", "waiting") {
        s.banyan(&["report"]).says("with no receipt: `README.md`.");

        s.banyan(&["approve"]).exits(0);
        s.banyan(&["unit", "finish", "U2"]).exits(0);
        s.banyan(&["next"]).exits(0);

        assert_nothing_was_repeated(&s);
        assert_has(&s.git(&["log", "--format=%s"]), "Add notes\nAdd mul\n");
        assert_eq!(s.git(&["status", "--porcelain"]), " M README.md\n");
        s.banyan(&["report"]).says("with no receipt: `README.md`.");
    }
}
