//! A lesson's way into the store: staged in a run, then promoted by the trunk or a person. A
//! candidate leaves staging only once its solution is in place, so a killed promotion is repeated.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::fs::{self, Lock};
use crate::knowledge::candidate::{self, Candidate};
use crate::knowledge::lesson::Lesson;
use crate::knowledge::shelf::{self, Shelf};
use crate::knowledge::{Store, stale, validate};
use crate::markdown::code;
use crate::model::{Actor, Code, Error, Result, RunPath, text};
use crate::run::{self, Run, Stage, State, Tx};
use crate::team::{artifacts, delegation};
use crate::workspace::Workspace;

pub const STAGING: &str = "lessons-staging";
/// How far back git is asked which files there once were.
const COMMITS_SEARCHED: usize = 2000;

/// What became of one candidate. Exactly one of `path` and `held_back` is set.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Outcome {
    pub candidate: RunPath,
    /// The solution, from the repository's top.
    pub path: Option<String>,
    /// Why it stays in staging.
    pub held_back: Option<String>,
}

/// A solution that cites paths which are gone.
#[derive(Serialize, JsonSchema)]
pub struct Stale {
    pub path: String,
    pub gone: Vec<String>,
}

/// Writes straight to the store. Returns the path, and that of a near-duplicate.
pub fn new(
    workspace: &Workspace,
    actor: &Actor,
    lesson: &Lesson,
) -> Result<(String, Option<String>)> {
    require_curator(workspace, None, actor)?;
    let source = lesson.render();
    candidate::require_valid(&source, validate::check(&source, false))?;
    let _lock = lock_store(workspace)?;
    let store = Store::of(workspace.shared());
    let shelf = Shelf::of(&store);
    let path = match shelf.holding(&source) {
        Some(same) => return Ok((store.shown(same), None)),
        None => shelf.add(&shelf::stem(None, &source), &source)?,
    };
    Ok((store.shown(&path), shelf.twin(&source).map(|twin| store.shown(twin))))
}

pub fn stage_lesson(tx: &mut Tx, author: &Actor, lesson: Lesson) -> Result<RunPath> {
    if lesson.title.trim().is_empty() || lesson.body.trim().is_empty() {
        let faults =
            candidate::staged(&lesson.render()).err().map(|error| format!(", and {error}"));
        let message = format!("a lesson needs a title and a body{}", faults.unwrap_or_default());
        return Err(Error::new(Code::GateFailed, message).hint("Fix each fault and try again."));
    }
    stage(tx, author, None, &lesson.render())
}

/// Stages `source`, which was read from `file`. One that is in staging already is completed in place.
pub fn stage(tx: &mut Tx, author: &Actor, file: Option<&Path>, source: &str) -> Result<RunPath> {
    let staged = candidate::staged(source)?;
    let is_free = |path: &RunPath| {
        let owner = artifacts::owner(&tx.state, path);
        let is_mine = owner.as_ref().is_none_or(|owner| owner == author);
        let place = tx.run.dir.join(path.as_str());
        match place.symlink_metadata() {
            Ok(_) => is_mine && shelf::read(&place).is_ok_and(|held| held == staged),
            Err(_) => owner.is_none(),
        }
    };
    let path = match file.and_then(|file| candidate_at(tx.run, file)) {
        Some(path) => path,
        None => {
            let given = file.and_then(|file| file.file_stem()?.to_str());
            free_path(STAGING, &shelf::stem(given, source), is_free)?
        }
    };
    if let Some(owner) = artifacts::owner(&tx.state, &path).filter(|owner| owner != author) {
        return Err(Error::new(Code::NotOwner, format!("{path} belongs to {owner}"))
            .hint("Stage a copy of it."));
    }
    tx.put_artifact(&path, author, staged.into_bytes());
    tx.log(author, format!("staged the lesson {}", code(&path)));
    Ok(path)
}

/// Those that still wait for promotion.
pub fn candidates(run: &Run) -> Vec<RunPath> {
    let paths = run.files_in(STAGING, "md").unwrap_or_default();
    paths.iter().filter_map(|path| path.parse().ok()).collect()
}

