//! Compares the disk with an index, in one git process, and sorts out what a snapshot must read.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use rustix::fs::{Access, access};

use super::{Git, Side, fields, is_repository, run};
use crate::model::{RepoPath, Result};

/// A by-product beyond this size is not stored, since every check might add another copy to git.
const LARGEST_BY_PRODUCT: u64 = 64 * 1024;

/// What must be done to an index for it to describe the disk.
#[derive(Default)]
pub(super) struct Scan {
    /// Entries that git is told to overlook, by `assume-unchanged` or `skip-worktree`.
    pub overlooked: BTreeSet<RepoPath>,
    /// Entries to set outright, before anything is read.
    pub settled: BTreeMap<RepoPath, Side>,
    /// Paths for git to read, or to find missing.
    pub changed: Vec<RepoPath>,
    /// Large by-products, which stay as the index has them.
    pub unstored: Vec<RepoPath>,
    pub submodules: BTreeSet<RepoPath>,
}

/// What is at a path, as far as git can take it in.
enum OnDisk {
    File {
        size: u64,
    },
    Link,
    Repository,
    Nothing,
    /// Something that git refuses to read where it expects a file: a folder or a pipe, say.
    Foreign,
    /// An unreadable file, or a device that a sandbox has mounted over the name.
    Hidden,
}

impl Git {
    pub(super) fn scan(&self, index: &Path) -> Result<Scan> {
        let mut list = self.on_index(index, &["ls-files", "-z", "-v", "--stage", "--modified"]);
        // Named here, because a `.gitignore` that is an allow-list outranks `info/exclude`.
        list.args(["--others", "--exclude-standard", "--exclude=/.banyan/runs/"]);
        // Claude Code's own worktrees are no change to this one.
        list.arg("--exclude=/.claude/worktrees/");
        let listing = run(&mut list, &[])?;

        let (mut scan, mut suspects) = (Scan::default(), BTreeMap::new());
        for record in fields(&listing) {
            let (tag, rest) = (record[0], &record[2..]);
            if tag == b'?' {
                suspects.insert(RepoPath::new(rest.strip_suffix(b"/").unwrap_or(rest)), None);
                continue;
            }
            let is_submodule = rest.starts_with(Side::SUBMODULE.as_bytes());
            if tag == b'H' && !is_submodule {
                continue;
            }
            let Some((side, stage, path)) = entry(rest) else { continue };
            if is_submodule {
                scan.submodules.insert(path.clone());
            }
            let is_there = || self.top.join(path.as_path()).exists();
            match tag {
                b'H' => continue,
                b'S' | b's' if !is_there() => continue,
                b'S' | b's' | b'h' => drop(scan.overlooked.insert(path.clone())),
                _ => {}
            }
            // A tree cannot hold a conflict. Our side stands in, unless the file can be read.
            if stage == 2 || stage != 0 && !scan.settled.contains_key(&path) {
                scan.settled.insert(path.clone(), side.clone());
            }
            suspects.insert(path, Some(side));
        }

        for (path, indexed) in suspects {
            let found = self.look_at(&path, indexed.is_some());
            let is_submodule = scan.submodules.contains(&path);
            let is_replaced =
                matches!(found, OnDisk::Foreign | OnDisk::Repository) && !is_submodule;
            if let Some(side) = indexed.filter(|_| is_replaced) {
                scan.settled.insert(path.clone(), Side::new("000000", side.id()));
            }
            match found {
                OnDisk::File { size } if size > LARGEST_BY_PRODUCT && (self.is_spare)(&path) => {
                    scan.unstored.push(path);
                }
                OnDisk::Foreign | OnDisk::Hidden => {}
                _ => scan.changed.push(path),
            }
        }
        Ok(scan)
    }

    fn look_at(&self, path: &RepoPath, is_tracked: bool) -> OnDisk {
        let mut folders = path.as_path().ancestors().skip(1).filter(|it| *it != Path::new(""));
        // Git finds an untracked file by walking, so no link leads to one.
        if is_tracked && folders.any(|folder| self.top.join(folder).is_symlink()) {
            return OnDisk::Foreign;
        }
        let whole = self.top.join(path.as_path());
        let meta = match whole.symlink_metadata() {
            Ok(meta) => meta,
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return OnDisk::Nothing;
            }
            Err(_) => return OnDisk::Hidden,
        };
        match meta.file_type() {
            kind if kind.is_symlink() => OnDisk::Link,
            kind if kind.is_dir() && is_repository(&whole) => OnDisk::Repository,
            kind if kind.is_dir() || kind.is_fifo() || kind.is_socket() => OnDisk::Foreign,
            kind if kind.is_file() && access(&whole, Access::READ_OK).is_ok() => {
                OnDisk::File { size: meta.len() }
            }
            _ => OnDisk::Hidden,
        }
    }

    /// The submodules that are checked out.
    pub(super) fn submodules(&self) -> Result<Vec<RepoPath>> {
        let links = self.index_entries()?.into_iter().filter(|(_, side)| side.is_submodule());
        let paths = links.map(|(path, _)| path);
        Ok(paths.filter(|path| is_repository(&self.top.join(path.as_path()))).collect())
    }
}

/// Reads `<mode> <object id> <stage>\t<path>`.
pub(super) fn entry(record: &[u8]) -> Option<(Side, u8, RepoPath)> {
    let tab = record.iter().position(|&byte| byte == b'\t')?;
    let mut words = str::from_utf8(&record[..tab]).ok()?.split(' ');
    let side = Side::new(words.next()?, words.next()?);
    Some((side, words.next()?.parse().ok()?, RepoPath::new(&record[tab + 1..])))
}
