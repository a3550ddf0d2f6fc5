//! Copies of the person's ignored files, such as `.env`, from before a unit could touch them. They lie
//! in the run's folder and not in git, where a secret must not get.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::undo;
use crate::fs::{self, MIB};
use crate::git::{Content, Contents};
use crate::model::{RepoPath, Result, failed};
use crate::run::Context;

/// For each unit, filled with the files at the top first, and then the smallest.
const MOST_BYTES: u64 = 64 * MIB;
const MOST_FILES: usize = 500;
/// Ends each copy's name, or a test runner that searches the checkout might load it.
const ENDING: &str = "copy";
const BEFORE: &str = "ignored/before";
const REPLACED: &str = "ignored/replaced";

/// Ignored files, each with where its copy is.
pub type Copies = BTreeMap<RepoPath, PathBuf>;

/// The folders under `name`, which are numbered from 1.
fn numbered(context: &Context, name: &str) -> impl Iterator<Item = PathBuf> {
    let folder = context.run.dir.join(name);
    (1u64..).map(move |number| folder.join(number.to_string()))
}

fn copy<'a>(
    context: &Context,
    name: &str,
    paths: impl Iterator<Item = &'a RepoPath>,
) -> Result<()> {
    let folder = numbered(context, name).find(|it| !it.exists()).unwrap_or_default();
    for path in paths {
        let from = context.git.top().join(path.as_path());
        let to = folder
            .join(RepoPath::new(&[path.as_bytes(), b".", ENDING.as_bytes()].concat()).as_path());
        fs::create_dir(to.parent().unwrap_or(&folder))?;
        std::fs::copy(&from, &to).map_err(failed("copy", &from))?;
    }
    Ok(())
}

/// A file that goes or cannot be read is passed over, and stops no unit.
pub fn keep<'a>(context: &Context, paths: impl Iterator<Item = &'a RepoPath>) {
    let sized = paths.filter_map(|path| {
        let meta = context.git.on_disk(path).filter(|meta| meta.is_file())?;
        std::fs::File::open(context.git.top().join(path.as_path())).ok().map(|_| (meta.len(), path))
    });
    let (mut files, mut total) = (Vec::from_iter(sized), 0);
    files.sort_by_key(|(size, path)| (path.as_path().components().count() > 1, *size));
    files.retain(|(size, _)| {
        let fits = total + size <= MOST_BYTES;
        total += if fits { *size } else { 0 };
        fits
    });
    if let Err(error) = copy(context, BEFORE, files.into_iter().take(MOST_FILES).map(|it| it.1)) {
        let _ = context.run.note(format!("not all your ignored files are copied: {error}"));
    }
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

fn is_same(context: &Context, path: &RepoPath, copy: &Path) -> bool {
    let read = |file: &Path| fs::read_bytes(file, MOST_BYTES).ok();
    context.git.on_disk(path).is_some_and(|meta| meta.is_file())
        && read(copy) == read(&context.git.top().join(path.as_path()))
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

/// Once no unit is under way, the copy of a file that is as it was has no use.
pub fn drop_unchanged(context: &Context) {
    for (_, copy) in all(context).iter().filter(|(path, copy)| is_same(context, path, copy)) {
        let _ = fs::remove(copy);
    }
}

/// Puts back those at or under `wanted`, after copying what is there.
pub(super) fn put_back(context: &Context, wanted: &[RepoPath]) -> Result<Vec<RepoPath>> {
    let mut contents = Contents::new();
    for (path, copy) in changed(context) {
        if wanted.iter().any(|place| path.as_path().starts_with(place.as_path())) {
            let mode = copy.metadata().map_err(failed("read", &copy))?.mode() & 0o7777;
            contents
                .insert(path, Content::File { bytes: fs::read_bytes(&copy, MOST_BYTES)?, mode });
        }
    }
    undo::require_room(&context.git, &contents)?;
    let is_file = |path: &&RepoPath| context.git.on_disk(path).is_some_and(|meta| meta.is_file());
    copy(context, REPLACED, contents.keys().filter(is_file))?;
    context.git.write_files(&contents).map(|()| contents.into_keys().collect())
}
