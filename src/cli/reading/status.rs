//! `status` and `show`.

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::{self, Reply};
use crate::cli::render;
use crate::flow::advice::{self, Next};
use crate::flow::shown::shown;
use crate::model::Result;
use crate::run::{Context, Intent, Run};
use crate::view::overview::{self, Overview};
use crate::workspace::Workspace;

pub fn status(globals: &Globals) -> Result<Reply> {
    // A branch can be landed where there is no run at all.
    let (workspace, run) = globals.select(Intent::Read).map_err(|error| {
        match globals.workspace().ok().as_ref().and_then(crate::land::intent::interrupted) {
            Some(words) => error.hint(format!("But {words}.")),
            None => error,
        }
    })?;
    let view = overview::overview(&workspace, &run)?;
    Ok(Reply::new(&view, render::status(&view)).next(next(globals, &workspace, &run, &view)?))
}

pub fn show(globals: &Globals) -> Result<Reply> {
    let (workspace, run) = globals.select(Intent::Read)?;
    let (view, ledger) = (overview::overview(&workspace, &run)?, run.ledger()?);
    let waiting = view.waiting.as_ref().map(|on| {
        Ok(render::waiting(
            on,
            shown(&Context::new(&workspace, run.clone(), Default::default())?)?.as_deref(),
        ))
    });
    let waiting = waiting.transpose()?.unwrap_or_default();
    let text = format!(
        "{}\n\nStatus: {}\n{}\n{waiting}",
        output::markdown(ledger.trim_end()),
        view.status,
        render::steps(&view)
    );
    let mut reply = Reply::new(&view, text).next(next(globals, &workspace, &run, &view)?);
    reply.data["ledger"] = ledger.into();
    reply.data["receipts"] =
        json!(run.state()?.units.iter().flat_map(|unit| &unit.receipts).collect::<Vec<_>>());
    Ok(reply)
}

fn next(
    globals: &Globals,
    workspace: &Workspace,
    run: &Run,
    view: &Overview,
) -> Result<Option<Next>> {
    let Some(actor) = globals.actor().ok().filter(|it| !it.is_trunk()) else {
        return Ok(view.next.clone());
    };
    Ok(advice::for_actor(
        run,
        &*run.state()?,
        &workspace.config().unwrap_or_default(),
        &actor,
        None,
    ))
}
