//! Keeps files as they are on disk, and puts them back. A snapshot alone is not enough for that: git
//! keeps only one bit of a mode, and filters such as `eol` change the bytes on the way in.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::snapshot::changes_to;
use super::{Git, Side, Tree, fields, nul_joined, run};
use crate::fs;
use crate::model::{RepoPath, Result, failed};

/// A larger file of Git LFS is not kept a second time.
const LARGE: u64 = fs::MIB;

/// Some files as they were on disk.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Exact {
    /// Those files alone, with their unfiltered bytes.
    pub files: Tree,
    /// The modes that a checkout would not give.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub modes: BTreeMap<RepoPath, u32>,
}

/// What a path is to hold.
#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    Nothing,
    Link(Vec<u8>),
    File { bytes: Vec<u8>, mode: u32 },
}

/// The files that a rollback, a merge or a restore is about to write.
pub type Contents = BTreeMap<RepoPath, Content>;

impl Git {
    /// What lies at `path` itself, and not behind a link to a folder.
    pub fn on_disk(&self, path: &RepoPath) -> Option<Metadata> {
        let mut folders = path.as_path().ancestors().skip(1);
        let is_direct = !folders.any(|folder| self.top.join(folder).is_symlink());
        self.top.join(path.as_path()).symlink_metadata().ok().filter(|_| is_direct)
    }

    /// `None` when none of `paths` is a file.
    pub fn exact<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<Option<Exact>> {
        let paths = Vec::from_iter(paths);
        // A file may go between the look and the read.
        self.try_exact(&paths).or_else(|_| self.try_exact(&paths))
    }

    fn try_exact(&self, paths: &[&RepoPath]) -> Result<Option<Exact>> {
        let is_readable = |path: &RepoPath| {
            rustix::fs::access(self.top.join(path.as_path()), rustix::fs::Access::READ_OK).is_ok()
        };
        let found = paths.iter().filter_map(|&path| Some((path, self.on_disk(path)?)));
        let mut files: Vec<_> =
            found.filter(|(it, meta)| meta.is_file() && is_readable(it)).collect();
        let large = files.iter().filter(|(_, meta)| meta.len() > LARGE);
        let elsewhere = self.in_lfs(large.map(|(path, _)| *path))?;
        files.retain(|(path, _)| !elsewhere.contains(path));
        if files.is_empty() {
            return Ok(None);
        }
        let names: Vec<u8> = files.iter().flat_map(|(path, _)| quoted_line(path)).collect();
        let ids =
            run(&mut self.command(["hash-object", "-w", "--no-filters", "--stdin-paths"]), &names)?;
        let (mut sides, mut modes) = (BTreeMap::new(), BTreeMap::new());
        for ((path, meta), id) in files.into_iter().zip(String::from_utf8_lossy(&ids).lines()) {
            let mode = meta.permissions().mode() & 0o7777;
            let side = Side::new(if mode & 0o100 == 0 { Side::FILE } else { Side::EXECUTABLE }, id);
            if mode != usual_mode(&side) {
                modes.insert(path.clone(), mode);
            }
            sides.insert(path.clone(), side);
        }
        Ok(Some(Exact { files: self.tree_holding(&sides)?, modes }))
    }

