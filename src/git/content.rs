//! What a snapshot holds: one file's bytes, and the patch between two snapshots.

use super::{EVERY_SUBMODULE, Git, Side, Tree, fields, run};
use crate::model::{RepoPath, Result};

/// Keeps a command line far below the system's limit.
const PATHS_AT_ONCE: usize = 200;

impl Git {
    /// None when `path` is absent, a directory or a submodule.
    pub fn read(&self, tree: &Tree, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        let mut list = self.command(["ls-tree", "-z", "--full-tree", &tree.0, "--"]);
        let listing = run(list.arg(path.as_path()), &[])?;
        let blob = fields(&listing).find_map(|entry| {
            let mut words = entry.splitn(4, |byte| b" \t".contains(byte)).skip(1);
            let (kind, id, name) = (words.next()?, words.next()?, words.next()?);
            (kind == b"blob" && name == path.as_bytes()).then(|| String::from_utf8_lossy(id))
        });
        blob.map(|id| run(&mut self.command(["cat-file", "blob", &id]), &[])).transpose()
    }

    /// `path` as HEAD has it, and as the index has it.
    pub fn read_recorded(&self, path: &str) -> [Option<Vec<u8>>; 2] {
        let read = |name: String| run(&mut self.command(["cat-file", "blob", &name]), &[]).ok();
        [format!("HEAD:{path}"), format!(":0:{path}")].map(read)
    }

    /// The same for a side of a change, which needs no looking up.
    pub fn read_side(&self, side: &Side) -> Result<Option<Vec<u8>>> {
        let is_file = !side.is_absent() && side.mode() != Side::SUBMODULE;
        is_file.then(|| run(&mut self.command(["cat-file", "blob", side.id()]), &[])).transpose()
    }

    /// The unified diff of `paths`, whatever the user's settings. No path gives no diff.
    pub fn patch(&self, old: &Tree, new: &Tree, paths: &[RepoPath]) -> Result<String> {
        let mut patch = Vec::new();
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let mut diff = self.command(["-c", "core.quotePath=false", "diff-tree", "-r", "-p"]);
            diff.args([
                "--no-renames",
                "--no-ext-diff",
                "--no-textconv",
                "--no-color",
                EVERY_SUBMODULE,
            ]);
            diff.args([&old.0, &new.0, "--"]).args(paths.iter().map(RepoPath::as_path));
            patch.append(&mut run(&mut diff, &[])?);
        }
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }
}
