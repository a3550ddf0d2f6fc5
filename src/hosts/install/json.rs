//! Adds and removes members of a JSON text by splicing, so that every other byte stays. Removing
//! what was added gives the old text back.

use std::fmt;
use std::ops::Range;

use serde::Serialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::value::RawValue;

type JsonResult<T, E = serde_json::Error> = std::result::Result<T, E>;

/// Members in source order, repeated keys included. An array's keys are its indices.
struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> JsonResult<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> JsonResult<Self::Value, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose()).enumerate();
        items.map(|(at, item)| Ok((at.to_string(), item?))).collect()
    }
}

struct Container {
    /// Between the brackets.
    inside: Range<usize>,
    /// Each member's key, and where its value is.
    members: Vec<(String, Range<usize>)>,
}

impl Container {
    fn at(text: &str, path: &[&str]) -> JsonResult<Self> {
        let mut found = Self::read(text, text.trim_start_matches('\u{feff}').trim())?;
        for key in path {
            found = Self::read(text, &text[found.members[found.position(key)?].1.clone()])?;
        }
        Ok(found)
    }

    fn read(text: &str, part: &str) -> JsonResult<Self> {
        let range = |part: &str| {
            let start = part.as_ptr() as usize - text.as_ptr() as usize;
            start..start + part.len()
        };
        let members = serde_json::Deserializer::from_str(part).deserialize_any(Members)?;
        Ok(Self {
            inside: range(&part[1..part.len() - 1]),
            members: members.into_iter().map(|(key, value)| (key, range(value.get()))).collect(),
        })
    }

    /// Of a repeated key the last counts, as it does for the hosts.
    fn position(&self, key: &str) -> JsonResult<usize> {
        let found = self.members.iter().rposition(|(name, _)| name == key);
        found.ok_or_else(|| serde::de::Error::custom(format!("{key} is missing")))
    }
}

/// The white space that opens the line around `at`.
fn indentation(text: &str, at: usize) -> &str {
    let line = &text[text[..at].rfind('\n').map_or(0, |end| end + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Appends to the object (with `key`) or the array at `path`, in the layout around it.
pub fn push(text: &mut String, path: &[&str], key: Option<&str>, value: &Value) -> JsonResult<()> {
    let (top, Container { inside, members }) =
        (Container::at(text, &[])?, Container::at(text, path)?);
    let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
    let last = members.last().map(|(_, value)| value.clone());
    let (range, new) = match last {
        Some(last) if !text[inside.start..last.start].contains('\n') => {
            (last.end..last.end, format!(", {key}{value}"))
        }
        _ => {
            let step = top.members.first().map(|(_, value)| indentation(text, value.start));
            let step = step.filter(|step| !step.is_empty()).unwrap_or("  ");
            let mut pretty = Vec::new();
            let layout = PrettyFormatter::with_indent(step.as_bytes());
            value.serialize(&mut Serializer::with_formatter(&mut pretty, layout))?;
            let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
            let outer = format!("{line_end}{}", indentation(text, inside.start));
            let member = format!("\n{key}{}", String::from_utf8_lossy(&pretty))
                .replace('\n', &format!("{outer}{step}"));
            match last {
                Some(last) => (last.end..last.end, format!(",{member}")),
                None => (inside, member + &outer),
            }
        }
    };
    text.replace_range(range, &new);
    Ok(())
}

/// Removes the member `key` of the object or array at `path`.
pub fn remove(text: &mut String, path: &[&str], key: &str) -> JsonResult<()> {
    let container = Container::at(text, path)?;
    let at = container.position(key)?;
    let Container { inside, members } = container;
    let end = members[at].1.end;
    let range = match at {
        _ if members.len() == 1 => inside,
        0 => inside.start..end + text[end..].find(',').map_or(0, |comma| comma + 1),
        _ => members[at - 1].1.end..end,
    };
    text.replace_range(range, "");
    Ok(())
}
