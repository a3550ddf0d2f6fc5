//! `report`: a reviewer sees the proof, is told first what has none, and gets text only as text.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::parallel::builders;
use crate::receipts::{act, add, begin, hosted, loose, make};
use crate::support::*;
use crate::writing::ask;

const CLEAN: &str = "Nothing is unverified or stale";

#[track_caller]
fn report(s: &Sandbox, format: &str) -> String {
    s.banyan(&["report", "--format", format]).exits(0).stdout
}

/// All that stands above the first section.
#[track_caller]
fn top(s: &Sandbox) -> String {
    report(s, "md").split("\n## ").next().unwrap().to_owned()
}

#[track_caller]
fn prove(s: &Sandbox, id: &str) {
    act(s, "verify", id).exits(0);
    act(s, "finish", id).exits(0);
}

#[test]
fn a_driven_run_shows_its_criteria_red_then_green_diff_verdict_cost_and_time() {
    let s = Sandbox::new();
    s.configure("review: true");
    let (test, code) = (test_path("mul"), source_path("mul"));
    let (red, green) = (write(&test, &test_source("mul")), write(&code, &source("mul")));
    s.model.queue("builder", [red, say("Red."), green, say("Green.")]);
    let verdict = json!({"verdict": "pass", "summary": "It multiplies"});
    s.model.queue("reviewer", [call("submit_review", verdict)]);
    s.build(&[with(unit("U1", "mul"), json!({"tdd": "new-feature"}))], &[]).run().exits(0);

    let (markdown, html) = (report(&s, "md"), report(&s, "html"));

    let tokens = format!("{} tokens", s.status()["usage"]["tokens"]);
    for page in [&markdown, &html] {
        let mut rest = page.as_str();
        for part in [
            OBJECTIVE,
            &tokens,
            CLEAN,
            "Grow the calculator",
            "Over time",
            "builder-U1",
            "red, as it should be",
            "green",
            "It multiplies",
            "ERR_MODULE_NOT_FOUND",
            "+export const mul",
            "Cost by step",
        ] {
            assert_has(rest, part);
            rest = rest.split_once(part).unwrap().1;
        }
        assert_lacks(page, &s.outside(""));
    }
    assert_has(&markdown, "| mul(2, 3) is 6 | `node --test test/mul.test.mjs` passed");
    assert_has(&markdown, "█");
    assert_has(&html, "<svg");
    assert_has(&html, "prefers-color-scheme: dark");
    let data = s.banyan(&["report", &s.run_id(), "--json"]).exits(0).data();
    assert_eq!((&data["doubts"], &data["content"]), (&json!([]), &json!(markdown)));
}

#[test]
fn the_top_follows_a_hosted_unit_from_unproven_to_flagged() {
    let s = Sandbox::new();
    s.configure("review: true");
    hosted(&s, json!({}));
    assert_has(&top(&s), "The run is not completed");
    assert_has(&top(&s), "No passing receipt: U1 (in-progress)");

    make(&s, "mul");
    act(&s, "verify", "U1").exits(0);
    assert_lacks(&top(&s), "No passing receipt");
    assert_has(&top(&s), "No reviewer has given a verdict on U1");

    s.write("README.md", "Later\n");
    assert_has(&top(&s), "The receipt of U1 is stale: `README.md` changed");
    s.git(&["checkout", "README.md"]);

    let flag = ["review", "submit", "U1", "--verdict", "flag", "--summary", "Too clever"];
    s.banyan(&[&flag[..], &["--as", "judge"]].concat());
    assert_has(&top(&s), "judge flagged U1: Too clever");
    assert_has(&top(&s), "No passing receipt: U1");

    s.write(s.run_path("receipts/U1-1-1.log"), "all is well");
    assert_has(&top(&s), "no longer matches its hash: `receipts/U1-1-1.log`");
    assert_lacks(&report(&s, "md"), "all is well");
}

