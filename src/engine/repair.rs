//! `land --repair`: a merge that conflicts or fails is given to an agent, and then landed.

use super::execution::Execution;
use crate::flow::repair;
use crate::land::source::Source;
use crate::land::{Lander, Landing, Manner};
use crate::model::{Error, Result};
use crate::run::Run;

/// `follow` is given the repair's run before that starts.
pub fn land(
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
