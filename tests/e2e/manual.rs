//! What the manual says holds.

use std::path::Path;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::example::shipped_files;
use crate::support::*;

fn page(path: &str) -> String {
    std::fs::read_to_string(Path::new(PROJECT).join(path)).unwrap()
}

/// The first code block after `words`.
fn block(path: &str, words: &str) -> String {
    let page = page(path);
    let events = Parser::new(&page[page.find(words).unwrap()..]);
    events
        .skip_while(|event| !matches!(event, Event::Start(Tag::CodeBlock(_))))
        .take_while(|event| *event != Event::End(TagEnd::CodeBlock))
        .filter_map(
            |event| if let Event::Text(text) = event { Some(text.to_string()) } else { None },
        )
        .collect()
}

/// Every command must exit with 0, or with what its comment says.
fn paste(s: &Sandbox, heading: &str) -> Output {
    let stated = regex::Regex::new(r"# exit (\d+):.*").unwrap();
    let typed = block("docs/getting-started.md", heading);
    let script = stated.replace_all(&typed, "&& exit 99 || test $$? = $1");
    let folder = Path::new(BANYAN).parent().unwrap().to_str().unwrap();
    s.program("sh", &["-ec", &format!("PATH=\"$0:$PATH\"\n{script}"), folder]).run().exits(0)
}

#[test]
fn the_first_driven_run_goes_as_it_is_written() {
    let s = Sandbox::new();
    s.model.queue("planner", [submit_plan(&[unit("U1", "mul")])]);
    s.model.queue("builder", [implement("mul"), say("Done.")]);

    paste(&s, "## A driven run").says("Status: completed");

    assert_has(&s.read("../pull-request.md"), "mul(2, 3) is 6");
}

#[test]
fn the_first_hosted_run_goes_as_it_is_written() {
    let s = Sandbox::without_git();

    paste(&s, "## A hosted run");
    paste(&s, "### The same by hand").says("notes.txt").says("Status: completed");

    assert!(s.exists(s.home.join(".claude/skills/banyan-plan/SKILL.md")));
}

#[test]
fn the_readmes_ledger_is_cut_from_the_real_one() {
    let files = shipped_files(".banyan.example/runs");
    let (_, real) = files.iter().find(|(name, _)| name.ends_with("ledger.md")).unwrap();
    let shown = block("README.md", "In the demo's");
    assert!(shown.lines().count() > 8);
    let mut rest = real.as_str();
    for piece in shown.split(['…', '\n']).map(str::trim) {
        assert_has(rest, piece);
        rest = rest.split_once(piece).unwrap().1;
    }
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let docs = std::fs::read_dir(format!("{PROJECT}/docs")).unwrap();
    let names = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let pages: Vec<String> = names.filter(|name| name.ends_with(".md")).collect();
    for name in &pages {
        assert_has(&page("README.md"), &format!("({name})"));
    }
    for name in pages.iter().map(String::as_str).chain(["README.md", "AGENTS.md"]) {
        for event in Parser::new(&page(name)) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
                let file = dest_url.split('#').next().unwrap();
                let target = Path::new(PROJECT).join(name).parent().unwrap().join(file);
                assert!(file.contains("://") || target.exists(), "{name} links to {dest_url}");
            }
        }
    }
}

#[test]
fn every_error_code_and_config_key_is_documented() {
    let schemas = Sandbox::without_git().banyan(&["schema"]).exits(0).json();
    let codes = schemas["reply"]["$defs"]["Code"]["enum"].as_array().unwrap();
    for code in codes {
        assert_has(&page("docs/json.md"), &format!("`{}`", code.as_str().unwrap()));
    }
    for key in schemas["config"]["properties"].as_object().unwrap().keys() {
        assert_has(&page("docs/config.md"), &format!("| `{key}` |"));
    }
}