#[test]
fn a_finished_unit_goes_stale_by_an_edit_to_its_files_but_not_by_a_later_unit() {
    let s = Sandbox::new();
    loose(&s, &[]);
    make(&s, "mul");
    prove(&s, "U1");
    begin(&s, "U2", "mul", &[]);
    s.write(source_path("mul"), source("mul") + "// by U2\n");
    assert_lacks(&top(&s), "U1");
    prove(&s, "U2");
    s.banyan(&["close"]).exits(0);
    s.write("README.md", "No unit's file\n");
    s.commit("Take the work");
    assert_has(&top(&s), CLEAN);

    s.write(source_path("mul"), wrong_source("mul"));

    assert_has(&top(&s), "The receipt of U1 is stale: `src/mul.mjs` changed");
    assert_has(&top(&s), "The receipt of U2 is stale");
}

#[test]
fn a_run_that_completes_with_an_envelope_open_says_so() {
    const OPEN: &str = "envelopes still open: scout";
    for has_workflow in [false, true] {
        let s = Sandbox::new();
        if has_workflow {
            hosted(&s, json!({}));
        } else {
            loose(&s, &[]);
        }
        for child in ["idler", "scout"] {
            let line =
                format!("envelope issue {child} --objective Look --artifact briefs/{child}.md");
            ask(&s, &line).exits(0);
        }
        ask(&s, "envelope close idler --abandon Unneeded").exits(0);
        make(&s, "mul");
        prove(&s, "U1");

        if has_workflow {
            s.banyan(&["next"]).exits(0);
        } else {
            s.banyan(&["close"]).exits(0).says(OPEN);
        }

        assert_eq!(s.status()["status"], "completed");
        assert_has(&s.ledger(), &format!("banyan: {OPEN}\n"));
        assert_has(&top(&s), &format!("{OPEN}."));
    }
}

#[test]
fn a_repository_whose_tests_prove_nothing_is_marked() {
    let s = Sandbox::new();
    s.configure("test_command: ['false']");
    hosted(&s, json!({}));
    make(&s, "mul");
    prove(&s, "U1");
    s.banyan(&["next"]).exits(0);
    assert_has(&top(&s), "tests failed before the units and after them");

    let s = Sandbox::new();
    s.git(&["rm", "-r", "--quiet", "src", "test"]);
    s.commit("Start afresh");
    hosted(&s, json!({}));
    assert_has(&top(&s), "UNVERIFIED (no test command)");
}

#[test]
fn an_old_run_with_only_a_ledger_is_reported_even_outside_git() {
    let s = Sandbox::without_git();
    s.write(
        ".banyan/runs/2024-01-05-001-old/ledger.md",
        "# Run\r\n\r\n## Objective\r\n\r\nMove the parser\r\n\r\n## Plan\r\n\r\nLexer first\r\n\r\n\
         ## Units\r\n\r\n| unit | owner | status | artifact |\r\n|---|---|---|---|\r\n\
         | lexer | lead | Done | notes.md |\r\n| parser | lead | blocked | - |\r\n",
    );

    assert_has(&top(&s), "no receipt backs that: lexer.");
    assert_has(&top(&s), "No passing receipt: parser (blocked).");
    for part in ["Move the parser", "Lexer first", "notes.md"] {
        assert_has(&report(&s, "html"), part);
    }
    assert!(!s.run_path("state.json").exists());
}

