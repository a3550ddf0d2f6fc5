//! Reads JSON or YAML as people type it. A key or a keyword counts in any letter case and with
//! `-`, `_` or nothing between its words, a number or a truth value may be quoted, and a key that
//! is set twice is refused. Each is judged while the parser stands on it, so an error has its line.

use std::collections::HashSet;
use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

type Names = &'static [&'static str];

/// A deserializer, or one of its parts, with the keys that the map being read may have.
pub struct Typed<T>(T, Names);

impl<T> Typed<T> {
    pub fn new(inner: T) -> Self {
        Self(inner, &[])
    }
}

/// The one of `names` that `typed` spells.
fn meant(typed: &str, names: Names) -> Option<&'static str> {
    fn letters(word: &str) -> impl Iterator<Item = char> {
        let joins = |c: char| c.is_whitespace() || c == '-' || c == '_';
        word.chars().filter(move |c| !joins(*c)).map(|c| c.to_ascii_lowercase())
    }
    let exact = names.iter().find(|name| **name == typed);
    exact.or_else(|| names.iter().find(|name| letters(name).eq(letters(typed)))).copied()
}

/// Parses one scalar. The first field says what is expected.
pub struct Scalar<F>(pub &'static str, pub F);

impl<T, F: FnOnce(&str) -> Result<T, String>> Visitor<'_> for Scalar<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.1(text).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<T, E> {
        self.visit_str(&truth.to_string())
    }
}

/// What a visitor that is fed by hand answers, for a `Scalar` to pass on.
fn fed<T>(answer: Result<T, de::value::Error>) -> Result<T, String> {
    answer.map_err(|cause| cause.to_string())
}

macro_rules! pass_on {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method($($name,)* Typed::new(visitor))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Typed<D> {
    type Error = D::Error;

    pass_on! {
        deserialize_any() deserialize_str() deserialize_string() deserialize_option()
        deserialize_seq() deserialize_map() deserialize_newtype_struct(name: &'static str)
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct
        identifier
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_ignored_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: Names,
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(Typed(visitor, keys))
    }

    /// Only variants that carry nothing are read.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        words: Names,
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.0.deserialize_str(Scalar("a keyword", |typed: &str| {
            fed(visitor.visit_enum(StrDeserializer::new(meant(typed, words).unwrap_or(typed))))
        }))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_any(Scalar("true or false", |typed: &str| {
            match (meant(typed, &["true", "yes", "on"]), meant(typed, &["false", "no", "off"])) {
                (None, None) => Err(format!("{typed:?} is neither true nor false")),
                (yes, _) => fed(visitor.visit_bool(yes.is_some())),
            }
        }))
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.deserialize_u64(visitor)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_any(Scalar("a whole number", |typed: &str| match typed.trim().parse() {
            Ok(number) => fed(visitor.visit_u64(number)),
            Err(_) => Err(format!("{typed:?} is not a whole number: write digits alone")),
        }))
    }
}

macro_rules! hand_over {
    ($($method:ident($($name:ident: $type:ty)?))*) => {$(
        fn $method<E: de::Error>(self, $($name: $type)?) -> Result<V::Value, E> {
            self.0.$method($($name)?)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Typed<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.1 {
            [] => self.0.expecting(f),
            keys => write!(f, "keys with values ({})", keys.join(", ")),
        }
    }

    hand_over! {
        visit_bool(truth: bool) visit_i64(number: i64) visit_u64(number: u64) visit_f64(number: f64)
        visit_str(text: &str) visit_none() visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(Typed::new(inner))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.0.visit_newtype_struct(Typed::new(inner))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.0.visit_seq(Typed::new(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, pairs: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(Pairs { pairs, keys: self.1, seen: HashSet::new() })
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Typed<S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, inner: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Typed::new(inner))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Typed<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(Typed::new(seed))
    }
}

impl<'de, T, F: FnOnce(&str) -> Result<T, String>> DeserializeSeed<'de> for Scalar<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, inner: D) -> Result<T, D::Error> {
        inner.deserialize_str(self)
    }
}

struct Pairs<A> {
    pairs: A,
    keys: Names,
    seen: HashSet<String>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Pairs<A> {
    type Error = A::Error;

    /// A key that the user names, such as a profile's, is read in lower case.
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.pairs.next_key_seed(Scalar("a key", |typed: &str| {
            let key = meant(typed, self.keys).map_or_else(|| typed.to_lowercase(), String::from);
            if !self.seen.insert(key.clone()) {
                return Err(format!("`{key}` is set twice: keep one"));
            }
            fed(seed.deserialize(StrDeserializer::new(&key)))
        }))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.pairs.next_value_seed(Typed::new(seed))
    }
}
