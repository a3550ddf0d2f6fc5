//! Looks for weakened tests between two snapshots.

use std::collections::HashMap;

use crate::gate::weakening;
use crate::git::{Change, Git, Tree};
use crate::model::{Argv, RepoPath, Result};

/// The lines to show a person; none when nothing was weakened.
pub fn find(git: &Git, before: &Tree, after: &Tree, commands: &[Argv]) -> Result<Vec<String>> {
    let name =
        |change: Change| (String::from_utf8_lossy(change.path.as_bytes()).into_owned(), change);
    let changed: HashMap<_, _> = git.diff(before, after)?.into_iter().map(name).collect();
    let read = |tree: &Tree, name: &str| {
        let bytes = match changed.get(name) {
            Some(change) => {
                git.read_side(if tree == before { &change.old } else { &change.new })?
            }
            None => git.read(tree, &RepoPath::new(name.as_bytes()))?,
        };
        // Source in another encoding still has its assertions in ASCII.
        Ok(bytes.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n")))
    };
    let mut names: Vec<String> = changed.keys().cloned().collect();
    names.sort();
    weakening::find(&names, &|name| read(before, name), &|name| read(after, name), commands)
}
