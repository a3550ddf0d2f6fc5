//! `review start`.

use super::execute;
use crate::cli::globals::Globals;
use crate::cli::hosted::StartArgs;
use crate::cli::output::Reply;
use crate::engine::execution::Execution;
use crate::flow::prove::{Difference, Question};
use crate::flow::{lifecycle, panel};
use crate::model::{Error, Result, text};
use crate::process::Cancel;
use crate::run::{Isolation, Options};

pub fn start(
    globals: &Globals,
    StartArgs { base, head, fix, hosted, driver }: StartArgs,
) -> Result<Reply> {
    let (workspace, person) = (globals.workspace()?, globals.person()?);
    let (config, git) = (workspace.config()?, workspace.git()?);
    let change = Difference::of(
        &workspace,
        &config,
        &Question { base: base.as_deref(), head: head.as_deref(), verify: &[] },
    )?;
    let is_here = change.head == git.head()? && change.new == git.snapshot()?;
    if fix && hosted && head.is_some() && !is_here {
        return Err(Error::usage("your agent can fix only what is checked out")
            .hint("Switch to that branch, and leave out --head."));
    }
    let isolation = (fix && !hosted && head.is_some())
        .then(|| Isolation { from: Some(change.head.clone()), ..Isolation::default() });
    let (name, messages) = (
        head.map_or_else(|| git.branch(), Ok)?,
        git.messages(&change.head, std::slice::from_ref(&change.base))?,
    );
    let commits = String::from_iter(
        messages.iter().take(30).map(|it| format!("\n- {}", text::clip(it, 400))),
    );
    let request = lifecycle::Request {
        objective: format!("Review {name}\n{commits}").trim_end().into(),
        workflow: panel::workflow(fix)?,
        options: Options { hosted, driver, jobs: 1, ..Options::default() },
        plan: None,
        isolation,
        panel: Some(panel::on(&workspace, &config, change)?),
    };
    let execution = Execution::start(&workspace, &config, person, &request, Cancel::on_signals()?)?;
    execute::show(globals, "review start", execution)
}
