//! Words and quoting. The text of each word is read again by bash's rules, because the grammar
//! leaves some substitutions unparsed. Where the two readings disagree, that is an objection.

use tree_sitter::Node;

use super::Shell;
use super::syntax::Source;

/// Stands in a word's text for a part that is only known when the command runs.
pub const UNKNOWN: char = '\0';

/// What is known of a value that is computed when the command runs, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Number,
    /// One word even without quotes, and not a flag.
    Token,
    /// Not a flag, as long as it is quoted.
    Operand,
    Anything,
}

/// One argument, as far as it is known before the command runs.
#[derive(Clone, Debug, Default)]
pub struct Word {
    /// The text without its quoting. A computed number reads as `1`.
    pub text: String,
    computed: bool,
    /// It may start with a dash that the text does not show, or split into a word that does.
    pub dashed: bool,
    /// It may become any number of words.
    pub many: bool,
    /// Some part has been added that cannot be empty.
    started: bool,
}

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }
}

impl Word {
    /// Any number of words of any content.
    pub fn anything() -> Self {
        let mut word = Self::default();
        word.expand(Shape::Anything, false);
        word
    }

    pub fn literal(&self) -> Option<&str> {
        self.template().filter(|_| !self.computed)
    }

    /// The text, if nothing but numbers is computed in it.
    pub fn template(&self) -> Option<&str> {
        (!self.text.contains(UNKNOWN)).then_some(&self.text)
    }

    pub fn is(&self, text: &str) -> bool {
        self.literal() == Some(text)
    }

    /// The word after `find` or `xargs` has put a value in place of `marker`.
    pub fn filled(&self, marker: &str, dashed: bool) -> Self {
        let text = self.text.replace(marker, &UNKNOWN.to_string());
        Self {
            text,
            dashed: self.dashed || dashed && self.text.starts_with(marker),
            ..self.clone()
        }
    }

    pub fn tail(&self, from: usize) -> Self {
        Self { text: self.text[from..].to_owned(), ..self.clone() }
    }

    pub fn shape(&self) -> Shape {
        if !self.text.is_empty() && self.text.bytes().all(|byte| byte.is_ascii_digit()) {
            Shape::Number
        } else if self.dashed || self.text.starts_with('-') {
            Shape::Anything
        } else if self.text.is_empty()
            || self.text.contains([UNKNOWN, ' ', '\t', '\n', '*', '?', '['])
        {
            Shape::Operand
        } else {
            Shape::Token
        }
    }

    pub fn push(&mut self, c: char) {
        self.dashed |= c == '-' && !self.started && !self.text.is_empty();
        self.started = true;
        self.text.push(c);
    }

    pub fn expand(&mut self, shape: Shape, quoted: bool) {
        self.computed = true;
        self.text.push(if shape == Shape::Number { '1' } else { UNKNOWN });
        let splits = !quoted && shape >= Shape::Operand;
        self.many |= splits;
        self.dashed |= splits || shape == Shape::Anything && !self.started;
    }

    fn glob(&mut self) {
        self.expand(Shape::Anything, true);
        self.many = true;
    }
}

/// The words as one script.
pub fn joined(words: &[Word]) -> Word {
    let unknown = UNKNOWN.to_string();
    let texts = words.iter().map(|word| {
        if word.literal().is_none() && word.template().is_some() { &unknown } else { &word.text }
    });
    Word::from(texts.map(String::as_str).collect::<Vec<_>>().join(" ").as_str())
}

/// A position in the source and the end of the text being read.
pub struct Reader<'s, 't> {
    pub source: &'s Source<'t>,
    pub at: usize,
    pub end: usize,
}

impl<'t> Reader<'_, 't> {
    pub fn rest(&self) -> &'t str {
        self.source.slice(self.at, self.end)
    }

    fn take(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    /// The text up to an unescaped `close`, which is passed over too.
    pub fn until(&mut self, close: char, escapes: bool) -> Option<&'t str> {
        let start = self.at;
        loop {
            match self.take()? {
                '\\' if escapes => drop(self.take()),
                c if c == close => return Some(self.source.slice(start, self.at - 1)),
                _ => {}
            }
        }
    }
}

