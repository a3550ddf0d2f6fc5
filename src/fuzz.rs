//! The seeded generator and mutator of the property tests. `BANYAN_FUZZ=100 cargo test --lib` tries
//! a hundred times as many cases, and the first of them are the usual ones.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Text that means something to Markdown, YAML, JSON or a shell, or is hard to cut in two.
#[rustfmt::skip]
pub const NOISE: &[&str] = &[
    "\n", "\n\n", "\r\n", "\r", " ", "    ", "\t", "\u{a0}", "\u{feff}", "\u{2028}", "\u{1b}", "é",
    "İ", "𝄞", "“", "a", "1", "'", "\"", "`", "```", "~~~", "\\", "$", "(", ")", "{", "}", "[", "]",
    "<", ">", "<!--", "-->", "|", "&", ";", "#", "## ", "=", "-", "- ", "1. ", "---", ",", ":", ": ",
    "*", "**", "_", "!", "/",
];

/// SplitMix64, so that neighbouring seeds give unrelated cases.
pub struct Dice(u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    pub fn pick<'a>(&mut self, choices: &'a [impl AsRef<str>]) -> &'a str {
        choices[self.below(choices.len())].as_ref()
    }

    /// From one piece to `most`, joined.
    pub fn text(&mut self, pieces: &[&str], most: usize) -> String {
        (0..=self.below(most)).map(|_| self.pick(pieces)).collect()
    }

    /// `text` with up to four slips: noise put in, or a part cut or copied elsewhere.
    pub fn mutate(&mut self, text: &str) -> String {
        let mut chars: Vec<char> = text.chars().collect();
        for _ in 0..=self.below(4) {
            let mut at = self.below(chars.len() + 1);
            // Most structure is decided at the start of a line.
            if self.below(3) == 0 {
                at = chars[..at].iter().rposition(|&c| c == '\n').map_or(0, |end| end + 1);
            }
            let from = self.below(chars.len() + 1);
            let (cut, put): (usize, Vec<char>) = match self.below(6) {
                0 => (self.below(30), Vec::new()),
                1 => (0, chars[from..].iter().take(self.below(40)).copied().collect()),
                _ => (self.below(2), self.text(NOISE, 2).chars().collect()),
            };
            chars.splice(at..chars.len().min(at + cut), put);
        }
        chars.into_iter().collect()
    }
}

/// Tries `property` on the seeds from 0 up, and goes on to the fifth that fails.
pub fn cases(quick: u64, mut property: impl FnMut(&mut Dice)) {
    let times = std::env::var("BANYAN_FUZZ").map_or(1, |times| times.parse().expect("a number"));
    let fails = |seed: &u64| catch_unwind(AssertUnwindSafe(|| property(&mut Dice(*seed)))).is_err();
    let failed: Vec<u64> = (0..quick * times).filter(fails).take(5).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

/// Prints its case if the test panics while it is alive.
pub struct Shown<T: std::fmt::Debug>(pub T);

impl<T: std::fmt::Debug> Drop for Shown<T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the case: {:?}", self.0);
        }
    }
}
