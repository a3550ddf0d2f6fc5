//! A brief whose cited files and lines exist.

use super::{Form, Kind, Output};
use crate::flow::outputs::{self, pass, refuse};
use crate::fs;
use crate::gate::brief::{self, Brief, Citation};
use crate::gate::document::Unfinished;
use crate::gate::review::Subject;
use crate::model::{Actor, Result};
use crate::run::{Context, Tx};

pub const KIND: Kind = Kind {
    system: include_str!("../../../references/prompts/researcher.md"),
    output: Some(Output {
        form: Form::Brief,
        subject: Subject::Research,
        submit,
        ..Output::MARKDOWN
    }),
    pass: |_, _| Ok(()),
};

fn submit(context: &Context, tx: &mut Tx, at: usize, author: &Actor, source: &str) -> Result<()> {
    let brief =
        check(context, tx.state.flow()?.workflow.steps[at].output_path()?.as_str(), source)?;
    outputs::accept(tx, at, author, &brief, None)
}

/// A brief arrives as Markdown or as the JSON of `submit_brief`, and is stored as Markdown.
pub fn check(context: &Context, name: &str, source: &str) -> Result<String> {
    let source = match source.trim_start().starts_with('{') {
        true => serde_json::from_str::<Brief>(source)
            .map_err(|cause| refuse(name, &cause.to_string()))?
            .to_markdown(),
        false => source.to_owned(),
    };
    pass(name, &source, citation_faults(context, &source))
}

pub fn citation_faults(context: &Context, source: &str) -> Vec<Unfinished> {
    let top = fs::resolve(context.git.top());
    let fault = |citation: Citation| {
        let path = fs::resolve(&top.join(&citation.path));
        let message = if !path.starts_with(&top) || !path.exists() {
            format!("it cites {}, which does not exist in this repository", citation.path)
        } else {
            let cited = citation.cited_line?;
            let lines = fs::read_bytes(&path, 64 * fs::MIB)
                .map_or(0, |bytes| bytes.split_inclusive(|&byte| byte == b'\n').count());
            (cited == 0 || cited > lines).then(|| {
                format!("it cites {}:{cited}, but that file has {lines} lines", citation.path)
            })?
        };
        Some(Unfinished { line: citation.line, message })
    };
    brief::citations(source).into_iter().filter_map(fault).collect()
}
