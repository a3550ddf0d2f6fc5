//! `review start`.

use super::execute;
use crate::cli::globals::Globals;
use crate::cli::hosted::StartArgs;
use crate::cli::output::Reply;
use crate::engine::execution::Execution;
use crate::flow::asked_review;
use crate::flow::prove::Question;
use crate::model::Result;
use crate::process::Cancel;
use crate::run::Options;

pub fn start(
    globals: &Globals,
    StartArgs { base, head, fix, hosted, driver }: StartArgs,
) -> Result<Reply> {
    let (workspace, person) = (globals.workspace()?, globals.person()?);
    let config = workspace.config()?;
    let question = Question { base: base.as_deref(), head: head.as_deref(), verify: &[] };
    let options = Options { hosted, driver, jobs: 1, ..Options::default() };
    let request = asked_review::request(&workspace, &config, &question, fix, options)?;
    let execution = Execution::start(&workspace, &config, person, &request, Cancel::on_signals()?)?;
    execute::show(globals, "review start", execution)
}
