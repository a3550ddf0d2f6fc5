//! Names that become file names. Parsing one proves that it cannot leave its directory.

use std::fmt;
use std::str::FromStr;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Error, Result, Scalar};

/// Declares a checked name. Letter case never tells two names apart, because people and some
/// file systems do not. `$tidy` is applied to one that is read from a file.
macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $what:literal, $tidy:expr, $valid:expr, $rule:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Serialize, JsonSchema)]
        #[schemars(inline)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }

            pub fn is(&self, other: &str) -> bool {
                self.0.eq_ignore_ascii_case(other)
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                if $valid(&text) {
                    return Ok(Self(text));
                }
                Err(Error::usage(format!("{text:?} is not a valid {}: use {}", $what, $rule)))
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Scalar("a name in quotes", |text: &str| {
                    Self::try_from($tidy(text.trim())).map_err(|error| error.message)
                }))
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                text.to_owned().try_into()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.is(other.as_str())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

fn is_word(text: &str, longest: usize) -> bool {
    text.len() <= longest
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        && !text.contains("..")
}

fn is_slug(text: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    text.len() <= 200 && text.split('-').all(is_part)
}

name!(
    /// Whoever writes to a run: the trunk, a lead or a child.
    Actor, "actor name", str::to_owned, |text| is_word(text, 160),
    "up to 160 letters, digits, '.', '_' and '-', starting with a letter or digit"
);
name!(
    /// Names a unit within its run, such as `U1`.
    UnitId,
    "unit id",
    str::to_owned,
    |text| is_word(text, 64),
    "up to 64 letters, digits, '.', '_' and '-', starting with a letter or digit"
);
name!(
    /// Names a step, a workflow or a profile, or ends a run's id.
    Slug,
    "slug",
    str::to_ascii_lowercase,
    is_slug,
    "up to 200 lower-case letters and digits joined by single hyphens, such as add-oauth-login"
);

impl Actor {
    pub fn trunk() -> Self {
        Self("trunk".into())
    }

    /// Banyan itself, as the author of what it observed.
    pub fn banyan() -> Self {
        Self("banyan".into())
    }

    pub fn is_trunk(&self) -> bool {
        self.is("trunk")
    }
}

impl Slug {
    /// The first few words of `text`.
    pub fn of(text: &str) -> Self {
        let mut slug = String::new();
        for word in text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()) {
            if slug.len() + word.len() > 40 {
                break;
            }
            slug.extend([word, "-"]);
        }
        slug.pop();
        Self(if slug.is_empty() { "run".into() } else { slug.to_ascii_lowercase() })
    }
}

/// `<date>-<NNN>-<slug>`. Ids sort oldest first, past 999 too.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunId {
    pub date: NaiveDate,
    pub number: u64,
    text: String,
}

impl RunId {
    pub fn new(date: NaiveDate, number: u64, slug: &Slug) -> Self {
        Self { date, number, text: format!("{date}-{number:03}-{slug}") }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let date = text.get(..10)?.parse().ok()?;
        let (number, slug) = text.get(10..)?.strip_prefix('-')?.split_once('-')?;
        let valid = number.len() >= 3 && number.bytes().all(|b| b.is_ascii_digit());
        let number = number.parse().ok()?;
        (valid && is_slug(slug)).then(|| Self { date, number, text: text.into() })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn slug(&self) -> &str {
        self.text[11..].split_once('-').map_or("", |(_, slug)| slug)
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}
