//! Programs that run another program or a script. The inner call is judged like any other, with
//! whatever the wrapper adds to it standing as unknown words.

use super::options::{Flags, hidden_flag, refusal};
use super::programs::unknown;
use super::words::{UNKNOWN, Word, joined};
use super::{ReadOnly, Shell, listed, quote};

pub const SHELLS: &str = "sh bash dash zsh ksh";

/// A wrapper's words, its flags, how many operands precede the inner call, and whether it is harmless.
const WRAPPERS: &[(&str, &str, usize, bool)] = &[
    ("command", "-p -v -V", 0, true),
    ("builtin", "", 0, true),
    ("exec", "", 0, true),
    ("nohup", "", 0, true),
    ("time", "-p -v -l -f=", 0, true),
    ("nice", "-n= --adjustment= -0 -1 -2 -3 -4 -5 -6 -7 -8 -9", 0, true),
    ("ionice", "-c= -n=", 0, true),
    ("stdbuf", "-i= -o= -e=", 0, true),
    ("timeout", "-k= -s= -v --kill-after= --signal= --foreground --preserve-status", 1, true),
    ("env", "-i -0 -u= -C= -S= --unset= --chdir= --split-string= --ignore-environment", 0, true),
    ("npx", "--no-install", 0, true),
    ("pnpm exec", "", 0, true),
    ("sudo", "-u= -g= -C= -D= -h= -p= --user= --group=", 0, false),
    ("doas", "-u=", 0, false),
    ("setsid", "", 0, false),
    ("busybox", "", 0, false),
    ("coproc", "", 0, false),
    ("flock", "-w= -E=", 1, false),
    ("strace", "-o= -e=", 0, false),
    ("npm exec", "", 0, false),
    ("uv run", "", 0, false),
    ("poetry run", "", 0, false),
];

const FIND_SWITCHES: &str = "( ) ! , -H -L -P -E -a -o -and -or -not -print -print0 -ls -prune -quit -empty -depth -xdev \
    -mount -follow -true -false -readable -writable -executable -nouser -nogroup -daystart -noleaf";
const FIND_TESTS: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname -type \
    -xtype -maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -samefile -fstype -mtime -mmin -atime \
    -amin -ctime -cmin -newer -anewer -cnewer -newermt -newerct -newerat -printf";

