//! The scripts of sed and awk, read far enough to know that they neither write nor run anything.

use std::iter::Peekable;
use std::str::Chars;

use super::options::Flags;
use super::words::Word;
use super::{ReadOnly, listed};

type Text<'a> = Peekable<Chars<'a>>;

pub fn sed(scripts: &[&Word]) -> ReadOnly {
    let texts: Option<Vec<&str>> = scripts.iter().map(|script| script.template()).collect();
    texts.and_then(|texts| sed_reads(&mut texts.join("\n").chars().peekable())).ok_or_else(|| {
        "This `sed` script may write or run something; use a literal script without `w` or `e`."
            .into()
    })
}

fn sed_reads(text: &mut Text) -> Option<()> {
    while let Some(c) = text.next() {
        match c {
            '/' => delimited(text, '/', true)?,
            '\\' => text.next().and_then(|close| delimited(text, close, true))?,
            's' | 'y' => {
                // A digit may stand for a computed number.
                let close = text.next().filter(|close| !close.is_ascii_digit())?;
                delimited(text, close, c == 's')?;
                delimited(text, close, false)?;
                skip(text, |flag| "gpiImM \t".contains(flag) || flag.is_ascii_digit());
            }
            // Where a label ends differs between seds, so the earliest end is assumed.
            ':' | 'b' | 't' | 'T' => {
                skip(text, |c| c == ' ');
                skip(text, |c| c.is_ascii_alphanumeric() || c == '_');
                text.peek().is_none_or(|c| "; \n}".contains(*c)).then_some(())?;
            }
            '#' | 'r' | 'R' => skip(text, |c| c != '\n'),
            'a' | 'i' | 'c' => {
                while let Some(c) = text.next().filter(|c| *c != '\n') {
                    text.next_if(|_| c == '\\');
                }
            }
            _ if c.is_ascii_digit() || " \t\n;,$!~+{}=IMdDgGhHlnNpPqQxzF".contains(c) => {}
            _ => return None,
        }
    }
    Some(())
}

fn skip(text: &mut Text, wanted: impl Fn(char) -> bool) {
    while text.next_if(|c| wanted(*c)).is_some() {}
}

/// Passes over text up to `close`. In a regular expression, a bracket expression may hold `close`.
fn delimited(text: &mut Text, close: char, brackets: bool) -> Option<()> {
    loop {
        match text.next()? {
            c if c == close => return Some(()),
            '\\' => drop(text.next()),
            '\n' => return None,
            '[' if brackets => {
                text.next_if_eq(&'^');
                text.next_if_eq(&']');
                while let Some(c) = Some(text.next()?).filter(|c| *c != ']') {
                    if c == '[' && text.next_if(|c| ":.=".contains(*c)).is_some() {
                        skip(text, |c| c.is_ascii_alphabetic() || c == ':');
                        text.next_if_eq(&']')?;
                    }
                }
            }
            _ => {}
        }
    }
}

pub fn awk(args: &[Word]) -> ReadOnly {
    let parsed = Flags::only("-F= -v= --field-separator= --assign= --csv --posix --version")
        .leading()
        .parse("awk", args);
    parsed.verdict()?;
    let script = parsed.operands.first().map_or(Some(""), Word::template);
    script.and_then(awk_reads).ok_or_else(|| {
        "This `awk` program may write or run something; use a literal one without `system`, pipes or `print >`, and pass values with `-v`.".into()
    })
}

fn awk_reads(script: &str) -> Option<()> {
    let script = script.replace("\\\n", " ");
    let text = &mut script.chars().peekable();
    // For each open parenthesis, whether it holds a condition, after which `/` starts a pattern.
    let mut open = Vec::new();
    let mut printing = None;
    let (mut after_value, mut after_keyword, mut continued) = (false, false, false);
    while let Some(c) = text.next() {
        let (mut value, mut keyword) = (false, false);
        match c {
            ' ' | '\t' => continue,
            '#' => {
                skip(text, |c| c != '\n');
                continue;
            }
            '\n' if continued => continue,
            '"' => value = delimited(text, '"', false).map(|()| true)?,
            '/' if !after_value => {
                // Awks differ on a slash inside brackets, so both readings must be harmless.
                let mut plain = text.clone();
                delimited(&mut plain, '/', false)?;
                delimited(text, '/', true)?;
                if plain.size_hint() != text.size_hint() {
                    let rest: String = plain.collect();
                    return (!rest.contains(['|', '>', '@']) && !rest.contains("system"))
                        .then_some(());
                }
                value = true;
            }
            '(' => open.push(after_keyword),
            ')' => value = !open.pop()?,
            ']' | '.' => value = true,
            '+' | '-' if text.next_if_eq(&c).is_some() => {
                skip(text, |c| c == ' ' || c == '\t');
                value = (text.peek() != Some(&'/')).then_some(after_value)?;
            }
            ';' | '\n' | '}' => printing = None,
            '|' => drop(text.next_if_eq(&'|')?),
            '>' if printing.is_some_and(|depth| open.len() <= depth) => return None,
            '@' => return None,
            _ if c.is_ascii_digit() => value = true,
            _ if c.is_ascii_alphabetic() || c == '_' => {
                let rest =
                    std::iter::from_fn(|| text.next_if(|c| c.is_ascii_alphanumeric() || *c == '_'));
                let name: String = std::iter::once(c).chain(rest).collect();
                if name.ends_with("system") && !name.ends_with("filesystem") {
                    return None;
                }
                if name.ends_with("print") || name.ends_with("printf") {
                    printing = Some(open.len());
                }
                keyword = listed("if while for", &name);
                value = !listed("print printf return else do in case exit", &name);
            }
            _ => {}
        }
        (after_value, after_keyword, continued) = (value, keyword, ",&|?:".contains(c));
    }
    Some(())
}
