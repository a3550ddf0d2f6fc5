//! Which run a command means.

use super::folders::all;
use super::home::is_at_home;
use super::{Run, State};
use crate::model::{Code, Error, Result, text};
use crate::workspace::Workspace;

/// What a command wants a run for, which decides how it may choose among several.
pub enum Intent {
    Read,
    /// A change that only the runs passing this test can take.
    Write(fn(&State) -> bool),
}

/// How near a run is to where a command is given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    Here,
    OtherCheckout,
    Isolated,
}

/// Of `runs`, the open ones that a command given here can mean: this worktree's own while it has
/// any, and an isolated one only when no other is open. A run whose state cannot be read may be the
/// one that is meant, so it always stays.
pub fn nearest<'a>(workspace: &Workspace, runs: &'a [Run]) -> Vec<&'a Run> {
    let placed = |run: &'a Run| match run.state() {
        Ok(state) if state.status.is_final() => None,
        Ok(state) if is_at_home(workspace, run, &state) => Some((run, Some(Distance::Here))),
        Ok(state) if state.isolation().is_some() => Some((run, Some(Distance::Isolated))),
        state => Some((run, state.ok().map(|_| Distance::OtherCheckout))),
    };
    let open: Vec<_> = runs.iter().filter_map(placed).collect();
    let least = open.iter().filter_map(|(_, distance)| *distance).min();
    open.into_iter()
        .filter(|(_, distance)| distance.is_none() || *distance == least)
        .map(|it| it.0)
        .collect()
}

/// The run, and a remark when a read had to pick one of several.
pub fn select(
    workspace: &Workspace,
    named: Option<&str>,
    intent: Intent,
) -> Result<(Run, Option<String>)> {
    let chosen = |run: &Run, because: &str| {
        tracing::debug!(run = %run.id, because, "selected");
        run.clone()
    };
    if let Some(name) = named {
        return Ok((chosen(&by_name(workspace, name)?, "it was named"), None));
    }
    let applies =
        |state: &State| if let Intent::Write(applies) = intent { applies(state) } else { true };
    if let Some((run, _)) = super::bound_with_state(workspace)
        .filter(|(_, state)| state.as_deref().map_or(true, applies))
    {
        return Ok((chosen(&run, "it is bound to this worktree"), None));
    }
    let runs = all(workspace)?;
    let newest = runs.first().ok_or_else(|| {
        let start = "Start one with `banyan run \"<objective>\"` or `banyan new-run <slug>`.";
        let message = match workspace.git() {
            Ok(_) => "this repository has no run yet".into(),
            Err(outside) => format!("there is no run here, and {outside}"),
        };
        Error::new(Code::RunNotFound, message).hint(unless_lost(workspace, start))
    })?;
    let open = nearest(workspace, &runs);
    if let Intent::Read = intent {
        let Some(run) = open.first() else {
            let is_own = |run: &&Run| {
                run.state().is_ok_and(|it| {
                    is_at_home(workspace, run, &it)
                        || it.isolation().is_some_and(|it| it.origin == workspace.place())
                })
            };
            return Ok((chosen(runs.iter().find(is_own).unwrap_or(newest), "none is open"), None));
        };
        let remark = format!(
            "several runs are open; showing the newest, {}. Choose another with --run.",
            run.id
        );
        return Ok((chosen(run, "it is the nearest open run"), (open.len() > 1).then_some(remark)));
    }
    let fits = |run: &&Run| run.state().map_or(true, |state| applies(&state));
    let fitting: Vec<&Run> = open.iter().copied().filter(fits).collect();
    match fitting[..] {
        [run] => Ok((chosen(run, "it alone can take the command"), None)),
        [] => match open.first() {
            // The command itself says why it does not apply.
            Some(run) => Ok((chosen(run, "no run can take the command"), None)),
            None => Err(Error::new(
                Code::WrongState,
                format!("no run is open; the newest, {}, is {}", newest.id, newest.state()?.status),
            )
            .hint(unless_lost(workspace, "Start another with `banyan run` or `banyan new-run`."))),
        },
        _ => Err(ambiguous("several runs are open", &fitting)),
    }
}

fn by_name(workspace: &Workspace, name: &str) -> Result<Run> {
    let name = name.trim_end_matches('/').rsplit('/').next().unwrap_or(name);
    if let Some(run) = Run::open(workspace, name) {
        return Ok(run);
    }
    let runs = all(workspace)?;
    let fits =
        |run: &&Run| run.id.slug() == name || !name.is_empty() && run.id.as_str().starts_with(name);
    match runs.iter().filter(fits).collect::<Vec<_>>()[..] {
        [run] => Ok(run.clone()),
        [] => Err(Error::new(
            Code::RunNotFound,
            format!("no run has the id, prefix or slug {name:?}"),
        )
        .hint(unless_lost(workspace, "`banyan runs` lists them."))),
        ref several => Err(ambiguous(&format!("{name:?} fits several runs"), several)),
    }
}

fn unless_lost(workspace: &Workspace, hint: &str) -> String {
    match super::lost(workspace).first().map(|run| &run.id) {
        Some(id) => format!(
            "The open run {id} was deleted, and `banyan resume --run {id}` puts Banyan's own copy back. Otherwise: {hint}"
        ),
        None => hint.into(),
    }
}

fn ambiguous(why: &str, runs: &[&Run]) -> Error {
    Error::new(
        Code::RunAmbiguous,
        format!("{why}: {}", text::list(runs.iter().map(|run| &run.id), 20)),
    )
    .hint("Name one by its id with --run.")
}
