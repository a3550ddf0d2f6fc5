//! What `land` takes, and in which order. With `--repair`, a merge that conflicts or fails is given to
//! an agent, and then landed.

use super::execution::Execution;
use super::shunt;
use crate::flow::repair;
use crate::land::source::Source;
use crate::land::{Lander, Landing, Manner};
use crate::model::{Error, Result};
use crate::run::Run;
use crate::view::inbox::{self, Tray};

/// First a landing that was cut short, then those named, or all that are ready. `follow` is given a
/// repair's run before that starts. Nothing is returned only when none is ready.
pub fn land_all(
    lander: &Lander,
    names: &[&str],
    manner: Manner,
    follow: impl Fn(&mut Run),
) -> Result<Vec<Landing>> {
    let workspace = lander.workspace;
    let mut landings = Vec::from_iter(lander.finish_interrupted()?);
    let mut ready = if manner.unnamed { inbox::gather(workspace)? } else { Vec::new() };
    ready.retain(|entry| entry.state == Tray::Ready);
    let names = names.iter().copied().chain(ready.iter().map(|entry| entry.run_id.as_str()));
    let mut sources =
        names.map(|name| Source::named(workspace, name)).collect::<Result<Vec<_>>>()?;
    if sources.is_empty() && landings.is_empty() && !manner.unnamed {
        lander.require_none_interrupted()?;
        sources.push(Source::only(workspace)?);
    }
    sources.retain(|source| landings.iter().all(|done| done.branch != source.name));
    for mut source in sources {
        let landing = land(lander, &mut source, manner, &follow);
        if let Some(run) = &source.run {
            let is_first = || {
                inbox::gather(workspace)
                    .is_ok_and(|all| all.first().is_some_and(|it| it.run_id == run.id.as_str()))
            };
            shunt::record_refusal(run, &landing, manner.unnamed || !landing.landed && is_first())?;
        }
        let goes_on = landing.landed || manner.unnamed && !lander.cancel.is_cancelled();
        landings.push(landing);
        if !goes_on {
            break;
        }
    }
    Ok(landings)
}

fn land(
    lander: &Lander,
    source: &mut Source,
    manner: Manner,
    follow: impl FnOnce(&mut Run),
) -> Landing {
    let mut landing = lander.land(source, manner);
    let Some(clash) = landing.clash.take().filter(|_| manner.repair) else { return landing };
    let Lander { workspace, config, person, cancel, .. } = *lander;
    let mend = || -> Result<Source> {
        let request = repair::request(workspace, config, source, &clash, false)?;
        let mut execution =
            Execution::start(workspace, config, person.clone(), &request, cancel.clone())?;
        repair::attach(workspace, source, &execution.context.run)?;
        follow(&mut execution.context.run);
        execution.go_on()?;
        let repaired = Source::of(&workspace.git()?, execution.context.run.clone())?;
        Ok(Source { objective: source.objective.clone(), ..repaired })
    };
    match mend() {
        Ok(mut repaired) => lander.land_repair(&mut repaired, landing.run_id, manner),
        Err(error) => {
            let message = format!("{}, and its repair stopped: {error}", clash.describe());
            Landing { error: Some(Error { message, ..error }), ..landing }
        }
    }
}
