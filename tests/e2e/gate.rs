//! `gate FILE`: a document is judged by its structure, with no run and no repository.

use crate::support::*;

#[test]
fn an_unfinished_document_fails_naming_the_line() {
    let s = Sandbox::without_git();
    let cases = [
        ("", "1: the document is empty"),
        ("---\ntitle: Plan\n---\n# Plan\n<!-- later -->\n", "1: the document is empty"),
        ("# Plan\n\n* [ ] ship\n", "3: unticked box [ ] ship"),
        ("- [x] build\n\n1. [ ] ship\n", "3: unticked box [ ] ship"),
        ("> - a\n>   + [ ]\n", "2: unticked box [ ]"),
        ("Text\n\nOwner: [fill: who]\n", "3: unfilled marker [fill: who]"),
        ("Text\n[FILL: one `command`,\nor two]\n", "2: unfilled marker [FILL: one"),
        ("| a |\n|---|\n| **[Fill]** |\n", "3: unfilled marker [Fill]"),
        ("# Plan\n## Risks\n<!-- none\nyet -->\n## Cost\nLow.\n", "2: empty section \"Risks\""),
        ("Text\n## Risks\n-\n\n---\n", "2: empty section \"Risks\""),
        ("Text\n## Risks\n| Risk | Cost |\n|---|---|\n", "2: empty section \"Risks\""),
        ("Text\n## Evidence\n<!-- paste it -->\n", "2: empty evidence under \"Evidence\""),
        ("Text\n## Evidence\n```\n```\n", "2: empty evidence under \"Evidence\""),
        ("Text\n## Evidence\n_TBD_\n", "2: empty evidence under \"Evidence\""),
        ("- [x] a\n  - **Evidence:**\n- [x] b\n", "2: empty evidence after \"Evidence:\""),
        (
            "| Claim | Evidence |\n|---|---|\n| a | `ls` |\n| b | |\n",
            "4: empty evidence in a table",
        ),
        (
            "| Claim | Evidence |\n|---|---|\n| a |\n| b | It ran |\n",
            "3: empty evidence in a table",
        ),
        ("Evidence: <!-- later -->\nOwner: me\n", "1: empty evidence after \"Evidence:\""),
    ];
    for (document, fault) in cases {
        for saved in [document.to_owned(), format!("\u{feff}{}", document.replace('\n', "\r\n"))] {
            s.write("doc.md", &saved);
            s.banyan(&["gate", "doc.md"])
                .exits(1)
                .says(&format!("doc.md:{fault}"))
                .says("has 1 fault");
        }
    }
}

#[test]
fn code_comments_and_mere_words_never_fail_a_document() {
    let s = Sandbox::without_git();
    for document in [
        "# Plan\n```\n- [ ] a\n[FILL]\n[FILLED]\n## main\n```\n",
        "Write `[FILL]` or\n\n    - [ ] this\n\n<!-- [FILL]\n- [ ] a -->\n",
        "# Plan\n## Parts\n### One\n- [X] done, [FILLED] and a[ ] too\n- [fill](a.md) and [fill in](b.md)\n",
        "## Evidence\n3 failed, HTTP 500, nothing TODO\n",
        "## Evidence\n![the page](page.png)\n## Cost\n| a |\n|---|\n| 1 |\n",
        "Evidence:\n\n```\nok\n```\n\n- Evidence:\n  - `cargo test`\n- Evidence: <https://example.invalid/1>\n",
    ] {
        s.command(&["gate", "-"]).stdin(document).run().exits(0).says("stdin passes");
    }
}

#[test]
fn scripts_get_the_faults_as_data_and_an_unreadable_file_is_no_verdict() {
    let s = Sandbox::without_git();
    s.write("doc.md", "[FILL]\n\n- [ ] ship\n");
    let reply = s.banyan(&["gate", "doc.md", "--json"]).exits(1).error("GATE_FAILED").json();
    assert_eq!(reply["data"]["faults"][1], json!({"line": 3, "message": "unticked box [ ] ship"}));
    s.banyan(&["gate", "absent.md"]).exits(2).says("does not exist");
    s.write("doc.md", b"caf\xe9");
    s.banyan(&["gate", "doc.md"]).exits(2).says("not UTF-8");
}
