//! The verdict on one call: which program it names, and which rule judges it.

use super::options::Flags;
use super::table::{ANY_ARGUMENTS, RULES, VERSIONED};
use super::words::Word;
use super::{ReadOnly, Shell, git, listed, quote, scripts};

const SYSTEM_DIRECTORIES: &str = "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin";
const INTERPRETERS: &str = "python python3 node deno bun ruby perl php lua";

impl Shell<'_> {
    /// `input` is the text on standard input, where the command line gives it.
    pub(super) fn call(&mut self, argv: &[Word], input: Option<&Word>) {
        let Some((first, args)) = argv.split_first() else { return };
        let (directory, name) = first.text.rsplit_once('/').unwrap_or(("/bin", &first.text));
        let earlier = self.found.objection.clone();
        if first.literal().is_none() {
            self.object("A program named by an expansion cannot be checked; write its name out.");
        }
        if name == "banyan" {
            return self
                .found
                .banyan
                .push(args.iter().map(|arg| arg.literal().map(str::to_owned)).collect());
        }
        if !listed(SYSTEM_DIRECTORIES, directory) {
            self.object(format!(
                "{} could do anything; read the file, or call an installed program by its name.",
                quote(&first.text)
            ));
        }
        self.nested(|shell| {
            if let Err(why) = shell.judge(name, args, input) {
                shell.object(why);
            }
        });
        let vouches = |prefix: &Vec<String>| {
            (1..=argv.len()).contains(&prefix.len())
                && prefix.iter().zip(argv).all(|(text, word)| word.is(text))
        };
        if self.also_read_only.iter().any(vouches) {
            self.found.objection = earlier;
        }
    }

    fn judge(&mut self, name: &str, args: &[Word], input: Option<&Word>) -> ReadOnly {
        if listed(ANY_ARGUMENTS, name) || is_query(name, args) {
            return Ok(());
        }
        let special = self
            .builtin(name, args)
            .or_else(|| self.wrapper(name, args, input))
            .or_else(|| self.writer(name, args));
        special.unwrap_or_else(|| match name {
            "git" => {
                self.note_discards(args);
                git::judge(args)
            }
            "awk" | "gawk" | "mawk" | "nawk" => scripts::awk(args),
            // The grammar reads `time { … }` and the wreck of a parse error as plain words.
            "{" | "!" | "do" | "then" | "else" => {
                self.call(args, input);
                Err(unknown(name, args))
            }
            "tar" => tar(args),
            _ => by_table(name, args),
        })
    }
}

/// A question about a well-known program's version or usage.
fn is_query(name: &str, args: &[Word]) -> bool {
    let known = || {
        listed(VERSIONED, name)
            || listed(INTERPRETERS, name)
            || RULES.iter().any(|rule| listed(rule.programs, name))
    };
    match args {
        [only] => {
            let short = match only.literal() {
                Some("--version" | "--help") => true,
                Some("-v") => {
                    listed("node npm pnpm yarn bun ruby perl php tsc gcc clang make docker", name)
                }
                Some("-V") => listed("python python3 cargo rustc pip pip3 uv", name),
                Some("-vV") => name == "rustc",
                Some("-version") => listed("java javac", name),
                Some("version") => listed("go docker helm terraform openssl cargo gh", name),
                _ => false,
            };
            short && known()
        }
        [verb, help] if help.is("--help") && listed("cargo npm pip uv gh docker ruff", name) => {
            // Any other word may be an alias for the project's own code.
            verb.literal().is_some_and(|verb| {
                listed("add build check clippy fmt format install pr run test", verb)
            })
        }
        [verb, version] => {
            name == "cargo" && (verb.is("clippy") || verb.is("fmt")) && version.is("--version")
        }
        _ => false,
    }
}

pub fn by_table(name: &str, args: &[Word]) -> ReadOnly {
    let mut verdict = None;
    for rule in RULES.iter().filter(|rule| listed(rule.programs, name)) {
        if let Some(judged) = rule.judge(name, args) {
            if judged.is_ok() {
                return judged;
            }
            verdict.get_or_insert(judged);
        }
    }
    verdict.unwrap_or_else(|| Err(unknown(name, args)))
}

pub fn unknown(name: &str, args: &[Word]) -> String {
    if listed(INTERPRETERS, name) {
        return format!(
            "Code run by {} cannot be checked; use `jq`, `awk`, `sed -n` or `rg` instead.",
            quote(name)
        );
    }
    let call = args.first().map_or(name.to_owned(), |first| format!("{name} {}", first.text));
    format!(
        "{} is not known to be read-only; look with `cat`, `rg`, `find` or `git log`, and leave changes, builds and tests to a building step.",
        quote(&call)
    )
}

fn tar(args: &[Word]) -> ReadOnly {
    const FLAGS: Flags = Flags::only(
        "-t --list -f= --file= -v --verbose -z --gzip -j --bzip2 -J --xz --zstd -a --wildcards --exclude= -x --extract -O --to-stdout",
    );
    let mut args = args.to_vec();
    // In the old style without a dash, values follow in later words; `f` last makes both agree.
    if let Some(first) =
        args.first_mut().filter(|first| !first.text.starts_with('-') && first.literal().is_some())
    {
        let file = if first.text.contains('f') { "f" } else { "" };
        first.text = format!("-{}{file}", first.text.replace('f', ""));
    }
    let parsed = FLAGS.parse("tar", &args);
    let remote = parsed.values("-f --file").any(|file| file.text.contains(':'));
    if remote
        || !parsed.has("-O --to-stdout") && (parsed.has("-x --extract") || !parsed.has("-t --list"))
    {
        return Err(
            "This `tar` writes files; list with `tar -tf`, or print a member with `tar -xOf`."
                .into(),
        );
    }
    parsed.verdict()
}
