//! Closes the open span: tells whose each of its changes is, and makes a span for each owner.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::fs;
use crate::git::{Change, Git, Ignored, Side, Tree};
use crate::guard::shell;
use crate::model::{RepoPath, Result, RunStatus};
use crate::run::{Act, Call, Context, History, Occasion, Owner, Reach, Span, State};

/// Who owns what changes in `place` while nothing acts there.
pub fn usual(state: &State, place: &Option<PathBuf>) -> Owner {
    let here = state.units.under_way().filter(|unit| unit.is_in(place));
    let units = Vec::from_iter(here.map(|unit| unit.card.id.clone()));
    let step = state.current_step();
    match (&units[..], step) {
        _ if state.status == RunStatus::Completed => Owner::Outside(Occasion::After),
        ([unit], _) if state.is_own_worktree(place) => Owner::Unit(unit.clone()),
        _ if state.is_driven() => Owner::Outside(Occasion::Meanwhile),
        ([], Some(step)) if step.output.is_some() && state.status == RunStatus::Running => {
            Owner::Step(step.id.clone())
        }
        ([], _) => Owner::Outside(Occasion::Meanwhile),
        _ => Owner::Hosted(units),
    }
}

/// The spans from the end of `history` to `now`, each with its changes. `act` is what was going on.
pub fn close(
    context: &Context,
    state: &State,
    history: &History,
    act: Option<&Act>,
    (now, head): (&Tree, &str),
) -> Result<Vec<(Span, Vec<Change>)>> {
    let git = &context.git;
    let changes = git.diff(history.last(), now)?;
    let closing = Closing::new(context, state, history, act, now, &changes)?;
    let pulled = if head == history.holder.head { BTreeMap::new() } else { pulled(git, history)? };
    // What was done before a pull, the pull, and what was done after it.
    let mut rounds: [Vec<(Owner, Change)>; 3] = Default::default();
    for change in changes {
        let owner = closing.owner_of(&change);
        let step = |old: &Side, new: &Side| Change {
            old: old.clone(),
            new: new.clone(),
            ..change.clone()
        };
        match pulled.get(&change.path) {
            None => rounds[2].push((owner, change)),
            // Git merged uncommitted lines into what it brought, and the two cannot be told apart.
            Some((committed, _)) if *committed != change.old => {
                rounds[1].push((Owner::Outside(Occasion::Pull), change))
            }
            Some((_, brought)) => {
                rounds[0].push((owner.clone(), step(&change.old, &brought.old)));
                rounds[1].push((Owner::Outside(Occasion::Pull), brought.clone()));
                rounds[2].push((owner, step(&brought.new, &change.new)));
            }
        }
    }
    let groups = Vec::from_iter(rounds.into_iter().flat_map(grouped));
    let (mut spans, mut tree, count) = (Vec::new(), history.last().clone(), groups.len());
    for (owner, changes) in groups {
        tree =
            if spans.len() + 1 == count { now.clone() } else { git.with_changes(&tree, &changes)? };
        spans.push((Span { owner, to: tree.clone(), adopts: BTreeMap::new() }, changes));
    }
    Ok(spans)
}

/// Each owner once, with its changes.
pub fn grouped(owned: impl IntoIterator<Item = (Owner, Change)>) -> Vec<(Owner, Vec<Change>)> {
    let mut groups: Vec<(Owner, Vec<Change>)> = Vec::new();
    for (owner, change) in owned.into_iter().filter(|(_, it)| it.old != it.new) {
        match groups.iter_mut().find(|(other, _)| *other == owner) {
            Some((_, changes)) => changes.push(change),
            None => groups.push((owner, vec![change])),
        }
    }
    groups
}

/// What pulls have brought to each path, with what was committed there when the span began.
fn pulled(git: &Git, history: &History) -> Result<BTreeMap<RepoPath, (Side, Change)>> {
    let between = |old: &str, new: &str| git.diff(&git.tree_of(old)?, &git.tree_of(new)?);
    let mut pulled = BTreeMap::<RepoPath, (Side, Change)>::new();
    for (from, to) in git.pulls_since(&history.holder.head)? {
        let before = between(&history.holder.head, &from)?;
        for change in between(&from, &to)? {
            let earlier = before.iter().find(|it| it.path == change.path).unwrap_or(&change);
            let (committed, new) = (earlier.old.clone(), change.new.clone());
            pulled.entry(change.path.clone()).or_insert((committed, change)).1.new = new;
        }
    }
    Ok(pulled)
}

/// What is known of the span that is being closed.
struct Closing<'a> {
    git: &'a Git,
    state: &'a State,
    act: Option<&'a Act>,
    /// False once the process that held the tree is gone, when nobody saw the act end.
    is_attended: bool,
    rest: Owner,
    ignored_before: Vec<Ignored>,
    /// Files that are no longer in the snapshot, though they are on disk and were never committed.
    hidden: BTreeSet<RepoPath>,
    /// Those that differ from the tree toward which the act worked.
    astray: BTreeSet<RepoPath>,
    commands: Vec<Command<'a>>,
}

