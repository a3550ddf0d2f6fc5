//! A document without the middles of its long lists and tables. They are most of a ledger, and can
//! neither open nor close a heading, a fence or a comment, so a search for those can skip them.

use std::ops::Range;

#[derive(Default)]
pub struct Abridged {
    pub text: String,
    /// Where in `text` each cut is, and how many bytes have been cut up to there.
    cuts: Vec<(usize, usize)>,
}

/// A line that is words behind its mark, as Banyan writes them. Any other line is never cut.
#[derive(Clone, Copy, PartialEq)]
enum Plain {
    Item,
    InnerItem,
    Row,
}

impl Plain {
    fn of(line: &str) -> Option<Self> {
        let marks = [("- ", Self::Item), ("  - ", Self::InnerItem), ("| ", Self::Row)];
        let line = line.strip_suffix("\r\n").unwrap_or(line);
        let (words, kind) =
            marks.into_iter().find_map(|(mark, kind)| Some((line.strip_prefix(mark)?, kind)))?;
        let after_digits = words.trim_start_matches(|c: char| c.is_ascii_digit());
        // A bare return ends a line, and `-->` a comment. A fold compares many bytes at a time.
        let may_end = words.bytes().fold(false, |found, byte| found | matches!(byte, b'\r' | b'>'));
        let is_plain = words.starts_with(char::is_alphanumeric)
            && !after_digits.starts_with(['.', ')'])
            && !may_end;
        is_plain.then_some(kind)
    }
}

/// What lies between the first and the last line of each stretch of items or rows. Those two stay,
/// because they bear on the lines around them.
fn middles(source: &str) -> Vec<Range<usize>> {
    let (mut middles, mut stretch) = (Vec::<Range<usize>>::new(), None);
    let mut start = 0;
    for line in source.split_inclusive('\n') {
        let end = start + line.len();
        match (Plain::of(line), middles.last_mut()) {
            (Some(Plain::InnerItem), _) if stretch == Some(Plain::Item) => {}
            (None | Some(Plain::InnerItem), _) => stretch = None,
            (kind, Some(middle)) if kind == stretch => middle.end = start,
            (kind, _) => {
                stretch = kind;
                middles.push(end..end);
            }
        }
        start = end;
    }
    middles
}

impl Abridged {
    pub fn of(source: &str) -> Self {
        let (mut abridged, mut from) = (Self::default(), 0);
        for middle in middles(source) {
            abridged.text += &source[from..middle.start];
            abridged.cuts.push((abridged.text.len(), middle.end - abridged.text.len()));
            from = middle.end;
        }
        abridged.text += &source[from..];
        abridged
    }

    /// The range of the source that a range of `text` stands for.
    pub fn in_source(&self, range: Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let before = &self.cuts[..self.cuts.partition_point(|(cut, _)| *cut < at)];
            at + before.last().map_or(0, |(_, bytes)| *bytes)
        };
        place(range.start)..place(range.end)
    }
}

#[cfg(test)]
mod tests {
    use super::Abridged;
    use crate::fuzz::{self, Shown};
    use crate::markdown::Outline;

    #[rustfmt::skip]
    const LINES: &[&str] = &[
        "- a\n- b\n- c\n", "- 2020 a\r\n  - b\r\n- c\r\n", "| a | b |\n| c | d |\n| e | f |\n", "- a\n",
        "  - b\n", "| a |\n", "|-|-|\n", "\n", "## Log\n", "text\n", "---\n", "===\n", "```\n", "  ```\n",
        "- 1. ```\n", "- ~~~\n", "<!--\n", "- a -->\n", "| a --> |\n", "> a\n", "- a\r# b\n", "    a\n",
        "| a\r\r\n",
    ];

    #[test]
    fn the_outline_is_that_of_the_whole_text() {
        fuzz::cases(3000, |dice| {
            let lines = dice.text(LINES, 14);
            let source = if dice.below(2) == 0 { dice.mutate(&lines) } else { lines };
            let _case = Shown(&source);
            let whole = |body: &str| Abridged { text: body.into(), cuts: Vec::new() };
            assert_eq!(Outline::of(&source), Outline::through(&source, whole));
        });
    }

    #[test]
    fn a_long_list_or_table_is_two_lines() {
        let source =
            "- 2020 a: b\n  - c\n".repeat(50) + "- z\n\n" + &"| U1 | done |\r\n".repeat(50);
        let kept = "- 2020 a: b\n- z\n\n| U1 | done |\r\n| U1 | done |\r\n";
        assert_eq!(Abridged::of(&source).text, kept);
    }
}
