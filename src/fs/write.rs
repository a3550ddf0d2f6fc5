//! The one write path: a temp file beside the target, sync, rename, sync the directory.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Lock, MIB, read};
use crate::model::{Error, Result, failed};

/// Starts the name of a file that is written but not yet in place.
pub const STAGED: &str = ".banyan-staged";

pub fn is_staged(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(STAGED.as_bytes()))
}

/// The staged files in `dir`. To whoever holds the lock on it, they are those of a killed writer.
pub fn leftovers(dir: &Path) -> Vec<PathBuf> {
    let paths = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| is_staged(path)).collect()
}

pub fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(failed("create", path))
}

pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    publish(stage(path, bytes)?, path)
}

pub fn replace_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let staged = stage(path, bytes)?;
    staged
        .as_file()
        .set_permissions(Permissions::from_mode(mode))
        .map_err(failed("write", path))?;
    publish(staged, path)
}

/// For a file that git keeps too, so that a thousand of them need not wait for the disk.
pub fn replace_unsynced(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let staged = stage_unsynced(path, bytes)?;
    let set = staged.as_file().set_permissions(Permissions::from_mode(mode));
    set.map_err(failed("write", path))?;
    put_in_place(staged, path)
}

/// With the mode and the time of `source`, which may be too large to hold in memory.
pub fn replace_with_copy(path: &Path, source: &Path) -> Result<()> {
    let staged = stage_unsynced(path, &[])?;
    let copy = || {
        fs::copy(source, staged.path())?;
        staged.as_file().set_modified(source.metadata()?.modified()?)?;
        staged.as_file().sync_all()
    };
    copy().map_err(failed("write", path))?;
    publish(staged, path)
}

pub fn replace_with_link(path: &Path, target: &Path) -> Result<()> {
    create_dir(parent(path))?;
    let link = |at: &Path| std::os::unix::fs::symlink(target, at);
    let staged = tempfile::Builder::new().prefix(STAGED).make_in(parent(path), link);
    publish(staged.map_err(failed("write", path))?, path)
}

/// A file that is gone already is no error.
pub fn remove(path: &Path) -> Result<()> {
    #[cfg(debug_assertions)]
    super::fault::may_die();
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(failed("remove", path)),
    }
}

/// Like `replace`, but false, with nothing written, when the name is taken.
pub fn create(path: &Path, bytes: &[u8]) -> Result<bool> {
    let staged = stage(path, bytes)?;
    #[cfg(debug_assertions)]
    super::fault::may_die();
    match staged.persist_noclobber(path) {
        Ok(_) => sync_parent(path).map(|()| true),
        Err(refused) if refused.error.kind() == std::io::ErrorKind::AlreadyExists => Ok(false),
        Err(refused) => Err(Error::io("write", path, &refused.error)),
    }
}

/// All are written out before any is put in place, so a full disk changes none of them.
pub fn replace_all(files: &[(PathBuf, &[u8])]) -> Result<()> {
    let staged: Result<Vec<_>> = files.iter().map(|(path, bytes)| stage(path, bytes)).collect();
    staged?.into_iter().zip(files).try_for_each(|(staged, (path, _))| publish(staged, path))
}

/// Rewrites a text file through `change`, which is given the text with its BOM, or nothing for a
/// missing file. Editors and `>>` take no lock, so the file is read again just before the rename,
/// and `change` runs again if it moved.
pub fn edit(lock: &Lock, path: &Path, change: impl FnMut(&str) -> Result<String>) -> Result<()> {
    edit_after(lock, path, || Ok(()), change)
}

/// Like `edit`, and runs `first` once the new text is safely on disk, before it is put in place.
pub fn edit_after(
    _: &Lock,
    path: &Path,
    first: impl FnOnce() -> Result<()>,
    mut change: impl FnMut(&str) -> Result<String>,
) -> Result<()> {
    let mut first = Some(first);
    let mut run_first = || first.take().map_or(Ok(()), |first| first());
    let current = || read::read_if_present(path, 256 * MIB).map(Option::unwrap_or_default);
    let mut before = current()?;
    loop {
        let text = str::from_utf8(&before).map_err(|_| read::not_utf8(path))?;
        let changed = change(text)?;
        if changed == text {
            return run_first();
        }
        let staged = stage(path, changed.as_bytes())?;
        drop(changed);
        run_first()?;
        let again = current()?;
        if again == before {
            return publish(staged, path);
        }
        before = again;
    }
}

/// One `write` call, so that lines from several processes do not mix.
pub fn append(path: &Path, text: &str) -> Result<()> {
    let file = File::options().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(failed("append to", path))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    #[cfg(debug_assertions)]
    super::fault::may_die();
    fs::rename(from, to).map_err(failed("create", to))?;
    sync_parent(to)
}

fn stage(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let staged = stage_unsynced(path, bytes)?;
    staged.as_file().sync_all().map_err(failed("write", path)).map(|()| staged)
}

fn stage_unsynced(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    create_dir(parent(path))?;
    let write = || {
        #[cfg(debug_assertions)]
        super::fault::may_fill()?;
        let mut staged = tempfile::Builder::new()
            .prefix(STAGED)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(parent(path))?;
        if let Ok(old) = fs::metadata(path) {
            staged.as_file().set_permissions(old.permissions())?;
        }
        staged.as_file_mut().write_all(bytes)?;
        Ok(staged)
    };
    write().map_err(failed("write", path))
}

fn publish<F>(staged: NamedTempFile<F>, path: &Path) -> Result<()> {
    put_in_place(staged, path).and_then(|()| sync_parent(path))
}

fn put_in_place<F>(staged: NamedTempFile<F>, path: &Path) -> Result<()> {
    #[cfg(debug_assertions)]
    super::fault::may_die();
    staged.persist(path).map(drop).map_err(|refused| Error::io("write", path, &refused.error))
}

fn sync_parent(path: &Path) -> Result<()> {
    File::open(parent(path)).and_then(|dir| dir.sync_all()).map_err(failed("sync", parent(path)))
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
