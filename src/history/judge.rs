//! What a history means for a run. Everything here and in `work` is a function of values.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use globset::GlobSet;

use super::timeline::{self, Edit, Timeline, Version, net, since, stretches};
use crate::boundary::{Boundary, Reserved};
use crate::git::{Change, Tree};
use crate::model::{RepoPath, Result, Slug, UnitId};
use crate::run::{History, Occasion, Owner, Phase, State, Unit};

/// One worktree's history, together with the cards by which it is read.
pub struct Judge {
    pub state: Arc<State>,
    pub now: Tree,
    /// How many spans there are.
    pub spans: usize,
    pub(super) timeline: Timeline,
    place: Option<PathBuf>,
    generated: GlobSet,
    cards: BTreeMap<String, Boundary>,
    steps: BTreeMap<String, Boundary>,
}

/// A change that no receipt covers.
pub struct Loose {
    pub change: Change,
    /// The indexes of the spans in which it began and ended.
    pub from: usize,
    pub at: usize,
}

impl Loose {
    fn of(path: &RepoPath, edits: &[Edit]) -> Option<Self> {
        Some(Self { change: net(path, edits)?, from: edits[0].at, at: edits[edits.len() - 1].at })
    }
}

/// A version that was or may have been a person's, and that something overwrote or deleted.
pub struct Lost {
    pub version: Version,
    pub by: Owner,
    /// It was a person's for certain, and the run deleted or undid it, where it might have built on it.
    pub is_discarded: bool,
}

/// The rules by which a unit is judged, so never a by-product.
pub fn is_config(path: &RepoPath) -> bool {
    Reserved::of(path.as_path()) == Some(Reserved::Rules)
}

/// Whether changes to `path` count for nothing, unless a card says otherwise.
pub fn is_litter(generated: &GlobSet, path: &RepoPath) -> bool {
    let file = path.as_path();
    let is_banyans = file.starts_with(".banyan") || crate::knowledge::is_stored_here(file);
    !is_config(path) && (is_banyans || crate::fs::is_staged(file) || generated.is_match(file))
}

impl Judge {
    /// `changes` holds those of each span.
    pub(super) fn new(
        state: Arc<State>,
        history: &History,
        changes: Vec<Vec<Change>>,
        generated: GlobSet,
    ) -> Result<Self> {
        let cards = state.units.iter().map(|unit| Ok((unit.card.id.to_string(), unit.files()?)));
        let steps = state.flow.iter().flat_map(|flow| &flow.workflow.steps);
        let steps = steps.map(|step| Ok((step.id.to_string(), Boundary::new(&step.files)?)));
        Ok(Self {
            now: history.last().clone(),
            spans: history.spans.len(),
            timeline: timeline::of(&history.spans, changes),
            place: history.worktree.clone(),
            cards: cards.collect::<Result<_>>()?,
            steps: steps.collect::<Result<_>>()?,
            generated,
            state,
        })
    }

    pub fn is_litter(&self, path: &RepoPath) -> bool {
        is_litter(&self.generated, path)
    }

    pub(super) fn is_in_card(&self, id: &UnitId, path: &RepoPath) -> bool {
        self.cards.get(id.as_str()).is_some_and(|files| files.contains(path))
    }

    /// Whether the unit has a claim to `path` that outweighs its being litter.
    pub(super) fn counts_for(&self, id: &UnitId, path: &RepoPath) -> bool {
        let is_generated = self.generated.is_match(path.as_path()) && !is_config(path);
        self.names(id, path)
            || self.is_in_card(id, path) && !is_generated && !crate::fs::is_staged(path.as_path())
    }

    pub(super) fn names(&self, id: &UnitId, path: &RepoPath) -> bool {
        self.cards.get(id.as_str()).is_some_and(|files| files.names(path))
    }

