//! Looks for weakened tests between two snapshots.

use std::collections::HashMap;

use crate::gate::weakening;
use crate::git::{Git, Tree};
use crate::model::{Argv, RepoPath, Result};

/// The lines to show a person; none when nothing was weakened.
pub fn find(git: &Git, before: &Tree, after: &Tree, commands: &[Argv]) -> Result<Vec<String>> {
    let name = |path: RepoPath| (String::from_utf8_lossy(path.as_bytes()).into_owned(), path);
    let changed: HashMap<_, _> =
        git.diff(before, after)?.into_iter().map(|it| name(it.path)).collect();
    let read = |tree: &Tree, name: &str| {
        let path = changed.get(name).cloned().unwrap_or_else(|| RepoPath::new(name.as_bytes()));
        // Source in another encoding still has its assertions in ASCII.
        let decode = |bytes: Vec<u8>| encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n");
        Ok(git.read(tree, &path)?.map(decode))
    };
    let mut names: Vec<String> = changed.keys().cloned().collect();
    names.sort();
    weakening::find(&names, &|name| read(before, name), &|name| read(after, name), commands)
}
