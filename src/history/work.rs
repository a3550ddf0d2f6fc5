//! What the history says of one unit: its change, its strays, and what a rollback may undo.

use super::judge::{Judge, is_config};
use super::timeline::{Edit, Version, net, since, stretches};
use crate::git::{Change, Side};
use crate::model::{RepoPath, UnitId, sha256};
use crate::run::{Occasion, Owner, Start, Unit};

/// All that has changed since a unit started, sorted by whose it is.
#[derive(Debug, Default)]
pub struct Work {
    /// The unit's change, each file from just before the unit first touched it.
    pub inside: Vec<Change>,
    /// Whether anyone but a check made any of `inside`: the builder, or a person in its place.
    pub is_made: bool,
    /// Those of `inside` that a person edited while the builder was at work.
    pub shared: Vec<RepoPath>,
    pub strays: Vec<Change>,
    /// Beyond the unit's files, and only perhaps its builder's. A person must say.
    pub unowned: Vec<Change>,
    /// Files with a person's uncommitted work, which the unit deleted or put back.
    pub discarded: Vec<RepoPath>,
    /// The config and workflows that the unit changed without its card saying so.
    pub rules: Vec<Change>,
    /// Strays of an earlier attempt, which its rollback left.
    pub left_behind: Vec<Change>,
    pub by_products: Vec<Change>,
    /// A person's, a pull's, or those of another unit at work in the same tree.
    pub others: Vec<Change>,
}

impl Work {
    /// What the unit changed, or may have.
    pub fn own(&self) -> impl Iterator<Item = &Change> {
        self.inside.iter().chain(&self.strays).chain(&self.unowned)
    }

    /// What is not in the unit's files, and could still weaken its checks.
    pub fn beyond(&self) -> impl Iterator<Item = &Change> {
        self.rules.iter().chain(&self.by_products).chain(&self.left_behind)
    }

    /// Names the unit's own change, whatever else is in the tree.
    pub fn hash(&self) -> String {
        let entry = |change: &Change| {
            [change.path.as_bytes(), b"\0", change.new.as_bytes(), b"\0"].concat()
        };
        sha256(self.inside.iter().flat_map(entry).collect::<Vec<u8>>())
    }
}

/// What a rollback does with each file that has changed in a unit's time.
#[derive(Debug, Default)]
pub struct Undoing {
    pub back_to: Vec<Version>,
    /// Edited since the unit's work on them was recorded, so that there can be no rollback.
    pub contested: Vec<RepoPath>,
    pub spared: Vec<RepoPath>,
}

impl Judge {
    pub fn work(&self, unit: &Unit) -> Work {
        let (mut work, id) = (Work::default(), &unit.card.id);
        let Some(start) = &unit.start else { return work };
        let mut mended = Vec::new();
        for (path, all) in &self.timeline {
            let edits = since(all, start.at);
            work.left_behind.extend(self.left_behind(id, path, all, start));
            if edits.is_empty() {
                continue;
            }
            if self.is_discarded(id, path, edits, start) {
                work.discarded.push(path.clone());
            }
            let own = stretches(edits, |edit| self.is_by(id, path, edit));
            let from_own = own.first().map(|first| since(edits, first[0].at));
            let Some(change) = net(path, from_own.unwrap_or(edits)) else {
                work.others.extend(net(path, edits));
                continue;
            };
            let is_counted = self.counts_for(id, path);
            let any = |test: fn(&Owner) -> bool| edits.iter().any(|edit| test(&edit.owner));
            if is_counted && any(|owner| *owner == Owner::Outside(Occasion::Meanwhile)) {
                work.shared.push(path.clone());
            }
            let is_mending =
                any(|it| matches!(it, Owner::Outside(Occasion::Wait | Occasion::View)));
            let is_checks = stretches(edits, |edit| !edit.owner.is_check()).is_empty();
            let list = match from_own {
                Some(_) if is_counted => {
                    work.is_made = true;
                    &mut work.inside
                }
                Some(_) if is_config(path) => &mut work.rules,
                Some(edits) if !self.is_litter(path) || harms_a_lesson(&change, edits) => {
                    let is_certain = |edit: &Edit| {
                        !matches!(edit.owner, Owner::Shell(_) | Owner::Outside(Occasion::Meanwhile))
                            && edit.owner != Owner::Outside(Occasion::Wait)
                    };
                    if edits.iter().all(is_certain) { &mut work.strays } else { &mut work.unowned }
                }
                _ if self.names(id, path) && (is_mending || is_checks) => &mut work.inside,
                _ if is_checks && !is_config(path) || !is_counted && self.is_litter(path) => {
                    &mut work.by_products
                }
                _ if is_counted && any(|it| *it == Owner::Outside(Occasion::Wait)) => &mut mended,
                _ if is_checks => &mut work.rules,
                _ => &mut work.others,
            };
            list.push(change);
        }
        // With nothing of a builder's there, what a person did to its files in a wait is the work.
        if work.is_made {
            work.others.append(&mut mended);
        }
        work.inside.append(&mut mended);
        let is_written = |change: &Change| {
            since(&self.timeline[&change.path], start.at).iter().any(|edit| !edit.owner.is_check())
        };
        work.is_made = work.inside.iter().any(is_written);
        work.inside.sort_by(|a, b| a.path.cmp(&b.path));
        work.shared.retain(|path| work.inside.iter().any(|change| change.path == *path));
        work
    }

