//! The files that git ignores. No snapshot holds them, so they are known by name and stamp.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Git, fields, run};
use crate::model::{RepoPath, Result};

/// A folder with more is known by its name alone.
const MOST_IN_A_FOLDER: usize = 2000;

/// Ignored files with their stamps, and ignored folders, which end in a slash, with their inodes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ignored(BTreeMap<RepoPath, String>);

/// Differs once a file has been written, and not once it has only been moved.
pub fn stamp(meta: &Metadata) -> String {
    format!("{} {} {}.{}", meta.ino(), meta.len(), meta.mtime(), meta.mtime_nsec())
}

fn is_folder(path: &RepoPath) -> bool {
    path.as_bytes().ends_with(b"/")
}

impl Git {
    /// `opens` says of a folder whether its files are listed too.
    pub fn ignored(&self, opens: impl Fn(&RepoPath) -> bool) -> Result<Ignored> {
        let mut status = self.command(["status", "--porcelain=v2", "-z", "--ignored=matching"]);
        let output = run(status.args(["-uall", "--no-renames", "--ignore-submodules=all"]), &[])?;
        let mut found = BTreeMap::new();
        for path in fields(&output).filter_map(|it| it.strip_prefix(b"! ")).map(RepoPath::new) {
            if path.as_path().starts_with(".banyan") {
                continue;
            }
            let walk = WalkDir::new(self.top.join(path.as_path())).follow_root_links(false);
            let files = walk.into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
            let stamped = files.filter_map(|file| {
                Some((RepoPath::under(&self.top, file.path())?, stamp(&file.metadata().ok()?)))
            });
            let most = if is_folder(&path) && !opens(&path) { 0 } else { MOST_IN_A_FOLDER };
            let files = Vec::from_iter(stamped.take(most));
            if files.len() < most {
                found.extend(files);
            } else {
                let inode = self.on_disk(&path).map_or(0, |meta| meta.ino());
                found.insert(path, inode.to_string());
            }
        }
        Ok(Ignored(found))
    }

    /// Whether the file at `path` is one of `ignored`, or one that was moved from there.
    pub fn was_ignored(&self, ignored: &Ignored, path: &RepoPath) -> bool {
        let stamp = self.on_disk(path).map(|meta| stamp(&meta));
        ignored.0.iter().any(|(known, its)| {
            let is_moved = || {
                let mut places = path.as_path().ancestors();
                let namesake = places.find(|it| it.file_name() == known.as_path().file_name());
                let is_same = |place: &std::path::Path| match is_folder(known) {
                    true => {
                        self.top.join(place).metadata().is_ok_and(|it| it.ino().to_string() == *its)
                    }
                    false => place == path.as_path(),
                };
                namesake.is_some_and(is_same) && self.on_disk(known).is_none()
            };
            path.as_path().starts_with(known.as_path()) || Some(its) == stamp.as_ref() || is_moved()
        })
    }
}

impl Ignored {
    pub fn files(&self) -> impl Iterator<Item = &RepoPath> {
        self.0.keys().filter(|path| !is_folder(path))
    }

    /// Those whose files are not listed.
    pub fn folders(&self) -> impl Iterator<Item = &RepoPath> {
        self.0.keys().filter(|path| is_folder(path))
    }

    /// The files that are new or were written since `earlier`, as far as that can be told.
    pub fn written_since(&self, earlier: &Self) -> Vec<RepoPath> {
        let stamps = std::collections::BTreeSet::from_iter(earlier.0.values());
        let closed = Vec::from_iter(earlier.folders());
        let is_written = |path: &&RepoPath| {
            !stamps.contains(&self.0[*path])
                && !closed.iter().any(|folder| path.as_path().starts_with(folder.as_path()))
        };
        self.files().filter(is_written).cloned().collect()
    }
}
