//! Copies a run's design and plan to `.banyan/plans/`, where they are committed with the code.

use super::kinds::{self, Form};
use super::outputs;
use crate::model::Result;
use crate::run::{Context, Flow};
use crate::{fs, markdown};

pub fn store(context: &Context, flow: &Flow, at: usize) -> Result<()> {
    let mut stored = Vec::new();
    for source in
        flow.workflow.steps[at].archive.iter().filter_map(|id| flow.workflow.position(id.as_str()))
    {
        let step = &flow.workflow.steps[source];
        let Some(mut text) = outputs::text(context, flow, source)? else { continue };
        let output = kinds::output_of(step.kind);
        if output.form == Form::Plan {
            text = format!("# Plan\n\n{}\n", (output.readable)(context, flow, text));
        }
        let stem =
            std::path::Path::new(step.output_path()?.as_str()).file_stem().unwrap_or_default();
        let path = format!(".banyan/plans/{}-{}.md", context.run.id, stem.to_string_lossy());
        fs::replace(&context.git.top().join(&path), text.as_bytes())?;
        stored.push(markdown::code(path));
    }
    if stored.is_empty() {
        Ok(())
    } else {
        context.run.note(format!("archived {}", stored.join(", ")))
    }
}
