//! The command that a contract names to show the thing working.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::document::Unfinished;
use super::runner;
use crate::markdown::{self, Outline};
use crate::model::Argv;
use crate::model::text;

/// The first code block, or else code span, under the Demonstration heading.
pub fn command(source: &str, test_command: Option<&Argv>) -> Result<Argv, Unfinished> {
    let outline = Outline::of(source);
    let at = outline.headings.iter().position(|heading| heading.key.starts_with("demonstration"));
    let line = at.map_or(1, |at| markdown::line_number(source, outline.headings[at].range.start));
    let refuse = |message: String| Unfinished { line, message };
    let (mut block, mut span, mut inside) = (String::new(), None, false);
    for event in Parser::new(at.map_or("", |at| &source[outline.body(at)])) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => inside = true,
            Event::End(TagEnd::CodeBlock) => break,
            Event::Text(text) if inside => block += &text,
            Event::Code(text) => drop(span.get_or_insert(text.to_string())),
            _ => {}
        }
    }
    let typed = Some(block).filter(|block| !block.trim().is_empty()).or(span);
    let typed = typed.ok_or_else(|| {
        refuse("name one command, in code, under a `## Demonstration` heading".into())
    })?;
    let typed = text::with_line_feeds(&typed).replace("\\\n", " ");
    if typed.trim().lines().count() > 1 {
        return Err(refuse(
            "the demonstration is several lines; name one command, or a script".into(),
        ));
    }
    let argv: Argv = typed
        .trim()
        .trim_start_matches("$ ")
        .parse()
        .map_err(|error: crate::model::Error| refuse(error.message))?;
    let program = argv.0.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    match argv.fault() {
        Some(fault) => Err(refuse(fault)),
        None if runner::is_test_runner(&argv) || Some(&argv) == test_command => Err(refuse(
            format!("`{argv}` only runs tests; name a command that uses the thing itself"),
        )),
        None if ["true", "echo", ":", "printf"].contains(&program) => {
            Err(refuse(format!("`{argv}` cannot fail, so it shows nothing")))
        }
        None => Ok(argv),
    }
}
