//! What the manual says holds.

use std::path::Path;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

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
    let typed = block("docs/guide.md", heading);
    let script = stated.replace_all(&typed, "&& exit 99 || test $$? = $1");
    let folder = Path::new(BANYAN).parent().unwrap().to_str().unwrap();
    s.program("sh", &["-ec", &format!("PATH=\"$0:$PATH\"\n{script}"), folder]).run().exits(0)
}

#[test]
fn the_guide_goes_as_it_is_written() {
    let s = Sandbox::new();
    s.model.respond("planner", |request| {
        let asked = |name: &&str| request.prompt().contains(&format!("Add {name}"));
        submit_plan(&[unit("U1", ["mul", "sub", "pow"].into_iter().find(asked).unwrap())])
    });
    crate::parallel::builders(&s, implement);
    s.write("README.md", "# Sums\n");

    paste(&s, "## Check a change").says("PASS");
    paste(&s, "## Get ready");
    paste(&s, "## One task").says("+export const mul").says("Landed");
    paste(&s, "## A night").says("2 ready");

    assert!(["mul", "sub", "pow"].iter().all(|name| s.exists(source_path(name))));
}

#[test]
fn the_first_hosted_run_goes_as_it_is_written() {
    let s = Sandbox::without_git();

    paste(&s, "## Inside your own agent");
    paste(&s, "### The same by hand").says("notes.txt").says("Status: completed");

    assert!(s.exists(s.home.join(".claude/skills/banyan-plan/SKILL.md")));
}

#[test]
fn the_readmes_three_steps_are_cut_from_what_the_demo_prints() {
    let s = Sandbox::without_git();
    let demo = ["--no-warnings", &format!("{PROJECT}/scripts/demo.ts"), BANYAN];
    let real = s
        .program("sh", &[&["-c", "node \"$@\" 2>&1", "sh"], &demo[..]].concat())
        .run()
        .exits(0)
        .stdout;
    let shown = String::from_iter(["## 1.", "## 2.", "## 3."].map(|step| block("README.md", step)));
    assert!(shown.lines().count() > 20);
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
