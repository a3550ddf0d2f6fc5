//! The frontmatter fields that search uses, read line by line and not as YAML, because a document
//! must be found however invalid it is.

/// A document, split into what search weighs differently.
pub struct SearchFields<'a> {
    /// Each key with each of its values or list items.
    fields: Vec<(&'a str, &'a str)>,
    pub body: &'a str,
    heading: Option<&'a str>,
}

impl<'a> SearchFields<'a> {
    pub fn of(source: &'a str) -> Self {
        let (mut fields, mut key, mut body) = (Vec::new(), "", source);
        let mut lines = crate::markdown::lines(source, 0..source.len())
            .filter(|line| !line.text.trim().is_empty());
        // People put a title or a comment above the frontmatter.
        if lines.by_ref().take(3).any(|line| line.text.trim_end() == "---") {
            for line in lines.take(200) {
                let value = match line.text.split_once(':') {
                    _ if line.text.trim_end() == "---" => {
                        body = &source[line.range.end..];
                        break;
                    }
                    Some((name, value)) if !name.starts_with([' ', '\t', '-', '#']) => {
                        key = name.trim();
                        value
                    }
                    _ => line.text.trim().trim_start_matches("- "),
                };
                let value = without_comment(value);
                let listed = value
                    .trim()
                    .strip_prefix('[')
                    .and_then(|list| list.strip_suffix(']'))
                    .filter(|_| key != "title");
                let items = listed.map_or(vec![value], |list| list.split(',').collect());
                let items = items.into_iter().map(|item| item.trim().trim_matches(['"', '\'']));
                fields.extend(
                    items
                        .filter(|item| !matches!(*item, "" | ">" | ">-" | "|" | "|-"))
                        .map(|item| (key, item)),
                );
            }
        }
        let heading =
            |text: &'a str, most| text.lines().take(most).find_map(|line| line.strip_prefix("# "));
        Self { fields, body, heading: heading(body, 20).or(heading(source, 2)) }
    }

    pub fn values(&self, key: &str) -> impl Iterator<Item = &'a str> {
        self.fields
            .iter()
            .filter(move |(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, value)| *value)
    }

    pub fn title(&self) -> Option<&'a str> {
        self.values("title").next().or(self.heading)
    }
}

/// Drops a comment after a quoted value, a list or a single word. After several bare words, as in
/// `Crash in PR #685`, the author meant it as text.
fn without_comment(value: &str) -> &str {
    let is_whole = |kept: &&str| match kept.chars().next() {
        Some(quote @ ('"' | '\'')) => kept.len() > 1 && kept.ends_with(quote),
        Some('[') => kept.ends_with(']'),
        _ => !kept.contains(' '),
    };
    value.match_indices(" #").map(|(at, _)| value[..at].trim()).find(is_whole).unwrap_or(value)
}