    pub(super) fn is_by(&self, id: &UnitId, path: &RepoPath, edit: &Edit) -> bool {
        match &edit.owner {
            Owner::Unit(unit) | Owner::Shell(unit) | Owner::Merge(unit) => unit == id,
            Owner::Hosted(units) => {
                let is_a_neighbours = || units.iter().any(|other| self.is_in_card(other, path));
                units.contains(id) && (self.is_in_card(id, path) || !is_a_neighbours())
            }
            Owner::Step(_) | Owner::Check(_) | Owner::Hook => false,
            Owner::Rollback(_) | Owner::Outside(_) => false,
        }
    }

    pub fn is_written_by_person(&self, path: &RepoPath) -> bool {
        self.timeline.get(path).into_iter().flatten().any(|edit| edit.owner.is_person())
    }

    /// Whether the run has seen `path` change only while it waited or was stopped.
    pub fn is_edited_in_waits(&self, path: &RepoPath) -> bool {
        let mut edits = self.timeline.get(path).into_iter().flatten();
        edits.all(|edit| matches!(edit.owner, Owner::Outside(Occasion::Before | Occasion::Wait)))
    }

    /// What has changed since the unit's last receipt, by-products aside.
    pub fn since_receipt(&self, unit: &Unit) -> Vec<RepoPath> {
        let Some(at) = unit.start.as_ref().and_then(|start| start.verified_at) else {
            return Vec::new();
        };
        let id = &unit.card.id;
        let has_changed = |(path, edits): &(&RepoPath, &Vec<Edit>)| {
            let is_by_check = |edit: &Edit| edit.owner.is_check() && !self.names(id, path);
            (self.counts_for(id, path) || !self.is_litter(path))
                && !stretches(since(edits, at), |edit| !is_by_check(edit)).is_empty()
        };
        self.timeline.iter().filter(has_changed).map(|(path, _)| path.clone()).collect()
    }

    /// What agents have changed since there were `at` spans, beyond `files`, and is no guess.
    pub fn strays_since(&self, at: usize, files: &Boundary) -> Vec<RepoPath> {
        let is_certain = |edit: &Edit| matches!(edit.owner, Owner::Unit(_) | Owner::Step(_));
        let is_stray = |(path, edits): &(&RepoPath, &Vec<Edit>)| {
            let edits = since(edits, at);
            !files.contains(path)
                && !self.is_litter(path)
                && !is_config(path)
                && !stretches(edits, is_certain).is_empty()
        };
        self.timeline.iter().filter(is_stray).map(|(path, _)| path.clone()).collect()
    }

    /// What the step's agent changed and is still there: in the step's files, and beyond them.
    pub fn of_step(&self, step: &Slug) -> (Vec<Loose>, Vec<Loose>) {
        let changes = self.timeline.iter().filter_map(|(path, edits)| {
            let own = stretches(edits, |edit| edit.owner == Owner::Step(step.clone()));
            let is_counted = self.step_may_write(step, path) || !self.is_litter(path);
            Loose::of(path, since(edits, own.first()?[0].at))
                .filter(|_| is_counted && !is_config(path))
        });
        changes.partition(|it| self.step_may_write(step, &it.change.path))
    }

    fn step_may_write(&self, step: &Slug, path: &RepoPath) -> bool {
        self.steps.get(step.as_str()).is_some_and(|files| files.contains(path))
    }