/// The run's candidate that is this file.
pub fn candidate_at(run: &Run, file: &Path) -> Option<RunPath> {
    let file = file.canonicalize().ok()?;
    candidates(run).into_iter().find(|path| fs::resolve(&run.dir.join(path.as_str())) == file)
}

pub fn promote_all(workspace: &Workspace, run: &Run, actor: &Actor) -> Result<Vec<Outcome>> {
    promote(workspace, run, actor, &candidates(run), false)
}

/// `allow_similar` lets a near-duplicate through. Nothing lets an unproven cause through.
pub fn promote(
    workspace: &Workspace,
    run: &Run,
    actor: &Actor,
    chosen: &[RunPath],
    allow_similar: bool,
) -> Result<Vec<Outcome>> {
    require_curator(workspace, Some(run), actor)?;
    let _lock = lock_store(workspace)?;
    let (store, state, waiting) = (Store::of(workspace.shared()), run.state()?, candidates(run));
    let mut outcomes = Vec::new();
    // Whoever held the lock before may have promoted some of them.
    for path in chosen.iter().filter(|path| waiting.contains(path)) {
        let shelf = Shelf::of(&store);
        let judged = admit(run, &state, path).and_then(|solution| {
            let is_new = shelf.holding(&solution).is_none() && !allow_similar;
            match is_new.then(|| shelf.twin(&solution)).flatten() {
                Some(twin) => Err(format!(
                    "it is a near-duplicate of {0}: run `banyan solutions merge {0} {path}` (or update, or supersede), or promote it with --allow-similar",
 store.shown(twin)
                )),
                None => Ok(solution),
            }
        });
        let (landed, held_back) = match judged {
            Ok(solution) => {
                let stem = shelf::stem(
                    Path::new(path.as_str()).file_stem().and_then(|it| it.to_str()),
                    &solution,
                );
                let landed = match shelf.holding(&solution) {
                    Some(same) => store.shown(same),
                    None => store.shown(&shelf.add(&stem, &solution)?),
                };
                retire(run, actor, path, &stem, &landed)?;
                (Some(landed), None)
            }
            Err(reason) => (None, Some(reason)),
        };
        outcomes.push(Outcome { candidate: path.clone(), path: landed, held_back });
    }
    Ok(outcomes)
}

/// The solution that a candidate becomes, or why it may not.
pub(super) fn admit(run: &Run, state: &State, path: &RunPath) -> Result<String, String> {
    let read = run.path(path).and_then(|file| Candidate::of(&shelf::read(&file)?));
    let candidate = read.map_err(|error| error.message)?;
    match candidate.unproven.or_else(|| unbacked(state, &candidate.intervention)) {
        Some(reason) => Err(reason),
        None => Ok(candidate.solution),
    }
}

/// What is wrong with the receipts that `intervention` cites. It need not cite any.
fn unbacked(state: &State, intervention: &str) -> Option<String> {
    let words = intervention.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    let words: Vec<_> =
        words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty()).collect();
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let mut cited = Vec::new();
    for (at, word) in words.iter().enumerate() {
        // The file of a receipt's output starts with its id.
        let word = word.trim_end_matches(".log").trim_end_matches(".json");
        let ids = word.match_indices('-').map(|(end, _)| &word[..end]).chain([word]);
        let ids: Vec<_> = ids
            .filter_map(|id| Some((id, id.rsplit_once('-').filter(|(_, n)| is_number(n))?.0)))
            .collect();
        let of_a_unit = ids.iter().rfind(|(_, unit)| state.units.find(unit).is_some());
        // `UTF-8` cites nothing, but `U9-1` and `receipt fix-1` do, whether or not there is such a unit.
        let is_announced = at > 0 && words[at - 1].to_lowercase().starts_with("receipt");
        let looks_so = ids
            .iter()
            .find(|(_, unit)| is_announced || unit.strip_prefix(['U', 'u']).is_some_and(is_number));
        cited.extend(of_a_unit.or(looks_so).map(|(id, _)| *id));
    }
    let receipts = || state.units.iter().flat_map(|unit| &unit.receipts);
    let find = |id: &str| receipts().find(|receipt| receipt.id.eq_ignore_ascii_case(id));
    if let Some(id) = cited.iter().find(|id| find(id).is_none()) {
        return Some(format!("it cites the receipt {id}, which this run does not have"));
    }
    // A red receipt passes by showing that the tests fail, which proves no fix.
    let is_proven =
        cited.iter().filter_map(|id| find(id)).any(|it| it.passed && it.stage == Stage::Green);
    (!cited.is_empty() && !is_proven).then(|| {
        format!(
            "the checks did not pass in {}: cite the receipt in which they did",
            text::list(&cited, 5)
        )
    })
}

