//! What stands behind a command: scripts, package.json scripts, and make or just targets, followed
//! as far as they lead, as a flat list of simple commands.

use std::collections::BTreeSet;
use std::path::{Component, Path};
use std::sync::LazyLock;

use regex::Regex;

use super::marks::{self, MarkKind};
use super::source::{Language, MaskedSource};
use crate::gate::pattern;
use crate::model::{Argv, Result};

/// Gives the text of a file in one tree.
pub type Read<'a> = &'a dyn Fn(&str) -> Result<Option<String>>;

/// One program with its arguments, and the line of the script that runs it.
pub struct SimpleCommand {
    pub path: String,
    pub line: usize,
    pub words: Vec<String>,
    /// It lets a failure pass, or ends its script early.
    pub escapes: bool,
}

/// All that a command leads to.
#[derive(Default)]
pub struct Behind {
    pub steps: Vec<SimpleCommand>,
    /// Files of code that are run as checks.
    pub checks: BTreeSet<String>,
}

impl Behind {
    pub fn of(commands: &[Argv], read: Read) -> Result<Self> {
        let mut walk = Walk { read, seen: BTreeSet::new(), found: Self::default() };
        commands.iter().try_for_each(|command| walk.command("", &command.0))?;
        Ok(walk.found)
    }
}

/// The steps that follow the last one of `command` for which `has_run` holds, and for which it does not.
pub fn unreached(
    command: &Argv,
    read: Read,
    mut has_run: impl FnMut(&[String]) -> Option<bool>,
) -> Result<Vec<String>> {
    let steps = Behind::of(std::slice::from_ref(command), read)?.steps;
    let ran = Vec::from_iter(steps.iter().map(|step| has_run(&step.words)));
    let Some(last) = ran.iter().rposition(|it| *it == Some(true)) else { return Ok(Vec::new()) };
    // A target's prerequisites are listed after it, though they run before.
    let follows = |pair: &&[SimpleCommand]| {
        pair.iter().any(|it| it.path.ends_with("package.json"))
            || pair[0].path == pair[1].path
                && matches!(pair[1].line.checked_sub(pair[0].line), Some(0 | 1))
    };
    let later = steps[last..].windows(2).take_while(follows).zip(&ran[last + 1..]);
    Ok(later
        .filter(|(_, ran)| **ran == Some(false))
        .map(|(pair, _)| pair[1].words.join(" "))
        .collect())
}

/// Whether one of `commands`, or a step behind it, has this word.
pub fn has_word(commands: &[Argv], read: Read, word: &str) -> Result<bool> {
    let steps = Behind::of(commands, read)?.steps.into_iter().map(|step| step.words);
    Ok(steps.chain(commands.iter().map(|it| it.0.clone())).flatten().any(|it| it == word))
}

/// Scripts and targets followed for one set of commands.
const MOST_FOLLOWED: usize = 200;

struct Walk<'a> {
    read: Read<'a>,
    seen: BTreeSet<(String, String)>,
    found: Behind,
}

/// `name` as seen from `directory`, unless it is outside the repository.
pub fn join(directory: &str, name: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in Path::new(directory).components().chain(Path::new(name).components()) {
        match part {
            Component::Normal(part) => parts.push(part.to_str()?),
            Component::ParentDir => drop(parts.pop()?),
            Component::CurDir => {}
            _ => return None,
        }
    }
    Some(parts.join("/"))
}

/// The value of one of `options`, and the words that are neither options nor that value.
fn split_option<'w>(words: &'w [String], options: &[&str]) -> (Option<&'w str>, Vec<&'w str>) {
    let at = words.iter().position(|word| options.contains(&word.as_str())).map(|at| at + 1);
    let joined =
        words.iter().filter_map(|word| word.split_once('=')).find(|it| options.contains(&it.0));
    let is_operand = |(index, word): &(usize, &String)| {
        Some(*index) != at && !word.starts_with('-') && !word.contains('=')
    };
    let operands = words.iter().enumerate().filter(is_operand).map(|(_, word)| word.as_str());
    let value = at.and_then(|at| words.get(at)).map(String::as_str);
    (value.or(joined.map(|it| it.1)), operands.collect())
}

/// Each line with its number, continued lines joined.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        match lines.last_mut() {
            Some((_, last)) if last.ends_with('\\') => {
                last.pop();
                last.push_str(line);
            }
            _ => lines.push((index + 1, line.into())),
        }
    }
    lines
}

fn simple_commands(line: &str) -> Vec<Vec<String>> {
    let spaced = line.replace(';', " ; ").replace("&&", " && ").replace("||", " || ");
    let words = shlex::split(&spaced)
        .unwrap_or_else(|| spaced.split_whitespace().map(String::from).collect());
    let is_keyword =
        |word: &&String| ["then", "do", "else", "fi", "done", "{", "}"].contains(&word.as_str());
    let commands = words.split(|word| word == ";" || word == "&&");
    let commands = commands.map(|it| it.iter().skip_while(is_keyword).cloned().collect::<Vec<_>>());
    commands.filter(|words| !words.is_empty()).collect()
}

