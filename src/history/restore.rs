//! `restore`: lists a person's files that were overwritten or deleted during a run, and puts them back.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::judge::Lost;
use super::timeline::Version;
use super::{copies, undo, writer};
use crate::fs;
use crate::git::Tree;
use crate::markdown::code;
use crate::model::{Actor, Code, Error, RepoPath, Result};
use crate::run::{Context, Occasion, Owner, Phase};
use crate::workspace::Workspace;

/// One version of a file that is no longer in the tree.
#[derive(Serialize, JsonSchema)]
pub struct Overwritten {
    pub path: RepoPath,
    /// A git tree that holds it.
    pub tree: Tree,
    /// What overwrote or deleted it.
    pub by: String,
}

/// Each path's newest version comes first.
pub fn list(context: &Context) -> Result<Vec<Overwritten>> {
    let judge = writer::look(context)?;
    let history = judge.state.history(&context.workspace.place());
    let listed = |Lost { version, by, .. }| {
        let tree = history?.tree_at(*version.held.end()).clone();
        Some(Overwritten { path: version.path, tree, by: describe(&by) })
    };
    Ok(judge.overwritten().into_iter().filter_map(listed).collect())
}

/// The person's files that the run discarded, and of which nothing else has that version.
pub fn only_copies(context: &Context) -> Result<Vec<RepoPath>> {
    let judge = writer::judge(context)?;
    let lost = judge.overwritten().into_iter().filter(|it| it.is_discarded);
    // What only the checks rewrote is their output, and a receipt tells which that is.
    let units = || judge.state.units.iter().filter(|unit| unit.start.is_some());
    let is_judged = units().all(|unit| unit.phase == Phase::Complete) && units().count() > 0;
    let is_lost = |path: &RepoPath| {
        !is_judged
            || context.git.on_disk(path).is_none()
            || units().flat_map(|unit| &unit.receipts).any(|it| it.ignored.contains(path))
    };
    let gone = copies::changed(context).into_keys().filter(is_lost);
    let mut paths = Vec::from_iter(lost.map(|it| it.version.path).chain(gone));
    paths.dedup();
    Ok(paths)
}

fn describe(owner: &Owner) -> String {
    match owner {
        Owner::Unit(id) | Owner::Shell(id) | Owner::Merge(id) => format!("unit {id}"),
        Owner::Hosted(ids) => format!("unit {}", crate::model::text::list(ids, 5)),
        Owner::Step(id) => format!("step {id}"),
        Owner::Check(_) => "a check".into(),
        Owner::Hook => "a git hook".into(),
        Owner::Rollback(id) => format!("the rollback of {id}"),
        Owner::Outside(_) => "something outside the run".into(),
    }
}

/// Paths as they were typed in the folder `here`, from the top of its worktree.
pub fn inside(workspace: &Workspace, here: &Path, typed: &[PathBuf]) -> Result<Vec<RepoPath>> {
    let one = |typed: &PathBuf| {
        let whole = here.join(typed);
        // The last part may be a link, which is itself the file that is meant.
        let real = match whole.parent().zip(whole.file_name()) {
            Some((folder, name)) => fs::resolve(folder).join(name),
            None => fs::resolve(&whole),
        };
        RepoPath::under(&workspace.worktree, &real).ok_or_else(|| {
            Error::usage(format!("{} is not in this repository", typed.display()))
                .hint("`banyan restore` lists what it can put back.")
        })
    };
    typed.iter().map(one).collect()
}

/// Puts back the newest lost version of each file at or under `wanted`, or with `from`, the version
/// in that tree. Returns the files that it wrote.
pub fn restore(
    context: &Context,
    person: &Actor,
    wanted: &[RepoPath],
    from: Option<&str>,
) -> Result<Vec<RepoPath>> {
    let _held = context.run.claim()?;
    writer::take_over(context)?;
    let judge = writer::judge(context)?;
    let history = judge.state.history(&context.workspace.place());
    let is_from = |version: &Version| {
        let mut trees = history.iter().flat_map(|it| version.held.clone().map(|at| it.tree_at(at)));
        from.is_none_or(|from| trees.any(|tree| tree.id().starts_with(from)))
    };
    let (lost, mut versions) = (judge.overwritten(), Vec::new());
    for place in wanted {
        let is_under = |it: &&Version| {
            let (path, place) = (it.path.as_path(), place.as_path());
            path.starts_with(place) || it.side.is_submodule() && place.starts_with(path)
        };
        let listed = lost.iter().map(|it| &it.version).filter(is_under).cloned();
        let mut found = Vec::from_iter(listed.filter(&is_from));
        // Naming a folder must not undo an earlier `restore` of one of its files.
        let is_mended =
            |it: &Version| from.is_none() && it.path != *place && judge.is_brought_back(&it.path);
        if !found.is_empty() && found.iter().all(is_mended) {
            continue;
        }
        found.retain(|it| !is_mended(it));
        // A second `restore` must not undo the first.
        let is_settled = from.is_none() && judge.is_theirs_now(place);
        if found.is_empty() && !is_settled {
            found.extend(judge.versions(place).into_iter().find(&is_from));
        }
        if found.is_empty() && !is_settled && !(from.is_none() && copies::has(context, place)) {
            let which = from.map(|tree| format!(" in the tree {}", code(tree))).unwrap_or_default();
            let message =
                format!("run {} saw no earlier version of {}{which}", context.run.id, code(place));
            return Err(Error::new(Code::NotFound, message)
                .hint("`banyan restore` lists what it has. For another run's, add --run."));
        }
        versions.append(&mut found);
    }
    versions.sort_by(|a, b| a.path.cmp(&b.path));
    versions.dedup_by(|older, newer| older.path == newer.path);
    let mut restored = Vec::new();
    for module in versions.extract_if(.., |version| version.side.is_submodule()) {
        restored.append(&mut context.git.restore_submodule(
            context.run.id.as_str(),
            &module.path,
            &module.side,
            wanted,
        )?);
    }
    undo::put_back(context, Owner::Outside(Occasion::Wait), &judge.now, &versions)?;
    restored.extend(versions.into_iter().map(|version| version.path));
    if from.is_none() {
        restored.append(&mut copies::put_back(context, wanted)?);
    }
    if !restored.is_empty() {
        context.run.update(|tx| {
            tx.log(person, format!("restored {}", crate::markdown::listed(&restored)));
            Ok(())
        })?;
    }
    Ok(restored)
}
