//! Ledgers that people and models wrote: they open, an edit keeps to its span, and text stays text.

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::support::*;
use crate::writing::{ask, open_run};

/// A seeded xorshift generator.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 20) as usize % limit
    }

    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }
}

/// It always has the pending row `A`, which is ann's, and the open question `Who pays?`.
fn messy_ledger(dice: &mut Dice) -> String {
    let mut sections: Vec<&str> = [
        &["## Objective\n\nShip it. \n", "## Objective\n<what to do>\n", ""][..],
        &["## Facts / Context\n\n- é one\n  more\n", "## Facts\n* one\n", "## Facts / Context\n", ""],
        &[
            "## Units\n\n| unit | owner (lead) | status  | artifact |\n|---|---|---|---|\n| A    | ann   | pending | <path> |\n\nStatuses: pending | done\n",
            "## Units (2)\n|unit|owner|status|artifact|\n|-|-|-|-|\n|A|ann|pending|x|\n|B|bob|Done|a\\|b|\n---\n",
            "## 4. UNITS\n\nStatus | Unit | Notes | Owner | Artifact\n:--|--|--|--|--:\npending | **A** | so so | `ann` | x\n",
        ],
        &["## Log\n\n- no actor\n", "## Log (append only)\n\n1. first\n2. second\n\nA remark.\n", "## Log\n\n\n", ""],
        &["## Open questions\n\n- Who pays?\n", "## Open Questions\n  - Who pays?\n  - When?\n", "## Questions\n\n1. When?\n2. Who pays?\n"],
        &["## Notes\n\n```\n## Log\n| A | x | y | z |\n```\n\n### Log\n\n- mine\n", "<!--\n## Units\n-->\n", "## Risks\t\n\ttabbed  \n", ""],
    ]
    .iter()
    .map(|choices| dice.pick(choices))
    .collect();
    let turn = dice.below(sections.len());
    sections.rotate_left(turn);
    let title = dice.pick(&["# Run x\n\n", "", "My notes\n========\n", "---\nkind: run\n---\n"]);
    let text = format!("{title}{}", sections.join(dice.pick(&["\n", "", "\n\n"])));
    let text = if dice.below(2) == 0 { text.trim_end() } else { &text };
    dice.pick(&["", "\u{feff}"]).to_owned() + &text.replace('\n', dice.pick(&["\n", "\r\n"]))
}

/// Asserts that `after` is `before` with lines added, each of them blank, a heading or marked.
#[track_caller]
fn assert_only_added(before: &str, after: &str, marks: &[&str]) {
    assert_eq!(before.starts_with('\u{feff}'), after.starts_with('\u{feff}'));
    let lines = |text: &str| -> Vec<String> {
        text.trim_start_matches('\u{feff}').split_inclusive('\n').map(Into::into).collect()
    };
    let newline = if before.contains('\r') { "\r\n" } else { "\n" };
    let mut old = lines(before).into_iter().peekable();
    for line in lines(after) {
        if old
            .next_if(|old| {
                *old == line || format!("{old}{newline}") == line && !old.ends_with('\n')
            })
            .is_none()
        {
            let text = line.trim_end_matches(['\r', '\n']);
            let is_missing_heading = ["## Log", "## Facts / Context"].contains(&text);
            let is_expected = text.is_empty()
                || is_missing_heading
                || marks.iter().any(|mark| text.contains(mark));
            assert!(
                is_expected && line == format!("{text}{newline}"),
                "{line:?}\n{before:?}\n{after:?}"
            );
        }
    }
    assert_eq!(old.next(), None, "a line was lost\n{before:?}\n{after:?}");
}

#[test]
fn an_edit_changes_no_byte_outside_its_span() {
    let (s, mut dice) = (open_run(), Dice(0x5eed_1ed9e2));
    for _ in 0..40 {
        let mut before = messy_ledger(&mut dice);
        s.write(s.run_path("ledger.md"), &before);
        let asked = before.split_inclusive('\n').find(|line| line.contains("Who pays?")).unwrap();
        let asked = asked.trim_end().to_owned();
        let mut edit = |line: &str, kept: &dyn Fn(&str) -> String, marks: &[&str]| {
            let output = ask(&s, line);
            assert_eq!(output.code, Some(0), "{before:?}\n{output}");
            assert_only_added(&kept(&before), &s.ledger(), marks);
            before = s.ledger();
        };

        edit("fact NEW-FACT", &|text| text.into(), &["NEW-FACT"]);
        edit(
            "unit set A --status blocked --as ann",
            &|text| text.replacen("pending", "blocked", 1),
            &["ann: A is blocked"],
        );
        edit("unit add NEW-ROW", &|text| text.into(), &["NEW-ROW"]);
        edit("question add NEW-QUESTION", &|text| text.into(), &["NEW-QUESTION", "asked Q"]);
        let without = |text: &str| {
            text.split_inclusive('\n').filter(|line| line.trim_end() != asked).collect()
        };
        edit("question resolve pays", &without, &["resolved Who pays?"]);

        let (status, ledger) = (s.status(), s.ledger());
        let units = column(&status["units"], "id");
        assert_eq!((units[0], units[units.len() - 1]), ("A", "NEW-ROW"), "{ledger}");
        assert_eq!(status["units"][0]["status"], "blocked", "{ledger}");
        assert_has(&status["questions"].to_string(), "NEW-QUESTION");
        assert_eq!(ledger.contains("When?"), status["questions"].to_string().contains("When?"));
        assert_has(&status["log"].to_string(), "resolved Who pays?");
        assert!(
            ledger.matches("\n## Log").count() <= 1 + ledger.matches("## Notes").count(),
            "{ledger}"
        );
    }
}