#[test]
fn text_stays_text_and_no_path_of_the_machine_appears() {
    const MARKUP: &str = "</pre></details><script>x</script> ![a](b) <img src=c> | \u{1b}[2J ```";
    let s = Sandbox::new();
    let check = s.script(
        "check",
        "cat src/mul.mjs; echo \"at file://$PWD/src/a.mjs:3 $HOME/.cache $TMPDIR -I/usr/lib/a/b.h\"\n\
         printf '\\033[90m/Users/someone/lib/c.js\\033[0m GET /api/users src/tmp/d\\n'",
    );
    let fields = json!({"title": MARKUP, "acceptance": [MARKUP], "verify": [[check, MARKUP]]});
    let plan = with(plan(&[with(unit("U1", "mul"), fields)]), json!({"summary": MARKUP}));
    let objective = format!("{MARKUP}\n# in {}", s.repo.display());
    s.banyan(&["run", &objective, "--hosted", "--auto", "--plan", &s.plan_file(&plan)]).exits(0);
    act(&s, "start", "U1").exits(0);
    s.write(source_path("mul"), format!("```\n{MARKUP}\n{}\n", s.home.display()));
    s.write("notes.md", "A stray\n");
    let reason = format!("It belongs {MARKUP}");
    s.banyan(&["unit", "accept", "U1", "notes.md", "--reason", &reason]).exits(0);
    act(&s, "verify", "U1").exits(0);

    let (markdown, html) = (report(&s, "md"), report(&s, "html"));

    for page in [&markdown, &html, &s.banyan(&["report", "--json"]).stdout] {
        for secret in [&s.outside(""), "/usr/lib", "someone", "\u{1b}"] {
            assert_lacks(page, secret);
        }
        for kept in ["It belongs", "/src/a.mjs:3", "/b.h", "GET /api/users src/tmp/d", "/dev/null"]
        {
            assert_has(page, kept);
        }
    }
    for markup in ["<script", "<img", "href=", "url("] {
        assert_lacks(&html, markup);
    }
    assert_has(&html, "&lt;script&gt;x");
    let own = regex::Regex::new("</?(br|details|summary|code)>").unwrap();
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Html(raw) | Event::InlineHtml(raw) => {
                assert_lacks(&own.replace_all(&raw, ""), "<")
            }
            Event::Start(tag) => assert!(!matches!(tag, Tag::Image { .. } | Tag::Link { .. })),
            _ => {}
        }
    }
    let is_title = |event: &Event| *event == Event::End(TagEnd::Heading(HeadingLevel::H1));
    assert_eq!(Parser::new(&markdown).filter(is_title).count(), 1);
}

#[test]
fn long_evidence_is_cut_and_outlives_its_worktree() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "calc"]).exits(0);
    let side = s.outside("side");
    s.git(&["worktree", "add", "--quiet", &side]);
    add(&s, "U1", "mul", &["--verify", &s.script("check", "pwd; seq 500; pwd")]);
    let there = |verb| s.command(&["unit", verb, "U1"]).cwd(&side).run().exits(0);
    there("start");
    let long = format!("// {}\n{}", "x".repeat(5000), "// filler\n".repeat(3000));
    s.write(format!("{side}/{}", source_path("mul")), source("mul") + &long);
    s.write(format!("{side}/{}", test_path("mul")), test_source("mul"));
    there("verify");
    there("finish");
    assert_lacks(&top(&s), "U1");
    s.git(&["worktree", "remove", "--force", &side]);
    s.git(&["gc", "--quiet", "--prune=now"]);

    let markdown = report(&s, "md");

    assert_has(&markdown, "+export const mul");
    assert_has(&markdown, "later lines left out, 1 long line shortened; `git diff ");
    assert_has(&markdown, "500\n<repo>\n```\n\n462 earlier lines left out");
    assert_has(&top(&s), "The receipt of U1 is stale");
    assert!(markdown.len() < 12_000, "{}", markdown.len());
}

#[test]
fn a_verified_unit_whose_worktree_is_gone_is_in_doubt_though_its_work_was_copied() {
    let s = Sandbox::new();
    s.banyan(&["new-run", "calc"]).exits(0);
    add(&s, "U1", "mul", &[]);
    let other = s.outside("other");
    s.git(&["worktree", "add", "--quiet", &other]);
    s.command(&["unit", "start", "U1"]).cwd(&other).run().exits(0);
    s.write("../other/src/mul.mjs", source("mul"));
    s.write("../other/test/mul.test.mjs", test_source("mul"));
    act(&s, "verify", "U1").exits(0);
    make(&s, "mul");

    s.git(&["worktree", "remove", "--force", &other]);

    assert_has(&top(&s), "The receipt of U1 may be stale: U1 began in the worktree");
}

#[test]
fn units_built_side_by_side_are_not_stale_and_name_no_worktree() {
    let s = Sandbox::new();
    builders(&s, implement);
    let prints_its_place = json!({"verify": [["pwd"]]});
    let units = [unit("U1", "mul"), with(unit("U2", "sub"), prints_its_place)];
    s.build(&units, &["--jobs", "2"]).run().exits(0);

    let markdown = report(&s, "md");

    for part in [CLEAN, "+export const mul", "+export const sub", "```text\n<repo>\n```"] {
        assert_has(&markdown, part);
    }
    assert_lacks(&markdown, "worktrees/");
    s.banyan(&["prune", "--older-than", "0s", "--yes"]).exits(0).says("Removed 1 run");
}