impl<'a> Closing<'a> {
    fn new(
        context: &'a Context,
        state: &'a State,
        history: &History,
        act: Option<&'a Act>,
        now: &Tree,
        changes: &[Change],
    ) -> Result<Self> {
        let (git, holder) = (&context.git, &history.holder);
        let is_attended = act != holder.act.as_ref()
            || holder.process.as_ref().is_some_and(|process| process.is_alive());
        let rest = match (&holder.owner, usual(state, &history.worktree)) {
            (Owner::Outside(Occasion::Meanwhile), _) if state.is_driven() && !is_attended => {
                Owner::Outside(Occasion::Wait)
            }
            // A step may have been skipped since.
            (Owner::Step(_), current @ Owner::Step(_)) => current,
            // A new plan, or `unit set`, may have taken a unit up again.
            (Owner::Outside(Occasion::Meanwhile) | Owner::Step(_), current @ Owner::Hosted(_)) => {
                current
            }
            (Owner::Hosted(were), Owner::Hosted(are)) if were.iter().all(|id| are.contains(id)) => {
                Owner::Hosted(are)
            }
            (owner, _) => owner.clone(),
        };
        let is_there = |it: &&Change| git.on_disk(&it.path).is_some_and(|meta| !meta.is_dir());
        let gone = changes.iter().filter(|change| change.new.is_absent()).filter(is_there);
        let mut hidden = BTreeSet::from_iter(gone.map(|change| change.path.clone()));
        if !hidden.is_empty() {
            let committed = git.entries(history.base.id())?;
            hidden.retain(|path| !committed.contains_key(path) && git.ignores(path));
        }
        let units = state.units.under_way().filter(|unit| unit.is_in(&history.worktree));
        let ignored_before = match changes.iter().any(Change::is_added) {
            true => units.filter_map(|unit| context.run.ignored_at_start(unit)).collect(),
            false => Vec::new(),
        };
        let (mut astray, mut commands) = (BTreeSet::new(), Vec::new());
        match act.map(|act| &act.reach) {
            Some(Reach::Toward(tree)) => {
                astray.extend(git.diff(tree, now)?.into_iter().map(|it| it.path))
            }
            Some(Reach::Calls(calls)) => {
                commands.extend(calls.iter().filter_map(|it| match &it.1 {
                    Call::Shell(text) => Some(Command::new(git.top(), text)),
                    Call::Write(_) => None,
                }))
            }
            Some(Reach::Everything) | None => {}
        }
        Ok(Self { git, state, act, is_attended, rest, ignored_before, hidden, astray, commands })
    }

    fn owner_of(&self, change: &Change) -> Owner {
        let path = &change.path;
        let was_ignored = |ignored| self.git.was_ignored(ignored, path);
        if self.hidden.contains(path)
            || change.is_added() && self.ignored_before.iter().any(was_ignored)
        {
            return Owner::Outside(Occasion::View);
        }
        let Some(Act { owner, reach }) = self.act else { return self.rest.clone() };
        let is_acts = match reach {
            Reach::Everything => self.is_attended && !self.is_a_neighbours(owner, path),
            Reach::Toward(_) => !self.astray.contains(path),
            Reach::Calls(_) if matches!(self.rest, Owner::Unit(_)) => false,
            Reach::Calls(calls) => {
                let is_named = calls.iter().any(|(_, call)| *call == Call::Write(path.clone()))
                    || self.commands.iter().any(|command| command.names(path));
                let is_possible = self.is_attended && !self.commands.is_empty();
                if let (Owner::Unit(id), false, true) = (owner, is_named, is_possible) {
                    return Owner::Shell(id.clone());
                }
                is_named || is_possible
            }
        };
        if is_acts { owner.clone() } else { self.rest.clone() }
    }

    /// Another hosted unit's agent goes on writing while one unit is checked.
    fn is_a_neighbours(&self, acting: &Owner, path: &RepoPath) -> bool {
        let Owner::Hosted(units) = &self.rest else { return false };
        let others = units.iter().filter(|id| *acting != Owner::Check(Some((*id).clone())));
        let mut cards = others.filter_map(|id| self.state.unit(id).ok()?.files().ok());
        acting.is_check() && cards.any(|files| files.contains(path))
    }
}

/// A shell command, as far as its text says what it changes.
struct Command<'a> {
    writes: Vec<RepoPath>,
    removes: Vec<RepoPath>,
    /// The parts of it that are not known to only read.
    unknown: Vec<&'a str>,
    top: String,
}

impl<'a> Command<'a> {
    fn new(top: &Path, text: &'a str) -> Self {
        let analysis = shell::analyse(text, &[]);
        let inside = |typed: &PathBuf| {
            let whole = top.join(typed);
            RepoPath::under(top, &fs::resolve(whole.parent()?).join(whole.file_name()?))
        };
        let parts = text.split(['\n', ';', '|', '&']).filter(|_| analysis.objection.is_some());
        Self {
            writes: analysis.writes.iter().filter_map(inside).collect(),
            removes: analysis.removes.iter().filter_map(inside).collect(),
            unknown: parts.filter(|part| shell::analyse(part, &[]).objection.is_some()).collect(),
            top: format!("{}/", top.display()),
        }
    }

    fn names(&self, path: &RepoPath) -> bool {
        let name = String::from_utf8_lossy(path.as_bytes());
        let is_in_name = |c: char| c.is_alphanumeric() || "_-./".contains(c);
        let mentions = |part: &&str| {
            part.match_indices(&*name).any(|(at, _)| {
                let before = &part[..at];
                let before =
                    before.strip_suffix(&self.top).or(before.strip_suffix("./")).unwrap_or(before);
                !before.ends_with(is_in_name) && !part[at + name.len()..].starts_with(is_in_name)
            })
        };
        self.writes.contains(path)
            || self.removes.iter().any(|folder| path.as_path().starts_with(folder.as_path()))
            || self.unknown.iter().any(mentions)
    }
}
