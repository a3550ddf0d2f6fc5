//! Writing to the store: `solutions new`, `stage`, `promote` and `stale`.

use crate::ledger_edits::Dice;
use crate::solutions_validate::{BUG, bug_with};
use crate::support::*;
use crate::writing::{ask, open_run};

const PROVEN: &str = "claim_type: tested\nintervention: Advanced the clock\n";
const LANDED: &str = ".banyan/solutions/test-failures/hang.md";
const NEW: &str = "solutions new --module m --problem-type logic_error --component c --severity low \
    --root-cause scope_issue --resolution-type code_fix";

#[track_caller]
pub fn stage(s: &Sandbox, name: &str, source: &str) -> String {
    s.write(s.outside(name), source);
    s.banyan(&["solutions", "stage", &s.outside(name)]).exits(0).stdout.trim().into()
}

fn promote(s: &Sandbox) -> Output {
    s.banyan(&["solutions", "promote"])
}

/// A proven lesson that shares nothing but its keys with one on another topic.
pub fn about(topic: &str) -> String {
    let head = bug_with(PROVEN).split("## Problem").next().unwrap().to_owned();
    let head = head.replace("Token refresh hangs", topic).replace("The suite never ends", topic);
    format!("{head}{topic}\n")
}

#[test]
fn bom_and_crlf_survive_staging_promotion_and_marking_twice() {
    let s = open_run();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let with = |keys: &str| windows(&(bug_with(keys) + "\n---\n\nSee `src/gone.mjs:4`.\n"));
    let kept = with("# why\nextra:   'kept'\n");
    let source = with(
        "intervention: |\n  Advanced\n\n  the clock\n# why\nextra:   'kept'\nclaim_type: tested\n",
    );
    ask(&s, "kill --reason Over").exits(0);

    let staged = stage(&s, "hang.md", &source);
    assert_eq!(s.read(&staged), source.replace("tested\r\n", "tested\r\nstatus: candidate\r\n"));
    s.banyan(&["solutions", "validate", &staged]).exits(0);
    promote(&s).exits(0).says(LANDED);

    assert_eq!(s.read(LANDED), kept);
    assert!(!s.exists(&staged) && s.exists(s.run_path("lessons-staging/promoted/hang.md")));
    assert_has(&s.section("Log"), LANDED);
    for _ in 0..2 {
        s.banyan(&["solutions", "stale", "--mark"]).exits(0);
        let note = "\r\n## Status\r\n\r\nStale: these cited paths are gone: `src/gone.mjs`.\r\n";
        assert_eq!(s.read(LANDED), format!("{kept}{note}"));
    }
    s.write("src/gone.mjs", "");
    s.banyan(&["solutions", "stale", "--mark"]).exits(0);
    assert_eq!(s.read(LANDED), kept);
}

#[test]
fn a_cause_stays_in_staging_until_it_is_tested_and_cites_an_intervention() {
    let s = open_run();
    let assumed = stage(&s, "hang.md", BUG);
    stage(&s, "untried.md", &about("zebra").replace("intervention: Advanced the clock\n", ""));
    let advice = about("walrus").replace(PROVEN, "").replace("test_failure", "convention");
    stage(&s, "caused.md", &advice);
    stage(&s, "advice.md", &advice.replace("root_cause: async_timing\n", ""));

    let output = promote(&s).exits(1).says("promoted .banyan/solutions/conventions/advice.md");
    output
        .says("hang.md: it names a cause, but its claim_type is assumed")
        .says("caused.md: it names a cause")
        .says("untried.md: it names a cause, but it cites no intervention");
    assert!(!s.exists(LANDED));

    s.write(&assumed, bug_with(PROVEN));
    s.banyan(&["solutions", "promote", "hang.md"]).exits(0);
    assert_eq!(s.read(LANDED), BUG);
}

#[test]
fn cited_receipts_must_exist_and_one_must_have_passed() {
    let s = open_run();
    ask(&s, "unit add U1 --files notes.txt --tdd trivial --verify 'grep -q right notes.txt'")
        .exits(0);
    ask(&s, "unit start U1").exits(0);
    for (text, exit) in [("wrong", 1), ("right", 0)] {
        s.write("notes.txt", text);
        ask(&s, "unit verify U1").exits(exit);
    }
    let staged = stage(&s, "hang.md", BUG);
    let citing = |words: &str| {
        s.write(&staged, bug_with(&PROVEN.replace("Advanced the clock", words)));
        promote(&s)
    };

    citing("See U1-1.").exits(1).says("did not pass in U1-1");
    citing("U1-2 and U1-3").exits(1).says("U1-3, which this run does not have");
    citing("[U7-1]").exits(1).says("U7-1");
    citing("receipt fix-1").exits(1).says("fix-1");
    citing("Read it as UTF-8; U1-1 failed, U1-2 passed").exits(0);
}