impl Walk<'_> {
    fn is_new(&mut self, path: &str, part: &str) -> bool {
        self.seen.len() < MOST_FOLLOWED && self.seen.insert((path.into(), part.into()))
    }

    fn file(&self, directory: &str, name: &str) -> Result<Option<(String, String)>> {
        let path = join(directory, name).filter(|path| !path.is_empty());
        let Some(path) = path else { return Ok(None) };
        Ok((self.read)(&path)?.map(|text| (path, text)))
    }

    fn command(&mut self, directory: &str, words: &[String]) -> Result<()> {
        const PREFIXES: [&str; 14] = [
            "env",
            "exec",
            "time",
            "timeout",
            "nice",
            "if",
            "!",
            "npx",
            "uv",
            "poetry",
            "run",
            "bundle",
            "cross-env",
            "command",
        ];
        let is_prefix = |word: &&String| {
            PREFIXES.contains(&word.as_str())
                || word.contains('=')
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        };
        let [program, rest @ ..] = &words[words.iter().take_while(is_prefix).count()..] else {
            return Ok(());
        };
        let name = program.rsplit('/').next().unwrap_or(program);
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "npm" | "pnpm" | "yarn" | "bun" => self.package(directory, rest),
            "make" | "gmake" | "$(MAKE)" => {
                self.targets(directory, rest, &["GNUmakefile", "makefile", "Makefile"])
            }
            "just" => self.targets(directory, rest, &["justfile", "Justfile", ".justfile"]),
            "sh" | "bash" | "zsh" | "dash" | "source" | "" | "node" | "python" | "ruby" | "tsx"
            | "deno" => match split_option(rest, &["-c", "-ec", "-lc", "-m"]) {
                (Some(line), _) if name.ends_with("sh") => {
                    self.shell(directory, "", [(0, line.into())])
                }
                (Some(_), _) => Ok(()),
                (None, operands) => {
                    let script = operands.iter().find(|word| !["run", "pipefail"].contains(word));
                    // What a check sources is the code under test, unless it lies among the tests.
                    let is_sourced = ["source", "."].contains(&name);
                    let script = script.filter(|it| !is_sourced || marks::is_test_file(it));
                    script.map_or(Ok(()), |script| self.script(directory, script))
                }
            },
            _ if program.contains('/') => self.script(directory, program),
            _ => Ok(()),
        }
    }

    fn script(&mut self, directory: &str, name: &str) -> Result<()> {
        static CHECK: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)(?:^|[/_.-])(?:checks?|verify|validate|tests?|ci|scripts?|smoke|lint|e2e)[/_.-]",
            )
        });
        let Some((path, text)) = self.file(directory, name)? else { return Ok(()) };
        if !self.is_new(&path, "") {
            return Ok(());
        }
        let Some(language) = Language::of_script(&path, &text) else { return Ok(()) };
        if language == Language::Shell {
            return self.shell(directory, &path, logical_lines(&text));
        }
        // A command may also run the program under test, which a unit is there to change.
        if !CHECK.is_match(&path) && !marks::is_test_file(&path) {
            return Ok(());
        }
        self.found.checks.insert(path.clone());
        // A file that asserts is judged by its tests and assertions, not line by line.
        if !marks::of(&path, &text, true).iter().any(|it| it.kind != MarkKind::Skip) {
            self.code(&path, &MaskedSource::new(&text, language));
        }
        Ok(())
    }

    fn code(&mut self, path: &str, source: &MaskedSource) {
        static INERT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"^(?:import|from|print|console\.log)\b|\brequire\(|^[\W\s]*$"#)
        });
        static EXIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\w+\.)?exit\(0?\)$"));
        let mut start = 0;
        while let Some(gap) = source.mask[start..].find(|c: char| !c.is_whitespace()) {
            start += gap;
            // One line, or several when round or square brackets hold them together.
            let mut depth = 0;
            let length = source.mask[start..].find(|c| {
                depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
                c == '\n' && depth <= 0
            });
            let range = start..length.map_or(source.mask.len(), |length| start + length);
            if !INERT.is_match(&source.mask[range.clone()]) {
                let key = source.key(range.clone());
                let escapes = EXIT.is_match(&key) && !source.mask[range.end..].trim().is_empty();
                let (path, line) = (path.into(), source.line(start));
                self.found.steps.push(SimpleCommand { path, line, words: vec![key], escapes });
            }
            start = range.end;
        }
    }

    /// `path` is where the lines are written, and empty for the command itself.
    fn shell(
        &mut self,
        directory: &str,
        path: &str,
        lines: impl IntoIterator<Item = (usize, String)>,
    ) -> Result<()> {
        static FORGIVES: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\|\| (?:true|:|exit 0|echo [^|]*)$|^set \+e"));
        let numbered = |(line, text): (usize, String)| {
            simple_commands(&text).into_iter().map(move |words| (line, words))
        };
        let commands: Vec<_> = lines.into_iter().flat_map(numbered).collect();
        let mut directory = directory.to_owned();
        for (index, (line, words)) in commands.iter().enumerate() {
            let text = words.join(" ");
            // On the line of another command, a last `exit 0` or `true` replaces its status.
            let shares_line = index > 0 && commands[index - 1].0 == *line;
            let escapes = FORGIVES.is_match(&text)
                || text == "true" && shares_line
                || ["exit", "exit 0"].contains(&text.as_str())
                    && (shares_line || index + 1 < commands.len());
            let only_prints =
                ["echo", "printf"].contains(&words[0].as_str()) && !text.contains(['|', '>']);
            if !only_prints {
                let step =
                    SimpleCommand { path: path.into(), line: *line, words: words.clone(), escapes };
                self.found.steps.push(step);
            }
            match &words[..] {
                [cd, to] if cd == "cd" && !to.contains('$') => {
                    directory = join(&directory, to).unwrap_or(directory)
                }
                _ => self.command(&directory, words)?,
            }
        }
        Ok(())
    }

    fn package(&mut self, directory: &str, words: &[String]) -> Result<()> {
        let (within, operands) =
            split_option(words, &["--prefix", "--cwd", "--dir", "-C", "-w", "--workspace"]);
        let directory = join(directory, within.unwrap_or_default()).unwrap_or_default();
        let name = match operands[..] {
            ["t", ..] => "test",
            ["run" | "run-script", name, ..] | [name, ..] => name,
            [] => return Ok(()),
        };
        let Some((path, text)) = self.file(&directory, "package.json")? else { return Ok(()) };
        // A manifest that does not parse has no scripts: npm would run none.
        let manifest: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let from = text.find("\"scripts\"").unwrap_or(0);
        for name in [format!("pre{name}"), name.into(), format!("post{name}")] {
            if let Some(script) = manifest["scripts"][&name].as_str()
                && self.is_new(&path, &name)
            {
                let at = from + text[from..].find(&format!("\"{name}\"")).unwrap_or(0);
                let line = crate::markdown::line_number(&text, at);
                self.shell(&directory, &path, [(line, script.into())])?;
            }
        }
        Ok(())
    }

    fn targets(&mut self, directory: &str, words: &[String], files: &[&str]) -> Result<()> {
        let (within, mut goals) = split_option(words, &["-C", "--directory"]);
        let (named, _) = split_option(words, &["-f", "--file", "--justfile"]);
        goals.retain(|goal| Some(*goal) != named && goal.parse::<u32>().is_err());
        let directory = join(directory, within.unwrap_or_default()).unwrap_or_default();
        for name in named.as_ref().map_or(files, std::slice::from_ref) {
            if let Some((path, text)) = self.file(&directory, name)? {
                return self.recipes(&directory, &path, &text, &goals);
            }
        }
        Ok(())
    }

    fn recipes(&mut self, directory: &str, path: &str, text: &str, goals: &[&str]) -> Result<()> {
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^(?:export\s+)?(\w+)\s*[:?+]*=(.*)"));
        static RULE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^@?([^\s:#][^:#]*)::?([^;#]*);?([^#]*)"));
        static USE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\$[({]|\{\{\s*)(\w+)"));
        let lines = logical_lines(text);
        let rule = |line| RULE.captures(line).filter(|_| !VARIABLE.is_match(line));
        let mut wanted: Vec<String> = goals.iter().map(|goal| goal.to_string()).collect();
        if wanted.is_empty() {
            let first =
                lines.iter().filter_map(|it| rule(&it.1)).find(|it| !it[1].starts_with('.'));
            wanted.extend(first.and_then(|it| it[1].split_whitespace().next().map(String::from)));
        }
        // Targets and variables are looked up alike.
        while let Some(name) = wanted.pop() {
            if !self.is_new(path, &name) {
                continue;
            }
            let (mut recipe, mut is_inside) = (Vec::new(), false);
            for (number, line) in &lines {
                let (mut needs, mut command) = ("", "");
                if line.starts_with([' ', '\t']) {
                    command = if is_inside { line } else { "" };
                } else if let Some(found) = VARIABLE.captures(line).filter(|it| it[1] == name) {
                    command = found.get(2).map_or("", |it| it.as_str());
                } else if let Some(found) = rule(line) {
                    is_inside = found[1].split_whitespace().any(|target| target == name);
                    if is_inside {
                        [needs, command] =
                            [2, 3].map(|at| found.get(at).map_or("", |it| it.as_str()));
                    }
                }
                wanted.extend(needs.split_whitespace().map(String::from));
                wanted.extend(
                    USE.captures_iter(&format!("{needs} {command}")).map(|it| it[1].to_owned()),
                );
                if !command.is_empty() {
                    recipe.push((*number, command.trim_start().trim_start_matches('@').to_owned()));
                }
            }
            self.shell(directory, path, recipe)?;
        }
        Ok(())
    }
}
