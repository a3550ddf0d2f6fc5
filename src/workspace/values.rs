//! The kinds of value in the config, each read with a message that says what was expected.

use std::fmt;
use std::time::Duration;

use globset::{Glob, GlobBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use crate::model::{Argv, CURLY_QUOTES, Result, Scalar};

/// Within these, a list of patterns always compiles.
pub(super) const MOST_PATTERNS: usize = 200;
const LONGEST_PATTERN: usize = 256;
const MOST_BRACES: usize = 16;

pub(super) fn glob(pattern: &str) -> Result<Glob, globset::Error> {
    let pattern = pattern.trim().trim_start_matches("./").trim_start_matches('/');
    let whole = if pattern.ends_with('/') { format!("{pattern}**") } else { pattern.into() };
    GlobBuilder::new(&whole).literal_separator(true).build()
}

fn scalar<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    what: &'static str,
    parse: fn(&str) -> Result<T, String>,
) -> Result<T, D::Error> {
    deserializer.deserialize_str(Scalar(what, |text: &str| {
        parse(text).map_err(|why| format!("{text:?} is not {what}: {why}"))
    }))
}

#[derive(Debug, Clone, Copy, JsonSchema)]
pub(super) struct TimeLimit(#[schemars(with = "String")] Duration);

impl TimeLimit {
    pub(super) fn or(set: Option<Self>, minutes: u64) -> Duration {
        set.map_or(Duration::from_secs(60 * minutes), |span| span.0)
    }
}

impl<'de> Deserialize<'de> for TimeLimit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, DURATION, |text| match duration(text)? {
            Duration::ZERO => Err("it must be longer than zero".into()),
            span => Ok(Self(span)),
        })
    }
}

/// A length of time that may be zero.
#[derive(Debug, Clone, Copy, JsonSchema)]
pub(super) struct Wait(#[schemars(with = "String")] pub Duration);

impl<'de> Deserialize<'de> for Wait {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, DURATION, |text| duration(text).map(Self))
    }
}

const DURATION: &str = "a duration such as 90s or 30m";

pub fn duration(text: &str) -> Result<Duration, String> {
    // To humantime, `30M` is thirty months.
    let span =
        humantime::parse_duration(&text.to_lowercase()).map_err(|cause| cause.to_string())?;
    Ok(span.min(Duration::from_secs(u32::MAX.into())))
}

#[derive(Debug, Clone, Copy, JsonSchema)]
pub(super) struct Money(pub f64);

impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, "an amount such as 2.50", |text| amount(text).map(Self))
    }
}

pub fn amount(text: &str) -> Result<f64, String> {
    let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or("give a plain number that is not negative".into())
}

#[derive(Debug, Clone, JsonSchema)]
pub(super) struct Pattern(#[schemars(with = "String")] pub Glob);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, "a path pattern", |text| {
            if text.len() > LONGEST_PATTERN || text.matches('{').count() > MOST_BRACES {
                Err(format!(
                    "the limit is {LONGEST_PATTERN} bytes and {MOST_BRACES} pairs of braces"
                ))
            } else if text.trim().is_empty() || text.starts_with('!') {
                // YAML takes an unquoted `!name` for a tag on an empty text.
                Err("it cannot be empty or start with `!`".into())
            } else if text.starts_with(CURLY_QUOTES) {
                Err("its quotes are curly".into())
            } else {
                glob(text).map(Self).map_err(|cause| cause.kind().to_string())
            }
        })
    }
}

/// A list of words, or one line that is split as a shell would split it.
#[derive(Debug, Clone, JsonSchema)]
pub(super) struct Command(pub Argv);

impl<'de> Deserialize<'de> for Command {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Words;

        fn checked<E: de::Error>(argv: Argv) -> Result<Command, E> {
            let curly = argv.0.iter().find(|word| word.starts_with(CURLY_QUOTES));
            let fault =
                curly.map(|word| format!("the quotes of {word} are curly")).or(argv.fault());
            fault.map_or(Ok(Command(argv)), |fault| Err(E::custom(fault)))
        }

        impl<'de> Visitor<'de> for Words {
            type Value = Command;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a command such as [cargo, test]")
            }

            fn visit_str<E: de::Error>(self, line: &str) -> Result<Command, E> {
                checked(line.parse().map_err(E::custom)?)
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, words: A) -> Result<Command, A::Error> {
                checked(Argv(Vec::deserialize(de::value::SeqAccessDeserializer::new(words))?))
            }
        }

        deserializer.deserialize_any(Words)
    }
}
