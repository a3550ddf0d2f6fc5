//! `land`.

use clap::Args;
use serde_json::json;

use super::progress::Progress;
use crate::cli::gates::prove::remarks;
use crate::cli::globals::Globals;
use crate::cli::output::{Format, Reply};
use crate::engine::landing;
use crate::land::{Lander, Landing, Manner};
use crate::model::{Result, text};
use crate::process::Cancel;

#[derive(Args)]
pub struct LandArgs {
    /// What to land, in this order [default: the one run that awaits it]
    #[arg(value_name = "RUN|BRANCH")]
    names: Vec<String>,
    /// Land each run that the inbox shows as ready, passing over any that no longer lands
    #[arg(long, conflicts_with = "names")]
    ready: bool,
    /// Have an agent repair a conflict or a failing merge
    #[arg(long)]
    repair: bool,
    /// Make one commit of each
    #[arg(long)]
    squash: bool,
    /// Land it even though something needs a look
    #[arg(long)]
    accept: bool,
}

pub fn land(globals: &Globals, args: LandArgs) -> Result<Reply> {
    let (workspace, person, cancel) =
        (globals.workspace()?, globals.person()?, Cancel::on_signals()?);
    let config = workspace.config()?;
    let lander = Lander::new(&workspace, &config, &person, &cancel)?;
    let names =
        args.names.iter().map(String::as_str).chain(globals.named().filter(|_| !args.ready));
    let manner = Manner {
        squash: args.squash,
        accept: args.accept,
        repair: args.repair,
        unnamed: args.ready,
    };
    let follow = |run: &mut _| drop(Progress::follow(Format::Text, "land", run));
    Ok(match &landing::land_all(&lander, &Vec::from_iter(names), manner, follow)?[..] {
        [] => Reply::new(json!({ "landings": [] }), "No run is ready; `banyan inbox` says why."),
        landings => reply(landings),
    })
}

/// The data is that of the last, with all of them as `landings`.
fn reply(landings: &[Landing]) -> Reply {
    let text =
        Vec::from_iter(landings.iter().map(|it| describe(it, landings.len() > 1))).join("\n");
    let mut reply = Reply::new(landings.last(), text.trim());
    reply.data["landings"] = json!(landings);
    reply.failing(landings.iter().find_map(|landing| landing.error.clone()))
}

fn describe(landing: &Landing, is_one_of_many: bool) -> String {
    let why = landing.error.as_ref().filter(|_| is_one_of_many);
    let Landing { branch, onto, proof, .. } = landing;
    let mut lines = vec![match &landing.commit {
        Some(commit) => format!("Landed {branch} on {onto}, which is now at {commit:.10}."),
        None => format!("Not landed: {}.", why.map_or(branch, |error| &error.message)),
    }];
    lines.extend(proof.checks.iter().chain(&landing.remarks).map(|line| format!("  {line}")));
    if !landing.deferred.is_empty() {
        lines.push("\nDeferred".into());
        lines.extend(landing.deferred.iter().flat_map(|it| {
            let details = it.details.iter().map(|line| format!("    {line}"));
            [format!("  {}", text::clip(&it.message, 600))].into_iter().chain(details)
        }));
    }
    lines.join("\n") + "\n" + &remarks(proof)
}
