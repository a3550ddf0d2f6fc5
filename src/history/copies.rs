//! Copies of the person's ignored files, such as `.env`, from before a unit could touch them. They lie
//! in the run's folder and not in git, where a secret must not get.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::undo;
use crate::fs::{self, MIB};
use crate::git::{Content, Contents};
use crate::markdown::code;
use crate::model::{RepoPath, Result, UnitId, failed, sha256};
use crate::run::{Context, IGNORED, Unit};

/// For each unit. A file takes at least a block of it.
const MOST_BYTES: u64 = 64 * MIB;
const BLOCK: u64 = 4096;
/// The rest get a hard link, which takes no room. It outlasts the file's being deleted or replaced,
/// but not a write into it.
pub const MOST_FILES: usize = 20_000;
/// Ends each copy's name, or a test runner that searches the checkout might load it.
const ENDING: &str = "copy";
/// That of a symbolic link, whose copy is a plain file with its target, so that nothing follows it.
const LINK: &str = "link";
const BEFORE: &str = "before";
const REPLACED: &str = "replaced";

/// Ignored files, each with where its copy is.
pub type Copies = BTreeMap<RepoPath, PathBuf>;

/// This worktree's folders under `name`, which are numbered from 1.
fn numbered(context: &Context, name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let mut folder = context.run.dir.join(IGNORED);
    let place = context.workspace.place();
    folder.extend(place.map(|it| sha256(it.as_os_str().as_encoded_bytes())[..8].to_owned()));
    folder.push(name);
    (1u64..).map(move |number| folder.join(number.to_string()))
}

/// Copies each of `files` that is marked so, and links the others. Returns the first failure.
fn put_aside<'a>(
    context: &Context,
    name: &str,
    files: impl Iterator<Item = (&'a RepoPath, bool)>,
) -> Result<()> {
    let folder = numbered(context, name).find(|it| !it.exists()).unwrap_or_default();
    let one = |(path, is_copied): (&RepoPath, bool)| {
        let from = context.git.top().join(path.as_path());
        let target = from.read_link().ok();
        let ending = if target.is_some() { LINK } else { ENDING };
        let to = folder
            .join(RepoPath::new(&[path.as_bytes(), b".", ending.as_bytes()].concat()).as_path());
        fs::create_dir(to.parent().unwrap_or(&folder))?;
        let kept = match target {
            Some(target) => std::fs::write(&to, target.as_os_str().as_encoded_bytes()),
            None if is_copied => std::fs::copy(&from, &to).map(drop),
            None => std::fs::hard_link(&from, &to),
        };
        kept.map(|()| context.run.link_spare(&to)).map_err(failed("copy", &from))
    };
    files.map(one).fold(Ok(()), Result::and)
}

/// Room goes to `few` before `many`, and then to the smallest. A file that goes or cannot be read is
/// passed over, and stops no unit.
pub fn keep(context: &Context, few: &[RepoPath], many: &[RepoPath]) -> Result<()> {
    let by_size = |paths| {
        let mut sized = Vec::from_iter(<[RepoPath]>::iter(paths).filter_map(|path| {
            let meta = context.git.on_disk(path)?;
            let can_read = || std::fs::File::open(context.git.top().join(path.as_path())).is_ok();
            (meta.is_symlink() || meta.is_file() && can_read())
                .then_some((meta.len().max(BLOCK), path))
        }));
        sized.sort();
        sized
    };
    let (files, mut total) = ([by_size(few), by_size(many)].concat(), 0);
    let marked = files.iter().take(MOST_FILES).map(|(size, path)| {
        let fits = total + size <= MOST_BYTES;
        total += if fits { *size } else { 0 };
        (*path, fits)
    });
    let why = match (put_aside(context, BEFORE, marked), files.get(MOST_FILES)) {
        (Err(error), _) => error.message,
        (_, Some((_, path))) => format!("there are over {MOST_FILES}, such as {}", code(path)),
        _ => return Ok(()),
    };
    context.run.note_once(format!("not all your ignored files have a copy: {why}"))
}