impl Shell<'_> {
    pub(super) fn words<'t>(&mut self, source: &Source<'t>, nodes: &[Node<'t>]) -> Vec<Word> {
        let groups = nodes.chunk_by(|left, right| source.adjoin(*left, *right));
        let mut words = Vec::new();
        for group in groups {
            let mut reader = Reader {
                source,
                at: group[0].start_byte(),
                end: group[group.len() - 1].end_byte(),
            };
            let text = reader.rest();
            // The grammar joins neighbours such as two backquoted commands into one node.
            while !reader.rest().is_empty() {
                let (start, mut word) = (reader.at, Word::default());
                if self.unquoted(&mut reader, &mut word).is_none() {
                    self.unknown_syntax(text);
                }
                if !source.slice(start, reader.at).trim().is_empty() {
                    words.push(word);
                }
            }
        }
        words
    }

    /// Reads text in which only `$`, backquotes and backslashes are special.
    pub(super) fn interpolated(&mut self, source: &Source, at: usize, end: usize) -> Word {
        let mut word = Word::default();
        if self.quoted(&mut Reader { source, at, end }, &mut word, None).is_none() {
            self.unknown_syntax(source.slice(at, end));
        }
        word
    }

    fn unquoted(&mut self, reader: &mut Reader, word: &mut Word) -> Option<()> {
        let mut brace = None;
        let mut alternatives = false;
        while let Some(c) = reader.take() {
            match c {
                ' ' | '\t' => break,
                '\\' => reader.take().filter(|c| *c != '\n').into_iter().for_each(|c| word.push(c)),
                '\'' => reader.until('\'', false)?.chars().for_each(|c| word.push(c)),
                '"' => self.quoted(reader, word, Some('"'))?,
                '$' if reader.rest().starts_with('\'') => {
                    reader.take();
                    ansi_c(reader.until('\'', true)?, word);
                }
                '$' if reader.rest().starts_with('"') => {}
                '$' => self.dollar(reader, word, false)?,
                '`' => self.backquoted(reader, word, false)?,
                '<' | '>' if reader.rest().starts_with('(') => {
                    self.substitution(reader)?;
                    word.expand(Shape::Token, true);
                }
                '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')' => return None,
                '*' | '?' => word.glob(),
                '[' if reader.rest().contains(']') => word.glob(),
                '~' if word.text.is_empty() => word.expand(Shape::Token, true),
                '}' if alternatives => {
                    let inside = word.text.split_off(brace.take().unwrap_or_default());
                    let leading = word.text.chars().all(|c| c == UNKNOWN);
                    let empty =
                        inside.contains("{,") || inside.contains(",,") || inside.ends_with(',');
                    word.dashed |= leading && (empty || inside.contains(['-', UNKNOWN]));
                    word.expand(Shape::Token, true);
                    (word.many, alternatives) = (true, false);
                }
                _ => {
                    if c == '{' {
                        brace.get_or_insert(word.text.len());
                    }
                    alternatives |=
                        brace.is_some() && (c == ',' || c == '.' && reader.rest().starts_with('.'));
                    word.push(c);
                }
            }
        }
        Some(())
    }

    fn quoted(&mut self, reader: &mut Reader, word: &mut Word, close: Option<char>) -> Option<()> {
        loop {
            match reader.take() {
                c if c == close => return Some(()),
                None => return None,
                Some('$') => self.dollar(reader, word, true)?,
                Some('`') => self.backquoted(reader, word, true)?,
                Some('\\') => match reader.take()? {
                    '\n' => {}
                    c if "$`\\".contains(c) || Some(c) == close => word.push(c),
                    c => ['\\', c].into_iter().for_each(|c| word.push(c)),
                },
                Some(c) => word.push(c),
            }
        }
    }
}

/// The inside of `$'…'`. A numeric escape can spell any character, so it counts as unknown.
fn ansi_c(text: &str, word: &mut Word) {
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            word.push(c);
            continue;
        }
        match chars.next() {
            Some('n') => word.push('\n'),
            Some('t') => word.push('\t'),
            Some('r') => word.push('\r'),
            Some(c @ ('\\' | '\'' | '"')) => word.push(c),
            _ => word.expand(Shape::Anything, true),
        }
    }
}
