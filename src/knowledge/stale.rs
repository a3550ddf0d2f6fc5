//! The paths that a solution cites and the repository no longer has, and the note that says so.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::frontmatter::body_of;
use crate::markdown::{self, Outline};
use crate::model::{RepoPath, text};

const MARK: &str = "Stale: these cited paths are gone:";

/// What a cited path is compared with.
pub struct Paths<'a> {
    top: &'a Path,
    /// Every file and folder, with each of its tails, because people cite `models/user.rb`.
    present: HashSet<String>,
    /// Files that git has known, which tells `setup.py` from `user.save`.
    past: HashSet<String>,
}

impl<'a> Paths<'a> {
    pub fn new(
        top: &'a Path,
        files: impl IntoIterator<Item = RepoPath>,
        past: Vec<RepoPath>,
    ) -> Self {
        let mut present = HashSet::new();
        for file in files.into_iter().filter(|file| top.join(file.as_path()).exists()) {
            for path in file.as_path().ancestors().filter_map(Path::to_str) {
                present.extend(path.match_indices('/').map(|(at, _)| path[at + 1..].to_owned()));
            }
        }
        Self { top, present, past: past.iter().map(RepoPath::to_string).collect() }
    }

    /// In the order cited. Code blocks are examples, and cite nothing.
    pub fn gone(&self, document: &Path, source: &str) -> Vec<String> {
        static WORD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(`?)([^\s`"'(),;|]+)"#).expect("a fixed pattern"));
        let body = body_of(source);
        let (outline, start) = (Outline::of(body), source.len() - body.len());
        let lines = markdown::lines(source, 0..source.len()).filter(|line| {
            let is_example =
                line.range.end > start && outline.is_literal(line.range.end - start - 1);
            !is_example && !line.text.starts_with(MARK)
        });
        let (mut seen, mut gone) = (HashSet::new(), Vec::new());
        for word in lines.flat_map(|line| WORD.captures_iter(line.text)) {
            let cited = word[2].split([':', '#']).next().unwrap_or_default();
            let cited =
                cited.trim_start_matches('[').trim_end_matches(['.', ']']).trim_start_matches("./");
            if self.is_gone(document, cited, !word[1].is_empty()) && seen.insert(cited.to_owned()) {
                gone.push(cited.to_owned());
            }
        }
        gone
    }

    fn is_gone(&self, document: &Path, cited: &str, is_code: bool) -> bool {
        let is_literal = cited.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
        if !is_literal
            || cited.starts_with('/')
            || cited.starts_with(".banyan/runs/")
            || cited.contains("...")
        {
            return false;
        }
        let ending = Path::new(cited).extension().and_then(|ending| ending.to_str());
        let is_named =
            cited.ends_with('/') || ending.is_some_and(|it| it.starts_with(char::is_alphabetic));
        let is_path = match cited.split_once('/') {
            _ if self.past.contains(cited) => is_code || cited.contains(['.', '/']),
            Some((first, _)) if is_named => {
                let is_host = first.trim_start_matches('.').contains('.');
                is_code && !is_host || self.top.join(first).is_dir()
            }
            _ => false,
        };
        is_path
            && !self.present.contains(cited.trim_end_matches('/'))
            && !self.top.join(cited).exists()
            && !document.with_file_name("").join(cited).exists()
    }
}

/// `source` with one line under `## Status` that names `gone`, or without it when nothing is.
pub fn marked(source: &str, gone: &[String]) -> String {
    let body = body_of(source);
    let (outline, end) = (Outline::of(body), markdown::newline(source));
    let note = format!("{MARK} {}.{end}", text::list(gone.iter().map(markdown::code), 20));
    let heading = format!("{end}## Status{end}{end}");
    let mut lines = markdown::lines(body, 0..body.len());
    let old =
        lines.find(|line| line.text.starts_with(MARK) && !outline.is_literal(line.range.start));
    let section =
        outline.headings.iter().find(|heading| heading.level == 2 && heading.key == "status");
    let (range, new) = match (old, section) {
        (None, _) if gone.is_empty() => return source.into(),
        (Some(old), _) if gone.is_empty() => {
            let is_alone =
                body[..old.range.start].ends_with(&heading) && old.range.end == body.len();
            (
                old.range.start - if is_alone { heading.len() } else { 0 }..old.range.end,
                String::new(),
            )
        }
        (Some(old), _) => (old.range, note),
        (None, Some(section)) => {
            (section.range.end..section.range.end, format!("{end}{note}{end}"))
        }
        (None, None) => {
            let at = outline.unclosed.unwrap_or(body.len());
            let close =
                if source[..source.len() - body.len() + at].ends_with('\n') { "" } else { end };
            (at..at, format!("{close}{heading}{note}"))
        }
    };
    [&source[..source.len() - body.len() + range.start], &new, &body[range.end..]].concat()
}
