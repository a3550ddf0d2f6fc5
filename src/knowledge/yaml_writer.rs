//! Writes YAML that every parser reads the same, under the rules of 1.1 as well as 1.2.

use serde_json::Value;

const NOT_TEXT: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// One key, with its line end.
pub fn field(key: &str, value: &Value) -> String {
    match value {
        Value::Array(items) if !items.is_empty() => {
            let items: String =
                items.iter().map(|item| format!("  - {}\n", inline(item))).collect();
            format!("{}:\n{items}", text(key))
        }
        _ => format!("{}: {}\n", text(key), inline(value)),
    }
}

/// Whether some parser takes this word, unquoted, for a truth value or for nothing.
pub fn is_not_text(word: &str) -> bool {
    NOT_TEXT.iter().any(|reserved| reserved.eq_ignore_ascii_case(word))
}

pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".into(),
        // YAML 1.1 breaks lines at some of these, and no version allows the rest.
        _ if c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c) => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn text(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_lowercase() || "_-".contains(c));
    if is_word && !is_not_text(text) { text.into() } else { quoted(text) }
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(words) => text(words),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(pairs) => {
            let pairs =
                pairs.iter().map(|(key, value)| format!("{}: {}", text(key), inline(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        // YAML 1.1 reads `1e21` as text, so a fraction is written out, with its point.
        Value::Number(number) if number.is_f64() => {
            let digits = number.as_f64().unwrap_or_default().to_string();
            if digits.contains('.') { digits } else { digits + ".0" }
        }
        other => other.to_string(),
    }
}
