//! Turns what release 0.1.0 stored about who changed the tree into spans. That release kept trees
//! only at a unit's start, at its receipts and at a pause, so those are where the spans end.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::owners;
use crate::git::{Change, Exact, Side, Tree, is_repository, new_sides, old_sides};
use crate::model::{RepoPath, Result, Time};
use crate::run::{
    Context, History, Occasion, Owner, Phase, Receipt, Released, ReleasedUnit, State, Unit,
};

/// The run's state, with its histories. Nothing is stored.
pub fn read(context: &Context) -> Result<Arc<State>> {
    let state = context.run.state()?;
    let Some(released) = &state.released else { return Ok(state) };
    let mut new = State { released: None, ..State::clone(&state) };
    let starts = state.units.iter().filter_map(|unit| Some(&unit.start.as_ref()?.worktree));
    let mut places = Vec::from_iter(starts.chain(state.flow.iter().map(|flow| &flow.worktree)));
    places.sort();
    places.dedup();
    for place in places {
        let folder = place.as_ref().unwrap_or(&context.workspace.main);
        let context = if is_repository(folder) { &context.at(folder)? } else { context };
        rebuild(context, released, place, &mut new)?;
    }
    Ok(Arc::new(new))
}

pub fn store(context: &Context) -> Result<()> {
    if context.run.state()?.released.is_none() {
        return Ok(());
    }
    context.run.update(|tx| {
        tx.state = State::clone(&*read(context)?);
        for history in &tx.state.histories {
            let spans = history.spans.iter().map(|span| &span.to);
            let exact = history.exact.iter().map(|(_, exact)| &exact.files);
            spans.chain(exact).chain([&history.base]).try_for_each(|tree| context.keep(tree))?;
        }
        Ok(())
    })
}

enum Event<'a> {
    Started(&'a Tree),
    Verified(&'a Receipt),
    Finished(&'a Receipt),
}

/// Adds the history of `place` to `state`, and tells its units where in it they stand.
fn rebuild(
    context: &Context,
    released: &Released,
    place: &Option<PathBuf>,
    state: &mut State,
) -> Result<()> {
    let (git, old) = (&context.git, state.clone());
    let flow = released.flow.clone().filter(|_| !old.is_own_worktree(place)).unwrap_or_default();
    let units = || old.units.iter().zip(&released.units).filter(|(unit, _)| unit.is_in(place));
    let mut events = Vec::from_iter(units().flat_map(|(unit, was)| events(unit, was)));
    events.sort_by_key(|(time, ..)| *time);
    let starts = units().filter_map(|(unit, _)| unit.start.as_ref());
    let first = starts.min_by_key(|start| start.time).map(|start| &start.tree);
    let first = flow.before_worktrees.as_ref().or(first).or(flow.watched_since.as_ref());
    let now = git.snapshot()?;
    let mut loose = flow.unreceipted.clone();
    loose.extend(units().flat_map(|(_, was)| was.left_behind.clone()));
    let base = git.with_sides(first.unwrap_or(&now), &loose)?;
    let history = History::new(place.clone(), base, git.head()?);
    let mut spans = Spans { context, released, state: &old, loose, open: Vec::new(), history };

    let before = Owner::Outside(Occasion::Before);
    for (_, unit, was, event) in events {
        let Some(start) = &mut state.unit_mut(&unit.card.id)?.start else { continue };
        match event {
            Event::Started(tree) => {
                spans.up_to(tree, &before)?;
                start.at = spans.begin(unit, was)?;
                spans.open.retain(|_| old.flow.is_none());
                spans.open.push((unit, was));
            }
            Event::Verified(receipt) => {
                spans.up_to(&receipt.tree_after, &before)?;
                start.verified_at = Some(spans.history.spans.len());
            }
            Event::Finished(receipt) => {
                let mut own = git.diff(&receipt.tree_before, &receipt.tree_after)?;
                own.retain(|change| receipt.changed.contains(&change.path));
                spans.open.retain(|_| old.flow.is_none());
                spans.up_to(&git.with_sides(spans.history.last(), &old_sides(&own))?, &before)?;
                start.at = spans.begin(unit, was)?;
                spans.push(Owner::Unit(unit.card.id.clone()), &own)?;
                start.verified_at = Some(spans.history.spans.len());
            }
        }
    }
    spans.open.retain(|(unit, _)| unit.is_under_way());
    if let Some(tree) = flow.paused_at.as_ref().or(flow.watched_since.as_ref()) {
        spans.up_to(tree, &before)?;
        spans.open.retain(|_| flow.paused_at.is_none());
    }
    let usual = owners::usual(&old, place);
    let stopped = old.is_driven() && usual == Owner::Outside(Occasion::Meanwhile);
    spans.up_to(&now, &if stopped { Owner::Outside(Occasion::Wait) } else { usual.clone() })?;
    spans.history.holder.owner = usual;
    state.histories.push(spans.history);
    Ok(())
}

fn events<'a>(
    unit: &'a Unit,
    was: &'a ReleasedUnit,
) -> Vec<(Time, &'a Unit, &'a ReleasedUnit, Event<'a>)> {
    let Some(start) = &unit.start else { return Vec::new() };
    let earlier = was.start.as_ref().map_or(0, |start| start.earlier_receipts);
    match unit.receipts.iter().skip(earlier).next_back() {
        Some(last) if unit.phase == Phase::Complete => {
            vec![(unit.ended.unwrap_or(last.time), unit, was, Event::Finished(last))]
        }
        last => {
            let verified = last.map(|it| (it.time.max(start.time), unit, was, Event::Verified(it)));
            [(start.time, unit, was, Event::Started(&start.tree))]
                .into_iter()
                .chain(verified)
                .collect()
        }
    }
}

/// A history in the making.
struct Spans<'a> {
    context: &'a Context,
    released: &'a Released,
    state: &'a State,
    /// The paths that were known to have no receipt.
    loose: BTreeMap<RepoPath, Side>,
    /// The units that are at work by now.
    open: Vec<(&'a Unit, &'a ReleasedUnit)>,
    history: History,
}

