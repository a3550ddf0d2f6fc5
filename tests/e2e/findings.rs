//! `findings` validates a run's review files and merges them.

use serde_json::{Value, json};

use crate::support::*;

fn finding(title: &str, severity: &str, file: &str, line: u64) -> Value {
    json!({
        "title": title, "severity": severity, "file": file, "line": line,
        "why_it_matters": "Users are signed out.", "autofix_class": "gated_auto", "owner": "human",
        "requires_verification": false, "confidence": 50, "evidence": [format!("line {line}")],
        "pre_existing": false,
    })
}

fn review(reviewer: &str, findings: &[Value]) -> String {
    let review = json!({
        "reviewer": reviewer, "findings": findings,
        "residual_risks": ["Clock skew"], "testing_gaps": [],
    });
    serde_json::to_string_pretty(&review).unwrap()
}

fn run_with(files: &[(&str, &str)]) -> Sandbox {
    let s = Sandbox::new();
    s.banyan(&["new-run", "review"]).exits(0);
    for (name, content) in files {
        s.write(s.run_path(&format!("findings/{name}")), content);
    }
    s
}

#[test]
fn the_same_finding_nearby_is_one_and_keeps_the_worst_severity() {
    let mild = with(
        finding("Token refresh races", "P2", "src/a.rs", 10),
        json!({"confidence": 100, "requires_verification": true, "suggested_fix": "Lock it."}),
    );
    let others = [
        with(
            finding("token  refresh RACES!", "P0", "./src/a.rs", 13),
            json!({"pre_existing": true}),
        ),
        finding("Token refresh races", "P1", "src/a.rs", 17),
        finding("Token refresh races", "P3", "src/b.rs", 10),
        finding("Token is logged", "P2", "src/a.rs", 10),
    ];
    let s =
        run_with(&[("a.json", &review("logic", &[mild])), ("b.json", &review("safety", &others))]);

    let data = s.banyan(&["findings", "review", "--json"]).exits(0).data();
    assert_eq!(column(&data["findings"], "severity"), ["P0", "P1", "P2", "P3"]);
    let merged = &data["findings"][0];
    let expected = json!({
        "line": 13, "confidence": 100, "requires_verification": true, "pre_existing": false,
        "suggested_fix": "Lock it.", "reviewers": ["logic", "safety"],
        "evidence": ["line 13", "line 10"],
    });
    assert_eq!(*merged, with(merged.clone(), expected));
    assert_eq!(data["residual_risks"], json!(["Clock skew"]));
    s.banyan(&["findings"])
        .exits(0)
        .says("P0 src/a.rs:13: ")
        .says("4 findings from 2 review files");
}

#[test]
fn a_bad_file_is_named_with_every_fault_and_hides_no_other() {
    let good = review("logic", &[finding("Off by one", "P1", "src/a.rs", 3)]);
    let wrong = with(finding(" ", "urgent", "a", 0), json!({"confidence": 80}));
    let s = run_with(&[
        ("bad.json", &json!({"findings": [wrong, 7], "residual_risks": []}).to_string()),
        ("cut.json", "# Review\n\n{\"reviewer\": "),
        ("deep.json", &"[".repeat(100_000)),
        ("good.json", &good),
        ("notes.md", "Not a review file."),
        ("twice.json", &format!("{good}\n{good}")),
    ]);

    let shown = s.banyan(&["findings"]).exits(1).says("Off by one").says("at line 3");
    shown
        .says("findings/bad.json: findings[0].severity is \"urgent\"; it must be P0, P1, P2 or P3");
    let answer = s.banyan(&["findings", "--json"]).exits(1).error("FINDINGS_INVALID").json();
    let invalid = &answer["data"]["invalid"];
    let named = ["bad", "cut", "deep", "twice"].map(|name| format!("findings/{name}.json"));
    assert_eq!(column(invalid, "file"), named);
    let faults = invalid[0]["faults"].as_array().unwrap().iter();
    let fields: Vec<_> = faults.map(|it| it.as_str().unwrap().split(' ').next().unwrap()).collect();
    assert_eq!(
        fields.join(" "),
        "findings[0].title findings[0].severity findings[0].line findings[0].confidence findings[1]"
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = review("logic", &[finding("Wipes \u{1b}[2J the\nscreen", "P1", "src/a.rs", 3)]);
    let s = run_with(&[]);
    s.banyan(&["findings"]).exits(0).says("no review files");
    let file = s.run_path("findings/a.json");
    s.write(&file, &clean);
    let expected = s.banyan(&["findings"]).exits(0).says(r"Wipes \u{1b}[2J the screen").stdout;

    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("# Review\n\n```json\n{clean}\n```\nThat is all.\n"),
        clean.replace(": 3,", ": 3.0,").replace("50", "\"50\""),
        clean.replace("P1", "p1").replace("human", "Human"),
    ] {
        s.write(&file, saved);
        s.banyan(&["findings"]).exits(0).prints(&expected);
    }
}
