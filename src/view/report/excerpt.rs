//! A bounded part of a long text, which says what was cut.

use std::sync::LazyLock;

use regex::Regex;

use super::PathMask;
use crate::model::text;

const LINE_CHARS: usize = 300;

static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").expect("a valid pattern"));

/// Text that is short enough to show, and a remark on what is missing.
#[derive(Clone, Default)]
pub struct Excerpt {
    pub text: String,
    /// What is not shown, and where it is.
    pub remark: Option<String>,
}

impl Excerpt {
    pub(super) fn missing(why: String) -> Self {
        Self { text: String::new(), remark: Some(why) }
    }

    pub(super) fn head(paths: &PathMask, whole: &str, most: usize, more: &str) -> Self {
        let left_out = whole.lines().count().saturating_sub(most);
        Self::of(paths, whole.lines().take(most), (left_out, "later line"), more)
    }

    /// The end of a command's output, without its colours.
    pub(super) fn tail(paths: &PathMask, whole: &str, most: usize, more: &str) -> Self {
        let whole = COLOUR.replace_all(whole.trim_end(), "");
        let left_out = whole.lines().count().saturating_sub(most);
        Self::of(paths, whole.lines().skip(left_out), (left_out, "earlier line"), more)
    }

    fn of<'a>(
        paths: &PathMask,
        lines: impl Iterator<Item = &'a str>,
        (left_out, noun): (usize, &str),
        more: &str,
    ) -> Self {
        let (mut text, mut shortened) = (String::new(), 0);
        // Paths go first, since half of one is no longer known for what it is.
        for mut line in lines.map(|line| paths.hide(line)) {
            if let Some((at, _)) = line.char_indices().nth(LINE_CHARS) {
                line.replace_range(at.., "…");
                shortened += 1;
            }
            text += &(line + "\n");
        }
        let cuts = [(left_out, noun, "left out"), (shortened, "long line", "shortened")];
        let cuts = cuts.iter().filter(|(count, ..)| *count > 0);
        let cuts =
            text::list(cuts.map(|(n, noun, how)| format!("{} {how}", text::count(*n, noun))), 2);
        Self { text, remark: (!cuts.is_empty()).then(|| format!("{cuts}; {more}.")) }
    }
}