impl Spans<'_> {
    fn push(&mut self, owner: Owner, changes: &[Change]) -> Result<()> {
        let to = self.context.git.with_sides(self.history.last(), &new_sides(changes))?;
        self.history.spans.push(crate::run::Span { owner, to, adopts: BTreeMap::new() });
        Ok(())
    }

    /// `rest` owns what nothing stored explains.
    fn up_to(&mut self, tree: &Tree, rest: &Owner) -> Result<()> {
        let changes = self.context.git.diff(self.history.last(), tree)?;
        let owned = changes.into_iter().map(|it| (self.owner_of(&it).unwrap_or(rest.clone()), it));
        owners::grouped(owned).into_iter().try_for_each(|(owner, its)| self.push(owner, &its))
    }

    fn owner_of(&self, Change { path, new, .. }: &Change) -> Option<Owner> {
        let is_in_card = self.open.iter().any(|it| it.0.files().is_ok_and(|it| it.contains(path)));
        let left = self.released.by_products.get(path).filter(|it| it.created || it.left == *new);
        let is_excused = self.open.iter().any(|(_, was)| was.excused.get(path) == Some(new));
        let mut proven =
            self.state.units.in_phase(Phase::Complete).flat_map(|it| it.receipts.last());
        let steps = self.state.flow.iter().flat_map(|flow| &flow.workflow.steps);
        let mut steps = steps.zip(self.released.flow.iter().flat_map(|flow| &flow.steps));
        let ids = Vec::from_iter(self.open.iter().map(|(unit, _)| unit.card.id.clone()));
        Some(match &ids[..] {
            _ if left.is_some() && !is_in_card => {
                Owner::Check(Some(self.state.units.first()?.card.id.clone()))
            }
            [] => match steps.find(|(_, was)| was.strays.contains(path)) {
                Some((step, _)) => Owner::Step(step.id.clone()),
                None => self.loose.get(path).map(|_| Owner::Outside(Occasion::Meanwhile))?,
            },
            _ if is_excused => Owner::Outside(Occasion::Wait),
            _ if !is_in_card
                && self.state.flow.is_none()
                && proven.any(|it| it.changed.contains(path)) =>
            {
                Owner::Outside(Occasion::Before)
            }
            [id] if self.state.is_own_worktree(&self.history.worktree) => Owner::Unit(id.clone()),
            [id] if self.state.is_driven() => Owner::Shell(id.clone()),
            _ => Owner::Hosted(ids),
        })
    }

    /// Takes over the bytes and modes that were kept at the unit's start, and returns where it starts.
    fn begin(&mut self, unit: &Unit, was: &ReleasedUnit) -> Result<usize> {
        let (git, at) = (&self.context.git, self.history.spans.len());
        if let Some((start, was)) = unit.start.as_ref().zip(was.start.as_ref()) {
            let described = crate::boundary::Boundary::new(&was.files)?;
            let mut files =
                git.entries(was.exact.unfiltered.as_ref().unwrap_or(&start.tree).id())?;
            files.retain(|path, _| described.contains(path) && !was.exact.large.contains(path));
            let exact = Exact { files: git.tree_holding(&files)?, modes: was.exact.modes.clone() };
            self.history.exact.push((at, exact));
        }
        Ok(at)
    }
}
