//! Which variables may be set, and how much is known of their values.
//!
//! A variable has the loosest shape ever assigned to it. In a loop an assignment can come before
//! a use that stands above it, so loosening a variable after a use asks for another pass.

use std::collections::{HashMap, HashSet};

use super::words::{Shape, Word};
use super::{Shell, listed, quote};

/// Variables through which a program finds code to run, options to add or a file to write.
const STEERING: &str = "ENV IFS HOME SHELL VISUAL BROWSER PS0 PS1 PS2 PS3 PS4 CC CXX TAPE GZIP BZIP BZIP2 \
    ZIP UNZIP ZIPINFO MORE GLOBIGNORE POSIXLY_CORRECT EXECIGNORE RANDOM SRANDOM OPTIND HISTCMD SECONDS \
    ZDOTDIR PWD OLDPWD TMPDIR QLOGDIR";
const STEERING_PREFIXES: &str = "LD_ DYLD_ GIT_ GH_ BASH BANYAN_ LESS MAN PYTHON PERL RUBY NODE_ NPM_ YARN_ PNPM_ \
    COREPACK_ PIP_ UV_ CARGO RUSTC RUSTUP RUSTDOC RUSTFMT GO XDG_ SSH_ SSL CURL_ AWK GAWK RUFF_ MYPY DOCKER_ BAT_ PROMPT_";
const STEERING_SUFFIXES: &str =
    "PATH PAGER EDITOR OPTS _OPT OPTIONS _CONFIG _HOME _COMMAND ASKPASS";

fn steers(name: &str) -> bool {
    listed(STEERING, name)
        || name.to_ascii_lowercase().starts_with("npm_config_")
        || STEERING_PREFIXES.split_ascii_whitespace().any(|prefix| name.starts_with(prefix))
        || STEERING_SUFFIXES.split_ascii_whitespace().any(|suffix| name.ends_with(suffix))
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// What the script has assigned so far.
#[derive(Default)]
pub struct Variables {
    shapes: HashMap<String, Shape>,
    used: HashSet<String>,
    loosened: bool,
    pass: u8,
}

impl Variables {
    /// On this pass nothing assigned is trusted, so no further one is needed.
    const LAST_PASS: u8 = 2;

    pub fn read(&mut self, name: &str) -> Shape {
        self.used.insert(name.to_owned());
        match name {
            "?" | "#" | "$" | "RANDOM" | "SECONDS" => Shape::Number,
            "HOME" | "PWD" | "TMPDIR" => Shape::Token,
            // Bash sets these itself.
            "_" | "REPLY" | "MAPFILE" | "OPTARG" => Shape::Anything,
            _ if self.pass == Self::LAST_PASS => Shape::Anything,
            _ => self.shapes.get(name).copied().unwrap_or(Shape::Anything),
        }
    }

    /// Whether `name` is safe in arithmetic, where a lower-case one that was never set starts at zero.
    pub fn counts(&mut self, name: &str) -> bool {
        if is_name(name) && !steers(name) && name.starts_with(|c: char| c.is_ascii_lowercase()) {
            self.shapes.entry(name.to_owned()).or_insert(Shape::Number);
        }
        is_name(name) && self.read(name) == Shape::Number
    }

    pub fn for_another_pass(self) -> Option<Self> {
        let again = self.loosened && self.pass < Self::LAST_PASS;
        again.then(|| Self { shapes: self.shapes, pass: self.pass + 1, ..Self::default() })
    }
}

impl Shell<'_> {
    /// Records that `name` takes one of `values`, or any value if none is given.
    pub(super) fn assign(&mut self, name: &str, values: &[Word]) {
        let no_pager =
            name.ends_with("PAGER") && values.iter().all(|value| value.is("cat") || value.is(""));
        let harmless =
            listed("GIT_OPTIONAL_LOCKS GIT_TERMINAL_PROMPT NODE_ENV CARGO_TERM_COLOR", name);
        if !is_name(name) {
            self.unknown_syntax(name);
        } else if steers(name) && !harmless && (!no_pager || values.is_empty()) {
            self.object(format!(
                "Setting {} can change what a program runs or writes; leave it as it is.",
                quote(name)
            ));
        }
        let shape = values.iter().map(Word::shape).max().unwrap_or(Shape::Anything);
        let variables = &mut self.variables;
        let known = variables.shapes.entry(name.to_owned()).or_insert(shape);
        variables.loosened |= shape > *known && variables.used.contains(name);
        *known = shape.max(*known);
    }

    /// An assignment that is an argument, as of `env` or `export`. False if it has no `=`.
    pub(super) fn assign_word(&mut self, word: &Word) -> bool {
        let Some((name, _)) = word.text.split_once('=') else { return false };
        if word.many {
            self.unknown_syntax(&word.text);
        }
        match word.tail(name.len() + 1) {
            value if value.literal().is_some() => self.assign(name, &[value]),
            _ => self.assign(name, &[]),
        }
        true
    }
}
