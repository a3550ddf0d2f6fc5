//! Search against plain BM25, on the manual that the pinned Pi installs, cut at its `##` headings.
//! Each line of `ranking_questions.txt` is a page, a heading and a question. They are model-labelled.

use std::collections::BTreeSet;

use crate::support::*;

const MANUAL: &str = "target/pi/node_modules/@earendil-works/pi-coding-agent/docs";
const DEPTH: usize = 10;

struct Section {
    page: String,
    heading: String,
    text: String,
}

fn sections() -> Vec<Section> {
    let pages = walkdir::WalkDir::new(format!("{PROJECT}/{MANUAL}")).max_depth(1);
    let mut sections = Vec::new();
    for entry in pages.sort_by_file_name().into_iter().flatten() {
        let Some(page) = entry.file_name().to_str().unwrap().strip_suffix(".md") else { continue };
        let start =
            |heading: &str, text| Section { page: page.into(), heading: heading.into(), text };
        sections.push(start("", String::new()));
        let mut is_code = false;
        for line in std::fs::read_to_string(entry.path()).unwrap().lines() {
            is_code ^= line.starts_with("```");
            match line.strip_prefix("## ").filter(|_| !is_code) {
                Some(heading) => sections.push(start(heading, format!("# {heading}\n"))),
                None => sections.last_mut().unwrap().text += &format!("{line}\n"),
            }
        }
    }
    sections
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// Okapi BM25 with k1 = 1.2 and b = 0.75: the places of the best documents, best first.
fn plain_bm25(documents: &[Vec<String>], question: &str) -> Vec<usize> {
    let total = documents.len() as f64;
    let average = documents.iter().map(Vec::len).sum::<usize>() as f64 / total;
    let mut scores = vec![0.0; documents.len()];
    for term in words(question).into_iter().collect::<BTreeSet<_>>() {
        let count = |words: &Vec<String>| words.iter().filter(|word| **word == term).count() as f64;
        let counts: Vec<f64> = documents.iter().map(count).collect();
        let holders = counts.iter().filter(|count| **count > 0.0).count() as f64;
        let rarity = (1.0 + (total - holders + 0.5) / (holders + 0.5)).ln();
        for ((score, count), words) in scores.iter_mut().zip(counts).zip(documents) {
            let length = 0.25 + 0.75 * words.len() as f64 / average;
            *score += rarity * count * 2.2 / (count + 1.2 * length);
        }
    }
    let mut order: Vec<usize> = (0..documents.len()).collect();
    order.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    order.truncate(DEPTH);
    order
}

#[test]
fn search_ranks_at_least_as_well_as_plain_bm25_on_paraphrased_questions() {
    let s = Sandbox::new();
    let sections = sections();
    let path = |at: usize| format!("docs/solutions/{at}.md");
    sections.iter().enumerate().for_each(|(at, section)| s.write(path(at), &section.text));
    let documents: Vec<_> = sections.iter().map(|section| words(&section.text)).collect();

    let questions: Vec<_> = include_str!("ranking_questions.txt").lines().collect();
    let share = |rank: Option<usize>| {
        rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f64) / questions.len() as f64
    };
    let (mut ours, mut plain) = (0.0, 0.0);
    for line in &questions {
        let [page, heading, question] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("not three fields: {line}")
        };
        let answer = sections.iter().position(|it| it.page == page && it.heading == heading);
        let answer = answer.unwrap_or_else(|| panic!("Pi's manual has no section for: {line}"));
        let args = ["solutions", "search", question, "--json", "--limit", &DEPTH.to_string()];
        let found = s.banyan(&args).data();
        ours += share(column(&found["results"], "path").iter().position(|it| *it == path(answer)));
        plain += share(plain_bm25(&documents, question).iter().position(|at| *at == answer));
    }

    println!("mean reciprocal rank in {} documents: {ours:.3}, plain {plain:.3}", sections.len());
    assert!(plain > 0.0 && ours >= plain);
}
