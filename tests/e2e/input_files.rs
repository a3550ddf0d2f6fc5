//! Files as people save and type them: each reads like the clean one, or is refused with its cause
//! and its line. Input past a limit is refused, and large input within the limits is read.

use crate::support::*;
use crate::writing::{ask, open_run};

const CONFIG_TEXT: &str = "\
test_command: [make, check]
review: false
budget:
  max_children: 4
profiles:
  builder:
    workspace: read-write
    timeout: 20m
";
const FLOW_PATH: &str = ".banyan/workflows/memo.yaml";
const FLOW: &str = "\
version: 1
name: memo
steps:
  - id: draft
    kind: document
    profile: planner
    output: briefs/draft.md
    skippable: true
";
const PLAN: &str = r#"{
  "decision": "build",
  "units": [{
    "id": "U1", "title": "Café", "files": ["a.js"], "depends_on": [],
    "verify": [["node", "a.js"]],
    "tdd": "new-feature"
  }]
}
"#;

/// What editors and shells do to any text.
fn saved(clean: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    vec![
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
        clean.replace('\n', "\r").into(),
        format!("\n\n{}", clean.trim_end().replace('\n', " \n\n")).into(),
    ]
}

#[track_caller]
fn changed(clean: &str, old: &str, new: &str) -> String {
    assert_has(clean, old);
    clean.replacen(old, new, 1)
}

fn fenced(clean: &str) -> String {
    format!("# A title\n\n```text\n{clean}```\n")
}

