//! The one writer of a history. Whoever is about to act takes the tree over, which closes the span
//! before, so that no change falls between two owners.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::judge::{Judge, is_litter};
use super::{changes, migrate, owners};
use crate::fs::Lock;
use crate::git::{Change, Exact, Stash, Tree, paths};
use crate::markdown::{code, listed};
use crate::model::{Actor, RepoPath, Result, sha256};
use crate::process::ProcessId;
use crate::run::{Act, Call, Context, History, Holder, Occasion, Owner, Reach, Span, State, Tx};

/// Closes the open span, and returns the tree on which it ended.
pub fn take_over(context: &Context) -> Result<Tree> {
    write(context, None, |_| None)
}

/// How many spans have been recorded, for asking later what has happened since.
pub fn mark(context: &Context) -> Result<usize> {
    let state = migrate::read(context)?;
    Ok(state.history(&context.workspace.place()).map_or(0, |history| history.spans.len()))
}

/// Has `work` own the changes within its reach. Returns the tree that it left too.
pub fn during<T>(
    context: &Context,
    owner: Owner,
    reach: Reach,
    work: impl FnOnce(&Tree) -> Result<T>,
) -> Result<(T, Tree)> {
    let act = Act { owner, reach };
    let outcome = work(&write(context, None, |_| Some(act.clone()))?);
    let after = write(context, Some(&act), |_| None);
    Ok((outcome?, after?))
}

/// Comes before a driven agent's tool call is let through.
pub fn begin_call(context: &Context, owner: &Owner, agent: &Actor, call: Call) -> Result<()> {
    let act = |open: Option<&Act>| {
        let calls = [calls_of(open), &[(agent.clone(), call)]].concat();
        Some(Act { owner: owner.clone(), reach: Reach::Calls(calls) })
    };
    write(context, None, act).map(drop)
}

/// Comes once every call that `agent` has made so far is over.
pub fn end_calls(context: &Context, agent: &Actor) -> Result<()> {
    let state = context.run.state()?;
    let open = state.history(&context.workspace.place()).and_then(|it| it.holder.act.as_ref());
    if calls_of(open).iter().all(|(whose, _)| whose != agent) {
        return Ok(());
    }
    let rest = |open: Option<&Act>| {
        let others = Vec::from_iter(calls_of(open).iter().filter(|it| it.0 != *agent).cloned());
        let owner = open.filter(|_| !others.is_empty())?.owner.clone();
        Some(Act { owner, reach: Reach::Calls(others) })
    };
    write(context, None, rest).map(drop)
}

fn calls_of(act: Option<&Act>) -> &[(Actor, Call)] {
    match act {
        Some(Act { reach: Reach::Calls(calls), .. }) => calls,
        _ => &[],
    }
}

/// A driven execution ends, so whatever changes next is the person's.
pub fn pause(context: &Context) -> Result<()> {
    if !context.run.state()?.status.is_final() {
        take_over(context)?;
    }
    change(context, |history| history.holder.process = None)
}

/// Takes the tree over if a hosted run has moved on to another step, or to a wait.
pub fn keep_up(context: &Context) -> Result<()> {
    let (state, place) = (context.run.state()?, context.workspace.place());
    let holder = state.history(&place).map(|history| &history.holder.owner);
    match state.is_hosted() && !state.status.is_final() {
        true if holder != Some(&owners::usual(&state, &place)) => take_over(context).map(drop),
        _ => Ok(()),
    }
}

/// Follows the start or the end of a unit in the same write, just after the tree was taken over.
pub fn hand_on(context: &Context, tx: &mut Tx) {
    let place = context.workspace.place();
    let owner = owners::usual(&tx.state, &place);
    tx.state.history_mut(&place).into_iter().for_each(|it| it.holder.owner = owner.clone());
}

/// The worktree at `place` is the run's own, and is gone or made anew.
pub fn forget(tx: &mut Tx, place: &Option<PathBuf>) {
    tx.state.histories.retain(|history| history.worktree != *place);
}

/// Has `owner` take each path's edits as its own, from the span with that index on.
pub fn adopt(context: &Context, owner: Owner, adopts: BTreeMap<RepoPath, usize>) -> Result<()> {
    if adopts.is_empty() {
        return Ok(());
    }
    let _lock = lock(context)?;
    context.run.update(|tx| {
        adopt_in(tx, &context.workspace.place(), owner, adopts);
        Ok(())
    })
}

