//! A Markdown document. Its step may write source too, and the units must then pass again.

use super::{AUTHOR, Kind, Output};
use crate::model::Result;
use crate::proof::combined;
use crate::run::Context;

pub const KIND: Kind = Kind { system: AUTHOR, output: Some(Output::MARKDOWN), pass };

fn pass(context: &Context, at: usize) -> Result<()> {
    match context.run.state()?.flow()?.workflow.steps[at].files.is_empty() {
        true => Ok(()),
        false => combined::check_again(context),
    }
}