    /// The changes that neither a receipt nor a unit that is under way answers for, and `count`.
    fn loose(&self, counts: impl Fn(&RepoPath, &Edit) -> bool) -> Vec<Loose> {
        let here = || self.state.units.iter().filter(|unit| unit.is_in(&self.place));
        let mut proven = BTreeMap::<&RepoPath, Vec<_>>::new();
        for unit in here().filter(|unit| unit.phase == Phase::Complete || unit.is_under_way()) {
            let Some((start, receipt)) = unit.start.as_ref().zip(unit.receipts.last()) else {
                continue;
            };
            let spans = start.at..start.verified_at.unwrap_or(0);
            for path in &receipt.changed {
                proven.entry(path).or_default().push((&unit.card.id, spans.clone()));
            }
        }
        let under_way = here().filter(|unit| unit.is_under_way());
        let under_way = Vec::from_iter(under_way.flat_map(|it| Some((it, it.start.as_ref()?.at))));
        let mut loose = Vec::new();
        for (path, edits) in &self.timeline {
            // A receipt answers for a file from the unit's first edit of it on.
            let covers = proven.get(path).into_iter().flatten().map(|(id, spans)| {
                let own = since(edits, spans.start).iter().find(|it| self.is_by(id, path, it));
                own.map(|it| it.at).filter(|at| *at < spans.end).unwrap_or(spans.start)..spans.end
            });
            let covers = Vec::from_iter(covers);
            let is_loose = |edit: &Edit| {
                let is_pending = |(unit, at): &(&Unit, usize)| {
                    edit.at >= *at && self.is_by(&unit.card.id, path, edit)
                };
                edit.owner != Owner::Outside(Occasion::Before)
                    && counts(path, edit)
                    && !covers.iter().any(|spans| spans.contains(&edit.at))
                    && !under_way.iter().any(is_pending)
            };
            let standing = stretches(edits, is_loose).into_iter();
            loose.extend(standing.filter_map(|run| Loose::of(path, run)));
        }
        loose
    }

    /// Whether the edit is one that the run's rules allow, though no receipt covers it.
    fn is_expected(&self, path: &RepoPath, edit: &Edit) -> bool {
        match &edit.owner {
            Owner::Step(step) if self.step_may_write(step, path) => true,
            Owner::Outside(Occasion::View) if edit.new.is_absent() => true,
            owner => owner.is_check() || self.is_litter(path),
        }
    }

    /// The changes of the run's time that have no receipt, each judged by itself.
    pub fn unreceipted(&self) -> Vec<Loose> {
        self.loose(|path, edit| {
            edit.owner != Owner::Outside(Occasion::After) && !self.is_expected(path, edit)
        })
    }

    /// What changed while a check ran that belongs to no unit, and so is in no unit's verdict.
    pub fn during_other_checks(&self) -> Vec<Loose> {
        self.loose(|path, edit| edit.owner == Owner::Check(None) && !self.is_litter(path))
    }

    /// The files that were there before, and that changed while a check ran. A person may have done it.
    pub fn rewritten_during_checks(&self) -> Vec<Loose> {
        self.loose(|path, edit| {
            let was_there =
                self.timeline[path].iter().find(|it| it.owner != Owner::Outside(Occasion::Before));
            edit.owner.is_check()
                && !self.is_litter(path)
                && was_there.is_some_and(|it| !it.old.is_absent())
        })
    }

    /// Each finished unit, with those of its files that something other than a unit has changed since.
    /// With `all`, that takes in the steps that may write them and the checks.
    pub fn edited_after_proof(&self, all: bool) -> Vec<(&Unit, Vec<RepoPath>)> {
        let loose = self.loose(|path, edit| {
            all || !edit.owner.is_check()
                && !matches!(&edit.owner, Owner::Step(step) if self.step_may_write(step, path))
        });
        let finished = self.state.units.in_phase(Phase::Complete);
        let edited = |unit: &Unit| {
            let at = unit.start.as_ref()?.verified_at?;
            let changed = &unit.receipts.last()?.changed;
            let is_its =
                |path| changed.contains(path) || !all && self.counts_for(&unit.card.id, path);
            let later = loose.iter().filter(|it| it.at >= at && is_its(&it.change.path));
            Some(Vec::from_iter(BTreeSet::from_iter(later.map(|it| it.change.path.clone()))))
        };
        let here = finished.filter(|unit| unit.is_in(&self.place));
        here.map(|unit| (unit, edited(unit).unwrap_or_default())).collect()
    }

    /// Whether `change` counts for nothing, or gives its path what a check last left there.
    pub fn is_by_product(&self, change: &Change) -> bool {
        let last = self.timeline.get(&change.path).and_then(|edits| edits.last());
        self.is_litter(&change.path)
            || last.is_some_and(|edit| edit.owner.is_check() && edit.new == change.new)
    }