/// The same, as part of another write by the process that holds the run.
pub fn adopt_in(
    tx: &mut Tx,
    place: &Option<PathBuf>,
    owner: Owner,
    adopts: BTreeMap<RepoPath, usize>,
) {
    if let Some(history) = tx.state.history_mut(place).filter(|_| !adopts.is_empty()) {
        history.spans.push(Span { owner, to: history.last().clone(), adopts });
    }
}

/// Keeps these files byte for byte, as they are now.
pub fn keep_exact<'a>(
    context: &Context,
    paths: impl IntoIterator<Item = &'a RepoPath>,
) -> Result<()> {
    let Some(exact) = kept_exact(context, paths)? else { return Ok(()) };
    change(context, |history| history.exact.push((history.spans.len(), exact)))
}

fn kept_exact<'a>(
    context: &Context,
    paths: impl IntoIterator<Item = &'a RepoPath>,
) -> Result<Option<Exact>> {
    let exact = context.git.exact(paths)?;
    exact.iter().try_for_each(|exact| context.keep(&exact.files))?;
    Ok(exact)
}

fn change(context: &Context, change: impl FnOnce(&mut History)) -> Result<()> {
    let _lock = lock(context)?;
    context.run.update(|tx| {
        tx.state.history_mut(&context.workspace.place()).map(change);
        Ok(())
    })
}

/// Held from a snapshot until its span is stored, and first brings a released state up to date.
fn lock(context: &Context) -> Result<Lock> {
    migrate::store(context)?;
    let place = sha256(context.workspace.worktree.as_os_str().as_encoded_bytes());
    Lock::acquire(&context.run.dir.join(format!(".history-{}.lock", &place[..8])))
}

/// A history with its open span closed.
struct Closed {
    history: History,
    /// The spans that this added, each with its changes.
    added: Vec<(Span, Vec<Change>)>,
}

/// The stored history of `place`, or one that begins now.
fn stored(context: &Context, state: &State, place: &Option<PathBuf>) -> Result<History> {
    if let Some(history) = state.history(place) {
        return Ok(history.clone());
    }
    let head = context.git.head()?;
    Ok(History::new(place.clone(), context.git.tree_of(&head)?, head))
}

fn close(
    context: &Context,
    state: &State,
    mut history: History,
    ended: Option<&Act>,
) -> Result<Closed> {
    let git = &context.git;
    let (now, mut added) = (git.snapshot()?, Vec::new());
    if now != *history.last() {
        let (head, act) = (git.head()?, ended.or(history.holder.act.as_ref()));
        added = owners::close(context, state, &history, act, (&now, &head))?;
        history.spans.extend(added.iter().map(|(span, _)| span.clone()));
        history.holder.head = head;
    }
    Ok(Closed { history, added })
}

