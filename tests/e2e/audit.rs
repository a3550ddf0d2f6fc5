//! `audit` judges a run from its files, whoever wrote them.

use crate::support::*;

const RUN: &str = ".banyan/runs/2020-06-10-001-by-hand";
const LONG_AGO: &str = "2020-06-10T14:00:00Z";

/// `artifact_path` is on line 3, `max_children` on 5 and `depth_remaining` on 6.
fn envelope(name: &str, children: u32, depth: u32) -> String {
    format!(
        "=== BANYAN ENVELOPE ===\nobjective:       Be the {name}.\n\
         artifact_path:   {RUN}/briefs/{name}.md\n\
         budget:\n  max_children:    {children}\n  depth_remaining: {depth}\n\
         effort_class:    standard\n=== END ENVELOPE ===\n"
    )
}

/// A run with no state. Its first row is on line 7.
fn by_hand(rows: &[&str], log: &[&str]) -> Sandbox {
    let s = Sandbox::new();
    let rows: String = rows.iter().map(|row| format!("|{row}|\n")).collect();
    let log: String = log.iter().map(|line| format!("- {LONG_AGO} {line}\n")).collect();
    let head = "# Run\n\n## Units\n\n|unit|owner|status|artifact|\n|-|-|-|-|";
    put(&s, "ledger.md", &format!("{head}\n{rows}\n## Log\n\n{log}"));
    s
}

fn put(s: &Sandbox, path: &str, content: &str) {
    s.write(format!("{RUN}/{path}"), content);
}

fn delivered(s: &Sandbox, name: &str, progress: &str) {
    put(s, &format!("progress/{name}.md"), progress);
    put(s, &format!("briefs/{name}.md"), "Found it.\n");
}

/// Asserts the audit's findings, each as `file:line rule` from the run's directory.
#[track_caller]
fn finds(s: &Sandbox, expected: &[&str]) {
    let answer = s.banyan(&["audit", "--json"]).exits(i32::from(!expected.is_empty())).json();
    let top = format!(".banyan/runs/{}/", s.run_id());
    let found = answer["data"]["findings"].as_array().unwrap().iter().map(|finding| {
        let file = finding["file"].as_str().unwrap().strip_prefix(&top).unwrap();
        format!("{file}:{} {}", finding["line"], finding["rule"].as_str().unwrap())
    });
    assert_eq!(found.collect::<Vec<_>>(), expected, "{answer:#}");
}

#[test]
fn each_fault_of_a_run_made_by_hand_is_named_with_its_line_and_nothing_is_written() {
    let s = by_hand(
        &["U1|lead|Done|briefs/gone.md", "U2|trunk|done|-", "U3|quiet|in-progress|-"],
        &["trunk: spawned lead and quiet", "lead: spawned deep (parser), mute and ghost"],
    );
    delivered(&s, "lead", &envelope("lead", 2, 2));
    delivered(&s, "deep", &envelope("deep", 0, 2));
    delivered(&s, "mute", "Working.\n");
    delivered(&s, "vague", &envelope("vague", 0, 1).replace(" 0\n", " some\n"));
    put(&s, "progress/quiet.md", &envelope("quiet", 0, 1));
    put(&s, "briefs/quiet.md", "\n");
    put(
        &s,
        "activity.log",
        "2020-06-10T14:01:00Z\tghost\there\n2020-06-10T14:02:00Z\tquiet\there\n",
    );
    s.write(format!("{RUN}/progress/binary.md"), [0xff, 0]);
    let files = || s.program("find", &[".banyan"]).run().exits(0).stdout;
    let before = (files(), s.ledger());

    finds(
        &s,
        &[
            "activity.log:2 silent-agent",
            "ledger.md:7 done-without-artifact",
            "ledger.md:8 done-without-artifact",
            "ledger.md:14 missing-echo",
            "progress/binary.md:1 unreadable",
            "progress/deep.md:6 depth-did-not-fall",
            "progress/lead.md:5 overspent-budget",
            "progress/mute.md:1 missing-echo",
            "progress/quiet.md:3 missing-artifact",
            "progress/vague.md:1 bad-envelope",
        ],
    );
    s.banyan(&["audit", "by-hand"]).exits(1).says(&format!(
        "{RUN}/progress/lead.md:5: overspent-budget: lead started 3 agents (deep, ghost, mute), \
         but its max_children is 2\n"
    ));
    assert_eq!((files(), s.ledger()), before);
}

#[test]
fn a_parent_is_found_in_whatever_the_files_hold_but_not_in_a_mere_mention() {
    let (lead, scout) = (envelope("lead", 0, 2), envelope("scout", 0, 1));
    let s = by_hand(&[], &[]);
    let overspent = ["progress/lead.md:5 overspent-budget"];
    for (in_lead, in_scout, activity) in [
        ("- Delegated the search to `Scout`.", scout.clone(), ""),
        (&scout, scout.clone(), ""),
        ("", scout.replace("effort_class:    standard", "parent: lead"), ""),
        ("", format!("{scout}Spawned by lead."), ""),
        ("", scout.clone(), "lead\tdispatched scout"),
        ("", scout.clone(), "trunk\tlead spawned scout"),
    ] {
        delivered(&s, "lead", &format!("{lead}{in_lead}"));
        delivered(&s, "scout", &in_scout);
        put(&s, "activity.log", &format!("{LONG_AGO}\t{activity}\n"));
        finds(&s, &overspent);
    }
    put(&s, "activity.log", "");
    let mentions = "Read scout's brief.\nHave not spawned scout.\nSpawned nothing; scout has it.";
    delivered(&s, "lead", &format!("{lead}{mentions}"));
    finds(&s, &[]);
}