#[test]
fn a_near_duplicate_is_held_back_and_a_taken_name_is_never_overwritten() {
    let s = open_run();
    let (old, taken) = ("docs/solutions/flaky/old.md", "docs/solutions/flaky/hang.md");
    s.write(old, BUG);
    s.write(taken, "Something else\n");
    let staged = stage(&s, "hang.md", &bug_with(PROVEN).replace("never fires", "does not fire"));
    assert_ne!(stage(&s, "hang.md", &about("zebra")), staged);

    promote(&s).exits(1).says(&format!("near-duplicate of {old}"));
    assert_has(&s.read("docs/solutions/flaky/hang-2.md"), "zebra");

    s.banyan(&["solutions", "promote", &staged, "--allow-similar"]).exits(0);
    assert_has(&s.read("docs/solutions/flaky/hang-3.md"), "does not fire");
    assert_eq!((s.read(old), s.read(taken)), (BUG.into(), "Something else\n".into()));
}

#[test]
fn a_promotion_that_was_cut_short_is_finished_by_the_next() {
    let s = open_run();
    let staged = stage(&s, "hang.md", &bug_with(PROVEN));
    let obstacle = s.run_path("lessons-staging/promoted");
    s.write(&obstacle, "");

    promote(&s).exits(2);
    assert!(s.exists(LANDED) && s.exists(&staged));
    s.remove(&obstacle);

    promote(&s).exits(0).says(LANDED);
    assert_eq!(s.path(LANDED).with_file_name("").read_dir().unwrap().count(), 1);
    promote(&s).exits(0).says("No lesson is waiting");
}

#[test]
fn racing_promotions_keep_every_lesson_once() {
    let s = Sandbox::new();
    let topics = ["zebra", "walrus", "heron"];
    for topic in topics {
        s.banyan(&["new-run", topic]).exits(0);
        s.write("../hang.md", about(topic));
        s.banyan(&["solutions", "stage", "../hang.md", "--run", topic]).exits(0);
    }
    let start = |topic| s.spawn(&["solutions", "promote", "--run", topic]);
    let racers: Vec<_> = topics.into_iter().chain(topics).map(start).collect();
    racers.into_iter().for_each(|racer| drop(racer.wait().exits(0)));

    let files = s.path(LANDED).with_file_name("").read_dir().unwrap();
    let mut held: Vec<_> = files.map(|file| s.read(file.unwrap().path())).collect();
    held.sort();
    assert_eq!(held, ["heron", "walrus", "zebra"].map(|topic| about(topic).replace(PROVEN, "")));
}

#[test]
fn a_child_may_stage_a_valid_lesson_and_not_write_to_the_store() {
    let s = open_run();
    ask(&s, "envelope issue scout --objective Look --artifact briefs/scout.md").exits(0);
    s.write("../hang.md", bug_with("issue: #4\n").replace("medium", "bananas"));
    ask(&s, "solutions stage ../hang.md --as scout")
        .error("GATE_FAILED")
        .says("bananas")
        .says("line 13");
    s.write("../hang.md", bug_with(PROVEN));
    ask(&s, "solutions stage ../hang.md --as scout").exits(0);
    assert_eq!(s.state()["artifacts"]["lessons-staging/hang.md"]["owner"], "scout");

    ask(&s, "solutions promote --as scout").error("NOT_OWNER");
    ask(&s, &format!("{NEW} --title T --symptom S --body B --as scout")).error("NOT_OWNER");
    ask(&s, &format!("{NEW} --title T --body B")).error("GATE_FAILED").says("symptoms");
    assert!(!s.exists(".banyan/solutions"));
    ask(&s, "solutions promote --as maintainer").exits(0);
}

