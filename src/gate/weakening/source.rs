//! Source text with its comments and strings told apart, and statements in a form that no
//! formatter changes.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::gate::pattern;

/// A family of languages that write comments and strings alike.
#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    Python,
    Script,
    Go,
    /// Java, Kotlin, C#, C, C++, Swift, PHP, Scala and Dart.
    Braces,
    /// Ruby and Elixir.
    Ruby,
    Shell,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "rs" => Self::Rust,
            "py" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Self::Script,
            "go" => Self::Go,
            "java" | "kt" | "cs" | "c" | "cc" | "cpp" | "swift" | "php" | "scala" | "dart" => {
                Self::Braces
            }
            "rb" | "ex" | "exs" => Self::Ruby,
            "sh" | "bash" | "bats" => Self::Shell,
            _ => return None,
        })
    }

    /// A file that is run may name its language in its first line alone. None for a binary.
    pub fn of_script(path: &str, text: &str) -> Option<Self> {
        let interpreter = text.lines().next().filter(|line| line.starts_with("#!"));
        let named = |name| interpreter.is_some_and(|line| line.contains(name));
        let known = [("python", Self::Python), ("node", Self::Script), ("ruby", Self::Ruby)];
        let by_first_line = known.into_iter().find(|it| named(it.0)).map(|it| it.1);
        Self::of(path).or(by_first_line).or((!text.contains('\0')).then_some(Self::Shell))
    }

    /// Matches comments, in group 1, and literals. Group 2 is code that precedes a literal.
    fn lexer(self) -> &'static Regex {
        const SLASHES: &str = r"(//[^\n]*|/\*(?s:.*?)\*/)";
        const QUOTES: &str = r#""(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\(?s:.))*'"#;
        const TRIPLE: &str = r#""""(?s:.*?)"""|'''(?s:.*?)'''"#;
        static LEXERS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
            let raw = r####"\bb?r(?:###".*?"###|##".*?"##|#".*?"#|".*?")"####;
            let regex = r"([(,=]\s*)/(?:[^/*\\\n]|\\.)(?:[^/\\\n]|\\.)*/";
            [
                format!(r#"{SLASHES}|(?s:{raw}|"(?:[^"\\]|\\.)*")|'(?:[^'\\]|\\.[^']*)'"#),
                format!(r"(#[^\n]*)|{TRIPLE}|{QUOTES}"),
                format!(r"{SLASHES}|{QUOTES}|`(?s:[^`\\]|\\.)*`|{regex}"),
                format!(r"{SLASHES}|{TRIPLE}|{QUOTES}|`[^`]*`"),
                format!(r"(?m)((?:^|[ \t])#[^\n]*)|{QUOTES}"),
            ]
            .map(|source| pattern(&source))
        });
        &LEXERS[match self {
            Self::Rust => 0,
            Self::Python | Self::Ruby => 1,
            Self::Script => 2,
            Self::Go | Self::Braces => 3,
            Self::Shell => 4,
        }]
    }
}

/// Source text beside a copy in which only the code can match a pattern.
pub struct MaskedSource<'a> {
    pub text: &'a str,
    /// As long as `text`, with spaces for comments, and `"` for every byte of a literal.
    pub mask: String,
    line_ends: Vec<usize>,
}

impl<'a> MaskedSource<'a> {
    pub fn new(text: &'a str, language: Language) -> Self {
        let mask = language.lexer().replace_all(text, |found: &regex::Captures| {
            let code = found.get(2).map_or("", |code| code.as_str());
            let filler = if found.get(1).is_some() { " " } else { "\"" };
            code.to_owned() + &filler.repeat(found[0].len() - code.len())
        });
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Self { text, mask: mask.into_owned(), line_ends }
    }

    pub fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.line(offset).checked_sub(2).map_or(0, |index| self.line_ends[index] + 1)
    }

    fn indent(&self, offset: usize) -> usize {
        self.text[self.line_start(offset)..].bytes().take_while(|it| b" \t".contains(it)).count()
    }

    /// The statement that begins at `start`: up to one of `stops` or a line end outside its
    /// brackets, unless the next line is deeper or goes on with a chain or a block.
    pub fn statement(&self, start: usize, stops: &[u8]) -> Range<usize> {
        let mut depth = 0;
        for (at, byte) in self.mask.bytes().enumerate().skip(start) {
            match byte {
                _ if depth == 0 && stops.contains(&byte) => return start..at,
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' if depth == 0 => return start..at,
                b')' | b']' | b'}' => depth -= 1,
                b'\n' if depth == 0 => {
                    let rest = self.mask[at..].trim_start();
                    let deeper = self.indent(self.mask.len() - rest.len()) > self.indent(start);
                    if !deeper && !rest.starts_with(['.', '{']) {
                        return start..at;
                    }
                }
                _ => {}
            }
        }
        start..self.mask.len()
    }

    /// The code in `range` without comments, spaces, the style of quotes, semicolons, trailing
    /// commas, or brackets that only group.
    pub fn key(&self, range: Range<usize>) -> String {
        let mut key = String::new();
        // For each open bracket, where it is in the key, while it may turn out only to group.
        let mut open: Vec<Option<usize>> = Vec::new();
        let mut previous = ' ';
        for ((at, c), mask) in self.text[range.clone()]
            .char_indices()
            .map(|(at, c)| ((range.start + at, c), self.mask.as_bytes()[range.start + at]))
        {
            match c {
                '"' | '\'' | '`' if mask == b'"' => key.push('"'),
                '\\' if mask != b'"' || self.text[at + 1..].starts_with(['"', '\'']) => {}
                '\r' => {}
                _ if mask == b'"' => key.push(c),
                _ if mask.is_ascii_whitespace() || c == ';' => {}
                ',' => {
                    open.last_mut().map(Option::take);
                    key.push(c);
                }
                '(' | '[' | '{' => {
                    let is_call = previous.is_alphanumeric() || "_)]!".contains(previous);
                    let groups = c == '(' && !is_call || c == '{' && key.ends_with('|');
                    open.push(groups.then_some(key.len()));
                    key.push(c);
                }
                ')' | ']' | '}' => {
                    key.truncate(key.trim_end_matches(',').len());
                    match open.pop().flatten() {
                        Some(from) => key.replace_range(from..=from, ""),
                        _ => key.push(c),
                    }
                }
                _ => key.push(c),
            }
            previous = c;
        }
        key.truncate(key.trim_end_matches(',').len());
        key
    }
}