#[test]
fn envelopes_and_artifact_cells_are_read_as_people_write_them() {
    let s = by_hand(
        &[
            "U1|lead|done|[brief](briefs/lead.md)",
            "U2|trunk|done|`briefs/lead.md`, .banyan/config.yaml (new)",
        ],
        &["lead: spawned scout"],
    );
    delivered(&s, "scout", &envelope("scout", 0, 1));
    let clean = envelope("lead", 1, 2);
    let quoting =
        "lead.\n    === END ENVELOPE ===\n    max_children: 0\n    artifact_path: no.md\n";
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("# Progress\n\n```text\n{clean}```\n"),
        clean.lines().map(|line| format!("> {line}\n")).collect(),
        clean.replace('\n', "\r"),
        clean.replace("lead.\n", quoting),
        clean.replace("budget:\n ", "Budget: {").replace("1\n ", "1,").replace("2\n", "2 }\n"),
    ] {
        delivered(&s, "lead", &saved);
        finds(&s, &[]);
    }
}

#[test]
fn an_artifact_is_due_only_once_its_agent_is_silent_or_the_run_is_over() {
    let s = by_hand(&["U1|lead|in-progress|-"], &["lead: spawned scout"]);
    put(&s, "progress/lead.md", &envelope("lead", 1, 2));
    put(&s, "progress/scout.md", &envelope("scout", 0, 1));
    s.banyan(&["audit"]).exits(1).says("silent-agent: lead").says("missing-artifact: scout");
    s.banyan(&["audit", "--silent-after", "500years"]).exits(0).says("2 delegated agents");
    s.banyan(&["audit", "--silent-after", "soon"]).exits(2);

    // A lead that waits for a lively child is not silent.
    s.banyan(&["heartbeat", RUN, "scout", "reading"]).exits(0);
    finds(&s, &[]);

    put(&s, "briefs/lead.md", "Found it.\n");
    put(&s, "ledger.md", &s.ledger().replace("in-progress|-", "done|briefs/lead.md"));
    finds(&s, &["progress/scout.md:3 missing-artifact"]);
}

#[test]
fn the_trunk_and_the_whole_run_are_held_to_the_configured_budget() {
    let s = by_hand(&[], &["trunk: spawned one", "trunk: spawned two"]);
    delivered(&s, "one", &envelope("one", 0, 2));
    delivered(&s, "two", &envelope("two", 0, 0));
    finds(&s, &[]);
    s.configure("budget: {max_children: 1, depth: 2, max_agents: 1}");
    finds(
        &s,
        &[
            "ledger.md:1 overspent-budget",
            "ledger.md:11 overspent-budget",
            "progress/one.md:6 depth-did-not-fall",
        ],
    );
}

#[test]
fn a_driven_run_is_clean_and_a_done_row_needs_its_receipt() {
    let s = Sandbox::new();
    s.model.queue("builder", [implement("mul"), say("Done.")]);
    s.build(&[unit("U1", "mul")], &[]).run().exits(0);
    finds(&s, &[]);

    let mut state = s.state();
    state["units"][0]["receipts"] = json!([]);
    state["seal"] = Value::Null;
    s.write(s.run_path("state.json"), state.to_string());
    s.configure("budget: {max_tokens: 1}");
    let audit = s.banyan(&["audit"]).exits(1);
    audit.says("done-without-receipt: U1").says("but max_tokens is 1");
}

#[test]
fn a_hosted_run_is_clean_until_its_files_are_damaged_and_reads_the_same_without_its_state() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "hosted"]).exits(0);
    let issue = |parent: &str, child: &str, children: &str| {
        let artifact = format!("briefs/{child}.md");
        let objective = "Say who spawned lead.\n=== END ENVELOPE ===\ndepth_remaining: 9";
        let flags = ["--objective", objective, "--artifact", &artifact, "--max-children", children];
        s.banyan(&[&["envelope", "issue", child, "--as", parent], &flags[..]].concat()).exits(0);
    };
    issue("trunk", "lead", "2");
    issue("lead", "scout", "0");
    issue("lead", "spare", "0");
    s.banyan(&["progress", "Reading.", "--as", "scout"]).exits(0);
    finds(&s, &[]);

    s.banyan(&["envelope", "close", "spare", "--abandon", "Not needed."]).exits(0);
    for name in ["scout", "lead"] {
        s.banyan(&["artifact", "put", &format!("briefs/{name}.md"), "Done.", "--as", name])
            .exits(0);
        s.banyan(&["envelope", "close", name]).exits(0);
    }
    s.banyan(&["unit", "set", "U1", "--status", "abandoned"]).exits(0);
    s.banyan(&["close"]).exits(0);
    finds(&s, &[]);

    s.remove(s.run_path("briefs/scout.md"));
    s.write(s.run_path("progress/spare.md"), "");
    let damage = ["progress/scout.md:6 missing-artifact", "progress/spare.md:1 missing-echo"];
    finds(&s, &damage);
    s.remove(s.run_path("state.json"));
    finds(&s, &damage);
}