/// What a Markdown reader would act on, apart from lists, rows and code spans.
fn structure(ledger: &str) -> Vec<String> {
    let events = Parser::new_ext(ledger, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let acts = |event: &Event| match event {
        Event::Start(tag) => !matches!(
            tag,
            Tag::List(_) | Tag::Item | Tag::Paragraph | Tag::TableRow | Tag::TableCell
        ),
        other => matches!(other, Event::Html(_) | Event::InlineHtml(_) | Event::Rule),
    };
    events.filter(acts).map(|event| format!("{event:?}")).collect()
}

#[test]
fn hostile_text_stays_text() {
    const PIECES: [&str; 22] = [
        "\n## Log\n",
        "<!--",
        "-->",
        "\n```\n",
        "`",
        "|",
        "\\",
        "\\|",
        "<b>",
        "[a](b)",
        "![a]",
        "*",
        "**",
        "_",
        "~~",
        "\n---\n",
        "> ",
        "# ",
        "&amp;",
        " ",
        "é",
        "\n| X | y | done | z |\n",
    ];
    let (s, mut dice) = (open_run(), Dice(0xbad_7e87));
    let clean = "# Run\n\n## Facts\n\n## Units\n\n|unit|owner|status|artifact|\n|-|-|-|-|\n|A|trunk|pending|x|\n\n## Log\n\n## Open questions\n";
    for _ in 0..40 {
        s.write(s.run_path("ledger.md"), clean);
        let text: String = (0..1 + dice.below(6)).map(|_| dice.pick(&PIECES)).collect();
        let (text, cell) = (format!("{text}."), format!("a{text}"));
        for command in [&["log"][..], &["fact"], &["question", "add"]] {
            s.command(&[command, &["-"]].concat()).stdin(&text).run().exits(0);
        }
        s.banyan(&["unit", "set", "A", "--artifact", &cell]).exits(0);

        let (status, ledger) = (s.status(), s.ledger());
        let fold = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(structure(&ledger), structure(clean), "{text:?} in:\n{ledger}");
        assert_eq!(column(&status["units"], "artifact"), [fold(&cell)], "{ledger}");
        assert!(status["log"][0].as_str().unwrap().ends_with(&fold(&text)), "{text:?}\n{ledger}");
        assert!(status["questions"][0].as_str().unwrap().ends_with(&fold(&text)), "{ledger}");
    }
    s.banyan(&["log", "red \u{1b}[31m"]).exits(0);
    assert_lacks(&s.ledger(), "\u{1b}");
}

#[test]
fn an_ambiguous_ledger_is_read_but_a_write_names_the_line() {
    let s = open_run();
    let table = "## Units\n| unit | owner | status |\n|-|-|-|\n| A | trunk | pending |\n";
    let done = "unit set A --status done";
    for (ledger, command, line) in [
        ("## Log\n- a\n## Log\n- b\n".to_owned(), "log x", 3),
        ("# Run\n\n```\n## Log\n".into(), "log x", 3),
        ("# Run\n<!-- note\n## Log\n".into(), "question add x", 2),
        (format!("{table}| a | trunk | done |\n"), done, 5),
        (format!("{table}\n| unit | status |\n|-|-|\n"), done, 6),
        (table.replace("pending |", "pending | a | b |"), done, 4),
        (table.replace('\n', "\r"), done, 1),
        (format!("```\n{table}"), done, 1),
        (table.into(), "unit set A --artifact briefs/a.md", 2),
        ("## Units\n| a | b |\n|-|-|\n".into(), "unit add B", 2),
    ] {
        s.write(s.run_path("ledger.md"), &ledger);
        ask(&s, command).error("LEDGER_AMBIGUOUS").says(&format!("ledger.md:{line}:"));
        assert_eq!(s.ledger(), ledger);
        assert!(!s.run_path("state.json").exists() || s.state()["questions"] == 0);
        ask(&s, "status").exits(0);
    }
}

#[test]
fn a_run_with_no_state_can_be_edited_and_a_row_that_names_nobody_is_the_trunks() {
    let s = Sandbox::new();
    let ledger = "## Units\n|unit|owner|status|\n|-|-|-|\n|A|<lead>|In progress|\n|B|@bob|Done|\n";
    s.write(".banyan/runs/2026-06-10-001-old/ledger.md", ledger);

    ask(&s, "unit set A --status done --as bob").exits(1).says("belongs to trunk");
    ask(&s, "unit set B --status blocked --as bob").exits(0);
    ask(&s, "unit set A --status done").exits(0);
    ask(&s, "progress started --as bob").exits(0);

    assert_eq!(column(&s.status()["units"], "status"), ["done", "blocked"]);
}
