//! Parsing with tree-sitter-bash, within a bounded amount of work, and an index of the
//! substitutions that the parser found.

use std::collections::HashMap;
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

/// The parser reports about once every hundred steps.
const MAX_PROGRESS_REPORTS: usize = 4000;
/// A step of error recovery takes far longer than one of parsing.
const COST_IN_ERROR: usize = 100;

/// After a pipeline of three commands the grammar can run over the end of the line. Each such
/// place gets a `;` and the text is parsed again, until none is left or the work runs out.
pub fn parse(text: &str) -> Option<Tree> {
    let mut bytes = masked(text);
    let mut reports = 0;
    loop {
        let tree = parse_once(&bytes, &mut reports)?;
        let overruns = overruns(&tree, &bytes);
        if overruns.is_empty() {
            return Some(tree);
        }
        reports += COST_IN_ERROR;
        overruns.into_iter().for_each(|at| bytes[at] = b';');
    }
}

/// The offsets at which a simple command should have ended with its line.
fn overruns(tree: &Tree, bytes: &[u8]) -> Vec<usize> {
    let mut found = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let mut inside = children(node);
        inside.retain(|child| child.kind() != "comment");
        if matches!(node.kind(), "command" | "file_redirect" | "redirected_statement") {
            for pair in inside.windows(2) {
                let end = pair[0].end_byte();
                let gap = bytes.get(end..pair[1].start_byte()).unwrap_or_default();
                let ends = gap
                    .split_inclusive(|byte| *byte == b'\n')
                    .any(|line| line.ends_with(b"\n") && !line.ends_with(b"\\\n"));
                if ends && gap[0].is_ascii_whitespace() && pair[0].kind() != "heredoc_redirect" {
                    found.push(end);
                }
            }
        }
        pending.extend(inside);
    }
    found
}

fn parse_once(bytes: &[u8], reports: &mut usize) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut progress = |state: &ParseState| {
        *reports += if state.has_error() { COST_IN_ERROR } else { 1 };
        if *reports > MAX_PROGRESS_REPORTS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    // The lexer can rescan a line for each token, which progress reports do not count.
    let mut reads_left = 4096 + bytes.len();
    let mut read = |offset: usize, _| {
        reads_left = reads_left.saturating_sub(1);
        let rest = bytes.get(offset..).filter(|_| reads_left > 0).unwrap_or_default();
        &rest[..rest.len().min(64)]
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    tree.filter(|_| reads_left > 0)
}

/// Bash takes carriage returns, non-ASCII text and escaped characters as parts of a word, where
/// the grammar sometimes sees a separator. The parser gets a plain byte in place of each.
fn masked(text: &str) -> Vec<u8> {
    let odd = |byte: u8| !byte.is_ascii_graphic() && !b" \t\n".contains(&byte);
    let mut bytes: Vec<u8> = text.bytes().map(|byte| if odd(byte) { b'%' } else { byte }).collect();
    let mut at = 0;
    while at + 1 < bytes.len() {
        if bytes[at] == b'\\' {
            let before = bytes[..at].trim_ascii_end();
            let delimiter = before.ends_with(b"<<") || before.ends_with(b"<<-");
            if !delimiter && !b"\n'".contains(&bytes[at + 1]) {
                bytes[at..at + 2].fill(b'%');
            }
            at += 1;
        } else if bytes[at..].starts_with(b" - ") {
            // The grammar drops a lone dash before a redirect.
            bytes[at + 1] = b'%';
        } else if bytes[at..].starts_with(b" 2>&1 |") {
            // It cannot parse this after `<<EOF`, and the redirect changes no verdict.
            bytes[at..at + 5].fill(b' ');
        }
        at += 1;
    }
    bytes.push(b'\n');
    bytes
}

/// A script's text, for reading its nodes.
pub struct Source<'t> {
    pub text: &'t str,
    /// `$(…)`, `<(…)` and `>(…)`, by the offset of their opening parenthesis.
    pub substitutions: HashMap<usize, Node<'t>>,
}

impl<'t> Source<'t> {
    pub fn new(text: &'t str, tree: &'t Tree) -> Self {
        let mut substitutions = HashMap::new();
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            let inside = children(node);
            if node.kind().ends_with("_substitution")
                && let Some(open) = inside.first().filter(|open| open.kind().ends_with('('))
            {
                substitutions.insert(open.end_byte().saturating_sub(1), node);
            }
            pending.extend(inside);
        }
        Self { text, substitutions }
    }

    pub fn slice(&self, start: usize, end: usize) -> &'t str {
        self.text.get(start..end.min(self.text.len())).unwrap_or_default()
    }

    /// Whether bash reads the two nodes as one word.
    pub fn adjoin(&self, left: Node, right: Node) -> bool {
        self.slice(left.end_byte(), right.start_byte()).split("\\\n").all(str::is_empty)
    }

    pub fn of(&self, node: Node) -> &'t str {
        self.slice(node.start_byte(), node.end_byte())
    }
}

pub fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

pub fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}
