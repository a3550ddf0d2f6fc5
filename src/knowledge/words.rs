//! Text as search terms. `refreshToken`, `refresh_token` and `auth/refresh.rs` all yield `refresh`.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

/// Longer than any word, so a hash or a blob costs nothing.
const LONGEST: usize = 48;
const STOP_WORDS: &str = "a about after all also an and any are as at be because been but by can could did do does for \
    from had has have how i if in into is it its just me my of on or our should so some than that the their them then \
    there these they this to too us very was we were what when where which while who why will with would you your";

/// Calls `emit` with each word, and with each part of a word in camel case.
fn each_word(text: &str, emit: &mut impl FnMut(&str)) {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() {
        let (start, mut plain) = (at, true);
        while at < bytes.len() && (bytes[at].is_ascii_alphanumeric() || !bytes[at].is_ascii()) {
            plain &= bytes[at].is_ascii_lowercase() || at == start && bytes[at].is_ascii();
            at += 1;
        }
        match &text[start..at] {
            "" => {}
            word if plain => emit(word),
            mixed => {
                mixed.split(|c: char| !c.is_alphanumeric()).for_each(|word| each_part(word, emit))
            }
        }
        at += 1;
    }
}

fn each_part(word: &str, emit: &mut impl FnMut(&str)) {
    // Scripts that put no spaces between words are matched a character at a time.
    let unspaced = |c: char| ('\u{3040}'..='\u{9fff}').contains(&c);
    let (mut start, mut previous) = (0, ' ');
    for (at, c) in word.char_indices() {
        let before_lower = || {
            word[at + c.len_utf8()..].chars().take(2).filter(|next| next.is_lowercase()).count()
                == 2
        };
        let hump = c.is_uppercase() && (!previous.is_uppercase() || before_lower());
        if at > 0 && (hump || unspaced(c) || unspaced(previous)) {
            emit(&word[start..at]);
            start = at;
        }
        previous = c;
    }
    if start > 0 {
        emit(&word[start..]);
    }
    if !word.is_empty() {
        emit(word);
    }
}

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(&word.to_lowercase()).into_owned()
}

/// The stems of all but the commonest words, in order.
pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    each_word(text, &mut |word| {
        if word.len() <= LONGEST
            && !STOP_WORDS.split(' ').any(|common| common.eq_ignore_ascii_case(word))
        {
            terms.push(stem(word));
        }
    });
    terms
}

/// Counts a query's terms in text. Stemming is what makes a scan slow, so only words that begin
/// like a term are stemmed, and each of those once.
pub struct Counter<'a> {
    terms: &'a [String],
    /// By a hash of a word's first letters: whether some term begins so.
    begins: Box<[bool; 1 << 15]>,
    seen: HashMap<String, Option<usize>>,
}

impl<'a> Counter<'a> {
    pub fn new(terms: &'a [String]) -> Self {
        let mut begins = Box::new([false; 1 << 15]);
        for term in terms.iter().filter(|term| term.is_ascii()) {
            // A stem's last letter may not be the word's: `tri` is `try`.
            let key = beginning(term);
            begins[key] = true;
            if term.len() <= 3 {
                begins[key & !31..=key | 31].fill(true);
            }
        }
        Self { terms, begins, seen: HashMap::new() }
    }

    /// Adds `weight` to `counts` for each occurrence of a term, and returns the number of words.
    pub fn count(&mut self, text: &str, weight: f32, counts: &mut [f32]) -> usize {
        let mut words = 0;
        each_word(text, &mut |word| {
            words += 1;
            if word.len() > LONGEST || !self.begins[beginning(word)] && word.is_ascii() {
                return;
            }
            let term = self.seen.get(word).copied().unwrap_or_else(|| {
                let stem = stem(word);
                *self
                    .seen
                    .entry(word.into())
                    .or_insert(self.terms.iter().position(|term| *term == stem))
            });
            if let Some(term) = term {
                counts[term] += weight;
            }
        });
        words
    }
}

/// Five bits of each of the first three bytes, which leaves letter case out.
fn beginning(word: &str) -> usize {
    let bits = |at: usize| usize::from(word.as_bytes().get(at).map_or(0, |byte| byte & 31));
    bits(0) << 10 | bits(1) << 5 | bits(2)
}
