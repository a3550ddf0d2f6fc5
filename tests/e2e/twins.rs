//! Near-duplicate lessons, and searching the standing rules.

use crate::support::*;

#[test]
fn a_near_duplicate_is_updated_merged_or_superseded_with_one_command() {
    let old =
        std::fs::read_to_string(format!("{PROJECT}/skills/banyan-learn/candidate.md")).unwrap();
    let new = old.replace("A test sends two requests", "A soak run sends many requests");
    for (verb, files, has_old) in
        [("update", 1, false), ("merge", 1, true), ("supersede", 2, false)]
    {
        let s = Sandbox::new();
        s.banyan(&["new-run", "notes"]).exits(0);
        let stage =
            |text: &str| s.command(&["solutions", "stage", "-"]).stdin(text).run().exits(0).stdout;
        stage(&old);
        let stored =
            s.banyan(&["solutions", "promote", "--json"]).data()["outcomes"][0]["path"].clone();
        let (stored, staged) = (stored.as_str().unwrap(), stage(&new));
        s.banyan(&["solutions", "promote"]).exits(1).says(&format!("solutions merge {stored}"));

        let settled =
            s.banyan(&["solutions", verb, stored, staged.trim(), "--json"]).exits(0).data();

        let stands = s.read(settled["path"].as_str().unwrap());
        assert_eq!(
            (stands.contains("A soak run"), stands.contains("A test sends")),
            (true, has_old)
        );
        assert_has(&s.read(settled["earlier"].as_str().unwrap()), "A test sends");
        let found = s.banyan(&["solutions", "search", "login tests hang", "--json"]).data();
        assert_eq!(column(&found["results"], "path"), [settled["path"].as_str().unwrap()]);
        assert_eq!(
            s.banyan(&["solutions", "validate", "--json"]).exits(0).data()["checked"],
            files
        );
        s.banyan(&["solutions", "promote"]).exits(0).says("No lesson is waiting");
    }
}

#[test]
fn a_standing_rule_is_found_and_replaced() {
    let s = Sandbox::new();
    s.banyan(&["lesson", "add", "Run migrations in a transaction"]).exits(0);
    s.banyan(&["lesson", "add", "Run each migration in its own transaction", "--replace", "1"])
        .exits(0);

    s.banyan(&["solutions", "search", "migration"])
        .exits(0)
        .says("lessons.md")
        .says("its own transaction");
    s.banyan(&["lesson", "list"]).prints("1. Run each migration in its own transaction\n");
}

#[test]
fn a_rule_across_the_page_and_a_markdown_plan_are_named_for_what_they_are() {
    let s = Sandbox::new();
    s.write("note.md", "# Hangs\n\nIt hung.\n\n---\n\nIt no longer does.\n");
    s.banyan(&["solutions", "validate", "note.md"]).exits(1).says("no frontmatter");
    s.write("plan.md", "# Plan\n\nReturn this:\n\n```json\n{\"ok\": true}\n```\n");
    s.banyan(&["run", OBJECTIVE, "--hosted", "--plan", "plan.md"])
        .exits(1)
        .says("Markdown document");
}

#[test]
fn a_stored_solution_that_is_merged_away_is_named_with_its_copy() {
    let s = Sandbox::new();
    s.write("docs/solutions/a.md", "---\ntitle: One\n---\nFirst.\n");
    s.write("docs/solutions/b.md", "---\ntitle: Two\n---\nSecond.\n");

    let said = s.banyan(&["solutions", "merge", "docs/solutions/a.md", "docs/solutions/b.md"]);

    let said = said.exits(0).says("docs/solutions/b.md is removed").stdout;
    let copy = said.trim_end().trim_end_matches('.').rsplit(' ').next().unwrap();
    assert_has(&s.read(copy), "title: Two");
}
