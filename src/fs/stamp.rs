//! Tells that a file is still the one that was read, without holding it in memory twice.

use std::fs::{File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

/// Two stamps always differ once the file has been replaced. They differ after an edit in place too,
/// unless it kept the size and came within one tick of the file system's clock.
pub struct Stamp {
    /// While it is open, no later file can be given its inode.
    file: File,
    metadata: Metadata,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = super::read::open(path).ok()?;
        let metadata = file.metadata().ok().filter(Metadata::is_file)?;
        Some(Self { file, metadata })
    }

    /// Whether the file's content is `bytes`.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        const PIECE: usize = 16 * 1024;
        let mut buffer = [0; PIECE];
        self.metadata.len() == bytes.len() as u64
            && bytes.chunks(PIECE).zip((0..).step_by(PIECE)).all(|(piece, at)| {
                let found = &mut buffer[..piece.len()];
                self.file.read_exact_at(found, at).is_ok() && found == piece
            })
    }
}

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        let marks = |it: &Metadata| (it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec());
        marks(&self.metadata) == marks(&other.metadata)
    }
}
