//! Command-line flags, read the way getopt reads them: bundled, abbreviated, with their values
//! attached or apart. A word that could turn into a flag when the command runs is refused.
//!
//! Flags are written as space-separated lists. A trailing `=` marks one that takes a value, and a
//! trailing `?` one whose value can only be attached.

use super::words::{UNKNOWN, Word};
use super::{ReadOnly, listed, quote};

/// The flags that one program takes, and those that are refused.
#[derive(Clone, Copy)]
pub struct Flags {
    known: &'static str,
    /// `None` refuses every flag that is not known.
    refused: Option<&'static str>,
    /// The first operand ends the flags, as it does for a program that runs another.
    leading: bool,
    bundled: bool,
}

/// A call's arguments, sorted into flags and operands.
#[derive(Default)]
pub struct Parsed {
    flags: Vec<(String, Option<Word>)>,
    pub operands: Vec<Word>,
    problem: Option<String>,
}

impl Flags {
    pub const fn only(known: &'static str) -> Self {
        Self { known, refused: None, leading: false, bundled: true }
    }

    pub const fn except(refused: &'static str, known: &'static str) -> Self {
        Self { known, refused: Some(refused), leading: false, bundled: true }
    }

    pub const fn leading(self) -> Self {
        Self { leading: true, ..self }
    }

    pub const fn unbundled(self) -> Self {
        Self { bundled: false, ..self }
    }

    /// The mark after a known flag, which is empty for a switch.
    fn mark(&self, flag: &str) -> Option<&'static str> {
        let mut marks =
            self.known.split_ascii_whitespace().filter_map(|entry| entry.strip_prefix(flag));
        marks.find(|mark| matches!(*mark, "" | "=" | "?"))
    }

    fn refuses(&self, flag: &str) -> bool {
        let Some(refused) = self.refused else { return self.mark(flag).is_none() };
        let abbreviates = |entry: &str| flag.starts_with("--") && entry.starts_with(flag);
        listed(refused, flag)
            || self.mark(flag).is_none() && refused.split_ascii_whitespace().any(abbreviates)
    }

    /// Reads all of `args` even past a problem, so that a caller can still see the operands.
    pub fn parse(&self, program: &str, args: &[Word]) -> Parsed {
        let mut parsed = Parsed::default();
        let mut args = args.iter();
        let mut unsure = false;
        while let Some(arg) = args.next() {
            if arg.is("--") {
                // After a flag that is not known, `--` may be its value and end nothing.
                if unsure && args.clone().any(|arg| arg.text.starts_with('-')) {
                    continue;
                }
                break;
            }
            if arg.dashed {
                parsed.problem.get_or_insert_with(|| hidden_flag(program, arg));
            }
            if !arg.text.starts_with('-') || arg.text == "-" {
                parsed.operands.push(arg.clone());
                if self.leading {
                    break;
                }
                continue;
            }
            for (flag, attached) in self.split(arg) {
                if flag.contains(UNKNOWN) {
                    parsed.problem.get_or_insert_with(|| hidden_flag(program, arg));
                } else if self.refuses(&flag) {
                    parsed.problem.get_or_insert_with(|| refusal(program, &flag));
                }
                unsure = self.mark(&flag).is_none() && self.refused != Some("");
                let value = attached
                    .or_else(|| (self.mark(&flag) == Some("=")).then(|| args.next().cloned())?);
                if let Some(value) =
                    value.as_ref().filter(|value| value.many && (value.dashed || self.leading))
                {
                    parsed.problem.get_or_insert_with(|| hidden_flag(program, value));
                }
                parsed.flags.push((flag, value));
            }
        }
        parsed.operands.extend(args.cloned());
        parsed
    }

    /// The flags in one word, each with the value attached to it.
    fn split(&self, arg: &Word) -> Vec<(String, Option<Word>)> {
        let name = arg.text.split('=').next().unwrap_or_default();
        if !self.bundled || name.starts_with("--") || name.len() > 2 && self.mark(name).is_some() {
            return vec![(name.to_owned(), (name != arg.text).then(|| arg.tail(name.len() + 1)))];
        }
        let mut flags = Vec::new();
        for (at, letter) in arg.text.char_indices().skip(1) {
            let (flag, next) = (format!("-{letter}"), at + letter.len_utf8());
            if next < arg.text.len() && matches!(self.mark(&flag), Some("=" | "?")) {
                flags.push((flag, Some(arg.tail(next))));
                break;
            }
            flags.push((flag, None));
        }
        flags
    }
}

impl Parsed {
    pub fn verdict(&self) -> ReadOnly {
        self.problem.clone().map_or(Ok(()), Err)
    }

    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(flag, _)| listed(names, flag))
    }

    /// Git also takes the start of a long flag for the whole.
    pub fn has_any_spelling(&self, names: &str) -> bool {
        let abbreviates = |flag: &str| {
            flag.starts_with("--") && names.split(' ').any(|name| name.starts_with(flag))
        };
        self.has(names) || self.flags.iter().any(|(flag, _)| abbreviates(flag))
    }

    pub fn values(&self, names: &'static str) -> impl Iterator<Item = &Word> {
        self.flags
            .iter()
            .filter(move |(flag, _)| listed(names, flag))
            .filter_map(|(_, value)| value.as_ref())
    }

    pub fn at_most(&self, operands: usize) -> bool {
        self.operands.len() <= operands && !self.operands.iter().any(|operand| operand.many)
    }
}

pub fn refusal(program: &str, flag: &str) -> String {
    format!(
        "{} is not known to be read-only; leave {} out and read the output instead.",
        quote(&format!("{program} {flag}")),
        quote(flag)
    )
}

pub fn hidden_flag(program: &str, word: &Word) -> String {
    format!(
        "The argument {} could expand to a flag that makes {} write; spell it out, or quote it and put `--` or `./` before it.",
        quote(&word.text),
        quote(program)
    )
}