/// The move comes last: until then, promoting again finishes the job.
pub(super) fn retire(
    run: &Run,
    actor: &Actor,
    path: &RunPath,
    stem: &str,
    landed: &str,
) -> Result<()> {
    let folder = format!("{STAGING}/promoted");
    let kept = free_path(&folder, stem, |kept| !run.dir.join(kept.as_str()).exists())?;
    let target = run.path(&kept)?;
    fs::create_dir(&target.with_file_name(""))?;
    run.update(|tx| {
        if let Some(record) = tx.state.artifacts.remove(path) {
            tx.state.artifacts.insert(kept.clone(), record);
        }
        tx.log(actor, format!("promoted {} to {}", code(path), code(landed)));
        Ok(())
    })?;
    fs::rename(&run.dir.join(path.as_str()), &target)
}

fn free_path(folder: &str, stem: &str, is_free: impl Fn(&RunPath) -> bool) -> Result<RunPath> {
    let mut paths = fs::numbered(stem, "md").map(|name| format!("{folder}/{name}").parse());
    paths.find(|path| path.as_ref().map_or(true, &is_free)).expect("the names never run out")
}

/// The documents that cite a path which is gone, and the errors of those that could not be read.
pub fn stale(workspace: &Workspace, mark: bool) -> Result<(Vec<Stale>, Vec<Error>)> {
    let (top, git) = (workspace.shared(), Workspace::discover(workspace.shared())?.git()?);
    let past =
        if git.head().is_ok() { git.recently_changed(COMMITS_SEARCHED)? } else { Vec::new() };
    let (store, paths) = (Store::of(top), stale::Paths::new(top, git.files()?, past));
    let lock = mark.then(|| lock_store(workspace)).transpose()?;
    let (mut found, mut errors) = (Vec::new(), Vec::new());
    for file in store.files() {
        let checked = shelf::read(&file).and_then(|source| {
            let gone = paths.gone(&file, &source);
            let is_outdated = stale::marked(&source, &gone) != source;
            if !gone.is_empty() {
                found.push(Stale { path: store.shown(&file), gone });
            }
            lock.as_ref().filter(|_| is_outdated).map_or(Ok(()), |lock| {
                fs::edit(lock, &fs::resolve(&file), |now| {
                    Ok(stale::marked(now, &paths.gone(&file, now)))
                })
            })
        });
        errors.extend(checked.err());
    }
    Ok((found, errors))
}

/// An agent may only stage: what enters the store is read by every later run.
pub fn require_curator(workspace: &Workspace, meant: Option<&Run>, claimed: &Actor) -> Result<()> {
    for run in run::all(workspace)? {
        let matters =
            |state: &State| !state.status.is_final() || meant.is_some_and(|it| it.id == run.id);
        let Some(state) = run.state().ok().filter(|state| matters(state)) else { continue };
        let actor = delegation::caller(&state, claimed.clone());
        if !actor.is_trunk() && state.agent(&actor).is_some() {
            let message = format!(
                "{actor} is an agent of run {}, and only the trunk or a person writes to the store",
                run.id
            );
            return Err(Error::new(Code::NotOwner, message)
                .hint("Stage the lesson with `banyan solutions stage FILE`."));
        }
    }
    Ok(())
}

/// It lies among the runs, where git does not see it.
pub(super) fn lock_store(workspace: &Workspace) -> Result<Lock> {
    drop(workspace.lock_runs()?);
    Lock::acquire(&workspace.runs_dir().join(".solutions.lock"))
}
