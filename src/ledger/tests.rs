//! Whatever was done to a ledger, an edit is refused or reads back, and changes nothing else.

use super::{Cells, Edit, Ledger, Section, apply};
use crate::fuzz::{self, NOISE, Shown};
use crate::model::{Code, text};

const LEDGERS: [&str; 3] = [
    "# Run\n\n## Facts\n\n- f\n\n## Units\n\n| unit | owner | status | artifact |\n|-|-|-|-|\n\
     | A | ann | pending | x |\n\n## Log\n\n- l\n\n## Open questions\n\n- q\n- r\n",
    "## Units\nstatus | unit | owner\n-|-|-\ndone | A | ann\n## Log\n1. l\n   more\n## Questions\n* q",
    "\u{feff}Log\r\n---\r\n- l\r\n\r\n## Notes\r\n```\r\n## Log\r\n```\r\n### Facts\r\n- mine\r\n",
];
const LISTS: [Section; 3] = [Section::Facts, Section::Log, Section::Questions];

fn read(source: &str) -> ([Vec<String>; 3], Vec<Cells>) {
    let ledger = Ledger::parse(source);
    ledger.objective();
    let texts = |section| ledger.items(section).iter().map(super::Item::text).collect();
    (LISTS.map(texts), ledger.rows().into_iter().map(|row| row.cells).collect())
}

/// What is left of `before` between the start and the end that it shares with `after`.
fn replaced(before: &str, after: &str) -> usize {
    let start = before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count();
    let ends = before.bytes().skip(start).rev().zip(after.bytes().skip(start).rev());
    before.len() - start - ends.take_while(|(a, b)| a == b).count()
}

fn check(before: &str, kind: usize, words: &str) {
    let _case = Shown((before, kind, words));
    let plain = text::escape_controls(&text::fold(words), &[]);
    let (mut lists, mut rows) = read(before);
    let put = |cells: &Cells| Edit::PutRows { rows: vec![cells.clone()], expected: None };
    let (edit, may_replace) = match kind {
        0..3 => {
            lists[kind].push(plain);
            (Edit::Append(LISTS[kind], vec![words.into()]), 0)
        }
        3 => {
            let [unit, owner, status] = [plain, "trunk".into(), "done".into()];
            let is_taken = |cells: &Cells| cells.unit.eq_ignore_ascii_case(&unit);
            if rows.iter().any(is_taken) {
                return;
            }
            let cells = Cells { unit, owner, status, artifact: String::new() };
            rows.push(cells.clone());
            (put(&cells), 0)
        }
        4 if !rows.is_empty() => {
            rows[0].status = plain;
            (put(&rows[0]), Ledger::parse(before).rows()[0].range.len())
        }
        5 if !lists[2].is_empty() => {
            let span = Ledger::parse(before).items(Section::Questions)[0].range.len();
            (Edit::DropQuestion { text: lists[2].remove(0), whole: true }, span)
        }
        _ => return,
    };
    match apply(before, &[edit]) {
        Err(error) => assert_eq!(error.code, Code::LedgerAmbiguous),
        Ok(after) => {
            assert!(replaced(before, &after) <= may_replace, "{after:?}");
            let (found, mut found_rows) = read(&after);
            // A table with no owner column does not track one.
            found_rows.iter_mut().chain(&mut rows).for_each(|cells| cells.owner.clear());
            assert_eq!((found, found_rows), (lists, rows), "{after:?}");
        }
    }
}

#[test]
fn an_edit_of_a_damaged_ledger_reads_back_or_is_refused() {
    fuzz::cases(1500, |dice| {
        let ledger = dice.pick(&LEDGERS);
        check(&dice.mutate(ledger), dice.below(6), "new");
    });
}

#[test]
fn any_text_reads_back() {
    fuzz::cases(1000, |dice| {
        let words = dice.text(NOISE, 6);
        // A cell that is one code span reads without its marks, as people mean it.
        let is_code = words.trim().starts_with('`') && words.trim().ends_with('`');
        if !words.trim().is_empty() && !is_code {
            check(dice.pick(&LEDGERS), dice.below(5), &words);
        }
    });
}

#[test]
fn a_row_of_dashes_hides_no_row() {
    let ledger = "## Units\n|unit|status|\n|-|-|\n| - | - |\n| A | done |\n| - | - |\n";
    assert_eq!(read(ledger).1.len(), 1);
    check(ledger, 3, "B");
}

#[test]
fn a_value_at_the_start_of_a_row_opens_no_block() {
    ["~~~", "## a", "1. a"].into_iter().for_each(|words| check(LEDGERS[1], 4, words));
}

#[test]
fn a_new_row_goes_below_a_broken_line_of_dashes() {
    for dashes in ["-|\n", "\n-|-|-\n"] {
        check(&format!("## Units\nstatus | unit | owner\n{dashes}"), 3, "new");
    }
}

#[test]
fn nothing_that_is_added_joins_a_heading_or_reads_as_marks() {
    check("### Facts\nf\n\n mine\n---\n- l\n", 0, "new");
    check("## Units\nstatus | unit | owner\n-|-|-\n1. done | A | ann\n-\n", 3, "new");
    ["****", "*****"].into_iter().for_each(|stars| check(LEDGERS[0], 3, stars));
}