/// Every copy, the oldest first, with the path that it came from.
fn all(context: &Context) -> Vec<(RepoPath, PathBuf)> {
    let within = |folder: PathBuf| {
        let files =
            WalkDir::new(&folder).into_iter().flatten().filter(|it| it.file_type().is_file());
        Vec::from_iter(files.filter_map(|it| {
            Some((RepoPath::under(&folder, &it.path().with_extension(""))?, it.into_path()))
        }))
    };
    numbered(context, BEFORE).take_while(|it| it.exists()).flat_map(within).collect()
}

/// Where the symbolic link led, if `copy` is that of one.
fn target(copy: &Path) -> Option<PathBuf> {
    let bytes = copy.extension().filter(|it| *it == LINK).and_then(|_| std::fs::read(copy).ok())?;
    Some(RepoPath::new(&bytes).as_path().into())
}

/// A hard link has the file's own time, and so has a file that was put back.
fn is_same(context: &Context, path: &RepoPath, copy: &Path) -> bool {
    if let Some(target) = target(copy) {
        return context.git.top().join(path.as_path()).read_link().is_ok_and(|now| now == target);
    }
    let now = context.git.on_disk(path).filter(Metadata::is_file);
    let Some((now, kept)) = now.zip(copy.metadata().ok()) else { return false };
    let read = |file: &Path| fs::read_bytes(file, MOST_BYTES).ok();
    let has_same_bytes =
        || read(copy).is_some_and(|it| Some(it) == read(&context.git.top().join(path.as_path())));
    now.len() == kept.len() && (now.modified().ok() == kept.modified().ok() || has_same_bytes())
}

/// The files that no longer hold what they first did, each with its copy.
pub fn changed(context: &Context) -> Copies {
    let mut oldest = BTreeMap::from_iter(all(context).into_iter().rev());
    oldest.retain(|path, copy| !is_same(context, path, copy));
    oldest
}

pub(super) fn has(context: &Context, place: &RepoPath) -> bool {
    all(context).iter().any(|(path, _)| path.as_path().starts_with(place.as_path()))
}

/// Those of `written` that were written into through their link, which is then of no use, and goes.
pub fn drop_spoilt(context: &Context, written: &[RepoPath]) -> Vec<RepoPath> {
    let id = |meta: Metadata| (meta.dev(), meta.ino());
    let is_spoilt = |(path, copy): &(RepoPath, PathBuf)| {
        written.contains(path) && context.git.on_disk(path).map(id) == copy.metadata().ok().map(id)
    };
    let spoilt = all(context).into_iter().filter(is_spoilt);
    spoilt
        .filter_map(|(path, copy)| context.run.remove_with_spare(&copy).ok().map(|()| path))
        .collect()
}

/// As `ended` or the whole run stops work here: with no other unit under way, the copy of a file that is
/// as it was has no use.
pub fn drop_unchanged(context: &Context, ended: Option<&UnitId>) -> Result<()> {
    let (state, place) = (context.run.state()?, context.workspace.place());
    let goes_on = |it: &Unit| ended.is_some_and(|id| *id != it.card.id) && it.is_in(&place);
    if !state.units.under_way().any(goes_on) {
        for (_, copy) in all(context).iter().filter(|(path, copy)| is_same(context, path, copy)) {
            let _ = context.run.remove_with_spare(copy);
        }
    }
    Ok(())
}

/// Puts back those at or under `wanted`, after keeping what is there.
pub(super) fn put_back(context: &Context, wanted: &[RepoPath]) -> Result<Vec<RepoPath>> {
    let mut copies = changed(context);
    copies.retain(|path, _| wanted.iter().any(|it| path.as_path().starts_with(it.as_path())));
    let any_file = |path: &RepoPath| (path.clone(), Content::File { bytes: Vec::new(), mode: 0 });
    undo::require_room(&context.git, &Contents::from_iter(copies.keys().map(any_file)))?;
    let is_file = |path: &&RepoPath| {
        context.git.on_disk(path).is_some_and(|it| it.is_file() || it.is_symlink())
    };
    put_aside(context, REPLACED, copies.keys().filter(is_file).map(|path| (path, true)))?;
    for (path, copy) in &copies {
        let to = context.git.top().join(path.as_path());
        match target(copy) {
            Some(target) => fs::replace_with_link(&to, &target)?,
            None => fs::replace_with_copy(&to, copy)?,
        }
    }
    Ok(copies.into_keys().collect())
}
