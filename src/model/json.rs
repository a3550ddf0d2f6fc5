//! Reads the one JSON value of a file that a person or a model wrote.

use serde::de::DeserializeOwned;

use super::Fault;
use super::typed::Typed;

/// The value may stand under a title or in a fence. What is above it becomes blank lines, so that
/// an error names the file's own line.
pub fn read<T: DeserializeOwned>(source: &str) -> Result<T, String> {
    let opens = |line: &str| line.trim_start().starts_with(['{', '[']);
    let above = source.split_inclusive('\n').take_while(|line| !opens(line));
    let (lines, start) = above.fold((0, 0), |(lines, at), line| (lines + 1, at + line.len()));
    if start == source.len() {
        return Err("it holds no JSON object: start a line with its `{`".into());
    }
    let body = "\n".repeat(lines) + &source[start..];
    let explain = |cause: serde_json::Error| {
        let said = match cause.is_data() {
            true => cause.to_string(),
            false => format!("it is not JSON: {cause}"),
        };
        match said.as_str() {
            _ if cause.is_data() => Fault::explained("", 1, &said, |_| None).message,
            _ if cause.is_eof() => said + "; the file is cut short, or a bracket is not closed",
            _ if said.contains("trailing comma") => said + "; remove the comma before it",
            _ if said.contains("recursion limit") => said + "; it may nest 127 levels deep",
            _ => Fault::explained(&body, cause.line(), &said, slip).message,
        }
    };
    let mut parser = serde_json::Deserializer::from_str(&body);
    let value = T::deserialize(Typed::new(&mut parser)).map_err(explain)?;
    let end = parser.into_iter::<serde::de::IgnoredAny>().byte_offset();
    let rest = body[end..].trim_start();
    let is_another = |line: &str| line.trim_start().starts_with('{');
    if rest.is_empty() || rest.starts_with(['`', '~']) && !rest.lines().any(is_another) {
        return Ok(value);
    }
    let line = body[..body.len() - rest.len()].matches('\n').count() + 1;
    Err(format!("more follows the JSON from line {line}; a file holds one object"))
}

fn slip(line: &str) -> Option<&'static str> {
    let typed = line.trim_start();
    if typed.starts_with(['/', '#']) || typed.contains(" // ") || typed.contains(" /* ") {
        Some("JSON has no comments, so remove this one")
    } else {
        (typed.starts_with('\'') || typed.contains("{'") || typed.contains(": '"))
            .then_some("use double quotes")
    }
}
