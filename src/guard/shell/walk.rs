//! The walk over statements. It reaches every command in the order of execution and keeps track
//! of the working directory. A kind of node that is not named here is an objection.

use tree_sitter::Node;

use super::syntax::{self, Source, children, field};
use super::words::Word;
use super::{MAX_BYTES, Shell, builtins, listed};

/// Starting a parser is work too, however short the script.
const LEAST_SCRIPT_COST: usize = 512;

impl Shell<'_> {
    pub(super) fn script(&mut self, text: &str) {
        let fits = text.len() <= MAX_BYTES.min(self.bytes_left);
        self.bytes_left = self.bytes_left.saturating_sub(text.len().max(LEAST_SCRIPT_COST));
        let Some(tree) = fits.then(|| syntax::parse(text)).flatten() else {
            return self.object(
                "The command is over 256 KiB or too intricate to check; split it into smaller ones.",
            );
        };
        if tree.root_node().has_error() || text.contains('\0') {
            self.object("The command does not parse as bash; check its quoting, or split it into simpler ones.");
        }
        self.statement(&Source::new(text, &tree), tree.root_node(), &[]);
    }

    pub(super) fn statement<'t>(
        &mut self,
        source: &Source<'t>,
        node: Node<'t>,
        redirects: &[Node<'t>],
    ) {
        self.nested(|shell| match node.kind() {
            "list" | "pipeline" | "negated_command" | "redirected_statement" => {
                shell.chain(source, node)
            }
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => {
                shell.command(source, &[&children(node), redirects].concat());
            }
            "variable_assignment" => shell.command(source, &[&[node], redirects].concat()),
            kind if kind.ends_with("_redirect") && !redirects.is_empty() => {
                shell.command(source, redirects)
            }
            _ => {
                let mut attached = shell.redirects(source, redirects);
                if !attached.arguments.is_empty() {
                    shell.unknown_syntax(source.of(node));
                }
                shell.compound(source, node);
                shell.continuation(source, &mut attached);
            }
        });
    }

    fn compound<'t>(&mut self, source: &Source<'t>, node: Node<'t>) {
        let text = source.of(node);
        match node.kind() {
            "comment" => {
                let before = source.slice(0, node.start_byte()).trim_end_matches("\\\n");
                if !before.is_empty() && !before.ends_with([' ', '\t', '\n', ';', '&', '|', '(']) {
                    self.unknown_syntax(text);
                }
            }
            "compound_statement" if text.starts_with("((") => {
                self.arithmetic(source, node.start_byte() + 2, node.end_byte().saturating_sub(2));
            }
            "program" | "compound_statement" | "do_group" => self.sequence(source, &children(node)),
            "subshell" => self.subshell(|shell| shell.sequence(source, &children(node))),
            "test_command" => self.test(source, node, text.starts_with("[[")),
            "if_statement"
            | "elif_clause"
            | "else_clause"
            | "case_statement"
            | "case_item"
            | "while_statement"
            | "for_statement"
            | "c_style_for_statement" => {
                let (before, writes) = (self.directory.clone(), self.found.writes.len());
                self.branch(source, node);
                if self.directory != before {
                    self.directory = None;
                    if self.found.writes[writes..].iter().any(|path| path.is_relative()) {
                        self.object("A `cd` in a loop or a branch hides where files are written; use absolute paths.");
                    }
                }
            }
            "function_definition" => {
                self.object("A shell function cannot be checked; write its commands out in place.");
                self.sequence(source, &children(node));
            }
            _ => {
                self.unknown_syntax(text);
                // Each child is walked one way only, or nested errors would double the work.
                let is_word = |child: &Node| {
                    listed("word command_name string raw_string number concatenation", child.kind())
                };
                let (words, rest): (Vec<_>, Vec<_>) = children(node).into_iter().partition(is_word);
                self.command(source, &words);
                self.sequence(source, &rest);
            }
        }
    }

    pub(super) fn sequence<'t>(&mut self, source: &Source<'t>, nodes: &[Node<'t>]) {
        for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.is_named()) {
            if nodes.get(index + 1).is_some_and(|next| next.kind() == "&") {
                self.subshell(|shell| shell.statement(source, *node, &[]));
            } else {
                self.statement(source, *node, &[]);
            }
        }
    }

    fn branch<'t>(&mut self, source: &Source<'t>, node: Node<'t>) {
        let mut inside = children(node);
        if node.kind() == "c_style_for_statement" {
            let token = |kind| inside.iter().find(|child| child.kind() == kind);
            if let (Some(open), Some(close)) = (token("(("), token("))")) {
                self.arithmetic(source, open.end_byte(), close.start_byte());
            }
            return self.sequence(source, &field(node, "body"));
        }
        let (values, variable) = (field(node, "value"), node.child_by_field_name("variable"));
        let words = self.words(source, &values);
        if let Some(variable) = variable {
            self.assign(source.of(variable), &words);
        }
        let head = values.last().copied().or(variable).map_or(0, |last| last.end_byte());
        inside.retain(|child| child.start_byte() >= head);
        self.sequence(source, &inside);
    }

    /// Commands joined by `&&`, `||` and `|`.
    fn chain<'t>(&mut self, source: &Source<'t>, node: Node<'t>) {
        let links = links(node);
        let start = self.directory.clone();
        let (mut operator, mut certain, mut only_cd) = ("", true, true);
        for (index, (link, redirects)) in links.iter().enumerate() {
            if !link.is_named() {
                operator = link.kind();
                only_cd &= operator != "!";
                continue;
            }
            let program = source.of(*link).split(' ').next().unwrap_or_default();
            if operator == "||" && self.directory != start && !listed("exit return", program) {
                self.directory = None;
            }
            let before = self.directory.clone();
            self.statement(source, *link, redirects);
            if self.directory != before {
                certain &= only_cd;
                let piped = links.get(index + 1).is_some_and(|next| listed("| |&", next.0.kind()));
                if piped || listed("|| | |& !", operator) {
                    self.directory = None;
                }
            }
            only_cd &= listed("cd mkdir", program);
        }
        if !certain {
            self.directory = None;
        }
    }

    /// Between single brackets `>` and `||` keep their shell meaning, and between double ones
    /// the operands of `-eq` and its kin are evaluated as arithmetic.
    fn test<'t>(&mut self, source: &Source<'t>, node: Node<'t>, double: bool) {
        let mut parts = Vec::new();
        let mut pending = children(node);
        pending.reverse();
        while let Some(part) = pending.pop() {
            if listed("binary_expression unary_expression parenthesized_expression", part.kind()) {
                pending.extend(children(part).into_iter().rev());
            } else {
                parts.push(part);
            }
        }
        let mut words = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let text = source.of(*part);
            if !double && (text.starts_with('>') || text.starts_with("&>")) {
                self.words(source, parts.get(index + 1..index + 2).unwrap_or_default())
                    .iter()
                    .for_each(|target| self.write(target));
            }
            let compares = |at: usize| {
                parts
                    .get(at)
                    .is_some_and(|next| listed("-eq -ne -lt -le -gt -ge", source.of(*next)))
            };
            if text == "-v" || !double && source.of(node).contains('\n') {
                self.unknown_syntax(source.of(node));
            } else if !part.is_named() {
                words.push(Word::from(text));
                if !double && !listed("[ ] ! = == != - + ~", text) {
                    self.unknown_syntax(source.of(node));
                }
            } else if double && (compares(index + 1) || compares(index.wrapping_sub(1))) {
                self.arithmetic(source, part.start_byte(), part.end_byte());
            } else if double && listed("regex extglob_pattern", part.kind()) {
                self.interpolated(source, part.start_byte(), part.end_byte());
                if text.contains("<(") || text.contains(">(") || text.contains("]] ") {
                    self.unknown_syntax(text);
                }
            } else {
                words.extend(self.words(source, &[*part]));
            }
        }
        if !double && let Err(why) = builtins::test(&words) {
            self.object(why);
        }
    }

    /// A simple command: assignments, words and redirects, in any order.
    fn command<'t>(&mut self, source: &Source<'t>, parts: &[Node<'t>]) {
        let (redirects, mut rest): (Vec<Node>, Vec<Node>) =
            parts.iter().partition(|part| part.kind().ends_with("_redirect"));
        let mut attached = self.redirects(source, &redirects);
        rest.append(&mut attached.arguments);
        rest.sort_by_key(Node::start_byte);
        // Text that the grammar skipped, or a line end that it ran over, would go unjudged.
        for pair in parts.windows(2) {
            let gap = source.slice(pair[0].end_byte(), pair[1].start_byte());
            if !gap.replace("\\\n", "").trim_matches([' ', '\t']).is_empty() {
                self.unknown_syntax(source.of(pair[1]));
            }
        }
        let mut words = Vec::new();
        for (index, part) in rest.iter().enumerate() {
            match part.kind() {
                "variable_assignment" => {
                    // The grammar can end a value early, and the rest would pass for a program.
                    let next = rest
                        .get(index + 1)
                        .map(|next| source.slice(part.end_byte(), next.start_byte()));
                    if next.is_some_and(|gap| gap.replace("\\\n", "").is_empty()) {
                        self.unknown_syntax(source.of(*part));
                    }
                    // For `read` alone, a separator changes nothing else in the shell.
                    let reads = rest.get(index + 1).is_some_and(|next| source.of(*next) == "read");
                    if reads && source.of(*part).starts_with("IFS=") {
                        self.words(source, &field(*part, "value"));
                    } else {
                        self.assignment(source, *part);
                    }
                }
                "comment" => self.compound(source, *part),
                _ => words.push(*part),
            }
        }
        let argv = self.words(source, &words);
        self.call(&argv, attached.input.as_ref());
        self.continuation(source, &mut attached);
    }

    fn assignment<'t>(&mut self, source: &Source<'t>, node: Node<'t>) {
        let name = source.of(node).split('=').next().unwrap_or_default();
        let mut values = field(node, "value");
        if let Some(array) = values.first().filter(|value| value.kind() == "array") {
            values = children(*array);
            values.retain(|value| value.is_named() && value.kind() != "comment");
            if values.iter().any(|value| source.of(*value).starts_with('[')) {
                self.unknown_syntax(source.of(node));
            }
        }
        let words = self.words(source, &values);
        match name.strip_suffix('+') {
            Some(name) => self.assign(name, &[]),
            None => self.assign(name, &words),
        }
    }
}

/// The commands and operators of a chain in order, because its length is not nesting. The grammar
/// hangs a redirect on all that precedes it, where bash gives it to the last command alone.
fn links(node: Node) -> Vec<(Node, Vec<Node>)> {
    let mut links = Vec::new();
    let mut pending = vec![(node, Vec::new())];
    while let Some((next, mut redirects)) = pending.pop() {
        match next.kind() {
            "list" | "pipeline" | "negated_command" => {
                pending.extend(
                    children(next)
                        .into_iter()
                        .rev()
                        .map(|child| (child, std::mem::take(&mut redirects))),
                );
            }
            "redirected_statement" => {
                let body = next.child_by_field_name("body");
                let mut all = children(next);
                all.retain(|child| Some(*child) != body);
                all.append(&mut redirects);
                pending.extend(body.or(all.first().copied()).map(|body| (body, all)));
            }
            _ => links.push((next, redirects)),
        }
    }
    links
}
