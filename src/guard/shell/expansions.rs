//! Parameter, command and arithmetic expansion. Every command inside one is walked, and the forms
//! in which bash evaluates a value as code are refused. `None` means that the text was not understood.

use super::syntax::{Source, children};
use super::words::{Reader, Shape, Word};
use super::{Shell, listed};

fn name_length(text: &str) -> usize {
    match text.bytes().next() {
        Some(byte) if byte.is_ascii_digit() || b"@*#?$!-".contains(&byte) => 1,
        _ => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    }
}

/// The offset of the bracket that closes the one with which `text` starts.
fn closing(text: &str, open: u8, close: u8) -> Option<usize> {
    let mut depth = 0;
    text.bytes().position(|byte| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        depth == 0
    })
}

impl Shell<'_> {
    /// Reads what follows a `$`.
    pub(super) fn dollar(
        &mut self,
        reader: &mut Reader,
        word: &mut Word,
        mut quoted: bool,
    ) -> Option<()> {
        let (rest, start, source) = (reader.rest(), reader.at, reader.source);
        let mut shape = Shape::Anything;
        if rest.starts_with("((") {
            let close =
                closing(&rest[1..], b'(', b')').filter(|at| rest[at + 2..].starts_with(')'))? + 1;
            self.arithmetic(source, start + 2, start + close);
            reader.at += close + 2;
            shape = Shape::Number;
        } else if rest.starts_with('(') {
            shape = self.substitution(reader)?;
        } else if rest.starts_with('{') {
            let close = closing(rest, b'{', b'}')?;
            reader.at += close + 1;
            quoted &= !rest[..close].contains('@');
            self.nested(|shell| shape = shell.parameter(source, start + 1, start + close));
        } else if rest.starts_with('[') || rest.starts_with("\\\n") {
            return None;
        } else if name_length(rest) == 0 {
            word.push('$');
            return Some(());
        } else {
            let name = &rest[..name_length(rest)];
            reader.at += name.len();
            quoted &= name != "@";
            if !reader.rest().starts_with("\\\n") {
                shape = self.variables.read(name);
            }
        }
        word.expand(shape, quoted);
        Some(())
    }

    /// The inside of `${…}`.
    fn parameter(&mut self, source: &Source, start: usize, end: usize) -> Shape {
        let text = source.slice(start, end);
        self.interpolated(source, start, end);
        let named = text.strip_prefix('#').filter(|name| !name.is_empty()).unwrap_or(text);
        let (name, mut operation) = named.split_at(name_length(named));
        if let Some((index, rest)) =
            operation.strip_prefix('[').and_then(|rest| rest.split_once(']'))
            && index.bytes().all(|byte| byte.is_ascii_digit() || b"@*-".contains(&byte))
        {
            operation = rest;
        }
        let default = operation.strip_prefix(':').unwrap_or(operation).starts_with(['-', '+', '?']);
        let slice = operation.bytes().all(|byte| byte.is_ascii_digit() || b": -".contains(&byte));
        let edit = operation.starts_with(['#', '%', '/', '^', ',']);
        if name.is_empty()
            || !(default || slice || edit)
            || text.contains("<(")
            || text.contains(">(")
        {
            self.unknown_syntax(text);
        }
        if named != text {
            Shape::Number
        } else if operation.is_empty() {
            self.variables.read(name)
        } else if operation.starts_with('%') {
            self.variables.read(name).max(Shape::Operand)
        } else {
            Shape::Anything
        }
    }

    /// Walks the commands from the parenthesis at the reader, and tells the shape of their output.
    pub(super) fn substitution(&mut self, reader: &mut Reader) -> Option<Shape> {
        let (source, rest) = (reader.source, reader.rest());
        let text = if let Some(node) = source.substitutions.get(&reader.at) {
            let text = source.slice(reader.at + 1, node.end_byte().saturating_sub(1));
            reader.at = node.end_byte();
            self.subshell(|shell| {
                let (redirects, statements): (Vec<_>, Vec<_>) =
                    children(*node).into_iter().partition(|child| child.kind() == "file_redirect");
                if !shell.redirects_of_substitution(source, &redirects) {
                    shell.unknown_syntax(text);
                }
                shell.sequence(source, &statements);
            });
            text
        } else {
            let text = &rest[1..closing(rest, b'(', b')')?];
            reader.at += text.len() + 2;
            self.subshell(|shell| shell.script(text));
            // A comment could hide the parenthesis that was taken for the end.
            Some(text).filter(|text| !text.contains('#'))?
        };
        Some(output_shape(text))
    }

    fn redirects_of_substitution<'t>(
        &mut self,
        source: &Source<'t>,
        nodes: &[tree_sitter::Node<'t>],
    ) -> bool {
        let mut alone = false;
        self.nested(|shell| alone = shell.redirects(source, nodes).arguments.is_empty());
        alone
    }

    pub(super) fn backquoted(
        &mut self,
        reader: &mut Reader,
        word: &mut Word,
        quoted: bool,
    ) -> Option<()> {
        let text = reader.until('`', true)?;
        let pieces = text.split("\\\\").map(|piece| piece.replace("\\`", "`").replace("\\$", "$"));
        let script = pieces.collect::<Vec<_>>().join("\\");
        self.subshell(|shell| shell.script(&script));
        word.expand(output_shape(&script), quoted);
        // Whether `\"` is a quote here depends on what surrounds the backquotes.
        (!text.contains("\\\"")).then_some(())
    }

    /// Bash evaluates the value of a variable in arithmetic, and a subscript in it can run commands.
    pub(super) fn arithmetic(&mut self, source: &Source, start: usize, end: usize) {
        self.nested(|shell| {
            let word = shell.interpolated(source, start, end);
            let sound = word.template().is_some_and(|text| {
                let mut names = text.split(|c: char| c.is_ascii_whitespace() || "+-*/%<>=!&|^~?:,;()#\"".contains(c));
                names.all(|name| name.bytes().all(|byte| byte.is_ascii_digit()) || shell.variables.counts(name))
            });
            if !sound {
                shell.object("Shell arithmetic on a value that may not be a number can run commands; use `[ … ]` or `awk` instead.");
            }
        });
    }
}

/// What a few common commands print, where the text is plainly a single pipeline.
fn output_shape(script: &str) -> Shape {
    if script.contains([';', '&', '\n', '#', '`', '(', '\\']) || script.contains("||") {
        return Shape::Anything;
    }
    let last = script.rsplit('|').next().unwrap_or_default();
    let (call, input) = last.split_once('<').unwrap_or((last, ""));
    if input.split_ascii_whitespace().count() > 1 {
        return Shape::Anything;
    }
    let plain = |word: &&str| {
        word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._~^@".contains(&byte))
    };
    match call.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        ["wc", "-l" | "-c" | "-w"] | ["date", "+%s"] | ["nproc"] => Shape::Number,
        ["seq", ref bounds @ ..] if bounds.iter().all(|bound| bound.parse::<u32>().is_ok()) => {
            Shape::Number
        }
        ["pwd"] | ["git", "rev-parse", "--show-toplevel" | "--git-dir"] => Shape::Operand,
        ["git", "merge-base" | "rev-parse", ref revisions @ ..] if revisions.iter().all(plain) => {
            Shape::Token
        }
        ["git", "branch", "--show-current"] => Shape::Token,
        ["git", "describe", ref flags @ ..]
            if flags.iter().all(|flag| listed("--tags --abbrev=0 --always", flag)) =>
        {
            Shape::Token
        }
        _ => Shape::Anything,
    }
}