#[test]
fn only_paths_that_are_really_gone_make_a_solution_stale() {
    let s = Sandbox::new();
    s.write("setup.py", "");
    s.write("app/models/user.rb", "");
    s.commit("Add two files");
    s.remove("setup.py");
    let sound = "`models/user.rb`, app/models/user.rb:3, `user.save`, `text/html`, React/Next.js, \
        `src/**/*.rs`, https://example.com/a/b.html, `example.com/x.git`, `/etc/app.conf`, [it](old.md)\n\n\
        ```\ncat src/example.rs\n```\n";
    s.write("docs/solutions/sound.md", format!("{BUG}{sound}"));
    let old = format!("{BUG}`setup.py`, `lib/x.rb#L3` and app/y.rb.\n\n## Status\n\nIn use.\n");
    s.write("docs/solutions/old.md", &old);

    let stale =
        json!([{"path": "docs/solutions/old.md", "gone": ["setup.py", "lib/x.rb", "app/y.rb"]}]);
    assert_eq!(ask(&s, "solutions stale").data()["stale"], stale);
    assert_eq!(s.read("docs/solutions/old.md"), old);

    ask(&s, "solutions stale --mark").exits(0);
    let marked = s.read("docs/solutions/old.md");
    assert_has(&marked, "## Status\n\nStale: ");
    assert!(marked.ends_with("\nIn use.\n") && marked.matches("## Status").count() == 1);
}

/// Prints the frontmatter of each file named, as the `yaml` package reads it under both versions.
const READER: &str = r"
const [, module, ...files] = process.argv;
const read = (file) => require('fs').readFileSync(file, 'utf8').split(/^---\n/m)[1];
const both = (file) => ['1.2', '1.1'].map((version) => require(module).parse(read(file), { version }));
console.log(JSON.stringify(files.map(both)));
";

#[test]
fn whatever_is_written_reads_back_the_same_in_another_parser() {
    const PIECES: &[&str] = &[
        "no",
        "on",
        "y",
        "null",
        "~",
        "true",
        "e3",
        "1e3",
        "010",
        "0x1f",
        "1:30",
        "1_000",
        "7.10",
        ".inf",
        "2026-06-10",
        "<<",
        "=",
        " #",
        ": ",
        "- ",
        "? ",
        "`",
        "*a",
        "&a ",
        "!",
        "@",
        "%",
        "|",
        ">",
        "[",
        "}",
        ",",
        "'",
        "\"",
        "\\",
        "\\n",
        "\n",
        "\n---\n",
        "\r",
        "\t",
        " ",
        "\u{1b}",
        "\u{7f}",
        "\u{85}",
        "\u{a0}",
        "\u{2028}",
        "\u{feff}",
        "\u{ffff}",
        "é",
        "🌳",
        "word",
    ];
    let s = Sandbox::new();
    let mut dice = Dice(0x5eed_1e55);
    let mut alone = PIECES.iter();
    let mut text = || loop {
        let mut mixed = || (0..=dice.below(5)).map(|_| dice.pick(PIECES)).collect::<String>();
        let text = alone.next().map_or_else(&mut mixed, |piece| piece.to_string());
        if !text.trim().is_empty() {
            break text;
        }
    };
    let (mut files, mut expected) = (Vec::new(), Vec::new());
    for _ in 0..20 {
        let (module, version) = (text(), text());
        let (symptoms, applies_when) = ([(); 5].map(|()| text()), [(); 5].map(|()| text()));
        let mut args = vec![format!("--module={module}"), format!("--framework-version={version}")];
        args.extend(symptoms.iter().map(|symptom| format!("--symptom={symptom}")));
        args.extend(applies_when.iter().map(|case| format!("--applies-when={case}")));
        let fixed = NEW.replace("--module m", "--title T --body B --date 2026-06-10");
        let args: Vec<_> =
            fixed.split_whitespace().chain(args.iter().map(String::as_str)).collect();
        files.push(s.banyan(&args).exits(0).stdout.trim().to_owned());
        let fields = json!({
            "title": "T", "module": module, "date": "2026-06-10", "problem_type": "logic_error",
            "component": "c", "severity": "low", "symptoms": symptoms, "root_cause": "scope_issue",
            "resolution_type": "code_fix", "applies_when": applies_when, "framework_version": version,
        });
        expected.push(json!([fields, fields]));
    }

    let module = format!("{PROJECT}/target/pi/node_modules/yaml");
    let args = ["-e", READER, &module].into_iter().chain(files.iter().map(String::as_str));
    let read = s.program("node", &args.collect::<Vec<_>>()).run().exits(0);
    assert_eq!(serde_json::from_str::<Vec<Value>>(&read.stdout).unwrap(), expected);
    s.banyan(&["solutions", "validate"]).exits(0).says("20 documents checked, no faults");
}
