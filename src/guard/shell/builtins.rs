//! Shell builtins that change the shell itself: its directory, variables and options.

use super::options::{Flags, hidden_flag, refusal};
use super::words::Word;
use super::{ReadOnly, Shell, listed, quote};

/// A directory longer than any real path is not followed, which keeps long chains of `cd` cheap.
const MAX_PATH_BYTES: usize = 4096;

impl Shell<'_> {
    /// `None` if `name` is not one of these builtins.
    pub(super) fn builtin(&mut self, name: &str, args: &[Word]) -> Option<ReadOnly> {
        Some(match name {
            "cd" | "pushd" | "popd" => {
                let parsed = Flags::only("-L -P").parse(name, args);
                self.directory = match &parsed.operands[..] {
                    [target]
                        if name != "popd"
                            && parsed.verdict().is_ok()
                            && !target.text.starts_with(['-', '+']) =>
                    {
                        self.resolve(target).filter(|path| path.as_os_str().len() < MAX_PATH_BYTES)
                    }
                    _ => None,
                };
                Ok(())
            }
            "export" | "local" | "declare" | "readonly" | "typeset" | "unset" => {
                let parsed = Flags::only("-p -r -x -a -v").parse(name, args);
                for operand in &parsed.operands {
                    if operand.text.contains("=(") {
                        self.unknown_syntax(&operand.text);
                    }
                    if !self.assign_word(operand) {
                        self.assign(&operand.text, &[]);
                    }
                }
                parsed.verdict()
            }
            "read" | "mapfile" | "readarray" => {
                let flags = if name == "read" {
                    "-r -s -a -d= -n= -N= -p= -t= -u="
                } else {
                    "-t -d= -n= -s="
                };
                let parsed = Flags::only(flags).parse(name, args);
                parsed.operands.iter().for_each(|operand| self.assign(&operand.text, &[]));
                parsed.verdict()
            }
            "printf" => match args.first() {
                Some(format) if format.dashed => Err(hidden_flag(name, format)),
                Some(format) if format.text.starts_with('-') && !format.text.starts_with("--") => {
                    Err(refusal(name, &format.text))
                }
                _ => Ok(()),
            },
            "test" | "[" => test(args),
            "set" | "shopt" => {
                let harmless = |text: &str| {
                    listed(
                        "pipefail errexit nounset xtrace noglob nullglob globstar dotglob nocaseglob",
                        text,
                    ) || text
                        .strip_prefix(['-', '+'])
                        .is_some_and(|letters| letters.chars().all(|c| "euxvfosqE".contains(c)))
                };
                match args.iter().find(|arg| !arg.literal().is_some_and(harmless)) {
                    Some(arg) => Err(refusal(name, &arg.text)),
                    None => Ok(()),
                }
            }
            _ => return None,
        })
    }
}

/// `-v` evaluates a subscript, and with it any command inside, so no word may turn into it.
pub fn test(args: &[Word]) -> ReadOnly {
    let operator = |word: &Word| word.literal().is_some_and(|text| !text.contains('['));
    let risky = args.iter().enumerate().find(|(at, arg)| {
        arg.is("-v") || arg.dashed && (arg.many || !args.get(at + 1).is_none_or(operator))
    });
    risky.map_or(Ok(()), |(_, arg)| {
        Err(format!(
            "A test could evaluate {} as code; quote each operand, and use `-n` in place of `-v`.",
            quote(&arg.text)
        ))
    })
}
