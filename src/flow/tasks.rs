//! Reads a list of tasks as people write one. Markdown's own rules would take detail that is
//! indented a space too little for a task, so this goes by the lines.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::{Error, Result, text};

const MOST_TASKS: usize = 500;

/// A marker, a checkbox or both; what is in the box; and the text.
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    let marker = r"(?:[-*+•–]|[0-9]{1,4}[.)])";
    Regex::new(&format!(r"^(?:(?:{marker}\s*)?\[(.?)\](?:\s+|$)|{marker}(?:\s+|$))(.*)$"))
        .expect("the pattern is valid")
});
static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?ms)\A---\n\w[\w -]*:.*?^---$|^\s*<!--.*?-->").expect("the pattern is valid")
});

struct Item {
    indent: usize,
    is_ticked: bool,
    title: String,
    detail: Vec<String>,
}

/// The objective of each unticked top-level item: its line, and all that stands under it.
pub fn parse(source: &str) -> Result<Vec<String>> {
    let source = text::with_line_feeds(source).replace('\u{a0}', " ");
    let (mut items, mut is_open, mut follows_text) = (Vec::<Item>::new(), false, false);
    let mut fence: Option<String> = None;
    for line in HIDDEN.replace_all(&source, "").lines() {
        let text = line.trim();
        let indent = crate::markdown::indent(line);
        let is_code = fence.is_some();
        let open = items.last_mut().filter(|_| is_open);
        let is_under = open.as_ref().is_some_and(|item| indent > item.indent + 1);
        let is_rule = text.len() > 2 && text.chars().all(|c| "-*_= ".contains(c));
        let is_heading = is_rule || text.trim_start_matches('#').starts_with(' ');
        match (ITEM.captures(text).filter(|_| !is_code && !is_under && !is_rule), open) {
            (Some(found), _) => {
                let is_ticked = found.get(1).is_some_and(|mark| !mark.as_str().trim().is_empty());
                items.push(Item { indent, is_ticked, title: found[2].into(), detail: Vec::new() });
                is_open = true;
            }
            (None, Some(item))
                if is_code || is_under || text.is_empty() || follows_text && !is_heading =>
            {
                item.detail.push(" ".repeat(indent) + text)
            }
            (None, _) => is_open = false,
        }
        follows_text = !text.is_empty();
        let marks = String::from_iter(text.chars().take_while(|c| matches!(c, '`' | '~')));
        fence = match fence {
            Some(opening) => Some(opening).filter(|it| !(text == marks && marks.starts_with(it))),
            None => Some(marks).filter(|it| it.len() > 2 && !text[it.len()..].contains('`')),
        };
    }
    let refuse = |why: &str| {
        Error::usage(format!("the file {why}"))
            .hint("Write each task as an item of a list, such as `- [ ] Add mul`.")
    };
    if items.is_empty() {
        return Err(refuse("has no list"));
    }
    let tasks = items.iter().filter(|item| !item.is_ticked).map(Item::objective);
    match Vec::from_iter(tasks.filter(|task| !task.is_empty())) {
        tasks if tasks.len() > MOST_TASKS => {
            Err(refuse(&format!("has more tasks than the limit of {MOST_TASKS}")))
        }
        tasks => Ok(tasks),
    }
}

impl Item {
    fn objective(&self) -> String {
        let written = self.detail.iter().filter(|line| !line.trim().is_empty());
        let margin = written.map(|line| line.len() - line.trim_start().len()).min().unwrap_or(0);
        let detail =
            self.detail.iter().map(|line| line.get(margin..).unwrap_or_default().trim_end());
        Vec::from_iter([&*self.title].into_iter().chain(detail)).join("\n").trim().into()
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_list_is_read_as_its_writer_meant_it() {
        for source in [
            "- Add mul\n  - with a test\n- Add pow\n",
            "# Tonight\r\n\r\nSome words.\r\n\r\n* [ ] Add mul\r\n\t- with a test\r\n* [X] Old\r\n  - [ ] its part\r\n\r\n## More\r\n* [] Add pow",
            "1. Add mul\n  - with a test\n\n---\n 2) Add pow\n\nThat is all.\n",
            "---\ntags:\n- work\n---\n[ ] Add mul\n    - with a test\n<!--\n- Later\n-->\n-[ ] Add pow\n- \n",
            "```\n- no task\n```\n\n    • Add mul\n      - with a test\n    • Add pow\n",
        ] {
            assert_eq!(parse(source).unwrap(), ["Add mul\n- with a test", "Add pow"], "{source}");
        }
    }

    #[test]
    fn code_and_wrapped_lines_stay_with_their_task() {
        let tasks =
            parse("- Mend this\nerror:\n```\n- a\n\n# b\n```\n- [the docs](x) too\n").unwrap();
        assert_eq!(tasks, ["Mend this\nerror:\n```\n- a\n\n# b\n```", "[the docs](x) too"]);
        assert!(parse("Add mul\nAdd pow\n").unwrap_err().message.contains("no list"));
    }
}
