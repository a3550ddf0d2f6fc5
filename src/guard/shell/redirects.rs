//! Redirects and here-documents: what they write, what they feed to a command, and the words and
//! commands that the grammar files under them although they belong to the line.

use tree_sitter::Node;

use super::syntax::{Source, children, field};
use super::words::Word;
use super::{Shell, listed};

/// What a command's redirects bring with them.
#[derive(Default)]
pub struct Attached<'t> {
    /// Words after a redirect, which are arguments of the command.
    pub arguments: Vec<Node<'t>>,
    /// The text of a here-document or here-string on standard input.
    pub input: Option<Word>,
    /// What follows `<<EOF` on its line, with the operator before it.
    following: Vec<(&'t str, Node<'t>)>,
}

impl Shell<'_> {
    pub(super) fn redirects<'t>(
        &mut self,
        source: &Source<'t>,
        nodes: &[Node<'t>],
    ) -> Attached<'t> {
        let mut attached = Attached::default();
        let mut pending: Vec<Node> = nodes.iter().rev().copied().collect();
        while let Some(node) = pending.pop() {
            let standard = node.child_by_field_name("descriptor").is_none();
            if let Some(descriptor) = node.child_by_field_name("descriptor")
                && !source.of(descriptor).bytes().all(|byte| byte.is_ascii_digit())
            {
                self.unknown_syntax(source.of(node));
            }
            match node.kind() {
                "file_redirect" => self.file_redirect(source, node, &mut attached),
                "herestring_redirect" => {
                    let mut inside = children(node);
                    inside.retain(|child| child.is_named() && child.kind() != "file_descriptor");
                    attached.input = self.target(source, node, &inside).filter(|_| standard);
                }
                "heredoc_redirect" => {
                    attached.input = self.here_document(source, node).filter(|_| standard);
                    let mut operator = "|";
                    let (arguments, mut inner) = (field(node, "argument"), Vec::new());
                    for child in children(node) {
                        match child.kind() {
                            kind if !child.is_named() => operator = kind,
                            kind if kind.ends_with("_redirect") => inner.push(child),
                            kind if kind.starts_with("heredoc_") || kind == "file_descriptor" => {}
                            _ if arguments.contains(&child) => attached.arguments.push(child),
                            _ => attached.following.push((operator, child)),
                        }
                    }
                    pending.extend(inner.into_iter().rev());
                }
                _ => attached.following.push(("", node)),
            }
        }
        attached
    }

    pub(super) fn continuation<'t>(&mut self, source: &Source<'t>, attached: &mut Attached<'t>) {
        for (operator, node) in std::mem::take(&mut attached.following) {
            // `cat <<EOF | sh` is refused like any piped script, but its calls are still wanted.
            let next = source.of(node).trim_start_matches(['|', ' ']).split(' ').next();
            if let Some(input) = &attached.input
                && !listed("&& ||", operator)
                && next.is_some_and(|name| listed(super::wrappers::SHELLS, name))
            {
                self.subshell(|shell| shell.inline_script(input));
            }
            let before = self.directory.clone();
            self.statement(source, node, &[]);
            self.directory.take_if(|after| before.as_ref() != Some(after));
        }
    }

    fn file_redirect<'t>(
        &mut self,
        source: &Source<'t>,
        node: Node<'t>,
        attached: &mut Attached<'t>,
    ) {
        let operator = children(node).iter().find(|child| !child.is_named()).map_or("", Node::kind);
        let mut destinations = field(node, "destination");
        if operator.ends_with('-') {
            return attached.arguments.append(&mut destinations);
        }
        let joined =
            destinations.windows(2).take_while(|pair| source.adjoin(pair[0], pair[1])).count();
        attached.arguments.extend(destinations.drain(destinations.len().min(joined + 1)..));
        let Some(target) = self.target(source, node, &destinations) else { return };
        // Bash takes anything but bare digits and a dash for a file's name.
        let typed: String = destinations.iter().map(|part| source.of(*part)).collect();
        let descriptor =
            typed.strip_suffix('-').unwrap_or(&typed).bytes().all(|byte| byte.is_ascii_digit());
        let substitution =
            matches!(destinations[..], [only] if only.kind() == "process_substitution");
        match operator {
            "<" | "<&" => {
                attached.input = None;
                if target.text.starts_with("/dev/tcp/") || target.text.starts_with("/dev/udp/") {
                    self.object(
                        "A redirect to a socket cannot be checked; fetch with `curl` instead.",
                    );
                }
            }
            ">&" if descriptor => {}
            _ if substitution => {}
            ">" | ">>" | ">|" | "&>" | "&>>" | ">&" => self.write(&target),
            _ => self.unknown_syntax(source.of(node)),
        }
    }

    /// The grammar can take a lone `$` and the command after it for one target.
    fn target<'t>(
        &mut self,
        source: &Source<'t>,
        redirect: Node<'t>,
        parts: &[Node<'t>],
    ) -> Option<Word> {
        let mut words = self.words(source, parts);
        if words.len() != 1 {
            self.unknown_syntax(source.of(redirect));
        }
        words.pop()
    }

    /// The grammar is looser than bash about where a here-document ends, so that is checked again.
    fn here_document<'t>(&mut self, source: &Source<'t>, node: Node<'t>) -> Option<Word> {
        let inside = children(node);
        let part = |kind: &str| inside.iter().find(|child| child.kind() == kind).copied();
        let (Some(start), Some(body), Some(end)) =
            (part("heredoc_start"), part("heredoc_body"), part("heredoc_end"))
        else {
            self.unknown_syntax(source.of(node));
            return None;
        };
        let written = source.of(start).trim();
        let delimiter = written.trim_matches(['\'', '"', '\\']);
        let quoted = delimiter != written;
        let head =
            inside.iter().take_while(|child| **child != body).last().unwrap_or(&start).end_byte();
        let first = source.slice(head, usize::MAX).find('\n').map_or(head, |at| head + at + 1);
        let last = source.slice(0, end.end_byte()).rfind('\n').map_or(0, |at| at + 1);
        let indent: &[char] = if part("<<-").is_some() { &['\t'] } else { &[] };
        let ends = |line: &str| line.trim_start_matches(indent) == delimiter;
        let text = source.slice(first, last);
        let lines = if quoted { text.to_owned() } else { text.replace("\\\n", "") };
        // The grammar can take the first lines of the text for a comment on the command.
        let command = source.slice(start.end_byte(), head);
        let is_one_line = !command.replace("\\\\", "").replace("\\\n", "").contains('\n');
        let sound = delimiter.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
            && is_one_line
            && source.slice(head, first).trim().is_empty()
            && source.slice(last, usize::MAX).split('\n').next().is_some_and(ends)
            && (quoted || !text.ends_with("\\\n"))
            && !lines.split('\n').any(ends);
        if !sound {
            self.unknown_syntax(source.of(node));
        }
        Some(if quoted { Word::from(text) } else { self.interpolated(source, first, last) })
    }
}