/// `ended` is the caller's own act, which another process may have taken for over. `next` gives the
/// act that begins, from the one that was open.
fn write(
    context: &Context,
    ended: Option<&Act>,
    next: impl FnOnce(Option<&Act>) -> Option<Act>,
) -> Result<Tree> {
    let _lock = lock(context)?;
    let (state, place) = (context.run.state()?, context.workspace.place());
    let close_and_keep = || {
        let closed = close(context, &state, stored(context, &state, &place)?, ended)?;
        let first = Some(&closed.history.base).filter(|_| state.history(&place).is_none());
        let mut trees = first.into_iter().chain(closed.added.iter().map(|(span, _)| &span.to));
        trees.try_for_each(|tree| context.keep(tree)).map(|()| closed)
    };
    // `git gc` may prune a snapshot in the moment before it is kept.
    let Closed { mut history, added } = close_and_keep().or_else(|_| close_and_keep())?;
    changes::note(context, &history, history.spans.len() - added.len())?;
    let theirs = added.iter().filter(|(span, _)| span.owner.is_person()).flat_map(|it| &it.1);
    let exact = kept_exact(
        context,
        theirs.map(|it| &it.path).filter(|it| !context.generated.is_match(it.as_path())),
    )?;
    history.exact.extend(exact.map(|exact| (history.spans.len(), exact)));

    let (holder, own) = (&history.holder, ProcessId::current());
    let act = next(holder.act.as_ref().filter(|_| holder.process == own));
    let runs_commands =
        |act: Option<&Act>| calls_of(act).iter().any(|it| matches!(it.1, Call::Shell(_)));
    let was_at_risk =
        runs_commands(holder.act.as_ref()) || matches!(holder.owner, Owner::Hosted(_));
    let is_at_risk = runs_commands(act.as_ref()) || !state.is_driven();
    // The stash is shared with the person, who may drop an entry while an isolated run works.
    let was_at_risk = was_at_risk && !context.is_sandboxed()?;
    let used_up = if was_at_risk { mend_stash(context, &holder.stash)? } else { Vec::new() };
    let stash = if is_at_risk { context.git.stash()? } else { Vec::new() };

    let now = history.last().clone();
    context.run.update(|tx| {
        let process = own.filter(|_| act.is_some() || tx.state.is_driven());
        let owner = owners::usual(&tx.state, &place);
        history.holder = Holder { owner, act, process, stash, ..history.holder };
        for (span, changes) in &added {
            let counted =
                changes.iter().filter(|change| !is_litter(&context.generated, &change.path));
            tell(tx, &span.owner, &paths(counted));
            tracing::debug!(owner = ?span.owner, paths = changes.len(), "closed a span");
        }
        for entry in used_up {
            tx.note(format!(
                "your stash entry {} was gone, so it is put back",
                code(entry.message)
            ));
        }
        match tx.state.history_mut(&place) {
            Some(stored) => *stored = history,
            None => tx.state.histories.push(history),
        }
        Ok(now)
    })
}

/// Puts back, and returns, the entries that went while an agent could have popped them.
fn mend_stash(context: &Context, before: &[Stash]) -> Result<Vec<Stash>> {
    let now = if before.is_empty() { Vec::new() } else { context.git.stash()? };
    let gone = before.iter().rev().filter(|old| now.iter().all(|it| it.commit != old.commit));
    // One that git has already collected is past saving, and must not stop the run.
    Ok(gone.filter(|entry| context.git.store_stash(entry).is_ok()).cloned().collect())
}

/// Logs a change that no receipt will tell of, and each such line only once.
fn tell(tx: &mut Tx, owner: &Owner, paths: &[RepoPath]) {
    let Some(flow) = tx.state.flow.as_ref().filter(|_| !paths.is_empty()) else { return };
    let what = match owner {
        Owner::Step(id) => match flow.workflow.position(id.as_str()) {
            Some(at) if !flow.workflow.steps[at].files.is_empty() => "the step changed",
            _ => "changed during a read-only step",
        },
        Owner::Outside(Occasion::Meanwhile) => "changed outside any unit, so with no receipt",
        Owner::Outside(Occasion::Wait) => {
            "changed while the run was stopped, and not held against a builder"
        }
        Owner::Outside(Occasion::Pull) => "brought by a pull, a merge or a rebase",
        Owner::Outside(Occasion::View) => "git began or ceased to ignore",
        _ => return,
    };
    let line = format!("{what}: {}", listed(paths));
    tx.note_once(line);
}

/// The judge of what has been recorded. It takes no snapshot.
pub fn judge(context: &Context) -> Result<Judge> {
    judge_of(context, &context.workspace.place())
}

/// The same for the worktree at `place`, which may be gone.
pub fn judge_of(context: &Context, place: &Option<PathBuf>) -> Result<Judge> {
    let state = migrate::read(context)?;
    let history = stored(context, &state, place)?;
    read(context, state, &history)
}

/// The judge of the tree as it is now. It records nothing.
pub fn look(context: &Context) -> Result<Judge> {
    look_from(context, &context.workspace.place())
}

/// The same, as if the history of `place` went on here.
pub fn look_from(context: &Context, place: &Option<PathBuf>) -> Result<Judge> {
    let state = migrate::read(context)?;
    let history = close(context, &state, stored(context, &state, place)?, None)?.history;
    read(context, state, &history)
}

fn read(context: &Context, state: Arc<State>, history: &History) -> Result<Judge> {
    Judge::new(state, history, changes::of(context, history)?, context.generated.clone())
}
