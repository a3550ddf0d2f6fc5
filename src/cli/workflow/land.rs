//! `land`.

use clap::Args;

use crate::cli::gates::prove::remarks;
use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::land::source::Source;
use crate::land::{Lander, Landing, Manner};
use crate::model::{Result, text};
use crate::process::Cancel;

#[derive(Args)]
pub struct LandArgs {
    /// What to land, in this order [default: the one run that awaits it]
    #[arg(value_name = "RUN|BRANCH")]
    names: Vec<String>,
    /// Make one commit of each
    #[arg(long)]
    squash: bool,
    /// Land it although something needs a look, which you have had
    #[arg(long)]
    accept: bool,
}

pub fn land(globals: &Globals, args: LandArgs) -> Result<Reply> {
    let (workspace, person, cancel) =
        (globals.workspace()?, globals.person()?, Cancel::on_signals()?);
    let config = workspace.config()?;
    let lander = Lander::new(&workspace, &config, &person, &cancel)?;
    let mut landings = Vec::from_iter(lander.finish_interrupted()?);
    let names = args.names.iter().map(String::as_str).chain(globals.named());
    let mut sources =
        names.map(|name| Source::named(&workspace, name)).collect::<Result<Vec<_>>>()?;
    if sources.is_empty() && landings.is_empty() {
        sources.push(Source::only(&workspace)?);
    }
    sources.retain(|source| landings.iter().all(|done| done.branch != source.name));
    for mut source in sources {
        landings
            .push(lander.land(&mut source, Manner { squash: args.squash, accept: args.accept }));
        if landings.iter().any(|landing| !landing.landed) {
            break;
        }
    }
    Ok(reply(&landings))
}

/// The data is that of the last, with all of them as `landings`.
fn reply(landings: &[Landing]) -> Reply {
    let text = Vec::from_iter(landings.iter().map(describe)).join("\n");
    let mut reply = Reply::new(landings.last(), text.trim());
    reply.data["landings"] = serde_json::json!(landings);
    reply.failing(landings.iter().find_map(|landing| landing.error.clone()))
}

fn describe(landing: &Landing) -> String {
    let Landing { branch, onto, proof, .. } = landing;
    let mut lines = vec![match &landing.commit {
        Some(commit) => format!("Landed {branch} on {onto}, which is now at {commit:.10}."),
        None => format!("Not landed: {branch}."),
    }];
    lines.extend(proof.checks.iter().chain(&landing.remarks).map(|line| format!("  {line}")));
    if !landing.deferred.is_empty() {
        lines.push("\nDeferred".into());
        lines.extend(
            landing.deferred.iter().map(|it| format!("  {}", text::clip(&it.message, 600))),
        );
    }
    lines.join("\n") + "\n" + &remarks(proof)
}