impl Shell<'_> {
    /// `None` if the call is not of a wrapper.
    pub(super) fn wrapper(
        &mut self,
        name: &str,
        args: &[Word],
        input: Option<&Word>,
    ) -> Option<ReadOnly> {
        Some(match name {
            "xargs" => self.xargs(args),
            "find" => self.find(args),
            "eval" => {
                self.inline_script(&joined(args));
                Ok(())
            }
            "trap" | "watch" => {
                let script = Flags::only("-n= --interval=").leading().parse(name, args).operands;
                self.subshell(|shell| {
                    shell.inline_script(&joined(if name == "trap" {
                        &script[..script.len().min(1)]
                    } else {
                        &script
                    }))
                });
                Err(unknown(name, args))
            }
            "python" | "python3" => match args {
                [flag, module, ..]
                    if flag.is("-m")
                        && listed(
                            "json.tool pip ruff black isort flake8 mypy pylint pytest",
                            &module.text,
                        ) =>
                {
                    self.call(&args[1..], None);
                    Ok(())
                }
                _ => return None,
            },
            _ if listed(SHELLS, name) => self.shell(name, args, input),
            _ => return self.prefix(name, args, input),
        })
    }

    /// A script with computed parts is refused, and still walked for what can be seen.
    pub(super) fn inline_script(&mut self, script: &Word) {
        if script.literal().is_none() {
            self.object("A script that is put together at run time cannot be checked; run its commands directly.");
        }
        self.script(&script.text.replace(UNKNOWN, "${_}"));
    }

    fn prefix(&mut self, name: &str, args: &[Word], input: Option<&Word>) -> Option<ReadOnly> {
        let (rest, &(_, flags, skipped, harmless)) =
            WRAPPERS.iter().find_map(|entry| match entry.0.split_once(' ') {
                Some((program, verb)) => {
                    (program == name && args.first()?.is(verb)).then(|| (&args[1..], entry))
                }
                None => (entry.0 == name).then_some((args, entry)),
            })?;
        let parsed = Flags::only(flags).leading().parse(name, rest);
        if name == "command" && parsed.has("-v -V") {
            return Some(Ok(()));
        }
        let (own, mut inner) = parsed.operands.split_at(skipped.min(parsed.operands.len()));
        if !harmless || own.iter().any(|word| word.many) {
            self.object(format!(
                "{} is not known to be read-only; run the command without it.",
                quote(name)
            ));
        }
        while listed("env sudo time", name)
            && inner.first().is_some_and(|word| self.assign_word(word))
        {
            inner = &inner[1..];
        }
        if listed("command builtin time", name) {
            self.call(inner, input);
            return Some(parsed.verdict());
        }
        self.subshell(|shell| {
            if let Some(directory) = parsed.values("-C -D --chdir").last() {
                shell.directory = shell.resolve(directory);
            }
            if let Some(script) = parsed.values("-S --split-string").last() {
                shell.object(refusal(name, "-S"));
                return shell
                    .inline_script(&joined(&[std::slice::from_ref(script), inner].concat()));
            }
            shell.call(inner, input);
        });
        if name == "npx" && !parsed.has("--no-install") {
            return Some(Err("`npx` may install a package; add `--no-install`.".into()));
        }
        Some(parsed.verdict())
    }

    fn shell(&mut self, name: &str, args: &[Word], input: Option<&Word>) -> ReadOnly {
        let parsed = Flags::only("-c -e -u -x -l -n -s -o= --login --norc --noprofile")
            .leading()
            .parse(name, args);
        let script = match parsed.operands.first() {
            first if parsed.has("-c") => first,
            // `+n` among the operands would switch execution back on.
            Some(file)
                if parsed.has("-n") && file.literal().is_none_or(|text| !text.starts_with('+')) =>
            {
                return parsed.verdict();
            }
            Some(file) if !parsed.has("-s") && !file.is("-") => None,
            _ => input,
        };
        let Some(script) = script else {
            return Err(format!(
                "A script that {} reads from a file or a pipe cannot be checked; run its commands directly.",
                quote(name)
            ));
        };
        self.subshell(|shell| shell.inline_script(script));
        match parsed.values("-o").find(|option| !listed("pipefail errexit nounset", &option.text)) {
            Some(option) => Err(refusal(name, &option.text)),
            None => parsed.verdict(),
        }
    }

    fn xargs(&mut self, args: &[Word]) -> ReadOnly {
        const FLAGS: Flags = Flags::only(
            "-0 -r -t -x -a= -d= -E= -I= -i? -L= -n= -P= -s= --null --no-run-if-empty --verbose --arg-file= --delimiter= --replace? --max-args= --max-procs= --max-lines?",
        );
        let parsed = FLAGS.leading().parse("xargs", args);
        if parsed.operands.is_empty() {
            return parsed.verdict();
        }
        let mut inner = parsed.operands.clone();
        let replaces = parsed.has("-I -i --replace");
        if replaces {
            let marker = parsed.values("-I -i --replace").last().map_or(Some("{}"), Word::literal);
            let marker =
                marker.filter(|marker| !marker.is_empty()).ok_or_else(|| refusal("xargs", "-I"))?;
            inner = inner.iter().map(|word| word.filled(marker, true)).collect();
        }
        // A later `-n` or `-L` cancels the replacement.
        if !replaces || parsed.has("-n -L --max-args --max-lines") {
            inner.push(Word::anything());
        }
        self.subshell(|shell| shell.call(&inner, None));
        parsed.verdict()
    }

    fn find(&mut self, mut args: &[Word]) -> ReadOnly {
        while let [arg, rest @ ..] = args {
            args = rest;
            if arg.dashed {
                self.object(hidden_flag("find", arg));
            } else if listed("-exec -execdir -ok -okdir", &arg.text) {
                let ends = |at: &usize| {
                    rest[*at].is(";") || rest[*at].is("+") && *at > 0 && rest[at - 1].is("{}")
                };
                let end = (0..rest.len()).find(ends).unwrap_or(rest.len());
                let mut inner: Vec<Word> =
                    rest[..end].iter().map(|word| word.filled("{}", false)).collect();
                // A computed word could be the `;` that ends the call and starts an action.
                let actions = "-delete -exec -execdir -ok -okdir -fprint -fprintf -fprint0 -fls";
                let suspects =
                    inner.iter().filter(|word| word.dashed || listed(actions, &word.text)).count();
                if let Some(word) =
                    inner.iter().find(|word| word.dashed && (word.many || suspects > 1))
                {
                    self.object(hidden_flag("find", word));
                }
                if let Some(last) = inner.last_mut() {
                    last.many |= rest.get(end).is_some_and(|word| word.is("+"));
                }
                self.subshell(|shell| {
                    shell.directory.take_if(|_| arg.text.ends_with("dir"));
                    shell.call(&inner, None);
                });
                args = rest.get(end + 1..).unwrap_or_default();
            } else if listed(FIND_TESTS, &arg.text) {
                if rest.first().is_some_and(|value| !value.many) {
                    args = &rest[1..];
                }
            } else if arg.text.starts_with('-')
                && !listed(FIND_SWITCHES, &arg.text)
                && !arg.is("--version")
            {
                self.object(refusal("find", &arg.text));
            }
        }
        Ok(())
    }
}
