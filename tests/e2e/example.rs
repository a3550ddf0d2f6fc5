//! `.banyan.example/` stays valid.

use std::path::Path;

use walkdir::WalkDir;

use crate::support::*;

/// Each file under a folder of this project, by its path from there, with its text.
pub fn shipped_files(folder: impl AsRef<Path>) -> Vec<(String, String)> {
    let top = Path::new(PROJECT).join(folder);
    let files = WalkDir::new(&top).into_iter().map(Result::unwrap);
    let read = |path: &Path| {
        let name = path.strip_prefix(&top).unwrap().to_str().unwrap().to_owned();
        (name, std::fs::read_to_string(path).unwrap())
    };
    files.filter(|entry| entry.file_type().is_file()).map(|entry| read(entry.path())).collect()
}

/// Fails on a path of the machine that made the recording.
pub fn assert_neutral(files: &[(String, String)]) {
    let local = regex::Regex::new(r"/(tmp|home|root|Users|private|var/folders)/").unwrap();
    for (name, text) in files {
        assert!(!local.is_match(text), "{name} holds a local path");
    }
}

/// The sample project, with the example as its `.banyan/`.
fn example() -> Sandbox {
    let s = Sandbox::new();
    for (name, text) in shipped_files(".banyan.example") {
        s.write(format!(".banyan/{name}"), text);
    }
    s
}

#[test]
fn its_config_loads_and_starts_as_init_writes_it() {
    let s = example();
    s.banyan(&["doctor"]).exits(0).says("config.yaml").says("scripted/builder");

    let config = s.read(CONFIG_PATH);
    s.remove(CONFIG_PATH);
    s.banyan(&["init"]).exits(0);
    assert!(config.starts_with(&s.read(CONFIG_PATH)), "run `scripts/record example`");
}

#[test]
fn its_run_is_complete_and_can_be_audited_and_reported() {
    let s = example();
    assert_eq!(s.status()["status"], "completed");
    assert_eq!(s.unit_status("U1"), "done");
    s.banyan(&["audit"]).exits(0);
    for format in ["md", "html"] {
        s.banyan(&["report", "--format", format])
            .exits(0)
            .says(OBJECTIVE)
            .says("test/mul.test.mjs");
    }
}

#[test]
fn its_solutions_are_strictly_valid_and_are_found() {
    let s = example();
    let verdict = s.banyan(&["solutions", "validate", "--strict"]).exits(0);
    assert_lacks(&verdict.stdout, "warning:");
    let found = s.banyan(&["solutions", "search", "calculator", "--json"]).exits(0).data();
    assert_eq!(column(&found["results"], "title").len(), 3);
}

#[test]
fn it_holds_no_local_path() {
    assert_neutral(&shipped_files(".banyan.example"));
}
