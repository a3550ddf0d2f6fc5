//! What a hosted agent is told to do next.

use std::collections::BTreeMap;

use super::overview::{self, Overview};
use crate::flow::review::{self, Target};
use crate::flow::steps::{self, Need};
use crate::flow::{advice, handover, panel, prompt};
use crate::model::{Actor, Result};
use crate::proof::worktrees;
use crate::run::{Context, Panel, State, Unit};

/// Where a run stands, and all that its agent needs for the next piece of work.
pub struct Briefing {
    pub view: Overview,
    /// Empty when the run needs nothing of an agent.
    pub instructions: String,
    /// The file that the agent is to write, if any.
    pub output: Option<String>,
}

pub fn of(context: &Context, actor: &Actor) -> Result<Briefing> {
    let (state, config) = (context.run.state()?, &context.config);
    let mut view = overview::overview(&context.workspace, &context.run)?;
    view.next = advice::for_actor(&context.run, &state, config, actor, None);
    let has_one_task = handover::has_one_task(&state, actor);
    let need = if has_one_task {
        steps::need_of(&state, config, actor)
    } else {
        steps::need(&state, config)
    };
    let mut output = None;
    let instructions = match &need.filter(|_| state.is_hosted() && !view.status.is_stopped()) {
        Some(need) if need.unit().is_some() && state.jobs() > 1 && !has_one_task => {
            for_lead(context, &state, actor)
        }
        Some(Need::Output(at)) => {
            let step = &state.flow()?.workflow.steps[*at];
            let path = output.insert(context.run.path(step.output_path()?)?.display().to_string());
            step_instructions(context, &state, *at, path)?
        }
        Some(Need::Review(target)) => {
            for_reviewer(context, &state, target, Some(actor).filter(|_| has_one_task))?
        }
        Some(Need::Panel) => {
            let brief =
                |seat| Ok(format!("\n- {}", context.run.path(&Panel::brief(seat)?)?.display()));
            let briefs: Result<String> =
                panel::open_seats(state.flow()?).iter().map(brief).collect();
            format!(
                "Start a fresh agent for each of these files, side by side. Tell it to read the file and do what that says.\n{}",
                briefs?
            )
        }
        Some(Need::Start(id) | Need::Build(id)) => {
            let unit = state.unit(id)?;
            let place = unit
                .start
                .as_ref()
                .and_then(|start| start.worktree.as_ref())
                .filter(|_| state.jobs() > 1);
            let place = place.map(|it| format!("Work in {}, and nowhere else.\n\n", it.display()));
            place.unwrap_or_default() + &prompt::for_unit(context, &state, unit)?
        }
        _ if has_one_task => "Nothing more is wanted of you. Report to whoever started you.".into(),
        _ => String::new(),
    };
    Ok(Briefing { view, instructions, output })
}

/// A line for each unit that can move, with its command.
fn for_lead(context: &Context, state: &State, lead: &Actor) -> String {
    let line = |unit: &Unit| {
        let (id, owner) = (&unit.card.id, &unit.owner);
        let issue = |role: &str, flag: &str| {
            let mut names = (1..).map(|number| {
                format!(
                    "{role}-{id}{}",
                    if number == 1 { String::new() } else { format!(".{number}") }
                )
            });
            let name = names
                .find(|name| state.agents.iter().all(|agent| !agent.name.is(name)))
                .unwrap_or_default();
            format!(
                "`banyan envelope issue {name} {flag} {id} --as {lead}`, and give that to a fresh agent"
            )
        };
        let action = match steps::unit_need(state, &context.config, unit)? {
            Need::Start(_)
                if !steps::can_move(state, &context.config, unit)
                    || worktrees::obstacle(state, unit).is_some() =>
            {
                return None;
            }
            Need::Start(_) if owner == lead => issue("builder", "--unit"),
            Need::Review(_) => issue("reviewer", "--review"),
            Need::Finish(_) => format!("`banyan unit finish {id} --as {owner}`"),
            _ => format!("{owner} has to build it; `banyan next --as {owner}` tells an agent how"),
        };
        Some(format!("- {id}: {action}\n"))
    };
    state.units.iter().filter_map(line).collect()
}

/// `name` is that of a child who was handed this review.
fn for_reviewer(
    context: &Context,
    state: &State,
    target: &Target,
    name: Option<&Actor>,
) -> Result<String> {
    let (run, subject) = (&context.run, target.name(state));
    let how = panel::how_to_submit(run.id.as_str(), &subject, name.unwrap_or(&"NAME".parse()?));
    let mut parts = vec![match (name, target) {
        (Some(_), _) => how,
        (None, Target::Step(_)) => format!("An agent other than the author judges this.\n\n{how}"),
        (None, Target::Unit(id)) => format!(
            "An agent other than the author judges this. `banyan envelope issue NAME --review {id}` prints what to tell it.\n\n{how}"
        ),
    }];
    let briefs = review::briefs(context, state, target)?;
    let is_alone = briefs.len() == 1;
    for (seat, brief) in briefs {
        if is_alone && brief.len() < 2 * prompt::MOST_INLINE {
            parts.push(brief);
            continue;
        }
        let path = run.path(&Panel::brief(&format!("{subject}.{seat}").parse()?)?)?;
        crate::fs::replace(&path, brief.as_bytes())?;
        parts.push(format!("Read {}.", path.display()));
    }
    Ok(parts.join("\n\n"))
}

fn step_instructions(context: &Context, state: &State, at: usize, path: &str) -> Result<String> {
    let step = &state.flow()?.workflow.steps[at];
    // Whoever reads this carries on for whoever asked, under any name.
    let askers: BTreeMap<&str, &Actor> =
        state.consults.iter().map(|consult| (consult.asker.as_str(), &consult.asker)).collect();
    let task = askers.into_values().fold(prompt::for_step(context, state, at)?, |task, asker| {
        prompt::with_answers(&task, state, asker)
    });
    let bounds = if step.files.is_empty() { "no source" } else { "only the files listed below" };
    let skip = step
        .skippable
        .then(|| format!(" To leave this step out, run `banyan skip {} --reason TEXT`.", step.id));
    Ok(format!(
        "# How to hand it in\n\nWrite the result to {path}, and change {bounds}. Then run the next command.{}\n\n{task}",
        skip.unwrap_or_default()
    ))
}
