//! The git commands that throw work away, and where each would do it.

use std::path::PathBuf;

use super::options::Flags;
use super::words::{Word, joined};
use super::{Shell, listed, quote};

const GLOBAL: Flags =
    Flags::except("", "-C= -c= --git-dir= --work-tree= --namespace= --config-env=").leading();

/// A call of git that throws work away.
#[derive(Debug)]
pub struct Discard {
    /// The call, quoted for a message.
    pub call: String,
    /// Where git would run, absolute or from the starting directory. `None` if that cannot be told.
    pub directory: Option<PathBuf>,
    pub loss: Loss,
}

/// What a [`Discard`] throws away.
#[derive(Debug, PartialEq)]
pub enum Loss {
    /// Uncommitted work in the worktree where it runs.
    Edits,
    /// The same if this names a file, and nothing if it names a branch.
    EditsIfPath(PathBuf),
    /// The stash, which all worktrees share.
    Stash,
    /// A branch, a reflog or another worktree.
    Shared,
}

impl Shell<'_> {
    pub(super) fn note_discards(&mut self, args: &[Word]) {
        let global = GLOBAL.parse("git", args);
        let Some((verb, args)) = global.operands.split_first() else { return };
        self.subshell(|shell| {
            for directory in global.values("-C").chain(global.values("--work-tree")) {
                shell.directory = shell.resolve(directory);
            }
            shell.directory.take_if(|_| global.has("--git-dir"));
            if verb.is("submodule") {
                shell.in_each_submodule(args);
            }
            if let Some(loss) = loss(&verb.text, args) {
                let call = quote(&format!("git {}", joined(&global.operands).text));
                let directory = shell.directory.clone();
                shell.found.discards.push(Discard { call, directory, loss });
            }
        });
    }

    fn in_each_submodule(&mut self, args: &[Word]) {
        let Some(at) = args.iter().position(|word| word.is("foreach")) else { return };
        let script = Flags::except("", "").leading().parse("git", &args[at + 1..]).operands;
        // What it writes is in folders that are not known here.
        let known = (self.found.writes.len(), self.found.removes.len());
        self.inline_script(&joined(&script));
        self.found.writes.truncate(known.0);
        self.found.removes.truncate(known.1);
    }
}

fn loss(verb: &str, args: &[Word]) -> Option<Loss> {
    let with_values = match verb {
        "checkout" => "-b= -B= --orphan=",
        "switch" => "-c= -C= --create= --force-create= --orphan=",
        "restore" => "-s= --source=",
        "clean" => "-e= --exclude=",
        "stash" => "-m= --message=",
        _ => "",
    };
    let parsed = Flags::except("", with_values).parse("git", args);
    let has = |flags| parsed.has_any_spelling(flags);
    let does = |actions| parsed.operands.first().is_some_and(|first| listed(actions, &first.text));
    let (forced, dry) = (has("-f --force"), has("-n --dry-run"));
    let edits = |does: bool| does.then_some(Loss::Edits);
    let shared = |does: bool| does.then_some(Loss::Shared);
    match verb {
        _ if has("-h --help") => None,
        "checkout" if forced || has("-p --patch --ours --theirs --pathspec-from-file") => {
            edits(true)
        }
        "checkout" if args.iter().rev().skip(1).any(|word| word.is("--")) => edits(true),
        "checkout" if has("-b -B --orphan -d --detach -t --track") => None,
        "checkout" => match &parsed.operands[..] {
            [] => None,
            [only] => match only.literal() {
                Some(name) if !name.contains(['*', '?', '[', ':']) => {
                    Some(Loss::EditsIfPath(name.into()))
                }
                _ => edits(true),
            },
            _ => edits(true),
        },
        "restore" => edits(has("-W --worktree") || !has("-S --staged")),
        "switch" => edits(forced || has("--discard-changes")),
        "reset" => edits(has("--hard --merge")),
        "clean" => edits(!dry),
        "rm" => edits(forced && !dry && !has("--cached")),
        "mv" => edits(forced && !dry),
        "apply" => edits(has("-R --reverse") && !has("--check --cached --stat --numstat")),
        "read-tree" => edits(has("-u") && has("--reset") && !dry),
        "checkout-index" => edits(forced && !has("--prefix --temp")),
        "submodule" => edits(forced && does("deinit update")),
        "merge" | "rebase" | "cherry-pick" | "revert" | "am" => edits(has("--abort --skip")),
        "stash" => (!does("list show create")).then_some(Loss::Stash),
        "update-ref" => does("refs/stash").then_some(Loss::Stash),
        "worktree" => shared(forced && does("remove")),
        "branch" => shared(has("-D -M") || forced && has("-d --delete -m --move")),
        "reflog" => shared(does("expire delete drop") && !dry),
        _ => None,
    }
}