    fn in_lfs<'a>(&self, paths: impl Iterator<Item = &'a RepoPath>) -> Result<BTreeSet<RepoPath>> {
        let names = nul_joined(paths);
        if names.is_empty() {
            return Ok(BTreeSet::new());
        }
        let output = run(&mut self.command(["check-attr", "-z", "--stdin", "filter"]), &names)?;
        let fields = Vec::from_iter(fields(&output));
        let stored = fields.chunks_exact(3).filter(|found| found[2] == b"lfs");
        Ok(stored.map(|found| RepoPath::new(found[0])).collect())
    }

    /// A tree of these paths and no other.
    pub fn tree_holding(&self, sides: &BTreeMap<RepoPath, Side>) -> Result<Tree> {
        self.write_tree(|index| self.put(index, &changes_to(sides.clone())))
    }

    /// Each side as a file: from `exact` if that has the path, and otherwise as a checkout would
    /// give it. Submodules are left out.
    pub fn contents(
        &self,
        sides: &BTreeMap<RepoPath, Side>,
        exact: Option<&Exact>,
    ) -> Result<Contents> {
        let kept =
            exact.map(|exact| self.entries(exact.files.id())).transpose()?.unwrap_or_default();
        let (mut contents, mut raw, mut filtered) = (Contents::new(), Vec::new(), BTreeMap::new());
        for (path, side) in sides.iter().filter(|(_, side)| !side.is_submodule()) {
            match kept.get(path) {
                _ if side.is_absent() => drop(contents.insert(path.clone(), Content::Nothing)),
                _ if side.mode() == Side::LINK => raw.push((path, side)),
                Some(kept) => raw.push((path, kept)),
                None => drop(filtered.insert(path.clone(), side.clone())),
            }
        }
        for ((path, side), bytes) in raw.iter().zip(self.blobs(raw.iter().map(|it| it.1))?) {
            let mode = exact.and_then(|exact| exact.modes.get(path).copied());
            let content = match side.mode() {
                Side::LINK => Content::Link(bytes),
                _ => Content::File { bytes, mode: mode.unwrap_or(usual_mode(side)) },
            };
            contents.insert((*path).clone(), content);
        }
        contents.extend(self.checked_out(&filtered)?);
        Ok(contents)
    }

    fn checked_out(&self, sides: &BTreeMap<RepoPath, Side>) -> Result<Contents> {
        if sides.is_empty() {
            return Ok(Contents::new());
        }
        let scratch =
            tempfile::tempdir().map_err(failed("create a folder in", Path::new("TMPDIR")))?;
        let (index, folder) = (scratch.path().join("index"), scratch.path().join("files/"));
        self.put(&index, &changes_to(sides.clone()))?;
        let mut checkout = self.on_index(&index, &["checkout-index", "--all", "--prefix"]);
        run(checkout.arg(&folder), &[])?;
        let read = |(path, side): (&RepoPath, &Side)| {
            let file = folder.join(path.as_path());
            let bytes = std::fs::read(&file).map_err(failed("read", &file))?;
            Ok((path.clone(), Content::File { bytes, mode: usual_mode(side) }))
        };
        sides.iter().map(read).collect()
    }

    /// The bytes of each side, from one process.
    fn blobs<'a>(&self, sides: impl Iterator<Item = &'a Side>) -> Result<Vec<Vec<u8>>> {
        let ids: String = sides.map(|side| format!("{}\n", side.id())).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut batch = self.command(["cat-file", "--buffer", "--batch=%(objectsize)"]);
        let output = run(&mut batch, ids.as_bytes())?;
        let (mut rest, mut blobs) = (&output[..], Vec::new());
        while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
            let head = String::from_utf8_lossy(&rest[..end]);
            let size: usize = head.parse().map_err(|_| super::missing_snapshot(&head))?;
            blobs.push(rest[end + 1..end + 1 + size].to_vec());
            rest = &rest[end + size + 2..];
        }
        Ok(blobs)
    }

    /// A file that keeps `contents` from being written whole: one where a folder must go, or in a
    /// folder where a file must go.
    pub fn obstacle(&self, contents: &Contents) -> Option<RepoPath> {
        let stays = |path: &Path| {
            let path = RepoPath::under(&self.top, path)?;
            (contents.get(&path) != Some(&Content::Nothing)).then_some(path)
        };
        let written = contents.iter().filter(|(_, content)| **content != Content::Nothing);
        written.map(|(path, _)| self.top.join(path.as_path())).find_map(|path| {
            let mut above = path.ancestors().skip(1).take_while(|dir| *dir != self.top);
            let not_a_folder = |dir: &&Path| dir.symlink_metadata().is_ok_and(|it| !it.is_dir());
            let below = WalkDir::new(&path).follow_root_links(false).min_depth(1).into_iter();
            match above.find(not_a_folder) {
                Some(file) => stays(file),
                None => below
                    .flatten()
                    .filter(|entry| !entry.file_type().is_dir())
                    .find_map(|entry| stays(entry.path())),
            }
        })
    }

    /// Gives the files of a submodule what they held in `side`, if that is a snapshot of edits.
    /// What they hold now is kept for `owner` first. Returns the files written.
    pub fn restore_submodule(
        &self,
        owner: &str,
        path: &RepoPath,
        side: &Side,
        wanted: &[RepoPath],
    ) -> Result<Vec<RepoPath>> {
        let whole = |edit: &super::Change| {
            RepoPath::new(&[path.as_bytes(), b"/", edit.path.as_bytes()].concat())
        };
        let inner = self.submodule(path)?;
        let (head, then) = (inner.tree_of("HEAD")?, inner.tree_of(side.id())?);
        let mut edits = inner.diff(&head, &then)?;
        edits.retain(|edit| !edit.new.is_absent() && then.id() == side.id());
        edits
            .retain(|edit| wanted.iter().any(|it| whole(edit).as_path().starts_with(it.as_path())));
        inner.kept_snapshot(owner)?;
        inner.write_files(&inner.contents(&super::new_sides(&edits), None)?)?;
        Ok(edits.iter().map(whole).collect())
    }

    /// These files as they are on disk. Whatever is neither a file nor a link is nothing.
    pub fn read_files<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<Contents> {
        let read = |path: &RepoPath| {
            let file = self.top.join(path.as_path());
            let content = match self.on_disk(path) {
                Some(meta) if meta.is_symlink() => std::fs::read_link(&file)
                    .map(|to| Content::Link(to.into_os_string().into_encoded_bytes())),
                Some(meta) if meta.is_file() => std::fs::read(&file)
                    .map(|bytes| Content::File { bytes, mode: meta.permissions().mode() & 0o7777 }),
                _ => Ok(Content::Nothing),
            };
            Ok((path.clone(), content.map_err(failed("read", &file))?))
        };
        paths.into_iter().map(read).collect()
    }

    /// Those of `paths` that do not hold what `tree` has. It writes nothing.
    pub fn differing(&self, tree: &Tree, paths: &BTreeSet<RepoPath>) -> Result<Vec<RepoPath>> {
        let known = self.entries(tree.id())?;
        let (files, rest): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| self.on_disk(path).is_some_and(|it| it.is_file()));
        let names: Vec<u8> = files.iter().flat_map(|path| quoted_line(path)).collect();
        let ids = run(&mut self.command(["hash-object", "--stdin-paths"]), &names)?;
        let ids = String::from_utf8_lossy(&ids);
        let edited = files.into_iter().zip(ids.lines());
        let edited =
            edited.filter(|(path, id)| known.get(path).is_none_or(|side| side.id() != *id));
        let leads_elsewhere = |path: &RepoPath, side: &Side| {
            let target = self.top.join(path.as_path()).read_link().ok();
            target.is_some_and(|to| {
                self.read_side(side).ok().flatten().as_deref() != Some(to.as_os_str().as_bytes())
            })
        };
        let moved = rest.into_iter().filter(|path| match known.get(path) {
            Some(side) => {
                self.on_disk(path).is_none_or(|it| it.is_dir() && !side.is_submodule())
                    || leads_elsewhere(path, side)
            }
            None => self.on_disk(path).is_some(),
        });
        Ok(edited.map(|(path, _)| path).chain(moved).cloned().collect())
    }

    /// Doing it twice is harmless.
    pub fn write_files(&self, contents: &Contents) -> Result<()> {
        let folders: BTreeSet<&Path> =
            contents.keys().filter_map(|path| path.as_path().parent()).collect();
        for leftover in folders.into_iter().flat_map(|folder| fs::leftovers(&self.top.join(folder)))
        {
            fs::remove(&leftover)?;
        }
        let gone = contents.iter().filter(|(_, content)| **content == Content::Nothing);
        for (path, _) in gone.filter(|(path, _)| self.on_disk(path).is_some_and(|it| !it.is_dir()))
        {
            let path = self.top.join(path.as_path());
            fs::remove(&path)?;
            let above = path.ancestors().skip(1);
            above.take_while(|dir| *dir != self.top && std::fs::remove_dir(dir).is_ok()).count();
        }
        for (path, content) in contents.iter().filter(|(_, it)| **it != Content::Nothing) {
            let path = self.top.join(path.as_path());
            let emptied = WalkDir::new(&path).follow_root_links(false).contents_first(true);
            for folder in emptied.into_iter().flatten().filter(|it| it.file_type().is_dir()) {
                std::fs::remove_dir(folder.path()).map_err(failed("remove", folder.path()))?;
            }
            match content {
                Content::Link(to) => {
                    fs::replace_with_link(&path, Path::new(OsStr::from_bytes(to)))?
                }
                Content::File { bytes, mode } => fs::replace_unsynced(&path, bytes, *mode)?,
                Content::Nothing => {}
            }
        }
        Ok(())
    }
}

fn usual_mode(entry: &Side) -> u32 {
    if entry.mode() == Side::EXECUTABLE { 0o755 } else { 0o644 }
}

/// As git reads a path from a list, so that any byte may be in it.
fn quoted_line(path: &RepoPath) -> Vec<u8> {
    let escaped = path.as_bytes().iter().flat_map(|&byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' => format!("\\{byte:03o}").into_bytes(),
        _ => vec![byte],
    });
    [b'"'].into_iter().chain(escaped).chain(*b"\"\n").collect()
}
