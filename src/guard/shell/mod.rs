//! What a shell command would change, judged from its text alone.
//!
//! Known read-only forms pass and everything else draws an objection. Nothing is run and no file
//! is read. The walk goes on after an objection, so that writes and calls of `banyan` are all seen.

mod builtins;
mod discards;
mod expansions;
mod git;
mod options;
mod programs;
mod redirects;
mod scripts;
mod syntax;
mod table;
#[cfg(test)]
mod tests;
mod variables;
mod walk;
mod words;
mod wrappers;
mod writers;

use std::path::PathBuf;

pub use discards::{Discard, Loss};
use variables::Variables;
use words::Word;

const MAX_BYTES: usize = 256 * 1024;
const MAX_DEPTH: usize = 64;

/// All that a command's text shows of what it would do.
#[derive(Debug, Default)]
pub struct Analysis {
    /// Why the command is not known to change nothing beyond `writes`, and what to do instead.
    pub objection: Option<String>,
    /// Literal paths that it is seen to write, absolute or relative to the starting directory.
    pub writes: Vec<PathBuf>,
    /// Those of `writes` that go with all that is in them.
    pub removes: Vec<PathBuf>,
    pub discards: Vec<Discard>,
    /// The arguments of every call of `banyan`, with `None` for a word that is not literal.
    pub banyan: Vec<Vec<Option<String>>>,
}

/// `also_read_only` holds argv prefixes that the config vouches for.
pub fn analyse(command: &str, also_read_only: &[Vec<String>]) -> Analysis {
    let mut variables = Variables::default();
    loop {
        let mut shell = Shell {
            found: Analysis::default(),
            also_read_only,
            directory: Some(PathBuf::new()),
            variables,
            depth: 0,
            bytes_left: 2 * MAX_BYTES,
        };
        shell.script(command);
        match shell.variables.for_another_pass() {
            Some(warier) => variables = warier,
            None => return shell.found,
        }
    }
}

/// Whether one call is known to change nothing, and the objection if it is not.
type ReadOnly = Result<(), String>;

/// What is known of the shell at one point of the walk.
struct Shell<'a> {
    found: Analysis,
    also_read_only: &'a [Vec<String>],
    /// `None` after a change of directory that cannot be followed.
    directory: Option<PathBuf>,
    variables: Variables,
    depth: usize,
    /// Bounds the parsing of scripts within scripts.
    bytes_left: usize,
}

impl Shell<'_> {
    fn object(&mut self, why: impl Into<String>) {
        self.found.objection.get_or_insert_with(|| why.into());
    }

    fn unknown_syntax(&mut self, text: &str) {
        self.object(format!(
            "The shell syntax at {} cannot be checked; write it as simpler, separate commands.",
            quote(text)
        ));
    }

    /// Every recursion passes through here, which is what bounds the stack.
    fn nested(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.object(format!(
                "The command nests more than {MAX_DEPTH} levels deep; split it into simpler ones."
            ));
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }

    /// Walks what runs in a process of its own, whose `cd` ends with it.
    fn subshell(&mut self, walk: impl FnOnce(&mut Self)) {
        let directory = self.directory.clone();
        walk(self);
        self.directory = directory;
    }

    fn resolve(&self, word: &Word) -> Option<PathBuf> {
        let path = PathBuf::from(word.literal()?);
        if path.is_absolute() { Some(path) } else { Some(self.directory.as_ref()?.join(path)) }
    }

    fn write(&mut self, target: &Word) {
        if matches!(target.literal(), Some("/dev/null" | "/dev/stdout" | "/dev/stderr")) {
            return;
        }
        match self.resolve(target) {
            Some(path) => self.found.writes.push(path),
            None => self.object(format!(
                "Where {} would be written cannot be told; name the file by a literal, absolute path.",
                quote(&target.text)
            )),
        }
    }
}

/// A short, single-line excerpt of the command for an objection.
fn quote(text: &str) -> String {
    let shown = text.chars().take(60).map(|c| if c == words::UNKNOWN { '…' } else { c });
    let shown = shown.map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.into() });
    format!("`{}`", shown.collect::<String>())
}

/// Whether a space-separated list, the form of every table here, holds `item`.
fn listed(list: &str, item: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == item)
}
