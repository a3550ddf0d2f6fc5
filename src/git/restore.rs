//! Puts files back as a snapshot had them. A tree alone is not enough for that: git keeps only one
//! bit of a mode, and filters such as `eol` change the bytes on the way in.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Change, Git, Side, Tree, fields, run};
use crate::fs;
use crate::model::{RepoPath, Result};

/// A larger file comes back through git's filters, as a checkout would give it.
const LARGEST_EXACT: u64 = fs::MIB;

/// Where files differed from their tree.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Exact {
    modes: BTreeMap<RepoPath, u32>,
    large: Vec<RepoPath>,
    /// A tree of the unfiltered bytes.
    pub unfiltered: Option<Tree>,
}

impl Git {
    /// What `tree`, just taken, does not say about the wanted files.
    pub fn exact(&self, tree: &Tree, wanted: impl Fn(&RepoPath) -> bool) -> Result<Exact> {
        let listing = run(&mut self.command(["ls-tree", "-r", "-z", tree.id()]), &[])?;
        let (mut exact, mut small) = (Exact::default(), Vec::new());
        for record in fields(&listing) {
            let Some(tab) = record.iter().position(|&byte| byte == b'\t') else { continue };
            let head = String::from_utf8_lossy(&record[..tab]);
            let Some(entry) = head.split_once(" blob ").map(|(mode, id)| Side::new(mode, id))
            else {
                continue;
            };
            let path = RepoPath::new(&record[tab + 1..]);
            let meta = Some(&path)
                .filter(|path| wanted(path))
                .and_then(|path| self.top.join(path.as_path()).symlink_metadata().ok());
            let Some(meta) = meta.filter(|meta| meta.is_file()) else { continue };
            let mode = meta.permissions().mode() & 0o7777;
            if mode != usual_mode(&entry) {
                exact.modes.insert(path.clone(), mode);
            }
            if meta.len() <= LARGEST_EXACT && !path.as_bytes().contains(&b'\n') {
                small.push(Change { path, new: entry.clone(), old: entry });
            } else {
                exact.large.push(path);
            }
        }
        let names: Vec<u8> =
            small.iter().flat_map(|file| [b"./", file.path.as_bytes(), b"\n"].concat()).collect();
        let ids =
            run(&mut self.command(["hash-object", "-w", "--no-filters", "--stdin-paths"]), &names)?;
        for (file, id) in small.iter_mut().zip(String::from_utf8_lossy(&ids).lines()) {
            file.new = Side::new(file.old.mode(), id);
        }
        small.retain(|file| file.new != file.old);
        exact.unfiltered =
            Some(self.with_changes(tree, &small)?).filter(|unfiltered| unfiltered != tree);
        Ok(exact)
    }

    /// Gives each path but a submodule the old side of its change. Doing it twice is harmless. A path
    /// that was not `wanted` when `exact` was taken comes back as a checkout would give it.
    pub fn restore(
        &self,
        tree: &Tree,
        exact: &Exact,
        wanted: impl Fn(&RepoPath) -> bool,
        changes: &[Change],
    ) -> Result<()> {
        let folders: BTreeSet<&Path> =
            changes.iter().filter_map(|change| change.path.as_path().parent()).collect();
        for leftover in folders.into_iter().flat_map(|folder| fs::leftovers(&self.top.join(folder)))
        {
            fs::remove(&leftover)?;
        }
        let (added, changed): (Vec<&Change>, Vec<&Change>) =
            changes.iter().filter(|it| !it.is_submodule()).partition(|it| it.is_added());
        for path in added.iter().map(|change| self.top.join(change.path.as_path())) {
            fs::remove(&path)?;
            path.ancestors()
                .skip(1)
                .take_while(|dir| *dir != self.top && std::fs::remove_dir(dir).is_ok())
                .for_each(drop);
        }
        for change in changed {
            let path = self.top.join(change.path.as_path());
            let mut bytes = self
                .read(exact.unfiltered.as_ref().unwrap_or(tree), &change.path)?
                .unwrap_or_default();
            if change.old.mode() == Side::LINK {
                fs::replace_with_link(&path, Path::new(OsStr::from_bytes(&bytes)))?;
                continue;
            }
            if exact.large.contains(&change.path) || !wanted(&change.path) {
                let mut command = self.command(["cat-file", "--filters", "--path"]);
                bytes = run(command.arg(change.path.as_path()).arg(change.old.id()), &[])?;
            }

            let mode = exact.modes.get(&change.path).copied().unwrap_or(usual_mode(&change.old));
            fs::replace_with_mode(&path, &bytes, mode)?;
        }
        Ok(())
    }
}

fn usual_mode(entry: &Side) -> u32 {
    if entry.mode() == Side::EXECUTABLE { 0o755 } else { 0o644 }
}
