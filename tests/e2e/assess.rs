//! `assess`: a brief of the repository, made with no model.

use crate::support::*;

const BRIEF: &str = ".banyan/assessment.md";

fn empty_repository() -> Sandbox {
    let s = Sandbox::without_git();
    s.git(&["init", "--quiet"]);
    s
}

#[test]
fn the_brief_states_what_the_repository_holds_and_what_happened_lately() {
    let s = empty_repository();
    for path in
        ["Cargo.toml", "Readme.md", "AGENTS.md", ".github/workflows/ci.yml", "tests/main.rs"]
    {
        s.write(path, "\n");
    }
    s.write(".gitignore", "target\n");
    s.write("target/built.py", "\n");
    for (size, subject) in [(10, "Start"), (20, "Grow"), (3000, "Grow again")] {
        s.write("src/main.rs", "x".repeat(size));
        s.commit(subject);
    }
    s.write("notes.txt", "unfinished\n");

    let said = s.command(&["assess"]).cwd(s.path("src")).run().exits(0);

    let brief = s.read(said.stdout.trim_end());
    for fact in [
        "8 files, 3 KiB in all",
        "- Rust: 2 files, 3 KiB",
        "- `src/`: 1 file, 3 KiB",
        "- Manifests: `Cargo.toml`\n",
        "- Likely entry points: `src/main.rs`\n",
        "- Test command: `cargo test`",
        "- Test files: `tests/main.rs`\n",
        "- CI: `.github/workflows/ci.yml`\n",
        "- Docs: `Readme.md`\n",
        "- Agent instructions: `AGENTS.md`\n",
        " Grow again`",
        "commits: `src/main.rs` (3).",
        "1 path: `notes.txt`\n",
    ] {
        assert_has(&brief, fact);
    }
    assert_lacks(&brief, "Python");
    s.banyan(&["gate", BRIEF]).exits(0);
    s.banyan(&["assess"]).exits(0);
    assert_eq!(s.read(BRIEF), brief, "the brief does not describe itself");
    assert_eq!(s.model.total_calls(), 0);
}

#[test]
fn the_brief_goes_to_the_open_run_and_never_to_a_guessed_or_closed_one() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "first"]).exits(0);

    let data = s.banyan(&["assess", "--json"]).exits(0).data();
    assert_eq!(data["run_id"], s.run_id());
    assert_eq!(data["brief"], s.read(s.run_path("briefs/assessment.md")));

    s.banyan(&["new-run", "second", "--force"]).exits(0);
    s.banyan(&["assess", "--json"]).exits(2).error("RUN_AMBIGUOUS");
    s.banyan(&["assess", "--run", "second"]).exits(0).says("second/briefs/assessment.md");
    assert!(!s.exists(BRIEF));

    for run in ["first", "second"] {
        s.banyan(&["unit", "set", "U1", "--status", "abandoned", "--run", run]).exits(0);
        s.banyan(&["close", run]).exits(0);
    }
    s.banyan(&["assess", "--run", "first", "--json"]).exits(1).error("WRONG_STATE");
    s.banyan(&["assess"]).exits(0).says(BRIEF);
}

#[test]
fn an_empty_repository_and_odd_names_both_give_a_sound_document() {
    let s = empty_repository();
    s.banyan(&["assess"]).exits(0);
    assert_has(&s.read(BRIEF), "There is no commit yet.");
    s.banyan(&["gate", BRIEF]).exits(0);

    s.write("a\n## Planted/main.py", "\n");
    s.commit("[ ] [FILL: later] `tick`");
    s.banyan(&["assess"]).exits(0);
    assert_lacks(&s.read(BRIEF), "\n## Planted");
    assert_has(&s.read(BRIEF), "[ ] [FILL: later] `tick` ``\n");
    s.banyan(&["gate", BRIEF]).exits(0);
}

#[test]
fn outside_a_repository_nothing_is_written() {
    let s = Sandbox::without_git();
    s.banyan(&["assess", "--json"]).exits(2).error("NO_REPOSITORY");
    assert!(!s.exists(BRIEF));
}