    fn left_behind(
        &self,
        id: &UnitId,
        path: &RepoPath,
        all: &[Edit],
        start: &Start,
    ) -> Option<Change> {
        let is_earlier_attempts = |edit: &Edit| {
            edit.at < start.at
                && (self.is_by(id, path, edit) || edit.owner == Owner::Rollback(id.clone()))
        };
        let left = net(path, stretches(all, is_earlier_attempts).last()?)?;
        (left.new == all.last()?.new).then_some(left)
    }

    /// Whether the unit deleted a file that held a person's uncommitted work, or put it back to
    /// what git has, and nobody has brought that work back.
    fn is_discarded(&self, id: &UnitId, path: &RepoPath, edits: &[Edit], start: &Start) -> bool {
        let is_lesson = crate::knowledge::is_stored_here(path.as_path());
        if !self.counts_for(id, path) && !is_lesson {
            return false;
        }
        let mut in_git = Vec::from_iter(start.theirs.get(path).into_iter().flatten());
        let mut theirs = Vec::from_iter(start.theirs.get(path).map(|_| &edits[0].old));
        let mut lost: Option<&Side> = None;
        for edit in edits {
            if lost.is_some_and(|lost| edit.new == *lost || theirs.contains(&&edit.new)) {
                lost = None;
            } else if edit.owner.is_person() && !edit.new.is_absent() {
                in_git.extend(theirs.is_empty().then_some(&edit.old));
                theirs.extend((!in_git.contains(&&edit.new)).then_some(&edit.new));
            } else if self.is_by(id, path, edit)
                && theirs.iter().any(|side| !side.is_absent())
                && !theirs.contains(&&edit.new)
                && if edit.new.is_absent() {
                    !self.is_moved(edit)
                } else {
                    in_git.contains(&&edit.new)
                }
            {
                lost.get_or_insert(&edit.old);
            }
        }
        lost.is_some()
    }

    /// Whether an agent has put what the edit took away at another path, where it has stayed.
    fn is_moved(&self, gone: &Edit) -> bool {
        self.timeline.values().any(|edits| {
            let has_come = |it: &Edit| it.new == gone.old && it.maker.is_agent();
            edits.iter().any(has_come) && edits.last().is_some_and(|now| !now.new.is_absent())
        })
    }

    /// The index of the span in which the unit first changed `path`.
    pub fn first_edit(&self, unit: &Unit, path: &RepoPath) -> Option<usize> {
        let edits = since(self.timeline.get(path)?, unit.start.as_ref()?.at);
        Some(stretches(edits, |edit| self.is_by(&unit.card.id, path, edit)).first()?[0].at)
    }

    /// Whether the unit may have changed `path` only by running the checks itself: no call of the
    /// builder's named it, and it is new or a check wrote it last.
    pub fn may_be_output(&self, unit: &Unit, path: &RepoPath) -> bool {
        let Some(at) = self.first_edit(unit, path) else { return false };
        let edits = &self.timeline[path];
        let (before, after) = edits.split_at(edits.partition_point(|edit| edit.at < at));
        let is_named =
            self.is_shared() && after.iter().any(|it| matches!(it.owner, Owner::Unit(_)));
        let is_checks = before.last().is_some_and(|last| last.owner.is_check());
        !is_named
            && !after.iter().any(|edit| edit.owner.is_outside())
            && (is_checks || after[0].old.is_absent())
    }

    pub fn undoing(&self, unit: &Unit) -> Undoing {
        let (mut undoing, id) = (Undoing::default(), &unit.card.id);
        let Some(start) = &unit.start else { return undoing };
        let work = self.work(unit);
        // Only a verify says that a hosted edit after a receipt is the unit's.
        let is_unclaimed = |edit: &Edit| {
            matches!(edit.owner, Owner::Hosted(_))
                && start.verified_at.is_some_and(|at| edit.at >= at)
        };
        for Change { path, new: now, .. } in work.inside {
            let all = &self.timeline[&path];
            let edits = since(all, start.at);
            let own = stretches(edits, |it| self.is_by(id, &path, it) && !is_unclaimed(it));
            let Some(last) = own.last() else {
                let list = match edits.iter().any(is_unclaimed) {
                    true => &mut undoing.contested,
                    false => &mut undoing.spared,
                };
                list.push(path);
                continue;
            };
            let later = since(edits, last[last.len() - 1].at + 1);

            if now == last[0].old {
                continue;
            } else if now.is_submodule()
                || last[0].old.is_submodule()
                || later.iter().any(|edit| edit.owner == Owner::Outside(Occasion::View))
            {
                undoing.spared.push(path);
            } else if stretches(later, |edit| !edit.owner.is_tool()).is_empty() {
                undoing.back_to.push(Version::before(&path, all, last[0].at));
            } else {
                undoing.contested.push(path);
            }
        }
        let theirs = work.others.into_iter().filter(|change| self.counts_for(id, &change.path));
        let left = work.strays.into_iter().chain(work.unowned).chain(theirs);
        undoing.spared.extend(left.map(|change| change.path));
        undoing.spared.sort();
        undoing
    }
}

/// Lessons and solutions are a person's. A hosted agent may add to them, through Banyan's commands.
fn harms_a_lesson(change: &Change, edits: &[Edit]) -> bool {
    let is_hosted = matches!(edits[0].owner, Owner::Hosted(_));
    crate::knowledge::is_stored_here(change.path.as_path())
        && (!is_hosted || change.new.is_absent())
}
