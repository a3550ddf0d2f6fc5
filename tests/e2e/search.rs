//! `solutions search`: what it finds, however the document was saved, and how little it prints.

use crate::solutions_validate::BUG;
use crate::support::*;
use crate::writing::ask;

/// The names of the files found, best first.
#[track_caller]
fn found(s: &Sandbox, arguments: &str) -> Vec<String> {
    let data = ask(s, &format!("solutions search {arguments}")).exits(0).data();
    let name = |path: &str| path.rsplit('/').next().unwrap().trim_end_matches(".md").to_owned();
    column(&data["results"], "path").into_iter().map(name).collect()
}

fn shelve(s: &Sandbox, name: &str, source: impl AsRef<[u8]>) {
    s.write(format!("docs/solutions/{name}.md"), source);
}

#[test]
fn other_forms_of_a_word_and_parts_of_identifiers_and_paths_match() {
    let s = Sandbox::new();
    shelve(&s, "stems", "The migration kept retrying, and tries twice.\n");
    shelve(&s, "camel", "Call `parseHTTPHeader` first.\n");
    shelve(&s, "snake", "Raise MAX_POOL_SIZE.\n");
    shelve(&s, "path", "See app/billing/invoice_mailer.rb:12.\n");
    shelve(&s, "accents", "Le cache est PÉRIMÉ — 接続が切れる。\n");

    for (query, name) in [
        ("migrations", "stems"),
        ("retries", "stems"),
        ("try", "stems"),
        ("http", "camel"),
        ("parse_header", "camel"),
        ("parsehttpheader", "camel"),
        ("poolSize", "snake"),
        ("InvoiceMailer", "path"),
        ("lib/billing.py", "path"),
        ("périmé", "accents"),
        ("接続", "accents"),
    ] {
        assert_eq!(found(&s, query), [name], "{query}");
    }
    s.banyan(&["solutions", "search", "what is the"]).exits(0).says("No solution matches");
}

#[test]
fn a_word_in_the_title_the_tags_or_the_symptoms_outweighs_one_in_the_body() {
    let s = Sandbox::new();
    for (name, word) in
        [("body", "fake"), ("symptom", "suite"), ("tag", "timers"), ("title", "hangs")]
    {
        shelve(&s, name, BUG.replace(word, "walrus"));
    }
    let order = found(&s, "walrus");
    assert_eq!((order.len(), order[0].as_str(), order[3].as_str()), (4, "title", "body"));
}

#[test]
fn both_stores_are_searched_and_filters_narrow_them() {
    let s = Sandbox::new();
    assert!(found(&s, "refresh").is_empty());
    s.write(".banyan/solutions/test-failures/bug.md", BUG);
    let advice = BUG
        .replace("test_failure", "convention")
        .replace("module: auth", "module: \"Billing Core\" # since June")
        .replace("authentication", "payments")
        .replace("[token-refresh, timers]", "\n- timers\n- money");
    shelve(&s, "advice", advice);
    shelve(&s, "README", "An index: refresh\n");

    assert_eq!(found(&s, "refresh --tag timers").len(), 2);
    for (filter, name) in [
        ("--track bug", "bug"),
        ("--track knowledge", "advice"),
        ("--module billing-core", "advice"),
        ("--component Authentication", "bug"),
        ("--tag token-refresh", "bug"),
        ("--tag timers --tag money", "advice"),
    ] {
        assert_eq!(found(&s, &format!("refresh {filter}")), [name], "{filter}");
    }
    assert!(found(&s, "refresh --track bug --tag money").is_empty());
    assert_eq!(found(&s, "refresh").len(), 2);
}

#[test]
fn a_broken_document_among_ten_is_found_and_its_fault_is_mentioned() {
    let s = Sandbox::new();
    (0..9).for_each(|n| shelve(&s, &format!("sound-{n}"), BUG));
    let walrus = BUG.replace("fake clock", "walrus");
    for (source, fault) in [
        (walrus.replace("medium", "bananas").into_bytes(), "line 7"),
        (walrus.replace("timers]", "timers").into_bytes(), "line"),
        (b"The walrus has no frontmatter\n".to_vec(), "frontmatter"),
        ([walrus.as_bytes(), b"caf\xe9\n"].concat(), "UTF-8"),
        ((walrus.clone() + &".".repeat(1 << 20)).into_bytes(), "limit"),
    ] {
        shelve(&s, "broken", source);
        let data = ask(&s, "solutions search walrus timer").exits(0).data();
        assert_eq!(data["results"][0]["path"], "docs/solutions/broken.md");
        assert_has(data["results"][0]["fault"].as_str().unwrap_or_default(), fault);
        assert!(data["results"][1]["fault"].is_null(), "{data}");
    }
    s.banyan(&["solutions", "search", "walrus"]).exits(0).says("(invalid: ");
}

#[test]
fn bom_crlf_and_utf16_give_the_same_answer_as_a_clean_file() {
    let s = Sandbox::new();
    let windows = format!("\u{feff}{}", BUG.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    let answer = |source: Vec<u8>| {
        shelve(&s, "hang", source);
        ask(&s, "solutions search fake timers --module auth --tag timers --track bug").data()
    };

    let clean = answer(BUG.into());
    assert_eq!(clean["results"][0]["title"], "Token refresh hangs");
    assert_eq!(clean["results"][0]["snippet"], BUG.lines().last().unwrap());
    for source in [windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(answer(source), clean);
    }
}

#[test]
fn the_answer_is_short_and_printable_whatever_the_documents_hold() {
    let s = Sandbox::new();
    let filler = "and so forth ".repeat(300);
    for n in 0..12 {
        let body = format!("{filler}\n\n{filler} the \u{1b}[2J walrus sank {filler}\n");
        shelve(&s, &n.to_string(), BUG.replace("hangs", &filler) + &body);
    }

    let text = s.banyan(&["solutions", "search", "walrus"]).exits(0).stdout;
    assert!(text.chars().count() < 2000 && !text.contains('\u{1b}'), "{text}");
    assert_eq!(text.matches("walrus sank").count(), 5, "{text}");
    assert_eq!(found(&s, "walrus --limit 8").len(), 8);
}
