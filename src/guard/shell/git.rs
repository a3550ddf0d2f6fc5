//! Git: the subcommands that only read, and the listing forms of those that can also write.

use super::options::Flags;
use super::words::Word;
use super::{ReadOnly, listed, quote};

const GLOBAL: Flags = Flags::only(
    "-C= -P --no-pager --git-dir= --work-tree= --no-optional-locks --literal-pathspecs --no-replace-objects --version --help",
)
.leading();

/// No argument makes these write or run anything.
const PLAIN: &str = "status rev-parse merge-base ls-files ls-tree show-ref show-branch for-each-ref describe name-rev \
    count-objects check-ignore check-attr check-ref-format check-mailmap cherry var version patch-id";

const HISTORY: &str = "log show diff diff-tree diff-index diff-files whatchanged shortlog blame annotate rev-list range-diff";
const HISTORY_FLAGS: Flags = Flags::except(
    "--output --ext-diff",
    "-n= -S= -G= -L= -I= -O= -U? --author= --committer= --grep= --since= --until= --after= --before= --max-count= --skip= \
     --exclude= --date= --glob= --diff-filter= --src-prefix= --dst-prefix= --line-prefix= --anchored=",
);

const BRANCH: Flags = Flags::only(
    "-a -r -v -l -i -q --all --remotes --verbose --list --show-current --contains --no-contains --merged --no-merged \
     --points-at= --sort= --format= --color --no-color --column --no-column --abbrev --no-abbrev --ignore-case",
);
const TAG: Flags = Flags::only(
    "-l -n? -i --list --contains --no-contains --merged --no-merged --points-at --sort= --format= --color --column --no-column --ignore-case",
);
const CONFIG: Flags = Flags::only(
    "-l -z -f= --list --get --get-all --get-regexp --get-urlmatch --global --local --system --worktree --file= --show-origin \
     --show-scope --name-only --null --bool --int --path --type= --default= --includes --all",
).leading();

pub fn judge(args: &[Word]) -> ReadOnly {
    let global = GLOBAL.parse("git", args);
    global.verdict()?;
    let Some((verb, args)) = global.operands.split_first() else { return Ok(()) };
    let name = format!("git {}", verb.text);
    let checked = |flags: Flags| {
        let parsed = flags.parse(&name, args);
        parsed.verdict().map(|()| parsed)
    };
    let action = |actions| {
        args.first().is_some_and(|first| first.literal().is_some_and(|text| listed(actions, text)))
    };
    let reads = match verb.literal().unwrap_or_default() {
        verb if listed(PLAIN, verb) => true,
        verb if listed(HISTORY, verb) => checked(HISTORY_FLAGS).map(|_| true)?,
        verb if matches!(args, [only] if only.is("-h") || only.is("--help")) => listed(
            "add branch checkout commit config fetch merge pull push rebase reset restore stash switch tag worktree",
            verb,
        ),
        "grep" => {
            checked(Flags::except("-O --open-files-in-pager", "-e= -f= -A= -B= -C= -m= --or"))
                .map(|_| true)?
        }
        "cat-file" => checked(Flags::except("--filters --textconv", "")).map(|_| true)?,
        "fsck" => checked(Flags::except("--lost-found", "")).map(|_| true)?,
        "hash-object" => checked(Flags::only("-t= --stdin --no-filters")).map(|_| true)?,
        "help" => checked(Flags::only("-a -g --all")).map(|_| true)?,
        "ls-remote" => {
            let parsed = checked(Flags::only(
                "-h -t -q --heads --branches --tags --refs --symref --get-url --exit-code --sort=",
            ))?;
            !parsed.operands.iter().any(|remote| remote.text.contains("::"))
        }
        "branch" | "tag" => {
            let parsed = checked(if verb.is("tag") { TAG } else { BRANCH })?;
            parsed.operands.is_empty()
                || parsed
                    .has("-l -n --list --contains --no-contains --merged --no-merged --points-at")
        }
        "config" => {
            let parsed = checked(CONFIG)?;
            action("get list")
                || parsed.has("-l --list --get --get-all --get-regexp --get-urlmatch")
                || matches!(&parsed.operands[..], [key] if !key.many && key.text.contains('.'))
        }
        "remote" => {
            let parsed = checked(Flags::only("-v -n --verbose --all --push"))?;
            parsed.operands.first().is_none_or(|first| first.is("show") || first.is("get-url"))
        }
        "reflog" => {
            let parsed = checked(HISTORY_FLAGS)?;
            !parsed.operands.iter().any(|word| {
                word.literal().is_none_or(|text| listed("expire delete drop write", text))
            })
        }
        "stash" => action("list show") && checked(HISTORY_FLAGS).map(|_| true)?,
        "worktree" => action("list"),
        "sparse-checkout" => action("list"),
        "submodule" => args.is_empty() || action("status summary"),
        "notes" => args.is_empty() || action("list show"),
        "bisect" => action("log"),
        "lfs" => action("ls-files status version"),
        "symbolic-ref" => checked(Flags::only("-q --quiet --short"))?.at_most(1),
        "clean" => checked(Flags::only("-n --dry-run -d -x -X -f"))?.has("-n --dry-run"),
        "add" | "rm" => {
            checked(Flags::only("-n --dry-run -A -u -r --all --cached"))?.has("-n --dry-run")
        }
        "apply" => {
            checked(Flags::only("--check --stat --numstat --summary -v -R -p= --reverse --cached"))?
                .has("--check --stat --numstat --summary")
        }
        _ => false,
    };
    if reads {
        return Ok(());
    }
    Err(format!(
        "This {} may change the repository; look with `git status`, `git diff`, `git log` or `git show` instead.",
        quote(&name)
    ))
}
