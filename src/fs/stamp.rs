//! Tells, without reading a file, that it is still the one that was read.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Two stamps always differ once the file has been replaced. They differ after an edit in place too,
/// unless it kept the size and came within one tick of the file system's clock.
pub struct Stamp {
    /// While it is open, no later file can be given its inode.
    _file: File,
    marks: (u64, u64, u64, i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = super::read::open(path).ok()?;
        let it = file.metadata().ok().filter(|it| it.is_file())?;
        Some(Self {
            _file: file,
            marks: (it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec()),
        })
    }
}

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        self.marks == other.marks
    }
}