/// The file gives the same answer in each saved form, and in each of `typed`.
#[track_caller]
fn assert_same(s: &Sandbox, path: &str, clean: &str, typed: &[String], read: impl Fn() -> String) {
    s.write(path, clean);
    let expected = read();
    for form in saved(clean).into_iter().chain(typed.iter().map(|text| text.clone().into())) {
        s.write(path, &form);
        assert_eq!(read(), expected, "{:?}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn a_config_reads_the_same_however_it_is_typed() {
    let s = open_run();
    let typed = [
        fenced(CONFIG_TEXT),
        changed(CONFIG_TEXT, "test_command: [make, check]", "Test-Command:\tmake check"),
        changed(CONFIG_TEXT, "max_children: 4", "maxChildren: \"4\""),
        changed(CONFIG_TEXT, "check]", "check,]"),
        changed(CONFIG_TEXT, "false", "No"),
        changed(CONFIG_TEXT, "read-write", "Read_Write"),
    ];
    let read = || {
        let data = ask(&s, "inspect").exits(0).data();
        assert_eq!(data["test_command"], json!(["make", "check"]));
        assert_eq!(data["budget"]["children"], 4);
        data.to_string()
    };
    assert_same(&s, CONFIG_PATH, CONFIG_TEXT, &typed, read);

    s.remove(CONFIG_PATH);
    let absent = ask(&s, "inspect").data();
    for empty in ["", "\u{feff}\r\n", "# nothing yet\n", "---\n", "budget:\nprofiles:\n"] {
        s.write(CONFIG_PATH, empty);
        assert_eq!(ask(&s, "inspect").exits(0).data(), absent);
    }
}

#[test]
fn a_profile_in_capitals_is_that_profile() {
    let s = Sandbox::new();
    s.write(CONFIG_PATH, "Profiles:\n  Builder:\n    Model: nope\n");
    ask(&s, "run x").exits(2).error("NO_MODEL").says("nope");
}

#[test]
fn a_config_that_could_be_misread_names_its_line_and_the_fix() {
    let s = Sandbox::new();
    let more = |line: &str| format!("{CONFIG_TEXT}{line}\n");
    let many = |item: &str, times: usize| more(&format!("sensitive: [{}]", item.repeat(times)));
    for (config, line, fix) in [
        (changed(CONFIG_TEXT, "  max", "\tmax"), 4, "spaces, not tabs"),
        (changed(CONFIG_TEXT, "  max", "\u{a0}\u{a0}max"), 4, "no-break spaces"),
        (changed(CONFIG_TEXT, " 4", " 4,000"), 4, "digits alone"),
        (changed(CONFIG_TEXT, "false", "never"), 2, "neither true nor false"),
        (changed(CONFIG_TEXT, "make, check", "make check"), 1, "is one word"),
        (changed(CONFIG_TEXT, "[make, check]", "make “a b”"), 1, "curly"),
        (more("Review: true"), 9, "`review` is set twice"),
        (more("  Builder: {}"), 9, "`builder` is set twice"),
        (more("---\npi: other"), 9, "remove this line"),
        (more("sensitive: [“infra/**”]"), 9, "straight quotes"),
        (more("sensitive: [**/*.pem]"), 9, "in quotes"),
        (more("sensitive:\n  - !docs/a"), 10, "start with `!`"),
        (many("a,", 201), 9, "limit of 200"),
        (many("a", 257), 9, "256 bytes"),
        (many("[", 100), 9, "limit of 64"),
        (many("[']',", 20_000), 9, "limit of 1000"),
        (more(&format!("sensitive: [&a b{}]", ", *a".repeat(9))), 9, "limit of 8"),
        (more(&format!("sensitive:\n{}a", "- ".repeat(50_000))), 10, "a path pattern"),
    ] {
        s.write(CONFIG_PATH, config);
        s.banyan(&["inspect"]).exits(2).says(&format!("config.yaml:{line}:")).says(fix);
    }
    s.remove(CONFIG_PATH);
    s.write(".banyan/config.yml", CONFIG_TEXT);
    ask(&s, "inspect").error("CONFIG_INVALID").says("Rename it");
}

#[test]
fn the_largest_list_of_patterns_still_matches() {
    let s = Sandbox::new();
    let nested = format!("{}{}{}", "{a,".repeat(16), "?*".repeat(96), "}".repeat(16));
    let rest = format!("  - '{}'\n", "?*".repeat(128)).repeat(198);
    s.configure(&format!("sensitive:\n  - /src/mul.*\n  - '{nested}'\n{rest}"));
    let file = s.plan_file(&plan(&[unit("U1", "mul")]));
    s.banyan(&["run", OBJECTIVE, "--hosted", "--auto", "--plan", &file]).says("security");
}

#[test]
fn the_template_and_the_manual_name_every_key_and_the_template_is_valid() {
    let s = Sandbox::new();
    let read = |path: &str| s.read(format!("{PROJECT}/{path}"));
    let (template, manual) = (read("references/templates/config.yaml"), read("docs/config.md"));
    let schema = s.banyan(&["schema", "config"]).json();
    for part in [&schema, &schema["$defs"]["BudgetConfig"], &schema["$defs"]["ProfileConfig"]] {
        for key in part["properties"].as_object().unwrap().keys() {
            assert_has(&template, &format!(" {key}:"));
            assert_has(&manual, &format!("| `{key}` |"));
        }
    }
    let (_, keys) = template.split_once('\n').unwrap();
    s.write(CONFIG_PATH, keys.replace("\n# ", "\n"));
    assert_eq!(ask(&s, "inspect").exits(0).data()["test_command"], json!(["cargo", "test"]));
}

#[test]
fn a_workflow_reads_the_same_or_names_its_line() {
    let s = Sandbox::new();
    let typed = [
        fenced(FLOW),
        changed(FLOW, "version: 1", "Version: '1'"),
        changed(FLOW, "kind: document", "KIND: Document"),
        changed(FLOW, "planner", "Planner"),
        changed(FLOW, "briefs/", ".\\briefs\\"),
        changed(FLOW, "true", "yes"),
    ];
    assert_same(&s, FLOW_PATH, FLOW, &typed, || ask(&s, "workflows").exits(0).stdout);

    let run = || s.banyan(&["run", OBJECTIVE, "--hosted", "--workflow", "memo"]).exits(2);
    for (flow, line, fix) in [
        (changed(FLOW, "planner", "“planner”"), 6, "straight quotes"),
        (changed(FLOW, "briefs/", "../"), 7, "inside the run directory"),
        (changed(FLOW, "profile: planner", "Profile: poet"), 6, "must be one of"),
        (format!("{FLOW}    kind: plan\n"), 9, "set twice"),
        (format!("{FLOW}{}", "  - {id: a, kind: plan}\n".repeat(100)), 3, "100 steps"),
    ] {
        s.write(FLOW_PATH, flow);
        run().says(&format!("memo.yaml:{line}:")).says(fix);
    }
    s.write(FLOW_PATH, "#".repeat(300_000));
    run().says("limit of 256 KiB");
    s.write(".banyan/workflows/Memo.yml", FLOW);
    run().says("the same name");
}

fn submit(s: &Sandbox) -> Output {
    s.banyan(&["run", OBJECTIVE, "--hosted", "--auto", "--plan", &s.outside("plan.json")])
}

#[test]
fn a_plan_reads_the_same_or_names_its_line() {
    let s = Sandbox::new();
    for (plan, line, fix) in [
        (changed(PLAN, "feature\"", "feature\","), "line 7", "remove the comma"),
        (changed(PLAN, "\"build\"", "“build”"), "line 2", "straight quotes"),
        (changed(PLAN, "\"build\"", "'build'"), "line 2", "double quotes"),
        (changed(PLAN, "\"build\",", "\"build\", // yes"), "line 2", "no comments"),
        (fenced(&changed(PLAN, "\"tdd\"", "\"ID\": \"U2\", \"tdd\"")), "line 9", "set twice"),
        (changed(PLAN, "depends_on", "after"), "line 4", "depends_on"),
        (changed(PLAN, "\"U1\"", "\"U 1\""), "line 4", "not a valid unit id"),
        (changed(PLAN, "node\", \"", "node "), "U1", "is one word"),
        (changed(PLAN, "\n}\n", ""), "line 7", "cut short"),
        (PLAN.repeat(2), "line 9", "one object"),
        (fenced(PLAN).repeat(2), "line 12", "one object"),
        (format!("{{\"units\": {}", "[".repeat(100_000)), "line 1", "expected keys"),
        (String::new(), "", "no JSON object"),
    ] {
        s.write("../plan.json", plan);
        submit(&s).exits(1).says(line).says(fix);
    }
    assert!(s.run_ids().is_empty());

    let typed = [
        fenced(PLAN) + "That is the plan.\n",
        PLAN.replace("  ", "\t"),
        changed(PLAN, "\"decision\": \"build\"", "\"Decision\": \"BUILD \""),
        changed(PLAN, "depends_on", "dependsOn"),
        changed(PLAN, "new-feature", "New feature"),
    ];
    assert_same(&s, "../plan.json", PLAN, &typed, || {
        submit(&s).exits(0);
        let stored = s.read(s.run_path("briefs/plan.json"));
        s.banyan(&["kill", "--reason", "read"]).exits(0);
        stored
    });
}

#[test]
fn the_longest_chain_of_units_is_put_in_order_and_a_longer_one_is_refused() {
    let s = Sandbox::new();
    let chain = |length: usize| {
        let after =
            |at: usize| Vec::from_iter((at + 1..length).take(20).map(|at| format!("U{at}")));
        let card = |at| with(unit(&format!("U{at}"), "mul"), json!({"depends_on": after(at)}));
        s.plan_file(&plan(&Vec::from_iter((0..length).map(card))));
        submit(&s)
    };
    chain(5000).exits(1).says("1000 units");
    chain(1000).exits(0);
    let stored: Value = serde_json::from_str(&s.read(s.run_path("briefs/plan.json"))).unwrap();
    let backwards = (0..1000).rev().map(|at| format!("U{at}"));
    assert_eq!(column(&stored["units"], "id"), Vec::from_iter(backwards));
}

#[test]
fn a_boundary_list_reads_the_same_or_names_its_line() {
    let s = Sandbox::new();
    ["a.js", "docs/é.md", "b, c #1"].iter().for_each(|name| s.write(name, ""));
    let clean = "# allowed\na.js\ndocs/**\n./b, c #1\n";
    let check = || s.banyan(&["check-boundary", "--base", "HEAD", "--allow", "@../allow"]);
    let typed = [changed(clean, "docs/**", "\t.\\docs\\**\u{a0}")];
    assert_same(&s, "../allow", clean, &typed, || check().exits(0).stdout);

    for (line, cause) in [
        ("- a.js", "a list marker"),
        ("\"a.js\"", "quotes"),
        ("“a.js”", "quotes"),
        ("a.js # why", "a comment"),
        ("a.js,b.js", "a comma"),
        ("!a.js", "a `!`"),
        ("*.js", "has a `*`"),
        (&"a/".repeat(500_000), "limit of 4096 bytes"),
    ] {
        s.write("../allow", changed(clean, "a.js", line).replace('\n', "\r\n"));
        check().exits(2).says("line 2 of the boundary list").says(cause);
    }
}

#[test]
fn markdown_reads_the_same_with_any_line_ends_and_no_break_spaces() {
    let s = open_run();
    let spaced = |clean: &str| [clean.replace("# ", "#\u{a0}").replace("- ", "-\u{a0}")];
    let rules = "# Lessons\n- Pin the clock.\n- Mind the café.\n";
    let list = || s.banyan(&["lesson", "list"]).says("2. Mind the café.").stdout;
    assert_same(&s, ".banyan/lessons.md", rules, &spaced(rules), list);

    let document = "# T\n## Empty\n## Tasks\n- [ ] open\n";
    assert_same(&s, "doc.md", document, &spaced(document), || {
        let faults = &ask(&s, "gate doc.md").exits(1).json()["data"]["faults"];
        assert_eq!(column(faults, "message").len(), 2);
        column(faults, "message").join("\n")
    });

    let ledger = "## Units\n|unit|status|\n|-|-|\n|A|done|\n## Open questions\n- Who pays?\n";
    assert_same(&s, s.run_path("ledger.md").to_str().unwrap(), ledger, &spaced(ledger), || {
        let status = s.status();
        assert_eq!(status["questions"], json!(["Who pays?"]));
        column(&status["units"], "status").concat()
    });
}

#[test]
fn a_key_that_would_be_passed_over_is_named() {
    let s = open_run();
    let review = r#"{"reviewer": "a", "residual_risks": [], "testing_gaps": [], "findings": []}"#;
    s.write(s.run_path("findings/a.json"), changed(review, "reviewer", "Reviewer"));
    s.banyan(&["findings"]).exits(0);
    s.write(s.run_path("findings/a.json"), changed(review, "}", ",\n\"findings\": []}"));
    s.banyan(&["findings"]).exits(1).says("`findings` is set twice").says("line 2");

    let front =
        "module: a\ndate: 2026-06-10\nproblem_type: convention\ncomponent: b\nseverity: low";
    s.write("../lesson.md", format!("---\n{front}\nRoot_cause: logic_error\n---\nBody\n"));
    let staged = s.banyan(&["solutions", "stage", &s.outside("lesson.md")]);
    staged.exits(1).says("line 7: `Root_cause` is not read as `root_cause`");
}

/// Each would outlast the test's patience if its cost grew with the square of its size.
#[test]
fn deep_or_repetitive_markdown_is_read_to_its_end() {
    let s = open_run();
    for middle in [
        "## Facts\n- a\n".repeat(20_000),
        format!("## Mine\n{}", "### Log\n".repeat(50_000)),
        format!("## Log\n- {}\n", "\\`` ".repeat(100_000)),
        format!("{}a\n", "> - ".repeat(50_000)),
    ] {
        s.write(s.run_path("ledger.md"), format!("{middle}\n## Questions\n- Last?\n"));
        assert_eq!(s.status()["questions"], json!(["Last?"]));
    }
    for start in [format!("<div>{}", "<pre <code></code>".repeat(50_000)), "> - ".repeat(50_000)] {
        s.write("doc.md", format!("{start}\n\n[FILL]\n"));
        s.banyan(&["gate", "doc.md"]).exits(1).says("doc.md:3: unfilled marker");
    }
}

#[test]
fn what_is_not_a_text_file_is_refused_by_name_but_a_fed_pipe_is_read() {
    let s = open_run();
    let ledger = s.run_path("ledger.md");
    for (path, command) in [
        ("doc.md", "gate doc.md"),
        ("plan.json", "run x --hosted --plan plan.json"),
        ("allow", "check-boundary --base HEAD --allow @allow"),
        (".banyan/lessons.md", "lesson list"),
        (FLOW_PATH, "run x --hosted --workflow memo"),
        (CONFIG_PATH, "inspect"),
    ] {
        s.write(path, "");
        for (make, cause) in [
            ("mkfifo \"$0\"", "is a pipe"),
            ("mkdir \"$0\"", "is a directory"),
            ("ln -s /dev/zero \"$0\"", "is a device"),
            ("printf 'a\\ncaf\\351' >\"$0\"", "is not UTF-8 text: line 2"),
            ("dd if=/dev/null of=\"$0\" bs=1024 seek=5000", "is larger than the limit"),
        ] {
            s.program("sh", &["-c", &format!("rm -r \"$0\" && {make}"), path]).run().exits(0);
            let words: Vec<&str> = command.split(' ').collect();
            s.banyan(&words).exits(2).says(&format!("{path} {cause}"));
        }
        s.remove(path);
    }
    let piped = "(sleep 0.2; echo Some text.) | \"$0\" gate /dev/stdin";
    s.program("sh", &["-c", piped, BANYAN]).run().exits(0);

    // What PowerShell's `>>` leaves.
    s.write(&ledger, "## Log\n-\0 \0a\0");
    s.banyan(&["status"]).exits(2).says("line 2 has a NUL byte");
}

#[test]
fn an_agent_may_run_the_pre_commit_check() {
    let s = Sandbox::new();
    s.banyan(&["run", OBJECTIVE, "--hosted"]).exits(0);
    let guard = |command: &str| {
        let call = json!({
            "hook_event_name": "PreToolUse", "cwd": s.repo, "tool_name": "Bash",
            "tool_input": {"command": command},
        });
        s.command(&["guard", "--host", "claude"]).stdin(&call.to_string()).run()
    };
    guard("banyan pre-commit").exits(0).prints("");
    guard("banyan init").says("only a person");
}
