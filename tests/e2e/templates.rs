//! The document templates, against the mechanical gate.

use std::fs;

use regex::Regex;

use crate::support::*;

#[test]
fn a_template_fails_the_gate_until_its_markers_are_filled() {
    let s = Sandbox::new();
    let marker = Regex::new(r"\[FILL: [^\]]+\]").unwrap();
    let entries = fs::read_dir(format!("{PROJECT}/references/templates")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let documents = Vec::from_iter(paths.filter(|path| path.extension().unwrap() == "md"));
    assert!(!documents.is_empty());
    for path in documents {
        s.banyan(&["gate", path.to_str().unwrap()]).exits(1).says("unfilled marker");
        let template = fs::read_to_string(&path).unwrap();
        s.write("filled.md", &*marker.replace_all(&template, "Some words."));
        s.banyan(&["gate", "filled.md"]).exits(0);
    }
}
