//! Reading within a size limit, and finding where a path really leads.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use crate::model::{Code, Error, Result, failed};

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    read_if_present(path, limit)?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("{} does not exist", path.display()))
            .hint("Check the path and run the command again.")
    })
}

pub fn read_if_present(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let file = match File::open(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.map_err(failed("read", path))?,
    };
    let size = file.metadata().map_err(failed("read", path))?.len();
    let mut bytes = Vec::new();
    if size <= limit {
        bytes.reserve(size as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes).map_err(failed("read", path))?;
    }
    if size.max(bytes.len() as u64) > limit {
        let message =
            format!("{} is larger than the limit of {} KiB", path.display(), limit / 1024);
        return Err(
            Error::new(Code::Io, message).hint("Check that it is the right file, or shorten it.")
        );
    }
    Ok(Some(bytes))
}

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    decode(&read_bytes(path, limit)?, path)
}

/// UTF-8, or UTF-16 with a BOM. The BOM is dropped.
pub fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(not_utf8(path)),
    }
}

pub(super) fn not_utf8(path: &Path) -> Error {
    Error::new(Code::Io, format!("{} is not UTF-8 text", path.display()))
        .hint("Save it as UTF-8 and run the command again.")
}

/// Where a write to the absolute `path` would land: symlinks are followed, dangling ones too, and
/// the part that does not exist yet is kept.
pub fn resolve(path: &Path) -> PathBuf {
    fn walk(path: &Path, resolved: &mut PathBuf, links_left: &mut u32) {
        for part in path.components() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => drop(resolved.pop()),
                _ => resolved.push(part),
            }
            if *links_left > 0
                && let Ok(target) = resolved.read_link()
            {
                *links_left -= 1;
                resolved.pop();
                walk(&target, resolved, links_left);
            }
        }
    }
    let mut resolved = PathBuf::new();
    walk(path, &mut resolved, &mut 40);
    resolved
}
