//! Copies files into a worktree so that the copy stands alone: it shares no file with the original,
//! and no link or script in it leads back there.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::redirect::{Redirect, folded};
use crate::fs;
use crate::model::{Result, failed};

/// Copies a file or a folder. If `from` is itself a link out of the checkout, its target is copied.
pub(super) fn copy(from: &Path, to: &Path, redirect: &Redirect) -> Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir)?;
    let real = fs::resolve(from);
    if from.is_symlink()
        && let Some(twin) = redirect.path(&real).filter(|twin| twin != to && twin.exists())
    {
        return symlink(twin, to).map_err(failed("create", to));
    }
    for entry in WalkDir::new(&real) {
        let copied = entry.map_err(io::Error::from).and_then(|entry| {
            let inner = entry.path().strip_prefix(&real).unwrap_or(entry.path());
            copy_entry(&entry, &folded(&to.join(inner)), &real, redirect)
        });
        match copied {
            // The user goes on working meanwhile.
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            copied => copied.map_err(failed("copy", from))?,
        }
    }
    Ok(())
}

fn copy_entry(entry: &DirEntry, to: &Path, top: &Path, redirect: &Redirect) -> io::Result<()> {
    let (from, kind) = (entry.path(), entry.file_type());
    if kind.is_dir() {
        std::fs::create_dir_all(to)
    } else if kind.is_symlink() {
        let written = from.read_link()?;
        let target = beside(from, &written);
        if written.is_relative() && target.starts_with(top) {
            return symlink(written, to);
        }
        match redirect.path(&target) {
            Some(twin) if twin == beside(to, &written) => symlink(written, to),
            twin => symlink(twin.unwrap_or(target), to),
        }
    } else if kind.is_file() {
        // The standard library makes a reflink where the file system has them.
        std::fs::copy(from, to)?;
        // Python's bytecode, and whatever a build tool made, is valid by its time.
        File::open(to)?.set_modified(entry.metadata()?.modified()?)
    } else {
        Ok(())
    }
}

fn beside(link: &Path, target: &Path) -> PathBuf {
    folded(&link.parent().unwrap_or(link).join(target))
}

/// Points a link, or the paths in a small text file, at the worktree. Anything else is left alone.
pub(super) fn repoint(path: &Path, redirect: &Redirect) -> Result<()> {
    if let Ok(written) = path.read_link() {
        return match redirect.path(&beside(path, &written)).filter(|twin| twin != path) {
            Some(twin) => fs::replace_with_link(path, &twin),
            None => Ok(()),
        };
    }
    let Some(meta) = path.metadata().ok().filter(|it| it.is_file() && it.len() < fs::MIB) else {
        return Ok(());
    };
    let Ok(old) = std::fs::read_to_string(path) else { return Ok(()) };
    match redirect.text(&old) {
        new if new == old || old.contains('\0') => Ok(()),
        new => fs::replace_with_mode(path, startable(new).as_bytes(), meta.permissions().mode()),
    }
}

/// A first line cannot name an interpreter whose path is long or has a space. The other form is
/// both a shell script and Python.
fn startable(script: String) -> String {
    let first = script.strip_prefix("#!").and_then(|rest| rest.split_once('\n'));
    match first.filter(|(line, _)| line.len() > 125 || line.contains(' ')) {
        Some((python, body)) if python.contains("/bin/python") && Path::new(python).exists() => {
            format!("#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\"\n' '''\n{body}")
        }
        _ => script,
    }
}

/// CMake and Meson write the full paths of the sources into it, so a copy would build the checkout's code.
pub(super) fn is_build_tree(folder: &Path) -> bool {
    ["CMakeCache.txt", "meson-info"].iter().any(|mark| folder.join(mark).exists())
}

/// What is in `folder`, or nothing if it cannot be listed.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

pub(super) fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
