//! The skills and the plugin are valid, and real Pi is held by what gets installed.

use std::path::Path;

use regex::Regex;

use super::install::tree;
use crate::support::*;

const SKILLS: &str = "brainstorm conventions design-review diagnose execute finalize learn plan quick research review";

pub fn path_with_banyan(s: &Sandbox) -> String {
    let sealed = s.program("sh", &["-c", "printf %s \"$PATH\""]).run().stdout;
    format!("{}:{sealed}", Path::new(BANYAN).parent().unwrap().display())
}

fn shipped(path: &str) -> String {
    std::fs::read_to_string(format!("{PROJECT}/{path}")).unwrap()
}

fn pi(s: &Sandbox, prompt: &str) -> Cmd {
    s.program("pi", &["--provider", "scripted", "--model", "builder", "--print", prompt])
}

#[test]
fn each_skill_meets_the_agent_skills_rules_and_stands_alone() {
    let files = tree(format!("{PROJECT}/skills"));
    let folders: Vec<&str> =
        files.keys().filter(|path| !path.contains('/')).map(|name| &name[7..]).collect();
    assert_eq!(folders.join(" "), SKILLS);
    let link = Regex::new(r"\]\(([^)]+)\)").unwrap();
    let persons = Regex::new(r"banyan\s+(approve|reject|answer|resume|kill)").unwrap();
    for name in folders.iter().map(|name| format!("banyan-{name}")) {
        let text = files[&format!("{name}/SKILL.md")].as_ref().unwrap();
        let (head, body) = text.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
        let head: Value = serde_yaml::from_str(head).unwrap();
        let description = head["description"].as_str().unwrap();
        assert_eq!(head, json!({"name": name, "description": description}));
        // Far below the format's limits, since hosts drop skills once all together pass a budget.
        assert!((40..250).contains(&description.len()) && body.len() < 2500, "{name}");
        assert_has(body, "\n## Stop\n");
        assert_has(body, "`banyan ");
        for target in link.captures_iter(body) {
            assert!(
                files.contains_key(&format!("{name}/{}", &target[1])),
                "{name}: {}",
                &target[1]
            );
        }
    }
    for (path, text) in &files {
        assert!(
            !persons.is_match(text.as_deref().unwrap_or_default()),
            "{path} names a person's command"
        );
    }
}

#[test]
fn the_examples_in_the_skills_work() {
    let s = Sandbox::new();
    let by_hand = shipped("skills/banyan-conventions/by-hand.md");
    let ledger = by_hand.split("```").nth(1).unwrap().trim_start_matches("markdown\n");
    s.write(".banyan/runs/2026-06-10-001-by-hand/ledger.md", ledger);
    assert_eq!(s.unit_status("U1"), "pending");
    let candidate = shipped("skills/banyan-learn/candidate.md");
    s.command(&["solutions", "stage", "-"]).stdin(&candidate).run().exits(0);
    s.banyan(&["solutions", "promote"]).exits(0);
    s.banyan(&["solutions", "search", "login tests hang"]).exits(0).says("test-failures");
}

#[test]
fn the_plugins_manifests_agree_with_the_binary() {
    let read = |path: &str| serde_json::from_str::<Value>(&shipped(path)).unwrap();
    let listed = read(".claude-plugin/marketplace.json")["plugins"][0].clone();
    for manifest in [".claude-plugin/plugin.json", "package.json"] {
        let manifest = read(&format!("{}/{manifest}", listed["source"].as_str().unwrap()));
        assert_eq!(manifest["name"], listed["name"]);
        assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
    }
}

#[test]
fn pi_with_the_package_is_blocked_and_then_allowed_as_the_steps_advance() {
    let s = Sandbox::new();
    let path = path_with_banyan(&s);
    s.program("pi", &["install", &format!("{PROJECT}/plugin")]).run().exits(0);
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
    let plan_path = s.run_path("briefs/plan.json");
    s.model.queue(
        "builder",
        [
            write("src/mul.mjs", "early").and(bash("echo early > src/mul.mjs")),
            write(plan_path.to_str().unwrap(), &plan(&[unit("U1", "mul")]).to_string()),
            bash("banyan plan submit briefs/plan.json"),
            bash("banyan approve"),
            say("The plan waits for you."),
        ],
    );
    pi(&s, "Plan it").env("PATH", &path).run().exits(0);
    let first = s.model.requests("builder")[0].text();
    assert_has(&first, "banyan-execute");
    assert_has(&first, OBJECTIVE);
    assert!(!s.exists("src/mul.mjs"));
    assert_eq!(s.status()["status"], "waiting");

    s.banyan(&["approve"]).exits(0);
    s.model.queue(
        "builder",
        [
            bash("banyan unit start U1"),
            implement("mul").and(write("src/../README.md", "stray")),
            say("Done, I think."),
            say("Still done."),
        ],
    );
    pi(&s, "Build it").env("PATH", &path).run().exits(0).says("Still done.");
    assert_has(&s.model.last("builder").prompt(), "unit verify");
    assert_eq!(s.read("src/mul.mjs"), source("mul"));
    assert_eq!(s.read("README.md"), "# Calculator\n");
}

#[test]
fn the_installed_extension_guards_and_locks_nothing_without_its_binary() {
    let s = Sandbox::new();
    s.banyan(&["install-skill", "--target", "pi"]).exits(0);
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
    s.script("older/banyan", "exit 2");
    let current = path_with_banyan(&s);
    for (path, written) in
        [(current.clone(), false), (format!("{}:{current}", s.outside("older")), true)]
    {
        s.model.queue("builder", [write("notes.txt", "hello"), say("Done.")]);
        pi(&s, "Take a note").env("PATH", &path).run().exits(0);
        assert_eq!(s.exists("notes.txt"), written);
    }
    assert_has(&s.model.last("builder").text(), "banyan-execute");
}

#[test]
fn pi_is_briefed_again_after_a_compaction() {
    let s = Sandbox::new();
    s.banyan(&["install-skill", "--target", "pi"]).exits(0);
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
    // Leaves so little room that every turn is followed by a compaction.
    s.pi_settings(json!({"compaction": {"reserveTokens": 127_950, "keepRecentTokens": 1}}));
    s.model.respond("builder", |request| {
        say(if request.tools().is_empty() { "A summary." } else { "Noted." })
    });
    let flags = ["--provider", "scripted", "--model", "builder", "--print", "One", "Two"];
    s.program("pi", &flags).env("PATH", &path_with_banyan(&s)).run().exits(0);
    let asked =
        s.model.requests("builder").into_iter().rfind(|request| !request.tools().is_empty());
    let text = asked.unwrap().text();
    assert_has(text.split_once("A summary.").expect("nothing was compacted").1, OBJECTIVE);
}
