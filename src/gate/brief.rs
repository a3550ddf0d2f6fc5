//! A researcher's brief, and the files and lines that a brief cites.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::markdown::{self, Outline, block, code, inline};
use crate::model::text;

/// What a researcher found.
#[derive(Deserialize, JsonSchema)]
pub struct Brief {
    pub summary: String,
    pub findings: Vec<Claim>,
    #[serde(default)]
    pub open_questions: Vec<String>,
}

/// One thing that was found, and where it can be checked.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Finding")]
pub struct Claim {
    pub statement: String,
    /// Each is `path`, `path:line` or a URL. Banyan checks that the files and lines exist.
    pub sources: Vec<String>,
}

impl Brief {
    pub fn to_markdown(&self) -> String {
        let finding = |finding: &Claim| {
            format!(
                "- {}\n  Sources: {}\n",
                block(&text::fold(&finding.statement)),
                text::list(finding.sources.iter().map(code), usize::MAX)
            )
        };
        let questions: String = self
            .open_questions
            .iter()
            .map(|question| format!("- {}\n", inline(question)))
            .collect();
        format!(
            "# Research\n\n## Summary\n\n{}\n\n## Findings\n\n{}\n## Open questions\n\n{}",
            block(&self.summary),
            self.findings.iter().map(finding).collect::<String>(),
            if questions.is_empty() { "None.\n" } else { &questions },
        )
    }
}

/// A file that a brief names as a source.
pub struct Citation {
    /// Where the brief cites it.
    pub line: usize,
    pub path: String,
    /// The last line cited.
    pub cited_line: Option<usize>,
}

/// Every `path:line`, and every path after `Sources:`. A bare path elsewhere may be a file that
/// the brief proposes, so it is no citation.
pub fn citations(source: &str) -> Vec<Citation> {
    let outline = Outline::of(source);
    let mut found = Vec::new();
    for (at, line) in markdown::lines(source, 0..source.len())
        .enumerate()
        .filter(|(_, line)| !outline.is_literal(line.range.start))
    {
        let lower = line.text.to_ascii_lowercase();
        let label = ["sources:", "source:"].iter().find_map(|label| {
            let mut places = lower.rmatch_indices(label).map(|(at, _)| at);
            Some(places.find(|&at| !lower[..at].ends_with(char::is_alphabetic))? + label.len())
        });
        let (prose, sources) = line.text.split_at(label.unwrap_or(line.text.len()));
        for (part, listed) in [(prose, false), (sources, true)] {
            for (index, piece) in part.split('`').enumerate() {
                let whole = listed && index % 2 == 1;
                let words: Vec<&str> = if whole {
                    vec![piece.trim()]
                } else {
                    piece.split([' ', ',', ';', '(', ')']).collect()
                };
                found.extend(
                    words.into_iter().filter_map(|word| citation(at + 1, word, listed, whole)),
                );
            }
        }
    }
    found
}

fn citation(line: usize, word: &str, listed: bool, quoted: bool) -> Option<Citation> {
    let word = word.trim_end_matches(['.', ':']).trim_matches(['*', '"', '\'', '[', ']', '<', '>']);
    let (path, place) = word.split_once("#L").or(word.split_once(':')).unwrap_or((word, ""));
    let numbers = place.split(':').next().unwrap_or_default().split(['-', '–', ',', 'L']);
    let cited_line = numbers.filter_map(|number| number.trim().parse().ok()).max();
    let extension =
        path.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    let is_host = ["com", "org", "net", "io", "dev", "local", "internal"]
        .iter()
        .any(|end| path.ends_with(&format!(".{end}")));
    let looks_like_file =
        (extension && !is_host || path.contains('/')) && path.contains(char::is_alphabetic);
    let cited = quoted || looks_like_file && (listed || cited_line.is_some());
    (cited && !path.is_empty() && !word.contains("://")).then(|| Citation {
        line,
        path: path.into(),
        cited_line,
    })
}