    /// Whether nothing has changed `path` since the history began.
    pub fn is_as_found(&self, path: &RepoPath) -> bool {
        let last = self.timeline.get(path).and_then(|edits| edits.last());
        last.is_some_and(|edit| edit.owner == Owner::Outside(Occasion::Before))
    }

    /// Whether git saw `path` go, and has not seen it since.
    pub fn is_gone(&self, path: &RepoPath) -> bool {
        self.timeline.get(path).and_then(|edits| edits.last()).is_some_and(|it| it.new.is_absent())
    }

    /// Whether `path` holds what it did before the unit started.
    pub fn is_as_before(&self, unit: &Unit, path: &RepoPath) -> bool {
        let edits = self.timeline.get(path).zip(unit.start.as_ref());
        edits.is_some_and(|(edits, start)| net(path, since(edits, start.at)).is_none())
    }

    /// A path's newest comes first.
    pub fn overwritten(&self) -> Vec<Lost> {
        let mut found = Vec::new();
        for (path, edits) in &self.timeline {
            let is_junk = self.generated.is_match(path.as_path());
            let mut seen = Vec::from_iter(edits.last().map(|now| &now.new));
            for (at, taken) in edits.iter().enumerate().skip(1).rev() {
                let made = &edits[at - 1];
                let is_undoing =
                    taken.new.is_absent() || edits[..at].iter().any(|it| it.old == taken.new);
                let is_theirs = made.maker.is_person() || made.owner.is_person();
                let is_lost = match (&made.maker, &taken.maker) {
                    (_, Owner::Outside(Occasion::View | Occasion::Pull)) => false,
                    (_, by) if is_theirs => !is_junk && !by.is_outside() || is_undoing,
                    (Owner::Shell(id), _) if !self.is_in_card(id, path) => !is_junk && is_undoing,
                    (Owner::Shell(_) | Owner::Hosted(_) | Owner::Check(_), Owner::Rollback(_)) => {
                        true
                    }
                    _ => false,
                };
                if is_lost && !taken.old.is_absent() && !seen.contains(&&taken.old) {
                    seen.push(&taken.old);
                    found.push(Lost {
                        version: Version::before(path, edits, taken.at),
                        by: taken.maker.clone(),
                        is_discarded: is_theirs
                            && is_undoing
                            && !is_junk
                            && !taken.maker.is_outside(),
                    });
                }
            }
        }
        found
    }

    /// The files that `path` has been and no longer is, newest first.
    pub fn versions(&self, path: &RepoPath) -> Vec<Version> {
        let edits = self.timeline.get(path).map_or(&[][..], Vec::as_slice);
        let replaced = edits
            .iter()
            .rev()
            .filter(|it| !it.old.is_absent() && it.old != edits[edits.len() - 1].new);
        replaced.map(|edit| Version::before(path, edits, edit.at)).collect()
    }

    /// Whether a person was the last to write each changed file at or under `place`.
    pub fn is_theirs_now(&self, place: &RepoPath) -> bool {
        let under =
            self.timeline.iter().filter(|(path, _)| path.as_path().starts_with(place.as_path()));
        let mut last = under.filter_map(|(_, edits)| edits.last()).peekable();
        last.peek().is_some() && last.all(|edit| edit.maker.is_person() && !edit.new.is_absent())
    }

    /// Whether a person has last given `path` a version that they had written before.
    pub fn is_brought_back(&self, path: &RepoPath) -> bool {
        let Some([earlier @ .., now]) = self.timeline.get(path).map(Vec::as_slice) else {
            return false;
        };
        let is_theirs = |edit: &Edit| edit.maker.is_person() && edit.new == now.new;
        !now.new.is_absent() && is_theirs(now) && earlier.iter().any(is_theirs)
    }

    /// Whether a person works in this worktree too.
    pub(super) fn is_shared(&self) -> bool {
        !self.state.is_own_worktree(&self.place)
    }
}
